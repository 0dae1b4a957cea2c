"""Whoever sits at a table: a strategy, a hosted course agent or a person."""

from random import Random
from typing import Any, NamedTuple

from kuhnbot.game import HandResult, Move, Reading, Result, Rules, Spot, Standing
from kuhnbot.strategies.base import Strategy, weighed_confidence


class Deal(NamedTuple):
    """The start of a hand. With neither an image nor a rank, the card is unknown."""

    standing: Standing
    image: bytes | None = None
    """32 x 32 grey pixels, row by row."""
    rank: str | None = None
    """Given only where the table reveals cards."""


class LeaveMatch(BaseException):
    """The player has chosen to stop. Like KeyboardInterrupt, it is no fault, so guards pass it."""


class Player:
    """The calls that a table makes, in this order and one at a time."""

    def prepare(self, matches: int) -> None:
        """Do the slow work for this many matches now, while no clock is running."""

    def start_match(self, game_id: str) -> None: ...

    def deal(self, deal: Deal) -> Reading | None:
        """Take a card, and say what its image showed."""
        return None

    def move(self, spot: Spot) -> object:
        """Anything but one of `spot.moves` is a fault."""
        raise NotImplementedError

    def end_hand(self, hand: HandResult) -> dict[str, Any]:
        """Take the result, and return any state that is worth logging."""
        return {}

    def end_match(self, result: Result) -> None: ...

    def error(self, message: str) -> None: ...

    def interrupt(self) -> None:
        """End a call that is stuck, if that can be done. This alone comes from another thread."""

    def close(self) -> None: ...


class StrategyPlayer(Player):
    """A strategy that is told its rank, as the server's and the arena's bots are."""

    def __init__(self, strategy: Strategy, rules: Rules, rng: Random) -> None:
        self._strategy, self._rules, self._rng = strategy, rules, rng

    def start_match(self, game_id: str) -> None:
        self._strategy.on_match_start(self._rules)

    def deal(self, deal: Deal) -> Reading | None:
        self._standing = deal.standing
        self._belief = (
            Reading.certain(deal.rank) if deal.rank else Reading.unknown(self._rules.deck)
        )
        return None

    def move(self, spot: Spot) -> Move:
        deck = self._rules.deck
        confidence = weighed_confidence(self._strategy, deck, self._belief, spot, self._standing)
        return spot.draw(confidence, self._rng)

    def end_hand(self, hand: HandResult) -> dict[str, Any]:
        self._strategy.on_hand_end(hand)
        return {}
