"""A class's download gives a row for every hand-in, and judging changes no file."""

import csv
import io
import os
import sys
import tempfile
import time
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from tests.helpers import interrupt, start, write, write_agent
from tests.teams import reader_that_answers, write_team

AGENT = (
    "class PokerAgent:\n def make_action(s, state, round): return {}(round.get_available_actions())"
)
BOLD, TIMID = AGENT.format("min"), AGENT.format("max")
QUICK = "--matches 2 --out grades.csv"


@pytest.fixture(autouse=True)
def nothing_is_left_behind(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("temporary")
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setenv("TMPDIR", str(folder))
    yield
    assert list(folder.iterdir()) == []


def zipped(files):
    with ZipFile(content := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def rows():
    with open("grades.csv", encoding="utf-8-sig", newline="") as file:
        return {row["name"]: row for row in csv.DictReader(file)}


def everything_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


CLASS = {
    "plain/agent.py": BOLD,
    "plain/venv/pyvenv.cfg": "",
    "plain/venv/lib/agent.py": "",
    "nested/our bot/src/Agent.py": TIMID,
    "packed.zip": zipped({"repo/agent.py": BOLD, "__MACOSX/repo/agent.py": ""}),
    "Zoe_12_assignsubmission_file/work.ZIP": zipped({"src\\agent.py": BOLD}),
    "canvas_LATE_12_345_agent-1.py": f"import helper\n{BOLD}",
    "canvas_LATE_12_346_helper.py": "",
    "=1+1/agent.py": BOLD,
    "empty/": "",
    "notebook/agent.ipynb": "{}",
    "twice/agent.py": BOLD,
    "twice/old/agent.py": BOLD,
    "broken/agent.py": "import nowhere\nclass PokerAgent: ...",
    "faulty/agent.py": AGENT.format("len"),
    "damaged.zip": zipped({"agent.py": BOLD})[:40],
    "escapes.zip": zipped({"agent.py": BOLD, "../../../../outside.txt": ""}),
    "huge.zip": zipped({"agent.py": BOLD, "zeros": bytes(2_000_000)}),
    "other.rar": "",
    "__MACOSX/plain/._agent.py": "",
    "index.html": "",
}
RANKED = {"plain", "nested", "packed", "Zoe_12_assignsubmission_file", "canvas_12", "'=1+1"}
REASONS = {
    "empty": "no agent.py",
    "notebook": "only a notebook",
    "twice": "two agents",
    "broken": f"{Path('broken/agent.py')}, line 1: ModuleNotFoundError",
    "faulty": "too many faults",
    "damaged": "damaged",
    "escapes": "leads outside",
    "huge": "too large",
    "other.rar": "opens only zips",
}


@pytest.mark.slow
@pytest.mark.parametrize("download", ["class.zip", "wrapped.zip", "class"])
def test_every_hand_in_gets_a_row_best_first(kuhnbot, monkeypatch, download):
    monkeypatch.setattr("kuhnbot.hand_ins.bundles.MOST_BYTES", 2**20)
    Path("class.zip").write_bytes(zipped(CLASS))
    Path("wrapped.zip").write_bytes(zipped({f"week 3/{name}": CLASS[name] for name in CLASS}))
    with ZipFile("class.zip") as archive:
        archive.extractall("class")
    before = everything_in("class")
    ran = kuhnbot("arena --betting-only", download, QUICK)
    assert ran.fails_with("index.html")
    sheet = rows()
    assert set(list(sheet)[: len(RANKED)]) == RANKED
    assert [row["place"] for row in sheet.values()] == [*"123456", *[""] * len(REASONS)]
    assert sheet["nested"]["place"] == "6"
    for name, words in REASONS.items():
        assert words in sheet[name]["reason"]
        assert name in ran.out
    assert everything_in("class") == before


def test_a_pattern_ranks_or_names_the_folders_that_it_missed(kuhnbot):
    write("teams/a/agent.py", BOLD)
    write("teams/b/src/agent.py", TIMID)
    write("teams/c/bot.ipynb", "{}")
    Path("teams/d.zip").write_bytes(zipped({"agent.py": BOLD}))
    assert kuhnbot("arena teams/*/agent.py", QUICK).fails_with(str(Path("teams/c")), "notebook")
    assert [bool(row["place"]) for row in rows().values()] == [True, True, True, False]


def test_a_wrong_environment_is_one_error_and_writes_no_sheet(kuhnbot):
    for team in "ab":
        write_team(f"teams/{team}")
    ran = kuhnbot("arena teams:python=nowhere --out grades.csv")
    assert ran.fails_with("python=nowhere")
    assert (len(ran.err.splitlines()), Path("grades.csv").exists()) == (1, False)


def test_one_teams_zip_is_one_hand_in(kuhnbot):
    Path("team.zip").write_bytes(zipped({"agent.py": BOLD, "client/state.py": "", "main.py": ""}))
    assert kuhnbot("arena team.zip random", QUICK).code == 0
    assert set(rows()) == {"team.zip", "random"}


@pytest.mark.slow
def test_the_sheet_has_the_readers_accuracy_if_it_was_run(kuhnbot):
    write_team("teams/right", model=reader_that_answers("JQK"))
    write_team("teams/wrong", model=reader_that_answers("QKJ"))
    shown = kuhnbot("arena teams", QUICK).out
    assert "wrong read 0.0% of its cards correctly" in shown
    assert "right read" not in shown
    assert [rows()[name]["reader_accuracy"] for name in ("right", "wrong")] == ["1.0", "0.0"]
    kuhnbot("arena teams --betting-only", QUICK)
    assert rows()["right"]["reader_accuracy"] == ""
    write("grades.csv", "name,my own grade")
    assert kuhnbot("arena teams", QUICK).fails_with("--force")


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "arena teams/a/agent.py random --matches 2",
        "analyze teams/a/agent.py --hands 100 --seconds 5",
        "evaluate --count 4 --model teams/a/model.py",
    ],
)
def test_a_team_runs_in_a_copy_unless_in_place_is_given(kuhnbot, command):
    tidy = "open('../notes.txt', 'w'); open('own.txt', 'w')"
    write_agent("teams/a/agent.py", tidy)
    write("teams/a/model.py", f"{tidy}\ndef load_model(): ...\ndef identify(image, model): ...")
    write("teams/notes.txt", "The teacher's notes.")
    before = everything_in("teams")
    assert kuhnbot(command).code == 0
    assert everything_in("teams") == before
    assert kuhnbot(command, "--in-place").code == 0
    assert Path("teams/a/own.txt").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="Making a link needs special rights.")
def test_nothing_is_written_through_a_link(kuhnbot):
    write_agent("team/agent.py", "open('link', 'w')")
    os.symlink(write("notes.txt", "mine").absolute(), "team/link")
    os.symlink("..", "team/up")
    assert kuhnbot("arena team/agent.py random --matches 2").code == 0
    assert Path("notes.txt").read_text() == "mine"


def test_a_folder_beyond_the_limit_is_refused(kuhnbot):
    with write("team/weights", "").open("wb") as file:
        file.truncate(501 * 2**20)
    ran = kuhnbot("analyze", write("team/agent.py", BOLD))
    assert ran.fails_with("500 MiB", "--in-place")


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_leaves_nothing_behind_and_still_writes_the_sheet(workers):
    signal = str(Path("playing").absolute())
    source = f"{BOLD}\n def on_game_end(self, state, result): open({signal!r}, 'w')"
    Path("class.zip").write_bytes(zipped({"a/agent.py": source, "b/agent.py": TIMID}))
    process = start(
        *f"arena class.zip --matches 999999 --out grades.csv --workers {workers}".split()
    )
    while not Path("playing").exists():
        assert process.poll() is None, process.communicate()
        time.sleep(0.05)
    time.sleep(1.5 * (workers - 1))
    interrupt(process)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert (process.returncode, set(rows())) == (130, {"a", "b"})


def test_a_team_with_too_many_faults_is_not_counted_as_an_opponent(kuhnbot):
    agents = {"bold": BOLD, "timid": TIMID, "faulty": AGENT.format("len")}
    Path("class.zip").write_bytes(zipped({f"{team}/agent.py": agents[team] for team in agents}))
    kuhnbot("arena class.zip --betting-only", QUICK)
    met = {name: row["opponents_met"] for name, row in rows().items()}
    assert met == {"bold": "1", "timid": "1", "faulty": "0"}


def test_a_module_that_a_team_forgot_is_not_only_blamed_on_a_package(kuhnbot):
    files = {"bold/agent.py": BOLD, "forgetful/agent.py": f"import my_utils\n{BOLD}"}
    Path("class.zip").write_bytes(zipped(files))
    kuhnbot("arena class.zip --betting-only", QUICK)
    assert "'my_utils'. If that module is one of the bot's own" in rows()["forgetful"]["reason"]


def test_an_error_says_whether_the_arena_goes_on(kuhnbot):
    Path("class.zip").write_bytes(zipped({"bold/agent.py": BOLD, "broken/agent.py": "if"}))
    assert "goes on with the others" in kuhnbot("arena class.zip random", QUICK).err
    assert "goes on with the others" not in kuhnbot("arena class.zip", QUICK).err
