"""A bot's counted moves, and the tables that they suggest.

A *fold* is one of several parts of the moves that are independent of each other. Leaving out each
fold in turn shows how much a figure owes to chance.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kuhnbot.solver.sequences import Array

FOLDS = 10
# A bank gets an entry of its own only where chance cannot explain the difference. Many bots have a
# rule for the last chip, so the lowest and the highest bank need less evidence.
_STANDARD_ERRORS = 4
_STANDARD_ERRORS_AT_THE_ENDS = 3
# By chance alone, the spread between banks exceeds 2.2 times its usual size in 1 case of 100.
_ALLOWANCE_FOR_CHANCE = 2.2


class Sample(NamedTuple):
    """How often a bot bet or called, at each bank and spot and with each card."""

    counts: Array
    """Its shape is (fold, 2, bank - 1, spot, card). A fold is one part of the hands, not the move.

    On the second axis, index 0 counts the bets and calls, and index 1 counts all moves.
    """
    hands: int

    def totals(self, without_fold: int | None = None) -> Array:
        """Sum the counts over the folds. The first axis is then: bets and calls, or all moves."""
        folds = [] if without_fold is None else [without_fold]
        return np.asarray(np.delete(self.counts, folds, axis=0).sum(axis=0))

    def pooled(self, without_fold: int | None = None) -> Array:
        """Estimate the grids, counting the moves of banks that play alike together.

        These grids have little noise, but they hide a small difference between banks. An entry
        that was never seen is one half.
        """
        totals = self.totals(without_fold)
        is_usual = _usual_banks(*totals)
        bets, seen = np.where(is_usual, (totals * is_usual).sum(axis=1, keepdims=True), totals)
        return np.asarray((bets + 1e-9) / (seen + 2e-9))

    def by_bank(self, without_fold: int | None = None) -> Array:
        """Estimate each bank's grid from its own moves alone, where it has any. This is noisy."""
        bets, seen = self.totals(without_fold)
        return np.asarray(np.divide(bets, seen, out=self.pooled(without_fold), where=seen > 0))

    def smoothed(self, without_fold: int | None = None) -> Array:
        """Estimate the grids as a weighted mean of `pooled` and `by_bank`.

        The more the banks truly differ, the more weight a bank's own moves get. The true difference
        is taken to be the spread between banks, minus the spread that chance could give.
        """
        pooled, own = self.pooled(without_fold), self.by_bank(without_fold)
        seen = self.totals(without_fold)[1]
        chance_squares = pooled * (1 - pooled) * (seen > 0)
        squares = seen * (own - pooled) ** 2
        extra_squares = (squares - _ALLOWANCE_FOR_CHANCE * chance_squares).sum(axis=0)
        true_variance = np.maximum(0, extra_squares) / (seen.sum(axis=0) + 1e-9)
        own_share = seen * true_variance / (seen * true_variance + chance_squares + 1e-9)
        return np.asarray(pooled + own_share * (own - pooled))


def _usual_banks(bets: Array, seen: Array) -> NDArray[np.bool_]:
    """Mark, for each spot and card, the banks at which the bot plays in its usual way."""
    own = np.divide(bets, seen, out=np.zeros_like(seen), where=seen > 0)
    is_usual = np.ones(seen.shape, bool)
    limit = np.full(seen.shape, _STANDARD_ERRORS)
    limit[[0, -1]] = _STANDARD_ERRORS_AT_THE_ENDS
    for _ in seen:  # Each pass sets aside the most unusual bank of each entry.
        usual = ((bets * is_usual).sum(axis=0) + 1e-9) / ((seen * is_usual).sum(axis=0) + 2e-9)
        surprise = np.abs(own - usual) * np.sqrt(seen / (usual * (1 - usual))) * is_usual / limit
        is_usual &= (surprise < 1) | (surprise < surprise.max(axis=0))
    return is_usual
