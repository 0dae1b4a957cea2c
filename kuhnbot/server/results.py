"""What the server records and reports. No token is in any of it."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple, TypeAlias

from kuhnbot.players.faults import Fault
from kuhnbot.server.settings import ContestPlan
from kuhnbot.server.teams.accounts import Account

LOG_HEADER = {"format": "kuhnbot-server-log", "version": 1}


class Forfeit(StrEnum):
    LEFT = "left"
    STALLED = "stalled"
    ILLEGAL = "made an illegal move"


class ContestState(StrEnum):
    OPEN = "open"
    RUNNING = "running"
    FINISHED = "finished"
    CANCELLED = "cancelled"


@dataclass(eq=False)
class Contest:
    id: str
    title: str
    plan: ContestPlan
    state: ContestState = ContestState.OPEN
    entrants: list[Account] = field(default_factory=list)
    """In the order of the draw. There are none until it starts."""

    @property
    def is_over(self) -> bool:
        return self.state in (ContestState.FINISHED, ContestState.CANCELLED)


class HandRow(NamedTuple):
    """A hand as it was dealt and played. `schema.sql` explains the fields."""

    number: int
    opener: int
    opener_bank: int
    cards: str
    moves: str
    first_image: bytes | None
    second_image: bytes | None


class MatchRow(NamedTuple):
    """A finished match. `schema.sql` explains the fields."""

    id: int
    game_id: str
    contest: str | None
    cards: int
    bank: int
    winner: int
    loser: int
    winner_bank: int
    hands: int
    forfeit: Forfeit | None
    evidence: str
    ended: int

    @property
    def banks(self) -> tuple[int, int]:
        """The winner's and the loser's."""
        return self.winner_bank, 2 * self.bank - self.winner_bank


@dataclass(frozen=True)
class MatchSummary:
    """A finished match, as it is printed and logged."""

    game_id: str
    cards: int
    winner: str
    loser: str
    banks: tuple[int, int]
    """The winner's and the loser's."""
    hands: int
    forfeit: Forfeit | None

    @staticmethod
    def of(match: MatchRow, players: dict[int, Account]) -> "MatchSummary":
        names = players[match.winner].shown_name, players[match.loser].shown_name
        return MatchSummary(
            match.game_id, match.cards, *names, match.banks, match.hands, match.forfeit
        )

    def __str__(self) -> str:
        ending = f", who {self.forfeit}," if self.forfeit else " {}:{}".format(*self.banks)
        lot = ", by lot" if min(self.banks) > 0 and not self.forfeit else ""
        return f"{self.winner} beat {self.loser}{ending} after {self.hands} hands{lot}."


@dataclass(frozen=True)
class Bracket:
    game_id: str
    rounds: list[list[MatchSummary]]
    winner: str


@dataclass(frozen=True)
class LeagueTable:
    game_id: str
    standings: list[dict[str, Any]]
    unplayed: int


Outcome: TypeAlias = MatchSummary | Bracket | LeagueTable
News: TypeAlias = Outcome | Fault | str
"""Plain text is a warning."""
Announce: TypeAlias = Callable[[News], None]

_TYPES = {MatchSummary: "match", Bracket: "tournament", LeagueTable: "league"}


def as_record(outcome: Outcome) -> dict[str, object]:
    """A line of the log, or of `--json`."""
    return {"type": _TYPES[type(outcome)], **asdict(outcome)}
