"""Compute the equilibria of a hand and of a match.

If there are several, the one that does best against `random` is chosen.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from kuhnbot.game import SEATS, SPOTS, Deck, Rules
from kuhnbot.policy import Policy
from kuhnbot.solver import match
from kuhnbot.solver.hand import chip_scores
from kuhnbot.solver.program import HandProgram
from kuhnbot.solver.sequences import (
    Array,
    favouring_bets,
    greedy_grid,
    grid_from,
    payoff_matrix,
    table_of,
)

_DECIMALS = 8  # Drops the solver's rounding errors, so that "never" is exactly 0.


def _tidy_grid(plans: Array, scores: Array) -> Array:
    """Turn both seats' plans into one grid, without rounding errors.

    A spot that the plans never reach can still come up after a misread. There, the grid makes the
    move with the higher score.
    """
    unreached = greedy_grid(dict(enumerate(scores)))
    return np.abs(grid_from(dict(enumerate(plans.round(_DECIMALS))), unreached).round(_DECIMALS))


@cache
def hand_equilibrium(deck: Deck) -> Policy:
    """Return a table that loses no chips on average, against any opponent."""
    random = np.full((len(SPOTS), len(deck)), 0.5)
    scores = np.array([chip_scores(deck, seat, random) for seat in SEATS])
    programs = [HandProgram(payoff_matrix(deck, seat), seat) for seat in SEATS]
    plans = [programs[seat].best(scores[seat], programs[seat].safest()[1]) for seat in SEATS]
    return Policy(deck, table_of(_tidy_grid(np.array(plans), scores), deck))


@dataclass(frozen=True)
class Stage:
    """One hand of a match, in which each outcome is worth the value of the state that follows.

    `plan` is an equilibrium plan for that hand, and `value` is the win rate that it guarantees.
    """

    matrix: Array
    program: HandProgram
    plan: Array
    value: float


def _stages(rules: Rules, values: Array) -> list[list[Stage]]:
    def stage(seat: int, worth: Array) -> Stage:
        matrix = payoff_matrix(rules.deck, seat, worth)
        program = HandProgram(matrix, seat)
        return Stage(matrix, program, *program.safest())

    worth = match.outcome_worth(rules, values)
    return [[stage(seat, outcomes) for outcomes in worth[seat]] for seat in SEATS]


@cache
def match_values(rules: Rules) -> Array:
    """Return the win rate under best play from each state, with the axes (seat, bank - 1).

    The method is Pollatschek and Avi-Itzhak's (1969): solve each hand for the values so far, and
    let that policy play itself to get the next values. It takes about five rounds. It need not
    converge in every game, so the tests check its result against the best counter-strategy.
    """

    def improve(values: Array) -> Array:
        plans = [np.array([stage.plan for stage in row]) for row in _stages(rules, values)]
        return grid_from(dict(enumerate(plans)))

    _, values = match.iterate_policy(
        rules, improve, lambda grids: match.values_between(rules, grids, grids)
    )
    return values


@cache
def match_stages(rules: Rules) -> list[list[Stage]]:
    """Return the stage at each (seat, bank - 1), given best play from then on."""
    return _stages(rules, match_values(rules))


@cache
def match_equilibrium(rules: Rules) -> Policy:
    """Return a policy that wins at least half of its matches, against any opponent."""
    stages = match_stages(rules)
    random = np.full((len(rules.banks), len(SPOTS), len(rules.deck)), 0.5)

    def improve(values: Array) -> Array:
        scores = favouring_bets(match.match_scores(rules, random, values))
        plans = [
            [stage.program.best(scores[seat, at], stage.value) for at, stage in enumerate(row)]
            for seat, row in enumerate(stages)
        ]
        return _tidy_grid(np.array(plans), scores)

    grids, _ = match.iterate_policy(
        rules, improve, lambda grids: match.values_between(rules, grids, random)
    )
    return match.policy_of(grids, rules)
