"""Copy a git repository as a teacher gets it: with only the files that were committed."""

import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

from kuhnbot.hand_ins.bundles import is_unwanted, throw_away_copy
from kuhnbot.support.errors import MachineError

_SECONDS_FOR_GIT = 120


def repository_around(file: Path, hand_in: Path) -> Path | None:
    """Return the folder of the hand-in that is a git repository and holds this file, if one is."""
    inside = (folder for folder in file.parents if folder.is_relative_to(hand_in))
    return next((folder for folder in inside if (folder / ".git").exists()), None)


def clone_of(repository: Path, stack: ExitStack) -> Path:
    clone = throw_away_copy([], "clone", stack)
    _git(repository, "clone", "--quiet", "--shared", ".", str(clone))
    return clone


def not_committed(repository: Path) -> list[str]:
    """List the files and folders that are new, changed or ignored, if a bot could need them."""
    lines = _git(repository, "status", "--porcelain", "-z", "--ignored", "--no-renames")
    names = [line[3:].rstrip("/") for line in lines.split("\0") if line]
    return [name for name in names if not is_unwanted(repository / name)]


def is_ignored(path: Path, repository: Path) -> bool:
    return bool(_git(repository, "check-ignore", "--", path.as_posix(), may_fail=True))


def _git(repository: Path, *words: str, may_fail: bool = False) -> str:
    if (git := shutil.which("git")) is None:
        raise MachineError("It is a git repository, and git is not on the PATH. Install git.")
    try:
        ran = subprocess.run(
            [git, "--no-optional-locks", *words],  # Otherwise even 'status' writes in .git.
            cwd=repository,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS_FOR_GIT,
        )
    except subprocess.TimeoutExpired:
        raise MachineError(f"git did not finish in {_SECONDS_FOR_GIT} s.") from None
    if ran.returncode and not may_fail:
        raise MachineError(f"git failed: {ran.stderr.decode(errors='replace').strip()}")
    return ran.stdout.decode(errors="replace")
