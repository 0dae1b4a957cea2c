"""Estimate what a bot makes against its best counter-strategy, from a sample of its moves.

A counter-strategy that is chosen and scored on the same moves exploits their noise, so that figure
is too low. It gives the lower end of the interval. A counter-strategy that is scored on moves that
it has not seen is not quite the best one, so that figure is, if anything, too high. It gives the
upper end. Both ends score each bank by its own moves alone, so the interval holds however the bot's
play depends on the bank. The figure between them uses smoothed grids, which have less noise.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from kuhnbot.arena.sample import Sample
from kuhnbot.game import SEATS, Rules
from kuhnbot.solver import match
from kuhnbot.solver.hand import chip_scores
from kuhnbot.solver.sequences import Array, greedy_grid, plan_of
from kuhnbot.support.intervals import Estimate, Z, student_t

Scorer: TypeAlias = Callable[[Array], float]
"""Gives what some grids make against one fixed counter-strategy."""
CounterTo: TypeAlias = Callable[[Rules, Array], Scorer]
"""Finds the best counter-strategy to some grids."""

_SMALL_STEP = 0.01


def wins_against_the_counter_to(rules: Rules, known: Array) -> Scorer:
    """Find the best counter-strategy to `known`, and score grids by their win rate against it."""
    counter = match.counter_strategy(rules, known)[0]
    return lambda ours: match.at_start(rules, match.values_between(rules, ours, counter))


def chips_against_the_counter_to(rules: Rules, known: Array) -> Scorer:
    """Find the best response to `known`, and score grids by their chips in a hand against it."""

    def their_scores(ours: Array) -> dict[int, Array]:
        return {seat: chip_scores(rules.deck, seat, ours[rules.bank - 1]) for seat in SEATS}

    counter = greedy_grid(their_scores(known))

    def score(ours: Array) -> float:
        scores = their_scores(ours)
        return -float(np.mean([np.sum(plan_of(counter, seat) * scores[seat]) for seat in SEATS]))

    return score


class FairScores(NamedTuple):
    """What each fold makes against a counter-strategy that has not seen it."""

    by_bank: Array
    smoothed: Array


class FoldedGrids(NamedTuple):
    """A sample's grids: from all its moves, and then with each fold left out in turn."""

    by_bank: Array
    by_bank_without: Array
    smoothed: Array
    smoothed_without: Array

    @staticmethod
    def of(sample: Sample) -> "FoldedGrids":
        folds = range(len(sample.counts))
        return FoldedGrids(
            sample.by_bank(),
            np.array([sample.by_bank(without_fold=fold) for fold in folds]),
            sample.smoothed(),
            np.array([sample.smoothed(without_fold=fold) for fold in folds]),
        )

    def fair_scores(self, rules: Rules, counter_to: CounterTo) -> FairScores:
        """Score each fold against the counter-strategy to the other folds.

        One fold has too few moves to be scored alone. So its score is the change that it makes
        to the score of the other folds, scaled up. This is the jackknife's pseudo-value.
        """
        folds = len(self.by_bank_without)
        scores = FairScores(np.zeros(folds), np.zeros(folds))
        for fold in range(folds):
            by_bank, smoothed = self.by_bank_without[fold], self.smoothed_without[fold]
            score = counter_to(rules, smoothed)
            scores.by_bank[fold] = folds * score(self.by_bank) - (folds - 1) * score(by_bank)
            scores.smoothed[fold] = folds * score(self.smoothed) - (folds - 1) * score(smoothed)
        return scores


def estimate(rules: Rules, sample: Sample, counter_to: CounterTo) -> Estimate:
    """Estimate the worst-case score. Its 95% interval may reach past what is possible."""
    grids, folds = FoldedGrids.of(sample), len(sample.counts)
    score = counter_to(rules, grids.by_bank)
    too_low = score(grids.by_bank)
    if folds < 2:
        return Estimate(too_low, -np.inf, np.inf)
    fair = grids.fair_scores(rules, counter_to)
    value = max(too_low, float(fair.smoothed.mean()))
    too_high = max(too_low, float(fair.by_bank.mean()))

    error_of_counts, reach_of_unseen = _doubt_in_entries(sample, grids.by_bank, score)
    error_of_folds = jackknife_error([score(other) for other in grids.by_bank_without])
    margin_below = max(Z * error_of_counts, student_t(folds - 1) * error_of_folds)
    margin_above = max(margin_below, student_t(folds - 1) * standard_error(fair.by_bank))
    low = too_low - margin_below - reach_of_unseen
    high = too_high + margin_above + reach_of_unseen
    return Estimate(value, low, max(value, high))


def jackknife_error(figures_without: Sequence[float]) -> float:
    """Return the standard error of a figure, given its values with each fold left out."""
    return float(np.std(figures_without) * (len(figures_without) - 1) ** 0.5)


def standard_error(scores: Array) -> float:
    """Return the standard error of the mean of independent scores."""
    return float(np.std(scores, ddof=1) / len(scores) ** 0.5)


def _doubt_in_entries(sample: Sample, grids: Array, score: Scorer) -> tuple[float, float]:
    """Return the score's standard error, and how far the entries never seen could move the score.

    The folds alone would miss both, because they agree wherever a bot has always done the same.
    """
    bets, seen = sample.totals()
    base, slopes = score(grids), np.zeros_like(grids)
    for entry in np.ndindex(grids.shape):
        moved = grids.copy()
        moved[entry] += _SMALL_STEP if grids[entry] < 0.5 else -_SMALL_STEP
        slopes[entry] = abs(score(moved) - base) / _SMALL_STEP
    cautious = (bets + 0.5) / (seen + 1)
    variances = slopes**2 * cautious * (1 - cautious) / np.maximum(seen, 1)
    reaches = slopes * np.maximum(grids, 1 - grids)
    return float(variances[seen > 0].sum() ** 0.5), float(reaches[seen == 0].sum())


def worst_case_win_rate(rules: Rules, sample: Sample) -> Estimate:
    """Estimate the share of matches won against the best counter-strategy."""
    wins = estimate(rules, sample, wins_against_the_counter_to)
    return Estimate(*np.clip(wins, 0, 0.5).tolist())


def exploitability(rules: Rules, sample: Sample) -> Estimate:
    """Estimate the chips lost in a hand to the best response, at the starting bank."""
    chips = estimate(rules, sample, chips_against_the_counter_to)
    most_chips = 2
    return Estimate(*np.clip([-chips.value, -chips.high, -chips.low], 0, most_chips).tolist())
