"""Turn what happens on a stream into records, log them, and tell an observer."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from kuhnbot.client.match_log import PRACTICE, HandRecord, MatchLog, MatchRecord
from kuhnbot.client.refusals import ServerError
from kuhnbot.client.session import Closed, MatchEnded, MatchStarted, Notice
from kuhnbot.game import HandResult, Reading, Result
from kuhnbot.players.faults import Fault, FaultCounts
from kuhnbot.protocol.secrecy import without_tokens


class Observer:
    """An observer is told what happens, always on the thread that called `play_games`."""

    def waiting(self, seconds: float, why: str) -> None:
        """Called often while no match is being played. `why` is empty if it is unknown."""

    def match_started(self) -> None: ...

    def hand_ended(self, record: HandRecord) -> None: ...

    def match_ended(self, record: MatchRecord) -> None: ...

    def fault(self, fault: Fault) -> None: ...

    def warn(self, message: str) -> None: ...

    def note(self, message: str) -> None: ...


@dataclass(frozen=True)
class HandPlayed:
    hand: HandResult
    image: bytes | None


@dataclass(frozen=True)
class Remarks:
    """The player's reading and state for a hand. It comes a moment after `HandPlayed`."""

    reading: Reading | None
    state: Mapping[str, Any]


Report: TypeAlias = MatchStarted | HandPlayed | Remarks | MatchEnded | Notice | Fault | Closed


class Reporter:
    """Collects the pump's reports into records. Each is logged before the observer gets it."""

    def __init__(self, log: MatchLog, observer: Observer, bank: int) -> None:
        self._log, self._observer, self._bank = log, observer, bank
        self._errors: list[str] = []
        self._hand: HandRecord | None = None
        self.match: MatchRecord | None = None
        """The match that is being played, if there is one."""
        self.has_started = False
        self.has_result = False
        self.doubts_the_bank = False

    def take(self, report: Report) -> None:
        match report, self.match:
            case Notice(text, is_about_the_bank), _:
                self.doubts_the_bank |= is_about_the_bank
                self._errors.append(without_tokens(text))
                self._observer.warn(self._errors[-1])
            case Fault() as fault, match:
                self._errors.append(fault.message)
                if match:
                    match.faults.add(fault)
                self._observer.fault(fault)
            case MatchStarted(game_id), _:
                self.has_started = True
                if self._log.is_practice:
                    game_id = PRACTICE  # A random id would differ in spite of --seed.
                self.match = MatchRecord(game_id, Result.UNFINISHED, 0, self._bank, FaultCounts())
                self._observer.match_started()
            case HandPlayed(hand, image), MatchRecord() as match:
                self._hand = HandRecord(match.hands + 1, hand, image, None, {}, [])
                match.hands, match.bank = self._hand.number, self._hand.bank
            case Remarks(reading, state), _:
                self._end_hand(reading, state)
            case MatchEnded(result, _, text, server_bank_seems_smaller), match:
                if match:
                    match.server_bank_seems_smaller = server_bank_seems_smaller
                self.end_match(result, text and str(ServerError(text)))

    def end_match(self, result: Result, error: str | None) -> None:
        """Finish the records of the open hand and the open match, if there are any."""
        self._end_hand(None, {})
        match = self.match
        if match is None:
            return
        self.match = None
        self.has_result = result is not Result.UNFINISHED
        match.result = result
        match.errors = self._take_errors()
        if error:
            match.errors.append(error)
        self._log.add_match(match)
        self._observer.match_ended(match)

    def _end_hand(self, reading: Reading | None, state: Mapping[str, Any]) -> None:
        hand = self._hand
        if hand is None:
            return
        self._hand = None
        hand = replace(
            hand, reading=reading, strategy_state=dict(state), errors=self._take_errors()
        )
        self._log.add_hand(hand)
        self._observer.hand_ended(hand)

    def _take_errors(self) -> list[str]:
        errors, self._errors = self._errors, []
        return errors
