"""Play one hand: read the card, ask a strategy for the move, and tell it how the hand ended.

`Hand` does all three. `kuhnbot play` and the arena run it through `kuhnbot.players`, and the
course's client runs it through `PokerAgent`. A *belief* gives each rank its chance to be our card.
"""

from __future__ import annotations

from random import Random
from typing import TYPE_CHECKING, NamedTuple

from kuhnbot.bot_process.state import ClientGameRoundState, ClientGameState
from kuhnbot.game import (
    RANKS,
    STARTING_BANK,
    Deck,
    HandResult,
    Reading,
    Rules,
    Situation,
    Spot,
    ending_of,
    is_showdown,
    spot_offering,
)
from kuhnbot.protocol.wire import HIDDEN
from kuhnbot.strategies.base import Strategy, Turn, ask
from kuhnbot.strategies.files import make_strategy
from kuhnbot.strategies.names import DEFAULT_STRATEGY
from kuhnbot.support.errors import InputError

if TYPE_CHECKING:
    from PIL import Image

    from kuhnbot.model.reader import CardNetwork

__all__ = ["ClientGameRoundState", "ClientGameState", "Deal", "Hand", "PokerAgent"]

_NEGLIGIBLE = 1e-3
_CERTAIN = {rank: Reading.certain(rank) for rank in RANKS}


class Deal(NamedTuple):
    """The start of a hand. With neither an image nor a rank, the card is unknown."""

    situation: Situation
    image: bytes | None = None
    """A square of grey pixels, row by row."""
    rank: str | None = None
    """The true rank. It is given only if cards are revealed, or if only the betting is judged."""


class Hand:
    """One hand, as one player knows it, from its deal to its end."""

    def __init__(self, deck: Deck, deal: Deal, reading: Reading | None = None) -> None:
        self.deck, self.deal = deck, deal
        self.reading = reading
        """What the card's image showed, once it has been read."""

    def read(self, image: Image.Image | bytes, reader: CardNetwork) -> None:
        """Read our card, from an image or from the bytes that a server sent."""
        # Most simulations have no images, and should not wait for these imports.
        from kuhnbot.data_sets.pictures.image_files import card_pixels, from_wire
        from kuhnbot.model.reader import read_card

        card = from_wire(image) if isinstance(image, bytes) else card_pixels(image)
        self.reading = read_card(card, reader, self.deck)

    @property
    def belief(self) -> Reading:
        """Trust a rank that the server has revealed, and otherwise the reading, if there is one."""
        if self.deal.rank:
            return _CERTAIN[self.deal.rank]
        return self.reading or Reading.unknown(self.deck)

    def confidence(self, strategy: Strategy, spot: Spot) -> float:
        """Return the probability to bet or call.

        It is the mean of the strategy's answers for each rank, weighted by that rank's chance.
        """
        belief, (bank, opponent_bank, _) = self.belief, self.deal.situation
        total = weight = 0.0
        for rank, probability in belief.probabilities.items():
            if probability > _NEGLIGIBLE:
                turn = Turn(self.deck, rank, spot, bank, opponent_bank, belief)
                total += probability * ask(strategy, turn)
                weight += probability
        return min(1.0, total / weight)

    def end(self, strategy: Strategy, result: HandResult) -> None:
        """Tell the strategy how the hand ended, unless the server's moves made no legal hand."""
        if result.opponent_card is None and not self.deal.rank:  # A fold shows neither card.
            result = result._replace(card=self.belief.sure_rank)
        if result.moves:
            strategy.on_hand_end(result)


class PokerAgent:
    """Turns the callbacks of the course's own client into those of a `Hand`.

    `game_type` is '3' or '4' cards.
    """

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
        self._reader, self._rng = reader, rng or Random()
        # The course's client does not reset its bank between the matches of a contest.
        self._bank = bank
        self._start_hand()

    @property
    def reading(self) -> Reading | None:
        """What this hand's image showed."""
        return self._hand.reading

    def on_game_start(self) -> None:
        self._bank = self.rules.bank
        self.strategy.on_new_opponent()  # The course's client does not name the opponent.
        self.strategy.on_match_start(self.rules)

    def on_new_round_request(self, state: ClientGameState) -> None:
        self._start_hand()

    def on_image(self, image: Image.Image) -> None:
        self._start_hand()
        if image.width and image.height:
            self._hand.read(image, self._reader)

    def make_action(self, state: ClientGameState, round: ClientGameRoundState) -> str:
        offered = round.get_available_actions()
        spot = spot_offering(offered, len(round.get_moves_history()))
        if spot is None:
            if len(offered) == 1:
                return offered[0]
            raise InputError(f"No decision in Kuhn poker offers {list(offered)}.")
        self._complete_deal(round, spot.seat)
        return spot.draw(self._hand.confidence(self.strategy, spot), self._rng).value

    def on_round_end(self, state: ClientGameState, round: ClientGameRoundState) -> None:
        moves = ending_of(round.get_moves_history()) or ()
        seat = 1 if round.get_turn_order() == 2 else 0
        chips = int(round.get_outcome() or 0)
        deal = self._complete_deal(round, seat)
        self._bank += chips
        cards = round.get_cards() or HIDDEN
        card, opponent_card = deal.rank, None
        if moves and is_showdown(moves) and HIDDEN not in cards:
            card, opponent_card = cards[seat], cards[1 - seat]
        self._hand.end(self.strategy, HandResult(deal.situation, moves, card, opponent_card, chips))

    def on_game_end(self, state: ClientGameState, result: str) -> None:
        """Do nothing, because the strategy has already seen the last hand."""

    def on_error(self, error: str) -> None:
        """Do nothing, because no error changes how the next hand is played."""

    def _start_hand(self) -> None:
        self._hand = Hand(self.rules.deck, Deal(self.rules.start(seat=0)))

    def _complete_deal(self, round: ClientGameRoundState, seat: int) -> Deal:
        """The course's client gives the image first, and the rest of the deal only later."""
        card = round.get_card()
        revealed = card if card in self.rules.deck.ranks else None
        self._hand.deal = Deal(self.rules.situation(self._bank, seat), rank=revealed)
        return self._hand.deal
