"""Wait on a pipe. A move takes less time than waking a core that has gone to sleep."""

from __future__ import annotations

import os
import select
import sys
from time import perf_counter, sleep
from typing import Any, Callable

_SECONDS_AWAKE = 0.001
_LONGEST_REST = 2048  # Messages.


def _let_others_run() -> None:
    if sys.platform == "win32":
        sleep(0)
    else:
        os.sched_yield()


class Waiter:
    def __init__(self, pipe: Any) -> None:
        self._rest = self._last_rest = 0
        self.wait: Callable[[float], object] = pipe.poll
        if sys.platform != "win32":  # `pipe.poll` would build a selector for each call.
            poller = select.poll()
            poller.register(pipe, select.POLLIN)
            self.wait = lambda seconds: poller.poll(1000 * seconds)

    def stay_awake(self) -> bool:
        """Whether a message comes while we watch for a moment.

        With a slow sender or no core to spare that is wasted, so each miss doubles a rest from it.
        """
        if self._rest:
            self._rest -= 1
            return False
        if self.wait(0):
            return True
        until = perf_counter() + _SECONDS_AWAKE
        while perf_counter() < until:
            if self.wait(0):
                self._last_rest //= 2
                return True
            _let_others_run()  # The sender may be waiting for this very core.
        self._rest = self._last_rest = min(2 * self._last_rest + 1, _LONGEST_REST)
        return False
