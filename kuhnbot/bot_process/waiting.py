"""Wait for a message on a pipe.

A bot's move often takes less time than waking a sleeping core does. So it pays to check the pipe
in a loop for a moment, before going to sleep on it.
"""

from __future__ import annotations

import os
import select
import sys
from time import perf_counter, sleep
from typing import Any, Callable

_SECONDS_AWAKE = 0.001
_MOST_CALLS_SKIPPED = 2048


def _let_others_run() -> None:
    if sys.platform == "win32":
        sleep(0)
    else:
        os.sched_yield()


class Waiter:
    """`wait(seconds)` sleeps until a message comes. `stay_awake()` checks without sleeping."""

    def __init__(self, pipe: Any) -> None:
        self._calls_to_skip = self._last_skipped = 0
        self.wait: Callable[[float], object] = pipe.poll
        if sys.platform != "win32":  # `pipe.poll` would build a selector for each call.
            poller = select.poll()
            poller.register(pipe, select.POLLIN)
            self.wait = lambda seconds: poller.poll(1000 * seconds)

    def stay_awake(self) -> bool:
        """Check the pipe in a loop for a moment, and return True if a message comes.

        With a slow sender or no spare core, that time is wasted. So after a miss it skips some
        calls, and each further miss doubles their number.
        """
        if self._calls_to_skip:
            self._calls_to_skip -= 1
            return False
        if self.wait(0):
            return True
        until = perf_counter() + _SECONDS_AWAKE
        while perf_counter() < until:
            if self.wait(0):
                self._last_skipped //= 2
                return True
            _let_others_run()  # The sender may be waiting for this very core.
        self._calls_to_skip = self._last_skipped = min(
            2 * self._last_skipped + 1, _MOST_CALLS_SKIPPED
        )
        return False
