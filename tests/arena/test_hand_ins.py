"""A class's download gives a row for every hand-in, and judging changes no file."""

import csv
import errno
import io
import os
import re
import shutil
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import Mock
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import pytest
from openpyxl import load_workbook

from kuhnbot.hand_ins.downloads import hand_ins_in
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
    "packed.zip": zipped({"repo/agent.py": f"{BOLD} # 1", "__MACOSX/repo/agent.py": ""}),
    "Zoe_12_assignsubmission_file/work.ZIP": zipped({"src\\agent.py": f"{BOLD} # 2"}),
    ".dotted/agent.py": f"{BOLD} # 4",
    ".dotted/pyvenv.cfg": "",
    ".dotted/bin/agent.py": "",
    ".idea/settings.xml": "",
    "=1+1/agent.py": f"{BOLD} # 3",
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
RANKED = {"plain", "nested", "packed", "Zoe_12_assignsubmission_file", ".dotted", "'=1+1"}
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
    places = [row["place"] for row in sheet.values()]
    assert places == [*sorted(places[: len(RANKED)]), *[""] * len(REASONS)]
    assert sheet["nested"]["place"] == "6"
    for name, words in REASONS.items():
        assert words in sheet[name]["reason"]
        assert name in ran.out
    assert everything_in("class") == before


def test_a_pattern_ranks_or_names_the_folders_that_it_missed(kuhnbot):
    write("teams/a/agent.py", BOLD)
    write("teams/b/src/agent.py", TIMID)
    write("teams/c/bot.ipynb", "{}")
    Path("teams/d.zip").write_bytes(zipped({"agent.py": f"{BOLD} # d"}))
    assert kuhnbot("arena teams/*/agent.py", QUICK).fails_with(str(Path("teams/c")), "notebook")
    assert [bool(row["place"]) for row in rows().values()] == [True, True, True, False]


def test_a_wrong_environment_is_one_error_and_writes_no_sheet(kuhnbot):
    for team in "ab":
        write_team(f"teams/{team}", pause=ord(team))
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


def names_in(download):
    with ExitStack() as stack:
        found = hand_ins_in(Path(download), stack)
        return {each.name: each.problem or sorted(os.listdir(each.agent.parent)) for each in found}


TWO_FILES = ["agent.py", "model.py"]


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(
    ("files", "teams"),
    [
        (
            [
                f"{team}_assignsubmission_file_{f}"
                for team in ("Red_11", "A b_2")
                for f in TWO_FILES
            ],
            {"Red_11": TWO_FILES, "A b_2": TWO_FILES},
        ),
        (
            ["anon_aB3xZ_91_agent.py", "anon_aB3xZ_92_model.py", "LATE_anon_12345_93_agent-2.py"],
            {"anon_aB3xZ": TWO_FILES, "anon_12345": ["agent.py"]},
        ),
        (
            ["team_1_5001_91_agent.py", "team_1_5001_92_model-1.py", "red_LATE_5002_93_agent.py"],
            {"team_1_5001": TWO_FILES, "red_5002": ["agent.py"]},
        ),
        (
            ["red_5001_91_agent.py", "red_5001_92_weights-20.npy", "red_5001_93_2026_notes.txt"],
            {"red_5001": ["2026_notes.txt", "agent.py", "weights-20.npy", "weights.npy"]},
        ),
        (
            ["poker_2026_2_team-1.zip", "poker_2026_2_team-2.zip"],
            {"poker_2026_2_team-1": ["agent.py"], "poker_2026_2_team-2": ["agent.py"]},
        ),
        (
            ["all/a/agent.py", "all/b/bot.txt", "all/c/bot.txt"],
            {"a": ["agent.py"], "b": "It holds no agent.py.", "c": "It holds no agent.py."},
        ),
    ],
    ids=[
        "Moodle",
        "anonymous",
        "a name with a number",
        "a file with a number",
        "zips",
        "one agent",
    ],
)
def test_a_download_gives_one_hand_in_for_each_team(files, teams, packed):
    contents = {name: zipped({"agent.py": ""}) if ".zip" in name else "" for name in files}
    Path("class.zip").write_bytes(zipped(contents))
    shutil.unpack_archive("class.zip", "class")
    assert names_in("class.zip" if packed else "class") == teams


def test_loose_files_that_follow_no_platform_stop_it(kuhnbot):
    for name in ("red_5001_91_agent.py", "blue-agent.py"):
        write(f"class/{name}", BOLD)
    assert kuhnbot("arena class", QUICK).fails_with("cannot tell whose", "in folders")
    assert not Path("grades.csv").exists()


def test_a_zip_gives_what_a_folder_would():
    with ZipFile("class.zip", "w") as archive:
        archive.writestr("ZoXX/agent.py", "")
        archive.writestr("ZoXX/data/a:b?.txt", "odd")
        for name, mode, content in (("link", 0o120777, "data"), ("run", 0o100755, "")):
            (member := ZipInfo(f"ZoXX/{name}")).external_attr = mode << 16
            archive.writestr(member, content)
        archive.writestr("ReXe/agent.py", "")
    packed = Path("class.zip").read_bytes()  # These are UTF-8 with no flag, and the code page 437.
    Path("class.zip").write_bytes(
        packed.replace(b"ZoXX", "Zoë".encode()).replace(b"ReX", b"Re\x82")
    )
    with ExitStack() as stack:
        other, zoe = hand_ins_in(Path("class.zip"), stack)
        assert (other.name, zoe.name) == ("Reée", "Zoë")
        assert [file.read_text() for file in (zoe.folder / "link").iterdir()] == ["odd"]
        assert os.access(zoe.folder / "run", os.X_OK)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux allows such a name.")
def test_a_name_that_is_no_text_gets_its_row(kuhnbot):
    write(os.fsdecode(b"class/Ren\xe9/agent.py"), BOLD)
    write("class/other/agent.py", TIMID)
    assert kuhnbot("arena class", QUICK).code == 0
    assert set(rows()) == {"Ren?", "other"}


def as_deflate_64(data):
    """Only the number of the method is changed, which is enough for zipfile to refuse."""
    return re.sub(rb"(PK\x01\x02.{6})\x08", lambda found: found[1] + b"\x09", data, flags=re.DOTALL)


def test_a_zip_that_cannot_be_read_is_named(kuhnbot):
    code = zipped({"agent.py": BOLD})
    files = {"a/code.zip": code, "a/data.zip": code[:40], "b.zip": as_deflate_64(code)}
    Path("class.zip").write_bytes(zipped(files))
    found = names_in("class.zip")
    assert re.match("data.zip is damaged.*Unpack it", found["a"])
    assert re.match("b.zip is damaged.*Unpack it", found["b"])
    Path("class.zip").write_bytes(as_deflate_64(zipped({"a/agent.py": "", "b/agent.py": ""})))
    assert kuhnbot("arena class.zip", QUICK).fails_with("class.zip is damaged", "Unpack it")
    assert not Path("grades.csv").exists()


@pytest.mark.parametrize(
    ("function", "code"), [("shutil.copyfileobj", errno.ENOSPC), ("os.pipe", errno.EMFILE)]
)
@pytest.mark.skipif(sys.platform == "win32", reason="Its pipes are made in another way.")
def test_a_failure_of_this_machine_is_no_teams_reason(kuhnbot, monkeypatch, function, code):
    Path("class.zip").write_bytes(zipped({"a/agent.py": BOLD, "b/agent.py": TIMID}))
    monkeypatch.setattr(function, Mock(side_effect=OSError(code, os.strerror(code))))
    assert kuhnbot("arena class.zip", QUICK).fails_with(os.strerror(code), code=1)
    assert not Path("grades.csv").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere, these files open.")
def test_the_reason_names_the_file_that_is_there(kuhnbot):
    write_agent("class/slash/agent.py", r"open('data\\table.json')")
    write_agent("class/case/agent.py", "def on_image(self, image): open('data/Table.json')")
    for team in ("slash", "case"):
        write(f"class/{team}/data/table.json", "")
    kuhnbot("arena class random", QUICK)
    for team in ("slash", "case"):
        assert "the file is data/table.json" in rows()[team]["reason"]
        assert "seems to be missing" not in rows()[team]["reason"]


def test_identical_hand_ins_play_once_and_each_gets_the_row(kuhnbot):
    files = {"ann/agent.py": BOLD, "bob/repo/agent.py": BOLD, "cas/agent.py": TIMID}
    Path("class.zip").write_bytes(zipped(files))
    pair, standings = kuhnbot("arena class.zip --json", QUICK).json
    assert (pair["a"], pair["b"]) == ("ann", "cas")
    assert [(row["name"], row["place"]) for row in standings["ranking"]] == [
        ("ann", 1),
        ("bob", 1),
        ("cas", 2),
    ]
    assert rows()["ann"] == rows()["bob"] | {"name": "ann"}
    assert "identical, and played as one: ann, bob" in rows()["bob"]["remark"]


def test_a_finished_sheet_is_replaced_only_by_a_finished_one(kuhnbot, monkeypatch):
    write("class/a/agent.py", BOLD)
    write("class/b/agent.py", TIMID)
    assert kuhnbot("arena class", QUICK).code == 0
    (sheet := Path("grades.csv")).chmod(0o600)
    mode = sheet.stat().st_mode
    assert (kuhnbot("arena class", QUICK).code, sheet.stat().st_mode) == (0, mode)
    finished = sheet.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(
            "kuhnbot.cli.display.arena_view.ArenaProgress.show", Mock(side_effect=KeyboardInterrupt)
        )
        assert kuhnbot("arena class --out grades.csv").code == 130
    write("class/a/agent.py", "if")
    assert "is left as it was" in kuhnbot("arena class", QUICK).out
    assert sheet.read_bytes() == finished


def test_a_workbook_has_numbers_and_a_row_without_a_place_is_an_error(kuhnbot):
    for team, agent in (("=a", BOLD), ("b", TIMID), ("faulty", AGENT.format("len"))):
        write(f"class/{team}/agent.py", agent)
    for _ in range(2):
        assert kuhnbot("arena class --matches 2 --out grades.xlsx").code == 2
    header, first, _, last = load_workbook("grades.xlsx").active.values
    assert (header[:3], first[:2], last[1]) == (("name", "place", "win_rate"), ("=a", 1), None)
    assert first[2] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(("flags", "has_places"), [("", True), ("--seconds 0.001", False)])
def test_a_run_for_grades_goes_on_until_all_have_met(kuhnbot, monkeypatch, flags, has_places):
    monkeypatch.setattr("kuhnbot.cli.arena._SECONDS", 0.001)
    kuhnbot("arena confidence adaptive pot-odds random --simulate --out grades.csv", flags)
    assert {bool(row["place"]) for row in rows().values()} == {has_places}
