"""A learning run, and the files that it keeps: checkpoint, settings, curve and policy."""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from time import monotonic

import numpy as np

from kuhnbot.learning.checkpoint import FORMAT, VERSION, Checkpoint
from kuhnbot.learning.learner import Learner
from kuhnbot.learning.methods import ITERATIONS, RunSettings, make_learner
from kuhnbot.support.errors import InputError, KuhnbotError
from kuhnbot.support.files import write_text

CHECKPOINT = "checkpoint.npz"
SETTINGS, CURVE, PLOT, POLICY = "settings.json", "curve.csv", "curve.png", "policy.json"
READABLE_FILES = SETTINGS, CURVE, PLOT, POLICY

_SECONDS_BETWEEN_CHECKPOINTS = 1.0
_SLOWER_WHILE_REFUSED = 30
_SCORES_PER_RUN = 100

_log = logging.getLogger(__name__)


class LearningRun:
    """A resumed run ends exactly where one that was never stopped would."""

    def __init__(
        self,
        folder: Path,
        settings: RunSettings,
        iterations: int | None = None,
        learner: Learner | None = None,
    ) -> None:
        self.folder, self.settings = folder, settings
        self.iterations = iterations or ITERATIONS[settings.method]
        self.learner = learner or make_learner(settings)
        self.done = 0
        self.curve: list[tuple[int, float]] = []
        self._rng = np.random.default_rng([settings.seed, 1])
        self._was_refused = False

    @staticmethod
    def resume(
        folder: Path,
        iterations: int | None = None,
        check: Callable[[RunSettings], None] = lambda settings: None,
    ) -> "LearningRun":
        """Go on to `iterations`. By default, finish the run, or extend one that has finished.

        `check` sees the run's settings before anything slow is done.
        """
        saved = Checkpoint.load(folder / CHECKPOINT)
        check(saved.settings)
        if iterations is not None and iterations < saved.done:
            raise InputError(f"{folder} has already done {saved.done} iterations. Ask for more.")
        more = ITERATIONS[saved.settings.method] if saved.done == saved.iterations else 0
        run = LearningRun(folder, saved.settings, iterations or saved.iterations + more)
        try:
            saved.restore(run.learner, folder / CHECKPOINT)
        except InputError:
            run.learner.close()
            raise
        run.done, run.curve, run._rng.bit_generator.state = saved.done, saved.curve, saved.rng
        return run

    def train(self, on_score: Callable[[float, float], None] = lambda share, score: None) -> None:
        """Calls `on_score` with the share done and the solver's figure."""
        save_at = self._save()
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
            if monotonic() > save_at:
                save_at = self._save()
        self._save()

    def save_policy(self, path: Path) -> None:
        about = f"Learned by {self.settings.method} in {self.done} iterations."
        self.learner.policy().save(path, about)

    @contextmanager
    def file(self, name: str) -> Iterator[Path]:
        """Yields a file to write. If Excel, say, has it open, that must not end the run."""
        try:
            yield self.folder / name
        except KuhnbotError as error:
            self._was_refused = True
            _log.warning("%s The run goes on without it.", error)

    def _save(self) -> float:
        """Only between steps, so that a checkpoint never holds half of one. Says when to again."""
        self._was_refused = False
        progress = self.iterations, self.done, self.curve, self._rng.bit_generator.state
        with self.file(CHECKPOINT) as path:
            Checkpoint(self.settings, *progress, self.learner.state()).save(path)
        with self.file(SETTINGS) as path:
            described = {"format": FORMAT, "version": VERSION, "iterations": self.iterations}
            write_text(path, json.dumps(described | asdict(self.settings), indent=1) + "\n")
        with self.file(CURVE) as path:
            rows = [("iteration", self.learner.measure), *self.curve]
            write_text(path, "".join(f"{x},{y}\n" for x, y in rows))
        with self.file(POLICY) as path:
            self.save_policy(path)
        slower = _SLOWER_WHILE_REFUSED if self._was_refused else 1  # A refusal takes a second.
        return monotonic() + slower * _SECONDS_BETWEEN_CHECKPOINTS
