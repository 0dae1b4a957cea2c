"""A knock-out's bracket, which follows from the draw and the results."""

from collections.abc import Sequence
from typing import NamedTuple

from kuhnbot.server.results import MatchRow
from kuhnbot.server.teams.accounts import Account


class Tie(NamedTuple):
    sides: tuple[Account | None, ...]
    """Just one for a bye. None is the winner of a match that is still to be played."""
    match: MatchRow | None

    @property
    def winner(self) -> Account | None:
        if len(self.sides) == 1:
            return self.sides[0]
        return next((s for s in self.sides if s and self.match and s.id == self.match.winner), None)


def bracket(draw: Sequence[Account], matches: Sequence[MatchRow]) -> list[list[Tie]]:
    """Byes all fall in the first round. Ties i and i + n of a round lead to tie i of the next n."""
    played = {frozenset((match.winner, match.loser)): match for match in matches}
    rounds: list[list[Tie]] = []
    field: list[Account | None] = list(draw)
    while len(field) > 1:
        places = 2 ** ((len(field) - 1).bit_length() - 1)
        pairs = [tuple(field[place::places]) for place in range(places)]
        rounds.append([Tie(p, played.get(frozenset(s.id for s in p if s))) for p in pairs])
        field = [tie.winner for tie in rounds[-1]]
    return rounds


def due_ties(rounds: Sequence[Sequence[Tie]]) -> list[Tie]:
    """The ties to play now: those without a winner, in the first round that has any."""
    for ties in rounds:
        if undecided := [tie for tie in ties if tie.winner is None]:
            return undecided
    return []


def still_in(draw: Sequence[Account], matches: Sequence[MatchRow]) -> list[Account]:
    losers = {match.loser for match in matches}
    return [account for account in draw if account.id not in losers]
