"""Run a team's own card reader as its agent would: in its folder, and in its Python."""

from contextlib import ExitStack
from typing import Any

from kuhnbot.players.bot_files import BotFile, read_python
from kuhnbot.players.bot_link import SECONDS_TO_LOAD, SECONDS_UNTIL_STUCK, BotLink
from kuhnbot.players.faults import FaultCounts
from kuhnbot.strategies.syntax import StrategyName


class TeamReader(ExitStack):
    """A team's `model.py` in a process of its own. Use it in a `with` block."""

    def __init__(self, name: StrategyName, in_place: bool = False) -> None:
        super().__init__()
        name.allow(["python"])
        self.name, self.faults = name.name, FaultCounts()
        file = BotFile.named(name.name)
        read_python(file)
        python = file.python_for(dict(name.options))
        with ExitStack() as stack:
            if not in_place:
                file = file.in_a_copy(stack)
            self._process = BotLink(file, python)
            stack.callback(self._process.end)
            request = self._process.load_request("reader", seed=None, shows_prints=False)
            self._process.check_loaded(self._ask("load", request, SECONDS_TO_LOAD))
            self.push(stack.pop_all())
        self.push(self._let_it_finish)

    def identify(self, pixels: bytes) -> str | None:
        """Return the rank, or None if the reader gave none or failed."""
        rank: str | None = self._ask("identify", pixels, SECONDS_UNTIL_STUCK)
        return rank

    def _ask(self, call: str, argument: object, seconds: float) -> Any:
        self._process.send([(call, (argument,))], seconds)
        reply = self._process.receive()
        assert reply is not None, "Without a time to stop at, it waits for the answer."
        answers, faults = reply
        for fault in faults:
            self.faults.add(fault)
        return answers[call]

    def _let_it_finish(self, error_type: object, *details: object) -> None:
        if error_type is None:
            self._process.finish(SECONDS_UNTIL_STUCK)
