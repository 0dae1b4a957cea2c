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
# rule for the last chip, so less is asked of the two outer banks.
_STANDARD_ERRORS, _STANDARD_ERRORS_AT_THE_ENDS = 4, 3
_ALLOWANCE_FOR_CHANCE = 2.2  # Chance gives over this times its usual spread in 1 case of 100.


class Sample(NamedTuple):
    """How often a bot bet or called, at each bank and spot and with each card."""

    counts: Array
    """Its axes are: fold; bets and calls, or all moves; bank - 1; spot; card."""
    hands: int

    def totals(self, without_fold: int | None = None) -> Array:
        """The bets and calls, and all the moves, summed over the folds."""
        folds = [] if without_fold is None else [without_fold]
        return np.asarray(np.delete(self.counts, folds, axis=0).sum(axis=0))

    def pooled(self, without_fold: int | None = None) -> Array:
        """Grids in which banks that play alike share their moves. An entry never seen is one half.

        They have little noise, but they hide a small difference between banks.
        """
        totals = self.totals(without_fold)
        is_usual = _usual_banks(*totals)
        bets, seen = np.where(is_usual, (totals * is_usual).sum(axis=1, keepdims=True), totals)
        return np.asarray((bets + 1e-9) / (seen + 2e-9))

    def by_bank(self, without_fold: int | None = None) -> Array:
        """Grids from each bank's own moves, where it has any. They are noisy, and hide nothing."""
        bets, seen = self.totals(without_fold)
        return np.asarray(np.divide(bets, seen, out=self.pooled(without_fold), where=seen > 0))

    def smoothed(self, without_fold: int | None = None) -> Array:
        """Grids between the other two. A bank stands alone as far as the banks truly differ.

        How far they differ is the spread between banks, less what chance could well give.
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
    own = np.divide(bets, seen, out=np.zeros_like(seen), where=seen > 0)
    is_usual, bar = np.ones(seen.shape, bool), np.full(seen.shape, _STANDARD_ERRORS)
    bar[[0, -1]] = _STANDARD_ERRORS_AT_THE_ENDS
    for _ in seen:  # Each pass sets aside the most unusual bank of each entry.
        usual = ((bets * is_usual).sum(axis=0) + 1e-9) / ((seen * is_usual).sum(axis=0) + 2e-9)
        surprise = np.abs(own - usual) * np.sqrt(seen / (usual * (1 - usual))) * is_usual / bar
        is_usual &= (surprise < 1) | (surprise < surprise.max(axis=0))
    return is_usual
