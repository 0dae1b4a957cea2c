"""The arena: its speed, and how many matches it saves by taking the luck out."""

from dataclasses import replace
from pathlib import Path
from statistics import median
from time import perf_counter

from benchmarks.common import Options, kuhnbot_json, seconds
from kuhnbot import Deck, Rules
from kuhnbot.arena import Conditions, Pairing, compare
from kuhnbot.arena.entrants import FIELD, with_the_field
from tests.teams import write_team

THREE = Conditions(Rules(Deck.of(3)))

STRATEGY_FILE = """
from kuhnbot import Strategy

class Bot(Strategy):
    def __init__(self, bluff=0.3):
        self.bluff = bluff

    def confidence(self, turn):
        if turn.card == "K" or turn.bank == 1:
            return 1.0
        if turn.spot.facing_a_bet:
            return 0.4 * (turn.card == "Q")
        return self.bluff * (turn.card == "J")
"""
AGENT = """
from kuhnbot import agent
from kuhnbot.model import CardReader
import random

READER = CardReader("shipped")

def PokerAgent(game_type):
    return agent.PokerAgent(game_type, reader=READER, rng=random.Random(random.random()))
"""


def _plain_matches(pairing: Pairing, margin: float) -> float:
    """How many matches counting the wins would need for this margin."""
    rate = pairing.win_rate.value
    return 1.96**2 * rate * (1 - rate) / margin**2


def speed(options: Options) -> None:
    import pyspiel

    game = pyspiel.load_game("kuhn_poker")
    bots = [pyspiel.make_uniform_random_bot(seat, seat) for seat in (0, 1)]
    Path("bot.py").write_text(STRATEGY_FILE, encoding="utf-8")

    for seed in range(3):  # In turns, so that a slow spell of the machine falls on both alike.
        started = perf_counter()
        (pair,) = compare(["confidence", "random"], THREE, None, seed, precision=0.0025)
        ours = perf_counter() - started
        hands = int(_plain_matches(pair, 0.0025) * pair.hands / pair.matches)
        for number in range(hands):
            pyspiel.evaluate_bots(game.new_initial_state(), bots, number)
        theirs = perf_counter() - started - ours
        print(
            f"confidence v random to 0.25 points: {pair.matches:,} matches in {ours:.2f} s; "
            f"OpenSpiel plays {hands:,} hands in {theirs:.2f} s, ratio 1/{theirs / ours:.0f}"
        )
    for name in ("confidence", "adaptive", "bot.py", str(write_team("team"))):
        started = perf_counter()
        (pair,) = compare([name, "random"], replace(THREE, betting_only=True), 4000)
        print(f"{name} v random: {pair.hands / (perf_counter() - started):,.0f} hands/s")
    tune = "arena bot.py --vary bluff=0,0.1,0.2,0.3,0.4,0.5 --against field"
    print(f"{tune}: {seconds(lambda: kuhnbot_json(tune), 3):.1f} s")


def matches_saved(options: Options) -> None:
    Path("bot.py").write_text(STRATEGY_FILE, encoding="utf-8")
    Path("agent.py").write_text(AGENT, encoding="utf-8")
    for name in ("confidence", "bot.py", "adaptive", "agent.py"):
        pairs = compare([name], THREE, 1000, against=with_the_field([FIELD]))
        savings = [_plain_matches(pair, pair.margin) / pair.matches for pair in pairs]
        each = ", ".join(f"{saving:.1f}" for saving in savings)
        print(f"{name}: {median(savings):.1f} times fewer matches ({each})", flush=True)
