"""Seat an agent that has the course's callbacks, whichever of the known habits it has."""

import inspect
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from PIL import Image

from kuhnbot.client.state import ClientGameState
from kuhnbot.game import RANKS, HandResult, Reading, Result, Rules, Spot
from kuhnbot.players.player import Deal, Player
from kuhnbot.protocol.wire import CARD_SIDE, HIDDEN, OFFERS

# An agent has no use for the real token, and might print it.
_STAND_IN_TOKEN = "00000000-0000-4000-8000-000000000000"
_SECONDS_FOR_SPARES = 15


class AgentHost(Player):
    """Makes a new agent for each match. The states stay right even when a callback raises."""

    def __init__(self, make_agent: Callable[[], Any], rules: Rules) -> None:
        self._make_agent, self._rules = make_agent, rules
        self._ready: deque[Any] = deque()
        self._agent: Any = None

    def prepare(self, matches: int) -> None:
        stop = time.monotonic() + _SECONDS_FOR_SPARES
        while len(self._ready) < matches and time.monotonic() < stop:
            self._ready.append(self._make_agent())

    def start_match(self, game_id: str) -> None:
        self._state = ClientGameState(game_id, _STAND_IN_TOKEN, self._rules.bank)
        try:
            self._agent = self._ready.popleft() if self._ready else self._make_agent()
            self._tell("on_game_start")
        finally:
            self._new_round()

    def deal(self, deal: Deal) -> Reading | None:
        round = self._state.get_last_round_state()
        round.set_turn_order(deal.standing.seat + 1)
        round.set_card(deal.rank or HIDDEN)
        if deal.image is None:
            return None
        image = Image.frombytes("L", (CARD_SIDE, CARD_SIDE), deal.image)
        round.set_card_image(image)
        wants_round = required_arguments(self._agent.on_image) > 1
        rank = self._agent.on_image(image, round) if wants_round else self._agent.on_image(image)
        if deal.rank:
            round.set_card(deal.rank)
        elif isinstance(rank, str) and rank in RANKS:
            round.set_card(rank)
        else:
            rank = round.get_card()
        return Reading.certain(str(rank)) if isinstance(rank, str) and rank in RANKS else None

    def move(self, spot: Spot) -> object:
        round = self._state.get_last_round_state()
        round.set_moves_history(spot.history)
        round.set_available_actions(OFFERS[spot])
        return self._agent.make_action(self._state, round)

    def end_hand(self, hand: HandResult) -> dict[str, Any]:
        round = self._state.get_last_round_state()
        own = hand.card if hand.opponent_card else round.get_card()
        cards = [str(own or HIDDEN)[0], hand.opponent_card or HIDDEN]
        round.set_turn_order(hand.standing.seat + 1)
        round.set_cards("".join(reversed(cards) if hand.standing.seat else cards))
        round.set_moves_history(hand.moves)
        round.set_outcome(hand.chips)
        self._state.update_bank(hand.chips)
        try:
            self._tell("on_round_end", self._state, round)
        finally:
            self._new_round()
        return {}

    def end_match(self, result: Result) -> None:
        self._tell("on_game_end", self._state, result.value)

    def error(self, message: str) -> None:
        self._tell("on_error", message)

    def _new_round(self) -> None:
        self._state.start_new_round()
        self._tell("on_new_round_request", self._state)

    def _tell(self, callback: str, *arguments: object) -> None:
        if method := getattr(self._agent, callback, None):
            method(*arguments)


def required_arguments(function: Callable[..., Any]) -> int:
    return sum(
        parameter.default is parameter.empty and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
        for parameter in inspect.signature(function).parameters.values()
    )
