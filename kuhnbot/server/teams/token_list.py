"""This module writes the list of tokens: the roster's rows, each with its team's token.

Once it is written, the list belongs to the teacher. kuhnbot then only adds rows and updates tokens.
"""

import csv
import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from kuhnbot.protocol.wire import UUID_PATTERN
from kuhnbot.server.teams.accounts import Account, Accounts
from kuhnbot.server.teams.editable_csv import CsvRecord, EditableCsv
from kuhnbot.server.teams.enrolment import Enrolment
from kuhnbot.server.teams.names import name_key
from kuhnbot.server.teams.roster import Roster
from kuhnbot.server.teams.sheet import Row
from kuhnbot.server.teams.titles import ROWS_TO_SEARCH, TOKEN_TITLE, title_key
from kuhnbot.support.errors import InputError, KuhnbotError, reason
from kuhnbot.support.files import decode_text, read_bytes, replacing
from kuhnbot.support.spreadsheets import DELIMITERS, as_csv


class TokenList:
    """This is the list of tokens at `path`. Without a roster, only its tokens are updated."""

    def __init__(self, path: Path, accounts: Accounts) -> None:
        self.path = path
        self._accounts = accounts

    def check_nothing_is_in_the_way(self) -> None:
        """Refuse another file that has the list's name."""
        data = self._read()
        if decode_text(data).strip() and _open_list(data, self._accounts.teams) is None:
            raise self._in_the_way()

    def update(self, roster: Roster | None, enrolments: Sequence[Enrolment]) -> None:
        """Bring the file up to date. One that is right is not touched, as Excel may hold it."""
        before = self._read()
        if not decode_text(before).strip():
            after = _new_list(roster, enrolments) if roster else before
        elif opened := _open_list(before, self._accounts.teams):
            try:
                opened.replace_old_tokens()
                if roster:
                    opened.add_missing(roster, enrolments)
                after = opened.file.as_bytes()
            except (ValueError, csv.Error) as error:
                raise KuhnbotError(f"Cannot write {self.path}: {reason(error)}.") from None
        elif roster:
            raise self._in_the_way()
        else:
            return
        if after != before:
            self._write(before, after)

    def teams_with_extra_rows(self, enrolments: Sequence[Enrolment]) -> list[str]:
        """Name the teams that have changed on the roster, and have more rows here than there."""
        opened = _open_list(self._read(), self._accounts.teams)
        return [
            listed.name
            for listed, account, has_changed in enrolments
            if opened and has_changed and opened.rows_of(account) > len(listed.rows)
        ]

    def _read(self) -> bytes:
        return read_bytes(self.path) if os.path.exists(self.path) else b""

    def _write(self, before: bytes, after: bytes) -> None:
        def check_unchanged() -> None:
            # The teacher may save and close the file while we wait for Excel to let go of it.
            if self._read() != before:
                raise OSError("another program was saving it")

        with replacing(self.path, check_unchanged) as draft:
            draft.touch(mode=0o600)
            draft.write_bytes(after)

    def _in_the_way(self) -> InputError:
        return InputError(
            f"{self.path} has no 'token' column, and is in the way of the list of tokens. "
            "Move or rename it."
        )


def _new_list(roster: Roster, enrolments: Sequence[Enrolment]) -> bytes:
    rows = {}
    for listed, account, _ in enrolments:
        for row in listed.rows:
            rows[row.number] = [*row.cells, account.token]
    in_order = [rows[number] for number in sorted(rows)]
    return as_csv([[*roster.sheet.header, TOKEN_TITLE], *in_order], roster.sheet.delimiter)


def _open_list(data: bytes, teams: Sequence[Account]) -> "_OpenList | None":
    """Find the list's header and its column of tokens, however the teacher has saved it."""
    readings = []
    for delimiter in DELIMITERS:
        with suppress(ValueError, csv.Error):
            readings.append(EditableCsv(data, delimiter))
    owners = {token: team for team in teams for token in (*team.old_tokens, team.token) if token}
    for file in readings:
        for position, record in enumerate(file.records[: 2 * ROWS_TO_SEARCH]):
            for column, cell in enumerate(record.cells):
                if cell.strip().lower() == TOKEN_TITLE:
                    return _OpenList(file, position, column, owners)
    # The teacher has renamed the column, so the header is the row above the first token.
    for file in readings:
        for position, record in enumerate(file.records):
            for column, cell in enumerate(record.cells):
                if cell.strip().lower() in owners:
                    return _OpenList(file, position - 1, column, owners)
    return None


class _OpenList:
    """This is the teacher's list, while it is brought up to date in memory."""

    def __init__(
        self, file: EditableCsv, header_position: int, token_column: int, owners: dict[str, Account]
    ) -> None:
        self.file = file
        self._header = file.records[header_position] if header_position >= 0 else CsvRecord("", [])
        self._records = file.records[header_position + 1 :]
        self._token_column = token_column
        self._owners = owners
        self._records_of: dict[Account, list[CsvRecord]] = defaultdict(list)
        for record in self._records:
            if team := owners.get(self._token_in(record)):
                self._records_of[team].append(record)

    def rows_of(self, team: Account) -> int:
        """Count the rows that hold a token of this team."""
        return len(self._records_of[team])

    def replace_old_tokens(self) -> None:
        """Put each team's present token in place of its earlier ones."""
        for team, records in self._records_of.items():
            for record in records:
                if self._token_in(record) != team.token:
                    self.file.set_cell(record, self._token_column, team.token or "")

    def add_missing(self, roster: Roster, enrolments: Sequence[Enrolment]) -> None:
        """Add the teams and members of the roster that the list lacks."""
        places = self._places_of_columns(roster)
        self._fill_in_tokens(places[roster.column], enrolments)
        width = max(len(self._header.cells), self._token_column + 1, places[roster.column] + 1)
        new_rows = []
        for enrolment in enrolments:
            for row in self._missing_rows(enrolment, places):
                cells = [""] * width
                for column, place in places.items():
                    cells[place] = row.cells[column]
                cells[self._token_column] = enrolment.account.token or ""
                new_rows.append(cells)
        self.file.add_rows(new_rows)

    def _places_of_columns(self, roster: Roster) -> dict[int, int]:
        """For each column of the roster that the list has, return its position in the list."""
        free = {
            place: title_key(self.file.cell(self._header, place))
            for place in range(len(self._header.cells))
            if place != self._token_column
        }
        places = {}
        for column, title in enumerate(roster.sheet.header):
            fitting = [place for place, key in free.items() if key == title_key(title)]
            if fitting:
                places[column] = fitting[0]
                del free[fitting[0]]
        # A token is useless without its team's name, even if the teacher renamed that column.
        name_place = self._place_of_names()
        if name_place is not None and roster.column not in places:
            places = {column: place for column, place in places.items() if place != name_place}
            places[roster.column] = name_place
        places.setdefault(roster.column, max(len(self._header.cells), self._token_column + 1))
        return places

    def _place_of_names(self) -> int | None:
        """Return the position of the column that most often has the name of the token's team."""
        counts: Counter[int] = Counter()
        for team, records in self._records_of.items():
            for record in records:
                for place in range(len(record.cells)):
                    if team.roster_name and self._key_in(record, place) == _key(team.roster_name):
                        counts[place] += 1
        return counts.most_common(1)[0][0] if counts else None

    def _fill_in_tokens(self, name_place: int, enrolments: Sequence[Enrolment]) -> None:
        """Give a new team's token to the rows that the list already has for it.

        The teacher may have typed such a row, or it may hold a token of a deleted database.
        """
        new_teams = {
            _key(enrolment.listed.name): enrolment.account
            for enrolment in enrolments
            if not self._records_of[enrolment.account]
        }
        for record in self._records:
            team, token = new_teams.get(self._key_in(record, name_place)), self._token_in(record)
            is_dead = re.fullmatch(UUID_PATTERN, token) and token not in self._owners
            if team and (is_dead or not token):
                self.file.set_cell(record, self._token_column, team.token or "")
                self._records_of[team].append(record)

    def _missing_rows(self, enrolment: Enrolment, places: dict[int, int]) -> list[Row]:
        """Return the team's rows on the roster that the list lacks.

        The teacher may have corrected any cell. So a member counts as listed if the list has one
        of the values that set the member apart from the team, such as a name or an address.
        """
        rows, records = enrolment.listed.rows, self._records_of[enrolment.account]
        if not records:
            return rows
        if len(records) >= len(rows) and (len(rows) == 1 or not enrolment.has_changed):
            return []
        listed = {(p, self._key_in(record, p)) for record in records for p in places.values()}
        uses = Counter((p, _key(row.cells[column])) for row in rows for column, p in places.items())
        missing = []
        for row in rows:
            values = {(place, _key(row.cells[column])) for column, place in places.items()}
            own_values = {(place, key) for place, key in values if key and uses[place, key] == 1}
            if own_values and own_values.isdisjoint(listed):
                missing.append(row)
        return missing

    def _token_in(self, record: CsvRecord) -> str:
        return self.file.cell(record, self._token_column).lower()

    def _key_in(self, record: CsvRecord, place: int) -> str:
        return _key(self.file.cell(record, place))


def _key(cell: str) -> str:
    return name_key(cell.removeprefix("'"))  # The list has an apostrophe before text like "=1+1".
