"""Start the host of a user's code, in kuhnbot's Python or in the user's own."""

import logging
import os
import reprlib
import sys
from pathlib import Path
from typing import Any

from kuhnbot.players.child_process import ChildProcess
from kuhnbot.players.pythons import activated
from kuhnbot.support.extras import without_notebook_plots

_log = logging.getLogger(__name__)

# The other Python may not have kuhnbot, so the host's folder becomes a package by itself.
_START_HOST = (
    "sys.version_info < (3, 8) and sys.exit('A bot needs Python 3.8 or newer.');"
    "host = sys.modules['kuhnbot_host'] = type(sys)('kuhnbot_host');"
    f"host.__path__ = [{str(Path(__file__).parent / 'host')!a}];"
    "from kuhnbot_host.serving import serve"
)


class HostProcess(ChildProcess):
    """Only plain values cross its pipe, and `--verbose` logs them."""

    def __init__(self, label: str, python: Path | None) -> None:
        defaults = {"TF_CPP_MIN_LOG_LEVEL": "3", "PYTHONHASHSEED": "0"}  # Quiet, and repeatable.
        environment = {**defaults, **os.environ, "KUHNBOT_TOKEN": ""}
        environment |= without_notebook_plots(environment)
        if python:
            environment = activated(python, environment)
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

    def finish(self, seconds: float, last_calls: object = None) -> None:
        """End the process. The bot gets this long to save its work, and a kill is reported."""
        if self.end(seconds, last_calls) is None:
            _log.error(
                "%s had not ended after %g s, and was killed. A file that it was writing may be "
                "incomplete.",
                self._label,
                seconds,
            )


def _shortened(message: object) -> str:
    limits = reprlib.Repr()
    limits.maxlist, limits.maxdict, limits.maxtuple, limits.maxstring = 50, 20, 20, 80
    return limits.repr(message)
