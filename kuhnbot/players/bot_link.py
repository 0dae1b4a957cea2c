"""Talk to the process that runs a user's code. `bot_process/serving.py` is the other end.

Calls are sent together as a *batch*, and a batch is sent only after the last one was answered. So
the bot is reading whenever kuhnbot writes, and a stuck bot never blocks kuhnbot.
"""

import logging
import os
import reprlib
import sys
from enum import Enum, auto
from math import inf
from pathlib import Path
from time import monotonic
from typing import Any, TypeAlias

from kuhnbot.bot_process.failures import FILE_SEEMS_MISSING, IN_DEBUGGER, Loaded
from kuhnbot.hand_ins.missing_files import why_missing
from kuhnbot.hand_ins.pythons import activated
from kuhnbot.players.bot_files import BotFile
from kuhnbot.players.child_process import ChildProcess
from kuhnbot.players.faults import Fault, FaultKind
from kuhnbot.support.errors import InputError, KuhnbotError, stop_if_disk_is_full
from kuhnbot.support.extras import without_notebook_plots

_log = logging.getLogger(__name__)

SECONDS_UNTIL_STUCK = 10.0
SECONDS_TO_LOAD = 120.0
_SECONDS_BETWEEN_CHECKS = 0.1
# If one check takes longer than this, the whole computer was asleep. That is not the bot's time.
_LONGEST_CHECK = 1.0

# The other Python may not have kuhnbot, so that folder becomes a package by itself.
_START = (
    "sys.version_info < (3, 8) and sys.exit('A bot needs Python 3.8 or newer.');"
    "package = sys.modules['kuhnbot_bot_process'] = type(sys)('kuhnbot_bot_process');"
    f"package.__path__ = [{str(Path(__file__).parents[1] / 'bot_process')!a}];"
    "from kuhnbot_bot_process.serving import serve"
)

Calls: TypeAlias = list[tuple[str, tuple[Any, ...]]]


class ProcessState(Enum):
    IDLE = auto()
    """It has answered every batch."""
    BUSY = auto()
    DEBUGGING = auto()
    """It is busy, but a person has stopped it in a debugger, so no time limit holds."""
    ENDED = auto()


class ProcessLostError(KuhnbotError):
    """The process crashed, or was stopped because it did not answer."""

    def __init__(self, kind: FaultKind, message: str) -> None:
        super().__init__(message)
        self.fault = Fault(kind, message, is_fatal=True)


class BotLink:
    """A process in kuhnbot's Python or in the user's own. Only plain values cross its pipe.

    With `has_server_clock`, the time limits hold even while the bot is in a debugger.
    """

    def __init__(self, file: BotFile, python: Path | None, has_server_clock: bool = False) -> None:
        # These keep TensorFlow quiet, and give a set the same order every time.
        defaults = {"TF_CPP_MIN_LOG_LEVEL": "3", "PYTHONHASHSEED": "0"}
        # Its prints go through a pipe, for which Windows would choose an old code page.
        defaults["PYTHONIOENCODING"] = "utf-8"
        environment = {**defaults, **os.environ, "KUHNBOT_TOKEN": ""}
        environment |= without_notebook_plots(environment)
        if python:
            environment = activated(python, environment)
        self._child = ChildProcess(_START, str(python or sys.executable), environment)
        self._file, self._has_server_clock = file, has_server_clock
        self._has_own_python = python is not None
        self._is_logged = _log.isEnabledFor(logging.DEBUG)
        self._patience = 0.0
        self.state = ProcessState.IDLE
        self.seconds_waited = 0.0
        """How long we have waited for the last batch, apart from sleep and debugging."""

    def load_request(self, kind: str, seed: int | None, shows_prints: bool) -> dict[str, Any]:
        """Make the argument of the first call, which loads an "agent", "strategy" or "reader"."""
        return {
            "kind": kind,
            "seed": seed,
            "path": str(self._file.path),
            "name": self._file.name,
            "is_quiet": not (shows_prints or self._is_logged),
            "has_own_python": self._has_own_python,
        }

    def check_loaded(self, answer: tuple[str, ...]) -> None:
        """Raise InputError if this answer to the first call says that the file did not load."""
        loaded = Loaded(*map(self._explained, answer))
        stop_if_disk_is_full(loaded.failure)
        if loaded.failure:
            _log.debug("%s", loaded.traceback)
            raise InputError(loaded.failure)
        if loaded.remark:
            _log.warning("%s", loaded.remark)

    def send(self, batch: Calls, patience: float) -> None:
        """Send a batch. The process is stopped once we have waited `patience` seconds for it."""
        self.state, self._patience, self.seconds_waited = ProcessState.BUSY, patience, 0.0
        if self._is_logged:
            _log.debug("to %s: %s", self._file.name, _shortened(batch))
        try:
            self._child.send(batch)
        except OSError:
            return  # The next `receive` finds that the process has ended.

    def receive(self, until: float = inf) -> tuple[dict[str, Any], list[Fault]] | None:
        """Return the answers and the faults, or None if the monotonic clock reaches `until`.

        Raises ProcessLostError if no answer will ever come.
        """
        now = monotonic()
        while True:
            try:
                reply = self._child.receive(min(_SECONDS_BETWEEN_CHECKS, max(0, until - now)))
            except (EOFError, OSError):
                code = self.end()
                how = "closed its pipe" if code is None else f"ended with code {code}"
                raise self._lost(FaultKind.EXCEPTION, how) from None
            checked_at, now = now, monotonic()
            if self.state is ProcessState.BUSY and now - checked_at < _LONGEST_CHECK:
                self.seconds_waited += now - checked_at
            if reply == IN_DEBUGGER:
                if not self._has_server_clock:
                    self.state, until = ProcessState.DEBUGGING, inf
            elif reply:
                return self._take(*reply)
            elif self.seconds_waited > self._patience:
                self.end(seconds=0)
                how = f"hung: it did not answer for {self._patience:.0f} s, and was stopped"
                raise self._lost(FaultKind.LATE, how)
            elif now >= until:
                return None

    def memory(self) -> int:
        return self._child.memory()

    def end(self, seconds: float = 0.5, last_calls: Calls | None = None) -> int | None:
        """End the process, and return its exit code, or None if it had to be killed."""
        self.state = ProcessState.ENDED
        return self._child.end(seconds, last_calls)

    def finish(self, seconds: float, last_calls: Calls | None = None) -> None:
        """End the process. The bot gets this long to save its work, and a kill is reported."""
        if self.state is not ProcessState.ENDED and self.end(seconds, last_calls) is None:
            _log.error(
                "%s had not ended after %g s, and was killed. A file that it was writing may be "
                "incomplete.",
                self._file.name,
                seconds,
            )

    def _take(
        self, answers: dict[str, Any], faults: list[tuple[str, str, str]]
    ) -> tuple[dict[str, Any], list[Fault]]:
        if self.state is not ProcessState.ENDED:  # Another thread may be ending it.
            self.state = ProcessState.IDLE
        if self._is_logged:
            _log.debug("from %s: %s", self._file.name, _shortened((answers, faults)))
        return answers, [
            Fault(FaultKind(kind), self._explained(text), self._file.as_known(at))
            for kind, text, at in faults
        ]

    def _explained(self, text: str) -> str:
        """Add why a file is missing, if we know."""
        if why := why_missing(text, self._file.path.resolve().parent):
            text = f"{text.removesuffix(FILE_SEEMS_MISSING).rstrip()}\n{why}"
        return self._file.as_known(text)

    def _lost(self, kind: FaultKind, how: str) -> ProcessLostError:
        return ProcessLostError(kind, f"The process of {self._file.name} {how}")


def _shortened(message: object) -> str:
    limits = reprlib.Repr()
    limits.maxlist = 50
    limits.maxdict = limits.maxtuple = 20
    limits.maxstring = 80
    return limits.repr(message)
