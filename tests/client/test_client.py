"""The client over a real loopback stream: recordings, the protocol's traps, and failing bots."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Event, Thread

import grpc
import numpy as np
import pytest
from PIL import Image, ImageDraw

from kuhnbot.client import connection
from kuhnbot.client.timeouts import Timeouts
from kuhnbot.data_sets.drawing import add_noise, font
from kuhnbot.model.reader import CardReader
from tests.helpers import (
    GAME_ID,
    TOKEN,
    interrupt,
    log_entries,
    start,
    write,
    write_agent,
    write_strategy,
)
from tests.scripted import (
    CLOSE,
    FACING_BET,
    HAND,
    MATCH,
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
    recording,
    script_of,
    scripted_server,
)


@pytest.fixture
def play(kuhnbot):
    def run(*scripts, flags="", game="bot", token=TOKEN):
        with scripted_server(*scripts) as server:
            ran = kuhnbot(
                f"play --json --server {server.address} --play {game}", flags, "--token", token
            )
        ran.server = server
        ran.results = [json.loads(line)["result"] for line in ran.out.splitlines()]
        return ran

    return run


@pytest.fixture
def short_wait_for_close(monkeypatch):
    monkeypatch.setattr("kuhnbot.cli.play.Timeouts", partial(Timeouts, close=0.2))


def pause(seconds):
    return lambda context: time.sleep(seconds)


@pytest.mark.parametrize(
    ("name", "results"),
    [
        ("bot_3cards_defeat", ["DEFEAT"]),
        ("bot_4cards_win", ["WIN"]),
        ("2022_match_a", None),
        ("2022_match_b", None),
        ("revealed_cards", None),
        ("zero_delay_negative_bank", None),
        ("invalid_opponent", ["WIN"]),
        ("opponent_disconnects", ["WIN"]),
        ("tournament_champion", ["WIN", "WIN"]),
        ("tournament_first_round_loser", ["DEFEAT"]),
        ("tournament_timeout_victim", ["UNFINISHED"]),
        ("tournament_timeout_staller_advances", ["UNFINISHED", "DEFEAT"]),
        ("late_round_recovered_with_wait", ["DEFEAT"]),
    ],
)
def test_recordings_replay(play, name, results):
    lines = recording(name)
    metadata, received = lines[0]["metadata"], [line["recv"] for line in lines if "recv" in line]
    ran = play(
        script_of(lines), flags=f"--cards {metadata['game_type']}", game=metadata["coordinator_id"]
    )

    def shape(actions):
        return ["a move" if action in MOVES else action for action in actions]

    assert ran.code == 0
    assert ran.results == (results or [r["game_result"] for r in received if "game_result" in r])
    assert shape(ran.server.heard) == shape(line["send"] for line in lines if "send" in line)
    offers = [r["available_actions"] for r in received if len(r.get("available_actions", [])) == 2]
    assert all(move in offer for move, offer in zip(ran.server.moves, offers, strict=True))
    outcomes = [r["round_evaluation"] for r in received if r["event"] == "RoundResult"]
    assert [hand["outcome"] for hand in log_entries("hand")] == outcomes
    shown = [hand for hand in log_entries("hand") if hand["card"] and hand["image"]]
    assert all(hand["reading"]["rank"] == hand["card"] for hand in shown)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("unknown_token", "does not know this token"),
        ("unknown_game_id", "no game with this id"),
        ("wrong_card_count", "--cards"),
        ("malformed_game_id", "not a valid UUID"),
        ("finished_game_id", "already finished"),
        ("room_full", "already started"),
        ("same_token_twice", "has already joined"),
        ("nobody_joins_private", "Not enough players"),
        ("server_killed", "was lost"),
    ],
)
def test_refusals_are_put_plainly_and_logged(play, name, words):
    assert play(script_of(recording(name)), game=GAME_ID).fails_with(words, code=1)
    assert words in log_entries("error")[0]["message"]


def test_a_late_deal_is_waited_for_and_not_read(play):
    ran = play([START, FACING_BET, deal("J", seat=1), WON_TWO, *HAND * 2, WIN, CLOSE])
    assert ran.server.heard[:3] == ["CONNECT", "ROUND", "WAIT"]
    assert ran.server.heard[3] in ("FOLD", "CALL")
    first, second, _ = log_entries("hand")
    assert (first["seat"], first["image"], first["reading"]) == (2, None, None)
    assert second["reading"]["rank"] == "K"


def test_a_timeout_ends_the_match_with_no_winner(play):
    ran = play(script_of(recording("timeout_waiting_player")), game=GAME_ID)
    assert ran.fails_with("silent for too long", code=1)
    assert ran.results == ["UNFINISHED"]


def test_an_opponent_who_left_cannot_hang_us(play):
    script = script_of(recording("hang_after_opponent_left_at_carddeal"))
    ran = play(script, flags="--silence-limit 0.5")
    assert ran.fails_with("silent", code=1)
    assert ran.results == ["UNFINISHED"]
    assert len(log_entries("hand")) == 1


def test_a_deal_after_the_result_changes_nothing(play):
    ran = play([*MATCH, deal(), CLOSE])
    assert [(match["result"], match["hands"]) for match in ran.json] == [("WIN", 3)]


@pytest.mark.slow
def test_a_knock_out_resets_the_banks_and_outwaits_the_silence_limit(play):
    script = [*MATCH, pause(1.3), START, pause(0.6), *HAND * 3, WIN, CLOSE]
    ran = play(script, flags="--silence-limit 0.3", game=GAME_ID)
    assert [match["bank"] for match in ran.json] == [11, 11]
    assert "Waiting" in ran.err
    assert "Staying" in ran.err


def test_a_loser_stays_until_close(play, short_wait_for_close):
    still_there = []
    lost = message("GameResult", game_result="DEFEAT")
    script = [START, lost, pause(1), lambda call: still_there.append(call.is_active()), CLOSE]
    assert play(script, game=GAME_ID).code == 0
    assert still_there == [True]


def test_the_token_is_sent_in_lower_case_and_never_shown(play):
    other = "0f8fad5b-d9cb-469f-a165-70867728950e"
    ran = play([START, error(f"\x1b[2J'{TOKEN}' {other.upper()}")], token=TOKEN.upper())
    assert ran.server.metadata[0]["token"] == TOKEN
    everything = (ran.out + ran.err + str(log_entries())).lower()
    assert ran.fails_with("<hidden>", code=1)
    assert not any(secret in everything for secret in (TOKEN, other, "\x1b"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "first",
    [
        script_of(recording("random_ghost_opponent")),
        [error("Not enough players to start the game.")],
        [error("Coordinator waiting room is full.")],
    ],
)
def test_random_queues_again(play, first):
    ran = play(first, [*MATCH, CLOSE], game="random")
    assert (ran.code, ran.results) == (0, ["WIN"])


def test_a_broken_stream_is_not_retried(play):
    broken = [START, *HAND, abort(grpc.StatusCode.UNAVAILABLE, "gone")]
    ran = play(broken, [*MATCH, CLOSE], game="random")
    assert ran.fails_with("was lost", code=1)
    assert (ran.results, len(ran.server.metadata)) == (["UNFINISHED"], 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "game", "words"),
    [
        ([fall_silent], "random", "Gave up waiting for an opponent"),
        ([START, fall_silent], GAME_ID, "The opponent may have left"),
        ([*MATCH, fall_silent], GAME_ID, "Gave up waiting for the next match"),
    ],
)
def test_every_wait_has_an_end(play, script, game, words):
    ran = play(script, flags="--wait 0.6 --silence-limit 0.2", game=game)
    assert ran.fails_with(words, code=1)


def test_chatter_counts_as_silence(play):
    chatter = [message("NextAction", available_actions=["WAIT"]), pause(0.05)] * 1000
    assert play([START, *chatter], flags="--silence-limit 0.4").fails_with("silent", code=1)


@pytest.mark.parametrize("ending", [[], [error("late")]])
def test_a_result_stands_without_a_close(play, ending):
    ran = play([*MATCH, *ending])
    assert (ran.code, ran.results) == (0, ["WIN"])


def test_a_close_that_never_comes_is_not_waited_for(play, short_wait_for_close):
    outwaited = Event()

    def send_no_close(call):
        if not fall_silent(call):
            outwaited.set()

    ran = play([*MATCH, send_no_close])
    assert (ran.code, ran.results, outwaited.is_set()) == (0, ["WIN"], False)


def test_one_abandoned_match_does_not_stop_the_others(play):
    timed_out = [START, error("There was no message from player for more than 5 sec.")]
    ran = play(timed_out, [*MATCH, CLOSE], flags="--games 2")
    assert (ran.code, ran.results) == (1, ["UNFINISHED", "WIN"])
    assert "silent for too long" in log_entries("match")[0]["errors"][0]
    assert log_entries("error")[0]["message"].startswith("The server ended the match")


def test_an_error_result_without_a_close_is_not_waited_out(play, short_wait_for_close):
    ran = play([START, *HAND, message("GameResult", game_result="ERROR"), fall_silent])
    assert ran.json[0]["errors"] == ["The server reported: the result 'ERROR'"]
    assert ran.results == ["UNFINISHED"]


def test_a_result_before_any_start_counts(play):
    left = message("OpponentDisconnected", available_actions=["WAIT"])
    assert play([left, WIN, CLOSE]).results == ["WIN"]


@pytest.mark.slow
def test_a_strategy_that_is_stuck_for_good_plays_the_next_match(play, monkeypatch):
    monkeypatch.setattr("kuhnbot.players.process_player.SECONDS_UNTIL_STUCK", 2)
    write_strategy("bot.py", "return time.sleep(1000 * (turn.card == 'Q')) or 1")
    first, second = ([START, deal(rank), FACING_BET, WON_TWO, WIN, CLOSE] for rank in "QJ")
    ran = play(first, second, flags="--strategy bot.py --games 2 --move-limit 1 --bank 2")
    assert ran.server.moves == ["FOLD", "CALL"]
    assert "bot.py hung: it did not answer" in ran.err


@pytest.mark.slow
def test_a_connection_that_dies_in_silence_is_noticed_by_its_pings(kuhnbot, monkeypatch):
    for name, value in connection._OPTIONS.items():
        if name.endswith("timeout_ms") or name == "grpc.keepalive_time_ms":
            monkeypatch.setitem(connection._OPTIONS, name, value // 100)
    is_dead = Event()

    def relay(source, sink):
        with suppress(OSError):
            while (data := source.recv(65536)) and not is_dead.is_set():
                sink.sendall(data)

    def connect(proxy, address):
        ends[:] = proxy.accept()[0], socket.create_connection(address.split(":"))
        for pair in (ends, ends[::-1]):
            Thread(target=relay, args=pair, daemon=True).start()

    ends, script = [], [lambda call: is_dead.set(), fall_silent]
    with scripted_server(script) as server, socket.create_server(("127.0.0.1", 0)) as proxy:
        Thread(target=connect, args=[proxy, server.address], daemon=True).start()
        ran = kuhnbot(f"play --token {TOKEN} --wait 30 --server 127.0.0.1:{proxy.getsockname()[1]}")
        for end in ends:
            end.close()
    assert ran.fails_with("was lost", code=1)


def test_unknown_events_and_fields_are_tolerated(play):
    extended = type(WIN).FromString(WIN.SerializeToString() + b"\xa2\x06\x03new")
    assert play([START, message(99), *HAND * 3, extended, CLOSE]).results == ["WIN"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("return 1 / 0", "exceptions"),
        ("raise SystemExit", "exceptions"),
        ("raise BaseException", "exceptions"),
        ("return 'BET'", "illegal_moves"),
        ("return float('nan')", "illegal_moves"),
        ("time.sleep(1000)", "late_moves"),
    ],
)
def test_a_failing_strategy_gets_a_safe_move(play, monkeypatch, body, kind):
    # At the end, `play` waits this long for a bot that still sleeps. The match takes three seconds.
    monkeypatch.setattr("kuhnbot.players.process_player.SECONDS_UNTIL_STUCK", 6)
    write_strategy("bot.py", body)
    checks = message("RoundResult", inf_set=".KJ.CHECK.CHECK", round_evaluation=1)
    script = [START, *HAND, deal(seat=1), OPEN, checks, WIN, CLOSE]
    ran = play(script, flags="--strategy bot.py --move-limit 0.5")
    assert ran.server.moves == ["CALL", "CHECK"]
    assert ran.json[0][kind] == 2
    assert [bool(hand["errors"]) for hand in log_entries("hand")] == [True, True]
    assert ("Traceback" in ran.err) == (kind == "exceptions")


def test_a_failing_reader_leaves_the_card_unknown(play, monkeypatch):
    calls, read = [], CardReader.__call__

    def fail_after_one_card(self, features):
        calls.append(features)
        return read(self, features) if len(calls) <= 2 else 1 / 0

    monkeypatch.setattr(CardReader, "__call__", fail_after_one_card)
    assert play([*MATCH, CLOSE]).json[0]["exceptions"] == 2
    assert [bool(hand["reading"]) for hand in log_entries("hand")] == [True, False, False]


@pytest.mark.parametrize(
    "image", [b"", bytes(1000), bytes(range(99)), b"\xff" * 1024, bytes(5_000_000)], ids=len
)
def test_an_empty_odd_or_blank_image_is_an_unknown_card(play, image):
    # Wine can cut a large write short, which aborts a gRPC sender. The client still gets it whole.
    def compress(context):
        context.set_compression(grpc.Compression.Gzip)

    ran = play([compress, START, deal(card_image=image), FACING_BET, WON_TWO, WIN, CLOSE])
    assert len(ran.server.moves) == 1
    assert log_entries("hand")[0]["reading"] is None


def card_of_side(rank, side):
    """A card as the course's server draws it when its image size is changed."""
    image, face = Image.new("L", (side, side), 255), font("DejaVuSans", side - 6)
    left, top, right, bottom = face.getbbox(rank)
    place = (side - right + left) / 2, (side - bottom + top) / 2 - 4
    ImageDraw.Draw(image).text(place, rank, 0, face)
    pixels = np.asarray(image.rotate(10, fillcolor=255))
    return add_noise(pixels, 0.15, np.random.default_rng(0)).tobytes()


@pytest.mark.parametrize("side", [24, 48, 64, 128])
def test_a_card_of_another_size_is_read_and_logged(play, kuhnbot, side):
    hands = [[deal(card_image=card_of_side(rank, side)), FACING_BET, WON_TWO] for rank in "JQK"]
    play([START, *hands[0], *hands[1], *hands[2], WIN, CLOSE])
    assert [hand["reading"]["rank"] for hand in log_entries("hand")] == ["J", "Q", "K"]
    assert kuhnbot("review --json").json[0]["hands"] == 3


def test_an_agent_gets_a_card_of_another_size_as_it_came(play):
    pixels = card_of_side("K", 48)
    write_agent("agent.py", "def on_image(self, image): image.save('seen.png')")
    play(
        [START, deal(card_image=pixels), FACING_BET, WON_TWO, WIN, CLOSE], flags="--agent agent.py"
    )
    with Image.open("seen.png") as seen:
        assert (seen.size, seen.tobytes()) == ((48, 48), pixels)


def test_a_revealed_rank_beats_the_image(play):
    script = [START, deal("J", card_rank="K"), FACING_BET, WON_TWO, WIN, CLOSE]
    assert play(script, flags="--strategy top-card").server.moves == ["CALL"]


def test_an_unwritable_log_folder_costs_no_move(play):
    write("taken", "a file")
    ran = play([*MATCH, CLOSE], flags="--log-dir taken/logs")
    assert ran.results == ["WIN"]
    assert ran.err.count("Cannot write the log") == 1


def test_no_server_is_a_plain_error_and_a_slow_one_is_waited_for(kuhnbot, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = f"play --json --token {TOKEN} --server 127.0.0.1:{port}"
    with monkeypatch.context() as impatient:
        impatient.setattr(connection, "START_WAIT", 0.3)
        assert kuhnbot(command).fails_with("No server answers", code=1)

    def start_late():
        time.sleep(1)
        with scripted_server([*MATCH, CLOSE], port=port) as server:
            while "CONFIRM_END_GAME" not in server.heard:
                time.sleep(0.05)

    Thread(target=start_late, daemon=True).start()
    assert kuhnbot(command).json[0]["result"] == "WIN"


def test_a_proxy_setting_and_a_closed_pipe_cost_no_move():
    proxy = dict.fromkeys(("http_proxy", "https_proxy", "grpc_proxy"), "http://127.0.0.1:9")
    with scripted_server([*MATCH, CLOSE]) as server:
        flags = f"--token {TOKEN} --server {server.address}".split()
        process = start("play", *flags, env=os.environ | proxy | {"no_proxy": "", "NO_PROXY": ""})
        process.stdout.close()
        assert process.wait(60) == 0, process.stderr.read()
    assert log_entries("match")[0]["result"] == "WIN"


def test_ctrl_c_leaves_a_whole_log():
    with scripted_server([START, *HAND, fall_silent]) as server:
        process = start("play", "--token", TOKEN, "--server", server.address)
        next(line for line in process.stdout if "+2" in line)
        interrupt(process)
        assert process.wait(60) == 130
    assert [entry.get("type") for entry in log_entries()] == [None, "hand", "match"]
    assert "Traceback" not in process.stderr.read()
    assert next(Path("logs").iterdir()).read_text().endswith("\n")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C cannot end a blocked write there")
def test_ctrl_c_works_and_the_log_is_whole_when_nobody_reads_the_output():
    played = Event()
    script = [START, *HAND * 300, lambda call: played.set(), fall_silent]
    with scripted_server(script) as server:
        flags = f"--token {TOKEN} --server {server.address} --show --bank 999".split()
        process = start("play", *flags, stderr=subprocess.STDOUT)
        assert played.wait(60)
        time.sleep(1)
        interrupt(process)
        assert process.wait(30) == 130
    assert len(log_entries("hand")) == 300


@pytest.mark.parametrize("hands", [2, 5], ids=["smaller", "larger"])
def test_play_stops_after_a_match_that_shows_another_bank(play, hands):
    ran = play(*[[START, *HAND * hands, WIN, CLOSE]] * 3, flags="--games 3")
    assert ran.fails_with("bank is not 5", "--bank")
    assert ran.results == ["WIN"]


def test_the_address_of_web_pages_is_called_no_game_server(kuhnbot, monkeypatch):
    monkeypatch.setattr(connection, "START_WAIT", 0.3)
    with ThreadingHTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as pages:
        Thread(target=pages.serve_forever, args=[0.01], daemon=True).start()
        ran = kuhnbot(f"play --token {TOKEN} --server 127.0.0.1:{pages.server_port}")
        pages.shutdown()
    assert ran.fails_with("is no game server", code=1)


@pytest.mark.slow
@pytest.mark.parametrize("prints", ["print('x' * 200_000)", "os.write(1, b'x' * 200_000)"])
def test_a_bot_that_prints_loses_no_move_while_nobody_reads_the_output(prints):
    write_agent("agent.py", f"def on_image(self, image): {prints}")
    is_over = Event()
    with scripted_server([*MATCH, lambda context: is_over.set(), CLOSE]) as server:
        flags = f"--agent agent.py --token {TOKEN} --server {server.address} --play bot --json"
        process = start("play", *flags.split())
        assert is_over.wait(60)
        out, err = process.communicate(timeout=60)
    assert (server.moves, json.loads(out)["late_moves"]) == (["CALL"] * 3, 0)
    assert err.count("x") >= 600_000
