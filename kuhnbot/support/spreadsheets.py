"""Write CSV in the way that spreadsheets open it."""

import csv
import io
import re
from collections.abc import Iterable

DELIMITERS = ",;\t"
"""Which of these a spreadsheet puts between cells depends on its language."""

# A spreadsheet that expects another delimiter starts a new cell in the middle of our text.
_START_OF_A_FORMULA = re.compile(rf"""(^|[{DELIMITERS}\r\n])(?=[\s"]*[=+\-@])""")


def as_csv(rows: Iterable[Iterable[object]], delimiter: str = ",") -> bytes:
    """Return the rows as a CSV file in which all text stays text."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter)
    for row in rows:
        writer.writerow(as_cell(cell) if isinstance(cell, str) else cell for cell in row)
    return text.getvalue().encode("utf-8-sig")  # Without the mark, Excel garbles accents.


def as_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return _START_OF_A_FORMULA.sub(r"\1'", text)
