"""Give each run of `train` or `learn` a folder that no other run writes in."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from kuhnbot.support.errors import InputError, KuhnbotError, reason
from kuhnbot.support.files import MODEL_DIR

LOCK = ".lock"


def new_numbered_folder(prefix: str) -> Path:
    """Make the first of `models/prefix-1`, `models/prefix-2` and so on that does not exist."""
    try:
        MODEL_DIR.mkdir(exist_ok=True)
        for number in count(1):
            folder = MODEL_DIR / f"{prefix}-{number}"
            with suppress(FileExistsError):
                folder.mkdir()  # Of two runs that try at once, only one succeeds.
                break
    except OSError as error:
        raise KuhnbotError(f"Cannot write in {MODEL_DIR}: {reason(error)}.") from error
    return folder


def check_replaces_nothing(folder: Path, names: Iterable[str]) -> None:
    """Refuse a folder that already holds a file with one of these names."""
    for name in names:
        if (folder / name).exists():
            raise InputError(f"A run would replace {folder / name}. Name another folder.")


@contextmanager
def locked(folder: Path, wait: bool = False) -> Iterator[None]:
    """Keep other runs out of the folder. The system frees the lock even if we are killed."""
    with ExitStack() as held:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(folder / LOCK, timeout=-1 if wait else 0))
        except Timeout:
            raise InputError(
                f"Another run is using {folder}. Wait for it, or name another folder."
            ) from None
        except OSError as error:
            raise KuhnbotError(f"Cannot write in {folder}: {reason(error)}.") from error
        try:
            yield
        finally:
            # It is safe to remove the file while we hold it. On Windows, filelock removes it.
            with suppress(OSError):
                (folder / LOCK).unlink()
