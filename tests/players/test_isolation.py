"""A user's bot may raise, print, crash or hang. kuhnbot goes on, and leaves no process behind."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from kuhnbot.arena import Conditions, compare
from tests.helpers import THREE, interrupt, start, write, write_agent, write_strategy

HOLDS_THE_LOCK = "__import__('re').fullmatch('(a+)+', 'a' * 60 + 'b')"
CRASHES = "__import__('os')._exit(3)"


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("kuhnbot.players.process_player.SECONDS_UNTIL_STUCK", 1.5)


@pytest.mark.slow
@pytest.mark.parametrize("images", ["", "--noise 0"])
@pytest.mark.parametrize("kind", ["strategy", "agent"])
def test_there_is_one_safe_move_and_a_bot_that_needs_it_gets_no_verdict(kuhnbot, kind, images):
    if kind == "agent":
        write_agent("bot.py", "def make_action(self, state, round): 1 / 0")
    else:
        write_strategy("bot.py", "1 / 0")
    ran = kuhnbot("arena bot.py always-bet --matches 40 --seed 1 --json", images)
    assert ran.json[0]["win_rate"] == pytest.approx(0.528, abs=0.015)
    assert ran.json[0]["verdict"] == "no verdict"


def test_the_faults_come_before_the_results():
    write_strategy("bot.py", "return 'abc'")
    shown = start(
        "arena", "bot.py", "random", "--matches", 4, stderr=subprocess.STDOUT
    ).communicate()
    assert shown[0].index("returned 'abc'") < shown[0].index("no verdict")


def test_a_rare_fault_or_crash_still_gets_a_verdict():
    rare = "import random; luck = random.random()"
    write_strategy("bot.py", f"{rare}; return {CRASHES} if luck < 0.001 else 1 / (luck > 0.005)")
    (pairing,) = compare(["bot.py", "random"], Conditions(THREE), 600)
    assert pairing.faults[0].fatal.total() > 2
    assert (pairing.matches, pairing.verdict) == (600, "A is better")


@pytest.mark.slow
@pytest.mark.parametrize(("trouble", "words"), [(CRASHES, "code 3"), (HOLDS_THE_LOCK, "answer")])
def test_the_arena_names_a_broken_bot_and_scores_the_other_pair(kuhnbot, impatient, trouble, words):
    write_strategy("bot.py", f"return {trouble} if turn.bank < 4 else 0")
    ran = kuhnbot("arena bot.py random confidence --workers 1 --precision 2 --json")
    assert [pair["verdict"] for pair in ran.json] == ["no verdict", "no verdict", "B is better"]
    assert words in ran.err
    assert "stopped waiting for bot.py" in ran.err


@pytest.mark.slow
@pytest.mark.parametrize("role", ["--strategy bot.py --bot", "--bot bot.py --strategy"])
@pytest.mark.parametrize("trouble", [CRASHES, HOLDS_THE_LOCK])
def test_play_finishes_its_matches_and_starts_the_bot_again(kuhnbot, impatient, role, trouble):
    write_strategy("bot.py", f"open('asked', 'a').write('x'); {trouble}")
    ran = kuhnbot("play --games 2 --move-limit 0.5 --seed 1 --json", role, "always-bet")
    assert [match["result"] in ("WIN", "DEFEAT") for match in ran.json] == [True, True]
    with open("asked") as asked:
        assert asked.read() == "xx"
    assert "The process of bot.py" in ran.err


@pytest.mark.slow
def test_a_bot_that_loads_only_once_is_played_in_one_process():
    write_agent("agent.py", "open('lock', 'x')\ndef on_image(self, image): time.sleep(0.002)")
    conditions = Conditions(THREE, in_place=True)
    (pairing,) = compare(["agent.py", "random"], conditions, 150, workers=2)
    assert (pairing.matches, pairing.verdict) == (150, "A is better")


def test_an_entrant_that_does_not_load_is_named_and_the_rest_are_compared(kuhnbot):
    ran = kuhnbot("arena --json random", write("bot.py", "import nowhere"), "always-bet")
    assert ran.fails_with("bot.py", "nowhere")
    assert [json.loads(line)["b"] for line in ran.out.splitlines()] == ["always-bet"]


@pytest.mark.slow
@pytest.mark.parametrize("command", ["play --strategy", "arena random --matches 4", "analyze"])
def test_what_a_child_process_prints_stays_out_of_the_json(command):
    engine = "subprocess.run([sys.executable, '-c', 'print(\"engine ready\")'])"
    bot = write_strategy("bot.py", "return 0.5")
    write(bot, f"import subprocess, sys\n{engine}\n{bot.read_text()}")
    out, err = start(*command.split(), bot, "--json").communicate()
    assert isinstance(json.loads(out), dict)
    assert "engine ready" in err


@pytest.mark.slow
@pytest.mark.parametrize("how", ["interrupt", "terminate", "kill"])
@pytest.mark.parametrize("command", ["play --strategy", "arena random"])
def test_a_stuck_bot_and_its_children_end_with_kuhnbot(command, how):
    child = "subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)'])"
    write_strategy("bot.py", f"import subprocess, sys; {child}; print('stuck'); {HOLDS_THE_LOCK}")
    process = start(*command.split(), "bot.py")
    assert process.stderr.readline() == "stuck\n"
    interrupt(process) if how == "interrupt" else getattr(process, how)()
    # The pipe stays open for as long as any of them lives.
    assert "Traceback" not in process.communicate(timeout=60)[1]
    if how == "interrupt" or (how == "terminate" and sys.platform != "win32"):
        assert process.returncode == 130


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_a_killed_arena_leaves_no_worker():
    write_strategy("bot.py", "import os; os.write(2, b'%d\\n' % os.getppid()); return 1")
    process, parents = start("arena", "bot.py", "random", "--workers", 2, "--matches", 10**6), set()
    while len(parents) < 2:
        parents.update(filter(str.isdigit, [process.stderr.readline().strip()]))
    process.send_signal(signal.SIGKILL)
    assert "Traceback" not in process.communicate(timeout=60)[1]


@pytest.mark.slow
@pytest.mark.parametrize("command", ["play --move-limit 1 --strategy", "arena random --matches 2"])
def test_the_clock_stops_at_a_breakpoint(command):
    once = "if not hasattr(time, 'stopped'): time.stopped = breakpoint()"
    write_strategy("bot.py", f"{once}\n        return 1")
    process = start(*command.split(), "bot.py", "--json", stdin=subprocess.PIPE)
    out, err = process.communicate("!time.sleep(3.2)\np turn.card * 3\ncontinue\n", timeout=60)
    assert any(rank * 3 in err for rank in "JQK")
    result = json.loads(out)
    assert result.get("b_faults", result)["late_moves"] == 0


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_a_computer_that_sleeps_costs_no_bot_its_verdict():
    nap = "os.kill(os.getppid(), 19); time.sleep(3.5); os.kill(os.getppid(), 18); time.sleep(0.3)"
    nap = nap.replace("19", str(int(signal.SIGSTOP))).replace("18", str(int(signal.SIGCONT)))
    write_strategy(
        "bot.py",
        f"import os\n        if not hasattr(os, 'nap'): os.nap = 1; {nap}\n        return 1",
    )
    script = """
        from kuhnbot.players import process_player
        from kuhnbot.cli.main import main
        process_player.SECONDS_UNTIL_STUCK = 2
        main("arena bot.py random --matches 20 --json".split())
    """
    ran = subprocess.run([sys.executable, write("run.py", script)], capture_output=True, text=True)
    pair = json.loads(ran.stdout)
    assert (pair["verdict"], pair["a_faults"]["late_moves"]) == ("A is better", 0)


def test_all_bots_are_asked_to_end_at_once(kuhnbot):
    """Each of these ends only after all have started to end."""
    source = f"""
        import atexit
        @atexit.register
        def wait_for_the_others(folder={str(Path("ending").absolute())!r}):
            open(os.path.join(folder, str(os.getpid())), "w").close()
            while len(os.listdir(folder)) < 3: time.sleep(0.01)
    """
    Path("ending").mkdir()
    for name in "abc":
        write_agent(f"teams/{name}/agent.py", f"{source}    name = {name!r}")
    ran = kuhnbot("arena teams --matches 2")
    assert (ran.code, "killed" in ran.err) == (0, False)
