"""kuhnbot learn"""

from dataclasses import asdict
from itertools import count
from pathlib import Path

import click

from kuhnbot.cli import options
from kuhnbot.cli.display.output import Output, note
from kuhnbot.cli.display.progress import progress_bar
from kuhnbot.game import Deck
from kuhnbot.learning.methods import ITERATIONS, PPO, RunSettings
from kuhnbot.support.errors import InputError, suggest
from kuhnbot.support.files import MODEL_DIR


@click.command(epilog=options.STRATEGY_NAMES)
@click.argument("method")
@options.policy_file("--out", "Also save the policy here.")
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
    from kuhnbot.cli.display import plots
    from kuhnbot.cli.display.hands_and_tables import show_table
    from kuhnbot.learning.run import CHECKPOINT, PLOT, POLICY, READABLE_FILES, LearningRun
    from kuhnbot.solver import exploitability, worst_case_win_rate
    from kuhnbot.solver.match import check_bank

    if method not in ITERATIONS:
        raise click.UsageError(f"Unknown method '{method}'. {suggest(method, ITERATIONS)}")
    if method != PPO and options.was_given("opponent"):
        raise click.UsageError("--opponent applies only to ppo.")
    output = Output(as_json)
    settings = RunSettings(
        method, len(deck), bank, options.seed_or_new(seed), opponent if method == PPO else None
    )
    if resume:
        run = LearningRun.resume(run_dir or _latest_folder(settings), iterations)
        _check_unchanged(run.settings, settings, run.folder)
    elif run_dir and (run_dir / CHECKPOINT).exists():
        raise InputError(f"{run_dir} already holds a run. Add --resume, or name another folder.")
    elif run_dir and (taken := [name for name in READABLE_FILES if (run_dir / name).exists()]):
        raise InputError(f"A run would replace {run_dir / taken[0]}. Name another folder.")
    else:
        run = LearningRun(run_dir or _new_folder(settings), settings, iterations)

    rules, measure = run.settings.rules, run.learner.measure
    label = measure.replace("_", " ")
    check_bank(rules)  # Before any long work.
    note(f"Iterations {run.done + 1:,} to {run.iterations:,}, kept in {run.folder}")
    with progress_bar(method) as update:
        run.train(lambda share, score: update(share, f"{label} {score:.3g}"))
    if out:
        run.save_policy(out)
    steps, scores = zip(*run.curve, strict=True)
    plots.curves(run.folder / PLOT, {method: (steps, scores)}, "iteration", label, method != PPO)

    policy, path = run.learner.policy(), out or run.folder / POLICY
    chips, worst_case = exploitability(rules.deck, policy.table), worst_case_win_rate(rules, policy)
    show_table(output, rules.deck, policy.table)
    output.say()
    if method == PPO:
        output.say(f"Win rate against {run.settings.opponent}: {scores[-1]:.1%}")
    output.say(f"Exploitability: {chips:.3g} chips a hand\nWorst-case win rate: {worst_case:.1%}")
    output.say(f"Play it with: kuhnbot play --cards {len(rules.deck)} --strategy {path}")
    figures = {"exploitability": chips, "worst_case_win_rate": worst_case, measure: scores[-1]}
    places = {"policy": str(path), "run_dir": str(run.folder)}
    output.json({**asdict(run.settings), "iterations": run.done, **figures, **places})


def _new_folder(settings: RunSettings) -> Path:
    folders = (MODEL_DIR / f"{settings.method}-{settings.cards}-{number}" for number in count(1))
    return next(folder for folder in folders if not folder.exists())


def _latest_folder(settings: RunSettings) -> Path:
    from kuhnbot.learning.run import CHECKPOINT

    cards = settings.cards if options.was_given("deck") else "[34]"
    checkpoints = list(MODEL_DIR.glob(f"{settings.method}-{cards}-*/{CHECKPOINT}"))
    if not checkpoints:
        raise InputError(f"There is no such run of {settings.method} in {MODEL_DIR} to resume.")
    return max(checkpoints, key=lambda path: path.stat().st_mtime_ns).parent


def _check_unchanged(saved: RunSettings, asked: RunSettings, folder: Path) -> None:
    for name, value in asdict(saved).items():
        if options.was_given("deck" if name == "cards" else name) and value != getattr(asked, name):
            raise InputError(f"The run in {folder} has {name} {value}, which cannot be changed.")
