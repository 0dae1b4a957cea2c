"""Many matches with random faults. `pytest tests/client/test_soak.py --soak 1000` runs more."""

import json
from random import Random

import grpc
import pytest

from tests.helpers import TOKEN, log_entries, write
from tests.scripted import (
    CLOSE,
    FACING_BET,
    MOVES,
    OPEN,
    START,
    WIN,
    WON_TWO,
    abort,
    deal,
    error,
    fall_silent,
    message,
    scripted_server,
)

UNRELIABLE = """
import random, time
from kuhnbot import Strategy

class Unreliable(Strategy):
    luck = random.Random(0)

    def confidence(self, turn):
        roll = self.luck.random()
        time.sleep(0.1 * (roll < 0.02))
        return 1 / 0 if roll < 0.1 else "RAISE" if roll < 0.2 else 0.5

    def on_hand_end(self, hand):
        assert self.luck.random() > 0.1
"""
CHECK_BET = message("NextAction", available_actions=["CALL", "FOLD"], inf_set="CHECK.BET")
LEFT = message("OpponentDisconnected", available_actions=["WAIT"])


def faulty_match(rng):
    """A script, and the result that the client should report."""
    script = [START]
    for _ in range(3):  # Three hands of two chips take a bank of 5.
        size = rng.choice([1024, 1024, 0, 900, 5000])
        first, second = (deal(seat=seat, card_image=rng.randbytes(size)) for seat in (1, 2))
        hands = [[second, FACING_BET], [first, OPEN, CHECK_BET], [FACING_BET, first]]
        script += [*rng.choice(hands), WON_TWO]
    cut = script[: rng.randint(1, len(script))]
    return rng.choices(
        [
            ([*script, WIN, CLOSE], "WIN"),
            ([*script, WIN, deal(), CLOSE], "WIN"),
            ([*cut, LEFT, WIN, CLOSE], "WIN"),
            ([*cut, CLOSE], "UNFINISHED"),
            ([*cut, error("There was no message from player")], "UNFINISHED"),
            (
                [
                    *cut,
                    message(0, available_actions=["WAIT"]),
                    abort(grpc.StatusCode.UNAVAILABLE, ""),
                ],
                "UNFINISHED",
            ),
            ([*cut, fall_silent], "UNFINISHED"),
        ],
        weights=[12, 3, 3, 3, 3, 3, 1],
    )[0]


@pytest.mark.slow
def test_no_fault_causes_a_hang_an_illegal_move_or_a_crash(kuhnbot, request):
    rng, count = Random(0), request.config.getoption("--soak")
    scripts, results = zip(*(faulty_match(rng) for _ in range(count)), strict=True)
    write("unreliable.py", UNRELIABLE)
    with scripted_server(*scripts) as server:
        ran = kuhnbot(
            f"play --json --token {TOKEN} --server {server.address} --play bot --games {count}",
            "--strategy unreliable.py --move-limit 0.05 --silence-limit 1",
        )
    assert tuple(json.loads(line)["result"] for line in ran.out.splitlines()) == results
    assert tuple(match["result"] for match in log_entries("match")) == results
    moves = [(offer, action) for offer, action in server.answers if action in MOVES]
    assert len(moves) > count
    assert all(action in offer for offer, action in moves)
    assert all(
        sum(match[kind] for match in log_entries("match"))
        for kind in ("exceptions", "illegal_moves", "late_moves")
    )
