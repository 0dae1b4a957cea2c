"""Train a learner in a folder that keeps its checkpoint, settings, curve and policy.

Open a run with `new_run` or `resumed_run`. They make sure that only one run writes in a folder at a
time, and that it replaces none of the user's files.
"""

import json
import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from time import monotonic

import numpy as np

from kuhnbot.learning.checkpoint import FORMAT, VERSION, Checkpoint
from kuhnbot.learning.learner import Learner
from kuhnbot.learning.methods import ITERATIONS, RunSettings, make_learner
from kuhnbot.solver.match import check_bank
from kuhnbot.support.errors import InputError, KuhnbotError, quoted
from kuhnbot.support.files import MODEL_DIR, clear_drafts, write_text
from kuhnbot.support.run_folders import check_replaces_nothing, locked, new_numbered_folder

CHECKPOINT = "checkpoint.npz"
SETTINGS, CURVE, PLOT, POLICY = "settings.json", "curve.csv", "curve.png", "policy.json"
READABLE_FILES = SETTINGS, CURVE, PLOT, POLICY

_SECONDS_BETWEEN_CHECKPOINTS = 1.0
# Trying a file that another program has open takes a second, so it is not tried as often.
_SECONDS_BETWEEN_REFUSED_CHECKPOINTS = 30.0
_SCORES_PER_RUN = 100

_log = logging.getLogger(__name__)


class LearningRun:
    """A run trains one learner. A resumed run ends exactly as one that was never stopped."""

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
        """Load the run in `folder`, so that `train` continues it up to `iterations`.

        By default an unfinished run goes on to its planned end, and a finished one gets the
        method's default number of iterations more. `check` is given the run's settings before
        anything slow is done, and may refuse them.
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
        run.done, run.curve = saved.done, saved.curve
        run._rng.bit_generator.state = saved.rng
        return run

    def train(self, on_score: Callable[[float, float], None] = lambda share, score: None) -> None:
        """Do the remaining iterations. `on_score` gets the share done and each new score."""
        save_at = self._save()
        while self.done < self.iterations:
            self.learner.step(self.done + 1, self._rng)
            self.done += 1
            if self._is_time_to_score():
                score = self.learner.score(self.learner.policy())
                self.curve.append((self.done, score))
                on_score(self.done / self.iterations, score)
            if monotonic() > save_at:
                save_at = self._save()
        self._save()

    def _is_time_to_score(self) -> bool:
        if not self.curve or self.done == self.iterations:
            return True
        # Early scores are close together, because a logarithmic plot needs many there.
        gap = min(self.done // 5, self.iterations // _SCORES_PER_RUN)
        last_scored, _ = self.curve[-1]
        return self.done - last_scored >= gap

    def save_policy(self, path: Path) -> None:
        about = f"Learned by {self.settings.method} in {self.done} iterations."
        self.learner.policy().save(path, about)

    @contextmanager
    def file(self, name: str) -> Iterator[Path]:
        """Yield the path of one of the run's files, and only warn if it cannot be written.

        A file that is open in a program such as Excel must not end the run.
        """
        try:
            yield self.folder / name
        except KuhnbotError as error:
            self._was_refused = True
            _log.warning("%s The run goes on without it.", error)

    def _save(self) -> float:
        """Write the run's files, and return the time at which to write them again.

        Call it only between iterations, so that a checkpoint never holds half of one.
        """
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
        if self._was_refused:
            return monotonic() + _SECONDS_BETWEEN_REFUSED_CHECKPOINTS
        return monotonic() + _SECONDS_BETWEEN_CHECKPOINTS


@contextmanager
def new_run(
    settings: RunSettings, folder: Path | None, iterations: int | None
) -> Iterator[LearningRun]:
    """Open a new run in `folder`, or else in a new folder under `models/`.

    No folder is made until the settings have been checked.
    """
    check_bank(settings.rules)
    if folder:
        _check_unused(folder)
    with closing(make_learner(settings)) as learner:
        folder = folder or new_numbered_folder(f"{settings.method}-{settings.cards}")
        with locked(folder):
            clear_drafts(folder)
            _check_unused(folder)  # Another run may have used it while we made the learner.
            yield LearningRun(folder, settings, iterations, learner)


@contextmanager
def resumed_run(
    asked: RunSettings, given: Collection[str], folder: Path | None, iterations: int | None
) -> Iterator[LearningRun]:
    """Open the run in `folder`, or else the method's latest run.

    `given` names the settings that the user typed. The run is refused if it differs from `asked` in
    one of those.
    """
    folder = folder or _latest_folder(asked.method, asked.cards if "cards" in given else None)
    if not (folder / CHECKPOINT).is_file():
        raise InputError(f"There is no checkpoint in {folder} to resume.")

    def check_unchanged(saved: RunSettings) -> None:
        for name in given:
            value = getattr(saved, name)
            if value != getattr(asked, name):
                raise InputError(
                    f"The run in {folder} has {name} {quoted(value)}, which cannot be changed."
                )

    with locked(folder):
        clear_drafts(folder)
        run = LearningRun.resume(folder, iterations, check_unchanged)
        with closing(run.learner):
            yield run


def _check_unused(folder: Path) -> None:
    if (folder / CHECKPOINT).exists():
        raise InputError(f"{folder} already holds a run. Add --resume, or name another folder.")
    check_replaces_nothing(folder, READABLE_FILES)


def _latest_folder(method: str, cards: int | None) -> Path:
    checkpoints = list(MODEL_DIR.glob(f"{method}-{cards or '[34]'}-*/{CHECKPOINT}"))
    if not checkpoints:
        raise InputError(f"There is no such run of {method} in {MODEL_DIR} to resume.")
    return max(checkpoints, key=lambda path: path.stat().st_mtime_ns).parent
