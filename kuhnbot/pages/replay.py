"""A stored hand, with only what its viewer may see. No template ever gets a hidden card."""

from base64 import b64encode
from collections.abc import Mapping
from io import BytesIO
from typing import NamedTuple

from PIL import Image

from kuhnbot.game import chips_won, ending_of, is_showdown
from kuhnbot.protocol.wire import CARD_SIDE, split_moves
from kuhnbot.server.results import HandRow, MatchRow
from kuhnbot.server.teams.accounts import Account


class ShownSide(NamedTuple):
    player: Account
    rank: str | None
    image: str | None
    """A data URL, so that there is no address at which to ask for a hidden one."""
    chips: int
    bank: int
    """After the hand."""


class ShownHand(NamedTuple):
    number: int
    sides: list[ShownSide]
    """The match's winner first."""
    moves: list[tuple[int, str]]
    """Each with the side that made it."""
    is_finished: bool
    is_public: bool


def shown_hand(
    match: MatchRow, hand: HandRow, players: Mapping[int, Account], is_teacher: bool
) -> ShownHand:
    moves, cards = split_moves(hand.moves), (hand.cards[0], hand.cards[1])
    ending = ending_of(moves)
    is_public = bool(ending and is_showdown(ending))
    winners_seat = int(hand.opener != match.winner)
    sides = []
    for player, seat in ((match.winner, winners_seat), (match.loser, 1 - winners_seat)):
        rank, pixels = None, None
        if is_public or is_teacher:
            rank, pixels = cards[seat], (hand.first_image, hand.second_image)[seat]
        chips = chips_won(ending, cards, seat) if ending else 0
        bank = chips + (2 * match.bank - hand.opener_bank if seat else hand.opener_bank)
        sides.append(ShownSide(players[player], rank, _as_url(pixels), chips, bank))
    made = [((turn + winners_seat) % 2, move) for turn, move in enumerate(moves)]
    return ShownHand(hand.number, sides, made, bool(ending), is_public)


def _as_url(pixels: bytes | None) -> str | None:
    if pixels is None:
        return None
    Image.frombytes("L", (CARD_SIDE, CARD_SIDE), pixels).save(png := BytesIO(), "PNG")
    return f"data:image/png;base64,{b64encode(png.getvalue()).decode()}"
