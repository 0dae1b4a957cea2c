"""Which matches one pair still needs, and when it has had enough."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf

from kuhnbot.arena.benches import Batch, Played
from kuhnbot.arena.pairing import Pairing, RunningScore, next_checkpoint
from kuhnbot.game import Rules
from kuhnbot.players.faults import Tally

_SECONDS_PER_BATCH = 0.15
_SECONDS_TO_SETTLE, _USABLE_MARGIN = 45, 0.08


@dataclass(frozen=True)
class StoppingRule:
    """Whichever comes first. None of them looks at who is ahead, which would bias the verdict."""

    matches: int | None = None
    """For each pair, rounded up to an even number."""
    precision: float | None = None
    """The margin at which a pair stops, as a share."""
    seconds: float | None = None
    """For all the pairs together."""
    settles: bool = False
    """Stop sooner if the precision is out of reach, once every pair has a usable margin."""

    def is_settled(self, elapsed: float, series: Iterable["Series"]) -> bool:
        if not (self.settles and self.precision and self.seconds) or elapsed < _SECONDS_TO_SETTLE:
            return False
        widest = max(one.margin for one in series)
        return widest < _USABLE_MARGIN and widest * (elapsed / self.seconds) ** 0.5 > self.precision


class Series:
    """The matches of one pair. Batches may come back in any order, and count in their own."""

    def __init__(self, sides: tuple[int, int], seed: str, rules: Rules, rule: StoppingRule) -> None:
        self.sides, self._seed, self._precision = sides, seed, rule.precision
        self._most = inf if rule.matches is None else (rule.matches + 1) // 2
        self._wanted: float = self._most if rule.precision is None else next_checkpoint(0)
        self._score, self._faults = RunningScore(rules), (Tally(), Tally())
        self._early: dict[int, Played] = {}
        self._issued = self._counted = 0
        self._batch_size = 1
        self.seconds = self._closeness = 0.0
        self.is_done = self.is_abandoned = False

    @property
    def has_work(self) -> bool:
        return not self.is_done and self._issued < min(self._wanted, self._most)

    @property
    def share_done(self) -> float:
        return 1.0 if self.is_done else max(self._counted / self._most, self._closeness)

    @property
    def margin(self) -> float:
        return self._score.estimate()[1]

    def next_batch(self) -> Batch:
        start = self._issued
        self._issued = int(min(start + self._batch_size, next_checkpoint(start), self._most))
        return Batch(self.sides, self._seed, range(start, self._issued))

    def take(self, played: Played) -> None:
        if self.is_done:
            return
        self.seconds += played.seconds
        quickest = _SECONDS_PER_BATCH * len(played.traces) / max(played.seconds, 1e-6)
        self._batch_size = max(1, min(4 * self._batch_size, int(quickest)))
        self._early[played.batch.numbers.start] = played
        while not self.is_done and self._counted in self._early:
            self._count(self._early.pop(self._counted))
        if self._early:  # A batch is held up, and the others need not wait for it.
            self._wanted = max(self._wanted, self._issued + 1)

    def stop(self) -> None:
        """Count all that has been played, in spite of any batch that is missing."""
        for start in sorted(self._early):
            if not self.is_done:
                self._count(self._early.pop(start))
        self.is_done = True

    def pairing(self, a: str, b: str) -> Pairing:
        (rate, margin), score = self._score.estimate(), self._score
        matches = 2 * score.traces
        return Pairing(
            a, b, rate, False, matches, score.hands, self._faults, margin, self.is_abandoned
        )

    def _count(self, played: Played) -> None:
        self._score.add(played.traces)
        self._counted = counted = played.batch.numbers.stop
        for total, tally in zip(self._faults, played.faults, strict=True):
            total.merge(tally)
        self.is_done = counted >= self._most
        if self._precision and counted == next_checkpoint(counted - 1):
            excess = max(1e-9, self.margin / self._precision)
            self.is_done |= excess <= 1
            self._closeness = max(self._closeness, excess**-2)
            # Far from the goal, play on past the next checkpoint, so that no core stands idle.
            self._wanted = max(next_checkpoint(counted), counted * excess)
