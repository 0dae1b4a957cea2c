"""Take the luck out of a score, after AIVAT (Burch, Schmid, Moravčík, Morrill and Bowling, 2018).

A *node* is a point in a match at which a player moves. Both players' tables are fitted to other
matches, which gives every node a *worth*: side 0's chance to win from there. A deal's luck is its
worth minus the mean worth of all deals. A random move's luck is its worth minus the worth that was
expected before it was drawn. Both kinds of luck average zero even if the fit is poor, as long as
no match is used for its own fit.
"""

from collections.abc import Sequence
from functools import cache
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kuhnbot.game import SEATS, SPOT_AFTER, SPOTS, Cards, Moves, Rules, Situation, chips_won
from kuhnbot.solver.match import MAX_BANK, outcome_worth, values_between
from kuhnbot.solver.sequences import OUTCOMES, ROW, Array

# In a fit, each of these counts as so many moves seen.
_STATED_WEIGHT = 30.0  # A probability that the player stated, which has no noise.
_POOLED_WEIGHT = 10.0  # What the player does at all banks together.
_EVEN_WEIGHT = 0.5  # A probability of one half, for an entry that was never seen.


class MirroredPair(NamedTuple):
    """Two matches with the same cards and swapped seats, with a column for each move in them.

    A node is a flat index into (side 0's seat, its bank - 1, deal, spot).
    """

    score: float
    """Side 0's mean score in these matches."""
    hands: int
    nodes: NDArray[np.intp]
    taken: Array
    """1 for a bet or a call, and otherwise 0."""
    expected: Array
    """The probability that the move was drawn with. Where that is unknown, it equals `taken`."""


@cache
def _entries(rules: Rules) -> NDArray[np.intp]:
    """Map each node to the entry that its mover uses.

    A node's axes are (seat, bank - 1, deal, spot). An entry is a flat index into
    (side, bank - 1, spot, card).
    """
    banks, deck = len(rules.banks), rules.deck
    seat, bank, deal, row = np.indices((len(SEATS), banks, len(deck.deals), len(SPOTS)))
    mover = np.array([spot.seat for spot in SPOTS])[row]
    side = mover ^ seat  # This is 0 if the mover is in side 0's seat, and otherwise 1.
    card = np.array([[deck.ranks.index(rank) for rank in cards] for cards in deck.deals])
    entry = side, np.where(side, banks - 1 - bank, bank), row, card[deal, mover]
    return np.asarray(np.ravel_multi_index(entry, (2, banks, len(SPOTS), len(deck))))


def count_moves(rules: Rules, mirrored_pairs: Sequence[MirroredPair]) -> Array:
    """Count these matches' moves. The axes are (kind of count, side, bank - 1, spot, card).

    The three kinds are: bets and calls; all moves; and moves drawn from a stated probability.
    """
    shape = 2, len(rules.banks), len(SPOTS), len(rules.deck)
    nodes, taken, expected = _joined(mirrored_pairs)
    entries = _entries(rules).ravel()[nodes]
    was_drawn = abs(taken - expected) > 1e-4
    counts = [np.bincount(entries, weights, prod(shape)) for weights in (expected, None, was_drawn)]
    return np.reshape(counts, (-1, *shape))


def skill_scores(
    rules: Rules, mirrored_pairs: Sequence[MirroredPair], evidence: Array
) -> list[float]:
    """Return each score minus its luck. `evidence` must count other matches' moves."""
    if rules.bank > MAX_BANK:
        return [mirrored_pair.score for mirrored_pair in mirrored_pairs]
    deal_luck, swing = _worth(rules, _fit(evidence))
    nodes, taken, expected = _joined(mirrored_pairs)
    luck = deal_luck[nodes] + (taken - expected) * swing[nodes]
    starts = np.cumsum([0, *(len(mirrored_pair.nodes) for mirrored_pair in mirrored_pairs[:-1])])
    per_match = np.add.reduceat(luck, starts) / 2
    return [
        mirrored_pair.score - float(lucky)
        for mirrored_pair, lucky in zip(mirrored_pairs, per_match, strict=True)
    ]


def node_of_deal(rules: Rules, situation: Situation, cards: Cards) -> int:
    """Return the node of a hand's first move. Add a spot's row to get that spot's node."""
    deals = rules.deck.deals
    state = situation.seat * len(rules.banks) + situation.bank - 1
    return (state * len(deals) + deals.index(cards)) * len(SPOTS)


def luck_of_deals(rules: Rules, evidence: Array) -> Array:
    """Return side 0's luck at each `node_of_deal`. `evidence` must count other matches' moves."""
    return _worth(rules, _fit(evidence))[0]


def _joined(mirrored_pairs: Sequence[MirroredPair]) -> tuple[NDArray[np.intp], Array, Array]:
    _, _, nodes, taken, expected = zip(*mirrored_pairs, strict=True)
    return np.concatenate(nodes), np.concatenate(taken), np.concatenate(expected)


def _fit(evidence: Array) -> Array:
    """Estimate both sides' grids. A bank with few moves is drawn towards the mean of all banks."""
    counts = evidence[:2] * np.where(evidence[2], _STATED_WEIGHT, 1)
    bets, seen = counts
    all_bets, all_seen = counts.sum(axis=2, keepdims=True)
    pooled = (all_bets + _EVEN_WEIGHT / 2) / (all_seen + _EVEN_WEIGHT)
    # A bank that clearly differs is drawn less, so that a rule for the last chip shows at once.
    surprise = (bets - seen * pooled) ** 2 / (seen * pooled * (1 - pooled) + 1e-9)
    weight = _POOLED_WEIGHT / np.maximum(1, surprise / 2) ** 2
    return np.asarray((bets + weight * pooled) / (seen + weight))


def _worth(rules: Rules, grids: Array) -> tuple[Array, Array]:
    """Return two figures for each node.

    The first is the luck of the deal, if the node opens a hand. The second is how much more a bet
    or a call is worth than a check or a fold.
    """
    outcomes = outcome_worth(rules, values_between(rules, grids[0], grids[1]))
    confidence = grids.ravel()[_entries(rules)]
    deal_luck, swing = np.zeros((2, *confidence.shape))

    def worth_after(moves: Moves) -> Array:
        if (spot := SPOT_AFTER.get(moves)) is None:
            return np.take_along_axis(outcomes, _outcomes(rules, moves), axis=2)
        passive, aggressive = (worth_after((*moves, move)) for move in spot.moves)
        swing[..., ROW[spot]] = aggressive - passive
        return np.asarray(passive + confidence[..., ROW[spot]] * (aggressive - passive))

    dealt = worth_after(())
    deal_luck[..., ROW[SPOT_AFTER[()]]] = dealt - dealt.mean(axis=2, keepdims=True)
    return deal_luck.ravel(), swing.ravel()


@cache
def _outcomes(rules: Rules, ending: Moves) -> NDArray[np.intp]:
    """Return the index in OUTCOMES of what side 0 wins, with the axes (seat, 1, deal)."""
    deals = rules.deck.deals
    return np.array([[[OUTCOMES.index(chips_won(ending, d, s)) for d in deals]] for s in SEATS])
