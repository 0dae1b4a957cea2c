import csv
import json
import re
import shutil
import socket
import sqlite3
import time
from base64 import b64decode
from contextlib import closing
from io import BytesIO

import grpc
import pytest
from PIL import Image
from waitress.trigger import trigger

from kuhnbot.client.connection import Connection
from kuhnbot.protocol import game_pb2 as messages
from kuhnbot.server.settings import ServerLimits
from tests.helpers import write, write_strategy
from tests.served import (
    Client,
    Visitor,
    eventually,
    hosting,
    in_the_background,
    seated_pair,
    together,
)

NAMES = ["<b>", "=1+1", "'; --"]


@pytest.fixture
def server():
    write("teams.csv", "\n".join(["name", *NAMES]))
    with hosting(0, "class.db", roster="teams.csv", web=True, move_timeout=60) as server:
        yield server


@pytest.fixture
def spectator(server):
    return Visitor(server.links.public)


@pytest.fixture
def teacher(server):
    return Visitor(server.links.public, server.links.teacher)


def images_on(page):
    found = re.findall(r"data:image/png;base64,([^\"]+)", page)
    return {Image.open(BytesIO(b64decode(image))).tobytes() for image in found}


def crawl(visitor):
    pages, unseen = {}, {"/"}
    while unseen:
        path = unseen.pop()
        assert path.startswith("/"), "Nothing may come from elsewhere."
        pages[path] = visitor.get(path)
        assert visitor.status == 200, path
        unseen |= set(re.findall(r' (?:href|src)="(?!data:)([^"]+)"', pages[path])) - pages.keys()
    return pages


def test_only_the_teacher_sees_the_cards_that_the_protocol_hid(server, spectator, teacher):
    def play_hand(opener, other, *moves):
        opener.send("AVAILABLE_ACTIONS")
        for mover, move in zip((opener, other), moves, strict=True):
            mover.until("NextAction")
            mover.send(move)
        together(clients, "CardDeal")

    clients = seated_pair(server)
    play_hand(*clients, "BET", "FOLD")
    play_hand(*clients[::-1], "CHECK", "CHECK")
    assert not any(images_on(page) for page in crawl(spectator).values())
    clients[0].send("all in")
    together(clients, "Close")
    dealt = [[m.card_image for m in c.received if m.event == messages.CardDeal] for c in clients]
    public, private = spectator.get("/matches/1"), teacher.get("/teacher/matches/1")
    assert images_on(public) == {images[1] for images in dealt}
    assert len(re.findall(r"<span>[JQK]</span>", public)) == 2
    assert images_on(teacher.get("/matches/1")) == images_on(public)
    assert images_on(private) == {*dealt[0], *dealt[1]}
    assert "made an illegal move after 2 hands" in public
    assert ("all in" in private, "all in" in public) == (True, False)


def test_public_pages_hold_no_secret_and_names_stay_text(server, spectator, teacher):
    clients = seated_pair(server)
    clients[0].send("AVAILABLE_ACTIONS")
    together(clients, "Close")
    for kind in ("league", "knock-out"):
        game = teacher.open_contest(kind=kind, seats=3, title="<i>")
        together([Client(player, game) for player in server.players], "Close")
    clients = seated_pair(server)
    pages = crawl(spectator)
    (live,) = [table.game.id for table in server.referee.live_matches]
    secrets = [*server.tokens, server.events[0].game_id, live, "/teacher"]
    assert [secret for secret in secrets if secret in "".join(pages.values())] == []
    assert "bye" in pages[f"/contests/{game}"]
    html = "".join(page for page in pages.values() if page.startswith("<!doctype"))
    assert (len(re.findall("<b[ >]", html)), "<i>" in html) == (html.count("</b>"), False)
    assert "&lt;b&gt;" in pages["/"]
    rows = list(csv.DictReader(spectator.get("/standings.csv").splitlines()))
    assert {row["name"] for row in rows} == {"<b>", "'=1+1", "';' --"}
    assert sum(int(row["wins"]) for row in rows) == 1 + 3 + 2
    assert spectator.standings().keys() == set(NAMES)


def test_the_controls_need_the_link_and_the_forms_secret(server, spectator, teacher):
    for visitor, path, form in [
        (spectator, "/teacher/", None),
        (spectator, "/teacher/teams/1", None),
        (spectator, "/teacher/enter/%C3%A9", None),
        (spectator, "/teacher/teams/1/disable", {"secret": teacher.secret}),
        (teacher, "/teacher/teams/1/disable", {}),  # As another site's form would send it.
        (teacher, "/teacher/teams/1/disable", None),
    ]:
        visitor.get(path, form)
        assert visitor.status in (403, 405), path
    assert not server.accounts.teams[0].is_disabled


def test_a_cancelled_contest_lets_its_players_go_and_is_nobodys_forfeit(server, teacher):
    game = teacher.open_contest()
    assert "Too few teams" in teacher.post(f"/contests/{game}/start")
    clients = [Client(player, game) for player in server.players[:2]]
    eventually(lambda: len(server.lobby.organisers[game].present) == 2)
    teacher.post(f"/contests/{game}/start")
    together(clients, "CardDeal")
    teacher.post(f"/contests/{game}/cancel")
    assert all("cancelled" in error.error for error in together(clients, "Error"))
    assert [row["matches"] for row in teacher.standings().values()] == [0, 0, 0]
    with pytest.raises(grpc.RpcError, match="has been finished"):
        Client(server.players[0], game).until("GameStart")


def test_a_cancelled_knock_out_gives_its_bots_back():
    limits, bot = ServerLimits(matches_with_a_bot_file=1), write_strategy("bot.py", "return 1")
    with hosting(web=True, bot=str(bot), limits=limits, move_timeout=60) as server:
        teacher = Visitor(server.links.public, server.links.teacher)
        game = teacher.open_contest(kind="knock-out", seats=2)
        client = Client(server.players[0], game)
        eventually(lambda: server.lobby.organisers[game].present)
        teacher.post(f"/contests/{game}/start")
        client.until("CardDeal")
        teacher.post(f"/contests/{game}/cancel")
        Client(server.players[0], "bot").until("Close")
    assert [duel.forfeit for duel in server.events] == [None]


def test_a_disabled_team_is_sent_away_until_it_is_enabled(server, teacher):
    waiting = Client(server.players[0], "random")
    waiting.until("UpdateCoordinatorId")
    teacher.post("/teams/1/disable")
    assert "disabled" in waiting.until("Error").error
    with pytest.raises(grpc.RpcError, match="User is disabled"):
        Client(server.players[0], "bot").until("GameStart")
    teacher.post("/teams/1/enable")
    Client(server.players[0], "bot").until("Close")


def test_a_new_token_replaces_the_old_one_for_good():
    write("teams.csv", "name\nAda\n")
    with hosting(0, "class.db", roster="teams.csv", web=True) as server:
        (old,) = server.tokens
        page = Visitor(server.links.public, server.links.teacher).post("/teams/1/token")
        (new,) = server.tokens
        with pytest.raises(grpc.RpcError, match="does not exist"):
            Client(server.players[0], "bot").until("GameStart")
        with Connection(server.address, new) as player:
            Client(player, "bot").until("Close")
    assert (new in page, old in page) == (True, False)
    stale = {"format": "kuhnbot-tokens", "version": 1, "players": [{"token": old, "name": "Ada"}]}
    with hosting(0, "class.db", write("tokens.json", json.dumps(stale))) as server:
        assert server.tokens == [new]


def test_without_a_database_only_the_latest_replays_are_kept():
    with hosting(web=True, limits=ServerLimits(replays_in_memory=2)) as server:
        for _ in range(3):
            together([Client(player, "random") for player in server.players[:2]], "Close")
        visitor = Visitor(server.links.public)
        assert [bool(images_on(visitor.get(f"/matches/{id}"))) for id in (1, 2, 3)] == [0, 1, 1]
        assert visitor.standings()["Player 1"]["matches"] == 3


def test_the_pages_stop_cleanly_although_a_request_ends_at_that_moment(monkeypatch):
    wake = trigger._physical_pull

    def wake_after_the_request(self):
        wake(self)
        time.sleep(0.2)
        wake(self)

    with hosting(web=True) as server:
        monkeypatch.setattr(trigger, "_physical_pull", wake_after_the_request)
    port = int(server.links.public.rpartition(":")[2])
    socket.create_server(("127.0.0.1", port)).close()  # The port is free again.


def test_a_web_port_in_use_is_an_error(kuhnbot):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ran = kuhnbot("serve --port 0 --web", taken.getsockname()[1])
    assert ran.fails_with("Cannot listen", "--web", code=1)


@pytest.fixture
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="no browser: needs playwright")
    program = next(filter(None, map(shutil.which, ("chromium", "google-chrome", "chrome"))), None)
    if program is None:
        pytest.skip("no browser: put chromium on the PATH to test the pages in one")
    playwright.expect.set_options(timeout=60_000)
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=["--disable-quic"])
        browser.expect = playwright.expect
        yield browser
        browser.close()


@pytest.mark.slow
def test_a_live_page_keeps_the_focus_and_is_readable_at_every_width(server, teacher, browser):
    for player, name in zip(
        server.players, ("Equilibrists", "Bluffers", "Red Queens"), strict=True
    ):
        player.rename(name)
    game, page = teacher.open_contest(seats=3, matches=2), browser.new_page()
    clients = [Client(player, game) for player in server.players]
    eventually(lambda: server.store.contests[game].entrants)
    page.goto(f"{server.links.public}/contests/{game}")
    link = page.locator(".standings").get_by_role("link", name="Equilibrists")
    link.focus()
    together(clients, "Close")
    browser.expect(page.locator("h1 .badge")).to_have_text("finished")
    browser.expect(link).to_be_focused()
    for width in (320, 720, 1000, 1050, 1100, 1920):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert link.bounding_box()["height"] < 30, f"The name takes two lines at {width} pixels."


@pytest.mark.slow
def test_the_focus_stays_in_the_cross_table_and_a_knock_out_fits_a_phone(server, teacher, browser):
    server.players[0].rename("Equilibrists")
    game, page = teacher.open_contest(seats=3), browser.new_page()
    clients = [Client(player, game) for player in server.players]
    eventually(lambda: server.referee.live_matches)
    page.goto(f"{server.links.public}/contests/{game}")
    link = page.locator(".cross").get_by_role("link", name="Equilibrists")
    link.focus()
    together(clients, "Close")
    browser.expect(page.locator("h1 .badge")).to_have_text("finished")
    browser.expect(link).to_be_focused()
    game = teacher.open_contest(kind="knock-out", seats=3)
    together([Client(player, game) for player in server.players], "Close")
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(server.links.public)
    name = page.locator(".standings").get_by_role("link", name="Equilibrists")
    assert name.bounding_box()["height"] < 30
    assert page.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.slow
def test_a_spectator_and_the_teacher_in_a_real_browser(server, browser):
    expect, troubles = browser.expect, []
    teacher = browser.new_page()
    spectator = browser.new_page(viewport={"width": 360, "height": 740})
    for page in (teacher, spectator):
        page.on("console", lambda message: troubles.append(message.text))
        page.on("pageerror", lambda error: troubles.append(error))
    teacher.on("dialog", lambda dialog: dialog.accept())
    spectator.goto(server.links.public)
    teacher.goto(server.links.teacher)
    teacher.get_by_label("Matches for each pair").fill("")  # Once hidden, it must not block Open.
    teacher.get_by_label("Kind").select_option("Knock-out")
    teacher.get_by_role("button", name="Open").click()
    teacher.get_by_role("button", name="Cancel").click()
    expect(teacher.locator("h1 .badge")).to_have_text("cancelled")
    teacher.get_by_role("link", name="Standings").click()
    teacher.get_by_label("Title").fill("Week 1")
    teacher.get_by_label("Matches for each pair").fill("1")
    expect(teacher.locator(".precision")).to_contain_text("±69.3 percentage points")
    teacher.get_by_role("button", name="Open").click()
    game = teacher.locator(".join").inner_text().split()[-1]
    clients = [Client(player, game) for player in server.players]
    expect(teacher.locator(".chips.large li")).to_have_count(3)  # With no reload.
    spectator.get_by_role("link", name="Week 1").click()
    expect(spectator.get_by_role("button")).to_have_count(0)
    spectator.locator(".chips.large").select_text()
    teacher.get_by_role("button", name="Start").click()
    together(clients, "Close")
    expect(spectator.get_by_text("Updates are paused")).to_be_visible()
    spectator.locator("h1").click()
    expect(spectator.locator(".standings .name")).to_have_count(3)
    expect(spectator.locator("h1 .badge")).to_have_text("finished")
    assert sorted(spectator.locator(".standings .name").all_inner_texts()) == sorted(NAMES)
    expect(spectator.locator(".cross .ahead")).to_have_count(3)
    assert spectator.evaluate("document.documentElement.scrollWidth") == 360
    spectator.locator(".results a").first.click()
    expect(spectator.locator("img.card").first).to_have_js_property("naturalWidth", 32)
    teacher.locator(".standings").get_by_role("link", name="<b>").click()
    teacher.get_by_role("button", name="Disable").click()
    expect(teacher.locator("h1 .badge")).to_have_text("disabled")
    assert troubles == []


@pytest.mark.slow
def test_the_teacher_is_warned_for_as_long_as_the_database_is_locked(server, spectator, teacher):
    with closing(sqlite3.connect("class.db")) as editor:
        editor.execute("BEGIN IMMEDIATE")
        in_the_background([Client(server.players[0], "bot")])
        eventually(lambda: "could not be saved in class.db" in teacher.get("/teacher/"))
        assert "could not be saved" not in spectator.get("/")
    eventually(lambda: "could not be saved" not in teacher.get("/teacher/"))


def test_the_teacher_is_warned_of_a_match_that_the_database_refused(server, teacher):
    with closing(sqlite3.connect("class.db")) as editor:
        editor.execute(
            "CREATE TRIGGER refusal BEFORE INSERT ON matches BEGIN SELECT RAISE(FAIL, 'no'); END"
        )
    assert "could not be saved" not in teacher.get("/teacher/")
    Client(server.players[0], "bot").until("Close")
    assert "could not be saved in class.db" in teacher.get("/teacher/")
