"""This module reads a roster that was saved as CSV."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from kuhnbot.server.teams.sheet import Row, Sheet
from kuhnbot.server.teams.titles import ROWS_TO_SEARCH, find_header, no_header
from kuhnbot.support.errors import InputError, quoted
from kuhnbot.support.files import decode_text, is_unicode
from kuhnbot.support.spreadsheets import DELIMITERS

_EXCELS_HINT = re.compile(r"\Asep=.(?=[\r\n])", re.IGNORECASE)


def read_csv(path: Path, data: bytes, team_column: str | None) -> Sheet:
    """Read the file's `data` with the delimiter that gives the best header."""
    text = _EXCELS_HINT.sub("", decode_text(data))
    first_rows = {delimiter: _first_rows(text, delimiter) for delimiter in DELIMITERS}
    headers = {}
    for delimiter, rows in first_rows.items():
        if found := find_header(rows, team_column):
            headers[delimiter] = found
    if not headers:
        all_readings = [row for rows in first_rows.values() for row in rows]
        raise no_header(str(path), all_readings, team_column)
    delimiter = max(headers, key=lambda delimiter: headers[delimiter].merit)
    header = headers[delimiter].row
    sheet = Sheet(str(path), header.cells, delimiter)
    _add_rows(sheet, text, header.number)
    if not is_unicode(data):
        sheet.warnings.append(_how_it_was_read(sheet))
    return sheet


def _first_rows(text: str, delimiter: str) -> list[Row]:
    rows = []
    with suppress(csv.Error):  # This may be the wrong delimiter. A true fault is reported later.
        for row in islice(_rows(text, delimiter, strict=False), ROWS_TO_SEARCH):
            rows.append(row)
    return rows


def _add_rows(sheet: Sheet, text: str, header_number: int) -> None:
    # With only one column, a comma is part of a name.
    delimiter = sheet.delimiter if len(sheet.header) > 1 else "\t"
    last_number = 0
    try:
        for row in _rows(text, delimiter, strict=True):
            last_number = row.number
            if row.number > header_number:
                sheet.add(row)
    except csv.Error as error:
        raise InputError(
            f"{sheet.source}, after row {last_number}: it is not CSV ({error})."
        ) from None


def _rows(text: str, delimiter: str, strict: bool) -> Iterator[Row]:
    """Yield the rows that are not empty, numbered as a spreadsheet numbers them."""
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, strict=strict, skipinitialspace=True)
    for number, cells in enumerate(reader, start=1):
        stripped = [cell.strip() for cell in cells]
        if any(stripped):
            yield Row(number, stripped)


def _how_it_was_read(sheet: Sheet) -> str:
    cells = [*sheet.header, *(cell for row in sheet.rows for cell in row.cells)]
    example = next((quoted(cell) for cell in cells if not cell.isascii()), "a name")
    return (
        f"{sheet.source} is not UTF-8, so it was read as Windows-1252 (Western European). "
        f"If {example} looks wrong, save the file as 'CSV UTF-8' or as .xlsx. "
        "Do that before you hand out tokens, because a changed name is a new team."
    )
