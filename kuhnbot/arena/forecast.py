"""Estimate how long the arena would need to finish every pair, if it had no time limit."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from statistics import fmean, median, pvariance

from kuhnbot.arena.schedule import Series

_MIRRORED_PAIRS_FOR_ITS_OWN_VARIANCE = 8
_MOST_PAIRS_POOLED = 30
_SMALLEST_SUM_OF_SQUARES = 0.25**2  # The first few scores may be alike by chance.


def seconds_for_a_full_answer(all_series: Sequence[Series], elapsed: float) -> float | None:
    """Predict the length of the whole comparison, or return None if too little was played to say.

    A pair that has played little is expected to be like the others.
    """
    played = [series for series in all_series if series.mirrored_pairs]
    if sum(series.mirrored_pairs for series in played) < 2:
        return None
    usual_pace = fmean(series.seconds / series.mirrored_pairs for series in played)
    usual_variance = _variance_within([series.scores() for series in played[:_MOST_PAIRS_POOLED]])
    seconds_left = 0.0
    for series in all_series:
        if series.is_done:
            continue
        pace = series.seconds / series.mirrored_pairs if series.mirrored_pairs else usual_pace
        variance = usual_variance
        if series.mirrored_pairs >= _MIRRORED_PAIRS_FOR_ITS_OWN_VARIANCE:
            variance = _variance_within([series.scores()])
        seconds_left += pace * max(
            0, series.mirrored_pairs_needed(variance) - series.mirrored_pairs
        )
    busy_workers = sum(series.seconds for series in played) / elapsed
    return elapsed + seconds_left / busy_workers


def seconds_until_all_have_met(all_series: Collection[Series], elapsed: float) -> float:
    """Predict that from the pairs so far. Each entrant is as slow as in its quickest pair."""
    paces = defaultdict(list)
    for series in all_series:
        for side in series.sides if series.mirrored_pairs else ():
            paces[side].append(series.seconds / series.mirrored_pairs)
    usual = median(map(min, paces.values())) if paces else 0
    waiting = (series for series in all_series if not (series.mirrored_pairs or series.is_done))
    return elapsed + sum(max(min(paces.get(side, [usual])) for side in s.sides) for s in waiting)


def _variance_within(groups: list[list[float]]) -> float:
    """Estimate the variance of a score around the mean of its own group."""
    if all(len(group) < 2 for group in groups):
        groups = [[score for group in groups for score in group]]
    squares = sum(len(group) * pvariance(group) for group in groups)
    return (squares + _SMALLEST_SUM_OF_SQUARES) / sum(len(group) - 1 for group in groups)
