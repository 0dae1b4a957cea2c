"""Keep a busy server fair: to the players whose clocks are running, and to those who join."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from math import inf
from time import monotonic

_TICK = 0.05
_SECONDS_OF_A_SLEEP = 5.0
_MOST_WRITES = 16
_HANDS_FOR_A_CALL = 3
"""For each new call, this many hands are held back. The *pressure* counts those still to hold."""
_HIGH_PRESSURE = 20 * _HANDS_FOR_A_CALL
"""Above this pressure, many new calls are arriving at once. Normal play never reaches it."""
_SECONDS_OF_A_LULL = 0.1
_LONGEST_HOLD = 0.05
"""A match is held for at most this long, so that no client can stop the matches of others."""


class Clock:
    """The players' clock. It almost stands still while the server itself is busy or stalled."""

    def __init__(self) -> None:
        self.now = 0.0
        self._alarms: set[Alarm] = set()
        self._is_ticking = False
        self.last_slept = -inf
        """When, by this clock, the server last woke from a long stall."""

    @asynccontextmanager
    async def alarm(self, seconds: float | None = None) -> AsyncIterator["Alarm"]:
        """Give a `with` block an alarm. The block raises TimeoutError if the alarm rings."""
        async with asyncio.timeout(None) as timeout:
            self._alarms.add(alarm := Alarm(self, timeout))
            alarm.set(seconds)
            if not self._is_ticking:
                self._tick(asyncio.get_running_loop().time())
            try:
                yield alarm
            finally:
                self._alarms.remove(alarm)

    def _tick(self, last: float) -> None:
        loop = asyncio.get_running_loop()
        elapsed = loop.time() - last
        self.now += elapsed if elapsed < 2 * _TICK else _TICK / 10
        if elapsed > _SECONDS_OF_A_SLEEP:
            self.last_slept = self.now
        for alarm in self._alarms:
            if alarm.due < self.now:
                alarm.ring()
        self._is_ticking = bool(self._alarms)
        if self._is_ticking:
            loop.call_later(_TICK, self._tick, last + elapsed)


class Alarm:
    """An alarm on the clock. It is cheap to set, so each move and message can have its own time."""

    due = inf

    def __init__(self, clock: Clock, timeout: asyncio.Timeout) -> None:
        self._clock, self._timeout = clock, timeout

    def set(self, seconds: float | None) -> None:
        # The clock is up to two ticks behind.
        self.due = inf if seconds is None else self._clock.now + seconds + 2 * _TICK
        if self._timeout.when() is not None:  # It has only just rung, and its task got there first.
            self._timeout.reschedule(None)

    def ring(self) -> None:
        self.due = inf
        self._timeout.reschedule(0)


class Pacer:
    """The pacer lets new calls in promptly, however many matches there are.

    gRPC admits one call at a time, and each call waits in one queue with every read and write. If a
    thousand matches all moved at once, a newcomer would wait for minutes. So the matches take turns
    here between hands, where no clock is running. They are held while that queue is long, or while
    new calls pour in.
    """

    def __init__(self) -> None:
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._pressure, self._last_call = 0, 0.0
        self._writes = 0
        self._hold: asyncio.TimerHandle | None = None

    def note_a_call(self) -> None:
        """Note that a call has come in. More calls may be queued behind it."""
        self._pressure = min(self._pressure + _HANDS_FOR_A_CALL, 2 * _HIGH_PRESSURE)
        self._last_call = monotonic()

    def write_begins(self) -> None:
        self._writes += 1

    def write_ends(self) -> None:
        self._writes = max(0, self._writes - 1)
        if self._hold and self._is_clear():
            self._hold.cancel()
            self._release()

    def turn(self) -> asyncio.Future[None]:
        """A match awaits this before each hand."""
        self._waiting.append(turn := asyncio.get_running_loop().create_future())
        if len(self._waiting) == 1:
            self._schedule()
        return turn

    def _is_clear(self) -> bool:
        if self._pressure > _HIGH_PRESSURE and monotonic() - self._last_call > _SECONDS_OF_A_LULL:
            self._pressure = 0
        return self._pressure <= _HIGH_PRESSURE and self._writes <= _MOST_WRITES

    def _schedule(self) -> None:
        if self._is_clear():
            asyncio.get_running_loop().call_soon(self._release)
        else:
            self._hold = asyncio.get_running_loop().call_later(
                _LONGEST_HOLD, self._release_after_the_longest_hold
            )

    def _release_after_the_longest_hold(self) -> None:
        self._writes //= 2  # A write to a client that does not read may never end.
        self._release()

    def _release(self) -> None:
        self._hold, self._pressure = None, max(0, self._pressure - 1)
        if not (turn := self._waiting.popleft()).cancelled():
            turn.set_result(None)
        if self._waiting:
            self._schedule()
