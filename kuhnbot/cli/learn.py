"""kuhnbot learn"""

from dataclasses import asdict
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
@click.option("--opponent", default="random", metavar="STRATEGY", help="Whom ppo learns to beat.")
@click.option("--iterations", type=options.Whole(1), help="In all.  [default: the method's own]")
@click.option(
    "--resume", is_flag=True, help="Continue the latest run of METHOD, or the one in --run-dir."
)
@click.option("--run-dir", type=options.FOLDER, help="[default: a new models/METHOD-CARDS-N]")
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
    """Train a strategy, scored exactly as it learns.

    \b
    METHOD is tabular: cfr, cfr-plus, external-sampling, outcome-sampling,
    fictitious-play; or neural: deep-cfr, self-play, ppo.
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
        given = [n for n in asdict(settings) if options.was_given("deck" if n == "cards" else n)]
        opening = resumed_run(settings, given, run_dir, iterations)
    else:
        opening = new_run(settings, run_dir, iterations)
    with opening as run:
        view.train_with_progress(run)
        run.save_policy(path := out or run.folder / POLICY)  # The one file that must be written.
        view.plot_curve(run)
        view.show_result(output, run, path)
