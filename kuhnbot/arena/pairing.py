"""The result of one pair of entrants, and the running score from which it comes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from kuhnbot.game import Rules
from kuhnbot.players.faults import FaultCounts
from kuhnbot.solver.luck import Trace, count_moves, skill_scores
from kuhnbot.solver.sequences import Array
from kuhnbot.support.intervals import Estimate, mean_of

NO_VERDICT = "no verdict"

# Below this number of traces, there is too little earlier play to fit the tables to.
_FIRST_TRACES = 64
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
    """Half the width of the interval, before it is cut off at 0 and 1."""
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


def next_checkpoint(traces: int) -> int:
    """Return the first checkpoint after this many traces.

    The tables are fitted again, and a pair may stop, only at a checkpoint. So the result does not
    depend on how the traces were divided into batches.
    """
    checkpoint = 16
    while checkpoint <= traces:
        checkpoint += min(max(8, checkpoint // 16), 4096)
    return checkpoint


class RunningScore:
    """The win rate of one pair so far, with the luck taken out.

    To find a trace's luck, both players' tables are fitted to the traces before the last
    checkpoint. The first traces have too few before them. They are divided into folds, and each
    fold uses a fit to the other folds.
    """

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._open: list[Trace] = []  # The traces since the last fit.
        self._scores: list[float] = []
        self._evidence: Array | None = None
        self._estimate: tuple[Estimate, float] | None = None
        self.traces = self.hands = 0

    def add(self, traces: Sequence[Trace]) -> None:
        self._estimate = None
        for trace in traces:
            self._open.append(trace)
            self.traces += 1
            self.hands += trace.hands
            if self.traces >= _FIRST_TRACES and self.traces == next_checkpoint(self.traces - 1):
                self._scores += self._open_scores()
                latest = count_moves(self._rules, self._open)
                self._open = []
                self._evidence = latest if self._evidence is None else self._evidence + latest

    def estimate(self) -> tuple[Estimate, float]:
        """Return the win rate and its margin."""
        self._estimate = self._estimate or mean_of(self.scores())
        return self._estimate

    def scores(self) -> list[float]:
        """Return each trace's score, with its luck subtracted."""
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
