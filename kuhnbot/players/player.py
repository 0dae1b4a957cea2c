"""The interface that every kind of player implements, and the settings that it plays under."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from random import Random
from typing import Any

from kuhnbot.agent import Hand
from kuhnbot.game import HandResult, Move, Reading, Result, Rules, Spot
from kuhnbot.players.faults import OnFault
from kuhnbot.policy import Policy

DEFAULT_MOVE_LIMIT = 3.0


class Occasion(Enum):
    """Where a player plays. That decides how it is run."""

    SIMULATION = auto()
    """An agent's prints are hidden, and it is built when its match starts."""
    PRACTICE = auto()
    """`play` with no real server. The move limit waits for a debugger."""
    AGAINST_A_SERVERS_BOT = auto()
    AGAINST_TEAMS = auto()
    AS_A_SERVERS_BOT = auto()

    @property
    def has_one_opponent(self) -> bool:
        """If so, a strategy keeps its memory from match to match."""
        return self in (Occasion.PRACTICE, Occasion.AGAINST_A_SERVERS_BOT)

    @property
    def is_in_play_command(self) -> bool:
        """If so, a strategy's state is logged, and one instance may play every match."""
        return self.has_one_opponent or self is Occasion.AGAINST_TEAMS


@dataclass(frozen=True)
class PlayerSettings:
    """How a player is run. The defaults are those of a simulation."""

    rules: Rules
    model: str | None = None
    """The card reader for a player that has none of its own."""
    move_limit: float | None = None
    """The seconds until a safe move is played. With None, a slow move is still played."""
    occasion: Occasion = Occasion.SIMULATION
    seed: int | None = 0
    """The seed of `random` and `numpy.random` in a user's bot."""
    betting_only: bool = False
    """A course agent's `identify` answers with the true rank, and its sleeps are skipped."""
    in_place: bool = False
    """Also in a simulation, a course agent runs in its real folder, and not in a copy of it."""


class LeaveMatch(BaseException):
    """The player has chosen to stop. This is no fault, so it passes through a guard."""


class Player:
    """The base of all players. A guard calls these methods, one at a time.

    Only `move`, `ask` and `catch_up` may take long.
    """

    reads_images = False
    """True if it has a card reader of its own, so it is dealt an image wherever it plays."""
    policy: Policy | None = None
    """Set if it always plays this policy, so that its figures can be exact."""
    reading: Reading | None = None
    """What its own reader made of this hand's image."""
    state: Mapping[str, Any] = {}
    """What is worth logging about the last hand."""
    on_fault: OnFault
    """The guard sets this. It reports a fault that is found after its call has returned."""

    def prepare(self, matches: int) -> None:
        """Start on the slow work for this many matches, while no clock is running."""

    def start_match(self, game_id: str, rng: Random) -> None:
        """Begin a match. The player takes any seed that it needs from `rng`."""

    def deal(self, hand: Hand) -> None:
        """Begin a hand. Its card has been read, unless this player `reads_images`."""

    def move(self, spot: Spot, seconds: float | None) -> Move | float | None:
        """Return a move, or the probability to bet or call, or None after a fault.

        It raises TimeoutError once `seconds` have passed, with the words to report.
        """
        raise NotImplementedError

    def end_hand(self, hand: HandResult) -> None: ...

    def end_match(self, result: Result) -> None: ...

    def error(self, message: str) -> None:
        """Pass on an error that the server reported."""

    def ask(self, call: str, arguments: tuple[object, ...], is_a_setting: bool) -> Any:
        """Call a method in the process of a player that `reads_images`, and wait for its answer."""
        raise NotImplementedError

    def send_ahead(self) -> None:
        """Let it start on what it was told, without waiting for it."""

    def catch_up(self, seconds: float | None) -> None:
        """Wait at most this long until it has taken in all that it was told."""

    def memory(self) -> int:
        """Return the bytes of memory that it uses outside kuhnbot's own process."""
        return 0

    def close(self) -> None:
        """Let it save its work, and end it. This alone may be called from another thread."""
