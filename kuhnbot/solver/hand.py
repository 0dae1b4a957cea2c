"""Compute exact figures for a single hand, in chips."""

import numpy as np

from kuhnbot.game import SEATS, Deck
from kuhnbot.policy import Table
from kuhnbot.solver.sequences import (
    Array,
    advantages,
    greedy_grid,
    grid_of,
    payoff_matrix,
    plan_of,
    scores_against,
    table_of,
)


def chip_scores(deck: Deck, seat: int, opponent: Array) -> Array:
    """Return a seat's scores, in chips, against the opponent's grid."""
    return scores_against(payoff_matrix(deck, seat), plan_of(opponent, 1 - seat))


def hand_value(deck: Deck, first: Table, second: Table) -> float:
    """Return the chips that the first seat wins in an average hand."""
    return float(np.sum(plan_of(grid_of(first), 0) * chip_scores(deck, 0, grid_of(second))))


def best_response(deck: Deck, table: Table) -> Table:
    """Return the table that wins the most chips from `table`, in both seats."""
    grid = grid_of(table)
    return table_of(greedy_grid({seat: chip_scores(deck, seat, grid) for seat in SEATS}), deck)


def exploitability(deck: Deck, table: Table) -> float:
    """Return the chips that a best response wins in a hand, averaged over both seats.

    This is half of OpenSpiel's NashConv.
    """
    grid = grid_of(table)
    values = [advantages(chip_scores(deck, seat, grid), seat)[0] for seat in SEATS]
    return max(0.0, float(np.mean(values)))
