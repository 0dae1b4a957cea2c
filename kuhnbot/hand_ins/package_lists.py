"""Find the files in which a hand-in lists its packages and names its Python."""

import platform
import re
import sys
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from kuhnbot.hand_ins.bundles import checked, entries_in_folder
from kuhnbot.support.errors import InputError
from kuhnbot.support.files import read_text

_LIST = re.compile(r"(requirements|environment)[-_. ]?(\w*)\.(txt|ya?ml)", re.IGNORECASE)
# These words may end a list's name, best first. The course has a Mac use the list for Linux.
_ENDINGS = {
    "win32": ("windows", "win", "win64", ""),
    "darwin": ("macos", "mac", "osx", "darwin", "unix", "linux", ""),
}.get(sys.platform, ("linux", "unix", "ubuntu", ""))
_NAMES_A_PYTHON = (".python-version", "runtime.txt")


class PackageLists(NamedTuple):
    """All that an environment is built from. The lists lie in `folder`."""

    folder: Path
    conda: Path | None
    requirements: Path | None
    python: str | None
    """The version that the hand-in names, such as "3.8"."""

    @property
    def names(self) -> str:
        return " and ".join(file.name for file in (self.conda, self.requirements) if file)

    @property
    def fingerprint(self) -> str:
        """A hash that is the same for all hand-ins that ask for the same things."""
        contents = sha256(repr((self.python, sys.version_info[:2], platform.machine())).encode())
        for file in filter(None, (self.conda, self.requirements)):
            for content in _contents_of(file, set()):
                contents.update(sha256(content).digest())
        return contents.hexdigest()[:16]


def package_lists_for(bot_folder: Path, hand_in: Path) -> PackageLists:
    """Look in the bot's folder, and then in each folder above it that is part of the hand-in."""
    above = [folder for folder in bot_folder.parents if folder.is_relative_to(hand_in)]
    folders, for_other_systems = [bot_folder, *above], []
    for folder in folders:
        lists = {}
        for file in sorted(folder.iterdir()):
            if name := _LIST.fullmatch(file.name):
                lists[name[3].lower() != "txt", name[2].lower()] = file
        conda, requirements = (
            next((lists[is_conda, end] for end in _ENDINGS if (is_conda, end) in lists), None)
            for is_conda in (True, False)
        )
        if conda or requirements:
            return PackageLists(folder, conda, requirements, _python_named_in(folders))
        for_other_systems += [file.name for file in lists.values()]
    only = f", only {' and '.join(for_other_systems)}" if for_other_systems else ""
    raise InputError(
        f"It has no list of packages for {platform.system()}{only}. "
        "Add a requirements.txt that names each package that the bot and its tests import."
    )


def _python_named_in(folders: list[Path]) -> str | None:
    for file in (folder / name for folder in folders for name in _NAMES_A_PYTHON):
        if file.is_file() and (version := re.search(r"\b3\.\d+", read_text(file))):
            return version[0]
    return None


def _contents_of(file: Path, seen: set[Path]) -> Iterator[bytes]:
    """Yield a list's words, and the content of each of the hand-in's files that they name."""
    seen.add(file.resolve())
    words = re.sub(r"(^|\s)#.*", "", read_text(file), flags=re.MULTILINE).split()
    yield " ".join(words).encode()
    for word in words:
        # This leaves the path in "-rother.txt", "--find-links=wheels" and "./tools[extra]".
        name = re.sub(r"^(-[rcef]|--[\w-]+=|file:)|\[.*", "", word)
        path = file.parent / name
        if not re.fullmatch(r"[\w.][\w./\\+-]{0,200}", name) or path.resolve() in seen:
            continue
        if path.is_file() and path.suffix in (".txt", ".in"):
            yield from _contents_of(path, seen)
        elif path.is_file():
            yield path.read_bytes()
        elif path.is_dir():
            for entry in checked(entries_in_folder(path)):
                yield path.joinpath(*entry.parts).read_bytes() if entry.open else b""
