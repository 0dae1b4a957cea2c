"""A contest finishes through restarts and lost connections, with no command typed again."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import grpc
import pytest

from kuhnbot.client.connection import Connection
from kuhnbot.client.typed_settings import parse_address
from kuhnbot.server import controls
from kuhnbot.server.settings import ContestPlan
from tests.helpers import THREE, log_entries
from tests.proxy import Proxy
from tests.served import Client, Visitor, eventually, hosting, move_the_clock, together

PATIENT = {"bank": 2, "move_timeout": 60}


def league(teams, matches, wait=60):
    return ContestPlan(teams, THREE.deck, wait, matches)


def play(kuhnbot, server, address, flags=""):
    where = f"--server {address} --token {server.tokens[0]} --play {server.contest_id}"
    return kuhnbot(f"play --json --bank 2 --strategy always-bet {where} {flags}")


@pytest.mark.slow
def test_play_rejoins_after_a_cut_and_after_a_restart_and_keeps_one_log(kuhnbot, tmp_path):
    with ThreadPoolExecutor() as pool, closing(Proxy(None)) as proxy:
        with hosting(2, "class.db", contest=league(2, 4), **PATIENT) as server:
            proxy.server_port, game = server.address.port, server.contest_id
            playing = pool.submit(play, kuhnbot, server, proxy.address)
            other = Client(server.players[1], game)
            other.until("CardDeal")
            proxy.cut()
            other.send("AVAILABLE_ACTIONS")
            assert other.until("GameResult").game_result == "WIN"
            other.send("CONFIRM_END_GAME")
            other.until("CardDeal")
        with hosting(2, "class.db", contest=league(2, 4), **PATIENT) as server:
            proxy.server_port = server.address.port
            Client(server.players[1], game).until("Close")
            ran = playing.result()
    rows = {row["name"]: row for row in server.events[-1].standings}
    assert (rows["Player 1"]["matches"], rows["Player 1"]["forfeits"]) == (4, 1)
    results = [match["result"] for match in ran.json]
    assert (len(results), results.count("WIN")) == (5, rows["Player 1"]["wins"])
    assert ran.err.count("Trying to rejoin") == 2
    assert "all its matches were played" in ran.err
    assert len(list(tmp_path.glob("logs/*.jsonl"))) == 1
    assert len(log_entries("match")) == 5


@pytest.mark.slow
def test_play_gives_up_rejoining_when_its_wait_is_over(kuhnbot):
    with ThreadPoolExecutor() as pool:
        with hosting(2, contest=league(2, 4), **PATIENT) as server:
            playing = pool.submit(play, kuhnbot, server, server.address, "--wait 2")
            eventually(lambda: server.lobby.organisers[server.contest_id].present)
        assert playing.result().fails_with("Gave up rejoining", "--wait", code=1)


def test_play_does_not_rejoin_after_a_refusal(kuhnbot):
    with ThreadPoolExecutor() as pool, hosting(2, web=True, contest=league(2, 4), bank=2) as server:
        playing = pool.submit(play, kuhnbot, server, server.address)
        eventually(lambda: server.lobby.organisers[server.contest_id].present)
        Visitor(server.links.public, server.links.teacher).post("/teams/1/disable")
        ran = playing.result()
    assert ran.fails_with("disabled", code=1)
    assert "rejoin" not in ran.err


@pytest.mark.parametrize("matches", [None, 1])
def test_a_teams_newer_stream_takes_the_seat_of_its_waiting_one(matches):
    with hosting(2, contest=ContestPlan(2, THREE.deck, 60, matches), **PATIENT) as server:
        game = server.contest_id
        stale = Client(server.players[0], game)
        eventually(lambda: server.lobby.organisers[game].present)
        newer = Client(server.players[0], game)
        assert "newer stream" in stale.until("Error").error
        together([newer, Client(server.players[1], game)], "Close")
    assert server.events[0].forfeit is None


def test_a_knock_out_team_on_a_bye_may_drop_and_return():
    with hosting(3, contest=ContestPlan(3, THREE.deck), **PATIENT) as server:
        game = server.contest_id
        clients = [Client(player, game) for player in server.players]
        on_a_bye = eventually(lambda: server.store.contests[game].entrants)[1]
        clients[on_a_bye.id - 1].call.cancel()
        eventually(lambda: server.lobby.organisers[game].absent)
        clients[on_a_bye.id - 1] = Client(server.players[on_a_bye.id - 1], game)
        together(clients, "Close")
    assert [match.forfeit for match in server.events[:2]] == [None, None]


def test_after_a_restart_a_league_waits_for_its_test_players_again():
    with hosting(2, "class.db", contest=league(2, 1, wait=None), **PATIENT) as server:
        together([Client(player, server.contest_id) for player in server.players], "CardDeal")
    with hosting(2, "class.db", contest=league(2, 1, wait=None), **PATIENT) as server:
        game = server.contest_id
        first = Client(server.players[0], game)
        assert 30 < eventually(lambda: server.lobby.organisers[game].seconds_left) <= 60
        together([first, Client(server.players[1], game)], "Close")
    assert server.events[-1].unplayed == 0


@pytest.mark.slow
def test_a_team_that_waited_in_vain_is_told_why_the_league_ended():
    with hosting(2, contest=league(2, 3, wait=2), **PATIENT) as server:
        staying, leaving = (Client(player, server.contest_id) for player in server.players)
        together([staying, leaving], "CardDeal")
        leaving.call.cancel()
        staying.send("AVAILABLE_ACTIONS")
        why = staying.until("Close").error
        with pytest.raises(grpc.RpcError, match="2 of its matches unplayed"):
            Client(server.players[1], server.contest_id).until("GameStart")
    assert "did not come back in time" in why


def test_start_on_a_knock_out_with_absent_teams_says_who_would_forfeit_and_asks():
    plan = ContestPlan(2, THREE.deck)
    with hosting(2, "class.db", contest=plan, **PATIENT) as server:
        together([Client(player, server.contest_id) for player in server.players], "CardDeal")
    with hosting(2, "class.db", contest=plan, web=True, **PATIENT) as server:
        game, teacher = server.contest_id, Visitor(server.links.public, server.links.teacher)
        back = Client(server.players[0], game)
        eventually(lambda: server.lobby.organisers[game].present)
        assert "Go on without Player 2?" in teacher.post(f"/contests/{game}/start")
        assert server.store.scoreboards[game].matches == 0
        teacher.post(f"/contests/{game}/start", may_forfeit=2)
        assert "Player 1 has won" in back.until("Close").error
        assert "did not come back after the server was restarted" in teacher.get("/matches/1")


def second_round_of_six(server):
    """Play the first round of a knock-out of six, while the two teams with a bye leave.

    Returns the organiser, each team's client, and the teams that have won a match.
    """
    organiser = server.lobby.organisers[server.contest_id]
    joined = [Client(player, server.contest_id) for player in server.players]
    draw = eventually(lambda: organiser.contest.entrants)
    clients = {team: joined[team.id - 1] for team in draw}
    for team in draw[2:4]:
        clients[team].call.cancel()
    eventually(lambda: len(organiser.absent) == 2)
    playing = [clients[team] for team in draw[:2] + draw[4:]]
    together(playing, "GameResult")
    for client in playing:
        client.send("CONFIRM_END_GAME")
    # The waits begin only when the winners have confirmed their results.
    eventually(lambda: len(organiser.awaited_teams) == 2 and not organiser._in_play)
    return organiser, clients, [box.winner for box in organiser.rounds[0][:2]]


def test_each_team_of_a_knock_out_gets_its_own_time_to_come_back():
    with hosting(6, contest=ContestPlan(6, THREE.deck), **PATIENT) as server:
        organiser, clients, (late, staying) = second_round_of_six(server)
        server.run(move_the_clock(45))
        clients[late].call.cancel()
        eventually(lambda: late in organiser.awaited_teams)
        server.run(move_the_clock(20))
        assert clients[staying].until("GameResult").game_result == "WIN"
        assert organiser.awaited_teams == [late]


def test_a_knock_out_that_has_lost_every_team_waits_for_the_first_to_come_back():
    with hosting(6, contest=ContestPlan(6, THREE.deck), **PATIENT) as server:
        organiser, clients, winners = second_round_of_six(server)
        for team in winners:
            clients[team].call.cancel()
        awaited = eventually(lambda: not organiser.present and organiser.awaited_teams)
        server.run(move_the_clock(100))
        together([Client(server.players[t.id - 1], server.contest_id) for t in awaited], "Close")
    assert [match.forfeit for match in server.events[:-1]] == [None] * 5


@pytest.mark.parametrize("seed", range(4))
def test_in_a_knock_out_a_disabled_team_does_not_beat_an_absent_one(seed):
    with hosting(6, contest=ContestPlan(6, THREE.deck), seed=seed, **PATIENT) as server:
        organiser, clients, (disabled, staying) = second_round_of_six(server)
        server.run(controls.set_disabled(server, disabled, True))
        server.run(move_the_clock(70))
        assert clients[staying].until("GameResult").game_result == "WIN"
        assert eventually(lambda: organiser.rounds[1][0].match).loser == disabled.id


def test_a_second_copy_that_is_stopped_again_leaves_the_first_in_the_league():
    with hosting(2, contest=league(2, 3), **PATIENT) as server:
        game, team = server.contest_id, server.accounts.teams[0]
        clients = [Client(player, game) for player in server.players]
        together(clients, "CardDeal")
        second_copy = Client(server.players[0], game)
        present = server.lobby.organisers[game].present
        seat = eventually(lambda: not present[team].inbox and present[team])
        second_copy.call.cancel()
        eventually(lambda: seat.has_left)
        for client in clients:
            client.send("AVAILABLE_ACTIONS")
        together(clients, "Close")
    assert [len(client.results) for client in clients] == [3, 3]


@pytest.mark.parametrize("failure", ["sleep", "stalled network", "cut network"])
def test_a_final_that_fails_through_the_server_or_its_network_is_played_again(failure):
    with (
        hosting(2, contest=ContestPlan(2, THREE.deck), **PATIENT) as server,
        closing(Proxy(server.address.port)) as proxy,
        ExitStack() as stack,
    ):
        game, address = server.contest_id, parse_address(proxy.address, "the proxy")
        links = [stack.enter_context(Connection(address, t)) for t in server.tokens]
        together(clients := [Client(link, game) for link in links], "CardDeal")
        if failure == "sleep":  # One team's link does not survive it.
            server.run(move_the_clock(35))
            eventually(lambda: server.referee.clock.last_slept >= 0)
            clients[0].call.cancel()
        elif failure == "stalled network":
            proxy.go_silent()
            server.referee.clock.now += 100
        else:
            proxy.cut()
        eventually(lambda: server.events)
        proxy.cut()
        eventually(lambda: not server.lobby.organisers[game].present)
        together([Client(player, game) for player in server.players], "Close")
    called_off, final, _ = server.events
    assert ("must be played again" in called_off, final.forfeit) == (True, None)


def test_a_team_that_stalls_while_the_other_answers_forfeits_the_final():
    with hosting(2, contest=ContestPlan(2, THREE.deck), bank=2, move_timeout=1) as server:
        _, answering = (Client(player, server.contest_id) for player in server.players)
        assert answering.until("GameResult").game_result == "WIN"
    assert (server.events[0].loser, server.events[0].forfeit) == ("Player 1", "stalled")


@pytest.mark.slow
@pytest.mark.parametrize("button", ["token", "disable"])
def test_a_match_that_the_teachers_button_cuts_short_is_played_again(button):
    with hosting(2, contest=league(2, 2), web=True, **PATIENT) as server:
        game, teacher = server.contest_id, Visitor(server.links.public, server.links.teacher)
        together(clients := [Client(player, game) for player in server.players], "GameResult")
        for client in clients:
            client.send("CONFIRM_END_GAME")
        together(clients, "CardDeal")
        teacher.post(f"/teams/1/{button}")
        teacher.post("/teams/1/enable")
        with Connection(server.address, server.tokens[0]) as connection:
            together([Client(connection, game), clients[1]], "Close")
        rows = teacher.standings(f"/contests/{game}").values()
    assert [(row["matches"], row["forfeits"]) for row in rows] == [(2, 0), (2, 0)]


@pytest.mark.slow
def test_play_says_why_it_waits_and_goes_on_after_a_match_that_is_called_off(kuhnbot):
    with ThreadPoolExecutor() as pool, hosting(2, contest=league(2, 1), **PATIENT) as server:
        game, other = server.contest_id, server.accounts.teams[1]
        playing = pool.submit(play, kuhnbot, server, server.address)
        eventually(lambda: server.lobby.organisers[game].present)
        time.sleep(2)  # A shorter wait is not worth a word.
        Client(server.players[1], game).until("CardDeal")
        server.run(controls.replace_token(server, other))
        with Connection(server.address, other.token) as connection:
            Client(connection, game).until("Close")
        ran = playing.result()
    assert "when all 2 seats are taken" in ran.err
    assert [match["result"] == "UNFINISHED" for match in ran.json] == [True, False]
