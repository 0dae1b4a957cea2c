"""Keep each pass of the event loop short, however many matches there are.

gRPC admits one new call in every few passes. If a thousand tables all moved in each pass, a
newcomer would wait for minutes. So tables queue here between hands, where no clock is running.
"""

import asyncio
from collections import deque

_PASSES_TO_ADMIT_A_CALL = 6
_MOST_PASSES_GIVEN_UP = 24
"""So that a flood of calls slows the matches, and cannot stop them."""


class Pacer:
    def __init__(self) -> None:
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._owed = self._given_up = 0

    def make_way(self) -> None:
        """A call has come in, and more may be queued behind it."""
        self._owed = _PASSES_TO_ADMIT_A_CALL

    def turn(self) -> asyncio.Future[None]:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._pass, loop)
        self._waiting.append(turn := loop.create_future())
        return turn

    def _pass(self, loop: asyncio.AbstractEventLoop) -> None:
        self._owed -= 1
        self._given_up += 1
        if self._owed < 0 or self._given_up > _MOST_PASSES_GIVEN_UP or len(self._waiting) == 1:
            self._given_up = 0
            if not (turn := self._waiting.popleft()).cancelled():
                turn.set_result(None)
        if self._waiting:
            loop.call_soon(self._pass, loop)
