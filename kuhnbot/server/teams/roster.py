"""Choose the column that names the teams, and gather the rows of each team."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from kuhnbot.server.settings import ServerLimits
from kuhnbot.server.teams.accounts import Account
from kuhnbot.server.teams.names import name_key
from kuhnbot.server.teams.sheet import Sheet, no_header
from kuhnbot.server.teams.students import Cells, as_in_a_spreadsheet
from kuhnbot.server.teams.titles import is_plain_title, likeliest_key, says_team
from kuhnbot.server.teams.workbook import UNCOMPUTED_FORMULA, TextCell
from kuhnbot.support.errors import InputError, quoted, shortened

_SPREADSHEET_ERROR = re.compile(r"#(N/A|NV|N/B|NAME\?|DIV/0!|(REF|VALUE|NUM|NULL|SPILL|CALC)!)")
# Exports and people write these where a student has no team.
_NO_TEAM = re.compile(
    r"|[-\u2013\u2014]|\?+|n/a|n\.v\.t\.|none|null|tb[acd]|unknown|unassigned|not assigned"
    r"|no (team|groups?)( yet)?|not in a group|default group|standaardgroep|standardgruppe"
    r"|keine gruppen?|geen groep(en)?|aucun groupe|pas de groupe|sin grupos?|no hay grupos"
)
_MARK = re.compile(r"\d+[.,]\d\d|\d+ ?%")
_NO_TITLE = re.compile(r"\S+@\S+\.\w+|\w?\d{5,}")


class RosterRow(NamedTuple):
    """A row, with the number that the teacher sees beside it."""

    number: int
    team: str | None
    cells: Cells


class Roster(NamedTuple):
    """A sheet whose rows are gathered into teams."""

    sheet: Sheet
    title: str
    """The title of the column that names the teams."""
    rows: list[RosterRow]
    teams: list[str]
    rows_without_team: list[int]


def choose_column(sheet: Sheet, wanted: str | None, known: Sequence[Account]) -> int:
    """Return the position of the teams' column, or raise an error that lists the columns.

    `wanted` is the title that the teacher gave, and `known` are the server's teams so far.
    """
    columns, enrolled = sheet.columns_titled(wanted), _enrolled_names(known)
    cells_by_column = zip(*(row.cells for row in sheet.rows), strict=True)
    found = [len(enrolled.intersection(map(name_key, cells))) for cells in cells_by_column]
    if len(columns) > 1:
        first, second = (quoted(sheet.header[column]) for column in columns[:2])
        problem = f"In {sheet.source}, both {first} and {second} could name the teams."
    elif not columns:
        which = f"titled {quoted(wanted)}" if wanted else "whose title says team or group"
        problem = f"{sheet.source} has no column {which}."
    elif wanted is None and any(_MARK.fullmatch(row.cells[columns[0]]) for row in sheet.rows):
        problem = f"In {sheet.source}, {quoted(sheet.header[columns[0]])} seems to hold marks."
    elif wanted is None and max(found) > 0 == found[columns[0]]:  # All would get a second team.
        earlier = quoted(sheet.header[found.index(max(found))])
        problem = f"The database has its teams from the column {earlier} of {sheet.source}."
    else:
        return columns[0]
    titles = shortened(", ".join(map(quoted, sheet.header)), 240)
    raise InputError(
        f"{problem} Its columns are {titles}. Name the teams' column with --team-column TITLE."
    )


def gather_teams(sheet: Sheet, column: int, known: Sequence[Account]) -> Roster:
    """Gather the rows into teams. Names that differ only in case or spacing are one team."""
    roster, enrolled = Roster(sheet, sheet.header[column], [], [], []), _enrolled_names(known)
    spellings: dict[str, str] = {}
    for row in sheet.rows:
        name = unicodedata.normalize("NFC", row.cells[column])
        key, team = name_key(name), None
        # A team that has a token keeps it, whatever it is called.
        if key not in enrolled and (_NO_TEAM.fullmatch(key) or name == roster.title):
            roster.rows_without_team.append(row.number)
        elif key not in enrolled and (problem := _problem_with(name)):
            raise InputError(f"{sheet.source}, row {row.number}: {problem}")
        else:
            team = spellings.setdefault(key, name)
        cells: Cells = {
            title: str(cell) if isinstance(cell, TextCell) else as_in_a_spreadsheet(cell)
            for title, cell in zip(sheet.header, row.cells, strict=True)
        }
        if team or name != roster.title:  # A header may take two rows.
            roster.rows.append(RosterRow(row.number, team, cells | {roster.title: None}))
    roster.teams.extend(spellings.values())
    if not roster.teams:
        raise InputError(f"No row of {sheet.source} has a team under {quoted(roster.title)}.")
    _require_a_header(roster, column)
    if says_team(roster.title):
        _refuse_several_groups_in_a_cell(roster, enrolled)
    return roster


def _require_a_header(roster: Roster, column: int) -> None:
    """Without a header, the first team or student would be taken for it, and be left out."""
    title, sheet = roster.title, roster.sheet

    def shape(name: str) -> tuple[list[str], int]:
        return name_key(name).split()[:1], len(name.split())

    is_like_a_team = (
        any(row.cells[column] == title for row in sheet.rows[1:])
        or (says_team(title) and shape(title) in map(shape, roster.teams))
        or title.isdecimal()
    )
    has_a_title = any(map(is_plain_title, sheet.header)) or likeliest_key(sheet.header) is not None
    if (is_like_a_team and not has_a_title) or any(map(_NO_TITLE.fullmatch, sheet.header)):
        raise no_header(sheet)


def _enrolled_names(known: Sequence[Account]) -> set[str]:
    return {name_key(team.roster_name) for team in known if team.roster_name}


def _problem_with(name: str) -> str | None:
    if len(name) > ServerLimits.name_length:
        return f"a name can have at most {ServerLimits.name_length} characters."
    if name == UNCOMPUTED_FORMULA:
        return "the team is a formula with no result. Open the file in a spreadsheet and save it."
    if _SPREADSHEET_ERROR.fullmatch(name):
        return f"the team is the error {name}. Correct the cell, or empty it."
    if re.fullmatch(r"[-=_*~`]{3,}", name):  # A list that was copied from a chat has such lines.
        return f"{quoted(name)} is a line of marks, not a team. Remove the row."
    return None


def _refuse_several_groups_in_a_cell(roster: Roster, enrolled: set[str]) -> None:
    """Moodle lists all of a student's groups in one cell, as in "Team 1, Monday"."""
    parts = {name: set(name.split(", ")) for name in roster.teams}
    uses = Counter(part for of_a_team in parts.values() for part in of_a_team)
    for name, its_parts in parts.items():
        is_several = len(its_parts) > 1 and any(uses[part] > 1 for part in its_parts)
        if is_several and name_key(name) not in enrolled:
            raise InputError(
                f"{roster.sheet.source}: {quoted(name)} looks like several groups. Keep only the "
                "team in such cells."
            )
