"""This module holds a roster file's cells as text, whatever kind of file they came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from kuhnbot.support.errors import InputError, quoted, shortened
from kuhnbot.support.files import MIB

LARGEST_FILE = MIB
MOST_ROWS = 10_000
MOST_COLUMNS = 100
_LONGEST_LIST = 240


class Row(NamedTuple):
    """A row has the number that the teacher sees beside it, and its cells."""

    number: int
    cells: list[str]


@dataclass
class Sheet:
    """A sheet is a header and the rows below it. Every row has a cell for each title."""

    source: str
    """This names the file in messages, and the sheet if the file has several."""
    header: list[str]
    delimiter: str = ","
    rows: list[Row] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, row: Row) -> None:
        """Add a row, and give it the header's width."""
        width = len(self.header)
        if any(row.cells[width:]):
            raise self.error(row, "it has more cells than the header.")
        cells = (row.cells + [""] * width)[:width]
        if cells != self.header:  # The header comes again where two lists were joined.
            self.rows.append(Row(row.number, cells))
        if len(self.rows) > MOST_ROWS or width > MOST_COLUMNS:
            raise too_large(self.source)

    def error(self, row: Row, problem: str) -> InputError:
        """Make an error that points to the row."""
        return InputError(f"{self.source}, row {row.number}: {problem}")


def too_large(source: str | Path) -> InputError:
    """Make the error for a roster with too many rows or columns."""
    return InputError(
        f"{source} is too large: a roster can have {MOST_ROWS:,} rows and {MOST_COLUMNS} columns."
    )


def ask_for_the_column(problem: str, header: Sequence[str]) -> InputError:
    """Make an error that lists the columns, so that the teacher can choose one."""
    titles = ", ".join(quoted(title) for title in header if title)
    return InputError(
        f"{problem} Its columns are {shortened(titles, _LONGEST_LIST)}. "
        "Name the teams' column with --team-column TITLE."
    )


def first_few(texts: Sequence[str], most: int = 5) -> str:
    """List the first texts for a message, and count the others."""
    listed = ", ".join(texts[:most])
    return listed if len(texts) <= most else f"{listed} and {len(texts) - most:,} more"
