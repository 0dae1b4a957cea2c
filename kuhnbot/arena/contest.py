"""Compare every pair of entrants: exactly where both are fixed, and otherwise on all cores."""

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations
from multiprocessing import active_children, get_context
from typing import NamedTuple

from kuhnbot.arena.entrants import Conditions, Entrant
from kuhnbot.arena.simulation import play_pair
from kuhnbot.players.faults import Tally
from kuhnbot.solver.match import win_rate
from kuhnbot.support.errors import KuhnbotError
from kuhnbot.support.intervals import Estimate, paired_win_rate

DEFAULT_MATCHES = 2000
_BATCHES = 50


@dataclass(frozen=True)
class Pairing:
    a: str
    b: str
    win_rate: Estimate
    """A's."""
    exact: bool
    matches: int = 0
    hands: int = 0
    faults: tuple[Tally, Tally] = field(default_factory=lambda: (Tally(), Tally()))

    @property
    def verdict(self) -> str:
        if self.win_rate.low > 0.5 + 1e-6:
            return "A is better"
        if self.win_rate.high < 0.5 - 1e-6:
            return "B is better"
        return "even" if self.exact else "too close to call"


class _Batch(NamedTuple):
    sides: tuple[int, int]
    pairs: range
    seed: int


class _Played(NamedTuple):
    scores: list[float]
    hands: int
    faults: tuple[Tally, Tally]


class _Field:
    """The entrants, each loaded once in each process that needs it."""

    def __init__(self, names: tuple[str, ...], conditions: Conditions) -> None:
        self._names, self._conditions = names, conditions
        self._loaded: dict[int, Entrant] = {}

    def __getitem__(self, index: int) -> Entrant:
        if index not in self._loaded:
            self._loaded[index] = Entrant(self._names[index], self._conditions)
        return self._loaded[index]

    def play(self, batch: _Batch) -> _Played:
        a, b = (self[index] for index in batch.sides)
        a.faults, b.faults = Tally(), Tally()
        rules = self._conditions.rules
        played = [play_pair(a, b, rules, f"{batch.seed}-{number}") for number in batch.pairs]
        hands = sum(hands for _, hands in played)
        return _Played([score for score, _ in played], hands, (a.faults, b.faults))

    def close(self) -> None:
        for entrant in self._loaded.values():
            entrant.close()


def compare(
    names: Sequence[str],
    conditions: Conditions,
    matches: int = DEFAULT_MATCHES,
    seed: int = 0,
    *,
    workers: int = 1,
    simulate: bool = False,
    on_progress: Callable[[float], None] = lambda share: None,
) -> list[Pairing]:
    """A pairing for every two names. `matches` is rounded up to an even number."""
    pairs = (matches + 1) // 2
    size = max(1, pairs // _BATCHES)
    with closing(_Field(tuple(names), conditions)) as entrants:
        policies = [entrants[index].policy for index in range(len(names))]
        pairings: dict[tuple[int, int], Pairing] = {}
        batches: list[_Batch] = []
        for a, b in combinations(range(len(names)), 2):
            if (ours := policies[a]) and (theirs := policies[b]) and not simulate:
                rate = win_rate(conditions.rules, ours, theirs)
                pairings[a, b] = Pairing(names[a], names[b], Estimate(rate, rate, rate), True)
            else:
                starts = range(0, pairs, size)
                batches += [_Batch((a, b), range(s, min(s + size, pairs)), seed) for s in starts]

        results: dict[tuple[int, int], list[_Played]] = {}
        with _pool(workers if batches else 1) as pool:
            jobs = [(tuple(names), conditions, batch) for batch in batches]
            played = pool.map(_play_in_worker, jobs) if pool else map(entrants.play, batches)
            for done, (batch, result) in enumerate(zip(batches, played, strict=True), start=1):
                results.setdefault(batch.sides, []).append(result)
                on_progress(done / len(batches))
    for (a, b), parts in results.items():
        pairings[a, b] = _summarize(names[a], names[b], parts)
    return [pairings[sides] for sides in sorted(pairings)]


def _summarize(a: str, b: str, parts: list[_Played]) -> Pairing:
    scores = [score for part in parts for score in part.scores]
    hands = sum(part.hands for part in parts)
    pairing = Pairing(a, b, paired_win_rate(scores), False, 2 * len(scores), hands)
    for part in parts:
        for total, tally in zip(pairing.faults, part.faults, strict=True):
            total.merge(tally)
    return pairing


@contextmanager
def _pool(workers: int) -> Iterator[ProcessPoolExecutor | None]:
    if workers == 1:
        yield None
        return
    others = set(active_children())
    pool = ProcessPoolExecutor(workers, get_context("spawn"), initializer=_start_worker)
    try:
        yield pool
    except BaseException as error:
        for process in set(active_children()) - others:
            process.terminate()  # A bot in an endless loop must not outlast Ctrl-C.
        if isinstance(error, BrokenProcessPool):
            raise KuhnbotError("A bot ended the process that was simulating it.") from error
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)  # What a bot prints stays out of the results.
    sys.stdout = sys.stderr


_worker_field = cache(_Field)


def _play_in_worker(job: tuple[tuple[str, ...], Conditions, _Batch]) -> _Played:
    names, conditions, batch = job
    return _worker_field(names, conditions).play(batch)
