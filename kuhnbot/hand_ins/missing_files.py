"""Say why a file that a bot could not open is not there."""

import os
import re
from pathlib import Path

from kuhnbot.hand_ins.repositories import is_ignored

_NO_SUCH_FILE = re.compile("no such file|not exist|no file or|not found|cannot find|unable to open")
_NO_MODULE = re.compile(r"No module named '([\w.]+)'")
_QUOTED = re.compile(r"""['"]([^'"]+)['"]""")


def why_missing(error: str, folder: Path, repository: Path | None = None) -> str:
    """Return a sentence about the file that an error names, or nothing if there is none to give.

    The bot ran in `folder`. If that is a copy of the committed files, `repository` is the original.
    """
    names = [f"{module.replace('.', '/')}.py" for module in _NO_MODULE.findall(error)]
    for line in error.splitlines():
        if _NO_SUCH_FILE.search(line.lower()):
            line = re.sub(rf"{re.escape(str(folder))}[\\/]+", "", line)
            words = [word.strip("'\",:;()") for word in line.split()]
            names += [*_QUOTED.findall(line), *(w for w in words if re.search(r"[\\/]|\.\w", w))]
    return next(filter(None, (_why(name, folder, repository) for name in names)), "")


def _why(name: str, folder: Path, repository: Path | None) -> str:
    # An error's message shows each backslash twice, and TensorFlow's ends in a choice of files.
    name = name.replace("\\\\", "\\").partition("/{")[0]
    parts = [part for part in re.split(r"[\\/]", name) if part != "."]
    if not parts or not all(parts) or ".." in parts or os.path.exists(folder / name):
        return ""
    if found := _in_any_case(folder, parts):
        return (
            f"It opens {name}, but the file is {found}. Write {found} in the code. "
            "A backslash or a wrong capital letter works only on Windows."
        )
    for depth in range(len(parts), 0, -1):
        if dvc := _in_any_case(folder, [*parts[: depth - 1], f"{parts[depth - 1]}.dvc"]):
            return f"{name} is kept in DVC ({dvc}), and is not in the hand-in. Add the file itself."
    if repository and is_ignored(Path(*parts), repository):
        return f"{name} is ignored by git, so it is not handed in. Run 'git add --force {name}'."
    if repository and os.path.exists(repository.joinpath(*parts)):
        return f"{name} is not committed, so it is not handed in."
    return ""


def _in_any_case(folder: Path, parts: list[str]) -> str | None:
    """Return the true path of a file whose name may be written in another case."""
    found = folder
    for part in parts:
        entries = sorted(found.iterdir()) if found.is_dir() else []
        if not (alike := [entry for entry in entries if entry.name.lower() == part.lower()]):
            return None
        found = alike[0]
    return found.relative_to(folder).as_posix()
