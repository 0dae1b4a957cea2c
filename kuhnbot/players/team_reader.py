"""Run a team's own card reader as its agent would: in its folder, and in its Python."""

import logging
from contextlib import AbstractContextManager
from time import monotonic
from typing import Any

from kuhnbot.host.failures import IN_DEBUGGER, Loaded
from kuhnbot.players.child_process import HostProcess, describe_ending
from kuhnbot.players.faults import Fault, FaultCounts, FaultKind
from kuhnbot.players.process_player import SECONDS_TO_LOAD, SECONDS_UNTIL_STUCK
from kuhnbot.players.pythons import take_python
from kuhnbot.strategies.syntax import StrategyName
from kuhnbot.support.errors import InputError, KuhnbotError
from kuhnbot.support.files import read_bytes

_log = logging.getLogger(__name__)


class TeamReader(AbstractContextManager["TeamReader"]):
    """A team's `model.py` in a process of its own. Use it in a `with` block."""

    def __init__(self, name: StrategyName) -> None:
        name.allow(["python"])
        read_bytes(name.name)  # This raises a clear error if the file is missing or unreadable.
        self.name, self.faults = name.name, FaultCounts()
        python = take_python(dict(name.options))
        self._process = HostProcess(self.name, python)
        request = {
            "path": self.name,
            "is_quiet": not _log.isEnabledFor(logging.DEBUG),
            "has_own_python": python is not None,
        }
        try:
            loaded = Loaded(*self._ask("load_reader", request, SECONDS_TO_LOAD))
            if loaded.failure:
                _log.debug("%s", loaded.traceback)
                raise InputError(loaded.failure)
        except BaseException:
            self._process.end()
            raise

    def __exit__(self, error_type: object, *details: object) -> None:
        if error_type is None:
            self._process.finish(SECONDS_UNTIL_STUCK)
        else:
            self._process.end()

    def identify(self, pixels: bytes) -> str | None:
        """Return the rank, or None if the reader gave none or failed."""
        rank: str | None = self._ask("identify", pixels, SECONDS_UNTIL_STUCK)
        return rank

    def _ask(self, call: str, argument: object, seconds: float) -> Any:
        until = monotonic() + seconds
        try:
            self._process.send([(call, (argument,))])
            while (reply := self._process.receive(0.1)) in (None, IN_DEBUGGER):
                if reply == IN_DEBUGGER:
                    until = float("inf")
                if monotonic() > until:
                    raise KuhnbotError(f"{self.name} did not answer for {seconds:g} s.")
        except (EOFError, OSError):
            ending = describe_ending(self._process.end())
            raise KuhnbotError(f"The process of {self.name} {ending}.") from None
        answers, faults = reply
        for kind, message, traceback in faults:
            self.faults.add(Fault(FaultKind(kind), message, traceback))
        return answers[call]
