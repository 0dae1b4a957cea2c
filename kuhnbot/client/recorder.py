"""Write the match log, as an observer of the matches."""

from pathlib import Path
from typing import Self

from kuhnbot.client.reports import Observer
from kuhnbot.players.faults import Fault
from kuhnbot.records.match_log import PRACTICE, HandRecord, LogHeader, MatchLog, MatchRecord
from kuhnbot.support.errors import KuhnbotError


class Recorder(Observer):
    """Writes each event to the log, and only then passes it on to `view`.

    Use it in a `with` block, so that an error that ends the run is logged too.
    """

    def __init__(self, folder: Path, header: LogHeader, view: Observer) -> None:
        self._view = view
        self._is_practice = header.server == PRACTICE
        self._log = MatchLog(folder, header, view.warn)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, KuhnbotError):
            self._log.add_error(str(error))
        self._log.journal.close()

    @property
    def path(self) -> Path | None:
        """The log's file, or None if none was written."""
        return self._log.journal.path

    def hand_ended(self, record: HandRecord) -> None:
        self._log.add_hand(record)
        self._view.hand_ended(record)

    def match_ended(self, record: MatchRecord) -> None:
        if self._is_practice:
            record.game_id = PRACTICE  # A random id would make two seeded runs differ.
        self._log.add_match(record)
        self._view.match_ended(record)

    def game_failed(self, error: KuhnbotError, next_step: str) -> None:
        self._log.add_error(str(error))
        self._view.game_failed(error, next_step)

    def waiting(self, seconds: float, why: str) -> None:
        self._view.waiting(seconds, why)

    def match_started(self, game_id: str) -> None:
        self._view.match_started(game_id)

    def fault(self, fault: Fault) -> None:
        self._view.fault(fault)

    def warn(self, message: str) -> None:
        self._view.warn(message)

    def note(self, message: str) -> None:
        self._view.note(message)
