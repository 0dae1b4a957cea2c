"""A class of agents with known tables: how well the arena ranks them, and in what memory."""

import json
from pathlib import Path
from statistics import fmean
from time import perf_counter, sleep

import numpy as np
import psutil

from benchmarks.common import KUHNBOT, Options
from kuhnbot import Deck, Policy, Rules, make_strategy, solver
from kuhnbot.solver.sequences import grid_of, table_of
from tests.teams import poor_reader, with_guesses, write_team

RULES = Rules(Deck.of(3))


def _exact_means(teams: int, seconds_per_card: float) -> dict[str, float]:
    """Write the teams. Their tables range from the textbook's to random ones.

    Every third reads poorly, and every second sleeps in each move.
    """
    rng, textbook = np.random.default_rng(0), grid_of(make_strategy("textbook").policy.table)
    policies = {}
    for number, share in enumerate(rng.random(teams)):
        grid = (1 - share) * textbook + share * rng.random(textbook.shape)
        policy = Policy(RULES.deck, table_of(grid, RULES.deck))
        guesses = rng.uniform(0.05, 0.4) if number % 3 == 0 else 0
        reader = f'{poor_reader(guesses, seconds_per_card, number)}WEIGHTS = b"1" * 50 * 2**20'
        write_team(f"teams/{number:02}", policy, reader, pause=0.1 * (number % 2))
        policies[f"{number:02}"] = with_guesses(policy, guesses)
    return {
        name: fmean(
            solver.win_rate(RULES, policy, rival)
            for rival in policies.values()
            if rival is not policy
        )
        for name, policy in policies.items()
    }


def ranking(options: Options) -> None:
    _grade(_exact_means(30, 0.055), "")


def twelve(options: Options) -> None:
    exact = _exact_means(12, 0.02)
    _grade(exact, "")
    _grade(exact, "--betting-only")  # Only its time counts, because it leaves out the misreads.


def _grade(exact: dict[str, float], flags: str) -> None:
    order = sorted(exact, key=exact.__getitem__, reverse=True)
    started, peak = perf_counter(), 0
    with open("pairs.jsonl", "w") as output, open("notes.txt", "w") as notes:
        command = [*KUHNBOT, "arena", "teams", "--json", *flags.split()]
        arena = psutil.Popen(command, stdout=output, stderr=notes)
        while arena.poll() is None:
            peak = max(peak, _memory_of_family(arena))
            sleep(2)
    *pairs, standings = map(json.loads, Path("pairs.jsonl").read_text().splitlines())
    rows = standings["ranking"]
    away = fmean(abs(row["place"] - 1 - order.index(row["name"])) for row in rows)
    error = max(abs(row["mean"] - exact[row["name"]]) for row in rows)
    held = sum(row["low"] <= exact[row["name"]] <= row["high"] for row in rows)
    print(
        f"{flags or 'own readers'}: {perf_counter() - started:.0f} s, {peak / 2**30:.1f} GiB, "
        f"{sum(pair['matches'] for pair in pairs):,} matches; {away:.2f} places from the exact "
        f"order; largest error {100 * error:.1f} points; {held} of {len(rows)} intervals hold",
        *(line for line in Path("notes.txt").read_text().splitlines() if "pool" in line),
        flush=True,
    )


def _memory_of_family(process: psutil.Process) -> int:
    try:
        return sum(member.memory_info().rss for member in [process, *process.children(True)])
    except psutil.Error:  # One of them has just ended.
        return 0
