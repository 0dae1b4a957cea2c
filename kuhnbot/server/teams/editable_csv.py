"""This module changes cells of a CSV file and adds rows to it, and keeps every other byte."""

import codecs
import csv
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass

from kuhnbot.support.files import decode_text, is_unicode
from kuhnbot.support.spreadsheets import as_cell

_KEEP_UNKNOWN_BYTES = "surrogateescape"


@dataclass
class CsvRecord:
    """A record is one row of the file: its exact text, and the cells in that text."""

    text: str
    cells: list[str]


class EditableCsv:
    """This holds a CSV file's `data`, split by `delimiter`. It raises ValueError or csv.Error."""

    def __init__(self, data: bytes, delimiter: str) -> None:
        self._delimiter = delimiter
        self._encoding = json.detect_encoding(data)
        self._is_unicode = is_unicode(data)
        self._was_ascii = data.isascii() and self._encoding == "utf-8"
        lines = io.StringIO(
            data.decode(self._encoding, _KEEP_UNKNOWN_BYTES), newline=""
        ).readlines()
        self._line_end = _line_end_of(lines[0]) or "\r\n"
        self.records: list[CsvRecord] = []
        reader, start = csv.reader(lines, delimiter=delimiter), 0
        for cells in reader:  # A quoted cell can hold line ends, so a record can take many lines.
            self.records.append(CsvRecord("".join(lines[start : reader.line_num]), cells))
            start = reader.line_num

    def cell(self, record: CsvRecord, column: int) -> str:
        """Return a cell as a person reads it. One past the end of the record is empty."""
        text = record.cells[column] if column < len(record.cells) else ""
        if not self._is_unicode:
            text = decode_text(codecs.BOM_UTF8 + text.encode(errors=_KEEP_UNKNOWN_BYTES))
        return text.strip()

    def set_cell(self, record: CsvRecord, column: int, text: str) -> None:
        """Put a text that needs no quotation marks in a cell."""
        record.cells += [""] * (column + 1 - len(record.cells))
        old = record.cells[column].strip()
        record.cells[column] = text
        if old and record.text.count(old) == 1:
            record.text = record.text.replace(old, text)
        else:
            record.text = self._as_text(record.cells, _line_end_of(record.text))

    def add_rows(self, rows: Sequence[Sequence[str]]) -> None:
        """Add rows at the end, in the file's own delimiter, line ends and encoding."""
        if not rows:
            return
        last = self.records[-1]
        if not _line_end_of(last.text):
            last.text += self._line_end
        if len(list(csv.reader([last.text, "next"], delimiter=self._delimiter))) == 1:
            raise ValueError("a quotation mark in it is never closed")
        for row in rows:
            cells = [self._in_own_encoding(as_cell(cell)) for cell in row]
            self.records.append(CsvRecord(self._as_text(cells, self._line_end), cells))

    def as_bytes(self) -> bytes:
        """Return the whole file."""
        text = "".join(record.text for record in self.records)
        needs_a_mark = self._was_ascii and not text.isascii()  # Without it, Excel garbles accents.
        return text.encode("utf-8-sig" if needs_a_mark else self._encoding, _KEEP_UNKNOWN_BYTES)

    def _as_text(self, cells: Sequence[str], line_end: str) -> str:
        text = io.StringIO()
        csv.writer(text, delimiter=self._delimiter).writerow(cells)
        return text.getvalue().removesuffix("\r\n") + line_end

    def _in_own_encoding(self, text: str) -> str:
        if self._is_unicode:
            return text
        try:
            return text.encode("cp1252").decode(errors=_KEEP_UNKNOWN_BYTES)
        except UnicodeError:
            raise ValueError("a new name needs the file to be saved as 'CSV UTF-8'") from None


def _line_end_of(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]
