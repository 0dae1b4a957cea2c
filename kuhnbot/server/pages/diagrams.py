"""The layout of the bracket, the cross table and the chart of the banks."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from markupsafe import Markup

from kuhnbot.server.contests.knock_out import Box, rounds_lost_in
from kuhnbot.server.results import MatchRow
from kuhnbot.server.storage.scoreboard import Scoreboard
from kuhnbot.server.teams.accounts import Account


def in_tree_order(rounds: list[list[Box]]) -> list[list[Box]]:
    """Arrange each round so that the two boxes that lead to the same box are neighbours."""
    order, arranged = [0], []
    for boxes in reversed(rounds):
        arranged.append([boxes[index] for index in order])
        order = [earlier for index in order for earlier in (index, index + len(boxes))]
    return arranged[::-1]


def name_of_round(number: int, boxes: Sequence[Box]) -> str:
    """The first round has number 0."""
    names = {1: "Final", 2: "Semi-finals", 4: "Quarter-finals"}
    return names.get(len(boxes), f"Round {number + 1}")


def rounds_reached(rounds: list[list[Box]], is_cancelled: bool) -> dict[Account, str]:
    """How far each player of a knock-out has come, in words."""
    if not rounds:
        return {}
    unbeaten = "Cancelled" if is_cancelled else "Still in"
    reached = {side: unbeaten for box in rounds[0] for side in box.sides if side}
    for player, number in rounds_lost_in(rounds).items():
        reached[player] = f"Out: {name_of_round(number, rounds[number]).lower()}"
    if not is_cancelled and (winner := rounds[-1][0].winner):
        reached[winner] = "Winner"
    return reached


def cross_table(
    rows: Sequence[Account], columns: Sequence[Account], scoreboard: Scoreboard
) -> list[tuple[Account, Markup]]:
    """The HTML of each row's cells. A template would be too slow for a large league."""

    def cell(a: Account, b: Account) -> str:
        won, lost = scoreboard.wins_and_losses(a, b)
        if not won + lost:
            return '<td class="self"></td>' if a is b else "<td></td>"
        lead = "ahead" if won > lost else "behind" if won < lost else "level"
        return f'<td class="{lead}">{won:d}:{lost:d}</td>'

    return [(a, Markup("".join(cell(a, b) for b in columns))) for a in rows]


class BankChart(NamedTuple):
    """Both players' banks, hand by hand, drawn in a square whose side is 100."""

    lines: list[str]
    """The points of the winner's line and of the loser's."""
    levels: list[tuple[int, float]]
    """Each bank that gets a horizontal line, with that line's height."""
    first_hand: int


def bank_chart(match: MatchRow, before_each_hand: Mapping[int, int]) -> BankChart:
    total, banks = 2 * match.bank, list(before_each_hand.values())
    if max(before_each_hand) == match.hands:  # The last hand was played to its end.
        banks.append(match.shown_banks[0])

    def height(bank: int) -> float:
        return 100 * (total + 1 - bank) / (total + 2)  # This leaves a margin at each end.

    def line(values: Sequence[int]) -> str:
        step = 100 / max(1, len(values) - 1)
        return " ".join(
            f"{index * step:.2f},{height(bank):.1f}" for index, bank in enumerate(values)
        )

    lines = [line(banks), line([total - bank for bank in banks])]
    levels = [(bank, round(height(bank), 1)) for bank in (0, match.bank, total)]
    return BankChart(lines, levels, min(before_each_hand))
