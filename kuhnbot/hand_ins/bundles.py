"""List the files of a folder or a zip in one way, and copy them within limits.

A *bundle* is such a list. It leaves out what no bot needs, such as `.git` and virtual environments.
"""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from io import FileIO
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import IO, NamedTuple, TypeAlias
from zipfile import ZipFile

from kuhnbot.support.errors import InputError, quoted, reason
from kuhnbot.support.files import MIB

MOST_BYTES, MOST_FILES = 500 * MIB, 100_000
"""The limits of one hand-in."""

_UNWANTED_FOLDERS = {".git", "__MACOSX", "__pycache__", ".ipynb_checkpoints", "site-packages"}
_MARKS_OF_AN_ENVIRONMENT = {"pyvenv.cfg", "conda-meta"}
_removing = Lock()


class Entry(NamedTuple):
    """A file, or a folder if `open` is None."""

    parts: tuple[str, ...]
    """Its path inside the bundle."""
    size: int = 0
    open: Callable[[], IO[bytes]] | None = None
    is_program: bool = False


Bundle: TypeAlias = list[Entry]


def is_unwanted(folder: Path) -> bool:
    is_environment = any((folder / mark).exists() for mark in _MARKS_OF_AN_ENVIRONMENT)
    return is_environment or folder.name in _UNWANTED_FOLDERS


def entries_in_folder(
    folder: Path, parts: tuple[str, ...] = (), outer: tuple[Path, ...] = ()
) -> Iterator[Entry]:
    """Yield what a folder holds. A link is followed, so that nothing is written through a copy."""
    outer = (*outer, folder.resolve())
    try:
        for path in sorted(folder.iterdir()):
            inner = (*parts, path.name)
            if path.is_file():
                is_program = os.access(path, os.X_OK)
                yield Entry(inner, path.stat().st_size, partial(FileIO, path), is_program)
            elif path.is_dir() and not is_unwanted(path):
                leads_back = any(above.is_relative_to(path.resolve()) for above in outer)
                if not leads_back:
                    yield Entry(inner)
                    yield from entries_in_folder(path, inner, outer)
    except OSError as error:
        raise InputError(f"{error.filename} cannot be read: {reason(error)}.") from error


def entries_in_zip(file: Path | IO[bytes], stack: ExitStack) -> Bundle:
    """List what a zip holds. It stays open until the `stack` closes."""
    try:
        archive = stack.enter_context(ZipFile(file))
    except Exception as error:  # zipfile raises many kinds of error on a damaged file.
        raise InputError(f"The zip file is damaged: {reason(error)}.") from error
    entries = []
    for member in archive.infolist():
        # PowerShell writes backslashes. An absolute path keeps its empty first part, to be refused.
        name = member.filename.replace("\\", "/")
        parts = tuple(part for part in re.split("/+", name.rstrip("/")) if part != ".")
        opener = None if name.endswith("/") else partial(archive.open, member)
        if parts:
            entries.append(Entry(parts, member.file_size, opener))
    environments = {
        entry.parts[:depth]
        for entry in entries
        for depth, part in enumerate(entry.parts)
        if depth and part in _MARKS_OF_AN_ENVIRONMENT
    }
    return [
        entry
        for entry in entries
        if _UNWANTED_FOLDERS.isdisjoint(entry.parts)
        and not any(entry.parts[: len(folder)] == folder for folder in environments)
    ]


def checked(entries: Iterable[Entry]) -> Bundle:
    """Return the entries, if they are within the limits and all stay inside their folder."""
    bundle, size = [], 0
    for entry in entries:
        if any(part in ("", "..") or re.match("[A-Za-z]:", part) for part in entry.parts):
            path = quoted("/".join(entry.parts))
            raise InputError(f"It holds a path that leads outside its folder: {path}.")
        bundle.append(entry)
        size += entry.size
        if size > MOST_BYTES or len(bundle) > MOST_FILES:
            raise InputError(
                f"It is too large: the limit is {MOST_BYTES // MIB} MiB and {MOST_FILES:,} files."
            )
    return bundle


def throw_away_copy(entries: Iterable[Entry], name: str, stack: ExitStack) -> Path:
    """Write the entries into a new folder with this `name`, which goes when the `stack` closes."""
    bundle = checked(entries)
    temporary = TemporaryDirectory(prefix="kuhnbot-", ignore_cleanup_errors=True)
    stack.callback(_remove, temporary)
    # The folders in between keep a bot's "../.." away from other programs' files.
    folder = Path(temporary.name, "a", "b", name).resolve()
    folder.mkdir(parents=True)
    for entry in bundle:
        target = folder.joinpath(*entry.parts)
        try:
            (target.parent if entry.open else target).mkdir(parents=True, exist_ok=True)
            if entry.open:
                with entry.open() as source, target.open("wb") as copy:
                    shutil.copyfileobj(source, copy, MIB)
            if entry.is_program:
                target.chmod(0o700)
        except Exception as error:  # zipfile raises many kinds of error on a damaged file.
            path = quoted("/".join(entry.parts))
            raise InputError(f"{path} is damaged or cannot be copied: {reason(error)}.") from error
    return folder


def _remove(copy: TemporaryDirectory[str]) -> None:
    # Each removal opens some files. A whole class at once would need more than macOS allows.
    with _removing:
        copy.cleanup()
