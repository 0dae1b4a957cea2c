"""The students, and which team each of them is in."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

from kuhnbot.server.teams.accounts import Account
from kuhnbot.server.teams.names import name_key

Cells: TypeAlias = dict[str, str | int | None]
"""A student's row of the roster, by its titles. None marks the place of the team's name."""
Groups: TypeAlias = dict[int, list[int]]
"""The ids of the students in each team of a roster, by the team's id."""
Identity: TypeAlias = frozenset[tuple[str, str]]
NO_TEAM = 0


@dataclass
class ClassList:
    """Other threads read it, so a change replaces its dictionaries, and never edits them."""

    students: dict[int, Cells] = field(default_factory=dict)
    """The latest cells of each student who was ever listed, by the student's id."""
    groups: Groups = field(default_factory=dict)
    """These are today's. A contest that has ended keeps the groups that it had."""

    def rows_of(self, team: Account | None, groups: Groups | None = None) -> list[Cells]:
        """Return the rows of a team's students. None stands for those who have no team."""
        ids = (self.groups if groups is None else groups).get(team.id if team else NO_TEAM, [])
        name = (team.roster_name or team.name) if team else ""
        rows: list[Cells] = [
            {title: name if cell is None else cell for title, cell in self.students[id].items()}
            for id in ids
        ]
        return rows or ([dict(team.notes)] if team and team.notes else [])


def identity_of(cells: Cells) -> Identity:
    """Return what is equal for two rows of one student, if no column was chosen to tell that."""
    texts = ((title, str(cell)) for title, cell in cells.items() if cell is not None)
    # A cell with no letter or digit, such as a line of dashes, says nothing about a student.
    return frozenset((name_key(t), name_key(text)) for t, text in texts if re.search(r"\w", text))


def described(cells: Cells) -> str:
    return " · ".join(str(cell) for cell in cells.values() if cell not in (None, ""))


def titles_of(rows: Iterable[Cells]) -> list[str]:
    return list(dict.fromkeys(title for row in rows for title in row))


def team_ids_by_student(groups: Groups) -> dict[int, int]:
    return {student: team for team, students in groups.items() for student in students}


def as_in_a_spreadsheet(cell: str) -> str | int:
    """Make a student's number a number, so that VLOOKUP finds it. "007" would lose its zeros."""
    return int(cell) if re.fullmatch("0|[1-9][0-9]{0,14}", cell) else cell
