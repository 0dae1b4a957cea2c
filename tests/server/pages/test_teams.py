"""The teacher manages the teams on the pages, and each team's page says what it must do."""

import json
import re
from io import BytesIO

import pytest
from openpyxl import load_workbook

from tests.helpers import interrupt, start
from tests.served import (
    Visitor,
    eventually,
    hosting,
    in_the_background,
    move_the_clock,
    together,
    words_on,
)
from tests.server.pages.teaching import enrol, upload

ROSTER = "Name,Number,Pair\nStudent 1,101,Red\nStudent 2,102,Red\nStudent 3,103,Blue\n"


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
    upload(teacher, ROSTER)
    game = teacher.open_contest(seats=2, matches=3, title="Week 1")
    together([join("Red", game), join("Blue", game)], "Close")
    upload(teacher, ROSTER.replace("102,Red", "102,Blue"))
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
    assert says(teacher, 1, "has not joined League 1")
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
    assert says(teacher, 2, "are absent or do not answer (A). Keep the bot running")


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
    assert says(teacher, on_a_bye.id, "may forfeit when its match is due). The wait ends in")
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


def test_a_team_is_told_what_a_league_may_still_need_from_it(server, teacher, join):
    enrol(teacher, "ABCD")
    game = teacher.open_contest(seats=3)
    early = [join(name, game) for name in "AB"]
    eventually(lambda: server.lobby.organisers[game].can_start)
    teacher.post(f"/contests/{game}/start")
    together(early, "GameResult")
    early[0].call.cancel()
    assert says(teacher, 1, "gets more matches if another team joins")
    early.append(join("C", game))
    assert says(teacher, 4, "which is full. If a seat becomes free, it must start")
    assert says(teacher, 3, "absent or do not answer (A and B)")
    early.append(join("A", teacher.open_contest(title="Next")))
    assert says(teacher, 1, "has matches left in League 1, but is not connected to it")
    teacher.post(f"/contests/{game}/finish", has_chosen="")
    teacher.post(f"/contests/{game}/reopen")
    assert says(teacher, 2, f"It must start its bot with --play {game}")


def test_a_team_is_warned_before_it_is_withdrawn_and_is_told_why_afterwards(server, teacher, join):
    enrol(teacher, "ABC")
    game = teacher.open_contest(wait=600)
    *staying, leaving = (join(name, game) for name in "ABC")
    organiser = server.lobby.organisers[game]
    eventually(lambda: len(organiser.present) == 3)

    async def start_without_c():
        organiser.contest.entrants = list(organiser.present)
        organiser._take_step("start")
        organiser._count_pairs()
        organiser._free = server.accounts.teams[:2]

    server.run(start_without_c())
    leaving.call.cancel()
    in_the_background(staying)
    assert says(teacher, 3, "withdraw it if it has played too little). The wait ends in")
    server.run(move_the_clock(700))
    assert says(teacher, 3, "was withdrawn when League 1 ended, because it had played under half")


def test_a_withdrawn_teams_matches_are_marked_and_enabling_it_does_not_undo_that(
    server, teacher, join
):
    enrol(teacher, "ABC")
    game = teacher.open_contest()
    clients = [join(name, game) for name in "AB"]
    eventually(lambda: server.lobby.organisers[game].can_start)
    teacher.post(f"/contests/{game}/start")
    together(clients, "GameResult")
    clients.append(join("C", game))
    contest = server.store.contests[game]
    eventually(lambda: len(contest.entrants) == 3)
    assert "it ends, and all its teams are sent away" in teacher.get("/teacher/teams/1")
    for action in (f"/contests/{game}/teams/3/withdraw", "/teams/3/disable", "/teams/3/enable"):
        teacher.post(action)
    assert [team.name for team in contest.withdrawn] == ["C"]
    teacher.post(f"/contests/{game}/teams/1/withdraw")
    for page in ("/", "/matches", "/matches/1", "/teams/1", "/teams/2", f"/contests/{game}"):
        assert "does not count" in teacher.get(page), page


def test_the_front_page_keeps_a_result_until_the_next_contest_starts(teacher, join):
    enrol(teacher, "AB")
    game = teacher.open_contest(seats=2)
    together([join(name, game) for name in "AB"], "Close")
    teacher.open_contest(title="Next")
    join("A", "bot").until("Close")
    (practising := join("B", "bot")).until("CardDeal")
    page = words_on(teacher.get("/"))
    assert ("The winner is" in page, page.count("practice")) == (True, 2)
    assert page.index("In play") < page.index("Contests")
    practising.call.cancel()


@pytest.mark.parametrize("name", ["Gold", "R\u0435d Queens", "G\u03bfld", "x" + "\u0301" * 100])
def test_a_team_cannot_pass_for_another_or_cover_it(server, teacher, name):
    enrol(teacher, ["Gold", "Red Queens", "Blue"])
    gold, _, blue = server.accounts.teams
    server.run(server.registrar.rename(gold, "Sharks"))
    server.run(server.registrar.rename(blue, name))
    assert (gold.name, blue.name) == ("Sharks", "Blue")
    assert "Remove Sharks (on the roster as Gold)?" in teacher.get("/teacher/teams/1")


def test_without_a_database_no_team_is_added():
    with hosting(0, web=True) as server:
        teacher = Visitor(server.links.public, server.links.teacher)
        assert "with --db class.db" in teacher.post("/teams", name="Red")
        assert server.accounts.teams == []
