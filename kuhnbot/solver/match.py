"""Compute exact win rates. A match is a Markov chain over (seat, bank), with a hand as a step.

*Values* are arrays with the axes (seat, bank - 1). They hold the chance to win the match from each
state. *Grids* are one grid for each of a player's own banks.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from kuhnbot.game import SEATS, Rules
from kuhnbot.policy import Policy
from kuhnbot.solver.sequences import (
    OUTCOMES,
    Array,
    contract,
    greedy_grid,
    grid_of,
    outcome_odds,
    plan_of,
    table_of,
)
from kuhnbot.support.errors import InputError

MAX_BANK = 50

# Two players who always bet and always fold pass one chip back and forth for ever. Ending each
# hand in a draw with this probability counts that as half a win, and moves nothing else visibly.
_DRAW_CHANCE = 1e-11
_CONVERGED = 1e-11
_MAX_ROUNDS = 200


def check_bank(rules: Rules) -> None:
    """Raise InputError if the starting bank is too large for the solver."""
    if rules.bank > MAX_BANK:
        raise InputError(f"The solver handles starting banks up to {MAX_BANK}, not {rules.bank}.")


@cache
def _successors(rules: Rules) -> NDArray[np.intp]:
    """Return the state that follows each (seat, bank - 1, outcome).

    A state is an index into the flattened values, after which come "lost" and then "won".
    """
    check_bank(rules)
    banks = len(rules.banks)

    def index(seat: int, bank: int, chips: int) -> int:
        after = rules.situation(bank, seat).after(chips)
        if after.is_over:
            return 2 * banks + int(after.is_won)
        return after.seat * banks + after.bank - 1

    return np.array(
        [[[index(s, bank, chips) for chips in OUTCOMES] for bank in rules.banks] for s in SEATS]
    )


def outcome_worth(rules: Rules, values: Array) -> Array:
    """Return the value of the state that follows each (seat, bank - 1, outcome)."""
    return np.append(values, [0.0, 1.0])[_successors(rules)]


def grids_of(policy: Policy, rules: Rules) -> Array:
    """Return a policy's grid for each bank. In reverse, they line up with the opponent's banks."""
    return np.array([grid_of(policy.table_at(bank)) for bank in rules.banks])


def policy_of(grids: Array, rules: Rules) -> Policy:
    """Convert one grid for each bank to a policy."""
    return Policy.of_banks(rules, lambda bank: table_of(grids[bank - 1], rules.deck))


def _odds_against(rules: Rules, opponent: Array) -> Array:
    """Return each outcome's chance, with the axes (seat, bank - 1, outcome, card, sequence)."""
    return np.array(
        [
            contract("ocsdt,bdt->bocs", outcome_odds(rules.deck, s), plan_of(opponent[::-1], 1 - s))
            for s in SEATS
        ]
    )


def match_scores(rules: Rules, opponent: Array, values: Array) -> Array:
    """Return our scores against `opponent`, with the axes (seat, bank - 1, card, sequence).

    Each outcome is worth the value of the state that it leads to.
    """
    worth = outcome_worth(rules, values)
    return contract("pbo,pbocs->pbcs", worth, _odds_against(rules, opponent))


def values_between(rules: Rules, grids: Array, opponent: Array) -> Array:
    """Return the values of playing `grids` against `opponent`."""
    successors = _successors(rules).reshape(-1, len(OUTCOMES))
    plans = np.array([plan_of(grids, seat) for seat in SEATS])
    odds = contract("pbcs,pbocs->pbo", plans, _odds_against(rules, opponent))
    states = len(successors)
    steps = np.zeros((states, states + 2))
    np.add.at(steps, (np.arange(states)[:, None], successors), odds.reshape(states, -1))
    steps *= 1 - _DRAW_CHANCE
    # The lead is the chance to win minus the chance to lose, so a draw counts as half a win.
    lead_at_once, banks = steps[:, -1] - steps[:, -2], len(rules.banks)
    # The seats alternate, so it is enough to solve for one seat, two hands at a time. NumPy would
    # solve for both with several threads, which is a hundred times slower on a busy machine.
    there, back = steps[:banks, banks:states], steps[banks:, :banks]
    first = np.linalg.solve(
        np.eye(banks) - contract("ij,jk->ik", there, back),
        lead_at_once[:banks] + contract("ij,j->i", there, lead_at_once[banks:]),
    ).astype(float)
    second = lead_at_once[banks:] + contract("ij,j->i", back, first)
    values: Array = np.clip((1 + np.array([first, second])) / 2, 0, 1)
    return values


def iterate_policy(
    rules: Rules, improve: Callable[[Array], Array], evaluate: Callable[[Array], Array]
) -> tuple[Array, Array]:
    """Return the grids and the values on which policy iteration converges.

    `improve` gives the best grids for some values, and `evaluate` gives the values of some grids.
    """
    values = np.array([[bank / (2 * rules.bank) for bank in rules.banks]] * len(SEATS))
    for _ in range(_MAX_ROUNDS):
        grids = improve(values)
        previous, values = values, evaluate(grids)
        if np.abs(values - previous).max() < _CONVERGED:
            break
    return grids, values


def counter_strategy(rules: Rules, opponent: Array) -> tuple[Array, Array]:
    """Return the grids that win the most matches against `opponent`, and their values."""
    return iterate_policy(
        rules,
        lambda values: greedy_grid(dict(enumerate(match_scores(rules, opponent, values)))),
        lambda grids: values_between(rules, grids, opponent),
    )


def worst_case_values(rules: Rules, grids: Array) -> Array:
    """Return the values of playing `grids` against their best counter-strategy."""
    return 1 - counter_strategy(rules, grids)[1][::-1, ::-1]


def at_start(rules: Rules, values: Array) -> float:
    """Return the win rate from equal banks and a random first seat."""
    return float(values[:, rules.bank - 1].mean())


def win_rate(rules: Rules, policy: Policy, opponent: Policy) -> float:
    """Return the share of matches that `policy` wins against `opponent`."""
    return at_start(
        rules, values_between(rules, grids_of(policy, rules), grids_of(opponent, rules))
    )


def worst_case_win_rate(rules: Rules, policy: Policy) -> float:
    """Return the win rate against the best counter-strategy, which may depend on the banks."""
    return at_start(rules, worst_case_values(rules, grids_of(policy, rules)))


def best_counter(rules: Rules, policy: Policy) -> Policy:
    """Return the policy that wins the most matches against `policy`."""
    return policy_of(counter_strategy(rules, grids_of(policy, rules))[0], rules)
