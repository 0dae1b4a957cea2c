"""`kuhnbot check` builds real environments, and runs a hand-in's own main.py."""

import json
import re
import shutil
import socket
import sys
import time
from functools import partial
from pathlib import Path

import psutil
import pytest
from openpyxl import load_workbook

from kuhnbot.protocol.address import Address
from kuhnbot.server.settings import ServerSettings
from tests.hand_ins.course import commit, write_hand_in, write_wheel
from tests.helpers import ROOT, interrupt, start, write

pytestmark = pytest.mark.slow
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")
OUR_PYTHON = "{}.{}".format(*sys.version_info)


@pytest.fixture(autouse=True)
def port(monkeypatch, tmp_path_factory):
    """The tests run side by side, so each moves the course's port to a free one."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        number = probe.getsockname()[1]
    monkeypatch.setattr("kuhnbot.server.trials.COURSE_ADDRESS", Address("127.0.0.1", number))
    monkeypatch.setenv("TEST_PORT", str(number))
    monkeypatch.setenv("KUHNBOT_CACHE", str(Path("cache").absolute()))
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path_factory.mktemp("uv")))
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    return number


@pytest.fixture
def check(kuhnbot):
    """Gives each step's status and message, for one hand-in."""

    def run(path="team"):
        ran = kuhnbot("check --json", path)
        assert ran.out, ran.err
        result = json.loads(ran.out)
        print(result)  # pytest shows this after a failure, whose cause may be in an earlier step.
        assert ran.code == (0 if result["passed"] else 1)
        return {step["name"]: f"{step['status']}: {step['message']}" for step in result["steps"]}

    return run


def all_pass(steps):
    return all(step.startswith("passed") for step in steps.values()) or pytest.fail(str(steps))


def everything_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def test_a_good_hand_in_passes_at_any_depth_and_stays_as_it_was(check):
    write_hand_in("team/src/bot", "open('notes.txt', 'w')")
    write("team/src/bot/init.py", "open('generated.py', 'w')")
    write("team/src/bot/test_bot.py", "import generated, os\ndef test_it(): os.remove('agent.py')")
    before = everything_in("team")
    steps = check()
    assert all_pass(steps)
    assert f"requirements.txt, on Python {OUR_PYTHON}" in steps["install"]
    assert "Warning" not in steps["play"]
    assert everything_in("team") == before


@pytest.mark.parametrize(
    ("file", "code", "words"),
    [
        (
            "proto/game_pb2.py",
            "from google.protobuf import descriptor as d; d.FieldDescriptor(*[1] * 13)",
            ["TypeError: Descriptors cannot", "too old for this protobuf"],
        ),
        ("agent.py", "del Usual.on_game_start", ["forfeited", "on_game_start", "seven methods"]),
        ("agent.py", "from kuhnbot.agent import PokerAgent", ["'game_type'", "args.cards"]),
        ("agent.py", "Usual.__init__ = lambda self: time.sleep(2)", ["stalled", "only once"]),
        ("agent.py", "Usual.make_action = lambda *_: 'bet'", ["illegal move", "It sent 'bet'"]),
        ("agent.py", "import sys; assert '4' not in sys.argv", ["4 cards", "AssertionError"]),
        ("agent.py", "Usual.on_game_end = lambda *_: Usual.__delattr__(1)", ["code 1"]),
        ("agent.py", "Usual.on_game_end = lambda *_: delattr(Usual, 'on_image')", ["In a contest"]),
    ],
    ids=["stubs", "callback", "deck", "slow", "illegal", "four", "ending", "second match"],
)
def test_what_fails_only_under_its_own_main_is_found(check, monkeypatch, file, code, words):
    if "sleep" in code:
        quick = partial(ServerSettings, move_timeout=0.5)
        monkeypatch.setattr("kuhnbot.server.trials.ServerSettings", quick)
    path = write_hand_in("team") / file
    path.write_text(f"{path.read_text()}\n{code}")
    steps = check()
    assert steps["tests"].startswith("passed")
    assert all(word in steps["play"] for word in ["failed", *words]), steps["play"]


def test_an_agent_that_trusts_the_clients_bank_is_told_also_in_the_sheet(kuhnbot):
    trusts = """
    def make_action(self, state, round):
        return sorted(round.get_available_actions())[state.get_player_bank() == 2]
    """
    write_hand_in("team", trusts)
    assert "never resets it" in kuhnbot("check team --out checked.csv").out
    assert "never resets it" in Path("checked.csv").read_text(encoding="utf-8")


def test_endless_output_is_named_as_the_cause(check, monkeypatch):
    monkeypatch.setattr("kuhnbot.hand_ins.commands._MOST_OUTPUT", 2**20)
    write(write_hand_in("team") / "init.py", "while True: print('x' * 1000)")
    assert check()["set-up"] == "failed: It printed more than 1 MiB, and was stopped."


@pytest.mark.parametrize("example", [0, 1, 2], ids=["first", "policy", "kuhnbots"])
def test_the_manuals_agents_pass(check, kuhnbot, example):
    page = (ROOT / "docs/test-your-teams-bot.md").read_text(encoding="utf-8")
    blocks = partial(re.findall, string=page, flags=re.DOTALL)
    write_hand_in("team")
    write("team/model.py", blocks("# team/model.py\n(.*?)```")[0])
    write("team/agent.py", blocks("# team/agent.py\n(.*?)```")[example])
    for cards in "34":
        kuhnbot(f"solve --cards {cards} --out team/policy-{cards}.json")
    if example:
        main = Path("team/main.py")
        main.write_text(main.read_text().replace("PokerAgent()", "PokerAgent(args.cards)"))
    steps = check()
    assert all_pass(steps)
    assert "Warning" not in steps["play"]


@pytest.mark.parametrize(
    ("tests", "words"),
    [
        (
            "def test_a(): pass\ndef test_b(): assert 1 == 2",
            "1 of 2 tests failed.\ntest_bot.test_b",
        ),
        ("import pytest\ndef test_a(): pytest.skip()", "has run no test"),
        ("import time\ndef test_a(): time.sleep(999)", "took over 3 s"),
    ],
)
def test_failing_tests_are_named_and_the_bot_still_plays(check, monkeypatch, tests, words):
    if "sleep" in tests:
        monkeypatch.setattr("kuhnbot.hand_ins.check.SECONDS_FOR_TESTS", 3)
    write(write_hand_in("team") / "test_bot.py", tests)
    steps = check()
    assert words in steps["tests"]
    assert (steps["tests"][:6], steps["play"][:6]) == ("failed", "passed")


def test_a_set_up_that_hides_its_failure_fails(check):
    write(write_hand_in("team") / "init.py", "import os; os.system('python -m no_such_tools')")
    steps = check()
    assert "No module named no_such_tools" in steps["set-up"]
    assert steps["play"] == "not run: "


@needs_git
def test_only_what_is_committed_is_checked(check):
    write(write_hand_in("team", "open('model/weights.h5')") / ".gitignore", "*.h5")
    write("team/model/weights.h5", "trained")
    commit("team")
    write("team/helper.py", "")
    before = everything_in("team")
    steps = check()
    assert "and not: helper.py, model" in steps["files"]
    assert "model/weights.h5 is ignored by git" in steps["play"]
    assert everything_in("team") == before


def test_requirements_that_exclude_each_other_are_the_cause(check):
    write_hand_in("team")
    write_wheel("team/wheels", "network", needs=["course==2"])
    write_wheel("team/wheels", "course", "2")
    write("team/requirements.txt", "--no-index\n-f wheels\ncourse==1\nnetwork")
    assert re.search(r"failed.*course==2.*course==1", check()["install"], re.DOTALL)


def test_a_long_conflict_is_cut_to_its_end_and_is_not_put_down_to_python(check, monkeypatch):
    reasons = "And because tools==1.72 was yanked (reason: broken wheels), it cannot be used.\n"
    end = "And because you require grpcio==1.43 and tools>=1.60, they are unsatisfiable."
    output = f"error: No solution found\n  cause: Because tools need grpcio.\n{reasons * 50}{end}"
    monkeypatch.setattr("kuhnbot.hand_ins.environments._Builder._run", lambda *_: (False, output))
    write_hand_in("team")
    headline, _, cause, advice = check()["install"].splitlines()
    assert ("cannot be installed" in headline, "without versions" in advice) == (True, True)
    assert cause.startswith("Because you require grpcio==1.43 and tools>=1.60")


def test_the_list_for_this_system_is_taken_in_any_spelling(check):
    good = (write_hand_in("team") / "requirements.txt").read_text()
    write("team/requirements.txt", "--no-index\nnowhere")
    for system in ("Linux", "Windows"):
        Path(f"team/Requirements_{system}.txt").write_text(good, "utf-16", newline="\r\n")
    assert check()["install"].startswith("passed: Requirements_")


def test_no_list_and_no_main_are_named(check):
    (write_hand_in("team") / "requirements.txt").rename("team/requirements-sunos.txt")
    assert "only requirements-sunos.txt" in check()["install"]
    Path("team/main.py").unlink()
    assert "has no main.py" in check()["files"]


def test_what_the_machine_lacks_is_not_blamed_on_the_team(check, monkeypatch, port):
    with socket.socket() as closed:  # It has a port, on which nothing listens.
        closed.bind(("127.0.0.1", 0))
        index = f"--index-url http://127.0.0.1:{closed.getsockname()[1]}/simple\ncourse"
        monkeypatch.setenv("UV_HTTP_RETRIES", "0")
        write(write_hand_in("team") / "requirements.txt", index)
        assert re.match("not run: .*downloaded.*no fault", check()["install"], re.DOTALL)
    write(write_hand_in("team") / ".python-version", "3.99.1")
    assert check()["install"].startswith("not run: It needs Python 3.99")
    write("team/environment.yml", "dependencies: [python=3.9]")
    monkeypatch.setenv("PATH", "")
    assert check()["install"].startswith("not run: environment.yml needs conda")


def test_an_installer_that_does_not_start_is_not_blamed_on_the_team(check, monkeypatch):
    write_hand_in("team")
    monkeypatch.setattr("kuhnbot.hand_ins.environments._Builder._run", lambda *_: (False, ""))
    assert check()["install"].startswith("not run")


def test_a_taken_port_stops_it_before_anything_is_installed(kuhnbot, port):
    with socket.create_server(("127.0.0.1", port)):
        assert kuhnbot("check", write_hand_in("team")).fails_with(f"{port} is in use", code=1)
    assert not Path("cache").exists()


def test_a_class_shares_an_environment_and_one_that_hangs_stops_no_other(kuhnbot, monkeypatch):
    monkeypatch.setattr("kuhnbot.hand_ins.check.SECONDS_FOR_SET_UP", 1)
    write(write_hand_in("class/a") / "init.py", "import time; time.sleep(999)")
    requirements = write_hand_in("class/b") / "requirements.txt"
    requirements.write_text(f"# Ours\n{requirements.read_text()}", newline="\r\n")
    write("class/c/notes.txt", "")
    shutil.make_archive("class", "zip", "class")
    assert kuhnbot("check class.zip --out checked.xlsx").code == 1
    _, *rows = load_workbook("checked.xlsx").active.values
    assert [row[:2] for row in rows] == [("a", False), ("b", True), ("c", False)]
    assert ("took over 1 s" in rows[0][-1], "no agent.py" in rows[2][-1]) == (True, True)
    assert len([path for path in Path("cache/environments").iterdir() if path.is_dir()]) == 1


def test_python_own_names_the_hand_ins_environment(kuhnbot):
    for team in "ab":
        write_hand_in(f"class/{team}", f"import special  # Team {team}")
        write_wheel(f"class/{team}/wheels", "special", files={"special.py": ""})
        write(f"class/{team}/requirements.txt", "--no-index\n-f wheels\ncourse\nspecial")
    assert kuhnbot("play --agent class/a/agent.py").fails_with(":python=own")
    assert kuhnbot("play --json --agent class/a/agent.py:python=own").json[0]["exceptions"] == 0
    assert len(kuhnbot("arena class:python=own --matches 2 --json").json[-1]["ranking"]) == 2


def test_ctrl_c_leaves_no_process(monkeypatch):
    monkeypatch.delenv("TEST_PORT")  # A process of its own uses the course's real port.
    note = f"open({str(Path('pid').absolute())!r}, 'w').write(str(os.getpid()))"
    child = f"import os, time; {note}; time.sleep(999)"
    write_hand_in(
        "team", f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    )
    process = start("check", "team")
    while not (Path("pid").exists() and Path("pid").read_text()):
        assert process.poll() is None, process.communicate()
        time.sleep(0.05)
    grandchild = psutil.Process(int(Path("pid").read_text()))
    interrupt(process)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert not psutil.wait_procs([grandchild], 5)[1] or grandchild.status() == "zombie"
