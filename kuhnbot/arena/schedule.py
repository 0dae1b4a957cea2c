"""Decide which pair plays next, which matches it plays, and when it stops."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import inf
from random import Random

from kuhnbot.arena.pairing import Pairing, RunningScore, next_checkpoint
from kuhnbot.arena.workers import Batch, Played
from kuhnbot.game import Rules
from kuhnbot.players.faults import FaultCounts
from kuhnbot.support.intervals import Z

USUAL_SECONDS = 120.0
_SECONDS_PER_BATCH = 0.15
_EARLIEST_STOP_IN_SECONDS = 45
_USABLE_MARGIN = 0.08
_MOST_PAIRS_TO_STOP_EARLY = 6  # With more pairs, every second improves the standings.
_QUICK_PAIRS_SHARE = 0.1


@dataclass(frozen=True)
class StoppingRule:
    """The limits of a comparison. A pair stops at the first limit that it reaches.

    No limit looks at who is ahead, because that would bias the verdict.
    """

    matches: int | None = None
    """The most matches for each pair. It is rounded up to an even number."""
    precision: float | None = None
    """The margin at which a pair stops, as a share."""
    seconds: float | None = None
    """The time limit for all the pairs together."""
    may_stop_early: bool = False
    """Stop sooner if the precision is out of reach, once every pair has a usable margin."""
    waits_for_every_pair: bool = False
    """The time limit holds only once every pair has met."""

    def should_stop_early(self, elapsed: float, all_series: Collection["Series"]) -> bool:
        if not (self.may_stop_early and self.precision and self.seconds):
            return False
        if elapsed < _EARLIEST_STOP_IN_SECONDS or len(all_series) > _MOST_PAIRS_TO_STOP_EARLY:
            return False
        widest = max(series.margin for series in all_series)
        # A margin shrinks with the square root of the time played.
        widest_at_the_time_limit = widest * (elapsed / self.seconds) ** 0.5
        return widest < _USABLE_MARGIN and widest_at_the_time_limit > self.precision


class Series:
    """The matches of one pair, counted in mirrored pairs of two matches each.

    Workers may finish batches in any order. A batch is counted only after those that were issued
    before it, so that the result does not depend on timing.
    """

    def __init__(self, sides: tuple[int, int], seed: str, rules: Rules, rule: StoppingRule) -> None:
        self.sides = sides
        self._seed = seed
        self._precision = rule.precision
        self._most_mirrored_pairs = inf if rule.matches is None else (rule.matches + 1) // 2
        self._mirrored_pairs_wanted: float = (
            self._most_mirrored_pairs if rule.precision is None else next_checkpoint(0)
        )
        self._score = RunningScore(rules)
        self._faults = FaultCounts(), FaultCounts()
        self._early: dict[int, Played] = {}  # These batches wait for an earlier one.
        self.issued = self._counted = 0
        self._batch_size = 1
        self.seconds = 0.0
        self._share_of_precision = 0.0
        """The mirrored pairs played, as a share of those that the precision needs."""
        self.is_done = self._is_abandoned = False

    @property
    def has_work(self) -> bool:
        """True if another batch may be issued now."""
        limit = min(self._mirrored_pairs_wanted, self._most_mirrored_pairs)
        return not self.is_done and self.issued < limit

    @property
    def share_done(self) -> float:
        return (
            1.0
            if self.is_done
            else max(self._counted / self._most_mirrored_pairs, self._share_of_precision)
        )

    @property
    def margin(self) -> float:
        """Half the width of the win rate's 95% interval."""
        return self._score.estimate()[1]

    @property
    def mirrored_pairs(self) -> int:
        """The number of mirrored pairs counted so far."""
        return self._score.mirrored_pairs

    def scores(self) -> list[float]:
        return self._score.scores()

    def mirrored_pairs_needed(self, variance: float) -> float:
        """Predict how many mirrored pairs are needed in all, if their scores have this variance."""
        if not self._precision:
            return self._most_mirrored_pairs
        return min(self._most_mirrored_pairs, variance * (Z / self._precision) ** 2)

    def next_batch(self) -> Batch:
        """Issue the next batch. It never runs past a checkpoint."""
        start = self.issued
        self.issued = int(
            min(start + self._batch_size, next_checkpoint(start), self._most_mirrored_pairs)
        )
        return Batch(self.sides, self._seed, range(start, self.issued))

    def take(self, played: Played) -> None:
        """Take in a finished batch, and choose the size of the next one by its pace."""
        self.seconds += played.seconds
        mirrored_pairs_that_fit = (
            _SECONDS_PER_BATCH * len(played.mirrored_pairs) / max(played.seconds, 1e-6)
        )
        self._batch_size = max(1, min(4 * self._batch_size, int(mirrored_pairs_that_fit)))
        self._early[played.batch.numbers.start] = played
        while not self.is_done and self._counted in self._early:
            self._count(self._early.pop(self._counted))
        if self._early:  # A batch is held up, and the others need not wait for it.
            self._mirrored_pairs_wanted = max(self._mirrored_pairs_wanted, self.issued + 1)

    def stop(self) -> None:
        """Count all that has been played, in spite of any batch that is missing."""
        for start in sorted(self._early):
            if not self.is_done:
                self._count(self._early.pop(start))
        self.is_done = True

    def abandon(self) -> None:
        """Stop with no verdict, because one of the two bots hung or keeps crashing."""
        self._is_abandoned = True
        self.stop()

    def pairing(self, a: str, b: str) -> Pairing:
        """Return the result so far, under these two names."""
        rate, margin = self._score.estimate()
        return Pairing(
            a,
            b,
            rate,
            exact=False,
            matches=2 * self._score.mirrored_pairs,
            hands=self._score.hands,
            faults=self._faults,
            margin=margin,
            is_abandoned=self._is_abandoned,
        )

    def _count(self, played: Played) -> None:
        self._score.add(played.mirrored_pairs)
        self._counted = counted = played.batch.numbers.stop
        for total, faults in zip(self._faults, played.faults, strict=True):
            total.merge(faults)
        self.is_done = counted >= self._most_mirrored_pairs
        if self._precision and counted == next_checkpoint(counted - 1):
            times_too_wide = max(1e-9, self.margin / self._precision)
            self.is_done |= times_too_wide <= 1
            self._share_of_precision = max(self._share_of_precision, times_too_wide**-2)
            # Far from the goal, play on past the next checkpoint, so that no core stands idle.
            self._mirrored_pairs_wanted = max(next_checkpoint(counted), counted * times_too_wide)


def pairs_in_rotation(
    entrants: Sequence[int], opponents: Sequence[int] | None, seed: int
) -> list[tuple[int, int]]:
    """List all pairs, in rounds in which each entrant plays once. The lower index comes first.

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
    """Choose the pair that has played the fewest matches, or among equals the first in the list.

    A pair that is far quicker than the slowest need not wait for it, because it costs little.
    """
    waiting = [series for series in all_series if series.has_work]
    if not waiting:
        return None
    quick_limit = _QUICK_PAIRS_SHARE * max(series.seconds for series in waiting)
    quick = [series for series in waiting if series.seconds < quick_limit]
    return min(quick or waiting, key=lambda series: series.issued)
