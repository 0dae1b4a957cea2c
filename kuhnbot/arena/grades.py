"""Sum up a comparison in one row for each entrant, best first, to grade by."""

from pathlib import Path
from typing import NamedTuple

from kuhnbot.arena.comparison import Comparison
from kuhnbot.arena.standings import counted_meetings
from kuhnbot.support.files import read_bytes, replacing
from kuhnbot.support.ranking import rank
from kuhnbot.support.spreadsheets import as_csv

_DECIMALS = 4


class Grade(NamedTuple):
    """One entrant's row. A figure is None if it was not measured."""

    name: str
    place: int | None = None
    win_rate: float | None = None
    """Its rating, which is its mean win rate once it has met every opponent."""
    low: float | None = None
    high: float | None = None
    opponents_met: int | None = None
    """An opponent with too many faults does not count here, or in the win rate."""
    moves: int | None = None
    faults: int | None = None
    reader_accuracy: float | None = None
    reason: str = ""
    """Why it has no place."""


def grades(comparison: Comparison) -> list[Grade]:
    meetings = counted_meetings(comparison, comparison.pairings())
    places = rank(meetings)

    def measured(index: int) -> Grade:
        faults, readings = comparison.faults[index], comparison.readings[index]
        accuracy = readings[True] / readings.total() if readings[True] + readings[False] else None
        return Grade(
            comparison.names[index],
            opponents_met=sum(meeting is not None for meeting in meetings[index].values()),
            moves=faults.moves,
            faults=faults.counts.total(),
            reader_accuracy=accuracy and round(accuracy, _DECIMALS),
        )

    rows = []
    for number, (index, rating, _) in enumerate(places, start=1):
        value, low, high = (round(share, _DECIMALS) for share in rating)
        rows.append(measured(index)._replace(place=number, win_rate=value, low=low, high=high))
    ranked = {place.player for place in places}
    for index in range(comparison.entrant_count):
        if failure := comparison.failures.get(index):
            rows.append(Grade(comparison.names[index], reason=_on_one_line(str(failure))))
        elif index not in ranked:
            rows.append(measured(index)._replace(reason=_why_no_place(comparison, index)))
    return rows


def _on_one_line(message: str) -> str:
    """Join a message's lines as sentences. A line that quotes Python's error has no full stop."""
    lines = filter(None, map(str.strip, message.splitlines()))
    return " ".join(line if line.endswith((".", "?", ":")) else f"{line}." for line in lines)


def _why_no_place(comparison: Comparison, index: int) -> str:
    if faults := list(comparison.faults[index].first.values()):
        worst = max(faults, key=lambda fault: fault.is_fatal)
        return f"It made too many faults, such as: {worst.message}"
    if comparison.is_out_of_time:
        return "The time ran out before it had played. Give more --seconds."
    return "It has not played a bot that can be judged. Add '--against field'."


def save_grades(path: Path, rows: list[Grade]) -> None:
    with replacing(path) as draft:
        draft.write_bytes(as_csv([Grade._fields, *rows]))


def is_grades_file(path: Path) -> bool:
    """Say whether kuhnbot wrote this sheet. One to which a teacher added a column is theirs."""
    return read_bytes(path).startswith(as_csv([Grade._fields]))
