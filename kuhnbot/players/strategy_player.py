"""A strategy at the table. A built-in one sits in kuhnbot's process, and a user's in its own."""

import json
from random import Random

from kuhnbot.game import HandResult, Reading, Spot
from kuhnbot.players.player import Deal, Player, PlayerSettings
from kuhnbot.strategies.base import FixedStrategy, Strategy, Turn, ask, weighed_confidence
from kuhnbot.strategies.names import StrategyFactory


class StrategyPlayer(Player):
    def __init__(self, factory: StrategyFactory, settings: PlayerSettings) -> None:
        self._factory, self._settings, self._deck = factory, settings, settings.rules.deck
        self._strategy = strategy = factory()
        self._has_played = False
        self.policy = strategy.policy if type(strategy) is FixedStrategy else None
        asks_to_last = type(strategy).on_new_opponent is not Strategy.on_new_opponent
        self._lasts = settings.has_one_opponent or (settings.is_a_run and asks_to_last)
        self._spares: list[Strategy] = []

    def prepare(self, matches: int) -> None:
        while not self._lasts and len(self._spares) < matches:
            self._spares.append(self._factory())

    def start_match(self, game_id: str, rng: Random | None = None) -> None:
        is_same_opponent = self._has_played and self._settings.has_one_opponent
        self._has_played = True
        if not self._lasts:
            self._strategy = self._spares.pop() if self._spares else self._factory()
        if not is_same_opponent:
            self._strategy.on_new_opponent()
        self._strategy.on_match_start(self._settings.rules)

    def deal(self, deal: Deal, belief: Reading) -> None:
        self._standing, self._belief = deal.standing, belief

    def move(self, spot: Spot, seconds: float | None = None) -> float:
        belief, standing = self._belief, self._standing
        if len(belief.probabilities) > 1:
            return weighed_confidence(self._strategy, self._deck, belief, spot, standing)
        (rank,) = belief.probabilities  # A known card, as in most of the arena, needs no weighing.
        if self.policy:
            return self.policy.table_at(standing.bank)[spot][rank]
        return ask(self._strategy, Turn(self._deck, rank, spot, standing[0], standing[1], belief))

    def end_hand(self, hand: HandResult) -> None:
        self.state = {}
        if hand.moves:
            self._strategy.on_hand_end(hand)
        if self._settings.is_a_run:
            state = self._strategy.state()
            try:
                self.state = dict(json.loads(json.dumps(state, allow_nan=False)))
            except (TypeError, ValueError) as error:
                raise TypeError(
                    f"state() must return a dictionary of JSON values: {error}"
                ) from None
