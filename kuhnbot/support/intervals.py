"""Rates with their 95% intervals."""

from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

_Z = 1.959964


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def proportion(successes: float, trials: int) -> Estimate:
    """The share of successes, with Wilson's interval, which also holds near 0 and 1."""
    rate = successes / trials
    shrink = 1 + _Z**2 / trials
    centre = (rate + _Z**2 / (2 * trials)) / shrink
    spread = _Z * sqrt(rate * (1 - rate) / trials + (_Z / (2 * trials)) ** 2) / shrink
    return _clipped(rate, centre, spread)


def paired_win_rate(pair_scores: Sequence[float]) -> Estimate:
    """The mean over pairs of matches, each scored from 0 to 1.

    The two matches of a pair share their deals, so the pair is the independent unit. Two made-up
    pairs (Agresti and Min, 2005) keep the interval honest when nearly all scores are the same.
    """
    pairs, total = len(pair_scores), sum(pair_scores)
    centre = (total + 1) / (pairs + 2)
    variance = (sum(score**2 for score in pair_scores) + 0.75) / (pairs + 2) - centre**2
    return _clipped(total / pairs, centre, _Z * sqrt(variance / (pairs + 2)))


def _clipped(value: float, centre: float, spread: float) -> Estimate:
    low, high = max(0.0, centre - spread), min(1.0, centre + spread)
    return Estimate(value, min(low, value), max(high, value))
