"""What a network is shown of a decision. The opponent's card is never part of it."""

import numpy as np
from numpy.typing import NDArray

from kuhnbot.game import SPOTS, Move, Rules, Spot

ACTIONS = tuple(Move)
_LONGEST_HISTORY = max(len(spot.history) for spot in SPOTS)


def observation(
    rules: Rules, rank: str, spot: Spot, bank: int | None = None
) -> NDArray[np.float32]:
    """One-hot codes of the card, each earlier move and, if it is given, our own bank."""
    history = [*spot.history, *[None] * _LONGEST_HISTORY][:_LONGEST_HISTORY]
    flags = [rank == other for other in rules.deck]
    flags += [move is made for made in history for move in Spot.OPEN.moves]
    if bank is not None:
        flags += [bank == other for other in rules.banks]
    return np.array(flags, np.float32)


def action_mask(spot: Spot) -> NDArray[np.int8]:
    return np.array([action in spot.moves for action in ACTIONS], np.int8)
