"""A stored match, with only what its viewer may see. No template ever gets a hidden card."""

import re
from base64 import b64encode
from collections.abc import Mapping
from io import BytesIO
from typing import NamedTuple

from PIL import Image

from kuhnbot.game import SPOT_AFTER, Move, Situation, Spot, chips_won, ending_of, is_showdown
from kuhnbot.protocol.wire import CARD_SIDE, split_moves
from kuhnbot.server.results import Forfeit, HandRow, MatchRow
from kuhnbot.server.teams.accounts import Account
from kuhnbot.support.plurals import count_of

_SHORT_PLAIN_WORD = re.compile(r"It sent '[A-Za-z_]{1,12}', with")
_TURNS = {
    Spot.OPEN: "open, with CHECK or BET",
    Spot.AFTER_CHECK: "answer a check, with CHECK or BET",
    Spot.FACING_BET: "answer a bet, with FOLD or CALL",
    Spot.FACING_CHECK_BET: "answer a bet after its own check, with FOLD or CALL",
}


class ShownSide(NamedTuple):
    """One player's part in a hand. A card that the viewer may not see is None."""

    player: Account
    rank: str | None
    image: str | None
    """A data URL, so that there is no address at which to ask for a hidden image."""
    chips: int
    bank: int
    """The bank after the hand."""


class ShownHand(NamedTuple):
    number: int
    sides: list[ShownSide]
    """The winner of the match comes first."""
    moves: list[tuple[int, str]]
    """Each move comes with the index of the side that made it."""
    is_finished: bool
    is_public: bool
    """True after a showdown, when both players saw both cards."""


def explain_forfeit(match: MatchRow, last_hand: HandRow | None, is_teacher: bool) -> str:
    """Say when and why the loser forfeited. The text follows the loser's name."""
    when = f"after {count_of(match.hands, 'hand', 'hands')}."
    if match.forfeit == Forfeit.LEFT:  # It may have left, been cut off, or never have come.
        return f"was no longer connected {when} {match.evidence}"
    spot = None
    if last_hand and last_hand.number > match.hands:  # The forfeit cut this hand short.
        spot = SPOT_AFTER[tuple(map(Move, split_moves(last_hand.moves)))]
    evidence = match.evidence
    if match.forfeit == Forfeit.ILLEGAL and not is_teacher:
        evidence = _fit_for_the_public(evidence)
    if spot is None:
        return f"{match.forfeit} {when} {evidence}"
    turn = f"In hand {match.hands + 1:,}, it had to {_TURNS[spot]}."
    return f"{match.forfeit} {when} {turn} {evidence}"


def _fit_for_the_public(evidence: str) -> str:
    """An illegal action is the team's own text, and may be rude. One short word may be shown."""
    if _SHORT_PLAIN_WORD.match(evidence):
        return evidence
    return "It sent something else, which only the teacher can see."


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
        shown_bank, _ = Situation(bank, 2 * match.bank - bank, seat).shown_banks
        sides.append(ShownSide(players[player], rank, _as_url(pixels), chips, shown_bank))
    made = [((turn + winners_seat) % 2, move) for turn, move in enumerate(moves)]
    return ShownHand(hand.number, sides, made, bool(ending), is_public)


def _as_url(pixels: bytes | None) -> str | None:
    if pixels is None:
        return None
    Image.frombytes("L", (CARD_SIDE, CARD_SIDE), pixels).save(png := BytesIO(), "PNG")
    return f"data:image/png;base64,{b64encode(png.getvalue()).decode()}"
