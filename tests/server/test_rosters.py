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

ROSTER = 'Number,Team,Members\r\n1,Zoë,"Lee, Kim"\r\n2,=1+1,\r\n'
RED_AND_BLUE = {"Red": 2, "Blue": 1}


@pytest.mark.parametrize(
    ("saved", "delimiter"),
    [
        (ROSTER.encode("utf-8-sig"), ","),
        (f"{ROSTER},,\r\n".replace("\r\n", "\r").encode(), ","),
        ("sep=;\nNumber; TEAM ;Members\n1;Zoë ;Lee, Kim\n\n2;=1+1\n".encode(), ";"),
        ("Number\tTeam\tMembers\n1\tZoë\tLee, Kim\n2\t=1+1\t\n".encode("utf-16"), "\t"),
        (f"Class list,,\r\nExported:,today,\r\n,,\r\n{ROSTER}".encode(), ","),
        ("Team\nNumber;Team_Name;Members\n1;Zoë;Lee, Kim\n2;=1+1\n".encode(), ";"),
        (ROSTER.replace("2,", "Number,Team,Members\r\n2,").encode(), ","),
        ('Number, Team, Members\n1, Zoë, "Lee, Kim"\n2, =1+1,\n'.encode(), ","),
    ],
    ids=[
        "utf-8",
        "old line ends",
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
    first, second = server.tokens
    assert listed_rows(delimiter) == [["1", "Zoë", "Lee, Kim", first], ["2", "'=1+1", "", second]]


@pytest.mark.parametrize("end", ["\n", ";\n"], ids=["alone", "beside an empty one"])
def test_in_a_roster_with_one_column_a_comma_is_part_of_the_name(end):
    text = end.join(["Week 3, group B", "name", "Fold, Inc", '"Call, Ltd"', ""])
    assert sizes(read_roster(save_roster(text))) == {"Fold, Inc": 1, "Call, Ltd": 1}


def test_rows_with_the_same_team_are_its_members_and_share_its_token():
    with serving(CANVAS) as server:
        first, second = server.accounts.teams
    assert (first.name, second.name) == ("Group 1", "Group 2")
    assert [member["name"] for member in server.store.class_list.rows_of(first)] == [
        "1, Student",
        "2, Student",
    ]
    assert [row[-1] for row in listed_rows()] == [first.token, first.token, second.token]
    assert server.events == []


@pytest.mark.parametrize(
    "header",
    [
        "Name,Section,Team",
        "Name,group_id,group_name",
        "Name,Names of your team members,What is your team's name?",
        "Name,Team leader,Team name (at most 20 letters)",
        "Name,Team ID,Group",
        "Last Name,OrgDefinedId,Project Groups",
        "First name,Grouping,Groups",
        "Nachname,E-Mail-Adresse,Gruppen",
        "Achternaam,Voornaam,Groep",
        "Nom,Prénom,Groupes",
        "Name,Prénom,Nom de l\u2019équipe",
        "Nombre,Apellido(s),Grupos",
        "Фамилия,Имя,Группы",
    ],
)
def test_the_teams_column_is_known_by_its_title(header):
    text = f"{header}\nStudent 1,x,Red\nStudent 2,y,Blue\nStudent 3,x,Red\n"
    assert sizes(read_roster(save_roster(text))) == RED_AND_BLUE


@pytest.mark.parametrize(
    "text",
    [
        "First name,Last name,ID number,Email address,Groups\n"
        "A,A,1,a@x,Red\nB,B,2,b@x,Blue\nC,C,3,c@x,Red\n",
        '"identifier","github_username","github_id","name","group_name"\n'
        '"a","a","1","A","Red"\n"b","b","2","B","Blue"\n"c","c","3","C","Red"\n',
        "name,canvas_user_id,user_id,login_id,sections,group_name,canvas_group_id,group_id\n"
        "A,1,1,a,S,Red,7,\nB,2,2,b,S,Blue,8,\nC,3,3,c,S,Red,7,\n",
    ],
    ids=["Moodle", "GitHub Classroom", "Canvas"],
)
def test_a_learning_platforms_export_needs_no_option(text):
    assert sizes(read_roster(save_roster(text))) == RED_AND_BLUE


@pytest.mark.parametrize("above", ["Groups\n", "Name:,Poker\n", "Group,Monday\nDate,today\n\n"])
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
    ],
)
def test_an_answer_or_a_name_is_not_taken_for_the_header(text, names):
    assert list(sizes(read_roster(save_roster(text)))) == names.split()


@pytest.mark.parametrize(
    "titles", [("Name", "Pair"), ("Group", "Team name"), ("Team number", "Team")], ids=" and ".join
)
def test_a_doubt_lists_the_columns_and_stores_nothing_until_it_is_answered(kuhnbot, titles):
    first, second = titles
    path = save_roster(f"{first},{second}\n1,Red\n2,Red\n")
    assert kuhnbot(SERVE, path).fails_with(f"are '{first}', '{second}'", "--team-column")
    assert not Path("class.db").exists()
    assert sizes(read_roster(path, second.upper())) == {"Red": 2}
    assert sizes(read_roster(path, first)) == {"1": 1, "2": 1}


def test_a_heading_that_could_be_the_header_is_settled_by_naming_the_column(kuhnbot):
    path = save_roster("Course name,Poker\nStudent,Team\n1,Red\n2,Blue\n3,Red\n")
    assert kuhnbot(SERVE, path).fails_with("'Course name', 'Poker'", "--team-column")
    assert sizes(read_roster(path, "Team")) == RED_AND_BLUE


def test_a_wrong_team_column_is_refused(kuhnbot):
    ran = kuhnbot(SERVE, save_roster(ROSTER), "--team-column Squad")
    assert ran.fails_with("'Squad'", "columns are 'Number'")
    assert kuhnbot("serve --team-column Name").fails_with("needs --roster")


def test_the_students_names_are_never_taken_for_teams():
    roster = read_roster(save_roster("Name,Group\nStudent 1,Red\nStudent 2,Blue\nStudent 3,red\n"))
    assert sizes(roster) == RED_AND_BLUE


def test_rows_with_no_team_are_left_out_and_numbered():
    text = "Student,Groups\n1,Red\n2,\n\n3,No groups\n4,\u200b\n5,Keine Gruppe\n"
    text += "6,Default group\n7,None\n8,TBD\n9,?\n"
    roster = read_roster(save_roster(text))
    assert sizes(roster) == {"Red": 1}
    assert roster.rows_without_team == [3, 5, 6, 7, 8, 9, 10, 11]


@pytest.mark.parametrize("encoding", ["cp1250", "cp1252", "mac-roman"])
def test_a_file_that_is_not_unicode_is_refused_with_how_to_save_it(kuhnbot, encoding):
    Path("teams.csv").write_bytes("team\nCafé Royale\n".encode(encoding))
    assert kuhnbot(SERVE, "teams.csv").fails_with("CSV UTF-8", ".xlsx")
    assert not Path("class.db").exists()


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
        ('Student,Groups\n1,Red\n2,"Monday, Red"\n', "'Monday, Red' looks like several groups"),
        ("name\n", "no rows below its header"),
        (f"name\n{'x' * 128}\n", "row 2: a name can have at most 127"),
        ("team,student\n#N/A,1\n", "row 2: the team is the error #N/A"),
        ("```csv\nteam\nRed\nBlue\n```\n", "row 5: '```' is a line of marks"),
        ("team\n-----\nRed\nBlue\n", "row 2: '-----' is a line of marks"),
        ("team,members\nAda,Lee,Kim\n", "row 2: it has more cells"),
        ('name\n"Ada\nBo\n', "not CSV"),
        ("Team,Team\nAda,Bo\n", "both 'Team' and 'Team (2)'"),
        ("name,token\nAda,1\n", "'token' column"),
        ("name\nrandom bot\n", "a bot's name"),
        ("Red\nBlue\nGreen\n", "seems to be no header"),
        ("Team Red\nTeam Blue\n", "seems to be no header"),
        ("Student 1,Group 1\nStudent 2,Group 2\n", "seems to be no header"),
        ("s1@example.org,Our team\ns2@example.org,Red\n", "seems to be no header"),
        ("Groups of week 3\n" + "A remark\n" * 19 + "Name,Group\nStudent 1,Red\n", "first 20 rows"),
        (
            "Groups of week 3,\n" + "A remark,\n" * 19 + "Name,Group\nStudent 1,Red\n",
            "first 20 rows",
        ),
        ("Student,Group assignment (17)\nStudent 1,7.50\n", "seems to hold marks"),
        pytest.param(("name\n" + "Red\n" * 100) * 101, "10,000 rows", id="repeated headers"),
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
    assert started["tokens"] == []
    teams = [f"T{number}" for number in range(1, 11)]
    assert started["roster"] == {"column": "Team", "teams": teams, "rows_without_team": [22, 23]}


def test_a_database_whose_teams_came_from_another_column_asks_for_the_column():
    with serving(CANVAS, team_column="name") as server:
        before = tokens_of(server)
    with pytest.raises(InputError, match="its teams from the column 'name'"), serving(CANVAS):
        pass
    with serving(CANVAS, team_column="name") as server:
        assert tokens_of(server) == before
    assert server.events == []


def test_teams_keep_their_tokens_when_their_names_move_to_a_team_column():
    with serving("name\n1\n2\n") as server:
        before = tokens_of(server)
    with serving("ID,Name,Team\n1,Student 1,2\n2,Student 2,1\n3,Student 3,1\n") as server:
        assert tokens_of(server) == before
        members = server.store.class_list.rows_of(server.accounts.teams[0])
        assert [member["ID"] for member in members] == [2, 3]


def test_reading_a_roster_again_changes_no_token_even_after_a_rename():
    with serving(ROSTER) as server:
        server.players[0].rename("Sharks")
        server.players[1].rename("Late")
    before = listed_rows()
    with serving(f"{ROSTER}3,Late,\r\n") as server:
        assert [team.name for team in server.accounts.teams] == ["Sharks", "=1+1", "Late"]
    after = listed_rows(path=server.token_list)
    assert after[:2] == before
    assert len({row[-1] for row in after}) == 3


def test_only_the_teachers_standings_name_a_renamed_team_as_the_roster_does():
    with serving("name\nAda\n", web=True) as server:
        server.players[0].rename("Sharks")
        teacher = Visitor(server.links.public, server.links.teacher)
        assert teacher.standings("/teacher")["Sharks"]["roster_name"] == "Ada"
        assert "Ada" not in teacher.get("/standings.csv")


def test_a_new_row_never_gets_the_token_of_other_people_who_took_its_name():
    with serving("team,mail\nAda,a@x\n") as server:
        server.players[0].rename("Sharks")
    (token,) = server.tokens
    refusal = pytest.raises(InputError, match="Students who are gone")
    with refusal, serving("team,mail\nSharks,new@x\n"):
        pass
    with serving("team,mail\nAda,a@x\n") as server:
        assert tokens_of(server) == {"Ada": token}
    assert server.events == []


def test_a_team_that_must_give_up_a_latecomers_name_gets_a_free_one():
    with serving("name\nBeta\nGamma\n") as server:
        server.players[0].rename("Delta")
        server.accounts.rename(gamma := server.accounts.teams[1], "Beta")  # Release 2 allowed it.
        server.run(server.registrar.save(gamma))
    with serving("name\nBeta\nGamma\nDelta\n") as server:
        assert [team.name for team in server.accounts.teams] == ["Beta 2", "Beta", "Delta"]
    assert "had renamed itself 'Delta'" in server.events[0]


def test_a_file_of_teams_alone_cannot_take_a_teams_token_away():
    with serving("Team\nAlpah\n"):
        pass
    with pytest.raises(InputError, match="left empty: 'Alpah'"), serving("Team\nAlpha\n"):
        pass
