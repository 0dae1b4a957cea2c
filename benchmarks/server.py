"""`kuhnbot serve` under load, beside a course server that you have started with no pauses."""

import asyncio
import json
import subprocess
from collections.abc import Sequence
from random import choice
from time import perf_counter

import grpc

from benchmarks.common import KUHNBOT, SIZES, Options, run
from kuhnbot.client.session import Closed, Decide, HandEnded, MatchEnded, Send, Session
from kuhnbot.game import Deck, Result, Rules
from kuhnbot.protocol import game_pb2 as messages
from kuhnbot.protocol.wire import SERVICE, Word

PLAYERS = 256


async def _player(channel: grpc.aio.Channel, token: str, game: str) -> tuple[MatchEnded, int]:
    call = channel.stream_stream(
        f"/{SERVICE}/Play",
        messages.PlayGameRequest.SerializeToString,
        messages.PlayGameResponse.FromString,
    )(metadata=(("token", token), ("coordinator_id", game), ("game_type", "3")))
    session, hands = Session(Rules(Deck.of(3)), game), 0
    await call.write(messages.PlayGameRequest(action=Word.CONNECT))
    while True:
        for effect in session.receive(await call.read()):
            match effect:
                case Send(action):
                    await call.write(messages.PlayGameRequest(action=action))
                case Decide(spot):
                    await call.write(messages.PlayGameRequest(action=choice(spot.moves)))
                case HandEnded():
                    hands += 1
                case MatchEnded():
                    ended = effect
                case Closed():
                    await call.done_writing()
                    await call.code()
                    return ended, hands


async def _table(address: str, tokens: Sequence[str], matches: int) -> int:
    """Two players play private games, and each result is checked against the chips."""
    total = 0
    async with grpc.aio.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        create = channel.unary_unary(
            f"/{SERVICE}/Create",
            messages.CreateGameRequest.SerializeToString,
            messages.CreateGameResponse.FromString,
        )
        for _ in range(matches):
            game = await create(messages.CreateGameRequest(token=tokens[0], game_type="3"))
            played = await asyncio.gather(*(_player(channel, token, game.id) for token in tokens))
            (loser, _), (winner, hands) = sorted(played, key=lambda side: side[0].bank)
            expected = MatchEnded(Result.DEFEAT, 10 - winner.bank)
            if winner.result is not Result.WIN or winner.bank < 10 or loser != expected:
                raise RuntimeError(f"A wrong result: {played}")
            total += hands
    return total


def _hands_per_second(address: str, tokens: Sequence[str], matches_each: int) -> float:
    async def all_tables() -> list[int]:
        pairs = zip(tokens[::2], tokens[1::2], strict=False)
        return await asyncio.gather(*(_table(address, pair, matches_each) for pair in pairs))

    started = perf_counter()
    return sum(asyncio.run(all_tables())) / (perf_counter() - started)


def load(options: Options) -> None:
    command = [*KUHNBOT, "serve", "--port", "0", "--players", str(PLAYERS), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            started = json.loads(server.stdout.readline())
            server.stdout.close()
            address, tokens = started["address"], started["tokens"]
            for size in SIZES:
                ours = _hands_per_second(address, tokens[:2], 20 * size)
                line = f"{20 * size} matches in turn: {ours:.0f} hands/s"
                if options.course_server:
                    theirs = _hands_per_second(
                        options.course_server, options.course_tokens[:2], 20 * size
                    )
                    line += f", course server {theirs:.0f}, ratio {ours / theirs:.1f}"
                print(line, flush=True)
            matches = 0
            for matches_each in (8, 71):
                rate = _hands_per_second(address, tokens, matches_each)
                matches += matches_each * PLAYERS // 2
                memory = int(run(["ps", "-o", "rss=", "-p", str(server.pid)])) / 1024
                print(
                    f"{PLAYERS} players at once, every result right: {rate:.0f} hands/s, "
                    f"{memory:.0f} MiB after {matches:,} matches",
                    flush=True,
                )
        finally:
            server.terminate()
