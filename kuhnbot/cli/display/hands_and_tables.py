"""Write hands and tables of probabilities as text for a person."""

from collections.abc import Iterable

from kuhnbot.cli.display.output import Output
from kuhnbot.client.match_log import HandRecord
from kuhnbot.game import SPOTS, Deck, Moves, Spot
from kuhnbot.policy import Policy, Table

SPOT_TITLES = {
    Spot.OPEN: "Open: bet",
    Spot.AFTER_CHECK: "After check: bet",
    Spot.FACING_BET: "Facing bet: call",
    Spot.FACING_CHECK_BET: "Check, bet: call",
}

_HAND_LINE = "{:>4}  {:<8}  {:<35}  {:<5}  {:>5}  {:>5}"
HAND_HEADER = _HAND_LINE.format("Hand", "Card", "Moves", "Shown", "Chips", "Banks")


def describe_moves(moves: Moves, seat: int) -> str:
    """Write the moves as the player in `seat` saw them, as in "you bet, they call"."""
    return ", ".join(
        f"{'you' if index % 2 == seat else 'they'} {move.lower()}"
        for index, move in enumerate(moves)
    )


def describe_hand(record: HandRecord) -> str:
    """Write a hand as one line, in the columns of `HAND_HEADER`."""
    hand, reading = record.hand, record.reading
    card = reading.rank if reading else "unread"
    # A team's `identify` answers with a rank alone, so its certainty is not known.
    if reading and len(reading.probabilities) > 1:
        card += f" {reading.certainty:.1%}"
    shown = f"{hand.card} v {hand.opponent_card}" if hand.opponent_card else ""
    after = hand.standing.after(hand.chips)
    moves = describe_moves(hand.moves, hand.standing.seat)
    banks = "{}:{}".format(*after.shown_banks)
    line = _HAND_LINE.format(record.number, card, moves, shown, f"{hand.chips:+}", banks)
    return line + (" misread" if record.is_misread else "")


def show_table(output: Output, deck: Deck, table: Table) -> None:
    rows = [[SPOT_TITLES[spot], *(f"{table[spot][rank]:.1%}" for rank in deck)] for spot in SPOTS]
    output.columns(["Spot", *deck], rows)


def show_tables_by_bank(output: Output, policy: Policy, others: str = "") -> None:
    """Print each bank's table as one row of percentages. `others` names the row of all the rest."""

    def cell(texts: Iterable[str]) -> str:
        return " ".join(f"{text:>3}" for text in texts)

    header = ["\nBank", *(f"{SPOT_TITLES[spot]}\n{cell(policy.deck)}" for spot in SPOTS)]
    rows = []
    for bank, table in [*policy.by_bank.items(), *([(others, policy.table)] if others else [])]:
        cells = [cell(f"{100 * share:.0f}" for share in table[spot].values()) for spot in SPOTS]
        rows.append([str(bank), *cells])
    output.columns(header, rows, left=0)
