"""Write files whole or not at all, and read them within a limit.

A file is first written as a hidden *draft* beside its place, and then renamed.
"""

import json
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

from kuhnbot.support.errors import InputError, KuhnbotError, quoted, reason, stop_if_machine_failed

StrPath: TypeAlias = str | os.PathLike[str]

MODEL_DIR = Path("models")
LOG_DIR = Path("logs")
KIB, MIB = 2**10, 2**20

_DRAFT = re.compile(r"\..+\.\d+\.draft(\.[^.]+)?")
_SECONDS_UNTIL_ABANDONED = 600
_PAUSES = (0.01, 0.03, 0.1, 0.3, 0.5)


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` only if the block succeeds.

    A symbolic link stays, and the file that it leads to is replaced.
    """
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{target.stem[:50]}.{os.getpid()}.draft{Path(path).suffix}"
    try:
        if target.exists() and not target.is_file():
            raise OSError("it is not a file")
        target.parent.mkdir(parents=True, exist_ok=True)
        _clear_abandoned_drafts(target.parent)
        has_a_mode = target.exists() and os.name == "posix"
        if has_a_mode:  # What was private stays private, also while it is being written.
            draft.touch(0o600)
        yield draft
        if has_a_mode:
            draft.chmod(target.stat().st_mode)
        _replace(draft, target)
    except OSError as error:
        raise KuhnbotError(f"Cannot write {path}: {reason(error)}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def _replace(draft: Path, target: Path) -> None:
    """Rename the draft to the target, and try again for about a second if that is refused.

    Windows refuses while another program has the file open. Often that is a virus scanner, which
    soon closes it.
    """
    for pause in _PAUSES:
        with suppress(PermissionError):
            return os.replace(draft, target)
        time.sleep(pause)
    raise PermissionError("it is read-only, or open in another program")


def clear_drafts(folder: Path, older_than: float = float("-inf")) -> None:
    """Remove the drafts that killed processes left in a folder.

    Another process may still be writing a draft. So give `older_than`, in seconds, unless you have
    locked the folder.
    """
    with suppress(OSError):
        for name in filter(_DRAFT.fullmatch, os.listdir(folder)):
            with suppress(OSError):
                if time.time() - (folder / name).stat().st_mtime > older_than:
                    (folder / name).unlink()


@lru_cache(64)  # A folder that gets thousands of images needs to be searched only once.
def _clear_abandoned_drafts(folder: Path) -> None:
    clear_drafts(folder, _SECONDS_UNTIL_ABANDONED)


def check_output(path: Path, kind: str, may_replace: Callable[[Path], bool]) -> None:
    """Refuse, before any long work, an output that cannot be written or would destroy a file.

    `may_replace` says whether an existing file may be lost. `kind` describes such a file to the
    user.
    """
    target = Path(os.path.realpath(path))
    try:
        if not target.exists():
            folder = next(filter(Path.exists, target.parents), target.parent)
            if not (folder.is_dir() and os.access(folder, os.W_OK)):
                raise OSError(f"{folder} is not a folder that you can write in")
        elif not target.is_file():
            raise OSError("it is not a file")
        elif target.stat().st_size and not may_replace(path):
            raise InputError(f"{path} exists, and is not {kind}. Add --force to replace it.")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {reason(error)}.") from error


def write_text(path: StrPath, text: str) -> None:
    """Write a text file in UTF-8, whole or not at all."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write files by their paths below `folder`, and leave no new one there if any write fails.

    None takes its place until all are on the disk.
    """
    new_paths = {folder / name for name in files if not (folder / name).exists()}
    new_folders = {folder / part for name in files for part in Path(name).parents[:-1]}
    try:
        with ExitStack() as drafts:
            for name, content in files.items():
                drafts.enter_context(replacing(folder / name)).write_bytes(content)
    except BaseException:
        remove_quietly(new_paths | new_folders)
        raise


def remove_quietly(paths: Iterable[Path]) -> None:
    """Remove each of these files, and each of these folders that is then empty."""
    for path in sorted(paths, reverse=True):
        with suppress(OSError):
            if path.is_dir():
                path.rmdir()
            else:
                path.unlink()


def read_bytes(path: StrPath, limit: int = 32 * MIB) -> bytes:
    """Read a file, or raise InputError if that fails or the file is larger than `limit`."""
    data = bytearray()
    try:
        with open(path, "rb") as file:
            # One read up to the limit would first ask the system for that much memory.
            while len(data) <= limit and (piece := file.read(MIB)):
                data += piece
    except (OSError, ValueError) as error:  # ValueError means a name that no file can have.
        stop_if_machine_failed(error, f"Cannot read {path}")
        raise InputError(f"Cannot read {path}: {reason(error)}.") from error
    check_size(path, len(data), limit)
    return bytes(data)


def read_text(path: StrPath, limit: int = 4 * MIB) -> str:
    """Read UTF-8 or UTF-16, with or without a byte-order mark."""
    return decode_text(read_bytes(path, limit), path)


def decode_text(data: bytes, source: StrPath, advice: str = "Save it as UTF-8.") -> str:
    """Decode a file's bytes as `read_text` does."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeError:
        raise InputError(f"{source} is not Unicode text. {advice}") from None


def check_size(path: StrPath, size: int, limit: int) -> None:
    if size > limit:
        most = f"{limit // MIB} MiB" if limit >= MIB else f"{limit // KIB} KiB"
        raise InputError(f"{path} is too large: the limit for such a file is {most}.")


def check_version(path: StrPath, found: object, newest: int) -> None:
    """Refuse a file whose format version this release cannot read."""
    if (version := as_whole(found)) is None or version < 1:
        raise InputError(f"{path}: 'version' must be a whole number from 1, not {quoted(found)}.")
    if version > newest:
        raise InputError(
            f"{path} has format version {quoted(found)}, and this kuhnbot reads up to {newest}. "
            "Upgrade kuhnbot."
        )


def as_whole(value: object) -> int | None:
    """Return a JSON value as an int, or None if it is no whole number. 1.0 counts as 1."""
    if type(value) is float and value.is_integer():
        return int(value)
    return value if type(value) is int else None
