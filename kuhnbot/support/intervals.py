"""Rates with their 95% intervals."""

from collections.abc import Sequence
from math import fsum, nan, sqrt
from typing import NamedTuple

Z = 1.959964
"""A 95% interval reaches this many standard errors each way."""
_SURPRISE = 0.25


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def proportion(successes: float, trials: int) -> Estimate:
    """The share of successes, with Wilson's interval, which also holds near 0 and 1."""
    rate = successes / trials
    shrink = 1 + Z**2 / trials
    centre = (rate + Z**2 / (2 * trials)) / shrink
    spread = Z * sqrt(rate * (1 - rate) / trials + (Z / (2 * trials)) ** 2) / shrink
    return _clipped(rate, centre, spread)


def student_t(degrees: int) -> float:
    """The 97.5th percentile, by its series in 1 / degrees (Abramowitz and Stegun, 26.7.5)."""
    terms = (Z, 2.3723, 2.8225, 2.5558, 1.5895, 1.406)  # The last makes it right at one degree.
    return sum(term / degrees**power for power, term in enumerate(terms))


def mean_of(scores: Sequence[float]) -> tuple[Estimate, float]:
    """The mean of independent scores that should average from 0 to 1, and its margin.

    One made-up surprise keeps the interval honest when the scores so far are nearly all alike, and
    a rare event has yet to show. With no scores, the mean is NaN.
    """
    count = len(scores)
    if not count:
        return Estimate(nan, 0.0, 1.0), 1.0
    mean = round(fsum(scores) / count, 6)  # Rounded, so that an even pair is at exactly 0.5.
    margin = 1.0
    if count > 1:
        squares = fsum((score - mean) ** 2 for score in scores) + _SURPRISE**2
        margin = min(1.0, round(student_t(count - 1) * sqrt(squares / (count - 1) / count), 6))
    return around(mean, margin), margin


def around(value: float, margin: float) -> Estimate:
    return _clipped(min(1.0, max(0.0, value)), value, margin)


def _clipped(value: float, centre: float, spread: float) -> Estimate:
    low, high = max(0.0, centre - spread), min(1.0, centre + spread)
    return Estimate(value, min(low, value), max(high, value))
