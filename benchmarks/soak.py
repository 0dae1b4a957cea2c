"""Run a long `play` with faults in the server and in the bot.

It should never hang or forfeit, and its memory should not grow.
"""

import json
import subprocess
from collections import Counter
from pathlib import Path
from random import Random
from time import perf_counter

from benchmarks import common
from tests.client.test_soak import UNRELIABLE, faulty_match
from tests.helpers import TOKEN
from tests.scripted import MOVES, scripted_server

MATCHES = 20_000

BREAKS_DOWN = """
    def on_match_start(self, rules):
        roll = random.SystemRandom().random()
        if roll < 0.002:
            os._exit(3)
        if roll < 0.0022:
            re.fullmatch("(a+)+", "a" * 60 + "b")
"""


def run(options: common.Options) -> None:
    rng = Random(0)
    scripts, expected = zip(*(faulty_match(rng) for _ in range(MATCHES)), strict=True)
    Path("bot.py").write_text(f"import os, re{UNRELIABLE}{BREAKS_DOWN}", encoding="utf-8")
    results, faults, started = [], Counter(), perf_counter()
    with scripted_server(*scripts) as server:
        flags = f"--token {TOKEN} --server {server.address} --play bot --games {MATCHES} --json"
        limits = "--strategy bot.py --move-limit 0.05 --silence-limit 0.6"
        command = [*common.KUHNBOT, "play", *flags.split(), *limits.split()]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as play:
            for match in map(json.loads, play.stdout):
                results.append(match["result"])
                faults.update({k: match[k] for k in ("exceptions", "illegal_moves", "late_moves")})
                if len(results) % (MATCHES // 10) == MATCHES // 10 - 1:
                    memory = int(common.run(["ps", "-o", "rss=", "-p", str(play.pid)])) / 1024
                    print(f"{len(results):,} matches: {memory:.0f} MiB", flush=True)
    wrong = sum(got != wanted for got, wanted in zip(results, expected, strict=True))
    moves = [action in offer for offer, action in server.answers if action in MOVES]
    print(
        f"{len(results):,} matches in {perf_counter() - started:.0f} s, {wrong} with a result that "
        f"the server did not give; {moves.count(False)} of {len(moves):,} moves illegal; "
        f"the bot's faults: {dict(faults)}"
    )
