"""The teacher manages the teams on the pages, and each team's page says what it must do."""

import json
import re
from base64 import b64encode
from io import BytesIO

import pytest
from openpyxl import load_workbook

from kuhnbot.client.connection import Connection
from tests.helpers import interrupt, start
from tests.served import Client, Visitor, eventually, hosting, together, words_on

ROSTER = "Name,Number,Pair\nStudent 1,101,Red\nStudent 2,102,Red\nStudent 3,103,Blue\n"


@pytest.fixture
def server():
    with hosting(0, "class.db", web=True, bank=1, move_timeout=60) as server:
        yield server


@pytest.fixture
def teacher(server):
    return Visitor(server.links.public, server.links.teacher)


@pytest.fixture
def join(server, request):
    def connect(name, game):
        (team,) = [team for team in server.accounts.teams if team.name == name]
        connection = Connection(server.address, team.token).__enter__()
        request.addfinalizer(connection.__exit__)
        return Client(connection, game)

    return connect


def upload(teacher, text, **form):
    page = teacher.post("/roster", source="teams.csv", data=b64encode(text.encode()), **form)
    return words_on(page)


def enrol(teacher, names):
    upload(teacher, "\n".join(["team", *names]), column=0, confirm="")


def test_a_roster_is_shown_first_and_stored_only_when_the_teacher_confirms(server, teacher):
    assert "Name Number Pair Student 1 101 Red" in upload(teacher, ROSTER)
    assert "2 teams will be added" in upload(teacher, ROSTER, column=2)
    assert server.accounts.teams == []
    upload(teacher, ROSTER, column=2, confirm="")
    tokens = server.tokens
    assert [team.name for team in server.accounts.teams] == ["Red", "Blue"]
    assert "Student" not in "".join(map(teacher.get, ("/", "/teams", "/teams/1")))
    later = upload(teacher, f"{ROSTER}Student 4,104,Pink\n", column=2)
    assert ("1 team will be added" in later, later.count("keeps its token")) == (True, 2)
    assert "is empty" in upload(teacher, "")
    assert server.tokens == tokens


def test_a_class_that_will_upload_its_roster_gets_no_test_players():
    with start("serve", "--port", 0, "--web", 0, "--db", "new.db", "--json") as process:
        started = json.loads(process.stdout.readline())
        interrupt(process)
    assert started["tokens"] == []


def test_a_team_is_added_and_removed_with_no_restart_unless_it_has_played(server, teacher, join):
    for name in ("Red", "Blue", "RED"):
        page = teacher.post("/teams", name=name)
    assert "That name is taken" in page
    join("Red", "bot").until("Close")
    assert "has played cannot be removed" in teacher.post("/teams/1/remove")
    teacher.post("/teams/2/remove")
    assert [team.name for team in server.accounts.teams] == ["Red"]
    assert server.store.database.read("SELECT id FROM players WHERE token IS NOT NULL") == [(1,)]


def test_the_workbook_has_a_row_for_each_student_in_the_team_of_that_time(teacher, join):
    upload(teacher, ROSTER, column=2, confirm="")
    game = teacher.open_contest(seats=2, matches=3, title="Week 1")
    together([join("Red", game), join("Blue", game)], "Close")
    upload(teacher, ROSTER.replace("102,Red", "102,Blue"), column=2, confirm="")
    content = teacher.download(f"/teacher/contests/{game}/standings.xlsx")
    header, *cells = load_workbook(BytesIO(content))["Students"].values
    rows = {row[1]: dict(zip(header, row, strict=True)) for row in cells}
    teams = teacher.standings(f"/contests/{game}")
    assert header[:4] == ("Name", "Number", "Pair", "rating")
    assert {number: (row["Pair"], row["rating"]) for number, row in rows.items()} == {
        101: ("Red", teams["Red"]["rating"]),
        102: ("Red", teams["Red"]["rating"]),
        103: ("Blue", teams["Blue"]["rating"]),
    }
    assert rows[103]["skill"] == teams["Blue"]["skill"] is not None
    facts = [rows[101][key] for key in ("contest", "cards", "state", "matches_for_a_pair")]
    assert facts == ["Week 1", 3, "finished", 3]
    assert re.fullmatch(r"20\d\d-\d\d-\d\d", rows[101]["date"])


def says(teacher, team_id, sentence):
    return eventually(lambda: sentence in words_on(teacher.get(f"/teacher/teams/{team_id}")), 20)


def test_a_teams_page_says_why_it_is_not_playing_in_a_league(server, teacher, join):
    enrol(teacher, "AB")
    assert says(teacher, 1, "need not do anything")
    game = teacher.open_contest(seats=2, matches=3)
    assert says(teacher, 1, f"it must start its bot with --play {game}")
    forgetful = join("A", "random")
    assert says(teacher, 1, "is connected, but not to League 1")
    forgetful.call.cancel()
    first = join("A", game)
    assert says(teacher, 1, "which starts when all 2 seats are taken")
    second = join("B", game)
    together([first, second], "GameResult")
    second.send("CONFIRM_END_GAME")
    assert says(teacher, 1, "has not confirmed its last result")
    first.send("CONFIRM_END_GAME")
    second.until("GameStart")
    second.send("ROUND")
    assert says(teacher, 2, "is playing a match")
    server.referee.clock.now += 100
    second.until("GameResult")
    second.send("CONFIRM_END_GAME")
    assert says(teacher, 1, "has stopped answering")
    assert says(teacher, 2, "are absent (A), so it only has to stay connected")


def test_a_knock_out_says_who_is_in_who_is_out_and_who_has_won(server, teacher, join):
    enrol(teacher, "ABC")
    teacher.open_contest(title="An idle league")
    game = teacher.open_contest(kind="knock-out", seats=3, wait=600, title="Cup")
    clients = {name: join(name, game) for name in "ABC"}
    first, on_a_bye, second = eventually(lambda: server.store.contests[game].entrants)
    assert says(teacher, on_a_bye.id, "has a bye in Cup")
    clients[on_a_bye.name].call.cancel()
    together([clients[first.name], clients[second.name]], "GameResult")
    winner, loser = server.store.match(1).winner, server.store.match(1).loser
    finalist = clients[server.store.players[winner].name]
    finalist.send("CONFIRM_END_GAME")
    assert says(teacher, on_a_bye.id, "forfeits in Cup in")
    assert says(teacher, winner, "Still in")
    assert says(teacher, loser, "Out: ")
    together([finalist, join(on_a_bye.name, game)], "Close")
    champion = server.store.players[server.store.match(2).winner]
    assert says(teacher, champion.id, "Winner")
    assert f"Won by {champion.name}" in words_on(teacher.get("/teacher/"))


def test_nobody_is_still_in_a_cancelled_knock_out(teacher, join):
    enrol(teacher, "AB")
    game = teacher.open_contest(kind="knock-out", seats=2)
    together([join("A", game), join("B", game)], "CardDeal")
    assert says(teacher, 1, "Still in")
    teacher.post(f"/contests/{game}/cancel")
    assert "Still in" not in teacher.get("/teacher/teams/1")
