"""Contests, matches and hands, as the server stores them."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from kuhnbot.game import Situation
from kuhnbot.server.settings import ContestPlan
from kuhnbot.server.teams.accounts import Account
from kuhnbot.server.teams.students import Groups


class Forfeit(StrEnum):
    """Why a player lost before the chips decided the match.

    `play/live_match.py` decides on a forfeit, and `pages/replay.py` explains it. The values are
    stored in the database and the log, so they must not change.
    """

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
    """A league or a knock-out."""

    id: str
    title: str
    plan: ContestPlan
    state: ContestState = ContestState.OPEN
    entrants: list[Account] = field(default_factory=list)
    """The players are in the order of the draw. There are none until the contest starts."""
    opened: int | None = None
    """When it was opened, in seconds since 1970."""
    added_seats: int = 0
    matches_when_reopened: int | None = None
    """The number of matches that a league had when it was reopened, or kept open by an upload."""
    disabled_at_end: set[Account] = field(default_factory=set)
    withdrawn: set[Account] = field(default_factory=set)
    """The matches of these teams count for nobody."""
    withdrawn_at_end: set[Account] = field(default_factory=set)
    """The end of the league withdrew these, and reopening it takes them back."""
    withdrawn_while_disabled: set[Account] = field(default_factory=set)
    """Disabling these withdrew them, and enabling them takes them back."""
    groups: Groups | None = None
    """Who was in which team at its end, so that new groups change no grade. None means today's."""

    @property
    def sets_of_teams(self) -> list[set[Account]]:
        at_the_end = [self.disabled_at_end, self.withdrawn, self.withdrawn_at_end]
        return [*at_the_end, self.withdrawn_while_disabled]

    @property
    def kind(self) -> str:
        return "league" if self.is_league else "knock-out"

    @property
    def seats(self) -> int | None:
        return self.plan.players and self.plan.players + self.added_seats

    @property
    def still_in(self) -> list[Account]:
        """The entrants that have not been withdrawn."""
        return [team for team in list(self.entrants) if team not in self.withdrawn]

    def counts(self, match: "MatchRow") -> bool:
        return {match.winner, match.loser}.isdisjoint(team.id for team in list(self.withdrawn))

    @property
    def is_league(self) -> bool:
        return self.plan.matches is not None

    @property
    def matches_per_pair(self) -> int:
        return self.plan.matches or 1

    @property
    def is_over(self) -> bool:
        return self.state in (ContestState.FINISHED, ContestState.CANCELLED)

    def counts_as_disabled(self, team: Account) -> bool:
        """Whether to show a team as disabled. Disabling does not change a contest that is over."""
        return team in self.disabled_at_end if self.is_over else team.is_disabled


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
        """The winner's bank and the loser's, at the end."""
        return self.winner_bank, 2 * self.bank - self.winner_bank

    @property
    def shown_banks(self) -> tuple[int, int]:
        return Situation(*self.banks, seat=0).shown_banks
