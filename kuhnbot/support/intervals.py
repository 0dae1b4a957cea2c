"""Estimate rates, each with its 95% confidence interval."""

from collections.abc import Sequence
from math import fsum, nan, sqrt
from typing import NamedTuple

Z = 1.959964
"""A 95% interval reaches this many standard errors each way."""
_SURPRISE = 0.25  # `mean_of` imagines one more score that lies this far from the mean.


class Estimate(NamedTuple):
    """A measured rate, with the two ends of its 95% interval."""

    value: float
    low: float
    high: float


def proportion(successes: float, trials: float) -> Estimate:
    """Estimate the share of successes with Wilson's interval, which also holds near 0 and 1."""
    rate = successes / trials
    shrink = 1 + Z**2 / trials
    centre = (rate + Z**2 / (2 * trials)) / shrink
    spread = Z * sqrt(rate * (1 - rate) / trials + (Z / (2 * trials)) ** 2) / shrink
    return _clipped(rate, centre, spread)


def student_t(degrees: int) -> float:
    """Return the 97.5th percentile of Student's t distribution with these degrees of freedom."""
    from scipy.special import stdtrit  # Every command imports this module, and few need SciPy.

    return float(stdtrit(degrees, 0.975))


def mean_of(scores: Sequence[float]) -> tuple[Estimate, float]:
    """Estimate the mean of independent scores, and return it with its margin of error.

    The true mean must lie from 0 to 1. When the scores so far are nearly all alike, a rare event
    may just not have happened yet. One imagined surprise keeps the interval wide enough for that.
    With no scores, the mean is NaN.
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
    """Return the estimate that reaches `margin` each way from `value`, kept within 0 to 1."""
    return _clipped(min(1.0, max(0.0, value)), value, margin)


def widened(estimate: Estimate, more: float) -> Estimate:
    """Move each end of the interval outwards by this much, within 0 to 1."""
    return Estimate(estimate.value, max(0.0, estimate.low - more), min(1.0, estimate.high + more))


def _clipped(value: float, centre: float, spread: float) -> Estimate:
    low, high = max(0.0, centre - spread), min(1.0, centre + spread)
    return Estimate(value, min(low, value), max(high, value))
