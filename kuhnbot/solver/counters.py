"""The win rates of the best counter-strategy to each of thousands of tables, solved at once.

This is `match.counter_strategy` for tables that ignore the bank, to about three decimals, or two
for a table that is close to an equilibrium. The tables run along the last axis of every array, so
that each step is one long loop in NumPy.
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
# With the states in order of bank and then seat, a hand moves at most this many up or down.
_REACH = len(SEATS) * max(OUTCOMES) + 1


def odds_against_each(deck: Deck, grids: Array) -> list[Array]:
    """For each of our seats, (outcome, card, sequence, table) -> its chance, if we play for it."""
    plans = [np.moveaxis(plan_of(grids, seat), 0, -1).copy() for seat in SEATS]
    return [contract("ocsdt,dtk->ocsk", outcome_odds(deck, s), plans[1 - s]) for s in SEATS]


def scores_at(odds: list[Array], values: Array, seat: int, bank: int) -> Array:
    """(card, sequence, table) -> scores, where each outcome is worth its next value."""
    _, banks, tables = values.shape
    worth = np.empty((len(OUTCOMES), tables))
    for row, chips in zip(worth, OUTCOMES, strict=True):
        row[:] = values[1 - seat, bank + chips - 1] if 0 < bank + chips <= banks else chips > 0
    return contract("ok,ocsk->csk", worth, odds[seat])


def counter_values(rules: Rules, odds: list[Array]) -> Array:
    """(seat, bank - 1, table) -> the win rate. No table may be certain of a move."""
    seats, banks, tables = len(SEATS), len(rules.banks), odds[0].shape[-1]
    shares = np.array(rules.banks) / (2 * rules.bank)
    values = np.broadcast_to(shares[:, np.newaxis], (seats, banks, tables))
    steps = np.empty((banks * seats, 2 * _REACH + 1, tables))
    for _ in range(_ROUNDS):
        steps[...], wins = 0, np.zeros((banks * seats, tables))
        for state, (at, seat) in enumerate(np.ndindex(banks, seats)):
            plan = _best_plan(scores_at(odds, values, seat, at + 1), seat)
            chances = contract("csk,ocsk->ok", plan, odds[seat])
            for chips, chance in zip(OUTCOMES, chances, strict=True):
                if at + chips >= banks:
                    wins[state] += chance
                elif at + chips >= 0:
                    successor = seats * (at + chips) + 1 - seat
                    steps[state, _REACH + successor - state] = chance
        values = _solve_chain(steps, wins).reshape(banks, seats, tables).swapaxes(0, 1)
    return values


def _best_plan(scores: Array, seat: int) -> Array:
    """Uses up `scores`."""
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
    """Each state's win rate, if `steps[i, _REACH + d]` is the chance to go from i to i + d.

    Gaussian elimination within the band, in place. A dense solve is cubic in the bank.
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
