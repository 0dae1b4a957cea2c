"""The server's log of results, and the events that still wait to be printed."""

from contextlib import suppress
from pathlib import Path
from queue import Empty, Full, Queue

from kuhnbot.records.journal import Journal
from kuhnbot.server.events import Outcome, ServerEvent, as_record

_HEADER = {"format": "kuhnbot-server-log", "version": 1}
_MOST_UNPRINTED = 1000


class EventLog:
    """Any thread may add an event. One thread takes and prints them.

    So an output pipe that nobody reads holds up no match.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._journal: Journal | None = None
        self._unprinted: Queue[ServerEvent] = Queue(_MOST_UNPRINTED)

    def open(self) -> None:
        """Create the log's file. A server that is refused at its start should leave none."""
        self._journal = Journal(self._folder, _HEADER, self.add)

    def close(self) -> None:
        if self._journal:
            self._journal.close()

    def add(self, event: ServerEvent) -> None:
        if self._journal and isinstance(event, Outcome):
            self._journal.write(as_record(event))
        with suppress(Full):
            self._unprinted.put_nowait(event)

    def take(self, seconds: float) -> ServerEvent | None:
        """The next event to print, or None if none comes in time."""
        try:
            return self._unprinted.get(timeout=seconds)
        except Empty:
            return None

    def last_warnings(self) -> list[str]:
        """The warnings that were not printed before the server stopped."""
        events = iter(lambda: self.take(0), None)
        return [event for event in events if isinstance(event, str)]
