"""The process around a command: signals, arguments and the console."""

import os
import signal
import subprocess
import sys

import pytest

import kuhnbot as package
from kuhnbot.cli.start import as_a_shell_would
from tests.helpers import (
    DATA,
    KUHNBOT,
    TOKEN,
    interrupt,
    log_entries,
    modules_after,
    start,
    write,
    write_strategy,
)
from tests.scripted import HAND, START, fall_silent, scripted_server


def test_the_public_names_are_all_there():
    assert [getattr(package, name).__name__ for name in package.__all__] == package.__all__
    assert set(package.__all__) <= set(dir(package))
    assert not hasattr(package, "Match")


def test_nothing_slow_is_imported_before_ctrl_c_is_caught():
    added = modules_after("import kuhnbot.cli.start") - modules_after("import signal")
    assert added == {"kuhnbot"}


def test_a_students_files_do_not_take_the_place_of_pythons_modules():
    for name in ("token", "random", "signal", "numpy"):
        write(f"{name}.py", "raise SystemExit('This is the file of a student.')")
    write_strategy("bot.py", "return 1")
    ran = subprocess.run([*KUHNBOT, "play", "--strategy", "bot.py"], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert log_entries("match")[0]["errors"] == []


@pytest.mark.parametrize("reaction", ["raise", "raise ImportError"])
def test_ctrl_c_during_an_import_is_no_traceback(reaction):
    pressed = "try: signal.raise_signal(signal.SIGINT)\nexcept KeyboardInterrupt:"
    write("first/click.py", f"import signal\n{pressed} {reaction}")
    folders = [os.path.abspath("first"), *sys.path]
    process = start("play", env=os.environ | {"PYTHONPATH": os.pathsep.join(folders)})
    assert (process.communicate(timeout=60)[1], process.returncode) == ("", 130)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signal")
def test_sigterm_ends_play_as_ctrl_c_does():
    with scripted_server([START, *HAND, fall_silent]) as server:
        process = start("play", "--token", TOKEN, "--server", server.address)
        next(line for line in process.stdout if "+2" in line)
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 130
    assert log_entries("match")[0]["result"] == "UNFINISHED"


def test_only_wildcards_and_the_home_folder_are_expanded():
    for name in ("b.py", "a.py", "[x] 1.png"):
        write(name, "")
    typed = ["*.py", "[x]*", "*.none", "~/x", "Ca$$h", "%PATH%", "--rename", "*"]
    home = os.path.expanduser("~/x")
    assert as_a_shell_would(typed) == ["a.py", "b.py", "[x] 1.png", "*.none", home, *typed[4:]]


def test_arguments_reach_the_command_as_typed():
    assert "'Ca$$h%PATH%'" in start("analyze", "Ca$$h%PATH%").communicate(timeout=60)[1]


def test_a_closed_output_does_not_silence_the_errors():
    # The first card's rank is written to the closed pipe before the second file is found missing.
    process = start("identify", DATA / "version-1" / "cards" / "J_1.png", "missing.png")
    process.stdout.close()
    assert process.stderr.read().startswith("Error: Cannot read missing.png")
    assert process.wait(60) == 2


@pytest.mark.slow
def test_ctrl_c_ends_a_persons_wait_for_an_opponent():
    with scripted_server([fall_silent]) as server:
        flags = f"--strategy human --token {TOKEN} --server {server.address}".split()
        process = start("play", *flags, stdin=subprocess.PIPE)
        assert "Waiting" in process.stderr.readline()
        interrupt(process)
        assert process.wait(60) == 130


@pytest.mark.skipif(sys.platform != "win32", reason="only its console delivers Ctrl-C as a key")
def test_ctrl_c_as_a_key_interrupts(monkeypatch):
    from kuhnbot.cli.display import human

    monkeypatch.setattr("msvcrt.getwch", lambda: "\x03")
    with pytest.raises(KeyboardInterrupt):
        human._read_keys()
