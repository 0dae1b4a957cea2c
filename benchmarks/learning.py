"""Run every learning method on five seeds, and time the quickest one beside OpenSpiel's."""

from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np

from benchmarks.common import Options, seconds
from kuhnbot.cli.display import plots
from kuhnbot.learning.methods import ITERATIONS, PPO, RunSettings, make_learner
from kuhnbot.learning.run import LearningRun

SEEDS = range(5)


def methods(options: Options) -> None:
    curves = {}
    for method in ITERATIONS:
        for cards in (4, 3):
            runs = [
                LearningRun(Path(f"{method}-{cards}-{seed}"), RunSettings(method, cards, seed=seed))
                for seed in SEEDS
            ]
            slowest = max(seconds(run.train) for run in runs)
            scores = [run.curve[-1][1] for run in runs]
            print(
                f"{method}, {cards} cards: {runs[0].learner.measure} from {min(scores):.3g} "
                f"to {max(scores):.3g}, in at most {slowest:.1f} s",
                flush=True,
            )
        if method != PPO:
            steps, scores = zip(*runs[0].curve, strict=True)
            curves[method] = steps, np.maximum(scores, 1e-7).tolist()
    label = "exploitability, chips per hand"
    plots.curves(options.plots / "learning.png", curves, "iteration", label, logarithmic=True)


def against_open_spiel(options: Options) -> None:
    import pyspiel

    game = pyspiel.load_game("kuhn_poker")

    def ours(target: float) -> None:
        learner, rng = make_learner(RunSettings("cfr-plus")), np.random.default_rng(0)
        for iteration in range(1, 100_000):
            learner.step(iteration, rng)
            if iteration % 10 == 0 and learner.score(learner.policy()) <= target:
                return

    for iterations in (10_000, 100_000):
        solver = pyspiel.CFRPlusSolver(game)
        started = perf_counter()
        for _ in range(iterations):
            solver.evaluate_and_update_policy()
        theirs = perf_counter() - started
        reached = pyspiel.exploitability(game, solver.average_policy())
        taken = seconds(partial(ours, min(reached, 1e-5)), 5)
        print(
            f"OpenSpiel's CFR+ reaches {reached:.1e} in {iterations:,} iterations and "
            f"{theirs:.2f} s; cfr-plus takes {taken:.3f} s, ratio 1/{theirs / taken:.0f}"
        )
