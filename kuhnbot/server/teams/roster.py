"""A teacher's list of teams."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count, islice
from pathlib import Path
from typing import NamedTuple

from kuhnbot.server.settings import ServerLimits
from kuhnbot.server.teams.accounts import Account, Accounts
from kuhnbot.server.teams.names import name_key
from kuhnbot.support.errors import InputError, quoted
from kuhnbot.support.files import MIB, read_text

LARGEST = MIB
_MOST_TEAMS, _MOST_COLUMNS = 10_000, 100
_ROWS_THAT_MAY_BE_THE_HEADER = 10
_NAME_TITLES = ("name", "teamname", "team")
TOKEN_TITLE = "token"
_EXCELS_HINT = re.compile(r"\Asep=.(?=[\r\n])", re.IGNORECASE)


class _Header(NamedTuple):
    delimiter: str
    line: int
    cells: list[str]
    name_title: str

    @property
    def merit(self) -> tuple[int, ...]:
        """A title or a team that is called "Team" can pass for a header."""
        return -_NAME_TITLES.index(self.name_title), sum(map(bool, self.cells)), len(self.cells)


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

    def enrol(self, accounts: Accounts, warn: Callable[[str], None]) -> list[Account]:
        """Each row's team. It is new unless an earlier roster or a tokens file had its name."""
        listed = {name_key(row[self.name_column]) for row in self.rows}
        by_name = {name_key(team.name): team for team in reversed(accounts.teams)}
        enrolled = {name_key(t.roster_name): t for t in accounts.teams if t.roster_name}
        dropped = [team for key, team in enrolled.items() if key not in listed]
        teams = []
        for row in self.rows:
            name, details = row[self.name_column], self._details(row)
            team = enrolled.get(name_key(name)) or by_name.get(name_key(name))
            if team and team.roster_name and name_key(team.roster_name) != name_key(name):
                if team not in dropped:
                    accounts.rename(team, _free_name(team.roster_name, accounts, listed))
                    warn(f"{quoted(team.name)} had renamed itself {quoted(name)}, a new team.")
                    team = None
                elif team.details != details:  # It may be other people, who must not get its token.
                    raise InputError(
                        f"{self.path}: {quoted(team.roster_name)} has renamed itself "
                        f"{quoted(name)}. List it by its old name, whether or not this row is new."
                    )
            elif team is None and accounts.is_a_bots(name):
                raise InputError(f"{self.path}: {quoted(name)} is the name of a bot.")
            teams.append(team := team or accounts.add(name))
            team.roster_name, team.details = name, details
        if gone := [t.roster_name for t in dropped if not (t.is_disabled or t in teams)]:
            names = ", ".join(map(quoted, gone[:5])) + " and more" * (len(gone) > 5)
            warn(f"{self.path} no longer lists {names}. A token works until you disable its team.")
        if len(titles := [t for t in _NAME_TITLES if t in _titles(self.header)]) > 1:
            warn(f"{self.path}: each row is a team, named by '{titles[0]}' and not '{titles[1]}'.")
        return teams

    def _details(self, row: list[str]) -> dict[str, str]:
        details: dict[str, list[str]] = defaultdict(list)
        for column, (title, cell) in enumerate(zip(self.header, row, strict=True)):
            if column != self.name_column:
                details[title] += filter(None, [cell])  # Several may be headed "Member".
        return {title: ", ".join(cells) for title, cells in details.items()}


def _free_name(name: str, accounts: Accounts, listed: set[str]) -> str:
    """Another team may have taken its old name meanwhile."""
    others = (f"{name[:100]} {number}" for number in count(2))
    return next(
        other
        for other in chain([name], (other for other in others if name_key(other) not in listed))
        if not accounts.is_taken(other)
    )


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
    if TOKEN_TITLE in titles:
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
