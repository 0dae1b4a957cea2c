"""Agents written for the course, one for each habit that the public ones have."""

import inspect
import os
import subprocess
import sys
import time
from pathlib import Path
from textwrap import dedent, indent
from zipfile import ZipFile

import pytest

from kuhnbot.bot_process import state
from tests.helpers import GAME_ID, TOKEN, log_entries, start, write, write_strategy
from tests.scripted import CLOSE, MATCH, START, error, scripted_server

COMMON = """
import os, sys, time
from client.state import ClientGameState
from model import NAME

class Usual:
    def on_game_start(self): self.started = True
    def on_new_round_request(self, state): assert not state.get_last_round_state().is_ended()
    def on_image(self, image): assert (image.mode, image.size) == ("L", (32, 32))
    def on_round_end(self, state, round): assert len(round.get_cards()) == 2
    def on_game_end(self, state, result): assert (state.get_player_bank() > 0) == (result == "WIN")
    def on_error(self, error): pass
    def make_action(self, state, round):
        assert self.started and NAME == open("name.txt").read()
        assert len(round.get_moves_history()) % 2 + 1 == round.get_turn_order()
        return min(round.get_available_actions())

class PokerAgent(Usual):
"""

HABITS = {
    "plain": "pass",
    "takes_the_deck": "def __init__(self, game_type): assert game_type == '3'",
    "deck_as_text_or_number": """
        def __init__(self, num_cards): self.size = num_cards
        def on_image(self, image): assert self.size == 3 and self.size == "3" and self.size != 4
    """,
    "optional_arguments": "def __init__(self, path=None, loud=False): assert path is None",
    "image_and_round": """
        def on_image(self, image, round): round.set_card("Q")
        def on_round_end(self, state, round): assert round.get_card() == "Q"
    """,
    "returns_the_rank": """
        def on_image(self, image): return "J"
        def on_round_end(self, state, round): assert round.get_card() == "J"
    """,
    "sleeps_and_prints": """
        def make_action(self, state, round):
            time.sleep(0.002); print("thinking"); os.write(1, b"native code")
            return super().make_action(state, round)
    """,
    "new_for_each_match": """
        started = False
        def on_game_start(self): assert not self.started; self.started = True
    """,
}


def agent(name, body):
    write(f"{name}/model.py", f"NAME = {name!r}")
    write(f"{name}/name.txt", name)
    return write(f"{name}/agent.py", COMMON + indent(dedent(body), "    "))


@pytest.mark.slow
@pytest.mark.parametrize("habit", HABITS)
def test_each_habit_plays_in_play_and_in_the_arena(kuhnbot, habit):
    path = agent(habit, HABITS[habit])
    matches = kuhnbot("play --json --games 2 --agent", path).json
    assert [(m["exceptions"], m["illegal_moves"]) for m in matches] == [(0, 0)] * 2
    (pair,) = kuhnbot("arena --json --matches 4 --workers 1", path, agent("rival", "pass")).json
    assert pair["win_rate"] == 0.5
    assert not any([*pair["a_faults"].values(), *pair["b_faults"].values()])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("def make_action(self, state, round): return 'RAISE'", "illegal_moves"),
        ("def make_action(self, state, round): return self", "illegal_moves"),
        ("def on_round_end(self, state, round): sys.exit(1)", "exceptions"),
        ("def make_action(self, state, round): os._exit(3)", "exceptions"),
    ],
)
def test_faults_are_counted_and_the_match_is_finished(kuhnbot, body, kind):
    path = agent("faulty", body)
    assert kuhnbot("play --json --agent", path).json[0][kind] > 0
    assert kuhnbot("arena --json --matches 2 --workers 1", path, "random").json[0]["a_faults"][kind]


def test_an_agent_that_raises_from_on_error_does_not_hide_the_error(kuhnbot):
    path = agent("raiser", "def on_error(self, error): raise RuntimeError(error)")
    with scripted_server([START, error("out of cheese")]) as server:
        ran = kuhnbot(f"play --token {TOKEN} --server {server.address} --agent", path)
    assert ran.code == 1
    assert ran.err.endswith("Error: The server reported: out of cheese\n")


@pytest.mark.slow
def test_a_slow_constructor_costs_no_move_in_any_match_of_a_contest(kuhnbot):
    path = agent("slow", "def __init__(self): time.sleep(0.8)")
    with scripted_server(
        [*MATCH, *MATCH, *MATCH, lambda call: time.sleep(2), *MATCH, CLOSE]
    ) as server:
        flags = f"--token {TOKEN} --server {server.address} --play {GAME_ID} --move-limit 0.5"
        matches = kuhnbot("play --json", flags, "--agent", path).json
    assert [match["late_moves"] for match in matches] == [0] * 4


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["--agent", "--strategy"])
def test_a_bot_that_prints_to_a_closed_pipe_loses_no_move(kind):
    agent("loud", "def on_image(self, image): print('a card', flush=True)")
    write_strategy("loud.py", "return print('my turn', flush=True) or 1")
    path = "loud/agent.py" if kind == "--agent" else "loud.py"
    with scripted_server([lambda call: process.stdout.close(), *MATCH, CLOSE]) as server:
        flags = f"--token {TOKEN} --server {server.address} --json".split()
        process = start("play", *flags, kind, path, stderr=subprocess.STDOUT)
        assert process.wait(60) == 0
    assert (server.moves, log_entries("match")[0]["exceptions"]) == (["CALL"] * 3, 0)


def test_a_seed_repeats_an_agent_that_draws_from_random(kuhnbot):
    draw = "import random; return random.choice(round.get_available_actions())"
    path = agent("dice", f"def make_action(self, state, round): {draw}")
    first, again = (kuhnbot("play --seed 1 --games 3 --json --agent", path).json for _ in range(2))
    assert first == again


def test_its_own_reading_is_logged_for_review(kuhnbot):
    kuhnbot("play --agent", agent("jacks", HABITS["returns_the_rank"]))
    assert {hand["reading"]["rank"] for hand in log_entries("hand")} == {"J"}


def test_an_agent_that_cannot_load_is_named(kuhnbot):
    path = agent("broken", "def __init__(self): open('weights.h5')")
    assert kuhnbot("play --agent", path).fails_with(str(path), "line", "weights.h5", "missing")
    assert not Path("logs").exists()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="closes POSIX descriptors")
def test_it_plays_with_no_standard_streams_at_all():
    path = agent("loud", HABITS["sleeps_and_prints"])
    assert start("play", "--agent", path, preexec_fn=lambda: os.closerange(0, 3)).wait(60) == 0
    assert log_entries("match")[0]["exceptions"] == 0


def test_an_error_in_the_waiting_room_comes_before_there_is_an_agent_to_tell(kuhnbot):
    path = agent("told", "def on_error(self, error): open('told', 'w')")
    with scripted_server([error("Not enough players")]) as server:
        kuhnbot(f"play --token {TOKEN} --server {server.address} --play {GAME_ID} --agent", path)
    assert not Path("told/told").exists()


def test_an_agent_gets_its_teams_own_state_classes(kuhnbot):
    ours = inspect.getsource(state).replace("self.rounds", "self._rounds")
    theirs = ours.replace("    rounds: list", "    _rounds: list")
    write("own/client/state.py", f"{theirs}\n    def hands(self): return len(self._rounds)")
    body = "def on_round_end(self, state, round): assert state.hands() == len(state._rounds) > 0"
    assert kuhnbot("play --json --agent", agent("own", body)).json[0]["exceptions"] == 0


@pytest.mark.parametrize("name", ["team.zip", "agent.ipynb", "agent.py"])
def test_a_zip_or_a_notebook_is_called_by_its_name(kuhnbot, name):
    write(name, '{"cells": [{"execution_count": null}]}')
    with ZipFile("team.zip", "w") as archive:
        archive.writestr("agent.py", "")
    words = "is a zip file" if name == "team.zip" else "is a notebook"
    assert kuhnbot("play --agent", name).fails_with(words)


MAIN = """
    import argparse
    {}
    from agent import PokerAgent
    from client.controller import Controller
    if __name__ == "__main__":
        parser = argparse.ArgumentParser()
        parser.add_argument("--cards")
        Controller("token", "address").play("bot", "3", lambda: PokerAgent({}))
        open("after the match", "w")
"""


def team_with_main(constructor, arguments, first_line=""):
    write("team/client/controller.py", "raise TypeError('Descriptors cannot be created directly.')")
    write("team/main.py", MAIN.format(first_line, arguments))
    return agent("team", constructor)


def test_the_teams_main_builds_the_agent_and_an_option_replaces_only_what_it_names(kuhnbot):
    saves = (
        "def __init__(self, cards='?', strong=None): open('built', 'w').write(f'{cards}{strong}')"
    )
    path = team_with_main(saves, "parser.parse_args().cards, {'K'}")
    ran = kuhnbot("play --cards 4 --agent", path)
    assert (Path("team/built").read_text(), "built as" in ran.err) == ("4{'K'}", False)
    assert not Path("team/after the match").exists()
    kuhnbot("play --agent", Path(f"{path}:strong=A"))
    assert Path("team/built").read_text() == "3A"
    team_with_main(saves, "strong='Q', cards=7")
    kuhnbot("play --agent", Path(f"{path}:STRONG=A"))
    assert Path("team/built").read_text() == "7A"
    assert kuhnbot("play --agent", Path(f"{path}:weak=A")).fails_with("no option 'weak'")


def test_if_main_fails_only_an_agent_that_needs_no_more_than_the_deck_is_built(kuhnbot):
    path = team_with_main("def __init__(self, game_type): pass", "'3'", "import tensorflow_1")
    assert kuhnbot("arena random --matches 2 --json", path).json[0]["matches"] == 2
    path = team_with_main("def __init__(self, table=None): pass", "'3'", "open('trained.pkl')")
    assert kuhnbot("arena random", path).fails_with("main.py, line 3", "trained.pkl", "cannot be")
