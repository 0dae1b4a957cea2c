"""Where a policy gives matches away, in words that say what to change."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kuhnbot.game import SPOTS, Rules, Spot
from kuhnbot.policy import Policy
from kuhnbot.solver import match
from kuhnbot.solver.hand import exploitability
from kuhnbot.solver.sequences import ROW, Array, table_of

_CANDIDATES = np.union1d(np.linspace(0, 1, 11), [0.25, 1 / 3, 2 / 3, 0.75])
_WORTH_A_MENTION = 5e-4

_HABITS = {
    Spot.OPEN: ("checks {} as the opener", "bets {} as the opener"),
    Spot.AFTER_CHECK: ("checks {} back", "bets {} after a check"),
    Spot.FACING_BET: ("folds {} to a bet", "calls a bet with {}"),
    Spot.FACING_CHECK_BET: ("checks {} and then folds", "checks {} and then calls"),
}


@dataclass(frozen=True)
class Leak:
    """One entry, and what changing it alone would gain. The costs of leaks do not add up."""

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


def find_leaks(rules: Rules, policy: Policy) -> list[Leak]:
    """The leaks, worst first."""
    grids = match.grids_of(policy, rules)
    worst_case = _worst_case(rules, grids)
    leaks = [
        leak
        for spot in SPOTS
        for rank in rules.deck
        for leak in _leaks_at(rules, grids, worst_case, spot, rank)
    ]
    return sorted(leaks, key=lambda leak: -leak.cost)


def _worst_case(rules: Rules, grids: Array) -> float:
    return match.at_start(rules, match.worst_case_values(rules, grids))


def _leaks_at(
    rules: Rules, grids: Array, worst_case: float, spot: Spot, rank: str
) -> Iterator[Leak]:
    """The last chip changes what is right, so those two banks are also tried on their own."""
    entry = ROW[spot], rules.deck.ranks.index(rank)
    to_beat = _WORTH_A_MENTION
    for bank in (None, *sorted({1, rules.banks[-1]})):
        at = (bank or rules.bank) - 1
        # The banks that play as this one does. Others may differ on purpose.
        alike = np.abs(grids[:, *entry] - grids[at, *entry]) < 0.02
        trials = np.repeat(grids[np.newaxis], len(_CANDIDATES), axis=0)
        trials[:, [at] if bank else alike, *entry] = _CANDIDATES[:, np.newaxis]
        gains = np.array([_worst_case(rules, trial) for trial in trials]) - worst_case
        now = float(grids[at, *entry])
        best = int(np.argmax(gains - 1e-6 * np.abs(_CANDIDATES - now)))
        if gains[best] > to_beat:
            before, after = (
                exploitability(rules.deck, table_of(grid[at], rules.deck))
                for grid in (grids, trials[best])
            )
            better, cost = float(_CANDIDATES[best]), float(gains[best])
            yield Leak(spot, rank, bank, now, better, cost, before - after)
            if bank is None:
                to_beat += cost
