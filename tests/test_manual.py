"""The manual's examples run, and its links lead somewhere."""

import json
import re
import shlex

import pytest

from kuhnbot import Policy
from tests.helpers import ROOT, interrupt, start, write, write_agent
from tests.served import Client, Visitor, hosting, in_the_background

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python|json)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^(?:.* && )?(?:python -m )?kuhnbot (.*)", re.MULTILINE)
SMALL_TRAINING = "--training 300 --test 50 --epochs 1 --fresh 600 --width 4"


def text_of(page):
    return page.read_text(encoding="utf-8")


def prose_of(page):
    """The page without its blocks of code, whose comments look like headings."""
    return re.sub(r"```.*?```", "", text_of(page), flags=re.DOTALL)


def anchors_of(page):
    """The anchors that GitHub gives to the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def with_its_marks(page):
    trains = any("kuhnbot train" in code for _, code in BLOCK.findall(text_of(page)))
    return pytest.param(page, id=page.name, marks=[pytest.mark.tensorflow] if trains else [])


@pytest.mark.slow
@pytest.mark.parametrize("page", [with_its_marks(p) for p in PAGES if BLOCK.search(text_of(p))])
def test_the_examples_run_in_order(kuhnbot, page):
    for language, code in BLOCK.findall(text_of(page)):
        if language == "json":
            assert Policy.load(write("example.json", code)).table
        elif file_name := re.match(r"# ([\w/]+\.py)\n", code):
            write(file_name[1], code)
        elif language == "python":
            exec(code, {})
        else:
            # Installing is left to .ci/run.
            for command in COMMAND.findall(code):
                words = shlex.split(command, comments=True)
                ran = kuhnbot(*words, SMALL_TRAINING if words[0] == "train" else "")
                assert ran.code == 0, (command, ran.err)
                assert "Traceback" not in ran.err, command


def commands_in(page, name):
    return [
        command for command in COMMAND.findall(text_of(ROOT / page)) if command.startswith(name)
    ]


@pytest.mark.slow
@pytest.mark.parametrize("command", commands_in("README.md", "play -"))
def test_the_readmes_commands_play_on_a_server(kuhnbot, command):
    write_agent("team/agent.py", "pass")
    with hosting(2, bank=2) as server:
        write("server_address.txt", str(server.address))
        in_the_background([Client(server.players[1], "random")])
        typed = command.replace("TOKEN", server.tokens[0]).replace("HOST:PORT", str(server.address))
        (match,) = kuhnbot(typed, "--json").json
    assert match["result"] in ("WIN", "DEFEAT")


@pytest.mark.slow
@pytest.mark.tensorflow
def test_the_readmes_training_makes_a_reader_that_plays_on_a_server(kuhnbot):
    (command,) = commands_in("README.md", "train")
    (trained,) = kuhnbot(command, SMALL_TRAINING, "--json").json
    with hosting(1, bank=2) as server:
        flags = f"--token {server.tokens[0]} --server {server.address} --play bot"
        ran = kuhnbot("play", flags, "--model", trained["run"])
    assert (ran.code, trained["model"] in ran.out) == (0, True)


@pytest.mark.slow
@pytest.mark.parametrize("command", commands_in("docs/host-a-class.md", "serve"))
def test_the_commands_for_hosting_start_a_server(command):
    write(
        "teams.csv",
        re.search(r"Student,Email.*?(?=```)", text_of(ROOT / "docs/host-a-class.md"), re.DOTALL)[0],
    )
    on_this_machine = command.replace("0.0.0.0", "127.0.0.1").replace("8000", "0")
    with start(*on_this_machine.split(), "--port", 0, "--json") as process:
        try:
            started = json.loads(process.stdout.readline())
            if started["web"]:
                assert "Open a contest" in Visitor(started["web"], started["teacher"]).get(
                    "/teacher/"
                )
            else:
                assert (started["roster"]["teams"], bool(started["tournament_id"])) == (
                    ["Red Queens"],
                    True,
                )
        finally:
            interrupt(process)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    broken = []
    for link in re.findall(r"\]\(([^)]+)\)", prose_of(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_lists_every_page():
    readme, *others = PAGES
    assert [page.name for page in others if f"(docs/{page.name})" not in text_of(readme)] == []


def test_the_manual_stays_short():
    assert len(PAGES) <= 13
    assert sum(len(text_of(page).split()) for page in PAGES) <= 13_500
