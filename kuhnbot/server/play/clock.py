"""Time as players are charged it: it all but stands still while the server is busy or stalled."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from math import inf

_TICK = 0.05


class Clock:
    def __init__(self) -> None:
        self.now = 0.0
        self._alarms: set[Alarm] = set()
        self._is_ticking = False

    @asynccontextmanager
    async def alarm(self, seconds: float | None = None) -> AsyncIterator["Alarm"]:
        """The block raises TimeoutError if the alarm rings."""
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
        for alarm in self._alarms:
            if alarm.due < self.now:
                alarm.ring()
        self._is_ticking = bool(self._alarms)
        if self._is_ticking:
            loop.call_later(_TICK, self._tick, last + elapsed)


class Alarm:
    """Setting it costs next to nothing, so each move and each message can have its own time."""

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
