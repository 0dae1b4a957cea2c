"""Write Excel workbooks in which all text stays text.

A CSV file's commas and decimal points fail in a Dutch or German Excel, and a workbook's do not.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from io import BytesIO

from openpyxl import Workbook
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.worksheet import Worksheet

_WIDEST_COLUMN = 50
_NOT_ALLOWED_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def as_workbook(
    sheets: Mapping[str, Sequence[Sequence[object]]], percentages: Collection[str]
) -> bytes:
    """Make a workbook with these rows on each sheet. `percentages` has the titles of columns."""
    workbook = Workbook()
    workbook.remove(workbook.worksheets[0])
    for title, rows in sheets.items():
        _fill(sheet := workbook.create_sheet(title), rows, percentages)
        sheet.freeze_panes = "B2"
    workbook.save(file := BytesIO())
    return file.getvalue()


def _fill(sheet: Worksheet, rows: Sequence[Sequence[object]], percentages: Collection[str]) -> None:
    for column, values in enumerate(zip(*rows, strict=True), start=1):
        for row, value in enumerate(values, start=1):
            cell = sheet.cell(row, column)
            if isinstance(value, str):
                cell.value = _NOT_ALLOWED_IN_XML.sub(" ", value)
                # Without these, a name such as "=1+1" would be a formula, now or after an edit.
                cell.data_type, cell.number_format = "s", "@"
            elif isinstance(value, int | float):
                cell.value = value
                if values[0] in percentages:
                    cell.number_format = "0.0%"
        sheet.cell(1, column).font = Font(bold=True)
        longest = max(len(str(value)) for value in values)
        sheet.column_dimensions[get_column_letter(column)].width = min(longest + 3, _WIDEST_COLUMN)
