"""Turn what happens on a stream into records, and tell an observer."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from kuhnbot.client.refusals import ServerError
from kuhnbot.client.session import Closed, MatchEnded, MatchStarted, Notice
from kuhnbot.game import HandResult, Reading, Result
from kuhnbot.players.faults import Fault, FaultCounts
from kuhnbot.protocol.secrecy import without_tokens
from kuhnbot.records.match_log import HandRecord, MatchRecord
from kuhnbot.support.errors import KuhnbotError


class Observer:
    """Hears what happens, always on the caller's thread."""

    def waiting(self, seconds: float) -> None:
        """Called often while no match is being played."""

    def match_started(self, game_id: str) -> None: ...

    def hand_ended(self, record: HandRecord) -> None: ...

    def match_ended(self, record: MatchRecord) -> None: ...

    def fault(self, fault: Fault) -> None: ...

    def warn(self, message: str) -> None: ...

    def note(self, message: str) -> None: ...

    def game_failed(self, error: KuhnbotError, next_step: str) -> None:
        """A stream ended in an error, and another will be opened."""


@dataclass(frozen=True)
class HandPlayed:
    hand: HandResult
    image: bytes | None


@dataclass(frozen=True)
class Remarks:
    """What the player had to say about the hand. They follow it after a moment."""

    reading: Reading | None
    state: Mapping[str, Any]


Report: TypeAlias = MatchStarted | HandPlayed | Remarks | MatchEnded | Notice | Fault | Closed


class Reporter:
    def __init__(self, observer: Observer, bank: int) -> None:
        self._observer, self._bank = observer, bank
        self._errors: list[str] = []
        self._hand: HandRecord | None = None
        self.match: MatchRecord | None = None
        """The one being played."""
        self.has_started = self.has_result = False

    def take(self, report: Report) -> None:
        match report, self.match:
            case Notice(text), _:
                self._errors.append(without_tokens(text))
                self._observer.warn(self._errors[-1])
            case Fault() as fault, match:
                self._errors.append(fault.message)
                if match:
                    match.faults.add(fault)
                self._observer.fault(fault)
            case MatchStarted(game_id), _:
                self.has_started = True
                self.match = MatchRecord(game_id, Result.UNFINISHED, 0, self._bank, FaultCounts())
                self._observer.match_started(game_id)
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
        self._end_hand(None, {})
        if match := self.match:
            self.match, self.has_result = None, result is not Result.UNFINISHED
            match.result, match.errors = result, self._take_errors() + ([error] if error else [])
            self._observer.match_ended(match)

    def _end_hand(self, reading: Reading | None, state: Mapping[str, Any]) -> None:
        if hand := self._hand:
            self._hand, errors = None, self._take_errors()
            hand = replace(hand, reading=reading, strategy_state=dict(state), errors=errors)
            self._observer.hand_ended(hand)

    def _take_errors(self) -> list[str]:
        errors, self._errors = self._errors, []
        return errors
