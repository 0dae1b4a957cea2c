"""Work out what the hands that a player saw say about the opponent's table."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from kuhnbot.game import SPOTS, Deck, HandResult, Moves, decisions
from kuhnbot.solver.sequences import ROW, Array

_PRIOR_HANDS = 0.2  # Made-up hands for each move, so that a spot never seen comes out at one half.
_MAX_ROUNDS = 5000


class Sighting(NamedTuple):
    """The opponent's side of one hand."""

    seat: int
    moves: Moves
    cards: tuple[int, ...]
    """The cards, by index, that the opponent may have held. A fold leaves several."""

    @staticmethod
    @lru_cache(4096)
    def of(hand: HandResult, deck: Deck) -> "Sighting":
        """Return what one of our hands showed of the opponent."""
        shown = hand.opponent_card in deck.ranks
        cards = tuple(
            index
            for index, rank in enumerate(deck.ranks)
            if (rank == hand.opponent_card if shown else rank != hand.card)
        )
        return Sighting(1 - hand.standing.seat, hand.moves, cards)

    def choices(self) -> list[tuple[int, bool]]:
        """List the opponent's decisions: the row in a grid, and whether it bet or called."""
        return [
            (ROW[spot], move is spot.aggressive)
            for spot, move in decisions(self.moves)
            if spot.seat == self.seat
        ]

    def likelihood(self, grids: Array) -> Array:
        """Return the chance that each grid makes these moves. The last axis is `self.cards`."""
        chance = np.ones((*grids.shape[:-2], len(self.cards)))
        for row, aggressive in self.choices():
            confidence = grids[..., row, self.cards]
            chance *= confidence if aggressive else 1 - confidence
        return chance


def fit_grid(deck: Deck, sightings: Mapping[Sighting, int]) -> tuple[Array, Array]:
    """Return the likeliest grid for some counted sightings, and the decisions behind each entry.

    Expectation-maximization shares each hidden hand among the cards that it could have been.
    Counting showdowns alone would be biased: it never sees a fold.
    """
    grid = np.full((len(SPOTS), len(deck)), 0.5)
    for _ in range(_MAX_ROUNDS):
        counts = np.zeros((2, *grid.shape))
        for sighting, times in sightings.items():
            chance = sighting.likelihood(grid)
            for row, aggressive in sighting.choices():
                counts[int(aggressive), row, sighting.cards] += times * chance / chance.sum()
        seen = counts.sum(axis=0)
        previous, grid = grid, (counts[1] + _PRIOR_HANDS) / (seen + 2 * _PRIOR_HANDS)
        if np.abs(grid - previous).max() < 1e-6:
            break
    return grid, seen
