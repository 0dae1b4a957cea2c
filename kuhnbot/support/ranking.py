"""Rank players by their mean win rate over their opponents: the arena's entrants, or a class.

In the arena, the players' strengths predict a pair that was not played. In a league, only played
matches count.
"""

from collections.abc import Callable, Hashable, Mapping
from itertools import zip_longest
from math import hypot, sqrt
from statistics import fmean
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from kuhnbot.support.intervals import Estimate, Z, around, mean_of, proportion
from kuhnbot.support.strengths import Pairs, fit_strengths

_Player = TypeVar("_Player", bound=Hashable)

MARGIN_OF_ONE_MATCH = Z / 2
"""A margin is half the width of a 95% interval. It is widest for a win rate of 50%, as here."""
_MOST_MATCHES_IN_A_FIT = 1000  # An exact pair would otherwise leave the others no weight at all.


class Meeting(NamedTuple):
    """One player's win rate against one opponent, and half the width of its 95% interval."""

    win_rate: float
    margin: float


class Place(NamedTuple, Generic[_Player]):
    player: _Player
    rating: Estimate
    is_ahead: bool
    """True if it is ahead of the next place by more than chance explains."""


def rank(meetings: Mapping[_Player, Mapping[_Player, Meeting | None]]) -> list[Place[_Player]]:
    """Rank by measured win rates, best first. A player that has met nobody is left out.

    `meetings[a][b]` is how a did against b, or None if they were to meet and did not.
    """
    met = {a: {b: m for b, m in row.items() if m is not None} for a, row in meetings.items()}
    strengths = _strengths_from(met)

    def part(a: _Player, b: _Player) -> float:
        return met[a][b].margin / len(met[a]) if b in met[a] else 0

    ratings = {}
    for player, row in met.items():
        if not row:
            continue
        rates, own = [meeting.win_rate for meeting in row.values()], strengths[player]
        predicted = [own / (own + strengths.get(b, 1)) for b in meetings[player] if b not in row]
        rating = fmean(rates + predicted)
        # The predictions may be wrong, so the margin must not rely on them. There are two ways to
        # get one. The first allows for any result against the opponents that were not met. The
        # second treats the opponents that were met as a random sample of all opponents.
        share_not_met = len(predicted) / len(meetings[player])
        for_any_result = hypot(*(part(player, opponent) for opponent in row)) + share_not_met
        as_a_sample = mean_of(rates)[1]
        margin = min(for_any_result, as_a_sample) + abs(rating - fmean(rates))
        ratings[player] = Meeting(rating, margin)
    return _places(ratings, part)


def _strengths_from(met: Mapping[_Player, Mapping[_Player, Meeting]]) -> dict[_Player, float]:
    players = list(dict.fromkeys([*met, *(b for row in met.values() for b in row)]))
    number = {player: index for index, player in enumerate(players)}
    rows = [
        (number[a], number[b], *meeting)
        for a, row in met.items()
        for b, meeting in row.items()
        if number[a] < number[b]
    ]
    first, second, rates, margins = np.array(rows).reshape(-1, 4).T
    # A pair counts as so many plain matches as would give its margin.
    matches = 1 / ((margins / MARGIN_OF_ONE_MATCH) ** 2 + 1 / _MOST_MATCHES_IN_A_FIT)
    pairs = Pairs(len(players), first.astype(int), second.astype(int), matches, rates * matches)
    return dict(zip(players, fit_strengths(pairs).tolist(), strict=True))


def rank_by_wins(pairs: Pairs) -> list[Place[int]]:
    """Rank by the mean share of matches won against each opponent met, best first.

    The interval is Wilson's, for as many matches as would give the same precision. It covers the
    luck in the matches that were played, and says nothing about opponents that were not met.
    """
    ratings, match_counts = pairs.mean_shares().round(7), pairs.effective_matches()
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
        Place(a, Estimate(rating.value, *_wilson(rating.value, float(match_counts[a]))), is_ahead)
        for a, rating, is_ahead in places
    ]


def _wilson(rate: float, matches: float) -> tuple[float, float]:
    _, low, high = proportion(rate * matches, matches)
    return low, high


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
    return [
        Place(a, around(*ratings[a]), b is not None and is_ahead(a, b))
        for a, b in zip_longest(order, order[1:])
    ]
