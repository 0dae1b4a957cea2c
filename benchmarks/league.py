"""A league on a bad day: with failing links and a server that is killed, or with many browsers."""

import asyncio
import json
import os
import signal
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import AsyncExitStack, ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from random import Random, random
from threading import Thread
from time import perf_counter, sleep, time
from typing import Any
from urllib.parse import urlsplit

from benchmarks.common import KUHNBOT, Options
from benchmarks.server import own_channel, play_stream, running, serve_command
from tests.proxy import Proxy
from tests.served import Visitor, hosting
from tests.server.pages.teaching import fingerprint_on, preview

TEAMS, MATCHES_PER_PAIR = 30, 4
MATCHES = TEAMS * (TEAMS - 1) // 2 * MATCHES_PER_PAIR
DELAY, SECONDS_BETWEEN_CUTS, SHARE_OF_SILENT_CUTS = 0.01, 60, 0.2
LONGEST_WAIT_FOR_A_FORFEIT = 30
BROWSERS, SECONDS_BETWEEN_POLLS, SECONDS_OF_A_SAMPLE = 100, 2, 6


def rejoining(options: Options) -> None:
    """Each team is a `kuhnbot play` of its own, behind a link that is cut about once a minute."""
    serve = serve_command(TEAMS, Path("class.db"))
    serve += ["--league", str(TEAMS), "--matches", str(MATCHES_PER_PAIR)]
    rng, started, cuts = Random(0), perf_counter(), []
    with ExitStack() as stack:
        proxies = [stack.enter_context(closing(Proxy(None, DELAY))) for _ in range(TEAMS)]
        clients: list[subprocess.Popen[bytes]] = []
        for kill_at in (MATCHES // 3, 2 * MATCHES // 3, None):
            with running(serve) as server:
                for proxy in proxies:
                    proxy.server_port = int(server["address"].rpartition(":")[2])
                clients = clients or [
                    _start_team(n, p, server, stack) for n, p in enumerate(proxies)
                ]
                while any(client.poll() is None for client in clients):
                    if kill_at and len(_stored_matches()) >= kill_at:
                        os.kill(server["pid"], signal.SIGKILL)
                        break
                    sleep(1)
                    for team, proxy in enumerate(proxies):
                        if rng.random() < 1 / SECONDS_BETWEEN_CUTS:
                            cuts.append((team, time()))
                            is_silent = rng.random() < SHARE_OF_SILENT_CUTS
                            (proxy.go_silent if is_silent else proxy.cut)()
    print(
        f"{len(_stored_matches()):,} of {MATCHES:,} matches in {perf_counter() - started:.0f} s, "
        f"through {len(cuts)} cuts; exit codes {dict(Counter(c.returncode for c in clients))}"
    )
    _compare_with_what_was_told(cuts)


def _start_team(
    number: int, proxy: Proxy, server: dict[str, Any], stack: ExitStack
) -> subprocess.Popen[bytes]:
    flags = f"--server {proxy.address} --token {server['tokens'][number]} --wait 300"
    command = [*KUHNBOT, "play", "--json", "--play", server["tournament_id"], *flags.split()]
    with open(f"{number}.jsonl", "wb") as output, open(f"{number}.txt", "wb") as messages:
        client = subprocess.Popen(command, stdout=output, stderr=messages)
    stack.callback(client.kill)
    return client


def _stored_matches() -> list[tuple[int, int, str | None, int]]:
    """Each has the winner's and the loser's number, the forfeit, and the time of its end."""
    with closing(sqlite3.connect("file:class.db?mode=ro", uri=True)) as database:
        query = "SELECT winner - 1, loser - 1, forfeit, ended FROM matches"
        return database.execute(query).fetchall()


def _compare_with_what_was_told(cuts: list[tuple[int, float]]) -> None:
    stored, told, forfeits, unexplained = Counter(), Counter(), 0, 0
    for winner, loser, forfeit, ended in _stored_matches():
        stored.update([(winner, "WIN"), (loser, "DEFEAT")])
        ages = [ended + 1 - moment for team, moment in cuts if team == loser]
        forfeits += bool(forfeit)
        unexplained += bool(forfeit) and not any(0 < a < LONGEST_WAIT_FOR_A_FORFEIT for a in ages)
    for team in range(TEAMS):
        lines = Path(f"{team}.jsonl").read_text().splitlines()
        results = [json.loads(line)["result"] for line in lines]
        told.update((team, result) for result in results if result != "UNFINISHED")
    untold = Counter(team for team, _ in (stored - told).elements())
    cuts_and_kills = Counter(team for team, _ in cuts) + Counter(2 * list(range(TEAMS)))
    print(
        f"{forfeits} forfeits, {unexplained} of them with no cut of the loser's own link; "
        f"{(told - stored).total()} results were told but not stored, and {untold.total()} stored "
        f"but not told, {(untold - cuts_and_kills).total()} of them beyond one for each cut or kill"
    )


def roster(options: Options) -> None:
    """Time the page of differences, for a first roster and for new groups."""
    with hosting(0, "class.db", web=True) as server:
        teacher = Visitor(server.links.public, server.links.teacher)
        for title, teams in (("A first roster", 2000), ("New groups", 2500)):
            rows = (f"Student {n},s{n}@example.org,Team {n % teams}" for n in range(10_000))
            text = "\n".join(["Name,Email,Group", *rows])
            started = perf_counter()
            shown = fingerprint_on(preview(teacher, text))
            compared = perf_counter()
            preview(teacher, text, shown=shown, confirm="")
            print(
                f"{title} of 10,000 students: differences in {compared - started:.2f} s, "
                f"and stored in {perf_counter() - compared:.2f} s"
            )


def browsers(options: Options) -> None:
    """One league plays on, by turns with no browser and with 100 that poll its page."""
    for teams in (30, 256):
        with running(
            [*serve_command(teams), "--league", str(teams), "--matches", "9999"]
        ) as server:
            alone, watched = asyncio.run(_rates(server))
        print(
            f"{teams} teams: {alone:.0f} hands/s with no browser, and {watched:.0f} with "
            f"{BROWSERS} ({watched / alone:.0%})",
            flush=True,
        )


async def _rates(server: dict[str, Any]) -> tuple[float, float]:
    counts: Counter[str] = Counter()
    game, rates = server["tournament_id"], [0.0, 0.0]
    poll = [sys.executable, "-m", __name__, f"{server['web']}/contests/{game}"]

    async def rate() -> float:
        await asyncio.sleep(SECONDS_BETWEEN_POLLS)
        before, started = counts["hands"], perf_counter()
        await asyncio.sleep(SECONDS_OF_A_SAMPLE)
        return (counts["hands"] - before) / (perf_counter() - started)

    async with AsyncExitStack() as stack:
        for token in server["tokens"]:
            channel = await stack.enter_async_context(own_channel(server["address"]))
            stack.callback(asyncio.create_task(play_stream(channel, token, game, counts)).cancel)
        for _ in range(3):
            rates[0] += await rate() / 3
            with subprocess.Popen(poll, cwd=Path(__file__).parent.parent) as crowd:
                rates[1] += await rate() / 3
                crowd.kill()
    return rates[0], rates[1]


def _poll(url: str) -> None:
    """Fetch a page again and again, as its script does."""
    sleep(SECONDS_BETWEEN_POLLS * random())
    connection = HTTPConnection(urlsplit(url).netloc)
    while True:
        connection.request("GET", urlsplit(url).path)
        response = connection.getresponse()
        if b"Standings" not in response.read() or response.status != 200:
            raise RuntimeError(f"A browser got the status {response.status}.")
        sleep(SECONDS_BETWEEN_POLLS)


if __name__ == "__main__":
    for _ in range(BROWSERS):
        Thread(target=_poll, args=sys.argv[1:]).start()
