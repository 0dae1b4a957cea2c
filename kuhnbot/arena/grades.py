"""Sum up a comparison in one row for each entrant, best first, to grade by."""

from typing import NamedTuple

from kuhnbot.arena.comparison import Comparison
from kuhnbot.arena.standings import counted_meetings, places_in, spoilers

CUT_SHORT = "The comparison stopped before every pair had met."
BETTING_ALONE = "This is betting alone: kuhnbot told each agent its true card."
PERCENTAGES = ("win_rate", "low", "high", "reader_accuracy")
_DECIMALS = 4


class Grade(NamedTuple):
    """One entrant's row. A figure is None if it was not measured."""

    name: str
    place: int | None = None
    win_rate: float | None = None
    low: float | None = None
    high: float | None = None
    opponents_met: int | None = None
    """An opponent with too many faults does not count here, or in the win rate."""
    moves: int | None = None
    faults: int | None = None
    reader_accuracy: float | None = None
    reason: str = ""
    """Why it has no place."""
    seconds_per_card: float | None = None
    remark: str = ""


def grades(comparison: Comparison) -> list[Grade]:
    meetings = counted_meetings(comparison, comparison.pairings())
    places = places_in(comparison, meetings)

    def measured(index: int) -> Grade:
        faults, readings = comparison.faults[index], comparison.readings[index]
        accuracy = readings[True] / readings.total() if readings[True] + readings[False] else None
        reader = comparison.readers.get(index)
        seconds = reader.seconds_per_card if reader else None
        remark = reader.remark if reader else ""
        if comparison.conditions.betting_only and index in comparison.agents:
            remark = BETTING_ALONE
        return Grade(
            comparison.names[index],
            opponents_met=sum(meeting is not None for meeting in meetings[index].values()),
            moves=faults.moves,
            faults=faults.counts.total(),
            reader_accuracy=accuracy and round(accuracy, _DECIMALS),
            seconds_per_card=seconds and round(seconds, _DECIMALS),
            remark=remark,
        )

    rows = {}
    for index, number, rating, _ in places:
        value, low, high = (round(share, _DECIMALS) for share in rating)
        rows[index] = measured(index)._replace(place=number, win_rate=value, low=low, high=high)
    is_cut_short = any(None in row.values() for row in meetings.values())
    for index in range(comparison.entrant_count):
        if failure := comparison.failures.get(index):
            rows[index] = Grade(comparison.names[index], reason=_on_one_line(str(failure)))
        elif index not in rows:
            reason = _why_no_place(comparison, index, is_cut_short and bool(meetings[index]))
            rows[index] = measured(index)._replace(reason=reason)
    return [copy for index, row in rows.items() for copy in _with_copies(row, comparison, index)]


def _with_copies(row: Grade, comparison: Comparison, index: int) -> list[Grade]:
    names = [row.name, *comparison.copies[index]]
    remark = f"These hand-ins are identical, and played as one: {', '.join(names)}. {row.remark}"
    return (
        [row._replace(name=name, remark=remark.strip()) for name in names] if names[1:] else [row]
    )


def _on_one_line(message: str) -> str:
    """Join a message's lines as sentences. A line that quotes Python's error has no full stop."""
    lines = filter(None, map(str.strip, message.splitlines()))
    return " ".join(line if line.endswith((".", "?", ":")) else f"{line}." for line in lines)


def _why_no_place(comparison: Comparison, index: int, is_cut_short: bool) -> str:
    if is_cut_short:
        return CUT_SHORT
    if index in spoilers(comparison, comparison.pairings()):
        worst = max(comparison.faults[index].first.values(), key=lambda fault: fault.is_fatal)
        return f"It made too many faults, such as: {worst.message}"
    return "It has not played a bot that can be judged. Add '--against field'."
