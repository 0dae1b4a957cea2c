"""This module reads a roster that was saved as an .xlsx workbook.

A small workbook can unpack to a huge one, so its size is checked before openpyxl sees it.
"""

import re
import warnings
from collections.abc import Iterator
from datetime import datetime
from io import BytesIO
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from kuhnbot.server.teams.sheet import MOST_COLUMNS, MOST_ROWS, Row, Sheet, first_few, too_large
from kuhnbot.server.teams.titles import ROWS_TO_SEARCH, Header, Meaning, find_header, no_header
from kuhnbot.support.errors import InputError, quoted, reason, shortened
from kuhnbot.support.extras import require
from kuhnbot.support.files import MIB

UNCOMPUTED_FORMULA = "#FORMULA!"
"""This stands for a formula whose result is not in the file. Only a spreadsheet computes one."""

_LARGEST_UNPACKED = 16 * MIB
_MOST_XML_TAGS = 1_000_000  # The time to read a workbook depends on these, more than on its bytes.
_MOST_CELLS = 4_000_000  # Empty cells between the filled ones count too.
_MOST_CHARACTERS = 4_000_000  # Many cells can share one long text.
_LONGEST_CELL = 32_767  # This is Excel's own limit.
_ESCAPED_CONTROL = re.compile("_x00[01][0-9A-F]_")  # A carriage return is stored as _x000D_.


def read_workbook(path: Path, data: bytes, team_column: str | None) -> Sheet:
    """Read the visible sheet that most surely lists the teams. Of equal ones, take the first."""
    require("openpyxl", "web")
    sheets = _read_sheets(path, data)
    headers = {}
    for name, rows in sheets.items():
        if header := find_header(rows, team_column):
            headers[name] = header
    if not headers:
        first_rows = [row for rows in sheets.values() for row in rows[:ROWS_TO_SEARCH]]
        raise no_header(str(path), first_rows, team_column)
    chosen = max(headers, key=lambda name: _merit_of_sheet(sheets[name], headers[name]))
    source = str(path) if len(sheets) == 1 else f"{path} (sheet {quoted(chosen)})"
    sheet = _as_sheet(source, sheets[chosen], headers[chosen].row)
    if others := [quoted(name) for name in headers if name != chosen]:
        sheet.warnings.append(
            f"Only the sheet {quoted(chosen)} of {path} was read, and not {first_few(others)}. "
            "To read another sheet, hide or remove the others."
        )
    return sheet


def _merit_of_sheet(rows: list[Row], header: Header) -> tuple[bool, bool]:
    """A sheet that only has names may be the class list, beside the sheet with the teams."""
    has_rows = rows[-1] != header.row
    has_only_names = header.meaning is Meaning.NAME
    return has_rows, not has_only_names


def _as_sheet(source: str, rows: list[Row], header: Row) -> Sheet:
    body = [row for row in rows if row.number > header.number]
    width = max(len(row.cells) for row in [header, *body])
    sheet = Sheet(source, header.cells + [""] * (width - len(header.cells)))
    for row in body:
        sheet.add(row)
    return sheet


def _read_sheets(path: Path, data: bytes) -> dict[str, list[Row]]:
    """Return the rows that are not empty, for each visible sheet by its name."""
    from openpyxl import load_workbook

    try:
        # openpyxl warns of each feature that it would lose if it saved the workbook.
        with warnings.catch_warnings(action="ignore"):
            workbook = load_workbook(
                _unpacked(path, data), read_only=True, data_only=True, keep_links=False
            )
            reader = _SheetReader(path)
            visible = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
            return {sheet.title: reader.read(sheet) for sheet in visible}
    except InputError:
        raise
    except Exception as error:  # A damaged file can make openpyxl raise nearly any error.
        raise InputError(
            f"Cannot read {path} as an .xlsx workbook ({shortened(reason(error), 100)}). "
            "Open it in a spreadsheet, and save it as .xlsx or as CSV."
        ) from None


def _unpacked(path: Path, data: bytes) -> BytesIO:
    """Return an uncompressed copy of the workbook, or refuse one that is too large."""
    copy, tags = BytesIO(), 0
    with ZipFile(BytesIO(data)) as packed, ZipFile(copy, "w") as unpacked:
        if sum(part.file_size for part in packed.infolist()) > _LARGEST_UNPACKED:
            raise _too_much(path, f"it unpacks to more than {_LARGEST_UNPACKED // MIB} MiB")
        for part in packed.infolist():
            if part.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise ValueError("it is packed in an unusual way")
            with packed.open(part) as file:
                content = file.read(part.file_size)  # No more than it declared, even if it lied.
            if b"<!ENTITY" in content:
                raise ValueError("it has XML entities, which can grow to any size")
            tags += content.count(b"<")
            if tags > _MOST_XML_TAGS:
                raise _too_much(path, "it has too many cells")
            unpacked.writestr(part.filename, content)
    return copy


def _too_much(path: Path, problem: str) -> InputError:
    return InputError(f"{path} is too large: {problem}. Copy just the roster to a new workbook.")


class _SheetReader:
    """This turns the sheets of one workbook into text, and stops when they exceed the limits."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._cells = 0
        self._characters = 0
        self._rows: dict[int, list[str]] = {}

    def read(self, sheet: Any) -> list[Row]:
        """Return the sheet's rows that are not empty."""
        if (sheet.max_row or 0) > MOST_ROWS and (sheet.max_column or 0) > MOST_COLUMNS:
            raise _too_much(self._path, f"a sheet says that it fills {sheet.calculate_dimension()}")
        # Some programs declare too few cells, and formatting a whole column declares too many.
        sheet.reset_dimensions()
        self._rows = {}
        for number, cells in enumerate(sheet.iter_rows(), start=1):
            self._count_cells(len(cells) or 1)
            for column, cell in enumerate(cells):
                if cell.value is not None:
                    self._put(number, column, _text_of(cell))
        self._read_formulas_and_merges(sheet)
        return [Row(number, cells) for number, cells in sorted(self._rows.items())]

    def _read_formulas_and_merges(self, sheet: Any) -> None:
        """Read from the sheet's XML what openpyxl leaves out when it reads row by row.

        Its other way to read makes an object for every merged cell, and there can be billions.
        """
        from openpyxl.utils import coordinate_to_tuple

        for element in _elements_of(sheet):
            kind = element.tag.rpartition("}")[2]
            if kind == "c" and _is_uncomputed(element) and "r" in element.attrib:
                number, column = coordinate_to_tuple(element.attrib["r"])
                self._put(number, column - 1, UNCOMPUTED_FORMULA)
            elif kind == "mergeCell":
                first, _, last = element.attrib["ref"].partition(":")
                top, column = coordinate_to_tuple(first)
                bottom, _ = coordinate_to_tuple(last or first)
                self._fill_down(column - 1, top, bottom)

    def _fill_down(self, column: int, top: int, bottom: int) -> None:
        """Give a merged cell's text to all its rows. A team is often merged beside its members."""
        cells = self._rows.get(top, [])
        if column < len(cells):
            self._count_cells(abs(bottom - top))
            for number in range(top + 1, bottom + 1):
                if number in self._rows:
                    self._put(number, column, cells[column])

    def _put(self, number: int, column: int, text: str) -> None:
        if not text:
            return
        self._characters += len(text)
        if len(text) > _LONGEST_CELL or self._characters > _MOST_CHARACTERS:
            raise _too_much(self._path, "it has too much text")
        if column >= MOST_COLUMNS or len(self._rows) > ROWS_TO_SEARCH + MOST_ROWS:
            raise too_large(self._path)
        cells = self._rows.setdefault(number, [])
        cells += [""] * (column + 1 - len(cells))
        cells[column] = text

    def _count_cells(self, cells: int) -> None:
        self._cells += cells
        if self._cells > _MOST_CELLS:
            raise _too_much(self._path, "it has too many cells")


def _elements_of(sheet: Any) -> Iterator[ElementTree.Element]:
    with sheet._get_source() as xml:  # openpyxl has no public way to get a sheet's XML.
        for _, element in ElementTree.iterparse(xml):
            yield element


def _is_uncomputed(cell: ElementTree.Element) -> bool:
    if cell.find("{*}f") is None:
        return False
    has_empty_text_as_result = cell.get("t") == "str"
    return not cell.findtext("{*}v") and not has_empty_text_as_result


def _text_of(cell: Any) -> str:
    """Return the cell's value as text, close to how a spreadsheet shows it."""
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        text = str(value) if isinstance(value, int) else f"{value:.15g}"
        has_leading_zeros = set(cell.number_format) == {"0"}  # The format 000 shows 7 as 007.
        return text.zfill(len(cell.number_format)) if has_leading_zeros else text
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    return _ESCAPED_CONTROL.sub("", str(value)).strip()
