"""A roster gives each of its teams a token."""

import json
from pathlib import Path

import pytest

from kuhnbot import InputError
from tests.helpers import interrupt, start
from tests.served import Visitor, hosting
from tests.server.rosters import (
    CANVAS,
    SERVE,
    listed_rows,
    read_roster,
    save_roster,
    serving,
    sizes,
    tokens_of,
)

ROSTER = 'Group,Name,Members\r\n1,Zoë,"Lee, Kim"\r\n2,=1+1,\r\n'
RED_AND_BLUE = {"Red": 2, "Blue": 1}


@pytest.mark.parametrize(
    ("saved", "delimiter"),
    [
        (ROSTER.encode("utf-8-sig"), ","),
        (f"{ROSTER},,\r\n".replace("\r\n", "\r").encode("cp1252"), ","),
        ("sep=;\nGroup; NAME ;Members\n1;Zoë ;Lee, Kim\n\n2;=1+1\n".encode(), ";"),
        ("Group\tName\tMembers\n1\tZoë\tLee, Kim\n2\t=1+1\t\n".encode("utf-16"), "\t"),
        (f"Class list,,\r\nExported:,today,\r\n,,\r\n{ROSTER}".encode(), ","),
        ("Team\nGroup;Team_Name;Members\n1;Zoë;Lee, Kim\n2;=1+1\n".encode(), ";"),
        (ROSTER.replace("2,", "Group,Name,Members\r\n2,").encode(), ","),
        ('Group, Name, Members\n1, Zoë, "Lee, Kim"\n2, =1+1,\n'.encode(), ","),
    ],
    ids=[
        "utf-8",
        "ansi",
        "semicolons",
        "utf-16",
        "title",
        "title like a header",
        "joined",
        "spaces",
    ],
)
def test_a_roster_is_read_as_spreadsheets_save_it_and_handed_out_with_tokens(saved, delimiter):
    Path("teams.csv").write_bytes(saved)
    with hosting(0, "class.db", roster="teams.csv") as server:
        assert [team.name for team in server.accounts.teams] == ["Zoë", "=1+1"]
    first, second = server.accounts.tokens
    assert listed_rows(delimiter) == [["1", "Zoë", "Lee, Kim", first], ["2", "'=1+1", "", second]]


@pytest.mark.parametrize("end", ["\n", ";\n"], ids=["alone", "beside an empty one"])
def test_in_a_roster_with_one_column_a_comma_is_part_of_the_name(end):
    text = end.join(["Week 3, group B", "name", "Fold, Inc", '"Call, Ltd"', ""])
    assert sizes(read_roster(save_roster(text))) == {"Fold, Inc": 1, "Call, Ltd": 1}


def test_rows_with_the_same_team_are_its_members_and_share_its_token():
    with serving(CANVAS) as server:
        first, second = server.accounts.teams
    assert (first.name, second.name) == ("Group 1", "Group 2")
    assert first.details == {
        "name": "1, Student; 2, Student",
        "login_id": "s1@example.org, s2@example.org",
        "sections": "A",
        "canvas_group_id": "71",
        "group_id": "",
    }
    assert [row[-1] for row in listed_rows()] == [first.token, first.token, second.token]
    assert server.events == []


@pytest.mark.parametrize(
    "header",
    [
        "Name,Section,Team",
        "Name,Group,Team name",
        "Name,group_id,group_name",
        "Name,Group name,Team",
        "Name,Team number,Team",
        "Name,Names of your team members,What is your team's name?",
        "Name,Alone or in a team?,Which team are you in?",
        "Name,Team leader,Team name (at most 20 letters)",
        "Last Name,OrgDefinedId,Project Groups",
        "First name,Grouping,Groups",
        "Nachname,E-Mail-Adresse,Gruppen",
        "Achternaam,Voornaam,Groep",
        "Nom,Prénom,Groupes",
        "Name,Groupe,Nom de l\u2019équipe",
        "Nombre,Apellido(s),Grupos",
        "Фамилия,Имя,Группы",
    ],
)
def test_the_teams_column_is_known_by_its_title(header):
    text = f"{header}\nStudent 1,x,Red\nStudent 2,y,Blue\nStudent 3,x,Red\n"
    assert sizes(read_roster(save_roster(text))) == RED_AND_BLUE


@pytest.mark.parametrize(
    "above", ["Groups\n", "Name:,Poker\n", "Group,Monday\nDate,today\n\n", "Course name,Poker\n"]
)
def test_a_heading_is_not_taken_for_the_header(above):
    text = f"{above}Student,Team\nStudent 1,Red\nStudent 2,Blue\nStudent 3,Red\n"
    assert sizes(read_roster(save_roster(text))) == RED_AND_BLUE


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (
            "What is your team called?,With whom?\nRed,Alone\nBlue,Team\nGreen,Alone",
            "Red Blue Green",
        ),
        ("Student,Group\nStudent 1,Team\nStudent 2,Red\n", "Team Red"),
        ("Student,Team\nStudent 1,TeamName\nStudent 2,Red\n", "TeamName Red"),
        ("name,,\nRed,,\nTeam,late,\n", "Red Team"),
    ],
)
def test_an_answer_or_a_name_is_not_taken_for_the_header(text, names):
    assert list(sizes(read_roster(save_roster(text)))) == names.split()


def test_team_column_settles_a_doubt_that_is_refused_with_the_columns(kuhnbot):
    path = save_roster("Name,Pick a name for your team\nStudent 1,Red\nStudent 2,Red\n")
    ran = kuhnbot(SERVE, path)
    assert ran.fails_with("'Name', 'Pick a name for your team'", "--team-column")
    assert sizes(read_roster(path, "pick a name for your team")) == {"Red": 2}
    assert sizes(read_roster(path, "Name")) == {"Student 1": 1, "Student 2": 1}
    assert kuhnbot(SERVE, path, "--team-column Squad").fails_with("'Squad'", "columns are 'Name'")
    assert kuhnbot("serve --team-column Name").fails_with("needs --roster")


def test_a_bare_group_loses_to_a_name_with_a_warning():
    roster = read_roster(save_roster("Name,Group\nRed,Monday\nBlue,Monday\n"))
    assert sizes(roster) == {"Red": 1, "Blue": 1}
    assert '--team-column "Group"' in roster.sheet.warnings[0]


def test_rows_with_no_team_are_left_out_and_numbered():
    text = "Student,Groups\n1,Red\n2,\n\n3,No groups\n4,\u200b\n5,Keine Gruppe\n"
    roster = read_roster(save_roster(text))
    assert sizes(roster) == {"Red": 1}
    assert [row.number for row in roster.rows_without_team] == [3, 5, 6, 7]


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("name,members\nRed,3\nTotal,3\n", "'Total' in row 3 is taken as a team"),
        ("team,student\nRed,1\nBlue,2\nPrinted on Monday\n", "'Printed on Monday' in row 4"),
        ("team\nRed\nBlue\nRED\n", "'RED' in row 4 is taken for 'Red'"),
        ("Team,Student\nTeam,(full name)\nRed,1\n", "'Team' in row 2 is taken as a team"),
        ("team\n7.0\n", "is not '7'"),
        ("name,group\nRed,1\nRed,2\n", "one team, with one token: 'Red'"),
        ('Groups\nRed\n"Monday, Red"\n', "'Monday, Red' in row 3 looks like several groups"),
    ],
)
def test_a_roster_that_may_not_mean_what_it_says_gets_a_warning(text, warning):
    with serving(text) as server:
        pass
    (news,) = server.events
    assert warning in news


def test_a_file_that_is_not_unicode_says_how_it_was_read():
    Path("teams.csv").write_bytes("name\nCafé Royale\n".encode("mac-roman"))
    (warning,) = read_roster("teams.csv").sheet.warnings
    assert "not UTF-8, so it was read as Windows-1252" in warning
    assert "'CafŽ Royale'" in warning


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("Poker\nsquad;members\n1;Lee\n", "Its columns are 'squad', 'members'."),
        (
            "Email,With whom?\na@example.org,Team\nb@example.org,Alone\n",
            "are 'Email', 'With whom?'",
        ),
        ("name,group_name\nStudent 1,\n", "has a team under 'group_name'"),
        ("Student,Gruppe,Groep\n1,2,3\n", "both 'Gruppe' and 'Groep'"),
        ("Name;Vorname;Gruppe\n1;Student;Red\n", "'Name' may name people"),
        ("name\n", "no rows below its header"),
        (f"name\n{'x' * 128}\n", "row 2: a name can have at most 127"),
        ("team,student\n#N/A,1\n", "row 2: the team is the error #N/A"),
        ("name,members\nAda,Lee,Kim\n", "row 2: it has more cells"),
        ('name\n"Ada\nBo\n', "not CSV"),
        ("Name,name\nAda,Bo\n", "two columns headed 'Name'"),
        ("name,token\nAda,1\n", "'token' column"),
        ("name\nrandom bot\n", "name of a bot"),
        pytest.param("name\n" + "Red\n" * 10_001, "10,000 rows", id="too many rows"),
    ],
)
def test_a_bad_roster_is_refused_with_its_cause(kuhnbot, text, cause):
    assert kuhnbot(SERVE, save_roster(text)).fails_with(cause)


def test_serve_says_how_it_read_the_roster():
    rows = "".join(f"Student {number},T{number // 2}\n" for number in range(2, 22))
    save_roster(f"Name,Team\n{rows}Student 22,\nStudent 23,\n")
    with start(*SERVE.split(), "teams.csv", "--json") as process:
        started = json.loads(process.stdout.readline())
        interrupt(process)
        _, printed = process.communicate()
    assert printed.splitlines()[:3] == [
        "Read 10 teams from 22 rows, by the column 'Team' of teams.csv:",
        "  'T1', 'T2', 'T3', 'T4', ..., 'T7', 'T8', 'T9', 'T10'",
        "Rows 22, 23 have no team, and get no token.",
    ]
    teams = [f"T{number}" for number in range(1, 11)]
    assert started["roster"] == {"column": "Team", "teams": teams, "rows_without_team": [22, 23]}


def test_a_database_keeps_the_teams_that_came_from_another_column():
    with serving(CANVAS, team_column="name") as server:
        before = tokens_of(server)
    listed = Path("class-tokens.csv").read_bytes()
    with serving(CANVAS) as server:
        assert tokens_of(server) == before
    (news,) = server.events
    assert "from the column 'name' of teams.csv, and not from 'group_name'" in news
    assert Path("class-tokens.csv").read_bytes() == listed
    with (
        pytest.raises(InputError, match="name a new --db"),
        serving(CANVAS, team_column="group_name"),
    ):
        pass
    without_names = "login_id,group_name\ns3@example.org,Group 2\n"
    with pytest.raises(InputError, match="would enrol them twice"), serving(without_names):
        pass
    with serving(CANVAS, team_column="name") as server:
        assert tokens_of(server) == before
    assert server.events == []


def test_the_column_can_change_once_the_earlier_teams_are_disabled():
    with serving("Name,Group\nStudent 1,Red\n", web=True) as server:
        Visitor(server.links.public, server.links.teacher).post("/teams/1/disable")
    with serving("Name,Group\nStudent 1,Red\n", team_column="Group") as server:
        assert list(tokens_of(server)) == ["Student 1", "Red"]


def test_teams_keep_their_tokens_when_their_names_move_to_a_team_column():
    with serving("name\n1\n2\n") as server:
        before = tokens_of(server)
    with serving("ID,Name,Team\n1,Student 1,2\n2,Student 2,1\n3,Student 3,1\n") as server:
        assert tokens_of(server) == before
        assert server.accounts.teams[0].details["Name"] == "Student 2, Student 3"


def test_reading_a_roster_again_changes_no_token_even_after_a_rename():
    with serving(ROSTER) as server:
        server.players[0].rename("Sharks")
        server.players[1].rename("Late")
    before = listed_rows()
    with serving(f"{ROSTER}3,Late,\r\n") as server:
        assert [team.name for team in server.accounts.teams] == ["Sharks", "=1+1", "Late"]
    assert listed_rows()[:2] == before
    assert len({row[-1] for row in listed_rows()}) == 3


def test_only_the_teachers_standings_name_a_renamed_team_as_the_roster_does():
    with serving("name\nAda\n", web=True) as server:
        server.players[0].rename("Sharks")
        teacher = Visitor(server.links.public, server.links.teacher)
        assert teacher.standings("/teacher")["Sharks"]["roster_name"] == "Ada"
        assert "Ada" not in teacher.get("/standings.csv")


def test_a_new_row_never_gets_the_token_of_other_people_who_took_its_name():
    with serving("name,mail\nAda,a@x\n") as server:
        server.players[0].rename("Sharks")
    (token,) = server.accounts.tokens
    refusal = pytest.raises(InputError, match="'Ada' has renamed itself 'Sharks'")
    with refusal, serving("name,mail\nSharks,new@x\n"):
        pass
    with serving("name,mail\nSharks,a@x\n") as server:
        assert tokens_of(server) == {"Sharks": token}
    assert server.events == []


def test_a_team_that_must_give_up_a_latecomers_name_gets_a_free_one():
    with serving("name\nBeta\nGamma\n") as server:
        server.players[0].rename("Delta")
        server.players[1].rename("Beta")
    with serving("name\nBeta\nGamma\nDelta\n") as server:
        assert [team.name for team in server.accounts.teams] == ["Beta 2", "Beta", "Delta"]
    assert "had renamed itself 'Delta'" in server.events[0]


def test_a_changed_name_is_a_new_team_and_the_old_one_gets_a_warning():
    with serving("Name;Mail;Mail\nAlpah;a;b\n") as server:
        assert server.accounts.teams[0].details == {"Mail": "a, b"}
    with serving("Name;Mail;Mail\nAlpha;a;b\n") as server:
        assert list(tokens_of(server)) == ["Alpah", "Alpha"]
    assert "no longer lists 'Alpah'" in server.events[0]
