"""Predict matches that were not played from those that were, as chess engine lists do.

In the model of Bradley and Terry (1952), each player has a strength, and a player with strength `a`
beats one with strength `b` with probability a / (a + b).
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Numbers: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]

# Each player is given one win and one loss against an average player. Without them, a player that
# has won every match would have no finite strength.
_PRIOR_MATCHES = 2
_LONGEST_STEP, _TOLERANCE, _MOST_STEPS = 2.0, 1e-7, 100
_STRENGTHS_AT_ONCE = 100


class Pairs(NamedTuple):
    """The results of each two players that have met. Players are numbered from 0."""

    players: int
    first: Indices
    second: Indices
    matches: Numbers
    wins: Numbers
    """The first player's wins. They need not be whole numbers."""

    def sum_by_player(self, for_first: Numbers, for_second: Numbers) -> Numbers:
        """Add up a figure of each pair, for each of the players."""
        as_first = np.bincount(self.first, for_first, self.players)
        return np.asarray(as_first + np.bincount(self.second, for_second, self.players), float)

    def chances(self, strengths: Numbers) -> Numbers:
        """The probability that each pair's first player wins a match."""
        first = strengths[self.first]
        return first / (first + strengths[self.second])


def fit_strengths(pairs: Pairs) -> Numbers:
    """The likeliest strength of each player, found by Newton's method on their logarithms."""
    wins, logarithms = np.clip(pairs.wins, 0, pairs.matches), np.zeros(pairs.players)
    for _ in range(_MOST_STEPS):
        step = _newton_step(pairs, wins, np.exp(logarithms))
        longest = np.abs(step).max(initial=0)
        logarithms += step / max(1, longest / _LONGEST_STEP)
        if longest**2 < _TOLERANCE:  # The error that is left is about the square of the step.
            break
    return np.exp(logarithms)


def filled_in_win_rates(pairs: Pairs, matches_per_pair: int) -> Numbers:
    """Each player's win rate if every two players were to play this many matches.

    A match that was played counts by its result, and one that was not, by the strengths.
    """
    share_played = np.minimum(1, pairs.matches / matches_per_pair)
    is_complete = share_played.sum() == pairs.players * (pairs.players - 1) / 2
    strengths = np.ones(pairs.players) if is_complete else fit_strengths(pairs)
    predicted = _predicted_wins(strengths)
    surprise = share_played * (pairs.wins / pairs.matches - pairs.chances(strengths))
    expected_wins = predicted + pairs.sum_by_player(surprise, -surprise)
    return np.asarray(expected_wins / (pairs.players - 1), float)


def _predicted_wins(strengths: Numbers) -> Numbers:
    """The wins that each player can expect from one match against every other player."""
    # Players with few matches often have equal strengths. Their wins are then worked out once.
    distinct, index_by_player, counts = np.unique(
        strengths, return_inverse=True, return_counts=True
    )
    # All strengths at once would take much memory. One at a time would be slow in a busy server,
    # because this thread must wait for its turn again after each call of NumPy.
    wins = []
    for start in range(0, len(distinct), _STRENGTHS_AT_ONCE):
        group = distinct[start : start + _STRENGTHS_AT_ONCE, np.newaxis]
        wins.append((counts * (group / (group + distinct))).sum(axis=1))
    # The half is each player's chance against itself.
    return np.asarray(np.concatenate(wins)[index_by_player] - 0.5, float)


def _newton_step(pairs: Pairs, wins: Numbers, strengths: Numbers) -> Numbers:
    chances, against_average = pairs.chances(strengths), strengths / (strengths + 1)
    surprise = wins - pairs.matches * chances
    slope = pairs.sum_by_player(surprise, -surprise) + _PRIOR_MATCHES * (0.5 - against_average)
    pair_weights = pairs.matches * chances * (1 - chances)
    prior_weights = _PRIOR_MATCHES * against_average * (1 - against_average)

    def curvature_times(step: Numbers) -> Numbers:
        gaps = pair_weights * (step[pairs.first] - step[pairs.second])
        return pairs.sum_by_player(gaps, -gaps) + prior_weights * step

    diagonal = pairs.sum_by_player(pair_weights, pair_weights) + prior_weights
    return _solve(curvature_times, diagonal, slope)


def _solve(matrix_times: Callable[[Numbers], Numbers], diagonal: Numbers, goal: Numbers) -> Numbers:
    """Solve a linear system by conjugate gradients.

    SciPy has this too, but importing it would add a third to the server's memory.
    """
    solution, residual = np.zeros_like(goal), goal.copy()
    direction = residual / diagonal
    size = first_size = float(np.sum(residual * direction))
    for _ in goal:
        if size <= _TOLERANCE * first_size:
            break
        product = matrix_times(direction)
        distance = size / np.sum(direction * product)
        solution += distance * direction
        residual -= distance * product
        size, previous_size = float(np.sum(residual**2 / diagonal)), size
        direction = residual / diagonal + size / previous_size * direction
    return solution
