"""Export the list of tokens: a row for each member, with the team's token."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

from kuhnbot.server.teams.accounts import Account
from kuhnbot.support.files import replacing
from kuhnbot.support.spreadsheets import as_csv


def token_list(teams: Sequence[Account], delimiter: str = ",") -> bytes:
    """Return the list as a CSV file. It has the roster's columns, and then `token`."""
    members = [(team, member) for team in teams for member in team.members or [{}]]
    titles_of_names = (
        title for team, member in members for title in member if member[title] == team.roster_name
    )
    team_title = next(titles_of_names, "team")
    titles = list(
        dict.fromkeys([*(title for _, member in members for title in member), team_title])
    )
    rows = []
    for team, member in members:
        cells = {team_title: team.roster_name or team.name} | member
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
