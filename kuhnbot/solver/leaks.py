"""Where a policy gives matches away, in words that say what to change."""

from collections.abc import Callable, Container
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from kuhnbot.game import SPOTS, Rules, Spot
from kuhnbot.policy import Policy
from kuhnbot.solver import match
from kuhnbot.solver.hand import exploitability
from kuhnbot.solver.sequences import ROW, Array, table_of

_CANDIDATES = np.union1d(np.linspace(0, 1, 11), [0.25, 1 / 3, 2 / 3, 0.75])
_WORTH_A_MENTION = 5e-4
_MOST_TIPS = 8

_HABITS = {
    Spot.OPEN: ("checks {} as the opener", "bets {} as the opener"),
    Spot.AFTER_CHECK: ("checks {} back", "bets {} after a check"),
    Spot.FACING_BET: ("folds {} to a bet", "calls a bet with {}"),
    Spot.FACING_CHECK_BET: ("checks {} and then folds", "checks {} and then calls"),
}


@dataclass(frozen=True)
class Leak:
    """One entry, and what changing it would gain."""

    spot: Spot
    rank: str
    bank: int | None
    """The one bank at which it matters, or None for all."""
    probability: float
    better: float
    cost: float
    """In worst-case win rate."""
    chips: float
    """In exploitability, at that bank or else the starting one."""
    reaches: float
    """The worst-case win rate once it is mended."""

    def __str__(self) -> str:
        too_often = self.probability > self.better
        now = self.probability if too_often else 1 - self.probability
        move = "calling" if self.spot.facing_a_bet else "betting"
        when = {None: "", 1: "with its last chip, "}.get(self.bank, "one chip from winning, ")
        habit = _HABITS[self.spot][too_often].format(self.rank)
        return (
            f"{when}{habit} {now:.0%} of the time: "
            f"costs {100 * self.cost:.1f} points of win rate; try {move} {self.better:.0%}"
        )


Mend: TypeAlias = Callable[[Array], Array]
"""Makes one tip's change to a copy of some grids."""


def find_leaks(rules: Rules, policy: Policy) -> list[Leak]:
    """The leaks, worst first. Each is judged alone, so their costs do not add up."""
    return [leak for leak, _ in _leaks(rules, match.grids_of(policy, rules))]


def plan_tips(
    rules: Rules, grids: Array, accepts: Callable[[Leak, Mend], bool] = lambda leak, mend: True
) -> list[Leak]:
    """Leaks in the order to mend them, each judged with the earlier ones mended."""
    tips: list[Leak] = []
    while len(tips) < _MOST_TIPS:
        advised = {(tip.spot, tip.rank, tip.bank) for tip in tips}
        for leak, mend in _leaks(rules, grids, advised):
            if accepts(leak, mend):
                tips.append(leak)
                grids = mend(grids)
                break
        else:
            break
    return tips


def worst_case_of(rules: Rules, grids: Array) -> float:
    return match.at_start(rules, match.worst_case_values(rules, grids))


def _leaks(
    rules: Rules, grids: Array, skipped: Container[tuple[Spot, str, int | None]] = ()
) -> list[tuple[Leak, Mend]]:
    """The last chip changes what is right, so those two banks are also tried on their own."""
    counter, values = match.counter_strategy(rules, grids)
    worst_case, found = 1 - match.at_start(rules, values), []
    for spot, rank in product(SPOTS, rules.deck):
        to_beat = _WORTH_A_MENTION
        for bank in (None, *sorted({1, rules.banks[-1]})):
            if (spot, rank, bank) in skipped:
                continue
            at, entry = (bank or rules.bank) - 1, (ROW[spot], rules.deck.ranks.index(rank))
            now = float(grids[at, *entry])
            # The banks that play as this one does. Others may differ on purpose.
            banks = [at] if bank else np.abs(grids[:, *entry] - now) < 0.02
            change = partial(_changed, (banks, *entry))
            better, reaches = _climb(rules, partial(change, grids=grids), now, worst_case, counter)
            if (cost := reaches - worst_case) > to_beat:
                before, after = (
                    exploitability(rules.deck, table_of(grid[at], rules.deck))
                    for grid in (grids, change(better, grids))
                )
                leak = Leak(spot, rank, bank, now, better, cost, before - after, reaches)
                found.append((leak, partial(change, better)))
                to_beat += cost if bank is None else 0
    return sorted(found, key=lambda pair: -pair[0].cost)


def _changed(entries: Any, probability: float, grids: Array) -> Array:
    changed = grids.copy()
    changed[entries] = probability
    return changed


def _climb(
    rules: Rules, trial: Callable[[float], Array], now: float, worst_case: float, counter: Array
) -> tuple[float, float]:
    """The best value for one entry, and its worst case, which has one peak along the entry."""
    best = now, worst_case
    for values in (_CANDIDATES[now < _CANDIDATES], _CANDIDATES[now > _CANDIDATES][::-1]):
        for value in values[np.abs(values - now) > 1e-4].tolist():
            grids = trial(value)
            # Today's counter-strategy is a quick upper bound.
            if match.at_start(rules, match.values_between(rules, grids, counter)) < best[1] + 1e-7:
                break
            if (reaches := worst_case_of(rules, grids)) < best[1] + 1e-7:
                break
            best = value, reaches
    return best
