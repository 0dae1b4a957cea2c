"""Find the win rates of the best counter-strategy to each of thousands of tables at once.

This does what `match.counter_strategy` does, for tables that ignore the bank. It is right to about
three decimals, or to two for a table that is close to an equilibrium. The tables run along the last
axis of every array, so that each step is one long loop in NumPy.
"""

import numpy as np

from kuhnbot.game import SEATS, Deck, Rules
from kuhnbot.solver.sequences import (
    CHOICES,
    OUTCOMES,
    PARENT,
    SPOTS_OF,
    Array,
    contract,
    outcome_odds,
    plan_of,
)

_ROUNDS = 3
# Each hand costs this share of the win rate, so that a quick win is better than a slow one. Against
# a very weak table every plan wins, and rounding would otherwise choose plans that never end.
_COST_OF_A_HAND = 1e-9
# With the states in order of bank and then seat, a hand moves at most this many up or down.
_REACH = len(SEATS) * max(OUTCOMES) + 1


def odds_against_each(deck: Deck, grids: Array) -> list[Array]:
    """Return the chance of each outcome against each table, if we follow a given sequence.

    There is one array for each of our seats, with the axes (outcome, card, sequence, table).
    """
    plans = [np.moveaxis(plan_of(grids, seat), 0, -1).copy() for seat in SEATS]
    return [contract("ocsdt,dtk->ocsk", outcome_odds(deck, s), plans[1 - s]) for s in SEATS]


def scores_at(odds: list[Array], values: Array, seat: int, bank: int) -> Array:
    """Return our scores in one state, with the axes (card, sequence, table).

    Each outcome is worth the value of the state that it leads to.
    """
    _, banks, tables = values.shape
    worth = np.empty((len(OUTCOMES), tables))
    for row, chips in zip(worth, OUTCOMES, strict=True):
        if 0 < bank + chips <= banks:
            row[:] = values[1 - seat, bank + chips - 1]
        else:  # The match is over.
            row[:] = 1 if chips > 0 else 0
    return contract("ok,ocsk->csk", worth, odds[seat])


def counter_values(rules: Rules, odds: list[Array]) -> Array:
    """Return the counter-strategies' win rates, with the axes (seat, bank - 1, table).

    No table may hold a probability of exactly 0 or 1.
    """
    seats, banks, tables = len(SEATS), len(rules.banks), odds[0].shape[-1]
    shares = np.array(rules.banks) / (2 * rules.bank)
    values = np.broadcast_to(shares[:, np.newaxis], (seats, banks, tables))
    steps = np.empty((banks * seats, 2 * _REACH + 1, tables))
    for _ in range(_ROUNDS):
        steps[...] = 0
        wins = np.zeros((banks * seats, tables))
        for state, (at, seat) in enumerate(np.ndindex(banks, seats)):
            plan = _best_plan(scores_at(odds, values, seat, at + 1), seat)
            chances = contract("csk,ocsk->ok", plan, odds[seat])
            for chips, chance in zip(OUTCOMES, chances, strict=True):
                if at + chips >= banks:
                    wins[state] += chance
                elif at + chips >= 0:
                    successor = seats * (at + chips) + 1 - seat
                    steps[state, _REACH + successor - state] = (1 - _COST_OF_A_HAND) * chance
        values = _solve_chain(steps, wins).reshape(banks, seats, tables).swapaxes(0, 1)
    return values


def _best_plan(scores: Array, seat: int) -> Array:
    """Return the plan with the highest score against each table. This overwrites `scores`."""
    plan = np.empty_like(scores)
    for spot in reversed(SPOTS_OF[seat]):
        passive, aggressive = CHOICES[spot]
        plan[:, aggressive] = scores[:, aggressive] >= scores[:, passive]
        plan[:, passive] = 1 - plan[:, aggressive]
        if (parent := PARENT[spot]) is not None:
            scores[:, parent] += np.maximum(scores[:, passive], scores[:, aggressive])
    for spot in SPOTS_OF[seat]:
        if (parent := PARENT[spot]) is not None:
            plan[:, CHOICES[spot]] *= plan[:, [parent]]
    return plan


def _solve_chain(steps: Array, wins: Array) -> Array:
    """Return each state's win rate. `steps[i, _REACH + d]` is the chance to go from i to i + d.

    This is Gaussian elimination within the band, and it overwrites its arguments. A dense solve
    would take time that is cubic in the bank.
    """
    states = len(wins)
    for state in range(states):
        leaves = 1 - steps[state, _REACH]
        ahead = steps[state, _REACH + 1 :]
        ahead /= leaves
        wins[state] /= leaves
        for gap in range(1, min(_REACH + 1, states - state)):
            row, back = steps[state + gap], _REACH - gap
            row[back + 1 : back + 1 + _REACH] += row[back] * ahead
            wins[state + gap] += row[back] * wins[state]
    for state in reversed(range(states)):
        later = wins[state + 1 : state + 1 + _REACH]
        wins[state] += contract("dk,dk->k", steps[state, _REACH + 1 :][: len(later)], later)
    return wins
