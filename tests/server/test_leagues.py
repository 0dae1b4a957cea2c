"""Only played matches count, whoever comes late, leaves early or never plays."""

from itertools import combinations

import pytest

from kuhnbot.server.settings import ContestPlan
from tests.helpers import THREE
from tests.served import (
    Client,
    Visitor,
    eventually,
    in_the_background,
    move_the_clock,
    together,
    words_on,
)
from tests.server.rosters import serving

TEAMS = "ABCDEF"


@pytest.fixture
def server():
    with serving("\n".join(["team", *TEAMS]), web=True, bank=1, move_timeout=60) as server:
        yield server


@pytest.fixture
def teacher(server):
    return Visitor(server.links.public, server.links.teacher)


def start(server, teacher, teams, **form):
    """Open a league, and start it with the first few teams. Return its organiser and clients."""
    game = teacher.open_contest(**form)
    organiser = server.lobby.organisers[game]
    clients = [Client(player, game) for player in server.players[:teams]]
    eventually(lambda: len(organiser.present) == teams)
    teacher.post(f"/contests/{game}/start")
    return organiser, clients


def path_of(organiser):
    return f"/contests/{organiser.contest.id}"


def test_whenever_a_league_stops_its_pairs_have_played_about_equally_often(server, teacher):
    league, clients = start(server, teacher, 6, matches=100)
    in_the_background(clients)
    eventually(lambda: league.scoreboard.matches >= 150)
    teacher.post(f"{path_of(league)}/finish")
    played = [league.scoreboard.played(a, b) for a, b in combinations(server.accounts.teams, 2)]
    assert max(played) - min(played) <= 4 < min(played)


def test_standings_are_provisional_while_a_team_of_the_roster_may_still_join(server, teacher):
    league, clients = start(server, teacher, 2, matches=1)
    together(clients, "GameResult")
    rows = teacher.standings(path_of(league)).values()
    assert {(row["unplayed"], row["provisional"]) for row in rows} == {(0, True)}


@pytest.mark.slow
def test_a_team_that_leaves_early_holds_nobody_up_and_is_withdrawn_at_the_end(server, teacher):
    league, (leaving, *staying) = start(server, teacher, 4, matches=10)
    in_the_background(staying)
    leaving.until("GameResult")
    leaving.call.cancel()
    eventually(lambda: league.scoreboard.matches == 31)
    path = path_of(league)
    assert "Withdraw A" in words_on(teacher.post(f"{path}/finish"))
    assert not league.contest.is_over
    teacher.post(f"{path}/finish", has_chosen="", withdraw=1)
    *rows, withdrawn = teacher.standings(path).values()
    assert (withdrawn["name"], withdrawn["withdrawn"], withdrawn["rating"]) == ("A", True, None)
    assert {(row["matches"], row["provisional"]) for row in rows} == {(20, False)}
    assert [row["rating"] for row in rows] == [row["wins"] / 20 for row in rows]

    teacher.post(f"{path}/teams/1/restore")
    rows = teacher.standings(path)
    assert (rows["A"]["matches"], rows["A"]["unplayed"], rows["A"]["provisional"]) == (1, 29, True)


@pytest.mark.slow
def test_a_team_that_connects_and_never_plays_changes_nobodys_grade(server, teacher):
    league, clients = start(server, teacher, 5, matches=2)
    in_the_background(clients)
    eventually(lambda: league.scoreboard.matches == 20)
    before = teacher.standings(path_of(league))
    Client(server.players[5], league.contest.id).until("GameStart")
    teacher.post("/teams/6/disable")
    eventually(lambda: league.contest.is_over)
    after = teacher.standings(path_of(league))
    assert after.pop("F")["withdrawn"]
    assert all(row["skill"] is not None and not row["provisional"] for row in after.values())
    no_skill = dict.fromkeys(("skill", "skill_low", "skill_high"))
    unfinished = no_skill | {"provisional": True}
    assert {name: row | unfinished for name, row in after.items()} == before


def test_a_league_waits_for_a_disabled_team_that_has_played(server, teacher):
    league, clients = start(server, teacher, 2, seats=2, matches=2)
    path = path_of(league)
    together(clients, "GameResult")
    teacher.post("/teams/2/disable")
    eventually(lambda: "only disabled teams can play" in teacher.get(path))
    page = teacher.post(f"{path}/finish")
    assert ("provisional" in page, "place-1" in page) == (True, False)
    teacher.post("/teams/2/enable")
    teacher.post("/teams/1/disable")
    rows = teacher.standings(path)
    assert [(rows[name]["disabled"], rows[name]["unplayed"]) for name in "AB"] == [
        (False, 1),
        (True, 1),
    ]


@pytest.mark.parametrize("matches", [None, 1], ids=["knock-out", "league"])
def test_no_default_timer_starts_a_contest_while_teams_of_the_roster_are_missing(matches):
    plan = ContestPlan(4, THREE.deck, matches=matches)
    with serving("team\nA\nB\nC\nD\n", contest=plan, bank=1) as server:
        organiser = server.lobby.organisers[server.contest_id]
        early = [Client(player, server.contest_id) for player in server.players[:2]]
        eventually(lambda: len(organiser.present) == 2)
        assert organiser.seconds_left is None
        server.run(move_the_clock(1000))
        assert organiser.contest.entrants == []
        late = [Client(player, server.contest_id) for player in server.players[2:]]
        together([*early, *late], "Close")
    assert set(organiser.contest.entrants) == set(server.accounts.teams)


def test_the_teacher_adds_a_seat_for_a_late_team(server, teacher):
    league, clients = start(server, teacher, 2, seats=2, matches=1)
    together(clients, "Close")
    teacher.post(f"{path_of(league)}/seats", seats=1)
    teacher.post(f"{path_of(league)}/reopen")
    together([Client(player, league.contest.id) for player in server.players[:3]], "Close")
    assert [row["matches"] for row in teacher.standings(path_of(league)).values()] == [2, 2, 2]


def test_a_finished_contest_can_be_cancelled_and_its_download_says_so(server, teacher):
    league, clients = start(server, teacher, 2, seats=2, title="Week 1")
    together(clients, "Close")
    assert "Won by" in teacher.get("/")
    teacher.post(f"{path_of(league)}/cancel")
    assert "Won by" not in teacher.get("/")
    teacher.download(f"/teacher{path_of(league)}/standings.xlsx")
    name = teacher.headers.get_filename()
    assert name.startswith("Week 1 (20")
    assert f"3 cards cancelled {league.contest.id[:4]})" in name
