"""Find a policy's leaks, and say what to change.

A *leak* is an entry of a table that lowers the worst-case win rate. A *tip* is a leak in a list of
changes that are to be made in order.
"""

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
    Spot.OPEN: ("checks {} in the first seat", "bets {} in the first seat"),
    Spot.AFTER_CHECK: ("checks with {} after a check", "bets {} after a check"),
    Spot.FACING_BET: ("folds {} to a bet", "calls a bet with {}"),
    Spot.FACING_CHECK_BET: ("checks {} and then folds", "checks {} and then calls"),
}


@dataclass(frozen=True)
class Leak:
    """One entry of a table, and what changing it would gain."""

    spot: Spot
    rank: str
    bank: int | None
    """The one bank at which it matters, or None for all."""
    probability: float
    """How often the bot bets or calls there now."""
    better: float
    """How often it should."""
    cost: float
    """The worst-case win rate that the leak costs."""
    chips: float
    """The exploitability that it adds, at `bank` or else at the starting bank."""
    reaches: float
    """The worst-case win rate once it is mended."""
    banks: tuple[int, ...] = ()
    """The banks at which the bot has this habit, or nothing if it has it at all of them."""

    def entries(self, rules: Rules) -> tuple[Any, ...]:
        """Return the index of its entries in an array that ends in (bank - 1, spot, card)."""
        rows = [bank - 1 for bank in self.banks or rules.banks]
        return ..., rows, ROW[self.spot], rules.deck.ranks.index(self.rank)

    def mend(self, rules: Rules, grids: Array) -> Array:
        """Return a copy of the grids, with the better probability in this leak's entries."""
        mended = grids.copy()
        mended[self.entries(rules)] = self.better
        return mended

    def __str__(self) -> str:
        too_often = self.probability > self.better
        now = self.probability if too_often else 1 - self.probability
        move = "calling" if self.spot.facing_a_bet else "betting"
        passive_habit, aggressive_habit = _HABITS[self.spot]
        habit = (aggressive_habit if too_often else passive_habit).format(self.rank)
        return (
            f"{self._when()}{habit} {now:.0%} of the time: "
            f"costs {100 * self.cost:.1f} points of win rate; try {move} {self.better:.0%}"
        )

    def _when(self) -> str:
        if self.bank == 1:
            return "with its last chip, "
        if self.bank is not None:
            return "one chip from winning, "
        return f"with a bank of {_in_words(self.banks)}, " if self.banks else ""


def _in_words(banks: Sequence[int]) -> str:
    """Write 2, 3, 4, 7 as "2 to 4 or 7"."""
    runs = []
    for _, numbered in groupby(enumerate(banks), key=lambda pair: pair[1] - pair[0]):
        run = [bank for _, bank in numbered]
        runs.append(f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]))
    return " or ".join(runs)


def find_leaks(rules: Rules, policy: Policy) -> list[Leak]:
    """List the leaks, worst first. Each is judged alone, so their costs do not add up."""
    return _leaks(rules, match.grids_of(policy, rules))


def plan_tips(
    rules: Rules, grids: Array, check: Callable[[Leak], Leak | None] = lambda tip: tip
) -> list[Leak]:
    """List leaks in the order to mend them, each judged with the earlier ones mended.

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
    """Try to improve each entry, and list those that can be improved, worst first.

    The right move changes when either player has only one chip. So the lowest and the highest bank
    are also tried on their own.
    """
    counter, values = match.counter_strategy(rules, grids)
    worst_case = 1 - match.at_start(rules, values)
    found = []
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
            if bank:
                banks: tuple[int, ...] = (bank,)
            else:
                banks = alike if len(alike) < len(habits) else ()
            unchanged = Leak(
                spot, rank, bank, now, better=now, cost=0, chips=0, reaches=worst_case, banks=banks
            )
            leak = _climb(rules, grids, unchanged, counter)
            if (cost := leak.reaches - worst_case) > to_beat:
                before, after = (
                    exploitability(rules.deck, table_of(grid[at], rules.deck))
                    for grid in (grids, leak.mend(rules, grids))
                )
                found.append(replace(leak, cost=cost, chips=before - after))
                if bank is None:  # A leak at one bank must then gain more than this one does.
                    to_beat += cost
    return sorted(found, key=lambda leak: -leak.cost)


def _climb(rules: Rules, grids: Array, leak: Leak, counter: Array) -> Leak:
    """Return the leak with the best probability for its entry.

    The worst case has only one peak along an entry, so each direction ends at the first step down.
    """
    now, best = leak.probability, leak
    for values in (_CANDIDATES[now < _CANDIDATES], _CANDIDATES[now > _CANDIDATES][::-1]):
        for value in values[np.abs(values - now) > 1e-4].tolist():
            trial = replace(leak, better=value).mend(rules, grids)
            to_beat = best.reaches + 1e-7
            # The win rate against the old counter-strategy is a quick upper bound.
            if match.at_start(rules, match.values_between(rules, trial, counter)) < to_beat:
                break
            reaches = match.at_start(rules, match.worst_case_values(rules, trial))
            if reaches < to_beat:
                break
            best = replace(leak, better=value, reaches=reaches)
    return best
