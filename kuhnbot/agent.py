"""Join the reading of a card to a strategy.

`Sight` turns a card's image into a *belief*, which gives each rank a probability.
`weighed_confidence` turns a belief into the probability to bet or call. `kuhnbot play` and the
arena use these two through `kuhnbot.players`, and the course's client through `PokerAgent`.
"""

from __future__ import annotations

from collections.abc import Callable
from random import Random
from typing import TYPE_CHECKING

from kuhnbot.game import (
    STARTING_BANK,
    Deck,
    HandResult,
    Reading,
    Rules,
    Spot,
    Standing,
    ending_of,
    is_showdown,
    spot_offering,
)
from kuhnbot.host.state import ClientGameRoundState, ClientGameState
from kuhnbot.protocol.wire import HIDDEN
from kuhnbot.strategies.base import Strategy, Turn, ask
from kuhnbot.strategies.files import make_strategy
from kuhnbot.strategies.names import DEFAULT_STRATEGY
from kuhnbot.support.errors import InputError

if TYPE_CHECKING:
    from PIL import Image

    from kuhnbot.model.reader import CardNetwork

__all__ = ["ClientGameRoundState", "ClientGameState", "PokerAgent", "Sight", "weighed_confidence"]

_NEGLIGIBLE = 1e-4


class Sight:
    """What a player knows of its own card in this hand.

    `load_reader` is called only when there is an image to read. Most simulations have none, and
    should not wait for a reader to load.
    """

    def __init__(self, deck: Deck, load_reader: Callable[[], CardNetwork]) -> None:
        self._deck, self._load_reader = deck, load_reader
        self._certain = {rank: Reading.certain(rank) for rank in deck}
        self._unknown = Reading.unknown(deck)
        self.reading: Reading | None = None
        """What this hand's image showed."""

    def look(self, image: Image.Image | bytes) -> None:
        """Read this hand's card, from an image or from the bytes that a server sent."""
        from kuhnbot.data_sets.pictures.image_files import card_pixels, from_wire
        from kuhnbot.model.reader import read_card

        self.reading = None  # A reader that fails must not leave the last card in place.
        card = from_wire(image) if isinstance(image, bytes) else card_pixels(image)
        self.reading = read_card(card, self._load_reader(), self._deck)

    def belief(self, revealed: str | None) -> Reading:
        """Trust a rank that the server has revealed, and otherwise the reading, if there is one."""
        if revealed in self._certain:
            return self._certain[revealed]
        return self.reading or self._unknown


def weighed_confidence(
    strategy: Strategy, deck: Deck, belief: Reading, spot: Spot, standing: Standing
) -> float:
    """Return the mean of the strategy's answers for each rank, weighted by the rank's chance."""
    total = weight = 0.0
    for rank, probability in belief.probabilities.items():
        if probability > _NEGLIGIBLE:
            turn = Turn(deck, rank, spot, standing.bank, standing.opponent_bank, belief)
            total += probability * ask(strategy, turn)
            weight += probability
    return min(1.0, total / weight)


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
        if reader is None:
            from kuhnbot.model.reader import CardReader

            reader = CardReader()
        self._sight = Sight(self.rules.deck, lambda: reader)
        self._rng = rng or Random()

    @property
    def reading(self) -> Reading | None:
        """What this hand's image showed."""
        return self._sight.reading

    def on_game_start(self) -> None:
        self.strategy.on_new_opponent()  # The course's client does not name the opponent.
        self.strategy.on_match_start(self.rules)

    def on_new_round_request(self, state: ClientGameState) -> None:
        self._sight.reading = None

    def on_image(self, image: Image.Image) -> None:
        if image.width and image.height:
            self._sight.look(image)
        else:
            self._sight.reading = None

    def make_action(self, state: ClientGameState, round: ClientGameRoundState) -> str:
        offered = round.get_available_actions()
        spot = spot_offering(offered, len(round.get_moves_history()))
        if spot is None:
            if len(offered) == 1:
                return offered[0]
            raise InputError(f"No decision in Kuhn poker offers {list(offered)}.")
        standing = self.rules.standing(state.get_player_bank(), spot.seat)
        belief = self._sight.belief(round.get_card())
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
            card, opponent_card = self._sight.belief(round.get_card()).sure_rank, None
        standing = self.rules.standing(state.get_player_bank() - chips, seat)
        self.strategy.on_hand_end(HandResult(standing, moves, card, opponent_card, chips))

    def on_game_end(self, state: ClientGameState, result: str) -> None:
        """Do nothing, because the strategy has already seen the last hand."""

    def on_error(self, error: str) -> None:
        """Do nothing, because no error changes how the next hand is played."""
