import os
import select
import signal
import sys
import time
from base64 import b64decode

import pytest

from kuhnbot.cli.main import main
from tests.helpers import GAME_ID, TOKEN, log_entries, modules_after, start, write
from tests.scripted import CLOSE, FACING_BET, START, WIN, WON_TWO, deal, scripted_server


@pytest.mark.parametrize("cards", [3, 4])
def test_with_no_token_it_plays_and_logs_a_practice_match(kuhnbot, cards):
    ran = kuhnbot(f"play --json --cards {cards}")
    (match,), hands = ran.json, log_entries("hand")
    assert "Practice" in ran.err
    assert "Card reader: shipped" in ran.err
    assert match["hands"] == len(hands)
    assert match["bank"] == hands[-1]["bank"] == 5 + sum(hand["outcome"] for hand in hands)
    assert (match["result"] == "WIN") == (match["bank"] >= 10)
    assert log_entries()[0]["version"] == 1
    for hand in hands:
        assert len(b64decode(hand["image"])) == 1024
        assert len(hand["reading"]["probabilities"]) == cards
        assert hand["card"] in (None, hand["reading"]["rank"])
        assert 1.05 <= hand["strategy_state"]["decay"]["Q"] <= 1.5


def test_the_same_seed_gives_the_same_matches(kuhnbot):
    first, again, other = (kuhnbot(f"play --json --games 4 --seed {seed}").out for seed in "112")
    assert first == again != other


def test_a_person_sees_a_line_for_each_hand_within_80_columns(kuhnbot):
    lines = kuhnbot("play --seed 1 --show").out.splitlines()
    assert sum("you " in line for line in lines) == len(log_entries("hand"))
    assert sum(line.startswith("  |") for line in lines) == 16 * len(log_entries("hand"))
    assert max(map(len, lines)) <= 80


def test_a_strategy_keeps_its_memory_against_a_bot(kuhnbot):
    write(
        "counter.py",
        """
        from kuhnbot import Strategy
        class Counter(Strategy):
            matches = 0
            def on_match_start(self, rules): self.matches += 1
            def confidence(self, turn): return 1
            def state(self): return {"matches": self.matches}
        """,
    )
    assert len(kuhnbot("play --json --games 3 --strategy counter.py").json) == 3
    assert log_entries("hand")[-1]["strategy_state"] == {"matches": 3}


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--local", "needs your token"),
        (f"--play {GAME_ID}", "needs your token"),
        (f"--global --token {TOKEN}", "KUHNBOT_GLOBAL_SERVER"),
        ("--token nonsense", "holds no token"),
        (f"--token {TOKEN} --play {TOKEN}", "that is your token"),
        (f"--token Test token: {TOKEN}", "(token: <hidden>)"),
        ("--local --global", "only one of"),
        ("--practice --create", "need a server"),
        (f"--token {TOKEN} --bot top-card", "only to practice"),
        ("--bot always-bett", "Did you mean 'always-bet'"),
        ("--cards 5", "--cards"),
        ("--move-limit nan", "finite"),
        ("--model missing.tflite", "missing.tflite"),
    ],
)
def test_wrong_usage_is_named_before_connecting(kuhnbot, flags, words):
    assert kuhnbot("play", flags).fails_with(words)
    assert not log_entries()


def test_playing_never_imports_tensorflow_or_matplotlib():
    code = "from kuhnbot.cli.main import main; main(['play'], standalone_mode=False)"
    assert {"grpc", "tensorflow", "keras", "matplotlib"} & modules_after(code) == {"grpc"}


def test_help_imports_nothing_slow():
    calls = "".join(
        f"\nmain(['{name}', '--help'], standalone_mode=False)" for name in main.commands
    )
    imported = modules_after(f"from kuhnbot.cli.main import main{calls}")
    assert {"click", "numpy", "scipy", "grpc", "PIL", "matplotlib"} & imported == {"click"}


def test_output_survives_a_console_that_is_not_utf8():
    write(
        "b\u00f6t\u2660.py", "import kuhnbot\nclass B(kuhnbot.Strategy): confidence = lambda *_: 1"
    )
    environment = os.environ | {"PYTHONIOENCODING": "cp437"}
    process = start(
        "play", "--show", "--strategy", "b\u00f6t\u2660.py", env=environment, encoding="cp437"
    )
    assert "b\u00f6t?.py" in process.communicate(timeout=60)[0]
    assert process.returncode == 0


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX terminal")
def test_a_person_plays_through_a_terminal():
    import pty
    import termios

    screen, terminal = pty.openpty()
    before = termios.tcgetattr(terminal)
    flags = ["--strategy", "human", "--bot", "always-call", "--seed", 1]
    environment = os.environ | {"PYTHONIOENCODING": "utf-8", "NO_COLOR": ""}
    process = start("play", *flags, stdin=terminal, stdout=terminal, env=environment)

    def press(key):
        os.write(screen, key)
        shown = b""
        while not shown.endswith(b"uit? ") and b"Log:" not in shown:
            assert select.select([screen], [], [], 60)[0], shown
            shown += os.read(screen, 65536)
        return shown.decode()

    first = press(b"")
    assert "You have 5, they have 5" in first
    assert first.count("\u2580") == 32 * 16
    termios.tcsetattr(terminal, termios.TCSANOW, before)  # A shell does this after Ctrl-Z.
    process.send_signal(signal.SIGCONT)
    assert "not one of the keys" in press(b"x")
    assert press(b"\x1b[B").count("not one of the keys") == 1
    after = press(b"B")
    assert "against their" in after
    assert "match-nash would" in after
    assert "UNFINISHED after 1 hand" in press(b"\x04")
    assert process.wait(60) == 0
    assert termios.tcgetattr(terminal) == before


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX terminal")
def test_a_key_that_comes_too_late_makes_no_move_in_the_next_hand():
    import pty

    screen, terminal = pty.openpty()

    def press_late(call):
        os.write(screen, b"c")
        time.sleep(0.5)

    hand = [deal("J"), FACING_BET, WON_TWO]
    with scripted_server([START, *hand, press_late, *hand, WIN, CLOSE]) as server:
        flags = f"--strategy human --token {TOKEN} --server {server.address} --move-limit 0.5"
        _, err = start("play", *flags.split(), stdin=terminal).communicate(timeout=60)
    assert "You took more than 0.5 s" in err
    assert "The bot" not in err
    assert server.moves == ["FOLD", "FOLD"]
