"""The list of tokens is an export. kuhnbot never edits a list that it wrote earlier."""

import csv
from pathlib import Path

import pytest

from kuhnbot.server import controls
from tests.served import Visitor
from tests.server.rosters import listed_rows, serving, tokens_of

LIST = Path("class-tokens.csv")
ROSTER = "Team,Student,Email\nRed,Student 1,s1@x\nRed,Student 2,s2@x\nBlue,Student 3,s3@x\n"


def first_tokens():
    with serving(ROSTER) as server:
        return server.tokens


def test_while_the_teams_stay_the_same_no_new_list_is_written():
    first_tokens()
    LIST.write_bytes(edited := LIST.read_bytes() + b"Handed out on Monday\r\n")
    with serving(ROSTER) as server:
        assert (server.token_list, server.events) == (LIST, [])
    assert [path.read_bytes() for path in Path().glob("class-tokens*")] == [edited]


def test_changed_teams_get_a_new_list_beside_the_old_one():
    red, blue = first_tokens()
    before = LIST.read_bytes()
    with serving(ROSTER.replace("Red,Student 2", "Blue,Student 2")) as server:
        assert server.token_list == Path("class-tokens-2.csv")
    assert [row[-1] for row in listed_rows(path=server.token_list)] == [red, blue, blue]
    assert LIST.read_bytes() == before
    assert "The new list is class-tokens-2.csv" in server.events[0]


def test_the_download_is_always_current_and_only_for_the_teacher():
    _, blue = first_tokens()
    before = LIST.read_bytes()
    with serving(web=True) as server:
        teacher = Visitor(server.links.public, server.links.teacher)
        server.run(controls.replace_token(server, server.accounts.teams[0]))
        teacher.post("/teams", name="Pink")
        rows = list(csv.DictReader(teacher.get("/teacher/tokens.csv").splitlines()))
        red, pink = tokens_of(server)["Red"], tokens_of(server)["Pink"]
        teacher.get("/tokens.csv")
        assert teacher.status == 403
    assert [(row["Team"], row["token"]) for row in rows] == [
        *[("Red", red)] * 2,
        ("Blue", blue),
        ("Pink", pink),
    ]
    assert LIST.read_bytes() == before


def test_the_list_of_tokens_replaces_no_other_file():
    LIST.write_text("my,marks\n")
    with serving(ROSTER) as server:
        assert len(listed_rows(path=server.token_list)) == 3
    assert LIST.read_text() == "my,marks\n"


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_no_name_becomes_a_formula_wherever_a_spreadsheet_splits_the_list(delimiter):
    with serving('Team,Student\nx;=1+1;,1\n"y,+1,",2\n"z\t@a\t",3\n=2,4\n'):
        cells = [cell for row in listed_rows(delimiter) for cell in row]
    assert [cell for cell in cells if cell.startswith(tuple("=+@"))] == []
