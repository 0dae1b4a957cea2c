"""Find a policy's leaks, and say what to change.

The *target* is one simple policy that is hard to beat. A *leak* is an entry in which a policy
differs from the target. A *tip* is a leak in a list of changes that are to be made in order. All
tips lead to the same target, so a later tip never reverses an earlier one.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby, product, takewhile
from typing import Any

import numpy as np

from kuhnbot.game import SPOTS, Rules, Spot
from kuhnbot.policy import Policy
from kuhnbot.solver import match
from kuhnbot.solver.equilibrium import hand_equilibrium, match_equilibrium
from kuhnbot.solver.hand import exploitability
from kuhnbot.solver.sequences import ROW, Array, table_of

SMALLEST_GAIN = 0.001  # A gain below this might not show in the printed figures.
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
    """The worst-case win rate that mending it gains. Some leaks cost only together with others."""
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
        cost = f"costs {100 * self.cost:.1f} points of win rate"
        if self.cost < SMALLEST_GAIN / 2:
            cost = "this matters together with the next tips"
        advice = f"try {move} {self.better:.0%}"
        if self.better > self.probability > 0:  # The habit is then told by the other move.
            advice += f" of the time in place of {self.probability:.0%}"
        return f"{self._when()}{habit} {now:.0%} of the time: {cost}; {advice}"

    def _when(self) -> str:
        if self.bank == 1:
            return "with its last chip, "
        if self.bank is not None:
            return "one chip from winning, "
        return f"with a bank of {_in_words(self.banks)}, " if self.banks else ""


def _in_words(banks: Sequence[int]) -> str:
    """Write 2, 3, 4, 7 as "2 to 4 or 7"."""
    spans = []
    for _, numbered in groupby(enumerate(banks), key=lambda pair: pair[1] - pair[0]):
        span = [bank for _, bank in numbered]
        spans.append(f"{span[0]} to {span[-1]}" if len(span) > 1 else str(span[0]))
    return " or ".join(spans)


@cache
def target_policy(rules: Rules) -> Policy:
    """Return the hand's equilibrium, with the match's own tables where a player has one chip.

    The match's equilibrium wins about one point more, but needs another table for every bank.
    """
    best = match_equilibrium(rules)
    by_bank = {bank: best.table_at(bank) for bank in (1, rules.banks[-1])}
    return Policy(rules.deck, hand_equilibrium(rules.deck).table, by_bank, rules.bank)


def find_leaks(rules: Rules, policy: Policy) -> list[Leak]:
    """List the leaks, worst first. Each is judged alone, so their costs do not add up."""
    grids = match.grids_of(policy, rules)
    leaks = _judged(rules, grids, _differences(rules, grids))
    return [leak for leak in leaks if leak.cost >= SMALLEST_GAIN]


def plan_tips(
    rules: Rules, grids: Array, check: Callable[[Leak], Leak | None] = lambda leak: leak
) -> list[Leak]:
    """List leaks in the order to mend them, each judged with the earlier ones mended.

    `check` may correct a leak's habit, or refuse the leak by returning None.
    """
    start = _worst_case(rules, grids)
    left = [leak for found in _differences(rules, grids) if (leak := check(found))]
    tips = []
    while left:
        best, *left = _judged(rules, grids, left)
        tips.append(best)
        grids = best.mend(rules, grids)
    return worth_taking(tips, start)


def worth_taking(tips: list[Leak], start: float) -> list[Leak]:
    """Stop before a tip that lowers the worst case. Leave out the last ones that add nothing."""
    tips = list(takewhile(lambda tip: tip.cost > -SMALLEST_GAIN / 2, tips))
    worst_cases = [start, *(tip.reaches for tip in tips)]
    enough = max(worst_cases) - SMALLEST_GAIN
    return tips[: next(count for count, reached in enumerate(worst_cases) if reached >= enough)]


def _differences(rules: Rules, grids: Array) -> list[Leak]:
    """List where the grids differ from the target. Banks that need the same change are one leak."""
    target, ends = match.grids_of(target_policy(rules), rules), {1, rules.banks[-1]}
    leaks = []
    for spot, rank in product(SPOTS, rules.deck):
        entry = ..., ROW[spot], rules.deck.ranks.index(rank)
        habits, wanted = grids[entry], target[entry].round(6)
        groups = defaultdict(list)
        for bank, habit, better in zip(rules.banks, habits, wanted.tolist(), strict=True):
            if abs(habit - better) >= _ALIKE:
                has_own_rule = bank in ends and abs(habit - habits[rules.bank - 1]) >= _ALIKE
                groups[better, habit > better, bank if has_own_rule else None].append(bank)
        for (better, _, _), banks in groups.items():
            now = float(np.mean([habits[bank - 1] for bank in banks]))
            only = banks[0] if len(banks) == 1 and banks[0] in ends else None
            some = tuple(banks) if len(banks) < len(rules.banks) else ()
            leaks.append(
                Leak(spot, rank, only, now, better, cost=0, chips=0, reaches=0, banks=some)
            )
    return leaks


def _judged(rules: Rules, grids: Array, leaks: list[Leak]) -> list[Leak]:
    """Work out what mending each leak alone would gain, and put the worst leak first."""

    def chips_lost(grids: Array, leak: Leak) -> float:
        grid = grids[(leak.bank or rules.bank) - 1]
        return exploitability(rules.deck, table_of(grid, rules.deck))

    start, judged = _worst_case(rules, grids), []
    for leak in leaks:
        mended = leak.mend(rules, grids)
        reaches = _worst_case(rules, mended)
        chips = chips_lost(grids, leak) - chips_lost(mended, leak)
        judged.append(replace(leak, cost=reaches - start, chips=chips, reaches=reaches))
    return sorted(judged, key=lambda leak: -round(leak.cost, 9))


def _worst_case(rules: Rules, grids: Array) -> float:
    return match.at_start(rules, match.worst_case_values(rules, grids))
