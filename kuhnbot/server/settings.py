"""What a host can choose, and the limits that keep one client from disturbing the others."""

from dataclasses import dataclass, field

from kuhnbot.game import STARTING_BANK, Deck
from kuhnbot.protocol.wire import DEFAULT_NOISE, DEFAULT_PORT, DEFAULT_ROTATION


@dataclass(frozen=True)
class ServerLimits:
    streams: int = 2048
    streams_per_token: int = 256
    calls_per_connection: int = 1024
    open_games_per_token: int = 32
    duels_with_a_bot_file: int = 8
    """Each takes a process. Further ones wait their turn."""
    message_bytes: int = 4096
    unanswered_messages: int = 64
    name_length: int = 127
    seconds_between_renames: float = 0.1
    seconds_to_connect: float = 10.0
    seconds_to_fill_a_game: float = 100.0
    seconds_to_read: float = 30.0


@dataclass(frozen=True)
class TournamentPlan:
    players: int
    deck: Deck
    wait: float = 60.0
    """Seconds from the first arrival until bots take the empty seats."""


@dataclass(frozen=True)
class ServerSettings:
    host: str = "127.0.0.1"
    port: int = DEFAULT_PORT
    bot: str = "random"
    noise: float = DEFAULT_NOISE
    rotation: float = DEFAULT_ROTATION
    decks: tuple[Deck, ...] = (Deck.of(3), Deck.of(4))
    bank: int = STARTING_BANK
    reveal_cards: bool = False
    move_timeout: float | None = 5.0
    seed: int | None = None
    tournament: TournamentPlan | None = None
    limits: ServerLimits = field(default_factory=ServerLimits)
