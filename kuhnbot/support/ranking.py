"""Rank players by their mean win rate over their opponents: the arena's entrants, or a class.

Where matches are missing, the players' strengths fill them in, so that the rating allows for who
was played.
"""

from collections.abc import Callable, Hashable, Mapping
from itertools import zip_longest
from math import hypot, sqrt
from statistics import fmean
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from kuhnbot.support.intervals import Estimate, Z, around, mean_of
from kuhnbot.support.strengths import Numbers, Pairs, filled_in_win_rates, fit_strengths

_Player = TypeVar("_Player", bound=Hashable)

EVEN_MATCHES = 4
"""A rating from counted wins has two wins and two losses added."""
MARGIN_OF_ONE_MATCH = Z / 2
"""A margin is half the width of a 95% interval. It is widest for a win rate of 50%, as here."""
# Strengths miss a pair's win rate by about this much, because A may beat B, B beat C, and C beat A.
_MARGIN_OF_A_PREDICTION = 0.2
_ALMOST_ZERO = 1e-12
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


def rank_by_wins(pairs: Pairs, matches_per_pair: int) -> list[Place[int]]:
    """Rank by counted wins, best first. A player that has no match is left out.

    Everyone starts with two wins and two losses, so one lucky match does not top the table. When
    all matches are played, the interval is Agresti and Coull's, at its widest.
    """
    if not len(pairs.matches):
        return []
    planned = matches_per_pair * (pairs.players - 1)
    rates = filled_in_win_rates(pairs, matches_per_pair)
    # Rounded, so that equal records compare as equal.
    ratings = ((rates * planned + EVEN_MATCHES / 2) / (planned + EVEN_MATCHES)).round(7)
    match_counts = effective_matches(pairs, matches_per_pair)
    margins_of_luck = MARGIN_OF_ONE_MATCH / np.sqrt(match_counts + EVEN_MATCHES)
    margins = np.hypot(margins_of_luck, margin_of_unplayed(pairs, matches_per_pair))
    weights = _weights_of_pairs(pairs, matches_per_pair)
    variances = weights**2 / pairs.matches
    variance_by_player = pairs.sum_by_player(variances, variances)
    pair_codes = pairs.first * pairs.players + pairs.second
    variance_by_code = dict(zip(pair_codes.tolist(), variances.tolist(), strict=True))

    def part(a: int, b: int) -> float:
        codes = a * pairs.players + b, b * pairs.players + a
        variance = sum(variance_by_code.get(code, 0) for code in codes)
        return float(margins[a] * sqrt(variance / variance_by_player[a]))

    played = np.flatnonzero(match_counts).tolist()
    return _places({a: Meeting(float(ratings[a]), float(margins[a])) for a in played}, part)


def effective_matches(pairs: Pairs, matches_per_pair: int) -> Numbers:
    """Count each player's matches. They count for less if they are spread unevenly over pairs."""
    weights = _weights_of_pairs(pairs, matches_per_pair)
    variances = weights**2 / pairs.matches
    total = pairs.sum_by_player(weights, weights)
    return total**2 / np.maximum(pairs.sum_by_player(variances, variances), _ALMOST_ZERO)


def margin_of_unplayed(pairs: Pairs, matches_per_pair: int) -> Numbers:
    """For each player, the doubt in its rating that comes from the matches that are filled in."""
    weights = _weights_of_pairs(pairs, matches_per_pair)
    total = pairs.sum_by_player(weights, weights)
    share_unplayed = 1 - total / (pairs.players - 1)
    # An opponent that was met only a few times counts as a part of one.
    opponents = total**2 / np.maximum(pairs.sum_by_player(weights**2, weights**2), _ALMOST_ZERO)
    return np.asarray(share_unplayed * _MARGIN_OF_A_PREDICTION / np.sqrt(np.maximum(opponents, 1)))


def _weights_of_pairs(pairs: Pairs, matches_per_pair: int) -> Numbers:
    """A pair weighs 1 when it has played all its matches. Further matches add no weight."""
    return np.minimum(1, pairs.matches / matches_per_pair)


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
