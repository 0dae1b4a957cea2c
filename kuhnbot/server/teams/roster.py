"""This module reads a roster file, and gathers its rows into teams."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kuhnbot.server.settings import ServerLimits
from kuhnbot.server.teams.accounts import Account
from kuhnbot.server.teams.csv_sheet import read_csv
from kuhnbot.server.teams.names import name_key
from kuhnbot.server.teams.sheet import LARGEST_FILE, Row, Sheet, ask_for_the_column, first_few
from kuhnbot.server.teams.team_column import choose_column
from kuhnbot.server.teams.titles import TOKEN_TITLE, Meaning, meaning_of, title_key
from kuhnbot.server.teams.workbook import UNCOMPUTED_FORMULA, read_workbook
from kuhnbot.support.errors import InputError, quoted
from kuhnbot.support.files import read_bytes

_START_OF_A_ZIP = b"PK\x03\x04"
_START_OF_AN_OLD_OFFICE_FILE = b"\xd0\xcf\x11\xe0"
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NV|N/B|NAME\?|DIV/0!|(REF|VALUE|NUM|NULL|SPILL|CALC)!)")
# Exports and people write these where a student has no team.
_NO_TEAM = re.compile(
    r"|-|n/a|unassigned|no (team|groups?)|not in a group"
    r"|keine gruppen?|geen groep(en)?|aucun groupe|pas de groupe|sin grupos?|no hay grupos"
)
_TOTAL = re.compile(r"(grand )?totals?|totaal|totale|gesamt|summe|sum|average|mean")


@dataclass
class ListedTeam:
    """A listed team is a name on the roster, with the rows that have this name."""

    name: str
    rows: list[Row] = field(default_factory=list)


@dataclass
class Roster:
    """A roster is a sheet whose rows are gathered into teams."""

    sheet: Sheet
    column: int
    """This is the position of the column that names the teams."""
    teams: list[ListedTeam]
    rows_without_team: list[Row]

    @property
    def title(self) -> str:
        """This is the title of the column that names the teams."""
        return self.sheet.header[self.column]

    def details_of(self, team: ListedTeam) -> dict[str, str]:
        """Return the team's other columns by title, with its members' distinct values joined."""
        values: dict[str, list[str]] = defaultdict(list)  # Several columns may be headed "Member".
        for column, title in enumerate(self.sheet.header):
            cells = [row.cells[column] for row in team.rows if row.cells[column]]
            if column != self.column and (title or cells):
                values[title] += cells
        return {title: _joined(cells) for title, cells in values.items()}


def read_sheet(path: Path, team_column: str | None = None) -> Sheet:
    """Read a roster file, which is CSV or an .xlsx workbook whatever its name says."""
    data = read_bytes(path, LARGEST_FILE)
    if data.startswith(_START_OF_AN_OLD_OFFICE_FILE):
        raise InputError(
            f"{path} is an old .xls workbook, or has a password. "
            "Save it as .xlsx with no password, or as CSV."
        )
    read = read_workbook if data.startswith(_START_OF_A_ZIP) else read_csv
    sheet = read(path, data, team_column)
    if TOKEN_TITLE in map(title_key, sheet.header):
        raise InputError(f"{path} has a 'token' column, which kuhnbot adds itself. Remove it.")
    if not sheet.rows:
        raise InputError(f"{sheet.source} has no rows below its header.")
    return sheet


def gather_teams(sheet: Sheet, team_column: str | None, known: Sequence[Account]) -> Roster:
    """Gather the rows into teams, and add any doubt to the sheet's warnings.

    `team_column` is the title that the teacher asked for. `known` are the server's teams so far.
    """
    column = choose_column(sheet, team_column, known)
    enrolled = {name_key(team.roster_name) for team in known if team.roster_name}
    teams: dict[str, ListedTeam] = {}
    rows_without_team = []
    for row in sheet.rows:
        name = unicodedata.normalize("NFC", row.cells[column])
        key = name_key(name)
        if key not in enrolled:  # A team that has a token keeps it, whatever it is called.
            if _NO_TEAM.fullmatch(key):
                rows_without_team.append(row)
                continue
            _check_name(sheet, row, name)
        teams.setdefault(key, ListedTeam(name)).rows.append(row)
    roster = Roster(sheet, column, list(teams.values()), rows_without_team)
    if not teams:
        problem = f"No row of {sheet.source} has a team under {quoted(roster.title)}."
        raise ask_for_the_column(problem, sheet.header)
    checks = [
        _two_spellings,
        _numbers_with_a_point,
        _several_groups_in_a_cell,
        _a_second_header,
        _a_footer,
    ]
    doubts = [check(roster) for check in checks]
    if team_column is None:
        doubts.append(_shared_names(roster))
    sheet.warnings += [f"{sheet.source}: {doubt}" for doubt in doubts if doubt]
    return roster


def _joined(cells: list[str]) -> str:
    separator = "; " if any("," in cell for cell in cells) else ", "  # A name may be "Last, First".
    return separator.join(dict.fromkeys(cells))


def _check_name(sheet: Sheet, row: Row, name: str) -> None:
    if len(name) > ServerLimits.name_length:
        raise sheet.error(row, f"a name can have at most {ServerLimits.name_length} characters.")
    if name == UNCOMPUTED_FORMULA:
        raise sheet.error(
            row, "the team is a formula with no result. Open the file in a spreadsheet and save it."
        )
    if _SPREADSHEET_ERROR.fullmatch(name):
        raise sheet.error(row, f"the team is the error {name}. Correct the cell, or empty it.")


def _two_spellings(roster: Roster) -> str | None:
    for team in roster.teams:
        for row in team.rows:
            name = unicodedata.normalize("NFC", row.cells[roster.column])
            if name != team.name:
                return f"{quoted(name)} in row {row.number} is taken for {quoted(team.name)}."
    return None


def _several_groups_in_a_cell(roster: Roster) -> str | None:
    """Moodle lists all of a student's groups in one cell, as in "Team 1, Monday"."""
    if meaning_of(roster.title) is Meaning.NAME:
        return None
    parts = {team.name: set(team.name.split(", ")) for team in roster.teams}
    uses = Counter(part for of_a_team in parts.values() for part in of_a_team)
    for team in roster.teams:
        if len(parts[team.name]) > 1 and any(uses[part] > 1 for part in parts[team.name]):
            return (
                f"{quoted(team.name)} in row {team.rows[0].number} looks like several groups, "
                "but is taken as one team. Keep only the team in such cells."
            )
    return None


def _numbers_with_a_point(roster: Roster) -> str | None:
    for team in roster.teams:
        if re.fullmatch(r"\d+[.,]0", team.name):
            return f"{quoted(team.name)} is taken as written, and is not {quoted(team.name[:-2])}."
    return None


def _a_second_header(roster: Roster) -> str | None:
    """A header may take two rows, with the title of the teams' column merged over both."""
    for team in roster.teams:
        if title_key(team.name) == title_key(roster.title):
            return _may_be_no_team(team)
    return None


def _a_footer(roster: Roster) -> str | None:
    """The last row may be a total, or a lone note below rows that all have several cells."""
    last = roster.teams[-1]
    *others, last_width = [sum(map(bool, row.cells)) for row in roster.sheet.rows]
    is_only_a_name = last.rows == roster.sheet.rows[-1:] and last_width == 1
    is_a_note = is_only_a_name and len(others) > 1 and min(others) > 1
    if is_a_note or _TOTAL.fullmatch(title_key(last.name)):
        return _may_be_no_team(last)
    return None


def _may_be_no_team(team: ListedTeam) -> str:
    return (
        f"{quoted(team.name)} in row {team.rows[0].number} is taken as a team. "
        "If it is not one, remove the row and disable the team."
    )


def _shared_names(roster: Roster) -> str | None:
    """A "name" column usually has a row for each team, so two teams may have chosen one name."""
    shared = [quoted(team.name) for team in roster.teams if len(team.rows) > 1]
    if shared and meaning_of(roster.title) is Meaning.NAME:
        return f"rows with the same name are one team, with one token: {first_few(shared)}."
    return None
