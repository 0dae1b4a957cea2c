"""The confidence/decay strategy.

Each card has a *confidence*, which is its probability to bet or call. The middle cards also have a
*decay*, which says how much the opponent's move counts. The confidence is multiplied by the decay
after a check, and divided by it after a bet. The decay changes with the result of each hand.
"""

from collections.abc import Mapping
from typing import Any

from kuhnbot.game import Deck, HandResult, Move, Rules, Spot
from kuhnbot.strategies.base import Strategy, Turn

CONFIDENCE = {3: {"J": 0.05, "Q": 0.45, "K": 0.90}, 4: {"J": 0.05, "Q": 0.30, "K": 0.55, "A": 0.90}}
STARTING_DECAY = {3: {"Q": 1.2}, 4: {"Q": 1.15, "K": 1.2}}
MIN_DECAY, MAX_DECAY = 1.05, 1.5
RAISE_DECAY, LOWER_DECAY = 1.05, 0.95


class Confidence(Strategy):
    """Plays the confidence/decay strategy. `confidence` replaces the defaults of some ranks."""

    def __init__(self, deck: Deck, confidence: Mapping[str, float] | None = None) -> None:
        self._confidence = {**CONFIDENCE[len(deck)], **(confidence or {})}
        self.decay = dict(STARTING_DECAY[len(deck)])

    def on_match_start(self, rules: Rules) -> None:
        self.decay = dict(STARTING_DECAY[len(rules.deck)])

    def confidence(self, turn: Turn) -> float:
        # With one chip a fold loses the match, and a bluff is the lowest card's only hope.
        if turn.bank == 1 and (turn.spot.facing_a_bet or turn.card == turn.deck.lowest):
            return 1.0
        confidence, decay = self._confidence[turn.card], self.decay.get(turn.card, 1.0)
        if turn.spot is Spot.AFTER_CHECK:
            return min(1.0, confidence * decay)
        return confidence / decay if turn.spot.facing_a_bet else confidence

    def on_hand_end(self, hand: HandResult) -> None:
        last, won = hand.moves[-1], hand.chips > 0
        if last is Move.CHECK:
            return
        # If the opponent folds, or wins after a call, its moves seem to show its card.
        opponent_seems_honest = won if last is Move.FOLD else not won
        factor = RAISE_DECAY if opponent_seems_honest else LOWER_DECAY
        for rank, decay in self.decay.items():
            self.decay[rank] = min(MAX_DECAY, max(MIN_DECAY, decay * factor))

    def state(self) -> dict[str, Any]:
        return {"decay": dict(self.decay)}
