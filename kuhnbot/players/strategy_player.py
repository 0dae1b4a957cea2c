"""Play a strategy: a built-in one in kuhnbot's process, or a user's in its own process."""

import json
from random import Random

from kuhnbot.agent import Deal, Hand
from kuhnbot.game import HandResult, Spot
from kuhnbot.players.player import Player, PlayerSettings
from kuhnbot.strategies.base import FixedStrategy, Strategy
from kuhnbot.strategies.names import StrategyFactory


class StrategyPlayer(Player):
    """Asks a strategy for its moves, and decides when the strategy needs a new instance."""

    def __init__(self, factory: StrategyFactory, settings: PlayerSettings) -> None:
        self._factory, self._settings = factory, settings
        self._strategy = strategy = factory()
        self._has_played = False
        self._hand = Hand(settings.rules.deck, Deal(settings.rules.start(seat=0)))
        self.policy = strategy.policy if type(strategy) is FixedStrategy else None
        hears_of_opponents = type(strategy).on_new_opponent is not Strategy.on_new_opponent
        self._keeps_instance = settings.occasion.has_one_opponent or (
            settings.occasion.is_in_play_command and hears_of_opponents
        )
        self._spares: list[Strategy] = []

    def prepare(self, matches: int) -> None:
        while not self._keeps_instance and len(self._spares) < matches:
            self._spares.append(self._factory())

    def start_match(self, game_id: str, rng: Random | None = None) -> None:
        is_same_opponent = self._has_played and self._settings.occasion.has_one_opponent
        self._has_played = True
        if not self._keeps_instance:
            self._strategy = self._spares.pop() if self._spares else self._factory()
        if not is_same_opponent:
            self._strategy.on_new_opponent()
        self._strategy.on_match_start(self._settings.rules)

    def deal(self, hand: Hand) -> None:
        self._hand = hand

    def move(self, spot: Spot, seconds: float | None = None) -> float:
        deal = self._hand.deal
        if self.policy and deal.rank:  # This is quicker, for simulations.
            return self.policy.table_at(deal.situation.bank)[spot][deal.rank]
        return self._hand.confidence(self._strategy, spot)

    def end_hand(self, hand: HandResult) -> None:
        self.state = {}
        self._hand.end(self._strategy, hand)
        if self._settings.occasion.is_in_play_command:
            state = self._strategy.state()
            try:
                self.state = dict(json.loads(json.dumps(state, allow_nan=False)))
            except (TypeError, ValueError) as error:
                raise TypeError(
                    f"state() must return a dictionary of JSON values: {error}"
                ) from None
