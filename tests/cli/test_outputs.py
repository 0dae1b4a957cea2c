"""An output never destroys what the user has."""

import json
import os
import time
from pathlib import Path

import pytest

from kuhnbot import KuhnbotError, Policy
from kuhnbot.cli.main import main
from kuhnbot.support.files import write_text
from tests.helpers import DATA, write

LOG = DATA / "version-1" / "log.jsonl"
POLICY_COMMANDS = [
    ["solve --bank 1 --out"],
    ["learn cfr --iterations 5 --out"],
    ["analyze random --bank 1 --out"],
    ["review", LOG, "--export"],
]
PLOT_COMMANDS = [["review", LOG, "--plot"], ["arena random top-card --plot"], ["evaluate --plot"]]
TOKENS = (DATA / "version-1" / "players.json").read_text()


def link(name, target):
    try:
        Path(name).symlink_to(target)
    except OSError:
        pytest.skip("Windows lets few users make links.")
    if not Path(name).is_symlink():
        pytest.skip("Wine makes no links.")


@pytest.mark.parametrize("command", POLICY_COMMANDS, ids=lambda command: command[0].split()[0])
def test_a_policy_replaces_another_kind_of_file_only_by_force(kuhnbot, command):
    path = write("mine.json", TOKENS)
    ran = kuhnbot(*command, path)
    assert ran.fails_with("mine.json exists", "--force")
    assert (ran.out, os.listdir(), path.read_text()) == ("", ["mine.json"], TOKENS)
    assert kuhnbot(*command, path, "--force").code == 0
    assert Policy.load(path).table
    assert kuhnbot(*command, path).code == 0
    assert kuhnbot(*command, write("empty.json", "")).code == 0


def test_the_default_output_is_guarded_too(kuhnbot):
    write("models/match-nash-3.json", "[1, 2]")
    assert kuhnbot("solve").fails_with("match-nash-3.json exists")


@pytest.mark.parametrize("command", PLOT_COMMANDS, ids=lambda command: command[0].split()[0])
def test_a_plot_does_not_replace_a_picture(kuhnbot, command):
    Path("card.png").write_bytes((DATA / "version-1" / "cards" / "J_1.png").read_bytes())
    ran = kuhnbot(*command, "card.png")
    assert ran.fails_with("card.png exists, and is not a plot")
    assert ran.out == ""


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bank.png", "bank.svg", "bank.pdf"])
def test_a_plot_replaces_a_plot_but_not_a_document_that_includes_one(kuhnbot, name):
    assert [kuhnbot("review", LOG, "--plot", name).code for _ in range(2)] == [0, 0]
    Path(name).write_bytes(b"%PDF-1.5\n" + b"text " * 500 + Path(name).read_bytes())
    assert kuhnbot("review", LOG, "--plot", name).fails_with("--force")
    assert kuhnbot("review", LOG, "--plot", name, "--force").code == 0


def test_every_command_with_an_output_takes_force():
    def commands_with(*flags):
        return {
            name
            for name, command in main.commands.items()
            if any(flag in parameter.opts for parameter in command.params for flag in flags)
        }

    with_an_output = commands_with("--out", "--plot", "--export")
    assert with_an_output >= {words[0].split()[0] for words in POLICY_COMMANDS + PLOT_COMMANDS}
    assert with_an_output - commands_with("--force") == set()


def test_an_output_that_cannot_be_written_is_refused_before_the_work(kuhnbot):
    write("notes", "mine")
    assert kuhnbot("learn cfr --out notes/p.json --force").fails_with("Cannot write", "notes")
    assert os.listdir() == ["notes"]


def test_an_output_is_written_through_a_link(kuhnbot):
    link("link.json", write("kept/elsewhere.txt", TOKENS))
    assert kuhnbot("solve --out link.json").fails_with("--force")
    assert kuhnbot("solve --out link.json --force").code == 0
    assert Path("link.json").is_symlink()
    assert Policy.load("kept/elsewhere.txt").by_bank
    assert os.listdir("kept") == ["elsewhere.txt"]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_what_is_not_a_file_is_never_replaced(kuhnbot):
    os.mkfifo("pipe.json")
    assert kuhnbot("solve --out pipe.json --force").fails_with("not a file")
    with pytest.raises(KuhnbotError, match="not a file"):
        write_text("pipe.json", "")


def test_old_drafts_are_cleared_but_not_one_in_use_or_a_file_of_the_users():
    old = [write(name, "x") for name in (".p.123.draft.json", ".my.draft.json", "p.1.draft.json")]
    for path in old:
        os.utime(path, (time.time() - 3600,) * 2)
    write(".q.456.draft.json", "x")
    write_text("p.json", "")
    assert set(os.listdir()) == {".my.draft.json", "p.1.draft.json", ".q.456.draft.json", "p.json"}


def test_a_file_that_is_open_for_a_moment_is_waited_for(held_open):
    held_open("p.txt", tries=2)
    write_text("p.txt", "new")
    held_open("p.txt")
    with pytest.raises(KuhnbotError, match=r"p\.txt: .* open in another program"):
        write_text("p.txt", "newer")
    assert (os.listdir(), Path("p.txt").read_text()) == (["p.txt"], "new")


def test_solve_keeps_a_file_for_each_bank(kuhnbot):
    files = [kuhnbot("solve --json", flags).json[0]["file"] for flags in ("", "--bank 6")]
    assert [Path(file).name for file in files] == ["match-nash-3.json", "match-nash-3-bank-6.json"]
    assert [json.loads(Path(file).read_text()).get("bank", 5) for file in files] == [5, 6]
