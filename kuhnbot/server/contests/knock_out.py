"""A knock-out's bracket, which follows from the draw and the results."""

from collections.abc import Sequence
from typing import NamedTuple

from kuhnbot.server.results import MatchRow
from kuhnbot.server.teams.accounts import Account


class Box(NamedTuple):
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


def bracket(draw: Sequence[Account], matches: Sequence[MatchRow]) -> list[list[Box]]:
    """Work out the boxes of each round. All byes are in the first round.

    If the next round has n boxes, then boxes i and i + n of this round lead to its box i.
    """
    played = {frozenset((match.winner, match.loser)): match for match in matches}
    rounds: list[list[Box]] = []
    players: list[Account | None] = list(draw)
    while len(players) > 1:
        # This is the largest power of two that is less than the number of players.
        number_of_boxes = 2 ** ((len(players) - 1).bit_length() - 1)
        boxes = []
        for index in range(number_of_boxes):
            sides = tuple(players[index::number_of_boxes])
            ids = frozenset(side.id for side in sides if side)
            boxes.append(Box(sides, played.get(ids)))
        rounds.append(boxes)
        players = [box.winner for box in boxes]
    return rounds


def due_boxes(rounds: Sequence[Sequence[Box]]) -> list[Box]:
    """The boxes to play now: those without a winner, in the first round that has any."""
    for boxes in rounds:
        if undecided := [box for box in boxes if box.winner is None]:
            return undecided
    return []


def still_in(draw: Sequence[Account], matches: Sequence[MatchRow]) -> list[Account]:
    """The players that have not lost a match."""
    losers = {match.loser for match in matches}
    return [account for account in draw if account.id not in losers]


def rounds_lost_in(rounds: Sequence[Sequence[Box]]) -> dict[Account, int]:
    """For each player that is out, the round in which it lost. The first round is 0."""
    return {
        side: number
        for number, boxes in enumerate(rounds)
        for box in boxes
        for side in box.sides
        if side and box.match and side is not box.winner
    }
