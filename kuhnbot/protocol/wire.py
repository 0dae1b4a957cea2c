"""The words and formats that the protocol uses inside its messages.

The protocol calls the moves of a hand so far an `inf_set`, and writes them with dots between.
"""

from collections.abc import Sequence
from enum import StrEnum
from math import isqrt

from kuhnbot.game import Cards, Move, Moves, Spot, is_showdown

SERVICE = "game.GameCoordinatorController"
DEFAULT_PORT = 50051

# In place of a game id, these ask for the server's bot, or for any other player who is waiting.
BOT, RANDOM = "bot", "random"
HIDDEN = "?"  # This stands for a card that is not shown.
RENAMED = "Updated successfully."
# Both tokens and game ids are UUIDs.
UUID_PATTERN = r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}"

CARD_SIDE = 32
# The side is a setting of the course's server. A smaller card cannot hold a letter, and a larger
# one does not fit on a line of the log.
_CARD_SIDES = range(8, 513)
MOVE_TIMEOUT = 5.0
# A local course server draws its cards with this noise, and turns them by up to this angle.
DEFAULT_NOISE = 0.15
DEFAULT_ROTATION = 15.0

# The moves are offered in the course server's order, because some agents rely on that order.
OFFERS = {
    Spot.OPEN: (Move.BET, Move.CHECK),
    Spot.AFTER_CHECK: (Move.BET, Move.CHECK),
    Spot.FACING_BET: (Move.FOLD, Move.CALL),
    Spot.FACING_CHECK_BET: (Move.CALL, Move.FOLD),
}


class Word(StrEnum):
    """The requests that a client can send apart from moves."""

    CONNECT = "CONNECT"
    ROUND = "ROUND"
    AVAILABLE_ACTIONS = "AVAILABLE_ACTIONS"
    WAIT = "WAIT"
    CONFIRM_END_GAME = "CONFIRM_END_GAME"


class Refusal(StrEnum):
    """The course server's errors differ only in their text. Each of them contains one of these."""

    UNKNOWN_TOKEN = "Player matching query does not exist"
    NOT_A_UUID = "is not a valid UUID"
    UNKNOWN_GAME = "has not been found or it has a different game type"
    STARTED = "has been started and does not allow new connections"
    CANCELLED = "cancelled this contest"  # Only kuhnbot's server says this.
    FINISHED = "has been finished"
    CLOSED = "has been closed already"
    BANNED = "User is disabled"
    UNKNOWN_DECK = "Unknown Kuhn poker game type"
    NOBODY_JOINED = "Not enough players"
    SAME_TOKEN = "Player with the same id"
    MOVE_TIMEOUT = "no message from player"
    OPPONENT_LEFT = "disconnected before"
    ROOM_CLOSED = "waiting room is closed"
    ROOM_FULL = "waiting room is full"


def is_card_image(pixels: bytes) -> bool:
    """Say whether these bytes can be a card, which is a square of grey pixels."""
    side = isqrt(len(pixels))
    return side in _CARD_SIDES and side**2 == len(pixels)


def join_moves(moves: Sequence[str]) -> str:
    return ".".join(moves)


def split_moves(inf_set: str) -> list[str]:
    return [word for word in inf_set.split(".") if word]


def format_ending(cards: Cards, moves: Moves) -> str:
    """Write a finished hand like `.KJ.BET.CALL`. After a fold, both cards are hidden."""
    shown = "".join(cards) if is_showdown(moves) else HIDDEN * 2
    return join_moves(["", shown, *moves])


def parse_ending(inf_set: str) -> tuple[str, list[str]]:
    """Read what `format_ending` writes. Return the two cards, each a rank or `?`, and the moves."""
    cards, *moves = split_moves(inf_set) or [""]
    return (cards if len(cards) == 2 else HIDDEN * 2), moves
