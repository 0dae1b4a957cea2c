"""Which folder a run gets. It has one writer at a time, and replaces nothing of the user's."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from kuhnbot.learning.methods import RunSettings, make_learner
from kuhnbot.learning.run import CHECKPOINT, READABLE_FILES, LearningRun
from kuhnbot.solver.match import check_bank
from kuhnbot.support.errors import InputError, KuhnbotError, quoted, reason
from kuhnbot.support.files import MODEL_DIR, clear_drafts

LOCK = ".lock"


@contextmanager
def new_run(
    settings: RunSettings, folder: Path | None, iterations: int | None
) -> Iterator[LearningRun]:
    """By default in a new folder, which is made only once the settings have proved good."""
    check_bank(settings.rules)
    if folder:
        _check_unused(folder)
    with closing(make_learner(settings)) as learner:
        folder = folder or _make_folder(settings)
        with _locked(folder):
            _check_unused(folder)  # Another run may have had it while the learner was made.
            yield LearningRun(folder, settings, iterations, learner)


@contextmanager
def resumed_run(
    asked: RunSettings, given: Collection[str], folder: Path | None, iterations: int | None
) -> Iterator[LearningRun]:
    """By default the latest run. The settings that are named in `given` must be as `asked`."""
    folder = folder or _latest_folder(asked.method, asked.cards if "cards" in given else None)
    if not (folder / CHECKPOINT).is_file():
        raise InputError(f"There is no checkpoint in {folder} to resume.")

    def check_unchanged(saved: RunSettings) -> None:
        for name in given:
            if (value := getattr(saved, name)) != getattr(asked, name):
                raise InputError(
                    f"The run in {folder} has {name} {quoted(value)}, which cannot be changed."
                )

    with _locked(folder):
        run = LearningRun.resume(folder, iterations, check_unchanged)
        with closing(run.learner):
            yield run


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The system lets go of the lock however the process ends."""
    with ExitStack() as held:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(folder / LOCK, timeout=0))
        except Timeout:
            raise InputError(
                f"Another run is using {folder}. Wait for it, or name another folder."
            ) from None
        except OSError as error:
            raise KuhnbotError(f"Cannot write in {folder}: {reason(error)}.") from error
        try:
            clear_drafts(folder)
            yield
        finally:
            with suppress(OSError):  # Safe while it is held. On Windows, filelock removes it.
                (folder / LOCK).unlink()


def _check_unused(folder: Path) -> None:
    if (folder / CHECKPOINT).exists():
        raise InputError(f"{folder} already holds a run. Add --resume, or name another folder.")
    if taken := [name for name in READABLE_FILES if (folder / name).exists()]:
        raise InputError(f"A run would replace {folder / taken[0]}. Name another folder.")


def _make_folder(settings: RunSettings) -> Path:
    try:
        MODEL_DIR.mkdir(exist_ok=True)
        for number in count(1):
            folder = MODEL_DIR / f"{settings.method}-{settings.cards}-{number}"
            with suppress(FileExistsError):
                folder.mkdir()  # Of two runs that try at once, only one succeeds.
                break
    except OSError as error:
        raise KuhnbotError(f"Cannot write in {MODEL_DIR}: {reason(error)}.") from error
    return folder


def _latest_folder(method: str, cards: int | None) -> Path:
    checkpoints = list(MODEL_DIR.glob(f"{method}-{cards or '[34]'}-*/{CHECKPOINT}"))
    if not checkpoints:
        raise InputError(f"There is no such run of {method} in {MODEL_DIR} to resume.")
    return max(checkpoints, key=lambda path: path.stat().st_mtime_ns).parent
