"""Show a learning run's progress, its curve and its result."""

from dataclasses import asdict
from pathlib import Path

from kuhnbot.cli.display.hands_and_tables import show_table
from kuhnbot.cli.display.output import Output, note
from kuhnbot.cli.display.progress import progress_bar
from kuhnbot.learning.methods import PPO
from kuhnbot.learning.run import PLOT, LearningRun
from kuhnbot.solver import exploitability, worst_case_win_rate


def train_with_progress(run: LearningRun) -> None:
    note(f"Iterations {run.done + 1:,} to {run.iterations:,}, kept in {run.folder}")
    with progress_bar(run.settings.method) as update:
        run.train(lambda share, score: update(share, f"{_label(run)} {score:.3g}"))


def plot_curve(run: LearningRun) -> None:
    """Save a plot of the run's scores in its folder."""
    from kuhnbot.cli.display import plots

    method = run.settings.method
    steps, scores = zip(*run.curve, strict=True)
    with run.file(PLOT) as path:
        curves = {method: (steps, scores)}
        plots.curves(path, curves, "iteration", _label(run), logarithmic=method != PPO)


def show_result(output: Output, run: LearningRun, saved_in: Path) -> None:
    """Show the learned table, how good it is, and how to play with it."""
    rules = run.settings.rules
    policy = run.learner.policy()
    _, score = run.curve[-1]
    chips = exploitability(rules.deck, policy.table)
    worst_case = worst_case_win_rate(rules, policy)
    show_table(output, rules.deck, policy.table)
    output.say()
    if run.settings.method == PPO:
        output.say(f"Win rate against {run.settings.opponent}: {score:.1%}")
    output.say(f"Exploitability: {chips:.3g} chips a hand\nWorst-case win rate: {worst_case:.1%}")
    output.say(f"Play it with: kuhnbot play --cards {len(rules.deck)} --strategy {saved_in}")
    figures = {"exploitability": chips, "worst_case_win_rate": worst_case}
    figures[run.learner.measure] = score
    places = {"policy": str(saved_in), "run_dir": str(run.folder)}
    output.json({**asdict(run.settings), "iterations": run.done, **figures, **places})


def _label(run: LearningRun) -> str:
    return run.learner.measure.replace("_", " ")
