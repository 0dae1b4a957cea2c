"""This module writes CSV in the way that spreadsheets open it."""

import csv
import io
from collections.abc import Iterable

DELIMITERS = ",;\t"
"""Which of these a spreadsheet puts between cells depends on its language."""

_STARTS_A_FORMULA = ("=", "+", "-", "@")


def as_csv(rows: Iterable[Iterable[object]], delimiter: str = ",") -> bytes:
    """Return the rows as a CSV file in which all text stays text."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter)
    for row in rows:
        writer.writerow(as_cell(cell) if isinstance(cell, str) else cell for cell in row)
    return text.getvalue().encode("utf-8-sig")  # Without the mark, Excel garbles accents.


def as_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if text.lstrip().startswith(_STARTS_A_FORMULA) else text
