"""A hand in sequence form (von Stengel, 1996), in which its value is bilinear.

A seat has two spots with two moves each, so four *sequences* for each card. The arrays are:

- grid, (..., spot, card): a table of probabilities to bet or call.
- plan, (..., card, sequence): the probability that a seat's own choices follow each sequence.
- scores, (..., card, sequence): what a seat collects from the hands that end with each of its
  sequences, weighted by the deal and the opponent's plan. A plan is worth `(plan * scores).sum()`.
"""

from collections.abc import Mapping
from functools import cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from kuhnbot.game import ENDINGS, SEATS, SPOTS, Deck, Move, Moves, Spot, chips_won, decisions
from kuhnbot.policy import Table, tabulate

Array: TypeAlias = NDArray[np.float64]

OUTCOMES = (-2, -1, 1, 2)
"""The chips that a player can win in one hand."""
CHIPS = np.array(OUTCOMES, np.float64)
SEQUENCES = 4

SPOTS_OF = tuple(tuple(spot for spot in SPOTS if spot.seat == seat) for seat in SEATS)
"""The two spots of each seat."""
ROW = {spot: row for row, spot in enumerate(SPOTS)}
"""Each spot's row in a grid."""


def contract(subscripts: str, *arrays: Array) -> Array:
    """Call `np.einsum`. `@` would start BLAS threads, which stall on a busy machine."""
    result: Array = np.einsum(subscripts, *arrays)
    return result


def sequence(spot: Spot, move: Move) -> int:
    """Return the number of the sequence that ends with this move at this spot."""
    return 2 * SPOTS_OF[spot.seat].index(spot) + (move is spot.aggressive)


@cache
def last_sequence(moves: Moves, seat: int) -> int | None:
    """Return the sequence of a seat's latest move, or None if it has not moved."""
    own = [sequence(spot, move) for spot, move in decisions(moves) if spot.seat == seat]
    return own[-1] if own else None


CHOICES = {spot: (sequence(spot, spot.passive), sequence(spot, spot.aggressive)) for spot in SPOTS}
"""Each spot's passive and aggressive sequence."""
PARENT = {spot: last_sequence(spot.history, spot.seat) for spot in SPOTS}
"""The mover's own sequence that leads to each spot, or None if this is its first move."""

_NUDGE = 1e-8 * np.isin(range(SEQUENCES), [aggressive for _, aggressive in CHOICES.values()])


def grid_of(table: Table) -> Array:
    """Convert a table to a grid."""
    return np.array([list(table[spot].values()) for spot in SPOTS])


def table_of(grid: Array, deck: Deck) -> Table:
    """Convert a grid to a table."""
    return tabulate(deck, lambda spot, rank: grid[ROW[spot], deck.ranks.index(rank)])


@cache
def outcome_odds(deck: Deck, seat: int) -> Array:
    """Return the chance of the deal, wherever two sequences lead to an outcome, and else zero.

    The axes are (outcome, card, sequence, opponent's card, opponent's sequence).
    """
    odds = np.zeros((len(OUTCOMES), len(deck), SEQUENCES, len(deck), SEQUENCES))
    for cards in deck.deals:
        own, other = deck.ranks.index(cards[seat]), deck.ranks.index(cards[1 - seat])
        for ending in ENDINGS:
            outcome = OUTCOMES.index(chips_won(ending, cards, seat))
            ours, theirs = last_sequence(ending, seat), last_sequence(ending, 1 - seat)
            odds[outcome, own, ours, other, theirs] += 1 / len(deck.deals)
    return odds


def payoff_matrix(deck: Deck, seat: int, worth: Array = CHIPS) -> Array:
    """Return a seat's payoffs, given what each outcome is worth.

    The axes are (card, sequence, opponent's card, opponent's sequence).
    """
    return contract("o,ocsdt->csdt", worth, outcome_odds(deck, seat))


def scores_against(matrix: Array, opponent_plan: Array) -> Array:
    """Return a seat's scores, given its payoff matrix and the opponent's plan."""
    return contract("csdt,...dt->...cs", matrix, opponent_plan)


def plan_of(grid: Array, seat: int) -> Array:
    """Return the plan that a seat follows when it plays this grid."""
    plan = np.empty((*grid.shape[:-2], grid.shape[-1], SEQUENCES))
    for spot in SPOTS_OF[seat]:
        passive, aggressive = CHOICES[spot]
        reach = 1.0 if (parent := PARENT[spot]) is None else plan[..., parent]
        plan[..., aggressive] = reach * grid[..., ROW[spot], :]
        plan[..., passive] = reach - plan[..., aggressive]
    return plan


def grid_from(weights: Mapping[int, Array], default: Array | float = 0.5) -> Array:
    """Return the grid that splits each spot in proportion to each seat's weights for its sequences.

    That turns plans, sums of plans or positive regrets back into probabilities. `default` fills
    the spots that have no weight.
    """
    *batch, cards, _ = next(iter(weights.values())).shape
    grid = np.empty((*batch, len(SPOTS), cards))
    grid[...] = default
    for seat, weight in weights.items():
        for spot in SPOTS_OF[seat]:
            passive, aggressive = CHOICES[spot]
            total = weight[..., passive] + weight[..., aggressive]
            np.divide(weight[..., aggressive], total, out=grid[..., ROW[spot], :], where=total > 0)
    return grid


def advantages(scores: Array, seat: int, grid: Array | None = None) -> tuple[Array, Array]:
    """Return the value of playing `grid`, and how much more each sequence makes than its spot.

    Without a grid the seat plays a best response, so no advantage is above zero.
    """
    gains = scores.copy()
    value = np.zeros(scores.shape[:-1])
    for spot in reversed(SPOTS_OF[seat]):
        passive, aggressive = (gains[..., choice] for choice in CHOICES[spot])
        if grid is None:
            at_spot = np.maximum(passive, aggressive)
        else:
            at_spot = passive + grid[..., ROW[spot], :] * (aggressive - passive)
        passive -= at_spot
        aggressive -= at_spot
        if (parent := PARENT[spot]) is None:
            value += at_spot
        else:
            gains[..., parent] += at_spot
    return value.sum(axis=-1), gains


def favouring_bets(scores: Array) -> Array:
    """Break ties towards betting and calling. A card that was misread can then still win."""
    return scores + _NUDGE


def greedy_grid(scores: Mapping[int, Array]) -> Array:
    """Return the best response to each seat's scores. Tied moves share the probability."""
    best = {seat: advantages(score, seat)[1] >= 0 for seat, score in scores.items()}
    return grid_from({seat: chosen.astype(np.float64) for seat, chosen in best.items()})
