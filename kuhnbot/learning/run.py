"""A learning run, and the folder that holds its settings, curve, checkpoint and policy."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from time import monotonic
from typing import Any
from zipfile import BadZipFile

import numpy as np

from kuhnbot.learning.methods import ITERATIONS, RunSettings, make_learner
from kuhnbot.support.errors import InputError
from kuhnbot.support.files import check_version, replacing, write_text

FORMAT = "kuhnbot-checkpoint"
VERSION = 1
CHECKPOINT = "checkpoint.npz"
SETTINGS, CURVE, PLOT, POLICY = "settings.json", "curve.csv", "curve.png", "policy.json"
READABLE_FILES = SETTINGS, CURVE, PLOT, POLICY

_SECONDS_BETWEEN_CHECKPOINTS = 1.0
_SCORES_PER_RUN = 100
_DAMAGED = (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile)


class LearningRun:
    """A resumed run ends exactly where one that was never stopped would."""

    def __init__(self, folder: Path, settings: RunSettings, iterations: int | None = None) -> None:
        self.folder, self.settings = folder, settings
        self.iterations = iterations or ITERATIONS[settings.method]
        self.learner = make_learner(settings)
        self.done = 0
        self.curve: list[tuple[int, float]] = []
        self._rng = np.random.default_rng([settings.seed, 1])

    @staticmethod
    def resume(folder: Path, iterations: int | None = None) -> "LearningRun":
        """Go on to `iterations`. By default, finish the run, or extend one that has finished."""
        path = folder / CHECKPOINT
        if not path.is_file():
            raise InputError(f"There is no checkpoint in {folder} to resume.")
        try:
            with np.load(path) as file:
                state = dict(file)
            saved = json.loads(str(state.pop("run")))
            check_version(path, saved["version"], VERSION)
            run = LearningRun(
                folder, RunSettings(**saved["settings"]), iterations or saved["iterations"]
            )
            run.learner.restore(state)
            run.done, run.curve = saved["done"], [tuple(point) for point in saved["curve"]]
            run._rng.bit_generator.state = saved["rng"]
        except InputError:
            raise
        except _DAMAGED as error:
            raise InputError(f"{path} is damaged. Start again without --resume.") from error
        if iterations is not None and iterations < run.done:
            raise InputError(f"{folder} has already done {run.done} iterations. Ask for more.")
        if iterations is None and run.done == run.iterations:
            run.iterations += ITERATIONS[run.settings.method]
        return run

    def train(self, on_score: Callable[[float, float], None] = lambda share, score: None) -> None:
        """Calls `on_score` with the share done and the solver's figure."""
        self._save()
        saved_at = monotonic()
        while self.done < self.iterations:
            self.learner.step(self.done + 1, self._rng)
            self.done += 1
            # Scores come thickly at first, where a logarithmic plot needs them.
            gap = min(self.done // 5, self.iterations // _SCORES_PER_RUN)
            if (
                not self.curve
                or self.done - self.curve[-1][0] >= gap
                or self.done == self.iterations
            ):
                self.curve.append((self.done, self.learner.score(self.learner.policy())))
                on_score(self.done / self.iterations, self.curve[-1][1])
            if monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                self._save()
                saved_at = monotonic()
        self._save()

    def save_policy(self, path: Path) -> None:
        about = f"Learned by {self.settings.method} in {self.done} iterations."
        self.learner.policy().save(path, about)

    def _save(self) -> None:
        """Only between steps, so that a checkpoint never holds half of one."""
        described = {"format": FORMAT, "version": VERSION, "iterations": self.iterations}
        settings = asdict(self.settings)
        progress = {"done": self.done, "curve": self.curve, "rng": self._rng.bit_generator.state}
        arrays: dict[str, Any] = dict(self.learner.state())
        with replacing(self.folder / CHECKPOINT) as draft:
            np.savez(
                draft, run=json.dumps({**described, **progress, "settings": settings}), **arrays
            )
        write_text(self.folder / SETTINGS, json.dumps(described | settings, indent=1) + "\n")
        rows = [("iteration", self.learner.measure), *self.curve]
        write_text(self.folder / CURVE, "".join(f"{x},{y}\n" for x, y in rows))
        self.save_policy(self.folder / POLICY)
