from itertools import combinations
from pathlib import Path

import pytest
from PIL import Image

from kuhnbot import Policy
from kuhnbot.arena import Conditions, compare
from kuhnbot.policy import tabulate
from kuhnbot.support.intervals import mean_of, proportion
from tests.helpers import THREE, start, write_strategy


def test_fixed_pairs_are_exact_and_others_are_simulated(kuhnbot):
    names = ["top-card", "random", "confidence"]
    pairs = kuhnbot("arena --json --matches 400 --workers 1 --seed 1 --plot a.png", *names).json
    assert [(pair["a"], pair["b"]) for pair in pairs] == list(combinations(names, 2))
    assert [pair["exact"] for pair in pairs] == [True, False, False]
    assert pairs[0]["low"] == pairs[0]["high"] == pytest.approx(0.554245898)
    assert pairs[2]["low"] < pairs[2]["win_rate"] < pairs[2]["high"] < 0.5
    assert Image.open("a.png").width > 300


def test_the_result_does_not_depend_on_the_number_of_workers():
    names = ["confidence:Q=0.2", "confidence"]
    alone, shared = (compare(names, Conditions(THREE), 4000, 7, workers=n) for n in (1, 2))
    assert alone == shared
    assert alone != compare(names, Conditions(THREE), 4000, 8)


def test_pairing_makes_a_mirror_match_even(kuhnbot):
    ran = kuhnbot("arena confidence confidence --matches 100 --workers 1")
    assert "50.0%" in ran.out
    assert "too close to call" in ran.out


def test_noise_sends_the_cards_through_the_reader(kuhnbot):
    clear, blind = (
        kuhnbot(
            f"arena top-card always-call --json --matches 100 --workers 1 --seed 1 --noise {n}"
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
    monkeypatch.setattr("kuhnbot.players.guard.DEFAULT_MOVE_LIMIT", 0.001)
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
