"""The server's log of results, and the events that still wait to be printed."""

from pathlib import Path
from queue import Empty, SimpleQueue

from kuhnbot.players.faults import Fault
from kuhnbot.server.events import LostResults, MatchSummary, Outcome, ServerEvent, as_record
from kuhnbot.support.journal import Journal

_HEADER = {"format": "kuhnbot-server-log", "version": 1}
_MOST_UNPRINTED = 1000


class EventLog:
    """Logs each event, and queues it for the thread that prints.

    Any thread may add an event. An output that nobody reads therefore holds up no match.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._journal: Journal | None = None
        self._unprinted: SimpleQueue[Outcome | Fault | str] = SimpleQueue()
        self._lost: list[LostResults] = []
        self._dropped = self._dropped_and_told = 0

    def open(self) -> None:
        """Create the log's file. A server that is refused at its start should leave none."""
        self._journal = Journal(self._folder, _HEADER, self.add)

    def add(self, event: ServerEvent) -> None:
        if isinstance(event, LostResults):
            self._lost.append(event)
            return
        if self._journal and isinstance(event, Outcome):
            self._journal.write(as_record(event))
        waiting = self._unprinted.qsize()
        if isinstance(event, MatchSummary) and waiting >= _MOST_UNPRINTED:
            self._dropped += 1
        elif isinstance(event, Outcome) or waiting < 2 * _MOST_UNPRINTED:
            self._unprinted.put(event)

    def take(self, seconds: float) -> Outcome | Fault | str | None:
        """The next event to print, or None if none comes in time."""
        if self._unprinted.empty() and (warning := self._warning_about_dropped()):
            return warning
        try:
            return self._unprinted.get(timeout=seconds)
        except Empty:
            return None

    def close(self) -> list[str]:
        """Close the log, and return the warnings that are still to print."""
        if self._journal:
            self._journal.close()
        warnings = []
        while not self._unprinted.empty():
            if isinstance(event := self._unprinted.get(), str):
                warnings.append(event)
            self._dropped += isinstance(event, Outcome)
        if warning := self._warning_about_dropped():
            warnings.append(warning)
        for lost in self._lost:
            warnings.append(
                f"{lost.database} lacks {lost.matches:,} of the results, which could not be "
                f"written to it. {self._where_results_are()}"
            )
        return warnings

    def _warning_about_dropped(self) -> str | None:
        dropped = self._dropped
        untold, self._dropped_and_told = dropped - self._dropped_and_told, dropped
        if not untold:
            return None
        return (
            f"This output dropped {untold:,} of the results, because it was read too slowly. "
            f"{self._where_results_are()}"
        )

    def _where_results_are(self) -> str:
        if self._journal is None or self._journal.path is None:
            return "The log could not be written either."
        if not self._journal.is_complete:
            return f"The log {self._journal.path} may lack them too: it could not all be written."
        return f"The log {self._journal.path} has them."
