"""Turn a decision into a network's input. The opponent's card is never part of it."""

import numpy as np
from numpy.typing import NDArray

from kuhnbot.game import SPOTS, Move, Rules, Spot

ACTIONS = tuple(Move)
_LONGEST_HISTORY = max(len(spot.history) for spot in SPOTS)


def observation(
    rules: Rules, rank: str, spot: Spot, bank: int | None = None
) -> NDArray[np.float32]:
    """Return one-hot codes of the card, of each earlier move and, if it is given, of our bank."""
    moves_not_made = [None] * (_LONGEST_HISTORY - len(spot.history))
    flags = [rank == other for other in rules.deck]
    for made in [*spot.history, *moves_not_made]:
        # A move that comes before a decision is a check or a bet, like an opening move.
        flags += [move is made for move in Spot.OPEN.moves]
    if bank is not None:
        flags += [bank == other for other in rules.banks]
    return np.array(flags, np.float32)


def action_mask(spot: Spot) -> NDArray[np.int8]:
    """Return 1 for each of ACTIONS that is legal at this spot, and 0 for the others."""
    return np.array([action in spot.moves for action in ACTIONS], np.int8)
