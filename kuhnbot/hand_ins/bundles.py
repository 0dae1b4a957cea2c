"""List the files of a folder or a zip in one way, and copy them within limits.

A *bundle* is such a list. It leaves out what no bot needs, such as `.git` and virtual environments.
"""

import os
import posixpath
import re
import shutil
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from hashlib import file_digest, sha256
from io import FileIO
from itertools import islice, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import IO, NamedTuple, TypeAlias
from zipfile import ZipFile, ZipInfo

from kuhnbot.support.errors import InputError, quoted, reason, stop_if_machine_failed
from kuhnbot.support.files import MIB

AGENT_NAME = "agent.py"
MOST_BYTES, MOST_FILES = 500 * MIB, 100_000
"""The limits of one hand-in."""

_MOST_FILES_IN_A_DOWNLOAD = 1_000_000
_UNWANTED_FOLDERS = {".git", "__MACOSX", "__pycache__", ".ipynb_checkpoints", "site-packages"}
_MARKS_OF_AN_ENVIRONMENT = {"pyvenv.cfg", "conda-meta"}
_PARTS_OF_AN_ENVIRONMENT = {"bin", "Scripts", "Lib", "lib64", "include", "Include", "conda-meta"}
_FORBIDDEN_ON_WINDOWS = re.compile(
    r'[<>:"|?*\0-\x1f]|[. ]$|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))', re.IGNORECASE
)
_NAME_IS_UTF_8 = 0x800  # This is a flag of a zip's member.
_removing = Lock()


class Entry(NamedTuple):
    """A file, or a folder if `open` is None."""

    parts: tuple[str, ...]
    """Its path inside the bundle."""
    size: int = 0
    open: Callable[[], IO[bytes]] | None = None
    is_program: bool = False
    zip_name: str = ""

    @property
    def is_agent(self) -> bool:
        return self.open is not None and self.parts[-1].lower() == AGENT_NAME


Bundle: TypeAlias = list[Entry]


class UnreadableZipError(InputError):
    """A zip is damaged, has a password, or is packed in a way that Python does not know."""

    def __init__(self, zip_name: str, error: Exception) -> None:
        stop_if_machine_failed(error, f"Cannot unpack {zip_name}")
        super().__init__(
            f"{zip_name} is damaged, or packed in an unknown way ({reason(error)}). "
            "Unpack it with another program, and put the folder in its place."
        )
        self.zip_name = zip_name


def is_unwanted(folder: Path) -> bool:
    is_environment = any((folder / mark).exists() for mark in _MARKS_OF_AN_ENVIRONMENT)
    is_a_teams = (folder / AGENT_NAME).exists()
    return (is_environment and not is_a_teams) or folder.name in _UNWANTED_FOLDERS


def entries_in(path: Path, stack: ExitStack) -> Bundle:
    """List a whole download, which is a folder or a zip."""
    found = entries_in_folder(path) if path.is_dir() else entries_in_zip(path, str(path), stack)
    entries = list(islice(found, _MOST_FILES_IN_A_DOWNLOAD + 1))
    if len(entries) > _MOST_FILES_IN_A_DOWNLOAD:
        raise InputError(f"{path} holds more than {_MOST_FILES_IN_A_DOWNLOAD:,} files.")
    return entries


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
            elif path.is_dir() and path.name not in _UNWANTED_FOLDERS:
                leads_back = any(above.is_relative_to(path.resolve()) for above in outer)
                if not leads_back:
                    yield Entry(inner)
                    yield from entries_in_folder(path, inner, outer)
    except OSError as error:
        stop_if_machine_failed(error, f"Cannot read {folder}")
        raise InputError(f"{error.filename} cannot be read: {reason(error)}.") from error


def entries_in_zip(file: Path, name: str, stack: ExitStack) -> Bundle:
    """List what a zip holds, as if it were unpacked. It stays open until the `stack` closes."""
    entries, links = [], {}
    try:
        archive = stack.enter_context(ZipFile(file))
        for member in archive.infolist():
            path, mode = _path_of(member), member.external_attr >> 16
            # An absolute path keeps its empty first part, to be refused.
            parts = tuple(part for part in re.split("/+", path.rstrip("/")) if part != ".")
            if not parts or not _UNWANTED_FOLDERS.isdisjoint(parts):
                continue
            if stat.S_ISLNK(mode):
                with archive.open(member) as link:
                    target = posixpath.join(*parts[:-1], link.read(4096).decode(errors="replace"))
                links[parts] = tuple(posixpath.normpath(target).split("/"))
            else:
                opener = None if path.endswith("/") else partial(archive.open, member)
                entries.append(Entry(parts, member.file_size, opener, bool(mode & 0o100), name))
    except Exception as error:  # zipfile raises many kinds of error on a damaged file.
        raise UnreadableZipError(name, error) from error
    return entries + list(islice(_copies_for(links, entries), MOST_FILES))


def _path_of(member: ZipInfo) -> str:
    path = member.filename.replace("\\", "/")  # PowerShell writes backslashes.
    with suppress(UnicodeError):  # A Mac writes UTF-8, and does not say so.
        return path if member.flag_bits & _NAME_IS_UTF_8 else path.encode("cp437").decode()
    return path


def _copies_for(links: dict[tuple[str, ...], tuple[str, ...]], entries: Bundle) -> Iterator[Entry]:
    """Yield what each link in a zip leads to, under the link's name, as a folder's links do."""
    for link, target in links.items():
        target = links.get(target, target)
        if link[: len(target)] != target:  # It does not lead back to a folder around it.
            inside = (entry for entry in entries if entry.parts[: len(target)] == target)
            yield from (entry._replace(parts=link + entry.parts[len(target) :]) for entry in inside)


def checked(entries: Iterable[Entry]) -> Bundle:
    """Return one hand-in's entries, if they are within the limits and stay inside their folder."""
    listed = list(islice(entries, 2 * MOST_FILES))
    bundle = _without_environments(listed)
    for entry in bundle:
        if {"", ".."} & set(entry.parts) or re.fullmatch("[A-Za-z]:", entry.parts[0]):
            path = quoted("/".join(entry.parts))
            raise InputError(f"It holds a path that leads outside its folder: {path}.")
    has_too_many = len(bundle) > MOST_FILES or len(listed) == 2 * MOST_FILES
    if has_too_many or sum(entry.size for entry in bundle) > MOST_BYTES:
        raise InputError(
            f"It is too large: the limit is {MOST_BYTES // MIB} MiB and {MOST_FILES:,} files."
        )
    return bundle


def _without_environments(entries: Bundle) -> Bundle:
    """Some teams make their environment in the project's own folder, which must then stay."""
    projects = {(), *(entry.parts[:-1] for entry in entries if entry.is_agent)}
    unwanted = set()
    for entry in entries:
        for mark in _MARKS_OF_AN_ENVIRONMENT.intersection(entry.parts):
            folder = entry.parts[: entry.parts.index(mark)]
            own_parts = {(*folder, part) for part in _PARTS_OF_AN_ENVIRONMENT}
            unwanted |= own_parts if folder in projects else {folder}
    return [e for e in entries if not any(e.parts[: len(each)] == each for each in unwanted)]


def fingerprint_of(folder: Path) -> str:
    """Hash a hand-in's files. The names of the folders around all of them make no difference."""
    files = [entry.parts for entry in checked(entries_in_folder(folder)) if entry.open]
    levels = zip(*(parts[:-1] for parts in files), strict=False)
    around = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    contents = sha256(ascii([parts[around:] for parts in files]).encode())
    for parts in files:
        with folder.joinpath(*parts).open("rb") as file:
            contents.update(file_digest(file, "sha256").digest())
    return contents.hexdigest()


def throw_away_copy(entries: Iterable[Entry], name: str, stack: ExitStack) -> Path:
    """Write the entries into a new folder with this `name`, which goes when the `stack` closes."""
    bundle, entry = checked(entries), Entry((name,))
    try:
        temporary = TemporaryDirectory(prefix="kuhnbot-", ignore_cleanup_errors=True)
        stack.callback(_remove, temporary)
        # The folders in between keep a bot's "../.." away from other programs' files.
        folder = Path(temporary.name, "a", "b", name).resolve()
        folder.mkdir(parents=True)
        for entry in bundle:
            _copy(entry, folder)
    except Exception as error:  # zipfile raises many kinds of error on a damaged file.
        stop_if_machine_failed(error, "Cannot copy a hand-in to the temporary folder")
        if entry.zip_name and not getattr(error, "errno", None):
            raise UnreadableZipError(entry.zip_name, error) from error
        path = quoted("/".join(entry.parts))
        raise InputError(f"{path} cannot be copied: {reason(error)}.") from error
    return folder


def _copy(entry: Entry, folder: Path) -> None:
    parts = entry.parts
    if sys.platform == "win32":
        parts = tuple(_FORBIDDEN_ON_WINDOWS.sub("_", part) for part in parts)
    target = folder.joinpath(*parts)
    (target.parent if entry.open else target).mkdir(parents=True, exist_ok=True)
    if entry.open:
        with entry.open() as source, target.open("wb") as copy:
            shutil.copyfileobj(source, copy, MIB)
        if entry.is_program:
            target.chmod(0o700)


def _remove(copy: TemporaryDirectory[str]) -> None:
    # Each removal opens some files. A whole class at once would need more than macOS allows.
    with _removing:
        copy.cleanup()
