"""`kuhnbot learn` trains a betting strategy, and saves it as a policy file."""

from pathlib import Path

import click

from kuhnbot.cli import options
from kuhnbot.cli.display.output import Output
from kuhnbot.game import Deck
from kuhnbot.learning.methods import ITERATIONS, PPO, RunSettings
from kuhnbot.support.errors import quoted, suggest


@click.command(epilog=options.STRATEGY_NAMES)
@click.argument("method")
@options.policy_file("--out", "Also save the policy here.")
@options.force
@click.option(
    "--opponent", default="random", metavar="STRATEGY", help="The opponent that ppo learns to beat."
)
@click.option(
    "--iterations",
    type=options.Whole(1),
    help="Train until this many iterations are done in total.  [default: depends on METHOD]",
)
@click.option(
    "--resume", is_flag=True, help="Continue the latest run of METHOD, or the one in --run-dir."
)
@click.option(
    "--run-dir",
    type=options.FOLDER,
    help="Keep the run's files in this folder.  [default: a new models/METHOD-CARDS-N]",
)
@options.cards
@options.bank
@options.seed
@options.as_json
def learn(
    *,
    method: str,
    out: Path | None,
    opponent: str,
    iterations: int | None,
    resume: bool,
    run_dir: Path | None,
    deck: Deck,
    bank: int,
    seed: int | None,
    as_json: bool,
) -> None:
    """Train a strategy, and measure how good it is as it learns.

    \b
    METHOD is cfr, cfr-plus, external-sampling, outcome-sampling or
    fictitious-play. With TensorFlow, it can also be deep-cfr, self-play or ppo.

    \b
    Examples:
      kuhnbot learn cfr-plus --out policy.json
      kuhnbot learn ppo --opponent always-bet
    """
    from kuhnbot.cli.display import learning_view as view
    from kuhnbot.learning.run import POLICY, new_run, resumed_run

    if method not in ITERATIONS:
        raise click.UsageError(f"Unknown method {quoted(method)}. {suggest(method, ITERATIONS)}")
    if method != PPO and options.was_given("opponent"):
        raise click.UsageError("--opponent applies only to ppo.")
    output = Output(as_json)
    settings = RunSettings(
        method, len(deck), bank, options.seed_or_new(seed), opponent if method == PPO else None
    )
    if resume:
        opening = resumed_run(settings, _settings_given(), run_dir, iterations)
    else:
        opening = new_run(settings, run_dir, iterations)
    with opening as run:
        view.train_with_progress(run)
        # The run only warns about a file that it cannot write. For the policy, that is a failure.
        path = out or run.folder / POLICY
        run.save_policy(path)
        view.plot_curve(run)
        view.show_result(output, run, path)


def _settings_given() -> list[str]:
    """Name the fields of RunSettings that the user typed on the command line."""
    parameter_of = {
        "method": "method",
        "cards": "deck",
        "bank": "bank",
        "seed": "seed",
        "opponent": "opponent",
    }
    return [field for field, parameter in parameter_of.items() if options.was_given(parameter)]
