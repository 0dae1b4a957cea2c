"""These helpers write rosters, read them as `serve` does, and open the list of tokens."""

import csv
from collections import Counter
from pathlib import Path

from openpyxl import Workbook

from kuhnbot.server.settings import ServerLimits
from kuhnbot.server.teams.roster import choose_column, gather_teams
from kuhnbot.server.teams.sheet import read_sheet
from tests.served import hosting

QUICK = ServerLimits(seconds_between_renames=0.001)
SERVE = "serve --port 0 --db class.db --roster"
CANVAS = """name,login_id,sections,group_name,canvas_group_id,group_id
"1, Student",s1@example.org,A,Group 1,71,
"2, Student",s2@example.org,A,Group 1,71,
"3, Student",s3@example.org,A,Group 2,72,
"4, Student",s4@example.org,A,,,
"""


def save_roster(text):
    Path("teams.csv").write_bytes(text.encode())
    return "teams.csv"


def read_roster(path, team_column=None):
    sheet = read_sheet(path, Path(path).read_bytes(), team_column)
    return gather_teams(sheet, choose_column(sheet, team_column, []), [])


def sizes(roster):
    """Return the number of rows of each team, by its name."""
    return Counter(row.team for row in roster.rows if row.team)


def serving(text=None, **options):
    """Start a server on class.db, with `text` as its roster if that is given."""
    return hosting(0, "class.db", roster=text and save_roster(text), limits=QUICK, **options)


def tokens_of(server):
    return {team.roster_name: team.token for team in server.accounts.teams}


def listed_rows(delimiter=",", path="class-tokens.csv"):
    """Return the rows of the list of tokens, without its header."""
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter))[1:]


def workbook_of(**sheets):
    workbook = Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return workbook
