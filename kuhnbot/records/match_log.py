"""The match log: one JSON line for the run, and one for each hand, result and error."""

from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kuhnbot.game import HandResult, Reading, Result, Rules
from kuhnbot.players.faults import FaultCounts
from kuhnbot.records.journal import Journal

FORMAT = "kuhnbot-log"
VERSION = 1
PRACTICE = "practice"


@dataclass(frozen=True)
class LogHeader:
    """What all the matches in one log share."""

    rules: Rules
    strategy: str
    server: str
    game: str
    model: str | None = None


@dataclass(frozen=True)
class HandRecord:
    number: int
    hand: HandResult
    """Its card is what the server showed, never what was read."""
    image: bytes | None
    reading: Reading | None
    strategy_state: dict[str, Any]
    errors: list[str]

    @property
    def is_misread(self) -> bool:
        return bool(self.reading and self.hand.card and self.reading.rank != self.hand.card)

    @property
    def bank(self) -> int:
        """After the hand."""
        return self.hand.standing.bank + self.hand.chips

    def as_json(self) -> dict[str, Any]:
        hand, reading = self.hand, self.reading
        return {
            "hand": self.number,
            "seat": hand.standing.seat + 1,
            "reading": reading and {"rank": reading.rank, "probabilities": reading.probabilities},
            "moves": hand.moves,
            "card": hand.card,
            "opponent_card": hand.opponent_card,
            "outcome": hand.chips,
            "bank": self.bank,
            "strategy_state": self.strategy_state,
            "errors": self.errors,
            "image": self.image and b64encode(self.image).decode(),
        }


@dataclass
class MatchRecord:
    game_id: str
    result: Result
    hands: int
    bank: int
    faults: FaultCounts
    errors: list[str] = field(default_factory=list)
    server_bank_seems_smaller: bool = False
    """If so, the match only seemed to end with chips on both sides, and was no forfeit."""

    def as_json(self) -> dict[str, Any]:
        summary = {"result": self.result, "hands": self.hands, "bank": self.bank}
        return {**summary, "game_id": self.game_id, **self.faults.as_json(), "errors": self.errors}


class MatchLog:
    def __init__(self, folder: Path, run: LogHeader, warn: Callable[[str], None]) -> None:
        header = {
            "format": FORMAT,
            "version": VERSION,
            "cards": len(run.rules.deck),
            "starting_bank": run.rules.bank,
            **{key: getattr(run, key) for key in ("strategy", "server", "game", "model")},
        }
        self.journal = Journal(folder, header, warn)
        self._match = 1

    def add_hand(self, record: HandRecord) -> None:
        self.journal.write({"type": "hand", "match": self._match, **record.as_json()})

    def add_match(self, record: MatchRecord) -> None:
        entry = {"type": "match", "match": self._match, **record.as_json()}
        self.journal.write(entry | {"server_bank_seems_smaller": record.server_bank_seems_smaller})
        self._match += 1

    def add_error(self, message: str) -> None:
        self.journal.write({"type": "error", "message": message})
