"""Count a league's results by pair, and fit the players' strengths to them.

In the model of Bradley and Terry (1952), each player has a strength, and a player with strength `a`
beats one with strength `b` with probability a / (a + b).
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Numbers: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]

# Each player is given one win and one loss against an average player. Without them, a player that
# has won every match would have no finite strength.
_PRIOR_MATCHES = 2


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

    def opponents(self) -> Numbers:
        """Count the opponents that each player has met."""
        return self.sum_by_player(np.ones_like(self.matches), np.ones_like(self.matches))

    def mean_shares(self) -> Numbers:
        """Each player's share of wins against an opponent, averaged over those that it has met."""
        shares = self.wins / self.matches
        return self.sum_by_player(shares, 1 - shares) / np.maximum(self.opponents(), 1)

    def effective_matches(self) -> Numbers:
        """Count each player's matches. They count for less if they are spread unevenly."""
        variances = self.sum_by_player(1 / self.matches, 1 / self.matches)
        return self.opponents() ** 2 / np.maximum(variances, 1e-12)

    def chances(self, strengths: Numbers) -> Numbers:
        """The probability that each pair's first player wins a match."""
        first = strengths[self.first]
        return first / (first + strengths[self.second])


def fit_strengths(pairs: Pairs) -> Numbers:
    """Return the likeliest strength of each player."""
    from scipy.optimize import minimize  # A server needs none of this, and it is slow to import.

    wins = np.clip(pairs.wins, 0, pairs.matches)

    def surprise_and_slope(logarithms: Numbers) -> tuple[float, Numbers]:
        gaps, strengths = logarithms[pairs.first] - logarithms[pairs.second], np.exp(logarithms)
        surprise = np.sum(pairs.matches * np.logaddexp(0, gaps) - wins * gaps)
        surprise += _PRIOR_MATCHES * np.sum(np.logaddexp(0, logarithms) - logarithms / 2)
        missing_wins = pairs.matches * pairs.chances(strengths) - wins
        slope = pairs.sum_by_player(missing_wins, -missing_wins)
        return float(surprise), slope + _PRIOR_MATCHES * (strengths / (strengths + 1) - 0.5)

    start = np.zeros(pairs.players)
    if not pairs.players:
        return start
    fit = minimize(surprise_and_slope, start, jac=True, method="L-BFGS-B", tol=1e-12)
    return np.asarray(np.exp(fit.x), float)
