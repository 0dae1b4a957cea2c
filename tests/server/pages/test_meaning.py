"""The pages say what their data means: what is counted, what is awaited, and why a match ended."""

import html
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from openpyxl import load_workbook
from werkzeug.test import Client as WebClient

from kuhnbot.protocol.address import Address
from kuhnbot.server import controls
from kuhnbot.server.contests.skill_keeper import SkillKeeper
from kuhnbot.server.pages import shared_pages
from kuhnbot.server.pages.addresses import hosts_to_show
from kuhnbot.server.server import bound_socket
from kuhnbot.server.settings import ContestPlan
from tests.helpers import THREE, write, write_agent
from tests.served import Client, Visitor, eventually, hosting, seated_pair, together, words_on

ROSTER = "team,name,number\nGroup 10,Student 1,007\n=1+1,Student 2,8\nGroup 2,Student 3,9\n+4,,\n"


@pytest.fixture
def server():
    write("teams.csv", ROSTER)
    with hosting(0, "class.db", roster="teams.csv", web=True, bank=2, move_timeout=60) as server:
        yield server


@pytest.fixture
def teacher(server):
    return Visitor(server.links.public, server.links.teacher)


def played(server, teacher, teams, **form):
    game = teacher.open_contest(seats=teams, **form)
    together([Client(player, game) for player in server.players[:teams]], "Close")
    return game


def test_the_join_command_works_exactly_as_the_page_shows_it(server, teacher, kuhnbot):
    game = teacher.open_contest(seats=2)
    page = Visitor(server.links.public).get(f"/contests/{game}")
    assert {"agent.py", "token_key.txt."} <= set(words_on(page).replace(" .", ".").split())
    write_agent("agent.py", "def on_game_start(self): open('it-played', 'w').close()")
    write("token_key.txt", server.tokens[0])
    command = html.unescape(re.search(r'class="command join">python -m kuhnbot (.*?)<', page)[1])
    with ThreadPoolExecutor() as pool:
        pool.submit(Client(server.players[1], game).until, "Close")
        ran = kuhnbot(command)
    assert ran.code == 0, ran.err
    assert (server.store.match(1).forfeit, Path("it-played").exists()) == (None, True)


@pytest.mark.parametrize(
    ("listening_on", "visited", "shown"),
    [
        ("127.0.0.1", "localhost", ["127.0.0.1"]),
        ("192.0.2.7", "laptop", ["192.0.2.7"]),
        ("0.0.0.0", "198.51.100.9", ["198.51.100.9"]),
        ("::", "poker.example.org", ["poker.example.org"]),
        *[
            ("0.0.0.0", name, ["192.0.2.7", "203.0.113.1"])
            for name in ("127.0.0.1", "::1", "localhost", "laptop", "laptop.local", "a.b;ls", "")
        ],
    ],
)
def test_the_address_shown_works_from_another_machine(monkeypatch, listening_on, visited, shown):
    cards = {"docker": "203.0.113.1", "lo": "127.0.0.1", "off": "192.0.2.8", "wifi": "192.0.2.7"}
    addresses = {n: [SimpleNamespace(family=socket.AF_INET, address=a)] for n, a in cards.items()}
    statuses = {name: SimpleNamespace(isup=name != "off") for name in cards}
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: addresses)
    monkeypatch.setattr(psutil, "net_if_stats", lambda: statuses)
    assert hosts_to_show(listening_on, visited) == shown


def test_on_the_ipv6_wildcard_the_pages_take_ipv4_too(monkeypatch):
    monkeypatch.setattr(socket, "has_dualstack_ipv6", lambda: True)
    monkeypatch.setattr(socket, "create_server", lambda target, **options: options)
    assert bound_socket(Address("::", 0))["dualstack_ipv6"]
    assert not bound_socket(Address("127.0.0.1", 0))["dualstack_ipv6"]


def test_a_contest_says_what_it_waits_for_and_a_full_league_shows_no_command():
    plan = ContestPlan(2, THREE.deck, 600, matches=2)
    with hosting(2, contest=plan, web=True, move_timeout=60) as server:
        game, visitor = server.contest_id, Visitor(server.links.public)

        def page():
            return words_on(visitor.get(f"/contests/{game}"))

        assert "It starts when all 2 seats are taken or when the teacher presses" in page()
        together(clients := [Client(player, game) for player in server.players], "CardDeal")
        assert ("has 2 matches left" in page(), "--play" in page()) == (True, False)
        clients[1].call.cancel()
        clients[0].until("GameResult")
        eventually(lambda: "waiting for Player 2" in page())
        assert re.search(r"it finishes in [56]\d\d s \(at \d\d:\d\d:\d\d\)", page())
        assert "--play" in page()


def test_a_league_names_the_team_that_has_not_confirmed_its_result(server, teacher):
    game = teacher.open_contest(seats=2, matches=2)
    together(clients := [Client(player, game) for player in server.players[:2]], "GameResult")
    clients[1].send("CONFIRM_END_GAME")
    said = "is waiting for Group 10. The last result has not been confirmed by Group 10."
    eventually(lambda: said in words_on(teacher.get(f"/teacher/contests/{game}")))


def test_the_medal_goes_to_the_winner_when_a_disabled_team_has_more_wins(server, teacher):
    game = teacher.open_contest(seats=3)
    clients = [Client(player, game) for player in server.players[:2]]
    eventually(lambda: len(server.lobby.organisers[game].present) == 2)
    teacher.post(f"/contests/{game}/start")
    together(clients, "GameResult")
    match = server.store.match(1)
    teacher.post(f"/teams/{match.winner}/disable")
    teacher.post(f"/contests/{game}/finish")
    page = teacher.get(f"/teacher/contests/{game}")
    first, second = (server.store.players[id].name for id in (match.winner, match.loser))
    assert f"The winner is {second}. {first} would be first, but a disabled" in words_on(page)
    assert re.findall(r'class="place-(\d)">(\d)', page) == [("1", "2")]


def test_a_knock_out_team_with_a_bye_stands_above_a_team_that_is_out(server, teacher):
    game = teacher.open_contest(kind="knock-out", seats=3)
    clients = [Client(player, game) for player in server.players[:3]]
    draw = eventually(lambda: server.store.contests[game].entrants)
    together([clients[team.id - 1] for team in draw[::2]], "GameResult")
    rows = teacher.standings(f"/contests/{game}").values()
    assert [(row["wins"], row["losses"]) for row in rows] == [(1, 0), (0, 0), (0, 1)]


def test_the_workbook_has_no_empty_cell_for_a_skill_that_is_not_ready(server, teacher, monkeypatch):
    monkeypatch.setattr(SkillKeeper, "of", lambda *_: {})
    game = played(server, teacher, 2)
    content = teacher.download(f"/teacher/contests/{game}/standings.xlsx")
    header, *rows = load_workbook(BytesIO(content))["Standings"].values
    assert [row[header.index("skill")] for row in rows] == ["not computed yet"] * 2 + [None] * 2


@pytest.mark.slow
def test_the_front_page_leads_with_the_latest_contest_and_gives_no_other_medal(server, teacher):
    played(server, teacher, 4, title="Old")
    game = played(server, teacher, 2, title="New")
    winner = next(iter(teacher.standings(f"/contests/{game}")))
    page = teacher.get("/")
    assert f"The winner is {winner}." in words_on(page)
    assert page.count('<table class="standings">') == 1  # Practice matches get no ranking here.
    assert page.count('class="place-1"') == 1
    first_workbook = re.findall(r'href="([^"]+\.xlsx)"', teacher.get("/teacher/"))[0]
    assert first_workbook == f"/teacher/contests/{game}/standings.xlsx"
    record = words_on(teacher.get("/teams/1"))
    assert re.search(r"New finished .* of 2 .* Old finished .* of 4 ", record)


def test_a_knock_out_is_placed_by_the_round_reached(server, teacher):
    game = played(server, teacher, 3, kind="knock-out")
    rows, final = teacher.standings(f"/contests/{game}"), server.store.match(2)
    assert [row["place"] for row in rows.values()] == [1, 2, 3]
    assert [row["id"] for row in rows.values()][:2] == [final.winner, final.loser]


def test_the_teachers_workbook_has_the_whole_roster_and_names_stay_text(server, teacher):
    game = played(server, teacher, 3, title='Wéék 1/2: "final"')
    content = teacher.download(f"/teacher/contests/{game}/standings.xlsx")
    assert "W%C3%A9%C3%A9k%201%202%20final%20" in str(teacher.headers)
    header, *cells = (workbook := load_workbook(BytesIO(content)))["Standings"].rows
    rows = {r[0].value: {h.value: c.value for h, c in zip(header, r, strict=True)} for r in cells}
    assert {cell.data_type for sheet in workbook for row in sheet for cell in row} <= set("snb")
    assert ("Group 10", "Student 1", "007") in [row[:3] for row in workbook["Students"].values]
    assert rows.keys() == {"Group 10", "=1+1", "Group 2", "+4"}
    first = rows["Group 10"]
    assert (first["matches"], first["rating"]) == (2, first["wins"] / 2)
    assert first["skill_low"] <= first["skill"] <= first["skill_high"]
    assert [rows["+4"][key] for key in ("matches", "joined", "rating")] == [0, False, None]
    assert teacher.standings(f"/teacher/contests/{game}")["+4"]["matches"] == 0
    assert "+4 never joined" in words_on(teacher.get(f"/teacher/contests/{game}"))
    assert "+4" not in teacher.standings(f"/contests/{game}")
    teacher.get(f"/contests/{game}/standings.xlsx")
    assert teacher.status == 403


def test_teams_are_in_natural_order_and_the_teacher_sees_both_names(server, teacher):
    assert "Group 2 not connected Group 10" in words_on(teacher.get("/teams"))
    server.players[0].rename("Bluffers")
    assert "Bluffers on the roster as Group 10" in words_on(teacher.get("/teacher/teams"))
    assert "Give Bluffers (on the roster as Group 10) a new" in teacher.get("/teacher/teams/1")
    assert "Group 10" not in teacher.get("/teams") + teacher.get("/teams/1")


def test_a_double_click_opens_one_contest(server, teacher):
    form_id = re.search(r'name="form_id" value="(.*?)"', teacher.get("/teacher/"))[1]
    assert teacher.open_contest(form_id=form_id) == teacher.open_contest(form_id=form_id)
    teacher.open_contest(form_id=form_id, title="Changed after pressing Back")
    assert len(server.store.contests) == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cause", "said"),
    [
        ("leaves", "no longer connected after 0 hands. It left, or its connection was lost."),
        ("disable", "The server cut it off: User is disabled."),
        ("token", "The server cut it off: This token has been replaced."),
        ("stalls", "In hand 1, it had to answer a bet, with FOLD or CALL. No move came within 60"),
        ("CHECK", "In hand 1, it had to answer a bet, with FOLD or CALL. It sent 'CHECK'"),
        ("bet", "with FOLD or CALL. It sent 'bet'"),
        (
            "a rude remark",
            "with FOLD or CALL. It sent something else, which only the teacher can see.",
        ),
    ],
)
def test_a_replay_gives_the_true_cause_of_a_forfeit(server, teacher, cause, said):
    opener, loser = seated_pair(server)
    opener.send("AVAILABLE_ACTIONS")
    opener.until("NextAction")
    opener.send("BET")
    loser.until("NextAction")
    (live,) = server.referee.live_matches
    team = live.sides[1].account
    if cause == "leaves":
        loser.call.cancel()
    elif cause in ("disable", "token"):
        teacher.post(f"/teams/{team.id}/{cause}")
    elif cause == "stalls":
        server.run(pass_time(server, 100))
    else:
        loser.send(cause)
    opener.until("GameResult")
    text = words_on(Visitor(server.links.public).get("/matches/1"))
    assert f"Forfeit: {team.name} " in text
    assert said in text
    assert (" left" in text) == (cause == "leaves")
    assert all(seat.account.name in text.partition("Hand 1")[2] for seat in live.sides)


async def pass_time(server, seconds):
    server.referee.clock.now += seconds


def test_a_crowd_shares_each_public_page_until_it_changes_or_is_old(monkeypatch):
    built, state = [], SimpleNamespace(now=0.0, version=1)

    def app(environ, start_response):
        built.append(environ["PATH_INFO"])
        start_response("200 OK", [])
        return [str(len(built)).encode()]

    monkeypatch.setattr(shared_pages, "monotonic", lambda: state.now)
    browser = WebClient(shared_pages.SharedPages(app, "/teacher", lambda: state.version))
    assert [browser.get("/").text for _ in range(100)][8:] == ["9", *["10"] * 91]
    texts = [browser.get(path).text for path in ("/?page=2", "/teacher/") * 2]
    assert texts == ["11", "12", "11", "13"]
    state.version += 1
    assert [browser.get("/").text for _ in range(2)] == ["14", "14"]
    for _ in range(400):
        state.now += 0.05
        browser.get("/")
    assert 16 <= len(built) <= 34


@pytest.mark.slow
def test_only_a_finished_league_has_skills():
    plan = ContestPlan(3, THREE.deck, wait=60, matches=1)
    with hosting(3, web=True, contest=plan, bank=2, move_timeout=60) as server:
        game, visitor = server.contest_id, Visitor(server.links.public)
        organiser = server.lobby.organisers[game]
        clients = [Client(player, game) for player in server.players[:2]]
        eventually(lambda: organiser.can_start)
        server.run(controls.press_button(server, organiser, "start"))
        together(clients, "GameResult")
        for action, has_skills in (("finish", True), ("reopen", False)):
            assert (
                visitor.standings(f"/contests/{game}")["Player 1"]["skill"] is None
            ) == has_skills
            server.run(controls.press_button(server, organiser, action))
        assert visitor.standings(f"/contests/{game}")["Player 1"]["skill"] is None
