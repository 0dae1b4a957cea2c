"""The layout of the bracket, the cross table and the chart of the banks."""

from collections.abc import Sequence
from typing import NamedTuple

from markupsafe import Markup

from kuhnbot.server.accounts import Account
from kuhnbot.server.knock_out import Tie
from kuhnbot.server.results import HandRow, MatchRow
from kuhnbot.server.standings import Standings


def in_tree_order(rounds: list[list[Tie]]) -> list[list[Tie]]:
    """So that the two ties that lead to the same one are neighbours."""
    order, arranged = [0], []
    for ties in reversed(rounds):
        arranged.append([ties[index] for index in order])
        order = [earlier for index in order for earlier in (index, index + len(ties))]
    return arranged[::-1]


def cross_table(
    rows: Sequence[Account], columns: Sequence[Account], standings: Standings
) -> list[tuple[Account, Markup]]:
    """Each row's cells. A template would take too long over the thousands in a large league."""

    def cell(a: Account, b: Account) -> str:
        won, lost = standings.wins(a, b), standings.wins(b, a)
        if not won + lost:
            return '<td class="self"></td>' if a is b else "<td></td>"
        lead = "ahead" if won > lost else "behind" if won < lost else "level"
        return f'<td class="{lead}">{won:d}:{lost:d}</td>'

    return [(a, Markup("".join(cell(a, b) for b in columns))) for a in rows]


class BankChart(NamedTuple):
    lines: list[str]
    """The points of the winner's and the loser's, in a square of side 100."""
    levels: list[tuple[int, float]]
    """Banks to mark, with their heights."""
    first_hand: int


def bank_chart(match: MatchRow, hands: Sequence[HandRow]) -> BankChart:
    total = 2 * match.bank
    banks = [h.opener_bank if h.opener == match.winner else total - h.opener_bank for h in hands]
    if hands[-1].number == match.hands:  # The last one was played to its end.
        banks.append(match.winner_bank)

    def height(bank: int) -> float:
        return round(100 * (total + 1 - bank) / (total + 2), 2)  # A bank can end at -1.

    def line(values: Sequence[int]) -> str:
        step = 100 / max(1, len(values) - 1)
        return " ".join(f"{index * step:.2f},{height(bank)}" for index, bank in enumerate(values))

    lines = [line(banks), line([total - bank for bank in banks])]
    levels = [(bank, height(bank)) for bank in (0, match.bank, total)]
    return BankChart(lines, levels, hands[0].number)
