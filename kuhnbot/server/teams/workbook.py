"""Read a roster that was saved as an .xlsx workbook.

A small workbook can unpack to a huge one, so its size is checked before openpyxl sees it.
"""

import re
import warnings
from datetime import datetime
from io import BytesIO
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from kuhnbot.support.errors import InputError, reason, shortened
from kuhnbot.support.files import MIB

MOST_ROWS, MOST_COLUMNS = 10_000, 100
UNCOMPUTED_FORMULA = "#FORMULA!"
"""Stands for a formula whose result is not in the file. Only a spreadsheet computes one."""

_LARGEST_UNPACKED = 16 * MIB
_MOST_XML_TAGS = 1_000_000  # The time to read a workbook depends on these, more than on its bytes.
_MOST_CELLS = 4_000_000  # Empty cells between the filled ones count too.
_MOST_CELLS_IN_RANGES = 100_000  # openpyxl makes an object for each cell of a merge or a link.
_MOST_CHARACTERS = 4_000_000  # Many cells can share one long text.
_RANGE = re.compile(rb"<(?:\w+:)?(?:mergeCell|hyperlink)\s[^<]*?\bref\s*=\s*[\"']([^\"'<]*)")
_STRICT_FORMAT = b"purl.oclc.org/ooxml/spreadsheetml"
_ESCAPED_CONTROL = re.compile("_x00[01][0-9A-F]_")  # A carriage return is stored as _x000D_.
_NUMBER_FORMATS = re.compile(rb"<(?:\w+:)?numFmt\s[^>]*>")
_CELL_STYLES = re.compile(rb"<((?:\w+:)?cellXfs)\b.*</\1>", re.DOTALL)


class TextCell(str):
    """A cell that the workbook holds as text, even if it is all digits."""


class Row(NamedTuple):
    """A row's cells, with the number that the teacher sees beside it."""

    number: int
    cells: list[str]


def too_large(source: str, limit: str = "") -> InputError:
    limit = limit or f"{MOST_ROWS:,} rows and {MOST_COLUMNS} columns"
    return InputError(f"{source} is too large: the limit is {limit}. Save just the roster.")


def read_workbook(source: str, data: bytes) -> dict[str, list[Row]]:
    """Return the rows that are not empty, for each visible sheet by its name."""
    from openpyxl import load_workbook

    try:
        # openpyxl warns of each feature that it would lose if it saved the workbook.
        with warnings.catch_warnings(action="ignore"):
            file = _unpacked(source, data)
            # Only the first way to load gives a formula's result, and only the second the merges.
            results = load_workbook(file, read_only=True, data_only=True, keep_links=False)
            visible = [sheet for sheet in results.worksheets if sheet.sheet_state == "visible"]
            cells = {sheet.title: _cells_of(source, sheet) for sheet in visible}
            layout = load_workbook(file, keep_links=False)
            return {title: _rows_of(source, cells[title], layout[title]) for title in cells}
    except InputError:
        raise
    except Exception as error:  # A damaged file can make openpyxl raise nearly any error.
        raise InputError(
            f"Cannot read {source} as an .xlsx workbook ({shortened(reason(error), 100)}). "
            "Open it in a spreadsheet, and save it as a usual .xlsx workbook or as CSV."
        ) from None


def _unpacked(source: str, data: bytes) -> BytesIO:
    """Return an uncompressed copy of the workbook, or refuse one that is too large."""
    from openpyxl.worksheet.cell_range import CellRange

    copy, tags, cells_in_ranges = BytesIO(), 0, 0
    with ZipFile(BytesIO(data)) as packed, ZipFile(copy, "w") as unpacked:
        if sum(part.file_size for part in packed.infolist()) > _LARGEST_UNPACKED:
            raise too_large(source, f"{_LARGEST_UNPACKED // MIB} MiB when it is unpacked")
        for part in packed.infolist():
            if part.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise ValueError("it is packed in an unusual way")
            with packed.open(part) as file:
                content = file.read(part.file_size)  # No more than it declared, even if it lied.
            if b"<!ENTITY" in content:
                raise ValueError("it has XML entities, which can grow to any size")
            if _STRICT_FORMAT in content:
                raise ValueError("it was saved as 'Strict Open XML'")
            tags += content.count(b"<")
            sizes = (CellRange(found.decode()).size for found in _RANGE.findall(content))
            cells_in_ranges += sum(size["rows"] * size["columns"] for size in sizes)
            if tags > _MOST_XML_TAGS or cells_in_ranges > _MOST_CELLS_IN_RANGES:
                limit = f"{_MOST_XML_TAGS:,} XML tags and {_MOST_CELLS_IN_RANGES:,} merged cells"
                raise too_large(source, limit)
            is_styles = part.filename == "xl/styles.xml"
            unpacked.writestr(part.filename, _number_formats_of(content) if is_styles else content)
    return copy


def _number_formats_of(styles: bytes) -> bytes:
    """Leave out fonts, colours and borders. openpyxl refuses some that other programs write."""
    formats = [re.sub(rb"^<\S+|/?>$", b"", tag) for tag in _NUMBER_FORMATS.findall(styles)]
    found = _CELL_STYLES.search(styles)
    tags = re.findall(rb"<(?:\w+:)?xf\b[^>]*", found[0]) if found else []
    ids = [b"".join(re.findall(rb"\snumFmtId=[\"']\d+[\"']", tag)) for tag in tags]
    return b"<styleSheet><numFmts>%b</numFmts><cellXfs>%b</cellXfs><dxfs>%b</dxfs></styleSheet>" % (
        b"".join(b"<numFmt%b/>" % attributes for attributes in formats),
        b"".join(b"<xf%b/>" % id for id in ids),
        b"<dxf/>" * styles.count(b"dxf"),
    )


def _cells_of(source: str, sheet: Any) -> list[Any]:
    """List the cells that the sheet's XML mentions."""
    sheet.reset_dimensions()  # Some programs declare too few cells, and others far too many.
    cells, places = [], 0
    for row in sheet.iter_rows():
        places += len(row) or 1
        if places > _MOST_CELLS:
            raise too_large(source, f"{_MOST_CELLS:,} cells")
        cells += [cell for cell in row if hasattr(cell, "row")]
    return cells


def _rows_of(source: str, cells: list[Any], layout: Any) -> list[Row]:
    texts: dict[int, dict[int, str]] = {}
    characters = 0
    for cell in cells:
        text = "" if cell.value is None else _text_of(cell)
        has_no_result = cell.value is None and cell.data_type == "n"
        if has_no_result and layout.cell(cell.row, cell.column).data_type == "f":
            text = UNCOMPUTED_FORMULA
        if (characters := characters + len(text)) > _MOST_CHARACTERS:
            raise too_large(source, f"{_MOST_CHARACTERS:,} characters")
        if text:
            texts.setdefault(cell.row, {})[cell.column] = text
    for merge in layout.merged_cells.ranges:  # A team is often merged beside its members.
        if text := texts.get(merge.min_row, {}).get(merge.min_col, ""):
            for number in texts.keys() & range(merge.min_row, merge.max_row + 1):
                texts[number][merge.min_col] = text
    if any(max(row) > MOST_COLUMNS for row in texts.values()):
        raise too_large(source)
    return [
        Row(number, [row.get(column, "") for column in range(1, max(row) + 1)])
        for number, row in sorted(texts.items())
    ]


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
    return TextCell(_ESCAPED_CONTROL.sub("", str(value)).strip())
