import asyncio
import gc
import json
import shutil
import socket
import time
from itertools import pairwise
from pathlib import Path

import grpc
import pytest
from PIL import Image

from kuhnbot import KuhnbotError
from kuhnbot.client.connection import Connection
from kuhnbot.protocol import game_pb2 as messages
from kuhnbot.server.events import Bracket, MatchSummary
from kuhnbot.server.play.seats import Seat
from kuhnbot.server.play.timing import Pacer
from kuhnbot.server.settings import ContestPlan, ServerLimits
from tests.helpers import (
    FOUR,
    GAME_ID,
    THREE,
    TOKEN,
    field_path,
    interrupt,
    start,
    write,
    write_strategy,
)
from tests.served import Client, eventually, hosting, seated_pair, together


@pytest.mark.slow
def test_many_matches_at_once_keep_the_rules_and_the_secrets(reader):
    with hosting(players=24) as server:
        decks = [(THREE.deck, FOUR.deck)[index % 2] for index in range(24)]
        clients = [Client(p, "random", deck) for p, deck in zip(server.players, decks, strict=True)]
        together(clients, "Close")
    assert sorted(client.results[0] for client in clients) == ["DEFEAT"] * 12 + ["WIN"] * 12
    assert sorted(duel.cards for duel in server.events) == [3] * 6 + [4] * 6
    for client in clients:
        deals = [m for m in client.received if m.event == messages.CardDeal]
        endings = [m for m in client.received if m.event == messages.RoundResult]
        bank = 5 + sum(ending.round_evaluation for ending in endings)
        assert bank == (11 if client.results == ["WIN"] else -1)
        assert all(a.turn_order != b.turn_order for a, b in pairwise(deals))
        for deal, ending in zip(deals, endings, strict=True):
            image = Image.frombytes("L", (32, 32), deal.card_image)
            assert (deal.card_rank, reader.read(image).rank) == (
                "?",
                ending.inf_set[deal.turn_order],
            )
        assert not any(token in str(client.received) for token in server.tokens)


def test_a_hand_starts_only_when_both_have_asked():
    with hosting(reveal_cards=True) as server:
        eager, slow = (Client(player, "random") for player in server.players[:2])
        together([eager, slow], "GameStart")
        eager.send("ROUND", "BET", "CHECK")
        time.sleep(0.2)
        slow.send("ROUND")
        deals = together([eager, slow], "CardDeal")
    assert slow.events == ["UpdateCoordinatorId", "GameStart", "CardDeal"]
    assert len({deal.card_rank for deal in deals} & set("JQK")) == 2


@pytest.mark.parametrize(
    ("misbehave", "news", "forfeit"),
    [
        (lambda client: client.send("bet"), "OpponentInvalidAction", "made an illegal move"),
        (lambda client: client.send("CALL"), "OpponentInvalidAction", "made an illegal move"),
        (lambda client: client.call.cancel(), "OpponentDisconnected", "left"),
        (lambda client: client.send(None), "OpponentDisconnected", "left"),
        (lambda client: client.send(*["WAIT"] * 500), "OpponentDisconnected", "left"),
        (lambda client: client.send("x" * 100_000), "OpponentDisconnected", "left"),
        (lambda client: client.send("AVAILABLE_ACTIONS"), "OpponentDisconnected", "stalled"),
    ],
)
def test_a_player_who_misbehaves_forfeits_and_the_other_is_told(misbehave, news, forfeit):
    with hosting(move_timeout=1 if forfeit == "stalled" else 60) as server:
        culprit, other = seated_pair(server)
        other.send("FOLD", "junk")  # Out of turn, so it is ignored.
        misbehave(culprit)
        other.until("Close")
    assert other.events[-3:] == [news, "GameResult", "Close"]
    assert (other.results, server.events[0].forfeit) == (["WIN"], forfeit)


def test_someone_who_left_the_queue_is_not_paired():
    with hosting() as server:
        ghost = Client(server.players[0], "random")
        ghost.until("UpdateCoordinatorId")
        ghost.send(None)
        ghost.until("Close")
        together([Client(player, "random") for player in server.players[1:3]], "Close")
    assert server.events[0].forfeit is None


def test_refusals_use_the_courses_words():
    def refusal(connection, game, deck=THREE.deck):
        with pytest.raises(grpc.RpcError) as raised:
            Client(connection, game, deck).until("GameStart")
        return str(connection.explain(raised.value))

    with hosting() as server, Connection(server.address, TOKEN) as stranger:
        first, second, third, _ = server.players
        game = first.create(THREE.deck)
        assert "does not know this token" in refusal(stranger, "bot")
        assert "no game with this id" in refusal(first, GAME_ID)
        assert "no game with this id" in refusal(first, game, FOUR.deck)
        clients = [Client(first, game), Client(second, game)]
        together(clients, "GameStart")
        assert "already started" in refusal(third, game)
        queued = Client(third, "random")
        queued.until("UpdateCoordinatorId")
        assert "same id" in Client(third, "random").until("Error").error


@pytest.mark.slow
def test_idle_streams_and_abandoned_games_hit_their_limits():
    limits = ServerLimits(
        streams_per_token=1,
        open_games_per_token=1,
        seconds_to_connect=0.2,
        seconds_to_fill_a_game=1.5,
    )
    with hosting(limits=limits) as server:
        first, second, *_ = server.players
        first.create(THREE.deck)
        with pytest.raises(KuhnbotError, match="Too many open games"):
            first.create(THREE.deck)
        lonely = Client(first, "random")
        lonely.until("UpdateCoordinatorId")
        with pytest.raises(grpc.RpcError, match="Too many streams"):
            Client(first, "bot").until("GameStart")
        assert "No CONNECT" in Client(second, "bot", connects=False).until("Error").error
        assert "Not enough players" in lonely.until("Error").error
        assert first.create(THREE.deck)


def test_finished_games_free_their_seats():
    def seats():
        gc.collect()
        return sum(issubclass(type(thing), Seat) for thing in gc.get_objects())

    with hosting(players=1) as server:
        before = seats()
        for _ in range(30):
            Client(server.players[0], "bot").until("Close")
        assert seats() - before <= 6


@pytest.mark.parametrize(("seats", "people", "rounds"), [(4, 4, [2, 1]), (6, 2, [2, 2, 1])])
def test_a_tournament_fills_with_bots_and_has_one_winner(seats, people, rounds):
    plan = ContestPlan(seats, THREE.deck, wait=60 if seats == people else 1)
    with hosting(contest=plan) as server:
        clients = [Client(player, server.contest_id) for player in server.players[:people]]
        together(clients, "Close")
        eventually(lambda: isinstance(server.events[-1], Bracket))
    bracket = server.events[-1]
    assert [len(duels) for duels in bracket.rounds] == rounds
    losers = [duel.loser for duels in bracket.rounds for duel in duels]
    assert len({bracket.winner, *losers}) == seats
    for number, client in enumerate(clients, start=1):
        assert (client.results[-1] == "WIN") == (bracket.winner == f"Player {number}")


def test_a_bot_that_raises_is_played_for():
    with hosting(bot=str(write_strategy("bad.py", "1 / 0"))) as server:
        Client(server.players[0], "bot").until("Close")
    assert "ZeroDivisionError" in server.events[0].message
    assert server.events[-1].forfeit is None


@pytest.mark.slow
def test_the_servers_own_delay_is_not_charged_to_a_player():
    async def stall():
        time.sleep(2.5)

    with hosting(move_timeout=2) as server:
        clients = seated_pair(server)
        server.run(stall())
        clients[0].send("AVAILABLE_ACTIONS")
        together(clients, "Close")
    assert server.events[0].forfeit is None


def test_new_calls_go_before_tables_that_wait_but_cannot_stop_them():
    async def passes_for_five_turns(calls_a_pass):
        pacer, passes = Pacer(), 0
        for _ in range(100 * calls_a_pass):
            pacer.note_a_call()
        turns = [pacer.turn() for _ in range(1000)]
        while not turns[4].done():
            for _ in range(calls_a_pass):
                pacer.note_a_call()
            passes += 1
            await asyncio.sleep(0)
        return passes

    assert asyncio.run(passes_for_five_turns(0)) == 5
    assert asyncio.run(passes_for_five_turns(1)) > 10


WAITS_FOR_ITS_COPY = """
import atexit, os, time
from pathlib import Path
import kuhnbot

class Bot(kuhnbot.Strategy):
    def confidence(self, turn):
        return 1

@atexit.register
def save():
    Path(f"ending-{os.getpid()}").touch()
    while len(list(Path().glob("ending-*"))) < 2:
        time.sleep(0.01)
    Path(f"saved-{os.getpid()}").touch()
"""


def test_the_copies_of_a_bot_file_save_their_work_at_the_same_time_when_the_server_stops():
    with hosting(bot=str(write("bot.py", WAITS_FOR_ITS_COPY))):  # It opens one for each deck.
        pass
    assert len(list(Path().glob("saved-*"))) == 2


def test_a_port_in_use_is_an_error():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        process = start("serve", "--port", taken.getsockname()[1])
        assert "Cannot listen" in process.communicate(timeout=60)[1]
    assert process.returncode == 1


@pytest.mark.slow
def test_serve_and_play_work_together(kuhnbot, monkeypatch):
    process = start("serve", "--port", 0, "--players", 2, "--bank", 3)
    try:
        monkeypatch.setenv(
            "KUHNBOT_GLOBAL_SERVER", process.stdout.readline().split()[2].rstrip(".")
        )
        write("token_key.txt", process.stdout.readline())
        guest = process.stdout.readline().removeprefix("Test player token: ").strip()
        assert "Ada" in kuhnbot("play --global --rename Ada\x1b[2J").out
        assert kuhnbot("play --global --rename", "x" * 128).fails_with("refused", code=1)
        game = kuhnbot("play --global --create --cards 4").out.strip()
        flags = f"play --global --play {game} --cards 4 --bank 3 --json"
        other = start(*flags.split(), "--token", guest)
        ours, theirs = kuhnbot(flags).json[0], json.loads(other.communicate(timeout=60)[0])
        assert {ours["result"], theirs["result"]} == {"WIN", "DEFEAT"}
        assert ours["bank"] + theirs["bank"] == 6
        assert "Ada?[2J" in process.stdout.readline()
        waiting = start("play", "--global")
        next(line for line in waiting.stderr if "Waiting" in line)
    finally:
        interrupt(process)
    assert process.wait(60) == 130
    assert (process.stderr.read(), waiting.wait(60)) == ("Interrupted.\n", 1)
    log = next(Path("logs/server").iterdir()).read_text()
    assert json.loads(log.splitlines()[1])["hands"] == ours["hands"]
    assert guest not in log


def test_a_bots_prior_file_is_opened_once_for_all_its_matches():
    prior = Path(shutil.copy(field_path("textbook", THREE), "prior.json"))
    with hosting(bot=f"adaptive:prior={prior}", bank=1) as server:
        prior.unlink()
        together([Client(player, "bot") for player in server.players], "Close")
    assert [type(event) for event in server.events] == [MatchSummary] * 4
