"""kuhnbot's own server tells `play` its rules, and `play` gives advice that fits its server."""

import os
import socket
import time
from threading import Thread

import grpc
import pytest

from kuhnbot import Deck
from kuhnbot.client import connection
from kuhnbot.client.connection import Connection
from kuhnbot.server.settings import ContestPlan
from tests.helpers import FOUR, GAME_ID, TOKEN, log_entries, start
from tests.scripted import HAND, START, abort, recording, script_of, scripted_server
from tests.served import hosting


def where(server):
    return f"--server {server.address} --token {server.tokens[0]}"


@pytest.mark.slow
@pytest.mark.parametrize("cards", [3, 4])
@pytest.mark.parametrize("bank", [3, 7, 20])
def test_match_nash_plays_the_policy_that_solve_gives_for_the_servers_rules(kuhnbot, bank, cards):
    kuhnbot(f"solve --bank {bank} --cards {cards} --out nash.json")
    played = {}
    for strategy in ("match-nash", "nash.json"):
        with hosting(bank=bank, decks=(Deck.of(cards),), seed=1, reveal_cards=True) as server:
            flags = f"--play bot --games 3 --seed 1 --json --strategy {strategy}"
            played[strategy] = kuhnbot("play", where(server), flags).json
    assert all(match["bank"] <= 0 or match["bank"] >= 2 * bank for match in played["nash.json"])
    assert not any(match["errors"] for match in played["match-nash"])
    moves = [hand["moves"] for hand in log_entries("hand")]
    assert moves[: len(moves) // 2] == moves[len(moves) // 2 :]
    assert (log_entries()[0]["starting_bank"], log_entries()[0]["cards"]) == (bank, cards)


def test_a_typed_value_that_disagrees_with_the_server_is_refused_before_play(kuhnbot):
    with hosting(bank=7, contest=ContestPlan(2, FOUR.deck)) as server:
        command = f"play {where(server)} --play {server.contest_id}"
        assert kuhnbot(command, "--bank 5").fails_with("bank is 7, not 5")
        assert kuhnbot(command, "--cards 3").fails_with("has 4 cards, not 3")
    assert (server.events, log_entries()) == ([], [])


@pytest.mark.slow
def test_a_player_who_is_alone_is_told_how_to_play_the_bot(kuhnbot):
    with hosting() as server:
        ran = kuhnbot("play --wait 2", where(server))
    assert "against the next player who is waiting" in ran.out
    assert ran.fails_with("add --play bot", code=1)


@pytest.mark.slow
def test_a_question_that_times_out_is_asked_again(monkeypatch):
    async def stall():
        time.sleep(1.5)

    monkeypatch.setattr(connection, "_CALL_TIMEOUT", 0.3)
    warnings = []
    with (
        hosting(contest=ContestPlan(2, FOUR.deck)) as server,
        Connection(server.address, server.tokens[0]) as player,
    ):
        Thread(target=server.run, args=[stall()]).start()
        time.sleep(0.2)
        answer = player.ask_about(server.contest_id, 60, warnings.append)
    assert (answer.is_a_contest, answer.terms[:3]) == (True, ("knock-out", 5, 4))
    assert "Asking again" in warnings[0]


def test_a_token_in_the_place_of_the_game_id_is_neither_printed_nor_logged(kuhnbot):
    with (
        hosting(contest=ContestPlan(2, FOUR.deck)) as ours,
        scripted_server(script_of(recording("unknown_token"))) as course,
    ):
        token = ours.tokens[0]
        for address in (ours.address, course.address):
            ran = kuhnbot(f"play --server {address} --token {ours.contest_id} --play {token}")
            assert ran.fails_with("swapped", code=1)
            assert token not in ran.out + ran.err + str(log_entries())


def test_the_advice_fits_a_server_that_cannot_take_a_player_back(kuhnbot):
    cut = [START, *HAND, abort(grpc.StatusCode.UNAVAILABLE, "Socket closed")]
    with scripted_server(script_of(recording("same_token_twice")), cut) as server:
        command = f"play --server {server.address} --token {TOKEN} --play {GAME_ID}"
        assert kuhnbot(command).fails_with("holds the old seat for up to 100 s", code=1)
        assert kuhnbot(command).fails_with("Ask for a new game id", code=1)


@pytest.mark.slow
def test_a_proxy_that_refuses_is_named_without_its_password():
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        proxy = f"127.0.0.1:{refusing.getsockname()[1]}"
        clean = {name: text for name, text in os.environ.items() if "proxy" not in name.lower()}
        environment = clean | {"http_proxy": f"http://me:secret@{proxy}"}
        process = start("play", "--server", "poker.invalid", "--token", TOKEN, env=environment)
        _, printed = process.communicate(timeout=60)
    assert f"through the proxy {proxy} (http_proxy)" in printed
    assert ("no_proxy=poker.invalid" in printed, "secret" in printed) == (True, False)


def test_people_see_no_bank_below_zero_and_logs_keep_the_protocols_numbers(kuhnbot):
    shown = kuhnbot("play --bank 1 --strategy always-bet --bot always-bet --games 6 --seed 1").out
    assert {match["bank"] for match in log_entries("match")} == {-1, 3}
    assert {line.split()[-1] for line in shown.splitlines() if "you " in line} == {"2:0", "0:2"}
    assert "DEFEAT after 1 hand, with 0 chips" in shown
