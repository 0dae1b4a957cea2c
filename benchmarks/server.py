"""`kuhnbot serve` with its database and pages on: its speed, a crowd, and a long history."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import combinations, count, cycle
from pathlib import Path
from random import Random, choice
from tempfile import mkdtemp
from time import perf_counter
from typing import Any
from urllib.request import ProxyHandler, build_opener
from uuid import uuid4

import grpc

from benchmarks import echo
from benchmarks.common import KUHNBOT, Options, run, seconds
from kuhnbot.client.session import Closed, Decide, HandEnded, MatchEnded, Send, Session
from kuhnbot.game import Deck, Result, Rules
from kuhnbot.protocol import game_pb2 as messages
from kuhnbot.protocol.wire import BOT, RANDOM, RENAMED, SERVICE, Word
from kuhnbot.server.results import Contest, ContestState, HandRow, MatchRow
from kuhnbot.server.settings import ContestPlan
from kuhnbot.server.storage.store import Store
from kuhnbot.server.teams.accounts import Accounts

CROWD = 2000
STORED_MATCHES = 100_000
_OPEN = build_opener(ProxyHandler({})).open


def serve_command(players: int, database: Path | None = None) -> list[str]:
    database = database or Path(mkdtemp(dir="."), "class.db")
    return [
        *KUHNBOT,
        *f"serve --port 0 --web 0 --json --players {players} --db".split(),
        str(database),
    ]


@contextmanager
def running(command: list[str]) -> Iterator[dict[str, Any]]:
    """Yields its first record and its `pid`, and adds its `cpu` seconds once it has ended."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            started = json.loads(process.stdout.readline()) | {"pid": process.pid}
            process.stdout.close()
            yield started
        finally:
            os.kill(process.pid, signal.SIGTERM)
            usage = os.wait4(process.pid, 0)[2]
    started["cpu"] = usage.ru_utime + usage.ru_stime


def _mib(server: dict[str, Any]) -> float:
    return int(run(["ps", "-o", "rss=", "-p", str(server["pid"])])) / 1024


def own_channel(address: str) -> grpc.aio.Channel:
    """A channel with a connection of its own."""
    options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
    return grpc.aio.insecure_channel(address, options)


async def _ask(channel: grpc.aio.Channel, name: str, request: Any, reply: Any) -> Any:
    path = f"/{SERVICE}/{name}"
    return await channel.unary_unary(path, type(request).SerializeToString, reply.FromString)(
        request
    )


def _join(channel: grpc.aio.Channel, token: str, game: str) -> Any:
    return channel.stream_stream(
        f"/{SERVICE}/Play",
        messages.PlayGameRequest.SerializeToString,
        messages.PlayGameResponse.FromString,
    )(metadata=(("token", token), ("coordinator_id", game), ("game_type", "3")))


async def play_stream(
    channel: grpc.aio.Channel, token: str, game: str, counts: Counter[str]
) -> None:
    """Play until the stream ends. Each result is checked by the chips, to rule out forfeits."""
    call, session = _join(channel, token, game), Session(Rules(Deck.of(3)), game)
    await call.write(messages.PlayGameRequest(action=Word.CONNECT))
    while True:
        counts["messages"] += 1
        for effect in session.receive(await call.read()):
            match effect:
                case Send(action):
                    await call.write(messages.PlayGameRequest(action=action))
                case Decide(spot):
                    await call.write(messages.PlayGameRequest(action=choice(spot.moves)))
                case HandEnded(hand):
                    counts["hands"] += hand.standing.seat
                case MatchEnded(result, bank):
                    if not (bank >= 10 if result is Result.WIN else bank <= 0):
                        raise RuntimeError(f"A wrong result: {effect}")
                    counts[result] += 1
                case Closed(error):
                    if error:
                        raise RuntimeError(error)
                    await call.done_writing()
                    await call.code()
                    return


def _at_tables(
    address: str, tables: int, rounds: int, work: Callable[[Any, int], Awaitable[object]]
) -> float:
    """The seconds until each table has done its `work` so many times."""

    async def table(number: int) -> None:
        async with own_channel(address) as channel:
            for _ in range(rounds):
                await work(channel, number)

    async def all_tables() -> None:
        await asyncio.gather(*map(table, range(tables)))

    return seconds(lambda: asyncio.run(all_tables()))


def _play(address: str, tokens: Sequence[str], rounds: int) -> tuple[Counter[str], float]:
    counts: Counter[str] = Counter()

    async def match(channel: grpc.aio.Channel, table: int) -> None:
        pair = tokens[2 * table : 2 * table + 2]
        request = messages.CreateGameRequest(token=pair[0], game_type="3")
        game = await _ask(channel, "Create", request, messages.CreateGameResponse)
        await asyncio.gather(*(play_stream(channel, token, game.id, counts) for token in pair))

    return counts, _at_tables(address, len(tokens) // 2, rounds, match)


def _echo(players: int, rounds: int, total: int) -> tuple[float, float]:
    """The seconds, and the server's CPU seconds, for as many streams and messages."""

    def pair(channel: grpc.aio.Channel, table: int) -> Awaitable[object]:
        each = round(total / players / rounds)
        return asyncio.gather(echo.talk(channel, each), echo.talk(channel, each))

    with running([sys.executable, echo.__file__]) as server:
        taken = _at_tables(server["address"], players // 2, rounds, pair)
    return taken, server["cpu"]


def load(options: Options) -> None:
    """Beside a bare echo, and a course server that you have started with no pauses."""
    for players, rounds in ((2, 200), (256, 1), (256, 10)):
        with running(serve_command(players)) as server:
            counts, taken = _play(server["address"], server["tokens"], rounds)
            memory = _mib(server)
        echo_taken, echo_cpu = _echo(players, rounds, counts["messages"])
        print(
            f"{players} players, {counts[Result.WIN]:,} matches: {counts['hands'] / taken:.0f} "
            f"hands/s in {memory:.0f} MiB; {echo_taken / taken:.0%} of an echo's rate, "
            f"{echo_cpu / server['cpu']:.0%} by the server's CPU time",
            flush=True,
        )
    if options.course_server:
        counts, taken = _play(options.course_server, options.course_tokens[:2], 200)
        print(f"The course server, 2 players: {counts['hands'] / taken:.0f} hands/s")


def crowd(options: Options) -> None:
    """Each player has its own connection. A second process times other visitors. Linux only."""
    import resource

    resource.setrlimit(
        resource.RLIMIT_NOFILE, (8192, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    )
    counts: Counter[str] = Counter()
    with running(serve_command(CROWD + 1)) as server:
        *tokens, spare = server["tokens"]
        visit = [sys.executable, "-m", __name__, server["address"], server["web"], spare]
        root = Path(__file__).parent.parent
        with subprocess.Popen(visit, stdout=subprocess.PIPE, text=True, cwd=root) as visitor:
            visitor.stdout.readline()
            try:
                taken = _at_tables(
                    server["address"],
                    CROWD,
                    1,
                    lambda c, n: play_stream(c, tokens[n], RANDOM, counts),
                )
            finally:
                visitor.terminate()
            waits = [json.loads(line) for line in visitor.stdout]
        status = Path(f"/proc/{server['pid']}/status").read_text()
    peak = int(status.partition("VmHWM:")[2].split()[0]) / 1024
    finished = counts[Result.WIN] + counts[Result.DEFEAT]
    print(f"{finished:,} of {CROWD:,} finished in {taken:.0f} s with no forfeit, in {peak:.0f} MiB")
    for name in waits[0]:
        print(f"{name}: at most {max(wait[name] for wait in waits):.2f} s in {len(waits)} tries")


async def _visit(address: str, web: str, token: str) -> None:
    numbers = count()

    async def newcomer() -> None:
        async with own_channel(address) as channel:
            call = _join(channel, token, BOT)
            await call.write(messages.PlayGameRequest(action=Word.CONNECT))
            await call.read()

    async def rename() -> None:
        async with own_channel(address) as channel:
            request = messages.PlayerRenameRequest(token=token, name=f"Visitor {next(numbers)}")
            reply = await _ask(channel, "Rename", request, messages.PlayerRenameResponse)
            if reply.response != RENAMED:
                raise RuntimeError(reply.response)

    async def page() -> None:
        await asyncio.to_thread(lambda: _OPEN(web).read())

    async def timed(visit: Callable[[], Awaitable[None]]) -> tuple[str, float]:
        started = perf_counter()
        await visit()
        return visit.__name__, perf_counter() - started

    while True:
        waits = await asyncio.gather(*map(timed, (newcomer, rename, page)))
        print(json.dumps(dict(waits)), flush=True)
        await asyncio.sleep(0.3)


def pages(options: Options) -> None:
    for teams in (30, CROWD):
        league = _fill(database := Path(f"{teams}.db"), teams)
        paths = ["/", "/standings.csv", "/standings.json", "/teams", "/teams/1", "/matches"]
        paths += [f"/contests/{league}", f"/matches?contest={league}&before=900", "/matches/1"]
        with running(serve_command(teams, database)) as server:
            times = {
                path: [seconds(partial(_read, server["web"] + path)) for _ in range(5)]
                for path in paths
            }
        slowest = max(paths, key=lambda path: max(times[path]))
        print(
            f"{STORED_MATCHES:,} matches of {teams:,} teams: the slowest of {5 * len(paths)} views "
            f"took {1000 * max(times[slowest]):.0f} ms ({slowest})"
        )


def _read(url: str) -> bytes:
    return _OPEN(url).read()


def _fill(database: Path, teams: int) -> str:
    """Half of the matches are one league's. The first is of the greatest length."""
    rng, accounts = Random(0), Accounts()
    accounts.add_test_players(until=teams)
    plan = ContestPlan(None, Deck.of(3), matches=10_000)
    league = Contest(str(uuid4()), "League", plan, ContestState.RUNNING, accounts.teams[:256])
    pairs = cycle(combinations(range(1, len(league.entrants) + 1), 2))
    with closing(Store(database, print)) as store:
        store.save_players(accounts.teams)
        store.save_contest(league)
        for number in range(STORED_MATCHES):
            contest = league.id if number % 2 else None
            sides = rng.sample(next(pairs) if contest else range(1, teams + 1), 2)
            hands = [
                HandRow(hand, sides[hand % 2], 5, "KJ", "BET.CALL", *[rng.randbytes(1024)] * 2)
                for hand in range(1, 2 if number else 5001)
            ]
            match = MatchRow(0, league.id, contest, 3, 5, *sides, 10, len(hands), None, "", 2**30)
            stored = store.add_match(match, hands)
            if number % 1000 == 999:
                stored.result()
    return league.id


if __name__ == "__main__":
    asyncio.run(_visit(*sys.argv[1:]))
