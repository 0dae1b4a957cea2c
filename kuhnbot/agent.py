"""kuhnbot's own agent for the course: a card reader and a strategy behind its callbacks."""

from random import Random

from PIL import Image

from kuhnbot.data_sets.pictures.image_files import card_pixels
from kuhnbot.game import (
    STARTING_BANK,
    Deck,
    HandResult,
    Reading,
    Rules,
    ending_of,
    is_showdown,
    spot_offering,
)
from kuhnbot.host.state import ClientGameRoundState, ClientGameState
from kuhnbot.model.reader import CardNetwork, CardReader, read_card
from kuhnbot.protocol.wire import HIDDEN
from kuhnbot.strategies.base import Strategy, weighed_confidence
from kuhnbot.strategies.files import make_strategy
from kuhnbot.strategies.names import DEFAULT_STRATEGY
from kuhnbot.support.errors import InputError

__all__ = ["ClientGameRoundState", "ClientGameState", "PokerAgent"]


class PokerAgent:
    """An agent that also runs inside the course's own client. `game_type` is '3' or '4' cards."""

    def __init__(
        self,
        game_type: str,
        strategy: Strategy | str = DEFAULT_STRATEGY,
        *,
        reader: CardNetwork | None = None,
        rng: Random | None = None,
        bank: int = STARTING_BANK,
    ) -> None:
        self.rules = Rules(Deck.of(game_type), bank)
        self.strategy = (
            make_strategy(strategy, game_type, bank) if isinstance(strategy, str) else strategy
        )
        self.reading: Reading | None = None
        """What this hand's image showed."""
        self._reader = CardReader() if reader is None else reader
        self._rng = rng or Random()

    def on_game_start(self) -> None:
        self.strategy.on_new_opponent()  # The course's client does not name the opponent.
        self.strategy.on_match_start(self.rules)

    def on_new_round_request(self, state: ClientGameState) -> None:
        self.reading = None

    def on_image(self, image: Image.Image) -> None:
        self.reading = None  # A reader that fails must not leave the last card in place.
        if image.width and image.height:
            self.reading = read_card(card_pixels(image), self._reader, self.rules.deck)

    def make_action(self, state: ClientGameState, round: ClientGameRoundState) -> str:
        offered = round.get_available_actions()
        spot = spot_offering(offered, len(round.get_moves_history()))
        if spot is None:
            if len(offered) == 1:
                return offered[0]
            raise InputError(f"No decision in Kuhn poker offers {list(offered)}.")
        standing = self.rules.standing(state.get_player_bank(), spot.seat)
        belief = self._belief(round)
        confidence = weighed_confidence(self.strategy, self.rules.deck, belief, spot, standing)
        return spot.draw(confidence, self._rng).value

    def on_round_end(self, state: ClientGameState, round: ClientGameRoundState) -> None:
        moves = ending_of(round.get_moves_history())
        if moves is None:
            return
        seat = 1 if round.get_turn_order() == 2 else 0
        chips = int(round.get_outcome() or 0)
        cards = round.get_cards() or HIDDEN * 2
        card: str | None = cards[seat]
        opponent_card: str | None = cards[1 - seat]
        if not is_showdown(moves) or HIDDEN in cards:
            card, opponent_card = self._belief(round).sure_rank, None
        standing = self.rules.standing(state.get_player_bank() - chips, seat)
        self.strategy.on_hand_end(HandResult(standing, moves, card, opponent_card, chips))

    def on_game_end(self, state: ClientGameState, result: str) -> None:
        """Do nothing, because the strategy has already seen the last hand."""

    def on_error(self, error: str) -> None:
        """Do nothing, because no error changes how the next hand is played."""

    def _belief(self, round: ClientGameRoundState) -> Reading:
        if (revealed := round.get_card()) and revealed in self.rules.deck.ranks:
            return Reading.certain(revealed)
        return self.reading or Reading.unknown(self.rules.deck)
