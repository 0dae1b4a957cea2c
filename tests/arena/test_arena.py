import json
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from kuhnbot import Policy
from kuhnbot.arena import Conditions, compare
from kuhnbot.policy import tabulate
from kuhnbot.support.intervals import mean_of, proportion
from tests.helpers import FIELD, THREE, interrupt, start, write_agent, write_strategy


def test_fixed_pairs_are_exact_and_others_are_simulated(kuhnbot):
    names = ["top-card", "random", "confidence"]
    pairs = kuhnbot("arena --json --matches 400 --workers 1 --seed 1 --plot a.png", *names).json
    assert [(pair["a"], pair["b"]) for pair in pairs] == list(combinations(names, 2))
    assert [pair["exact"] for pair in pairs] == [True, False, False]
    assert pairs[0]["low"] == pairs[0]["high"] == pytest.approx(0.554245898)
    assert pairs[2]["low"] < pairs[2]["win_rate"] < pairs[2]["high"] < 0.5
    assert Image.open("a.png").width > 300


@pytest.mark.slow
def test_the_result_does_not_depend_on_the_number_of_workers():
    names = ["adaptive", "confidence"]
    alone, shared = (compare(names, Conditions(THREE), 400, 7, workers=n) for n in (1, 2))
    assert alone == shared


def test_another_seed_gives_another_result():
    one, other = (compare(["adaptive", "confidence"], Conditions(THREE), 10, s) for s in (7, 8))
    assert one != other


def test_pairing_makes_a_mirror_match_even(kuhnbot):
    ran = kuhnbot("arena confidence confidence --matches 100 --workers 1")
    assert "50.0%" in ran.out
    assert "too close to call" in ran.out


@pytest.mark.slow
def test_noise_sends_the_cards_through_the_reader(kuhnbot):
    clear, blind = (
        kuhnbot(
            f"arena top-card always-call --json --matches 30 --workers 1 --seed 1 --noise {n}"
        ).json[0]
        for n in (0, 1)
    )
    assert not clear["exact"]
    assert blind["high"] < clear["low"]


def test_an_endless_match_is_a_draw():
    Policy(THREE.deck, tabulate(THREE.deck, lambda spot, _: not spot.facing_a_bet)).save("b.json")
    (pairing,) = compare(["b.json", "b.json"], Conditions(THREE), 2, simulate=True)
    assert (pairing.win_rate.value, pairing.hands) == (0.5, 2 * THREE.hand_limit)


def test_faults_are_counted_and_the_first_traceback_is_shown(kuhnbot):
    write_strategy("bad.py", "print('hm'); return 2 if turn.card == 'J' else {}[turn.card]")
    ran = kuhnbot("arena bad.py random --matches 10 --workers 1 --json")
    faults = ran.json[0]["a_faults"]
    assert faults["exceptions"] > 0
    assert faults["illegal_moves"] > 0
    assert ran.err.count("Traceback") == 1
    assert 'bad.py", line 5' in ran.err


def test_a_slow_move_is_counted(monkeypatch):
    monkeypatch.setattr("kuhnbot.players.process_player.DEFAULT_MOVE_LIMIT", 0.001)
    write_strategy("slow.py", "time.sleep(0.01); return 1")
    (pairing,) = compare(["slow.py", "always-bet"], Conditions(THREE), 2)
    assert pairing.faults[0].as_json()["late_moves"] == pairing.hands


@pytest.mark.parametrize("command", ["arena random --matches 40 --workers 1", "play --strategy"])
def test_a_seed_repeats_a_bot_that_draws_from_random(kuhnbot, command):
    write_strategy("dice.py", "import random; return random.random() < 0.5")
    first, again = (kuhnbot(command, "dice.py --seed 1 --json").json for _ in range(2))
    assert first == again


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_results_that_a_full_disk_loses_are_an_error():
    with open("/dev/full", "w") as full:
        process = start("arena", "random", "top-card", stdout=full)
    assert "Cannot write the output" in process.communicate(timeout=60)[1]
    assert process.returncode == 1


def test_known_intervals():
    assert proportion(8, 10) == pytest.approx((0.8, 0.4902, 0.9433), abs=1e-4)
    assert mean_of([1.0] * 10)[0].low < 1


@pytest.mark.slow
def test_early_stopping_is_fixed_by_the_seed_whatever_the_workers():
    names = ["confidence:Q=0.2", "confidence"]
    alone, shared = (
        compare(names, Conditions(THREE), None, 7, workers=n, precision=0.0006) for n in (1, 2)
    )
    assert alone == shared
    assert 0.0005 < alone[0].margin <= 0.0006


@pytest.mark.slow
def test_a_time_limit_ends_a_slow_pair_with_what_it_has(kuhnbot):
    write_agent("agent.py", "def on_image(self, image): time.sleep(0.005)")
    ran = kuhnbot("arena agent.py random --seconds 3 --precision 0.001 --seed 1 --json")
    assert ran.json[0]["low"] <= 0.8072 <= ran.json[0]["high"]
    assert ran.json[0]["matches"] > 0
    assert "played for real" in ran.err


@pytest.mark.slow
def test_ctrl_c_prints_the_results_so_far():
    process = start("arena", "confidence", "random", "--matches", 10**8, "--json")
    assert "(A: confidence, B: random)" in process.stderr.readline()
    interrupt(process)
    out, err = process.communicate(timeout=60)
    assert (process.returncode, json.loads(out)["verdict"]) == (130, "A is better")
    assert "Traceback" not in err


def test_against_gives_each_entrants_mean_against_the_field(kuhnbot):
    *pairs, last = kuhnbot("arena match-nash confidence --against field --seed 1 --json").json
    assert [(pair["a"], pair["b"]) for pair in pairs] == list(
        product(["match-nash", "confidence"], FIELD)
    )
    best, second = last["ranking"]
    assert (last["best"], last["ahead"]) == ("match-nash", True)
    assert best["low"] == best["mean"] == pytest.approx(0.619, abs=0.001)
    assert second["mean"] == pytest.approx(np.mean([pair["win_rate"] for pair in pairs[6:]]))


def test_twins_meet_an_opponent_on_the_same_deals_and_cannot_be_told_apart(kuhnbot):
    command = "arena confidence confidence:Q=0.45 --against random --against pot-odds --matches 20"
    rates = [pair["win_rate"] for pair in kuhnbot(command, "--json").json[:4]]
    assert rates[:2] == rates[2:]
    assert "cannot be told apart" in kuhnbot(command).out


def test_vary_tunes_an_option_and_plots_it(kuhnbot):
    ran = kuhnbot(
        "arena confidence:K=1,q=1 --vary Q=0.9,0,1/2 --against top-card --plot t.png --json"
    )
    ranking = [entry["name"] for entry in ran.json[-1]["ranking"]]
    assert sorted(ranking) == [f"confidence:K=1,Q={q}" for q in ("0", "0.9", "1/2")]
    assert ranking[0].endswith("Q=0")
    assert Image.open("t.png").width > 500
    assert kuhnbot("arena confidence --vary Q").fails_with("--vary takes")
    assert kuhnbot("arena random --vary Q=1,0").fails_with("no option 'Q'")


def test_a_large_arena_prints_the_standings_alone_within_80_columns(kuhnbot):
    lines = kuhnbot("arena pot-odds match-nash", *FIELD).out.splitlines()
    assert lines[0].startswith("Standings")
    assert len(lines) < 15
    assert max(map(len, lines)) <= 80


def test_compare_takes_zero_matches_as_no_limit():
    (pairing,) = compare(["adaptive", "random"], Conditions(THREE), matches=0, precision=0.2)
    assert pairing.matches > 0
