"""Compare entrants: exactly where both of a pair are fixed, and otherwise by playing matches."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import ExitStack
from dataclasses import replace
from math import hypot, inf, nan
from time import monotonic

from kuhnbot.arena.card_check import CannotTellCardError
from kuhnbot.arena.card_pool import read_pool
from kuhnbot.arena.entrants import Entrant
from kuhnbot.arena.forecast import seconds_for_a_full_answer, seconds_until_all_have_met
from kuhnbot.arena.memory import MemoryWatch
from kuhnbot.arena.pairing import Pairing
from kuhnbot.arena.schedule import (
    USUAL_SECONDS,
    Series,
    StoppingRule,
    next_to_play,
    pairs_in_rotation,
)
from kuhnbot.arena.workers import Played, Setup, Worker, WorkerProcess
from kuhnbot.players.child_process import close_together
from kuhnbot.players.dealer import Conditions
from kuhnbot.players.faults import FaultCounts
from kuhnbot.policy import Policy
from kuhnbot.solver.match import MAX_BANK, win_rate
from kuhnbot.support.errors import InputError
from kuhnbot.support.intervals import Estimate, widened

_HANDS_IN_A_MATCH = 15
_SECONDS_ALONE = 0.3  # Other workers start only after this long. A short comparison needs none.


class Comparison(ExitStack):
    """A comparison loads the entrants, plays their pairs and keeps the results.

    Every two of `names` form a pair. With `against`, each of `names` is paired with each of those
    opponents instead. Entrants are known by their index in `names`. An entrant that does not load
    is left out, and its error is in `failures`.

    `workers` is a number of processes, each with its own copy of every user's bot. If it is None,
    a user's bot runs as one copy, and pairs of built-in strategies use every core.
    """

    def __init__(
        self,
        names: Sequence[Entrant | str],
        conditions: Conditions,
        rule: StoppingRule,
        seed: int = 0,
        *,
        against: Sequence[Entrant | str] = (),
        simulate: bool = False,
        workers: int | None = None,
        on_loading: Callable[[float, str], None] = lambda share, name: None,
    ) -> None:
        super().__init__()
        self._all = [Entrant(one) if isinstance(one, str) else one for one in (*names, *against)]
        self.names = [entrant.name for entrant in self._all]
        self.entrant_count = len(names)
        self.conditions = conditions
        self.rule = rule
        self._worker_count = workers
        self.faults = [FaultCounts() for _ in self.names]
        self.readings = [Counter[bool | None]() for _ in self.names]
        self.failures: dict[int, InputError] = {}
        self.policies: dict[int, Policy] = {}
        """The entrants that always play one policy."""
        self.agents: list[int] = []
        """The entrants that are course agents."""
        self._users_bots = {i for i, entrant in enumerate(self._all) if entrant.is_users_bot}
        self.is_out_of_time = False
        self.copies = [entrant.copies for entrant in self._all]
        self._setup = Setup(self._all, conditions, seed, {})
        self._worker = Worker(self._setup)
        self._processes: list[WorkerProcess] = []
        self.callback(self._close_workers)
        try:
            loaded = self._load(on_loading)
            guards = {index: self._worker[index] for index in self.agents}
            hands = _HANDS_IN_A_MATCH * (rule.matches or inf) * (len(self.names) - 1)
            seconds = rule.seconds or USUAL_SECONDS
            self.readers = read_pool(guards, conditions, seed, hands, seconds, on_loading)
            self._setup.pool_sizes.update({i: reader.cards for i, reader in self.readers.items()})
        except BaseException:
            self.close()
            raise
        self.entrants = [index for index in loaded if index < len(names)]
        self.opponents = [index for index in loaded if index >= len(names)]

        can_solve = (
            not simulate and not conditions.uses_images and conditions.rules.bank <= MAX_BANK
        )
        self._settled: dict[tuple[int, int], Pairing] = {}
        """The pairs that play no matches: their rate is exact, or one bot cannot be judged."""
        self._series: dict[tuple[int, int], Series] = {}
        for a, b in pairs_in_rotation(self.entrants, self.opponents if against else None, seed):
            if a in self.failures or b in self.failures:
                nothing = Estimate(nan, nan, nan)
                self._settled[a, b] = Pairing(self.names[a], self.names[b], nothing, exact=False)
            elif can_solve and a in self.policies and b in self.policies:
                rate = win_rate(conditions.rules, self.policies[a], self.policies[b])
                exact = Pairing(
                    self.names[a], self.names[b], Estimate(rate, rate, rate), exact=True
                )
                self._settled[a, b] = self._with_estimates_marked((a, b), exact)
            else:
                # With `against`, all entrants meet an opponent on the same deals.
                deals = f"{seed}-{b - len(names)}" if against else f"{seed}-{a}-{b}"
                self._series[a, b] = Series((a, b), deals, conditions.rules, rule)

    def run(self, on_progress: Callable[[float], None] = lambda share: None) -> None:
        """Play the pairs. After any exception, even Ctrl-C, `pairings` has all that was played."""
        self._started = started = monotonic()
        all_series = list(self._series.values())
        seconds = self.rule.seconds or inf
        may_copy_bots = self._worker_count is not None
        for_any_worker = [
            series
            for series in all_series
            if may_copy_bots or self._users_bots.isdisjoint(series.sides)
        ]
        spare_workers = (self._worker_count or _cores()) - 1 if for_any_worker else 0
        processes = self._processes
        with ExitStack() as stack:
            for series in all_series:
                stack.callback(series.stop)
            while not all(series.is_done for series in all_series):
                elapsed = monotonic() - started
                must_go_on = self.rule.waits_for_every_pair and not all(
                    series.mirrored_pairs or series.is_done for series in all_series
                )
                until = inf if must_go_on else started + seconds
                if monotonic() > until or self.rule.should_stop_early(elapsed, all_series):
                    self.is_out_of_time = True
                    break
                while elapsed > _SECONDS_ALONE and len(processes) < spare_workers:
                    has_bots = may_copy_bots and bool(self._users_bots)
                    processes.append(WorkerProcess(self._setup, has_bots))
                self._play_one_turn(all_series, for_any_worker, processes, until)
                done = sum(series.share_done for series in all_series) / len(all_series)
                on_progress(min(0.99 if must_go_on else 1, max(done, elapsed / seconds)))

    def pairings(self) -> dict[tuple[int, int], Pairing]:
        """Return the result so far of each pair, by the indices of its two entrants."""
        simulated = {sides: self._pairing(series) for sides, series in self._series.items()}
        return dict(sorted((self._settled | simulated).items()))

    def pool_margin(self, index: int) -> float:
        return self.readers[index].margin if index in self.readers else 0

    def running_pairing(self) -> Pairing | None:
        """Return the result so far of the first pair that is still being played."""
        running = (series for series in self._series.values() if not series.is_done)
        return next(map(self._pairing, running), None)

    def seconds_for_a_full_answer(self) -> float | None:
        return seconds_for_a_full_answer(list(self._series.values()), monotonic() - self._started)

    def seconds_until_all_have_met(self) -> float:
        return seconds_until_all_have_met(self._series.values(), monotonic() - self._started)

    def _close_workers(self) -> None:
        close_together([self._worker.close, *(process.close for process in self._processes)])

    def _load(self, on_loading: Callable[[float, str], None]) -> list[int]:
        """Open every entrant, and return the indices of those that loaded."""
        memory = MemoryWatch(len(self._users_bots), self._worker_count or 1)
        loaded = []
        for index, name in enumerate(self.names):
            on_loading(index / len(self.names), name)
            try:
                guard = self._worker[index]
            except InputError as error:
                self.failures[index] = error
                if isinstance(error, CannotTellCardError):  # Its pairs are listed, with no verdict.
                    loaded.append(index)
                continue
            loaded.append(index)
            if guard.policy:
                self.policies[index] = guard.policy
            if guard.reads_images:
                self.agents.append(index)
            if index in self._users_bots:
                memory.add(guard.memory())
        return loaded

    def _play_one_turn(
        self,
        all_series: Collection[Series],
        for_any_worker: Collection[Series],
        processes: Sequence[WorkerProcess],
        until: float,
    ) -> None:
        """Give the other workers their batches, play one here, and take in what has come back."""
        for process in processes:
            while process.has_room and (series := next_to_play(for_any_worker)):
                process.submit(series.next_batch())
        if series := next_to_play(all_series):
            self._take(self._worker.play(series.next_batch(), until))
        else:
            wait([job for process in processes for job in process.pending], 0.1, FIRST_COMPLETED)
        for process in processes:
            for job in [job for job in process.pending if job.done()]:
                batch = process.pending.pop(job)
                # The other process may have failed, for example if a bot can load only once.
                self._take(job.result() or self._worker.play(batch, until))

    def _pairing(self, series: Series) -> Pairing:
        a, b = series.sides
        pairing = series.pairing(self.names[a], self.names[b])
        if pairing.matches:
            margin = hypot(pairing.margin, self.pool_margin(a), self.pool_margin(b))
            pairing = replace(pairing, win_rate=widened(pairing.win_rate, margin - pairing.margin))
        return self._with_estimates_marked((a, b), pairing)

    def _with_estimates_marked(self, sides: tuple[int, int], pairing: Pairing) -> Pairing:
        policies = [self.policies[index] for index in sides if index in self.policies]
        is_estimated = any(policy.estimated_from for policy in policies)
        return replace(pairing, has_an_estimated_table=is_estimated)

    def _take(self, played: Played) -> None:
        series = self._series[played.batch.sides]
        if series.is_done:
            return
        series.take(played)
        for index, readings in zip(series.sides, played.readings, strict=True):
            self.readings[index] += readings
        for index, faults in zip(series.sides, played.faults, strict=True):
            self.faults[index].merge(faults)
            if faults.is_beyond_help or self.faults[index].is_beyond_help:
                series.abandon()
                self._abandon_open_pairs_of(index)

    def _abandon_open_pairs_of(self, entrant: int) -> None:
        for series in self._series.values():
            if entrant in series.sides and not series.is_done:
                series.abandon()


def _cores() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return usable or 1


def compare(
    names: Sequence[str],
    conditions: Conditions,
    matches: int | None = 2000,
    seed: int = 0,
    *,
    workers: int = 1,
    simulate: bool = False,
    on_progress: Callable[[float], None] = lambda share: None,
    precision: float | None = None,
    seconds: float | None = None,
    against: Sequence[str] = (),
) -> list[Pairing]:
    """Return a Pairing for every two names, or for each name with each one of `against`.

    A pair stops after `matches`, after `seconds`, or once its 95% interval reaches no further than
    `precision` each way. The precision is a share, so 0.01 is one percentage point.
    """
    if not (matches or precision or seconds):
        raise InputError("Give matches, precision or seconds, or the pairs would never stop.")
    rule = StoppingRule(matches or None, precision, seconds)
    with Comparison(
        names, conditions, rule, seed, against=against, simulate=simulate, workers=workers
    ) as comparison:
        for failure in comparison.failures.values():
            raise failure
        comparison.run(on_progress)
        return list(comparison.pairings().values())
