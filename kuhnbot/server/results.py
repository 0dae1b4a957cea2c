"""What the server reports. No token is in any of it."""

from dataclasses import dataclass
from enum import StrEnum

LOG_HEADER = {"format": "kuhnbot-server-log", "version": 1}


class Forfeit(StrEnum):
    LEFT = "left"
    STALLED = "stalled"
    ILLEGAL = "made an illegal move"


@dataclass(frozen=True)
class Duel:
    game_id: str
    cards: int
    winner: str
    loser: str
    banks: tuple[int, int]
    """The winner's and the loser's."""
    hands: int
    forfeit: Forfeit | None

    def __str__(self) -> str:
        ending = f", who {self.forfeit}," if self.forfeit else " {}:{}".format(*self.banks)
        return f"{self.winner} beat {self.loser}{ending} after {self.hands} hands."


@dataclass(frozen=True)
class Bracket:
    game_id: str
    rounds: list[list[Duel]]
    winner: str
