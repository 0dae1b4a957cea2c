"""A roster gives each of its teams a token."""

import csv
from pathlib import Path

import pytest

from kuhnbot import InputError
from kuhnbot.server.settings import ServerLimits
from kuhnbot.server.teams.accounts import Accounts
from kuhnbot.server.teams.roster import Roster
from tests.helpers import write
from tests.served import Visitor, hosting

ROSTER = 'Group,Name,Members\r\n1,Zoë,"Lee, Kim"\r\n2,=1+1,\r\n'
QUICK = ServerLimits(seconds_between_renames=0.001)


def handout(delimiter=","):
    with open("class-tokens.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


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
    ],
    ids=["utf-8", "ansi", "semicolons", "utf-16", "a title", "a title like a header", "joined"],
)
def test_a_roster_is_read_as_spreadsheets_save_it_and_handed_out_with_tokens(saved, delimiter):
    Path("teams.csv").write_bytes(saved)
    with hosting(0, "class.db", roster="teams.csv") as server:
        assert [team.name for team in server.accounts.teams] == ["Zoë", "=1+1"]
    first, second = server.accounts.tokens
    rows = [list(row.values()) for row in handout(delimiter)]
    assert rows == [["1", "Zoë", "Lee, Kim", first], ["2", "'=1+1", "", second]]


@pytest.mark.parametrize("end", ["\n", ";\n"], ids=["alone", "beside an empty one"])
def test_in_a_roster_with_one_column_a_comma_is_part_of_the_name(end):
    write("teams.csv", end.join(["Week 3, group B", "name", "Fold, Inc", '"Call, Ltd"', ""]))
    assert [row[0] for row in Roster.read(Path("teams.csv")).rows] == ["Fold, Inc", "Call, Ltd"]


def test_reading_a_roster_again_changes_no_token_even_after_a_rename():
    Path("teams.csv").write_bytes(ROSTER.encode())
    with hosting(0, "class.db", roster="teams.csv", limits=QUICK) as server:
        server.players[0].rename("Sharks")
        server.players[1].rename("Late")
    before = handout()
    Path("teams.csv").write_bytes(f"{ROSTER}3,Late,\r\n".encode())
    with hosting(0, "class.db", roster="teams.csv") as server:
        assert [team.name for team in server.accounts.teams] == ["Sharks", "=1+1", "Late"]
    assert handout()[:2] == before
    assert len({row["token"] for row in handout()}) == 3


def test_columns_added_to_the_list_of_tokens_outlast_renames_new_tokens_and_new_teams():
    write("teams.csv", "name\nAda\n")
    with hosting(0, "class.db", roster="teams.csv", web=True, limits=QUICK) as server:
        write("class-tokens.csv", f"sent;name;token\nyes;Ada;{server.accounts.tokens[0]}\n")
        server.players[0].rename("Sharks")
        Visitor(server.links.public, server.links.teacher).post("/teams/1/token")
    write("teams.csv", "name\nBo\nAda\n")
    with hosting(0, "class.db", roster="teams.csv") as server:
        ada, bo = server.accounts.tokens
    assert [list(row.values()) for row in handout()] == [["Bo", bo, ""], ["Ada", ada, "yes"]]


def test_only_the_teachers_standings_name_a_renamed_team_as_the_roster_does():
    write("teams.csv", "name\nAda\n")
    with hosting(0, "class.db", roster="teams.csv", web=True, limits=QUICK) as server:
        server.players[0].rename("Sharks")
        teacher = Visitor(server.links.public, server.links.teacher)
        assert teacher.standings("/teacher")["Sharks"]["roster_name"] == "Ada"
        assert "Ada" not in teacher.get("/standings.csv")


def enrolled(text, accounts):
    warnings = []
    write("teams.csv", text)
    return Roster.read(Path("teams.csv")).enrol(accounts, warnings.append), " ".join(warnings)


def test_a_new_row_never_gets_the_token_of_other_people_who_took_its_name():
    (ada,), _ = enrolled("name,mail\nAda,a@x\n", accounts := Accounts(0))
    accounts.rename(ada, "Sharks")
    with pytest.raises(InputError, match="'Ada' has renamed itself 'Sharks'"):
        enrolled("name,mail\nSharks,new@x\n", accounts)
    assert enrolled("name,mail\nSharks,a@x\n", accounts) == ([ada], "")


def test_a_team_that_must_give_up_a_latecomers_name_gets_a_free_one():
    (beta, gamma), _ = enrolled("name\nBeta\nGamma\n", accounts := Accounts(0))
    accounts.rename(beta, "Delta")
    accounts.rename(gamma, "Beta")
    teams, warnings = enrolled("name\nBeta\nGamma\nDelta\n", accounts)
    assert [team.name for team in teams] == ["Beta 2", "Beta", "Delta"]
    assert "had renamed itself 'Delta'" in warnings


def test_a_roster_that_may_not_mean_what_it_says_gets_a_warning():
    (team,), warnings = enrolled("Team;Name;Mail;Mail\n7;Alpah;a;b\n", accounts := Accounts(0))
    assert team.details == {"Team": "7", "Mail": "a, b"}
    assert "named by 'name' and not 'team'" in warnings
    teams, warnings = enrolled("name,,\nAlpha,,\nTeam,a,\n", accounts)
    assert [team.name for team in teams] == ["Alpha", "Team"]
    assert "no longer lists 'Alpah'" in warnings


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("group,members\n1,Lee\n", "no column headed 'name'"),
        ("name\n", "from 1 to"),
        ("name\nAda\nBo\nADA\n", "line 4: 'ADA' is also on line 2"),
        ("name,members\n,Lee\n", "line 2: a name needs"),
        ("name,members\nAda,Lee,Kim\n", "line 2: it has more cells"),
        ('name\n"Ada\nBo\n', "not CSV"),
        ("Name,name\nAda,Bo\n", "two columns headed 'name'"),
        ("name,token\nAda,1\n", "'token' column"),
        ("name\nrandom bot\n", "name of a bot"),
    ],
)
def test_a_bad_roster_is_refused_by_its_line(kuhnbot, text, cause):
    write("teams.csv", text)
    assert kuhnbot("serve --port 0 --db class.db --roster teams.csv").fails_with(cause)


def test_the_list_of_tokens_replaces_no_other_file(kuhnbot):
    write("teams.csv", "name\nAda\n")
    write("class-tokens.csv", "my,marks\n")
    assert kuhnbot("serve --port 0 --db class.db --roster teams.csv").fails_with("in the way")
    assert Path("class-tokens.csv").read_text() == "my,marks\n"
