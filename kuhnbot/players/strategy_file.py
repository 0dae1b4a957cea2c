"""Play a user's strategy file inside the bot's own process."""

from functools import lru_cache
from types import ModuleType
from typing import Any

from kuhnbot.agent import Deal, Hand
from kuhnbot.game import SPOT_AFTER, Deck, HandResult, Reading, Rules, Situation, ending_of
from kuhnbot.players.player import Occasion, PlayerSettings
from kuhnbot.players.strategy_player import StrategyPlayer
from kuhnbot.strategies.files import factory_in
from kuhnbot.strategies.syntax import StrategyName


class LoadedStrategy:
    """Runs in the bot's process, and turns the pipe's plain values into calls of a strategy."""

    remark = ""

    def __init__(self, module: ModuleType, request: dict[str, Any]) -> None:
        factory = factory_in(module, StrategyName(request["path"], request["options"]))
        self._deck = Deck.of(request["cards"])
        rules = Rules(self._deck, request["bank"])
        settings = PlayerSettings(rules, occasion=Occasion[request["occasion"]])
        self._player = StrategyPlayer(factory, settings)
        self.prepare, self.start_match = self._player.prepare, self._player.start_match

    def deal(self, situation: tuple[int, int, int], probabilities: dict[str, float]) -> None:
        self._player.deal(Hand(self._deck, _deal(situation), Reading(probabilities)))

    def move(self, history: Any, offered: object) -> float:
        return self._player.move(SPOT_AFTER[history])

    def end_hand(self, *hand: Any) -> Any:
        self._player.end_hand(_hand_result(*hand))
        return self._player.state

    def end_match(self, result: str) -> None:
        """A strategy has no method for the end of a match."""

    def error(self, message: str) -> None:
        """A strategy has no method for a server's errors."""


@lru_cache(4096)
def _deal(situation: tuple[int, int, int]) -> Deal:
    return Deal(Situation(*situation))


@lru_cache(4096)
def _hand_result(situation: tuple[int, int, int], moves: tuple[str, ...], *rest: Any) -> HandResult:
    return HandResult(Situation(*situation), ending_of(moves) or (), *rest)
