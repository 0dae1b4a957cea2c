"""Let new calls in promptly, however many matches there are.

gRPC admits one call at a time, and each waits in one line with every read and write. If a thousand
tables all moved at once, a newcomer would wait for minutes. So tables queue here between hands,
where no clock is running. They go on while that line is short, and hardly while calls pour in.
"""

import asyncio
from collections import deque
from time import monotonic

_MOST_WRITES = 16
_HANDS_FOR_A_CALL = 3
"""Steady play has more hands than this for each call."""
_RUSH = 20 * _HANDS_FOR_A_CALL
_SECONDS_OF_A_LULL = 0.1
_LONGEST_HOLD = 0.05
"""So that a flood of calls, or clients that do not read, cannot stop the matches."""


class Pacer:
    def __init__(self) -> None:
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._pressure, self._last_call = 0, 0.0
        self._writes = 0
        self._hold: asyncio.TimerHandle | None = None

    def make_way(self) -> None:
        """A call has come in, and more may be queued behind it."""
        self._pressure = min(self._pressure + _HANDS_FOR_A_CALL, 2 * _RUSH)
        self._last_call = monotonic()

    def write_begins(self) -> None:
        self._writes += 1

    def write_ends(self) -> None:
        self._writes = max(0, self._writes - 1)
        if self._hold and self._is_clear():
            self._hold.cancel()
            self._release()

    def turn(self) -> asyncio.Future[None]:
        self._waiting.append(turn := asyncio.get_running_loop().create_future())
        if len(self._waiting) == 1:
            self._schedule()
        return turn

    def _is_clear(self) -> bool:
        if self._pressure > _RUSH and monotonic() - self._last_call > _SECONDS_OF_A_LULL:
            self._pressure = 0
        return self._pressure <= _RUSH and self._writes <= _MOST_WRITES

    def _schedule(self) -> None:
        if self._is_clear():
            asyncio.get_running_loop().call_soon(self._release)
        else:
            self._hold = asyncio.get_running_loop().call_later(_LONGEST_HOLD, self._give_up)

    def _give_up(self) -> None:
        self._writes //= 2  # Some may be stuck for good.
        self._release()

    def _release(self) -> None:
        self._hold, self._pressure = None, max(0, self._pressure - 1)
        if not (turn := self._waiting.popleft()).cancelled():
            turn.set_result(None)
        if self._waiting:
            self._schedule()
