"""Write the match log, which has a header and then a JSON line for each hand, result and error."""

from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from kuhnbot.game import HandResult, Reading, Result, Rules
from kuhnbot.players.faults import FaultCounts
from kuhnbot.support.errors import KuhnbotError
from kuhnbot.support.journal import Journal

FORMAT = "kuhnbot-log"
VERSION = 1
PRACTICE = "practice"
WE_LEFT = "The player left the match."
"""The error that marks an unfinished match as a forfeit. Stored logs have these very words."""


@dataclass(frozen=True)
class LogHeader:
    """What all the matches in one log have in common."""

    rules: Rules
    strategy: str
    server: str
    game: str
    """`bot`, `random`, or the game id if the server has confirmed that it is one."""
    model: str | None = None


@dataclass(frozen=True)
class HandRecord:
    """All that the log keeps about one hand."""

    number: int
    hand: HandResult
    """The card in here is the one that the server showed, never the one that we read."""
    image: bytes | None
    reading: Reading | None
    strategy_state: dict[str, Any]
    errors: list[str]

    @property
    def is_misread(self) -> bool:
        return bool(self.reading and self.hand.card and self.reading.rank != self.hand.card)

    @property
    def bank(self) -> int:
        """Our bank after the hand."""
        return self.hand.standing.bank + self.hand.chips

    def as_json(self) -> dict[str, Any]:
        hand, reading = self.hand, self.reading
        return {
            "hand": self.number,
            "seat": hand.standing.seat + 1,
            "reading": reading and {"rank": reading.rank, **reading._asdict()},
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
    """All that the log keeps about the result of one match."""

    game_id: str
    result: Result
    hands: int
    bank: int
    faults: FaultCounts
    errors: list[str] = field(default_factory=list)
    server_bank_seems_smaller: bool = False
    """If so, the match only seemed to end with chips on both sides, and was no forfeit."""

    def as_json(self) -> dict[str, Any]:
        return {
            "result": self.result,
            "hands": self.hands,
            "bank": self.bank,
            "game_id": self.game_id,
            **self.faults.as_json(),
            "errors": self.errors,
            "server_bank_seems_smaller": self.server_bank_seems_smaller,
        }


class MatchLog:
    """Writes one new log file in `folder`, and numbers the matches in it from 1.

    Use it in a `with` block, so that an error that ends the command is logged too.
    """

    def __init__(self, folder: Path, header: LogHeader, warn: Callable[[str], None]) -> None:
        first_line = {
            "format": FORMAT,
            "version": VERSION,
            "cards": len(header.rules.deck),
            "starting_bank": header.rules.bank,
            "strategy": header.strategy,
            "server": header.server,
            "game": header.game,
            "model": header.model,
        }
        self.journal = Journal(folder, first_line, warn)
        self.is_practice = header.server == PRACTICE
        self._match = 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, KuhnbotError):
            self.add_error(str(error))
        self.journal.close()

    def add_hand(self, record: HandRecord) -> None:
        self.journal.write({"type": "hand", "match": self._match, **record.as_json()})

    def add_match(self, record: MatchRecord) -> None:
        self.journal.write({"type": "match", "match": self._match, **record.as_json()})
        self._match += 1

    def add_error(self, message: str) -> None:
        self.journal.write({"type": "error", "message": message})
