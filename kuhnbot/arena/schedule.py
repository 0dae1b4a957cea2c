"""Which pair plays next, which matches it still needs, and when it has had enough."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import inf
from random import Random

from kuhnbot.arena.pairing import Pairing, RunningScore, next_checkpoint
from kuhnbot.arena.workers import Batch, Played
from kuhnbot.game import Rules
from kuhnbot.players.faults import FaultCounts
from kuhnbot.support.intervals import Z

_SECONDS_PER_BATCH = 0.15
_SECONDS_TO_SETTLE, _USABLE_MARGIN = 45, 0.08
_MOST_PAIRS_TO_SETTLE = 6  # The ranking of a class gains from every second.
_QUICK_PAIRS_SHARE = 0.1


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

    def is_settled(self, elapsed: float, series: Collection["Series"]) -> bool:
        if not (self.settles and self.precision and self.seconds) or elapsed < _SECONDS_TO_SETTLE:
            return False
        if len(series) > _MOST_PAIRS_TO_SETTLE:
            return False
        widest = max(one.margin for one in series)
        return widest < _USABLE_MARGIN and widest * (elapsed / self.seconds) ** 0.5 > self.precision


class Series:
    """The matches of one pair. Batches may come back in any order, and count in their own."""

    def __init__(self, sides: tuple[int, int], seed: str, rules: Rules, rule: StoppingRule) -> None:
        self.sides, self._seed, self._precision = sides, seed, rule.precision
        self._most = inf if rule.matches is None else (rule.matches + 1) // 2
        self._wanted: float = self._most if rule.precision is None else next_checkpoint(0)
        self._score, self._faults = RunningScore(rules), (FaultCounts(), FaultCounts())
        self._early: dict[int, Played] = {}
        self.issued = self._counted = 0
        self._batch_size = 1
        self.seconds = self._closeness = 0.0
        self.is_done = self.is_abandoned = False

    @property
    def has_work(self) -> bool:
        return not self.is_done and self.issued < min(self._wanted, self._most)

    @property
    def share_done(self) -> float:
        return 1.0 if self.is_done else max(self._counted / self._most, self._closeness)

    @property
    def margin(self) -> float:
        return self._score.estimate()[1]

    @property
    def traces(self) -> int:
        return self._score.traces

    def scores(self) -> list[float]:
        return self._score.scores()

    def traces_needed(self, variance: float) -> float:
        """How many traces it plays in all, if their scores have this variance."""
        if not self._precision:
            return self._most
        return min(self._most, variance * (Z / self._precision) ** 2)

    def next_batch(self) -> Batch:
        start = self.issued
        self.issued = int(min(start + self._batch_size, next_checkpoint(start), self._most))
        return Batch(self.sides, self._seed, range(start, self.issued))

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
            self._wanted = max(self._wanted, self.issued + 1)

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
        for total, faults in zip(self._faults, played.faults, strict=True):
            total.merge(faults)
        self.is_done = counted >= self._most
        if self._precision and counted == next_checkpoint(counted - 1):
            excess = max(1e-9, self.margin / self._precision)
            self.is_done |= excess <= 1
            self._closeness = max(self._closeness, excess**-2)
            # Far from the goal, play on past the next checkpoint, so that no core stands idle.
            self._wanted = max(next_checkpoint(counted), counted * excess)


def pairs_in_rotation(
    entrants: Sequence[int], opponents: Sequence[int] | None, seed: int
) -> list[tuple[int, int]]:
    """All pairs, in rounds in which each entrant plays once. Each has its lower index first.

    Wherever the list is cut off, all entrants have played about equally. With `opponents` they
    have met the same ones, and without, they have met other entrants that were drawn at random.
    """
    if opponents is not None:
        return [(entrant, opponent) for opponent in opponents for entrant in entrants]
    circle: list[int | None] = list(entrants)
    Random(seed).shuffle(circle)
    if len(circle) % 2:
        circle.append(None)  # Whoever faces the empty place sits this round out.
    pairs = []
    for _ in range(len(circle) - 1):
        for place in range(len(circle) // 2):
            one, other = circle[place], circle[-1 - place]
            if one is not None and other is not None:
                pairs.append((min(one, other), max(one, other)))
        circle.insert(1, circle.pop())  # The first stays, and the others move on one place.
    return pairs


def next_to_play(all_series: Collection[Series]) -> Series | None:
    """The pair that has played the fewest matches. Among equals it is the first in the rotation.

    A pair that is far quicker than the slowest need not wait for it, because it costs little.
    """
    waiting = [series for series in all_series if series.has_work]
    if not waiting:
        return None
    quick_limit = _QUICK_PAIRS_SHARE * max(series.seconds for series in waiting)
    quick = [series for series in waiting if series.seconds < quick_limit]
    return min(quick or waiting, key=lambda series: series.issued)
