"""Estimate a seat's scores by sampling (Lanctot, Waugh, Zinkevich and Bowling, 2009)."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from kuhnbot.game import ENDINGS, SPOTS, Deck, chips_won, decisions
from kuhnbot.solver.sequences import (
    ROW,
    SEQUENCES,
    Array,
    contract,
    last_sequence,
    payoff_matrix,
    plan_of,
)

_EXPLORATION = 0.6


@cache
def _deals(deck: Deck) -> NDArray[np.intp]:
    return np.array([[deck.ranks.index(rank) for rank in cards] for cards in deck.deals])


@cache
def _chips(deck: Deck) -> Array:
    """Return the chips that the first seat wins, for each deal (row) and ending (column)."""
    return np.array(
        [[chips_won(ending, cards) for ending in ENDINGS] for cards in deck.deals], float
    )


def external_samples(
    deck: Deck, seat: int, grid: Array, count: int, rng: np.random.Generator
) -> tuple[NDArray[np.intp], Array]:
    """Sample the deal and the opponent's moves, and try all of our own.

    Return our card in each traversal, and the chips that each of our sequences collected.
    """
    ours, theirs = _deals(deck)[rng.integers(len(deck.deals), size=count)].T
    choices = rng.random((len(SPOTS), count)) < grid[:, theirs]
    their_plans = plan_of(choices.astype(np.float64), 1 - seat)
    chips = payoff_matrix(deck, seat)[ours, :, theirs] * len(deck.deals)
    return ours, contract("nst,nt->ns", chips, their_plans)


def external_scores(
    deck: Deck, seat: int, grid: Array, count: int, rng: np.random.Generator
) -> Array:
    """Estimate a seat's scores as the mean of `count` external samples."""
    cards, chips = external_samples(deck, seat, grid, count, rng)
    return np.array([np.bincount(cards, column, len(deck)) for column in chips.T]).T / count


def sample_hands(
    deck: Deck, grid: Array, count: int, rng: np.random.Generator
) -> tuple[NDArray[np.intp], NDArray[np.intp], Array]:
    """Play `count` hands of `grid` against itself.

    For each hand, return the cards by seat, the index of its ending, and the first seat's chips.
    """
    deals = rng.integers(len(deck.deals), size=count)
    cards = _deals(deck)[deals]
    bets = {spot: rng.random(count) < grid[ROW[spot], cards[:, spot.seat]] for spot in SPOTS}
    # A choice was drawn for every spot. A hand's ending is the one whose moves all agree with them.
    followed = [
        np.all(
            [bets[spot] == (move is spot.aggressive) for spot, move in decisions(ending)], axis=0
        )
        for ending in ENDINGS
    ]
    endings = np.argmax(followed, axis=0)
    return cards, endings, _chips(deck)[deals, endings]


def outcome_scores(
    deck: Deck, seat: int, grid: Array, count: int, rng: np.random.Generator
) -> Array:
    """Estimate a seat's scores from whole hands, in which it sometimes explores a random move.

    Each result is divided by the probability of the seat's own moves, which removes the bias.
    """
    is_ours = np.array([[spot.seat == seat] for spot in SPOTS])
    exploring = np.where(is_ours, _EXPLORATION / 2 + (1 - _EXPLORATION) * grid, grid)
    cards, endings, chips = sample_hands(deck, exploring, count, rng)
    sequences = np.array([last_sequence(ending, seat) for ending in ENDINGS])[endings]
    totals = np.bincount(cards[:, seat] * SEQUENCES + sequences, chips, len(deck) * SEQUENCES)
    sign = -1 if seat else 1
    return sign * totals.reshape(-1, SEQUENCES) / plan_of(exploring, seat) / count
