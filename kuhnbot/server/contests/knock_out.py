"""A knock-out's bracket, which follows from the draw and the results."""

from collections.abc import Sequence
from typing import NamedTuple

from kuhnbot.server.results import MatchRow
from kuhnbot.server.teams.accounts import Account


class Tie(NamedTuple):
    """One box of the bracket: two players who meet, or one player who has a bye."""

    sides: tuple[Account | None, ...]
    """None stands for the winner of an earlier match that is still to be played."""
    match: MatchRow | None

    @property
    def winner(self) -> Account | None:
        if len(self.sides) == 1:
            return self.sides[0]
        if self.match is None:
            return None
        return next(side for side in self.sides if side and side.id == self.match.winner)


def bracket(draw: Sequence[Account], matches: Sequence[MatchRow]) -> list[list[Tie]]:
    """Work out the ties of each round. All byes are in the first round.

    If the next round has n ties, then ties i and i + n of this round lead to its tie i.
    """
    played = {frozenset((match.winner, match.loser)): match for match in matches}
    rounds: list[list[Tie]] = []
    players: list[Account | None] = list(draw)
    while len(players) > 1:
        # This is the largest power of two that is less than the number of players.
        number_of_ties = 2 ** ((len(players) - 1).bit_length() - 1)
        ties = []
        for index in range(number_of_ties):
            sides = tuple(players[index::number_of_ties])
            ids = frozenset(side.id for side in sides if side)
            ties.append(Tie(sides, played.get(ids)))
        rounds.append(ties)
        players = [tie.winner for tie in ties]
    return rounds


def due_ties(rounds: Sequence[Sequence[Tie]]) -> list[Tie]:
    """The ties to play now: those without a winner, in the first round that has any."""
    for ties in rounds:
        if undecided := [tie for tie in ties if tie.winner is None]:
            return undecided
    return []


def still_in(draw: Sequence[Account], matches: Sequence[MatchRow]) -> list[Account]:
    """The players that have not lost a match."""
    losers = {match.loser for match in matches}
    return [account for account in draw if account.id not in losers]


def rounds_lost_in(rounds: Sequence[Sequence[Tie]]) -> dict[Account, int]:
    """For each player that is out, the round in which it lost. The first round is 0."""
    return {
        side: number
        for number, ties in enumerate(rounds)
        for tie in ties
        for side in tie.sides
        if side and tie.match and side is not tie.winner
    }
