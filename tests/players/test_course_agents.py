"""Agents written for the course, one for each habit that the public ones have."""

import os
import subprocess
import sys
import time
from pathlib import Path
from textwrap import dedent, indent

import pytest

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


@pytest.mark.parametrize("habit", HABITS)
def test_each_habit_plays_in_play_and_in_the_arena(kuhnbot, habit):
    path = agent(habit, HABITS[habit])
    matches = kuhnbot("play --json --games 2 --agent", path).json
    assert [(m["exceptions"], m["illegal_moves"]) for m in matches] == [(0, 0)] * 2
    (pair,) = kuhnbot("arena --json --matches 4 --workers 1", path, agent("rival", "pass")).json
    assert pair["win_rate"] == 0.5
    assert not any([*pair["a_faults"].values(), *pair["b_faults"].values()])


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


def test_a_slow_constructor_costs_no_move_in_any_match_of_a_contest(kuhnbot):
    path = agent("slow", "def __init__(self): time.sleep(0.8)")
    with scripted_server(
        [*MATCH, *MATCH, *MATCH, lambda call: time.sleep(2), *MATCH, CLOSE]
    ) as server:
        flags = f"--token {TOKEN} --server {server.address} --play {GAME_ID} --move-limit 0.5"
        matches = kuhnbot("play --json", flags, "--agent", path).json
    assert [match["late_moves"] for match in matches] == [0] * 4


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


@pytest.mark.skipif(sys.platform == "win32", reason="closes POSIX descriptors")
def test_it_plays_with_no_standard_streams_at_all():
    path = agent("loud", HABITS["sleeps_and_prints"])
    assert start("play", "--agent", path, preexec_fn=lambda: os.closerange(0, 3)).wait(60) == 0
    assert log_entries("match")[0]["exceptions"] == 0
