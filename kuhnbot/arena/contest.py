"""Compare entrants: exactly where both of a pair are fixed, and otherwise on all cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import ExitStack, closing
from itertools import combinations, product
from math import inf
from time import monotonic

from kuhnbot.arena.benches import Bench, Played, RemoteBench
from kuhnbot.arena.pairing import Pairing
from kuhnbot.arena.schedule import Series, StoppingRule
from kuhnbot.players.dealer import Conditions
from kuhnbot.players.faults import Tally
from kuhnbot.solver.match import win_rate
from kuhnbot.support.errors import InputError
from kuhnbot.support.intervals import Estimate

_SECONDS_ALONE = 0.3  # Work that is done by then is not worth another process.


class Contest(ExitStack):
    """Every two of `names` meet, or with `against`, each of them meets each of those.

    An entrant that does not load is left out, and is in `failures`.
    """

    def __init__(
        self,
        names: Sequence[str],
        conditions: Conditions,
        rule: StoppingRule,
        seed: int = 0,
        *,
        against: Sequence[str] = (),
        simulate: bool = False,
    ) -> None:
        super().__init__()
        self.names, self._conditions, self._rule = [*names, *against], conditions, rule
        self.faults = [Tally() for _ in self.names]
        self.failures: dict[int, InputError] = {}
        self.is_out_of_time = False
        self._bench = self.enter_context(Bench(self.names, conditions))
        policies = {}
        for index in range(len(self.names)):
            try:
                policies[index] = self._bench[index].player.policy
            except InputError as error:
                self.failures[index] = error
        self.entrants = [index for index in policies if index < len(names)]
        self.opponents = [index for index in policies if index >= len(names)]
        pairs = product(self.entrants, self.opponents) if against else combinations(policies, 2)
        self._exact: dict[tuple[int, int], Pairing] = {}
        self._series: dict[tuple[int, int], Series] = {}
        for a, b in pairs:
            ours, theirs = policies[a], policies[b]
            if ours and theirs and not (simulate or conditions.uses_images):
                rate = win_rate(conditions.rules, ours, theirs)
                exact = Estimate(rate, rate, rate)
                self._exact[a, b] = Pairing(self.names[a], self.names[b], exact, True)
            else:
                # In a gauntlet, all entrants meet an opponent on the same deals.
                deals = f"{seed}-{b - len(names)}" if against else f"{seed}-{a}-{b}"
                self._series[a, b] = Series((a, b), deals, conditions.rules, rule)

    def run(self, workers: int = 1, on_progress: Callable[[float], None] = lambda _: None) -> None:
        """Whatever is raised, Ctrl-C included, `pairings` then has all that was played."""
        started, remotes = monotonic(), list[RemoteBench]()
        seconds = self._rule.seconds or inf
        with ExitStack() as stack:
            for series in self._series.values():
                stack.callback(series.stop)
            while not all(series.is_done for series in self._series.values()):
                elapsed = monotonic() - started
                if elapsed > seconds or self._rule.is_settled(elapsed, self._series.values()):
                    self.is_out_of_time = True
                    break
                while elapsed > _SECONDS_ALONE and len(remotes) < workers - 1:
                    remote = RemoteBench(self.names, self._conditions)
                    remotes.append(stack.enter_context(closing(remote)))
                for remote in remotes:
                    while remote.has_room and (neediest := self._neediest()):
                        remote.submit(neediest.next_batch())
                if neediest := self._neediest():
                    self._take(self._bench.play(neediest.next_batch(), started + seconds))
                else:
                    wait([job for r in remotes for job in r.pending], 0.1, FIRST_COMPLETED)
                for remote in remotes:
                    for job in [job for job in remote.pending if job.done()]:
                        batch = remote.pending.pop(job)
                        self._take(job.result() or self._bench.play(batch, started + seconds))
                done = sum(series.share_done for series in self._series.values())
                on_progress(
                    min(1, max(done / len(self._series), (monotonic() - started) / seconds))
                )

    def pairings(self) -> dict[tuple[int, int], Pairing]:
        return dict(sorted({**self._exact, **{s: self._pairing(s) for s in self._series}}.items()))

    def running_pairing(self) -> Pairing | None:
        """The first pair that is still being played."""
        return next((self._pairing(s) for s in self._series if not self._series[s].is_done), None)

    def _pairing(self, sides: tuple[int, int]) -> Pairing:
        return self._series[sides].pairing(self.names[sides[0]], self.names[sides[1]])

    def _neediest(self) -> Series | None:
        """Pairs take turns, so that each has its share of a time limit."""
        waiting = (series for series in self._series.values() if series.has_work)
        return min(waiting, key=lambda series: series.seconds, default=None)

    def _take(self, played: Played) -> None:
        if (series := self._series[played.batch.sides]).is_done:
            return
        series.take(played)
        for index, tally in zip(series.sides, played.faults, strict=True):
            self.faults[index].merge(tally)
            if tally.is_beyond_help or self.faults[index].is_beyond_help:
                for other in self._series.values():
                    if index in other.sides and (other is series or not other.is_done):
                        other.is_abandoned = True
                        other.stop()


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
    """A pairing for every two names, or for each name with each one of `against`.

    A pair stops at `matches`, or once its margin is `precision` (a share), or after `seconds`.
    """
    if not (matches or precision or seconds):
        raise InputError("Give matches, precision or seconds, or the pairs would never stop.")
    rule = StoppingRule(matches, precision, seconds)
    with Contest(names, conditions, rule, seed, against=against, simulate=simulate) as contest:
        for failure in contest.failures.values():
            raise failure
        contest.run(workers, on_progress)
        return list(contest.pairings().values())
