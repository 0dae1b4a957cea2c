"""A team's reader reads one pool of cards, and its matches are dealt from that pool."""

import csv
from collections import Counter
from pathlib import Path

import pytest

from kuhnbot import make_strategy, solver
from tests.helpers import THREE, write
from tests.teams import TEXTBOOK, poor_reader, with_guesses, write_team

pytestmark = pytest.mark.slow


def noting_reader(notes, answer="'K'"):
    return f"""
        import random, zlib
        def note(what): open({str(Path(notes).absolute())!r}, "a").write(f"{{what}} ")
        def load_model(): note("loaded")
        def identify(image, model): note(zlib.crc32(image.tobytes())); return {answer}
    """


def sheet():
    with open("grades.csv", encoding="utf-8-sig") as file:
        return {row["name"]: row for row in csv.DictReader(file)}


def test_all_teams_read_the_same_cards_once_and_load_once_and_do_not_sleep(kuhnbot):
    for team, pause in (("a", 0.5), ("b", 3600)):
        write_team(f"class/{team}", model=noting_reader(team), pause=pause)
    ran = kuhnbot("arena class --matches 200 --out grades.csv")
    first, second = (Counter(Path(team).read_text().split()) for team in "ab")
    assert first["loaded"] == second["loaded"] == 1
    assert len(first.keys() & second.keys()) >= 360
    assert max(first.total(), second.total()) < 1.2 * len(first) < int(sheet()["a"]["moves"])
    assert (sheet()["a"]["remark"], float(sheet()["a"]["seconds_per_card"]) < 1) == ("", True)
    assert "would forfeit on a server" in sheet()["b"]["remark"]
    assert "b: It would forfeit" in ran.out


def test_a_poor_reader_is_judged_with_its_misreads_and_the_luck_of_the_pool(kuhnbot):
    team = write_team("team", model=poor_reader(0.3))
    (pair,) = kuhnbot("arena --matches 600 --seconds 10 --seed 1 --json", team, "top-card").json
    exact = solver.win_rate(THREE, with_guesses(TEXTBOOK, 0.3), make_strategy("top-card").policy)
    assert pair["low"] < exact < pair["high"]
    assert pair["win_rate"] < solver.win_rate(THREE, TEXTBOOK, make_strategy("top-card").policy)
    (alone,) = kuhnbot("arena --matches 600 --betting-only --json", team, "top-card").json
    assert pair["high"] - pair["low"] > 1.2 * (alone["high"] - alone["low"])


@pytest.mark.parametrize(
    ("answer", "call", "why"),
    [
        ("random.choice('JQK')", "identify(image, self.model)", "two different answers"),
        ("'K'", "identify(image.rotate(90), self.model)", "model.identify alone"),
        ("'K'", "image.histogram() and identify(image, self.model)", "model.identify alone"),
        ("'K'", "identify(image, object())", "model.identify alone"),
    ],
)
def test_an_agent_that_cannot_be_proved_to_play_alike_is_played_for_real(
    kuhnbot, answer, call, why
):
    agent = write_team("team", model=noting_reader("notes", answer))
    write(agent, agent.read_text().replace("identify(image, self.model)", call))
    assert why in " ".join(kuhnbot("arena --matches 20", agent, "random").out.split())
    assert Path("notes").read_text().count("loaded") > 20


def test_an_answer_is_given_in_its_own_form_and_cannot_be_spoilt(kuhnbot):
    agent = write_team("team", model=noting_reader("notes", "{'ranks': ['K']}"))
    write(agent, agent.read_text().replace("self.model)", "self.model)['ranks'].pop()"))
    (pair,) = kuhnbot("arena --matches 100 --json", agent, "random").json
    assert not any(pair["a_faults"].values())
    assert Path("notes").read_text().count("loaded") == 1


def test_the_sheet_says_if_no_reader_was_judged(kuhnbot):
    write_team("team")
    kuhnbot("arena team random --betting-only --matches 20 --out grades.csv")
    assert "betting alone" in sheet()["team"]["remark"]
    assert sheet()["random"]["remark"] == ""
