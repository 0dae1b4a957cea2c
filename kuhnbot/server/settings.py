"""What a teacher can choose, and the limits that keep one client from disturbing the others."""

from dataclasses import dataclass, field

from kuhnbot.game import STARTING_BANK, Deck
from kuhnbot.protocol.wire import DEFAULT_NOISE, DEFAULT_PORT, DEFAULT_ROTATION, MOVE_TIMEOUT

DEFAULT_MATCHES = 10


@dataclass(frozen=True)
class ServerLimits:
    """The limits that have no flags. Only the tests change them."""

    streams: int = 2048
    streams_per_token: int = 256
    calls_per_connection: int = 1024
    open_games_per_token: int = 32
    matches_with_a_bot_file: int = 8
    """Each such match takes a process. Further matches wait their turn."""
    message_bytes: int = 4096
    unanswered_messages: int = 64
    name_length: int = 127
    contest_seats: int = 256
    matches_per_pair: int = 10_000
    hands_in_a_replay: int = 5000
    """Of a longer match, the last ones are kept."""
    replays_in_memory: int = 1000
    seconds_between_renames: float = 0.1
    seconds_to_connect: float = 10.0
    seconds_to_fill_a_game: float = 100.0
    seconds_to_read: float = 30.0


@dataclass(frozen=True)
class ContestPlan:
    """What the teacher chose when opening a contest."""

    players: int | None
    """The number of seats. With None, the contest takes whoever comes, and no bots."""
    deck: Deck
    wait: float | None = None
    """The seconds that the teacher gave it to wait for teams. See `states.seconds_to_wait`."""
    matches: int | None = None
    """Each pair of a league plays this many matches. A knock-out has None."""


@dataclass(frozen=True)
class ServerSettings:
    """What the flags of `kuhnbot serve` set."""

    host: str = "127.0.0.1"
    port: int = DEFAULT_PORT
    bot: str = "random"
    noise: float = DEFAULT_NOISE
    rotation: float = DEFAULT_ROTATION
    decks: tuple[Deck, ...] = (Deck.of(3), Deck.of(4))
    """A player who does not choose gets the first."""
    bank: int = STARTING_BANK
    reveal_cards: bool = False
    move_timeout: float | None = MOVE_TIMEOUT
    seed: int | None = None
    has_pages: bool = False
    contest: ContestPlan | None = None
    """The contest that --league or --tournament opens."""
    limits: ServerLimits = field(default_factory=ServerLimits)
