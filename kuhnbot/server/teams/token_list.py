"""Export the list of tokens: a row for each student, with the team's token."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

from kuhnbot.server.teams.accounts import Account
from kuhnbot.server.teams.students import ClassList, titles_of
from kuhnbot.support.files import replacing
from kuhnbot.support.spreadsheets import as_csv


def token_list(teams: Sequence[Account], class_list: ClassList, delimiter: str = ",") -> bytes:
    """Return the list as a CSV file. It has the roster's columns, and then `token`."""
    teams = [team for team in teams if not team.left_empty_at]
    members = [(team, row) for team in teams for row in class_list.rows_of(team) or [{}]]
    students = (class_list.students[id] for ids in class_list.groups.values() for id in ids)
    team_title = next((t for cells in students for t in cells if cells[t] is None), "team")
    titles = titles_of([*(row for _, row in members), {team_title: None}])
    rows = []
    for team, row in members:
        cells = {team_title: team.roster_name or team.name} | row
        rows.append([*(cells.get(title, "") for title in titles), team.token])
    return as_csv([[*titles, "token"], *rows], delimiter)


def write_new_list(database: Path, content: bytes) -> Path:
    """Write the list beside the database. An earlier list is the teacher's, and stays as it is."""
    endings = ("" if number == 1 else f"-{number}" for number in count(1))
    paths = (database.with_name(f"{database.stem}-tokens{ending}.csv") for ending in endings)
    path = next(path for path in paths if not path.exists())
    with replacing(path) as draft:
        draft.touch(mode=0o600)
        draft.write_bytes(content)
    return path
