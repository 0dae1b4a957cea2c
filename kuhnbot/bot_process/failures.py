"""Describe what went wrong in a user's code, in a few lines."""

from __future__ import annotations

import os
import sys
import textwrap
import traceback
from pathlib import Path
from typing import NamedTuple

IN_DEBUGGER = "in a debugger"
"""The bot's process sends this in place of a reply, so that kuhnbot stops its clock."""
FILE_SEEMS_MISSING = "A file that it needs, such as its trained weights, seems to be missing."

_PACKAGE = f"{Path(__file__).parents[1]}{os.sep}"
_LONGEST_MESSAGE = 300
_MOST_FRAMES = 12

# These are the words by which Python, Keras and the operating systems report each cause.
_MISSING_FILE = ("no such file", "not exist", "no file or", "file not found", "failed to find")
_MISSING_NATIVE_LIBRARY = ("shared object", "dll load failed", "library not loaded", "dlopen")
_MISSING_PICKLED_CLASS = ("can't get attribute", "'__main__' has no attribute")
_NEEDS_ITS_OWN_VERSIONS = ("keras", "tensorflow", "_pb2", "site-packages")


class IllegalAnswerError(Exception):
    """An agent's move was not on offer, or a reader's answer was not a rank."""


class Loaded(NamedTuple):
    """The outcome of loading a user's file. An empty `failure` means that it loaded."""

    remark: str = ""
    """A warning for the user about a file that did load."""
    failure: str = ""
    traceback: str = ""


def describe(error: BaseException) -> str:
    """Put an error on one line. A long one keeps both ends, because the cause is often last."""
    text = " ".join(f"{type(error).__name__}: {error}".split()).rstrip(":")
    if len(text) <= _LONGEST_MESSAGE:
        return text
    half = _LONGEST_MESSAGE // 2
    start = textwrap.wrap(text[:_LONGEST_MESSAGE], half, break_on_hyphens=False)[0]
    end = text[-half:].split(" ", 1)[-1]
    return f"{start} ... {end}"


def fault_of(error: BaseException) -> tuple[str, str, str]:
    """Return the kind of fault, a line about it, and a traceback of the user's own frames."""
    # A strategy's error is known by its name, because this file may not import kuhnbot.
    if isinstance(error, IllegalAnswerError) or type(error).__name__ == "NotAProbabilityError":
        return "illegal_moves", str(error), ""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not frame.filename.startswith(_PACKAGE)]
    lines = "".join(traceback.format_list(theirs[:_MOST_FRAMES] or frames[-1:]))
    return (
        "exceptions",
        f"The bot raised {describe(error)}",
        f"Traceback:\n{lines}{describe(error)}",
    )


def load_failure(path: str, error: BaseException, has_own_python: bool = False) -> Loaded:
    """Say why a file did not load, with the last line of it that ran and the likely remedy."""
    whole_traceback = "".join(traceback.format_exception(type(error), error, error.__traceback__))
    if type(error).__name__ in ("OptionError", "InputError"):  # These are in our own words.
        text = str(error) if path in str(error) else f"{path}: {error}"
        return Loaded("", text, whole_traceback)
    frames = traceback.extract_tb(error.__traceback__)
    files = [frame.filename for frame in frames if not frame.filename.startswith(_PACKAGE)]
    text = f"Cannot load {place_of(error, path)}: {describe(error)}"
    text += f"\n{_remedy(error, files, has_own_python)}"
    if Path(path).name != "model.py" and any(Path(file).name == "model.py" for file in files):
        advice = "To judge only its betting, run 'arena' or 'analyze' with --betting-only."
        text = f"{text.strip()}\n{advice}"
    return Loaded("", text.strip(), whole_traceback)


def place_of(error: BaseException, path: str) -> str:
    """Name the file, and the last of its lines that ran before the error."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if Path(frame.filename).name == Path(path).name]
    return f"{path}, line {lines[-1]}" if lines else path


def _remedy(error: BaseException, files: list[str], has_own_python: bool) -> str:
    text = str(error).lower()
    if isinstance(error, ImportError) and "relative import" in text:
        return (
            "kuhnbot runs the file by itself, as 'python FILE' does, so a relative import cannot "
            "work. Leave out the dot: write 'from settings import X', not 'from .settings'."
        )
    if any(words in text for words in _MISSING_PICKLED_CLASS):
        return (
            "A pickle names a class that this file does not have. Define the class in a file of "
            "its own, and import it both here and in the script that saves the pickle."
        )
    if has_own_python and (folder := _python_path_folder_behind(error, files)):
        return (
            f"The failing module came from {folder}, which is in your PYTHONPATH. "
            f"Unset PYTHONPATH, so that the bot gets the packages in {sys.prefix}."
        )
    if any(words in text for words in _MISSING_NATIVE_LIBRARY):
        return f"A native library cannot be loaded. The bot ran in {sys.prefix}."
    if isinstance(error, FileNotFoundError) or any(words in text for words in _MISSING_FILE):
        return FILE_SEEMS_MISSING
    places = " ".join([text, *files])
    is_missing_module = isinstance(error, ModuleNotFoundError)
    if not is_missing_module and not any(word in places for word in _NEEDS_ITS_OWN_VERSIONS):
        return ""
    if not has_own_python:
        remedy = "add ':python=own' to install its own requirements, or name a ':python=PATH'"
    elif is_missing_module:
        remedy = "install that package there"
    else:
        remedy = "check the versions of the packages there"
    # If the team forgot a file, installing a package of that name would run a stranger's code.
    if is_missing_module:
        return (
            "If that module is one of the bot's own files, the file is missing. "
            f"Otherwise, it ran in {sys.prefix}, so {remedy}."
        )
    return f"It ran in {sys.prefix}, so {remedy}."


def _python_path_folder_behind(error: BaseException, files: list[str]) -> str | None:
    """Return the folder in PYTHONPATH that holds the code that failed, if one does."""
    failing_files = [*files[1:], getattr(error, "path", None), getattr(error, "filename", None)]
    for folder in filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)):
        for file in failing_files:
            if isinstance(file, str) and Path(folder) in Path(file).parents:
                return folder
    return None
