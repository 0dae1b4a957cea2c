"""Read a roster's file as a header and rows of text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, pairwise
from statistics import median_low
from typing import NamedTuple

from kuhnbot.server.teams.titles import is_plain_title, says_team, title_key
from kuhnbot.server.teams.workbook import MOST_COLUMNS, MOST_ROWS, Row, read_workbook, too_large
from kuhnbot.support.errors import InputError, quoted
from kuhnbot.support.files import MIB, check_size, decode_text
from kuhnbot.support.spreadsheets import DELIMITERS

LARGEST_FILE = MIB
_ROWS_TO_SEARCH = 20  # The header must be among the first so many rows that are not empty.
_START_OF_A_ZIP, _START_OF_AN_OLD_OFFICE_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_EXCELS_HINT = re.compile(r"\Asep=.(?=[\r\n])", re.IGNORECASE)


class Sheet(NamedTuple):
    """A header and the rows below it. All titles differ, and every row has a cell for each."""

    source: str
    """The file's name for messages, with the sheet's if the file has several."""
    header: list[str]
    rows: list[Row]
    delimiter: str = ","

    def columns_titled(self, wanted: str | None) -> list[int]:
        """List the columns with the `wanted` title, or else those that can name the teams."""
        titles = list(enumerate(self.header))
        if wanted is not None:
            return [column for column, title in titles if title_key(title) == title_key(wanted)]
        return [column for column, title in titles if says_team(title) or len(titles) == 1]


def read_sheet(source: str, data: bytes, team_column: str | None = None) -> Sheet:
    """Read a roster, which is CSV or an .xlsx workbook whatever its name says."""
    check_size(source, len(data), LARGEST_FILE)
    if data.startswith(_START_OF_AN_OLD_OFFICE_FILE):
        raise InputError(
            f"{source} is an old .xls workbook, or has a password. "
            "Save it as .xlsx with no password, or as CSV."
        )
    if data.startswith(_START_OF_A_ZIP):
        sheet = _only_sheet(source, read_workbook(source, data), team_column)
    else:
        sheet = _read_csv(source, data, team_column)
    if "token" in map(title_key, sheet.header):
        raise InputError(f"{source} has a 'token' column, which kuhnbot adds itself. Remove it.")
    if not sheet.rows:
        raise InputError(f"{sheet.source} has no rows below its header.")
    first, *others = sheet.header
    is_known = says_team(first) or _has_a_title(Row(0, sheet.header), team_column)
    if not (others or is_known) or _has_a_late_header(sheet):
        raise no_header(sheet)
    return sheet


def no_header(sheet: Sheet) -> InputError:
    return InputError(
        f"{sheet.source} starts with {quoted(', '.join(sheet.header))}, which seems to be no "
        f"header. Put titles, such as Name and Team, in one of its first {_ROWS_TO_SEARCH} rows."
    )


def _has_a_late_header(sheet: Sheet) -> bool:
    if len(sheet.header) > 1 and any(map(is_plain_title, sheet.header[1:])):
        return False
    for above, row in pairwise(sheet.rows):
        cells = [part for cell in row.cells for part in re.split(f"[{DELIMITERS}]", cell) if part]
        is_under_a_heading = len([cell for cell in above.cells if cell]) == 1
        has_a_team_title = any(says_team(cell) and is_plain_title(cell) for cell in cells)
        if is_under_a_heading and len(cells) > 1 and has_a_team_title:
            return True
    return False


def _only_sheet(source: str, rows_by_name: dict[str, list[Row]], wanted: str | None) -> Sheet:
    filled = {name: rows for name, rows in rows_by_name.items() if rows}
    if len(filled) < 2:
        return _with_header(source, next(iter(filled.values()), []), wanted)
    sheets = [_with_header(f"{source} (sheet {quoted(n)})", filled[n], wanted) for n in filled]
    with_teams = [
        sheet
        for sheet in sheets
        if sheet.rows
        and (sheet.columns_titled(wanted) if wanted else any(map(says_team, sheet.header)))
    ]
    if len(with_teams) != 1:
        raise InputError(
            f"{source} has several sheets, and it is not clear which is the roster: "
            f"{', '.join(map(quoted, filled))}. Hide or remove the others."
        )
    return with_teams[0]


def _read_csv(source: str, data: bytes, wanted: str | None) -> Sheet:
    text = _EXCELS_HINT.sub("", decode_text(data, source, "Save it as 'CSV UTF-8', or as .xlsx."))
    delimiter = _delimiter_of(text, wanted)
    rows: list[Row] = []
    try:
        # With only one column, a comma is part of a name.
        for row in _rows(text, delimiter or "\t"):
            rows.append(row)
    except csv.Error as error:
        last = rows[-1].number if rows else 0
        raise InputError(f"{source}, after row {last}: it is not CSV ({error}).") from None
    sheet = _with_header(source, rows, wanted)
    width = len(_header_among(rows[:_ROWS_TO_SEARCH], wanted).cells)
    for row in rows:  # A comma without quotation marks around it would shift the team's cell.
        if any(row.cells[width:]) and sheet.rows and row.number >= sheet.rows[0].number:
            raise InputError(f"{source}, row {row.number}: it has more cells than the header.")
    return sheet._replace(delimiter=delimiter or ",")


def _delimiter_of(text: str, wanted: str | None) -> str | None:
    """Return the delimiter that splits off a known title, or else one that splits most rows.

    `csv.Sniffer` is misled by a heading above the header, and by names such as "Lee, Kim".
    """
    split_rows, with_a_title = {}, []
    for delimiter in DELIMITERS:
        with suppress(csv.Error):
            rows = list(islice(_rows(text, delimiter, strict=False), _ROWS_TO_SEARCH))
            split = [row for row in rows if len(row.cells) > 1]
            if any(_has_a_title(row, wanted) for row in split):
                with_a_title.append(delimiter)
            if delimiter in with_a_title or 2 * len(split) > len(rows):
                split_rows[delimiter] = len(split)
    return max(with_a_title or split_rows, key=lambda best: split_rows[best], default=None)


def _rows(text: str, delimiter: str, strict: bool = True) -> Iterator[Row]:
    """Yield the rows that are not empty, numbered as a spreadsheet numbers them."""
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, strict=strict, skipinitialspace=True)
    for number, cells in enumerate(reader, start=1):
        if any(stripped := [cell.strip() for cell in cells]):
            yield Row(number, stripped)


def _with_header(source: str, rows: list[Row], wanted: str | None) -> Sheet:
    if not rows:
        raise InputError(f"{source} is empty.")
    header = _header_among(rows[:_ROWS_TO_SEARCH], wanted)
    # The header comes again where two lists were joined.
    body = [row for row in rows if row.number > header.number and row.cells != header.cells]
    used = sorted({at for row in (header, *body) for at, cell in enumerate(row.cells) if cell})
    if len(body) > MOST_ROWS or len(used) > MOST_COLUMNS:
        raise too_large(source)

    def used_cells(row: Row) -> list[str]:
        return [row.cells[at] if at < len(row.cells) else "" for at in used]

    titles, times_seen = [], Counter[str]()
    for title in used_cells(header):
        title = title or "Untitled"
        times_seen[title] += 1
        titles.append(title if times_seen[title] == 1 else f"{title} ({times_seen[title]})")
    return Sheet(source, titles, [Row(row.number, used_cells(row)) for row in body])


def _header_among(rows: Sequence[Row], wanted: str | None) -> Row:
    """Find the header. Headings and remarks may stand above it.

    A row of titles after an empty row starts the table. In the table, the header is the first row
    with several cells that has a known title, or that reaches as far to the right as most rows do.
    """
    for position, (above, row) in enumerate(pairwise(rows), start=1):
        is_after_a_gap = row.number > above.number + 1
        if is_after_a_gap and _has_a_title(row, wanted) and row.cells != rows[0].cells:
            rows = rows[position:]
            break
    reach = {row.number: max(at for at, cell in enumerate(row.cells) if cell) for row in rows}
    usual_reach = median_low(reach.values())
    named = [row for row in rows if wanted and title_key(wanted) in map(title_key, row.cells)]
    for row in named or rows:
        filled = [cell for cell in row.cells if cell]
        is_a_remark = len(filled) == 2 and filled[0].endswith(":") and not filled[1].endswith(":")
        is_full = reach[row.number] >= usual_reach > 0
        if len(filled) > 1 and not is_a_remark and (is_full or _has_a_title(row, wanted)):
            return row
    titled = [row for row in rows[:3] if _has_a_title(row, wanted)]  # It has only one column.
    return titled[0] if titled else rows[0]


def _has_a_title(row: Row, wanted: str | None) -> bool:
    is_wanted = wanted is not None and title_key(wanted) in map(title_key, row.cells)
    return is_wanted or any(map(is_plain_title, row.cells))
