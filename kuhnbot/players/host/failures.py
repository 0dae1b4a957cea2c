"""What went wrong in a user's code, in a few lines."""

from __future__ import annotations

import os
import sys
import traceback
from pathlib import Path
from typing import NamedTuple

IN_DEBUGGER = "in a debugger"

_PACKAGE = f"{Path(__file__).parents[2]}{os.sep}"
_LONGEST_MESSAGE, _MOST_FRAMES = 300, 12
_OWN_PYTHON = "It ran in {}. Name the Python that it was written for, with ':python=PATH'."
_MISSING_FILE = "A file that it needs, such as its trained weights, seems to be missing."


class Loaded(NamedTuple):
    remark: str = ""
    failure: str = ""
    line: int = -1
    """How far into the file the failure came."""
    is_final: bool = False
    """Loading it as the other kind of bot cannot help."""


def describe(error: BaseException) -> str:
    text = " ".join(f"{type(error).__name__}: {error}".split()).rstrip(":")
    return text if len(text) <= _LONGEST_MESSAGE else f"{text[:_LONGEST_MESSAGE]}..."


def fault_of(error: BaseException) -> tuple[str, str, str]:
    """Its kind, a line about it, and a traceback of the user's own frames."""
    if type(error).__name__ == "IllegalAnswerError":  # kuhnbot's own, or the course host's.
        return "illegal_moves", str(error), ""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not frame.filename.startswith(_PACKAGE)]
    lines = "".join(traceback.format_list(theirs[:_MOST_FRAMES] or frames[-1:]))
    return (
        "exceptions",
        f"The bot raised {describe(error)}",
        f"Traceback:\n{lines}{describe(error)}",
    )


def load_failure(path: str, error: BaseException, is_final: bool = False) -> Loaded:
    """Why a file did not load, with the last line of it that ran and the likely remedy."""
    if type(error).__name__ in ("OptionError", "InputError"):  # Our own words.
        return Loaded("", str(error) if path in str(error) else f"{path}: {error}", 0, is_final)
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno or 0 for frame in frames if Path(frame.filename).name == Path(path).name]
    where = f"{path}, line {lines[-1]}" if lines else path
    text = f"Cannot load {where}: {describe(error)}\n{_remedy(error, frames)}".strip()
    return Loaded("", text, lines[0] if lines else 0, is_final or isinstance(error, SyntaxError))


def _remedy(error: BaseException, frames: traceback.StackSummary) -> str:
    text = str(error).lower()
    is_missing = ("no such file", "not exist", "no file or", "file not found", "failed to find")
    if isinstance(error, FileNotFoundError) or any(words in text for words in is_missing):
        return _MISSING_FILE
    places = " ".join([text, *(frame.filename for frame in frames)])
    if isinstance(error, ImportError) or any(w in places for w in ("keras", "tensorflow", "_pb2")):
        return _OWN_PYTHON.format(sys.prefix)
    return ""
