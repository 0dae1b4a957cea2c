"""A class of thirty agents with known tables: how well the arena ranks them, and in what memory."""

import json
import subprocess
from pathlib import Path
from statistics import fmean
from time import perf_counter, sleep

import numpy as np
import psutil

from benchmarks.common import KUHNBOT, Options
from kuhnbot import Deck, Policy, Rules, make_strategy, solver
from kuhnbot.solver.sequences import grid_of, table_of
from tests.teams import reader_that_answers, write_team

RULES = Rules(Deck.of(3))
TEAMS = 30
# This reader takes 20 ms a card, and its process about 110 MiB.
SLOW_READER = f"""{reader_that_answers("JQK")}
import time
quickly = identify
def identify(image, model): time.sleep(0.02); return quickly(image, model)
WEIGHTS = b"1" * 50 * 2**20
"""


def _exact_means() -> dict[str, float]:
    """Write the teams, whose tables range from the textbook's to random ones."""
    rng, textbook = np.random.default_rng(0), grid_of(make_strategy("textbook").policy.table)
    policies = {}
    for number, share in enumerate(rng.random(TEAMS)):
        grid = (1 - share) * textbook + share * rng.random(textbook.shape)
        policy = Policy(RULES.deck, table_of(grid, RULES.deck))
        policies[str(write_team(f"teams/{number:02}", policy, SLOW_READER))] = policy
    return {
        name: fmean(
            solver.win_rate(RULES, policy, rival)
            for rival in policies.values()
            if rival is not policy
        )
        for name, policy in policies.items()
    }


def ranking(options: Options) -> None:
    exact = _exact_means()
    order = sorted(exact, key=exact.__getitem__, reverse=True)
    for flags in ("--betting-only", "--seconds 15", "--seconds 40", ""):
        command = [*KUHNBOT, "arena", "teams/*/agent.py", "--json", *flags.split()]
        started, peak = perf_counter(), 0
        with open("pairs.jsonl", "w") as output:
            arena = psutil.Popen(command, stdout=output, stderr=subprocess.PIPE, text=True)
            while arena.poll() is None:
                peak = max(peak, _memory_of_family(arena))
                sleep(2)
        pairs = [json.loads(line) for line in Path("pairs.jsonl").read_text().splitlines()]
        places = {pair[s]: pair[f"{s}_ranking"] for pair in pairs for s in "ab"}
        places = {name: place for name, place in places.items() if place}
        away = fmean(abs(place["place"] - 1 - order.index(name)) for name, place in places.items())
        held = sum(place["low"] <= exact[name] <= place["high"] for name, place in places.items())
        print(
            f"{flags or 'own readers'}: {perf_counter() - started:.0f} s, {peak / 2**30:.1f} GiB, "
            f"{sum(pair['matches'] for pair in pairs):,} matches; {away:.2f} places from the exact "
            f"order; {held} of {len(places)} intervals hold",
            *(line for line in arena.stderr if "full answer" in line),
            flush=True,
        )


def _memory_of_family(process: psutil.Process) -> int:
    try:
        return sum(member.memory_info().rss for member in [process, *process.children(True)])
    except psutil.Error:  # One of them has just ended.
        return 0
