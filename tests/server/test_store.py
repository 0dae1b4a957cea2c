"""The database and the tokens file."""

import json
import os
import shutil
import signal
import sqlite3
import sys
import time
from contextlib import closing, suppress
from pathlib import Path, PureWindowsPath
from tempfile import mkdtemp
from threading import Event, Thread

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kuhnbot import KuhnbotError
from kuhnbot.server import controls
from kuhnbot.server.event_log import EventLog
from kuhnbot.server.events import MatchSummary
from kuhnbot.server.pages import site
from kuhnbot.server.settings import ServerLimits
from kuhnbot.server.storage.database import Database
from kuhnbot.server.storage.database_file import connect, read_only_uri
from tests.helpers import DATA, GAME_ID, TOKEN, log_entries, start, write
from tests.served import Client, Visitor, eventually, hosting, in_the_background, together

DATABASES = sorted(DATA.glob("database-*"))
HALFWAY = DATA / "league-halfway"
TOKENS = {
    "format": "kuhnbot-tokens",
    "version": 1,
    "course": "5ARA0",
    "players": [{"token": TOKEN, "name": "Ada", "group": [7]}, {"token": GAME_ID, "name": "ada"}],
}
QUICK = ServerLimits(seconds_between_renames=0.001)


def count(table):
    with closing(sqlite3.connect("class.db")) as database:
        return database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


@pytest.mark.parametrize("folder", DATABASES, ids=lambda folder: folder.name)
def test_a_database_that_a_release_wrote_opens_whole(folder):
    shutil.copy(folder / "class.db", ".")
    recorded = json.loads((folder / "recorded.json").read_text(encoding="utf-8"))
    with hosting(0, "class.db", web=True, bank=2) as server:
        assert {t.token: [t.name, t.is_disabled] for t in server.accounts.teams} == recorded[
            "teams"
        ]
        teacher = Visitor(server.links.public, server.links.teacher)
        for folder, wins in recorded["wins"].items():
            assert {name: row["wins"] for name, row in teacher.standings(folder).items()} == wins
        pages = [teacher.get(f"/teacher/matches/{id}") for id in range(1, count("matches") + 1)]
        assert sum(page.count("data:image/png") for page in pages) == recorded["images"]
        together([Client(player, recorded["league"]) for player in server.players[:3]], "Close")
        rows = teacher.standings(f"/contests/{recorded['league']}")
        assert [row["matches"] for row in rows.values()] == [4, 4, 4]


@pytest.mark.parametrize("folder", [DATABASES[0], HALFWAY], ids=lambda folder: folder.name)
def test_version_1_is_copied_before_it_is_upgraded_to_the_tables_of_a_new_database(folder):
    def content(path):
        with closing(sqlite3.connect(path)) as database:
            return list(database.iterdump())

    def columns(path):
        with closing(sqlite3.connect(path)) as database:
            return database.execute(
                "SELECT tables.name, columns.name, columns.type FROM sqlite_master AS tables,"
                " pragma_table_info(tables.name) AS columns ORDER BY tables.name, cid"
            ).fetchall()

    shutil.copy(folder / "class.db", ".")
    before = content("class.db")
    for path in ("class.db", "class.db", "new.db"):
        with hosting(0, path, bank=2):
            pass
    assert [path.name for path in Path().glob("*version*")] == ["class-version-1.db"]
    assert content("class-version-1.db") == before
    assert columns("class.db") == columns("new.db") != columns("class-version-1.db")


@pytest.mark.slow
def test_a_league_that_a_release_stopped_halfway_is_finished():
    shutil.copytree(HALFWAY, ".", dirs_exist_ok=True)
    recorded = json.loads(Path("recorded.json").read_text(encoding="utf-8"))
    league, handed_out = recorded["contest"], Path("class-tokens.csv").read_bytes()
    with hosting(0, "class.db", roster="teams.csv", web=True, bank=2) as server:
        assert {team.name: team.token for team in server.accounts.teams} == recorded["tokens"]
        teacher = Visitor(server.links.public, server.links.teacher)
        before = teacher.standings(f"/contests/{league}")
        results = {name: [row["wins"], row["losses"]] for name, row in before.items()}
        assert results == recorded["wins_and_losses"]
        together(clients := [Client(player, league) for player in server.players], "Close")
        after = teacher.standings(f"/contests/{league}")
    for team, client in zip(server.accounts.teams, clients, strict=True):
        row, wins = after[team.name], before[team.name]["wins"] + client.results.count("WIN")
        assert (row["matches"], row["wins"], row["provisional"]) == (8, wins, False)
    assert Path("class-tokens.csv").read_bytes() == handed_out


def test_each_commit_waits_for_the_disk():
    with closing(connect(Path("class.db"))) as database:
        assert database.execute("PRAGMA synchronous").fetchone() == (2,)  # SQLite's FULL.
        assert database.execute("PRAGMA fullfsync").fetchone() == (1,)


def test_a_database_on_a_network_drive_gets_a_uri_that_sqlite_takes():
    assert (
        read_only_uri(PureWindowsPath("//host/share/a b.db"))
        == "file:////host/share/a%20b.db?mode=ro"
    )
    assert read_only_uri(PureWindowsPath("C:/class.db")) == "file:///C:/class.db?mode=ro"


def test_the_file_of_an_idle_server_is_a_whole_copy():
    def matches_in_a_copy():
        with closing(sqlite3.connect(shutil.copy("class.db", mkdtemp(dir=".")))) as copy:
            return copy.execute("SELECT count(*) FROM matches").fetchone()[0]

    with hosting(db="class.db", bank=1) as server:
        Client(server.players[0], "bot").until("Close")
        assert eventually(matches_in_a_copy) == 1


def test_ctrl_c_just_after_the_upgrade_keeps_the_copy():
    shutil.copy(HALFWAY / "class.db", ".")
    database = Database(Path("class.db"), print)
    with suppress(KeyboardInterrupt), database.opening():
        database._connection.commit()
        raise KeyboardInterrupt
    assert Path("class-version-1.db").exists()


def test_a_read_only_database_is_refused_and_blocks_no_later_start(monkeypatch):
    monkeypatch.setattr(
        "os.access", lambda path, mode: os.stat(path).st_mode & 0o200
    )  # As no root.
    Path(shutil.copy(HALFWAY / "class.db", ".")).chmod(0o444)
    with pytest.raises(KuhnbotError, match="read-only"):
        connect(Path("class.db"))
    assert [path.name for path in Path().glob("class*")] == ["class.db"]
    Path("class.db").chmod(0o600)
    Path("class.db-shm").touch(0o444)
    with closing(connect(Path("class.db"))):
        assert os.access("class.db-shm", os.W_OK)


@pytest.mark.slow
def test_a_download_that_stalls_is_still_whole(monkeypatch):
    monkeypatch.setitem(site._WAITRESS, "channel_timeout", 1)
    monkeypatch.setitem(site._WAITRESS, "cleanup_interval", 1)
    with hosting(db="class.db", web=True) as server:
        server.store.save_note("filling", "x" * 12 * 2**20)
        teacher = Visitor(server.links.public, server.links.teacher)
        with teacher._opener.open(f"{server.links.public}/teacher/database.db") as download:
            time.sleep(4)
            assert len(download.read()) == int(download.headers["Content-Length"])


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot delete an open file")
def test_a_deleted_database_gets_a_warning_and_can_still_be_downloaded_whole():
    with hosting(db="class.db", web=True, bank=1) as server:
        for path in Path().glob("class.db*"):
            path.unlink()
        Client(server.players[0], "bot").until("Close")
        teacher = Visitor(server.links.public, server.links.teacher)
        eventually(lambda: "has been deleted" in teacher.get("/teacher/"))
        copy = teacher.download("/teacher/database.db")
    assert any("has been deleted" in str(news) for news in server.events)
    Path("class.db").write_bytes(copy)
    assert (count("players"), count("matches")) == (5, 1)


def test_a_download_that_the_servers_end_cuts_short_leaves_no_copy(monkeypatch):
    Path("temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(Path("temporary").absolute()))
    with hosting(db="class.db", web=True) as server:
        copy_to, is_copied, has_stopped = server.store.database.copy_to, Event(), Event()

        def copy_and_hang(path):
            copy_to(path)
            is_copied.set()
            has_stopped.wait(60)
            raise KuhnbotError("The server has stopped.")

        def download():
            with suppress(OSError):
                Visitor(server.links.public, server.links.teacher).download("/teacher/database.db")

        monkeypatch.setattr(server.store.database, "copy_to", copy_and_hang)
        Thread(target=download, daemon=True).start()
        assert is_copied.wait(60)
        assert list(Path("temporary").rglob("*.db"))
    left_behind = list(Path("temporary").rglob("*.db"))
    has_stopped.set()
    assert left_behind == []


def test_a_result_is_stored_before_it_is_told():
    with hosting(db="class.db") as server:
        client = Client(server.players[0], "bot")
        client.until("GameResult")
        assert (count("matches"), count("hands")) == (1, client.events.count("RoundResult"))


def test_while_the_disk_refuses_no_result_is_told_and_no_match_starts():
    with hosting(db="class.db") as server, closing(sqlite3.connect("class.db")) as editor:
        Client(server.players[0], "bot").until("Close")
        editor.execute("BEGIN IMMEDIATE")
        in_the_background([first := Client(server.players[0], "bot")])
        eventually(lambda: any("database is locked" in str(news) for news in server.events))
        in_the_background([second := Client(server.players[1], "bot")])
        eventually(lambda: second.events)
        time.sleep(0.3)
        assert (first.results, "GameStart" in second.events) == ([], False)
        editor.rollback()
        eventually(lambda: first.results and second.results)
        assert count("matches") == 3


def test_a_disk_that_hangs_and_an_output_that_fails_are_reported_and_lose_nothing(monkeypatch):
    def receive(news):
        warnings.append(news + "")  # Anything but text fails.

    monkeypatch.setattr("kuhnbot.server.storage.store._SECONDS_FOR_THE_DISK", 0.1)
    warnings = []
    with hosting(db="class.db", receive=receive) as server:
        with server.store.database._lock:
            in_the_background([client := Client(server.players[0], "bot")])
            assert ("hangs" in eventually(lambda: warnings)[0], client.results) == (True, [])
        eventually(lambda: "Close" in client.events)
    assert "Cannot report a result" in warnings[1]
    assert count("matches") == 1


def test_a_second_server_on_the_same_database_is_refused(kuhnbot):
    with hosting(db="class.db"):
        assert kuhnbot("serve --port 0 --db ./class.db").fails_with("Another server is using")


def test_a_tokens_file_is_imported_once_and_whole_and_is_never_written():
    saved = write("tokens.json", json.dumps(TOKENS)).read_bytes()
    with hosting(0, "class.db", "tokens.json", limits=QUICK) as server:
        first, second = server.accounts.teams
        assert [(team.token, team.name) for team in (first, second)] == [
            (TOKEN, "Ada"),
            (GAME_ID, "ada"),
        ]
        assert first.notes == {"group": "[7]"}
        server.players[0].rename("Zoë")
        server.run(controls.replace_token(server, first))
        server.run(controls.remove_team(server, second))
    with hosting(0, "class.db", "tokens.json") as server:
        assert [(team.token, team.name) for team in server.accounts.teams] == [(first.token, "Zoë")]
    assert Path("tokens.json").read_bytes() == saved


def test_a_missing_tokens_file_is_refused(kuhnbot):
    assert kuhnbot("serve --port 0 --tokens tokens.json").fails_with("no tokens.json", "--db")


def test_a_name_that_cannot_be_saved_is_not_given():
    with hosting(db="class.db", limits=QUICK) as server:
        with closing(sqlite3.connect("class.db")) as editor:
            editor.execute("BEGIN IMMEDIATE")
            with pytest.raises(KuhnbotError, match="could not save"):
                server.players[0].rename("Ada")
        assert server.accounts.teams[0].name == "Player 1"
    with hosting(db="class.db") as server:
        assert server.accounts.teams[0].name == "Player 1"


def test_names_are_unique_whatever_their_case_and_bots_names_are_taken():
    with hosting(limits=QUICK) as server:
        first, second, *_ = server.players
        first.rename("Straße")
        for name in (
            "STRASSE",
            " straße ",
            "Stra\u200bße",
            "player 3",
            "Random Bot",
            "random bot 7",
        ):
            with pytest.raises(KuhnbotError, match="taken"):
                second.rename(name)
        first.rename("STRASSE")
        second.rename("Player 1")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: "mine", "not JSON"),
        (lambda: "[" * 2000 + "]" * 2000, "nested"),
        (lambda: json.dumps(TOKENS).replace("[7]", "[" * 900 + "]" * 900), "nested"),
        (lambda: json.dumps(TOKENS).replace("[7]", "9" * 5000), "digits"),
        (lambda: json.dumps({"k" * 10**7: 1}), "not a tokens file"),
        (lambda: json.dumps(TOKENS).replace(TOKEN, "t" * 10**7), "UUID"),
        (lambda: json.dumps(TOKENS).replace('"name"', '"nome"'), "no entry 'name'"),
        (lambda: json.dumps(TOKENS | {"version": 2}), "Upgrade"),
        (lambda: " " * 17 * 2**20, "16 MiB"),
    ],
)
def test_a_bad_tokens_file_gets_a_short_refusal_and_is_left_alone(kuhnbot, content, cause):
    path = write("tokens.json", "")
    path.write_text(content())
    ran = kuhnbot("serve --port 0 --tokens tokens.json")
    assert ran.fails_with("tokens.json", cause)
    assert len(ran.err) < 400
    assert path.stat().st_size == len(content())


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("PRAGMA application_id = 0", "another program's"),
        ("PRAGMA user_version = 99", "Upgrade"),
        ("DELETE FROM players WHERE id = 1", "damaged"),
        ("DROP TABLE hands", "no such table"),
    ],
)
def test_a_database_that_is_not_ours_or_is_damaged_is_refused(kuhnbot, sql, cause):
    shutil.copy(DATABASES[-1] / "class.db", ".")
    with closing(sqlite3.connect("class.db")) as database:
        database.executescript(sql)
    before = Path("class.db").read_bytes()
    assert kuhnbot("serve --port 0 --db class.db").fails_with("class.db", cause)
    assert Path("class.db").read_bytes() == before


@settings(max_examples=40)
@given(st.randoms(use_true_random=True))
def test_a_mutated_database_is_refused_by_name_or_serves_every_page(rng):
    path = Path(shutil.copy(DATABASES[-1] / "class.db", mkdtemp(dir=".")))
    if rng.random() < 0.7:
        with closing(sqlite3.connect(path)) as database, database, suppress(sqlite3.IntegrityError):
            table = rng.choice(["players", "contests", "matches", "hands"])
            column = rng.choice(database.execute(f"PRAGMA table_info({table})").fetchall())[1]
            value = rng.choice([None, 0, -1, 2**62, 1e999, "", "x", "[1, 1]", "[" * 2000, b"\xff"])
            database.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = 2", [value])
    else:
        data = bytearray(path.read_bytes())
        for place in rng.sample([place for place, byte in enumerate(data) if 0 < byte < 128], 10):
            data[place] = rng.randrange(256)
        path.write_bytes(data[: rng.choice([None, None, len(data) // 2])])
    with suppress(KuhnbotError), hosting(0, path, web=True) as server:
        teacher = Visitor(server.links.public, server.links.teacher)
        for page in ("/", "/teams/2", "/matches/1", "/matches/2", "/standings.csv"):
            # A crash also gives an error page, but only a refusal names the database on it.
            text = teacher.get(f"/teacher{page}")
            assert teacher.status in (200, 404) or "class.db" in text, page


def test_the_teacher_downloads_a_whole_copy_which_is_refused_beside_an_old_wal(kuhnbot):
    with hosting(db="class.db", web=True, bank=1) as server:
        Client(server.players[0], "bot").until("Close")
        teacher = Visitor(server.links.public, server.links.teacher)
        spectator = Visitor(server.links.public)
        copy = teacher.download("/teacher/database.db")
        for path in ("/database.db", "/teacher/database.db"):
            spectator.get(path)
            assert spectator.status == 403
        for _ in range(3):
            Client(server.players[0], "bot").until("Close")
        old_wal = Path("class.db-wal").read_bytes()
    Path("class.db").write_bytes(copy)
    Path("class.db-wal").write_bytes(old_wal)
    assert kuhnbot("serve --port 0 --db class.db").fails_with("class.db-wal", "out of its folder")
    Path("class.db-wal").unlink()
    with hosting(db="class.db") as restored:
        assert restored.tokens == server.tokens
        assert (count("matches"), count("hands") > 0) == (1, True)


def test_a_write_that_can_never_succeed_blocks_no_later_one():
    with hosting(db="class.db", bank=1) as server:
        assert not server.store.database.write(("INSERT INTO nowhere VALUES (?)", [(1,)])).result()
        Client(server.players[0], "bot").until("Close")
        assert count("matches") == 1
    assert "no such table" in server.events[0]


def test_results_that_the_disk_never_took_are_counted_with_the_log_that_has_them():
    log = EventLog(Path("logs"))
    log.open()
    with (
        closing(sqlite3.connect("class.db")) as other_program,
        hosting(db="class.db", bank=1, receive=log.add) as server,
    ):
        Client(server.players[0], "bot").until("Close")
        other_program.execute("BEGIN IMMEDIATE")
        in_the_background([Client(server.players[0], "bot")])
        eventually(lambda: server.store.is_behind)
    (path,) = Path("logs").iterdir()
    assert log.close()[-1] == (
        f"class.db lacks 1 of the results, which could not be written to it. "
        f"The log {path} has them."
    )
    assert len(log_entries("match")) == 2


def test_an_output_that_is_read_too_slowly_says_how_many_results_it_dropped():
    log = EventLog(Path("logs"))
    log.open()
    for _ in range(1250):
        log.add(MatchSummary(GAME_ID, 3, "A", "B", (10, 0), 7, None))
    *results, warning = iter(lambda: log.take(seconds=0), None)
    assert (len(results), "dropped 250 of the results" in warning) == (1000, True)
    assert log.close() == []
    assert len(log_entries("match")) == 1250


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="Windows has no SIGHUP")
def test_closing_the_terminal_leaves_no_wal_file():
    with start("serve", "--port", 0, "--db", "class.db", "--json") as process:
        process.stdout.readline()
        assert Path("class.db-wal").exists()
        process.send_signal(signal.SIGHUP)
    assert not Path("class.db-wal").exists()
