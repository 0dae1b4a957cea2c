"""Check, while the entrants load, that all of them will fit in memory."""

import logging
from statistics import median

from kuhnbot.support.errors import KuhnbotError

_log = logging.getLogger(__name__)

_GIB = 2**30
_ADVICE = (
    "Use --betting-only, which loads no networks, or enter fewer bots at once, or use fewer "
    "--workers."
)


class MemoryWatch:
    """Predicts the memory of all the bots from the median size of those that have loaded."""

    def __init__(self, bots: int, copies: int) -> None:
        self._bots, self._copies = bots, copies
        self._sizes: list[int] = []
        self._has_warned = False

    def add(self, size: int) -> None:
        """Note a bot that has loaded. Warn if the rest may not fit, and stop if the next cannot."""
        self._sizes.append(size)
        processes = self._bots * self._copies
        still_to_load = processes - len(self._sizes)
        if not still_to_load:
            return
        import psutil

        typical, free = median(self._sizes), psutil.virtual_memory().available
        if typical * still_to_load <= free:
            return
        facts = (
            f"A bot takes about {typical / _GIB:.1f} GiB of memory. With {len(self._sizes)} of "
            f"{processes} loaded, the rest need {typical * still_to_load / _GIB:.1f} GiB, "
            f"and {free / _GIB:.1f} GiB is free."
        )
        if typical > free:
            raise KuhnbotError(f"The entrants do not fit in memory. {facts}\n{_ADVICE}")
        if not self._has_warned:
            self._has_warned = True
            _log.warning("The entrants may not fit in memory. %s %s", facts, _ADVICE)
