"""Make students of the rows of the roster that version 2 kept with each team and each contest."""

import json
import sqlite3
from collections.abc import Collection
from itertools import count

from kuhnbot.server.teams.names import name_key
from kuhnbot.server.teams.students import Cells, Groups, Identity, as_in_a_spreadsheet, identity_of
from kuhnbot.server.teams.titles import says_team

_Rows = list[dict[str, str]]


def make_students(database: sqlite3.Connection) -> list[str]:
    """Each finished contest keeps its grades, and the others get today's groups.

    Return the names of the teams that have lost a student, who was in another team too.
    """
    players = database.execute("SELECT id, roster_name, notes FROM players").fetchall()
    names = {id: name for id, name, _ in players if name}
    rows_now: dict[int, _Rows] = {id: json.loads(rows) for id, _, rows in players}
    contests = database.execute("SELECT id, state, entrants, groups FROM contests").fetchall()
    students: dict[int, Cells] = {}
    ids: dict[tuple[Identity, int], int] = {}

    def groups_of(rows: dict[int, _Rows], playing: Collection[int], is_over: bool) -> Groups:
        """A student who is in two teams stays in the one that plays, or else in the newer one.

        If both teams earned a grade, each keeps its row, because no grade may be lost.
        """
        groups: Groups = {team: [] for team in rows if team in names}
        placed: set[int] = set()
        for team in sorted(groups, key=lambda team: (team not in playing, -team)):
            for cells in (_cells(row, names[team]) for row in rows[team]):
                for copy in count() if is_over and team in playing else [0]:
                    id = ids.setdefault((identity_of(cells), copy), len(ids) + 1)
                    if identity_of(cells) and id not in placed:
                        placed.add(id)
                        students[id] = cells
                        groups[team].append(id)
                    if id in groups[team] or not identity_of(cells):
                        break
        return groups

    playing_now = []
    for id, state, text_of_entrants, text_of_rows in contests:
        entrants, groups = json.loads(text_of_entrants), None
        if state in ("finished", "cancelled"):
            kept = {int(team): rows for team, rows in json.loads(text_of_rows).items()}
            rows = {team: rows_now[team] for team in entrants} | (kept or rows_now)
            groups = groups_of(rows, entrants, is_over=True)
        else:
            playing_now += entrants
        database.execute("UPDATE contests SET groups = ? WHERE id = ?", [json.dumps(groups), id])
    groups_now = groups_of(rows_now, playing_now, is_over=False)
    database.execute("INSERT INTO notes VALUES ('groups', ?)", [json.dumps(groups_now)])
    for id, cells in students.items():
        database.execute("INSERT INTO students VALUES (?, ?)", [id, json.dumps(cells)])
    for id, rows_of_team in rows_now.items():
        notes = rows_of_team[0] if rows_of_team and id not in names else {}
        database.execute("UPDATE players SET notes = ? WHERE id = ?", [json.dumps(notes), id])

    def count_students(team: int) -> int:
        identities = {identity_of(_cells(row, names[team])) for row in rows_now[team]}
        return sum(map(bool, identities))

    return [names[team] for team, ids in groups_now.items() if len(ids) < count_students(team)]


def _cells(row: dict[str, str], team: str) -> Cells:
    """Version 2 did not keep which column named the team. A student's number may equal the name."""
    titles = [title for title, cell in row.items() if name_key(cell) == name_key(team)]
    team_title = max(titles, key=says_team, default=None)
    return {t: None if t == team_title else as_in_a_spreadsheet(cell) for t, cell in row.items()}
