"""Where a policy gives matches away, in words that say what to change."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, product
from typing import Any

import numpy as np

from kuhnbot.game import SPOTS, Rules, Spot
from kuhnbot.policy import Policy
from kuhnbot.solver import match
from kuhnbot.solver.hand import exploitability
from kuhnbot.solver.sequences import ROW, Array, table_of

_CANDIDATES = np.union1d(np.linspace(0, 1, 11), [0.25, 1 / 3, 2 / 3, 0.75])
_WORTH_A_MENTION = 5e-4
_MOST_TIPS = 8
SMALLEST_GAIN = 0.001  # A tip that gains less might not show in the printed figures.
_ALIKE = 0.02  # Two probabilities this close are taken for the same habit.

_HABITS = {
    Spot.OPEN: ("checks {} as the opener", "bets {} as the opener"),
    Spot.AFTER_CHECK: ("checks with {} after a check", "bets {} after a check"),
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
    banks: tuple[int, ...] = ()
    """The banks at which the bot has this habit, or nothing if it has it at all of them."""

    def entries(self, rules: Rules) -> tuple[Any, ...]:
        """The index of its entries in any array whose last axes are bank - 1, spot and card."""
        rows = [bank - 1 for bank in self.banks or rules.banks]
        return ..., rows, ROW[self.spot], rules.deck.ranks.index(self.rank)

    def mend(self, rules: Rules, grids: Array) -> Array:
        """A copy of the grids, with the better probability in its entries."""
        mended = grids.copy()
        mended[self.entries(rules)] = self.better
        return mended

    def __str__(self) -> str:
        too_often = self.probability > self.better
        now = self.probability if too_often else 1 - self.probability
        move = "calling" if self.spot.facing_a_bet else "betting"
        when = {None: "", 1: "with its last chip, "}.get(self.bank, "one chip from winning, ")
        if self.bank is None and self.banks:
            when = f"with a bank of {_in_words(self.banks)}, "
        habit = _HABITS[self.spot][too_often].format(self.rank)
        return (
            f"{when}{habit} {now:.0%} of the time: "
            f"costs {100 * self.cost:.1f} points of win rate; try {move} {self.better:.0%}"
        )


def _in_words(banks: Sequence[int]) -> str:
    """Write 2, 3, 4, 7 as "2 to 4 or 7"."""
    runs = []
    for _, numbered in groupby(enumerate(banks), key=lambda pair: pair[1] - pair[0]):
        run = [bank for _, bank in numbered]
        runs.append(f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]))
    return " or ".join(runs)


def find_leaks(rules: Rules, policy: Policy) -> list[Leak]:
    """The leaks, worst first. Each is judged alone, so their costs do not add up."""
    return _leaks(rules, match.grids_of(policy, rules))


def plan_tips(
    rules: Rules, grids: Array, check: Callable[[Leak], Leak | None] = lambda tip: tip
) -> list[Leak]:
    """Leaks in the order to mend them, each judged with the earlier ones mended.

    `check` may correct a tip's figures, or refuse the tip by returning None.
    """
    tips: list[Leak] = []
    mended = grids
    while len(tips) < _MOST_TIPS:
        advised = {(tip.spot, tip.rank, tip.bank) for tip in tips}
        for leak in _leaks(rules, mended, advised):
            if leak.cost < SMALLEST_GAIN:
                continue
            # A tip describes what the bot does, and not what an earlier tip told it to do.
            habits = grids[leak.entries(rules)]
            habit = float(habits[0]) if leak.bank else leak.probability
            if abs(habit - leak.better) < _ALIKE or np.abs(habits - habit).max() > _ALIKE:
                continue
            if tip := check(replace(leak, probability=habit)):
                tips.append(tip)
                mended = tip.mend(rules, mended)
                break
        else:
            break
    return tips


def _leaks(
    rules: Rules, grids: Array, skipped: Container[tuple[Spot, str, int | None]] = ()
) -> list[Leak]:
    """The last chip changes what is right, so those two banks are also tried on their own."""
    counter, values = match.counter_strategy(rules, grids)
    worst_case, found = 1 - match.at_start(rules, values), []
    for spot, rank in product(SPOTS, rules.deck):
        to_beat = _WORTH_A_MENTION
        habits = grids[:, ROW[spot], rules.deck.ranks.index(rank)]
        for bank in (None, *sorted({1, rules.banks[-1]})):
            if (spot, rank, bank) in skipped:
                continue
            at = (bank or rules.bank) - 1
            now = float(habits[at])
            # These are the banks that play as this one does. Others may differ on purpose.
            alike = tuple(other for other in rules.banks if abs(habits[other - 1] - now) < _ALIKE)
            banks = (bank,) if bank else alike if len(alike) < len(habits) else ()
            unchanged = Leak(spot, rank, bank, now, now, 0, 0, worst_case, banks)
            leak = _climb(rules, grids, unchanged, counter)
            if (cost := leak.reaches - worst_case) > to_beat:
                before, after = (
                    exploitability(rules.deck, table_of(grid[at], rules.deck))
                    for grid in (grids, leak.mend(rules, grids))
                )
                found.append(replace(leak, cost=cost, chips=before - after))
                to_beat += cost if bank is None else 0
    return sorted(found, key=lambda leak: -leak.cost)


def _climb(rules: Rules, grids: Array, leak: Leak, counter: Array) -> Leak:
    """The leak with the best value for its entry. The worst case has one peak along the entry."""
    now, best = leak.probability, leak
    for values in (_CANDIDATES[now < _CANDIDATES], _CANDIDATES[now > _CANDIDATES][::-1]):
        for value in values[np.abs(values - now) > 1e-4].tolist():
            trial, to_beat = replace(leak, better=value).mend(rules, grids), best.reaches + 1e-7
            # Today's counter-strategy is a quick upper bound.
            if match.at_start(rules, match.values_between(rules, trial, counter)) < to_beat:
                break
            reaches = match.at_start(rules, match.worst_case_values(rules, trial))
            if reaches < to_beat:
                break
            best = replace(leak, better=value, reaches=reaches)
    return best
