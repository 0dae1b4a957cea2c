"""Start the host of a user's code, in kuhnbot's Python or in the user's own."""

import logging
import os
import reprlib
import shutil
import sys
from pathlib import Path
from typing import Any

from kuhnbot.players.child_process import ChildProcess
from kuhnbot.support.errors import InputError

_log = logging.getLogger(__name__)

_PLACES_IN_AN_ENVIRONMENT = ("bin/python", "Scripts/python.exe", "python.exe", "python")

# The other Python may not have kuhnbot, so the host's folder becomes a package by itself.
_START_HOST = (
    "sys.version_info < (3, 8) and sys.exit('A bot needs Python 3.8 or newer.');"
    "host = sys.modules['kuhnbot_host'] = type(sys)('kuhnbot_host');"
    f"host.__path__ = [{str(Path(__file__).parent / 'host')!a}];"
    "from kuhnbot_host.serving import serve"
)


def take_python(options: dict[str, str]) -> Path | None:
    """Remove and find `python=`: an interpreter, its name on PATH, or a venv or conda folder."""
    if (key := next((key for key in options if key.lower() == "python"), None)) is None:
        return None
    text = options.pop(key)
    path = Path(os.path.expanduser(text.strip("\"'")))
    places = [path / place for place in _PLACES_IN_AN_ENVIRONMENT] if path.is_dir() else [path]
    for found in filter(None, map(shutil.which, map(str, places))):
        return Path(found).absolute()  # Not resolved: a venv's interpreter is a link.
    raise InputError(f"python={text} is not a Python interpreter, or a venv or conda folder.")


class HostProcess(ChildProcess):
    """Only plain values cross its pipe, and `--verbose` logs them."""

    def __init__(self, label: str, python: Path | None) -> None:
        defaults = {"TF_CPP_MIN_LOG_LEVEL": "3", "PYTHONHASHSEED": "0"}  # Quiet, and repeatable.
        environment = {**defaults, **os.environ, "KUHNBOT_TOKEN": ""}
        if python:  # As activating it would. Conda on Windows finds its libraries this way.
            folders = python.parent, python.parent / "Library" / "bin", os.environ.get("PATH", "")
            environment["PATH"] = os.pathsep.join(map(str, folders))
        super().__init__(_START_HOST, str(python or sys.executable), environment)
        self._label, self._is_logged = label, _log.isEnabledFor(logging.DEBUG)

    def send(self, message: object) -> None:
        if self._is_logged:
            _log.debug("to %s: %s", self._label, _shortened(message))
        super().send(message)

    def receive(self, seconds: float) -> Any:
        if (message := super().receive(seconds)) and self._is_logged:
            _log.debug("from %s: %s", self._label, _shortened(message))
        return message


def _shortened(message: object) -> str:
    limits = reprlib.Repr()
    limits.maxlist, limits.maxdict, limits.maxtuple, limits.maxstring = 50, 20, 20, 80
    return limits.repr(message)
