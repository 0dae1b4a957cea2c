"""A teacher's list of teams, and the copy with tokens that is handed out."""

import csv
import io
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from kuhnbot.server.accounts import Account, Accounts, name_key
from kuhnbot.server.settings import ServerLimits
from kuhnbot.support.errors import InputError, quoted
from kuhnbot.support.files import MIB, read_bytes, read_text, replacing
from kuhnbot.support.spreadsheets import as_csv

LARGEST = MIB
_MOST_TEAMS, _MOST_COLUMNS = 10_000, 100
_ROWS_THAT_MAY_BE_THE_HEADER = 10
_NAME_TITLES = ("name", "teamname", "team")
_TOKEN_TITLE = "token"
_EXCELS_HINT = re.compile(r"\Asep=.(?=[\r\n])", re.IGNORECASE)


class _Header(NamedTuple):
    delimiter: str
    line: int
    cells: list[str]
    name_title: str

    @property
    def merit(self) -> tuple[int, ...]:
        """A title such as "Team" can pass for a header, but the real one has more columns."""
        return sum(map(bool, self.cells)), len(self.cells), -_NAME_TITLES.index(self.name_title)


@dataclass(frozen=True)
class Roster:
    path: Path
    delimiter: str
    header: list[str]
    name_column: int
    rows: list[list[str]]

    @staticmethod
    def read(path: Path) -> "Roster":
        text = _EXCELS_HINT.sub("", read_text(path, LARGEST))
        if not (headers := list(_possible_headers(text))):
            raise InputError(f"{path} has no column headed 'name'. Add one, and save it as CSV.")
        return _parse(path, text, max(headers, key=lambda header: header.merit))

    def enrol(self, accounts: Accounts) -> list[Account]:
        """Each row's team. It is new unless an earlier roster or a tokens file had its name."""
        names = [row[self.name_column] for row in self.rows]
        listed = set(map(name_key, names))
        by_name = {name_key(team.name): team for team in reversed(accounts.teams)}
        enrolled = {name_key(t.roster_name): t for t in accounts.teams if t.roster_name}
        teams = []
        for name, row in zip(names, self.rows, strict=True):
            if (team := enrolled.get(name_key(name))) is None:
                team = by_name.get(name_key(name))
                if team and team.roster_name and name_key(team.roster_name) in listed:
                    accounts.rename(team, team.roster_name)  # It took a latecomer's name.
                    team = None
                elif team is None and accounts.is_taken(name):
                    raise InputError(f"{self.path}: {quoted(name)} is the name of a bot.")
            team = team or accounts.add(name)
            team.roster_name = name
            team.details = dict(zip(self.header, row, strict=True))
            del team.details[self.header[self.name_column]]
            teams.append(team)
        return teams

    def hand_out(self, path: Path, teams: list[Account]) -> None:
        """Write the roster with one more column."""
        rows = [[*row, team.token] for row, team in zip(self.rows, teams, strict=True)]
        content = as_csv([[*self.header, _TOKEN_TITLE], *rows], self.delimiter)
        if not (os.path.exists(path) and read_bytes(path) == content):  # Excel may have it open.
            with replacing(path) as draft:
                draft.touch(mode=0o600)
                draft.write_bytes(content)


def check_handout(path: Path) -> None:
    """Refuse to replace a file that is not an earlier list of tokens."""
    if os.path.exists(path) and (text := read_text(path).strip()):
        titles = re.split(r"[,;\t\r\n]", text[:100_000].replace('"', ""))
        if _TOKEN_TITLE not in titles:
            raise InputError(f"{path} is in the way of the list of tokens. Move or rename it.")


def _rows(text: str, delimiter: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """Those that are not empty, each with its line number."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=strict)
    return ((reader.line_num, [c.strip() for c in row]) for row in reader if "".join(row).strip())


def _titles(cells: list[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]


def _possible_headers(text: str) -> Iterator[_Header]:
    for delimiter in ",;\t":  # Which one a spreadsheet saves depends on its language.
        with suppress(csv.Error):
            for line, cells in islice(_rows(text, delimiter, False), _ROWS_THAT_MAY_BE_THE_HEADER):
                if title := next(filter(_titles(cells).__contains__, _NAME_TITLES), None):
                    yield _Header(delimiter, line, cells, title)


def _parse(path: Path, text: str, header: _Header) -> Roster:
    titles, body, line = _titles(header.cells), [], 0
    if _TOKEN_TITLE in titles:
        raise InputError(f"{path} has a 'token' column, which kuhnbot adds itself. Remove it.")
    if titles.count(header.name_title) > 1:
        raise InputError(f"{path} has two columns headed '{header.name_title}'. Rename one.")
    delimiter = header.delimiter if len(titles) > 1 else "\t"  # Or a comma is part of a name.
    try:
        for line, cells in _rows(text, delimiter, True):
            if line > header.line and cells != header.cells:  # Two lists may have been joined.
                body.append((line, cells))
    except csv.Error as error:
        raise InputError(f"{path}, after line {line}: it is not CSV ({error}).") from None
    if not 0 < len(body) <= _MOST_TEAMS or len(titles) > _MOST_COLUMNS:
        raise InputError(
            f"{path} must list from 1 to {_MOST_TEAMS:,} teams, in up to {_MOST_COLUMNS} columns."
        )
    column = titles.index(header.name_title)
    rows = _checked(path, body, len(titles), column)
    return Roster(path, header.delimiter, header.cells, column, rows)


def _checked(
    path: Path, body: list[tuple[int, list[str]]], width: int, name_column: int
) -> list[list[str]]:
    rows, first_lines, longest = [], dict[str, int](), ServerLimits.name_length
    for line, cells in body:
        rows.append((cells + [""] * width)[:width])
        name = rows[-1][name_column]
        if any(cells[width:]):
            raise InputError(f"{path}, line {line}: it has more cells than the header.")
        if not 0 < len(name) <= longest:
            raise InputError(f"{path}, line {line}: a name needs 1 to {longest} characters.")
        if (first := first_lines.setdefault(name_key(name), line)) != line:
            raise InputError(f"{path}, line {line}: {quoted(name)} is also on line {first}.")
    return rows
