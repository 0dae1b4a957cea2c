"""Contests, matches and hands, as the server stores them."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from kuhnbot.server.settings import ContestPlan
from kuhnbot.server.teams.accounts import Account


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
