"""Write a sheet, as a workbook or as CSV in the way that spreadsheets open it."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from kuhnbot.support.files import read_bytes, replacing

DELIMITERS = ",;\t"
"""Which of these a spreadsheet puts between cells depends on its language."""

# A spreadsheet that expects another delimiter starts a new cell in the middle of our text.
_START_OF_A_FORMULA = re.compile(rf"""(^|[{DELIMITERS}\r\n])(?=[\s"]*[=+\-@])""")


def save_sheet(
    path: Path, rows: Sequence[Sequence[object]], percentages: Collection[str] = ()
) -> None:
    """Save the rows as the file's suffix says. The first row has the columns' titles."""
    with replacing(path) as draft:
        if path.suffix.lower() == ".xlsx":
            from kuhnbot.support.workbooks import as_workbook  # It is slow to import.

            draft.write_bytes(as_workbook({"Sheet": rows}, percentages))
        else:
            draft.write_bytes(as_csv(rows))


def has_columns(path: Path, columns: Sequence[str]) -> bool:
    """Say whether a sheet has just these columns. One to which a teacher has added is theirs."""
    if path.suffix.lower() != ".xlsx":
        return read_bytes(path).startswith(as_csv([columns]))
    from openpyxl import load_workbook

    with suppress(Exception):  # openpyxl raises many kinds of error on another kind of file.
        (sheet,) = load_workbook(io.BytesIO(read_bytes(path))).worksheets
        return next(iter(sheet.values)) == tuple(columns)
    return False


def as_csv(rows: Iterable[Iterable[object]], delimiter: str = ",") -> bytes:
    """Return the rows as a CSV file in which all text stays text."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter)
    for row in rows:
        writer.writerow(as_cell(cell) if isinstance(cell, str) else cell for cell in row)
    return text.getvalue().encode("utf-8-sig", "replace")  # Excel needs the mark for accents.


def as_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return _START_OF_A_FORMULA.sub(r"\1'", text)
