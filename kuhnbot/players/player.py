"""What a table needs from whoever sits at it, and the terms on which they sit."""

from collections.abc import Mapping
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple

from kuhnbot.game import HandResult, Move, Reading, Result, Rules, Spot, Standing
from kuhnbot.players.faults import OnFault
from kuhnbot.policy import Policy

DEFAULT_MOVE_LIMIT = 3.0


@dataclass(frozen=True)
class PlayerSettings:
    """The defaults are those of a simulation."""

    rules: Rules
    model: str | None = None
    """The card reader for a player that has none of its own."""
    move_limit: float | None = None
    """Seconds until a safe move stands in. With None, a slow move is still played."""
    has_server_clock: bool = False
    """If so, the move limit holds even while the bot is in a debugger."""
    is_live: bool = False
    """Someone is watching, so an agent's prints are shown, and it is built ahead of its match."""
    is_a_run: bool = False
    """The matches are those of one `play`: a strategy's state is logged, and it may last."""
    has_one_opponent: bool = False
    seed: int | None = 0
    """For `random` and `numpy.random` in a user's bot."""
    betting_only: bool = False
    """A course agent's `identify` answers with the true rank, and its sleeps are skipped."""


class Deal(NamedTuple):
    """The start of a hand. With neither an image nor a rank, the card is unknown."""

    standing: Standing
    image: bytes | None = None
    """32 x 32 grey pixels, row by row."""
    rank: str | None = None
    """Given only where the table reveals cards, or where only the betting is judged."""


class LeaveMatch(BaseException):
    """The player has chosen to stop. Like KeyboardInterrupt, it is no fault, so guards pass it."""


class Player:
    """The calls that a guard makes, one at a time. Only `move` and `catch_up` may take long."""

    reads_images = False
    """It has a card reader of its own, so it is dealt an image wherever it plays."""
    is_timed = False
    policy: Policy | None = None
    """Set if it always plays this policy, so that its figures can be exact."""
    reading: Reading | None = None
    """What its own reader made of this hand's image."""
    reads_through_model = False
    """It is a course agent, and has been seen to read a card with its `model.identify`."""
    state: Mapping[str, Any] = {}
    """What is worth logging about the last hand."""
    on_fault: OnFault
    """Set by the guard, for faults that come to light after their call has returned."""

    def prepare(self, matches: int) -> None:
        """Start on the slow work for this many matches, while no clock is running."""

    def start_match(self, game_id: str, rng: Random) -> None: ...

    def deal(self, deal: Deal, belief: Reading) -> None: ...

    def move(self, spot: Spot, seconds: float | None) -> Move | float | None:
        """A move, or the probability to bet or call, or None after a fault.

        It raises TimeoutError once `seconds` have passed.
        """
        raise NotImplementedError

    def end_hand(self, hand: HandResult) -> None: ...

    def end_match(self, result: Result) -> None: ...

    def error(self, message: str) -> None: ...

    def send_ahead(self) -> None:
        """Let it start on what it was told, without waiting for it."""

    def catch_up(self, seconds: float | None) -> None:
        """Wait at most this long until it has taken in all that it was told."""

    def memory(self) -> int:
        """The bytes of memory that it uses outside kuhnbot's own process."""
        return 0

    def close(self) -> None:
        """Let it save its work, and end it. This alone may be called from another thread."""
