"""Rank players by their mean win rate over the opponents met, in the arena or in a league."""

from collections.abc import Callable, Hashable, Mapping
from itertools import zip_longest
from math import hypot, sqrt
from statistics import fmean
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from kuhnbot.support.intervals import Estimate, Z, around, proportion
from kuhnbot.support.strengths import Pairs

_Player = TypeVar("_Player", bound=Hashable)

MARGIN_OF_ONE_MATCH = Z / 2
"""A margin is half the width of a 95% interval. It is widest for a win rate of 50%, as here."""
_DECIMALS = 7  # Ratings that differ only by rounding errors are equal.


class Meeting(NamedTuple):
    """One player's win rate against one opponent, and half the width of its 95% interval."""

    win_rate: float
    margin: float


class Place(NamedTuple, Generic[_Player]):
    player: _Player
    number: int
    """Equal ratings share a place."""
    rating: Estimate
    is_ahead: bool
    """True if it is ahead of the next place by more than chance explains."""


def rank(
    meetings: Mapping[_Player, Mapping[_Player, Meeting]],
    own_margin: Callable[[_Player], float] = lambda player: 0,
) -> list[Place[_Player]]:
    """Rank by measured win rates, best first. A player that has met nobody is left out.

    `meetings[a][b]` is how a did against b. `own_margin` is for luck that follows one player
    through all its meetings.
    """

    def part(a: _Player, b: _Player) -> float:
        return meetings[a][b].margin / len(meetings[a]) if b in meetings[a] else 0

    ratings = {}
    for a, row in meetings.items():
        if row:
            parts = [hypot(part(a, b), own_margin(b) / len(row)) for b in row]
            mean = fmean(meeting.win_rate for meeting in row.values())
            ratings[a] = Meeting(round(mean, _DECIMALS), hypot(own_margin(a), *parts))
    return _places(ratings, part)


def rank_by_wins(pairs: Pairs) -> list[Place[int]]:
    """Rank by the mean share of matches won against each opponent met, best first.

    The interval is Wilson's, for as many matches as would give the same precision. It covers the
    luck in the matches that were played, and says nothing about opponents that were not met.
    """
    ratings, match_counts = pairs.mean_shares().round(_DECIMALS), pairs.effective_matches()
    # For telling two places apart, the margin is at its widest. Wins come in whole numbers, so half
    # a match is added. Otherwise five wins in five matches would pass for more than chance.
    at_least_one = np.maximum(match_counts, 1)
    margins = MARGIN_OF_ONE_MATCH / np.sqrt(at_least_one) + 0.5 / at_least_one
    variance_by_player = pairs.sum_by_player(1 / pairs.matches, 1 / pairs.matches)
    sides = zip(pairs.first.tolist(), pairs.second.tolist(), strict=True)
    variances = dict(zip(map(frozenset, sides), (1 / pairs.matches).tolist(), strict=True))

    def part(a: int, b: int) -> float:
        return float(margins[a] * sqrt(variances.get(frozenset((a, b)), 0) / variance_by_player[a]))

    played = np.flatnonzero(match_counts).tolist()
    places = _places({a: Meeting(float(ratings[a]), float(margins[a])) for a in played}, part)
    return [
        Place(a, number, _wilson(rating.value, float(match_counts[a])), is_ahead)
        for a, number, rating, is_ahead in places
    ]


def _wilson(rate: float, matches: float) -> Estimate:
    return proportion(rate * matches, matches)._replace(value=rate)


def _places(
    ratings: Mapping[_Player, Meeting], part: Callable[[_Player, _Player], float]
) -> list[Place[_Player]]:
    """Sort the players, and find out which are clearly ahead of the next one.

    The square of a's margin is a sum over its opponents. The term for b is `part(a, b)` squared.
    """

    def is_ahead(a: _Player, b: _Player) -> bool:
        shared = 2 * part(a, b) * part(b, a)  # One's luck against the other counts twice.
        margin = sqrt(ratings[a].margin ** 2 + ratings[b].margin ** 2 + shared)
        return ratings[a].win_rate - ratings[b].win_rate > margin + 1e-6

    order = sorted(ratings, key=lambda player: -ratings[player].win_rate)
    numbers: dict[float, int] = {}
    for number, player in enumerate(order, start=1):
        numbers.setdefault(ratings[player].win_rate, number)
    return [
        Place(
            a, numbers[ratings[a].win_rate], around(*ratings[a]), b is not None and is_ahead(a, b)
        )
        for a, b in zip_longest(order, order[1:])
    ]
