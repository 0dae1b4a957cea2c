"""The result of one pair of entrants, and the running score from which it comes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from kuhnbot.game import Rules
from kuhnbot.players.faults import FaultCounts
from kuhnbot.solver.luck import MirroredPair, count_moves, skill_scores
from kuhnbot.solver.sequences import Array
from kuhnbot.support.intervals import Estimate, mean_of

NO_VERDICT = "no verdict"

# Below this number of mirrored pairs, there is too little earlier play to fit the tables to.
_FIRST_MIRRORED_PAIRS = 64
_FOLDS = 8
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Pairing:
    """How the entrant `a` did against the entrant `b`."""

    a: str
    b: str
    win_rate: Estimate
    """A's share of the matches. Its value is NaN if the pair was not played."""
    exact: bool
    """True if the win rate was computed by the solver, with no matches played."""
    matches: int = 0
    hands: int = 0
    faults: tuple[FaultCounts, FaultCounts] = field(
        default_factory=lambda: (FaultCounts(), FaultCounts())
    )
    margin: float = 0.0
    """The luck of the matches may reach this far. The interval adds that of a pool of cards."""
    is_abandoned: bool = False
    """True if one of the two hung or kept crashing, here or in another pair."""
    has_an_estimated_table: bool = False
    """True if one of the two is a policy file that was estimated from a bot's play."""

    @property
    def has_a_rate(self) -> bool:
        return self.exact or self.matches > 0

    @property
    def is_sound(self) -> bool:
        """True if it has a win rate, and faults did not distort that rate."""
        is_spoilt = self.is_abandoned or any(faults.spoils_the_score for faults in self.faults)
        return self.has_a_rate and not is_spoilt

    @property
    def verdict(self) -> str:
        """A few words that say who is better, if the interval shows that."""
        if not self.is_sound:
            return NO_VERDICT
        # An estimated table may beat a bot that the bot behind the table would not beat.
        is_better = "'s table is better" if self.has_an_estimated_table else " is better"
        if self.win_rate.low > 0.5 + _ROUNDING:
            return f"A{is_better}"
        if self.win_rate.high < 0.5 - _ROUNDING:
            return f"B{is_better}"
        return "even" if self.exact else "too close to call"


def next_checkpoint(mirrored_pairs: int) -> int:
    """Return the first checkpoint after this many mirrored pairs.

    The tables are fitted again, and a pair may stop, only at a checkpoint. So the result does not
    depend on how the mirrored pairs were divided into batches.
    """
    checkpoint = 16
    while checkpoint <= mirrored_pairs:
        checkpoint += min(max(8, checkpoint // 16), 4096)
    return checkpoint


class RunningScore:
    """The win rate of one pair so far, with the luck taken out.

    To find a mirrored pair's luck, both players' tables are fitted to the matches before the last
    checkpoint. The first mirrored pairs have too few before them. They are divided into folds, and
    each fold uses a fit to the other folds.
    """

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._open: list[MirroredPair] = []  # The mirrored pairs since the last fit.
        self._scores: list[float] = []
        self._evidence: Array | None = None
        self._estimate: tuple[Estimate, float] | None = None
        self.mirrored_pairs = self.hands = 0

    def add(self, mirrored_pairs: Sequence[MirroredPair]) -> None:
        self._estimate = None
        for mirrored_pair in mirrored_pairs:
            self._open.append(mirrored_pair)
            self.mirrored_pairs += 1
            self.hands += mirrored_pair.hands
            if (
                self.mirrored_pairs >= _FIRST_MIRRORED_PAIRS
                and self.mirrored_pairs == next_checkpoint(self.mirrored_pairs - 1)
            ):
                self._scores += self._open_scores()
                latest = count_moves(self._rules, self._open)
                self._open = []
                self._evidence = latest if self._evidence is None else self._evidence + latest

    def estimate(self) -> tuple[Estimate, float]:
        """Return the win rate and its margin."""
        self._estimate = self._estimate or mean_of(self.scores())
        return self._estimate

    def scores(self) -> list[float]:
        """Return each mirrored pair's score, with its luck subtracted."""
        return self._scores + self._open_scores()

    def _open_scores(self) -> list[float]:
        if not self._open:
            return []
        if self._evidence is not None:
            return skill_scores(self._rules, self._open, self._evidence)
        folds = [self._open[start::_FOLDS] for start in range(min(_FOLDS, len(self._open)))]
        parts = np.array([count_moves(self._rules, fold) for fold in folds])
        scores = []
        for index, fold in enumerate(folds):
            moves_of_other_folds = np.delete(parts, index, axis=0).sum(axis=0)
            scores += skill_scores(self._rules, fold, moves_of_other_folds)
        return scores
