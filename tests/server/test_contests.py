import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import combinations, pairwise

import grpc
import pytest

from kuhnbot.client.connection import Connection
from kuhnbot.protocol import game_pb2 as messages
from kuhnbot.protocol.address import Address
from kuhnbot.server.events import Bracket, LeagueStandings, MatchSummary
from kuhnbot.server.settings import ContestPlan
from tests.helpers import THREE, start, write
from tests.served import Client, Visitor, eventually, hosting, together


def league(teams, matches, wait=60):
    return ContestPlan(teams, THREE.deck, wait, matches)


def join(server, players=None):
    return [Client(player, server.contest_id) for player in players or server.players]


def test_in_a_league_every_pair_plays_with_the_first_seat_alternating():
    with hosting(db="class.db", contest=league(4, 3), bank=2) as server:
        clients = join(server)
        together(clients, "Close")
        matches = server.store.of_contest(server.store.contests[server.contest_id])
        for pair in combinations(range(1, 5), 2):
            theirs = [match for match in matches if {match.winner, match.loser} == set(pair)]
            openers = [server.store.hands(match.id)[0].opener for match in theirs]
            assert [a != b for a, b in pairwise(openers)] == [True, True]
    assert isinstance(table := server.events[-1], LeagueStandings)
    assert {row["name"]: (row["matches"], row["wins"]) for row in table.standings} == {
        f"Player {number}": (9, client.results.count("WIN"))
        for number, client in enumerate(clients, start=1)
    }


@pytest.mark.slow
@pytest.mark.parametrize("hangs", [False, True])
def test_a_team_that_drops_out_forfeits_one_match_and_may_rejoin(hangs):
    with hosting(players=2, contest=league(2, 3), bank=2, move_timeout=1.5) as server:
        dropped, other = join(server)
        together([dropped, other], "CardDeal")
        if not hangs:
            dropped.call.cancel()
        other.send("AVAILABLE_ACTIONS")
        other.until("GameResult")
        other.send("CONFIRM_END_GAME")
        assert [team.id for team in server.lobby.organisers[server.contest_id].ready] == [2]
        (again,) = join(server, server.players[:1])
        together([again, other], "Close")
    rows = {row["name"]: row for row in server.events[-1].standings}
    assert (len(again.results), len(other.results)) == (2, 3)
    assert (rows["Player 1"]["forfeits"], rows["Player 2"]["forfeits"]) == (1, 0)


@pytest.mark.slow
def test_a_league_ends_without_a_team_that_stays_away_and_can_be_reopened():
    with hosting(players=3, contest=league(3, 2, wait=1), bank=1, web=True) as server:
        gone, *others = join(server)
        with ThreadPoolExecutor() as pool:
            pool.submit(together, others, "Close")
            gone.until("GameStart")
            gone.call.cancel()
        teacher = Visitor(server.links.public, server.links.teacher)
        assert teacher.standings()["Player 1"]["matches"] == 1
        teacher.post(f"/contests/{server.contest_id}/reopen")
        together(join(server), "Close")
        assert [row["matches"] for row in teacher.standings().values()] == [4, 4, 4]


def test_a_league_with_free_seats_waits_for_latecomers():
    with hosting(players=3, contest=league(3, 1), bank=1, web=True) as server:
        contest = server.lobby.organisers[server.contest_id]
        early = join(server, server.players[:2])
        eventually(lambda: len(contest.present) == 2)
        Visitor(server.links.public, server.links.teacher).post(
            f"/contests/{server.contest_id}/start"
        )
        together(early, "GameResult")
        for client in early:
            client.send("CONFIRM_END_GAME")
        together([*early, *join(server, server.players[2:])], "Close")
    assert [row["matches"] for row in server.events[-1].standings] == [2, 2, 2]


@pytest.mark.slow
def test_a_league_that_was_played_out_stays_open_for_a_latecomer_once_it_is_reopened():
    with hosting(players=3, contest=league(3, 1, wait=1), bank=1, web=True) as server:
        together(join(server, server.players[:2]), "Close")
        teacher = Visitor(server.links.public, server.links.teacher)
        teacher.post(f"/contests/{server.contest_id}/reopen")
        organiser = server.lobby.organisers[server.contest_id]
        old_teams = join(server, server.players[:2])
        eventually(lambda: len(organiser.present) == 2)
        assert (organiser.contest.is_over, organiser.seconds_left) == (False, None)
        together([*old_teams, *join(server, server.players[2:])], "Close")
        assert [row["matches"] for row in teacher.standings().values()] == [2, 2, 2]


def test_a_league_that_is_finished_early_says_so_to_the_players_and_in_its_table():
    with hosting(players=2, contest=league(2, 3), move_timeout=60, web=True) as server:
        together(clients := join(server), "GameStart")
        teacher = Visitor(server.links.public, server.links.teacher)
        assert "3 matches unplayed" in teacher.post(f"/contests/{server.contest_id}/finish")
        assert ["counts for nobody" in m.error for m in together(clients, "Close")] == [True] * 2
        assert eventually(lambda: server.events)[-1].unplayed == 3


def test_play_does_not_fail_when_the_teacher_finishes_the_league_during_its_match(kuhnbot):
    with (
        hosting(players=2, contest=league(2, 3), move_timeout=60, web=True) as server,
        ThreadPoolExecutor() as pool,
    ):

        def finish_during_the_match():
            together(join(server, server.players[1:]), "GameStart")
            teacher = Visitor(server.links.public, server.links.teacher)
            teacher.post(f"/contests/{server.contest_id}/finish")

        finishing = pool.submit(finish_during_the_match)
        flags = f"--server {server.address} --token {server.tokens[0]}"
        played = kuhnbot(f"play --json --play {server.contest_id}", flags)
        finishing.result()
    assert (played.code, [match["result"] for match in played.json]) == (0, ["UNFINISHED"])
    assert "The teacher has ended this league" in played.err


def test_a_restart_with_another_bank_does_not_change_a_league_half_way(kuhnbot):
    with hosting(2, "class.db", contest=league(2, 3), bank=1) as server:
        together(join(server), "GameResult")
    assert kuhnbot("serve --port 0 --db class.db").fails_with("'League 1'", "--bank 1")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["agent", "strategy"])
def test_a_bot_that_is_slow_to_build_loses_no_move_in_a_league(kuhnbot, kind):
    base, method = {
        "agent": ("PokerAgent", "make_action(self, s, r): return min(r.get_available_actions())"),
        "strategy": ("Bot(kuhnbot.Strategy)", "confidence(self, turn): return 1"),
    }[kind]
    slow = "def __init__(self): time.sleep(0.7)"
    write("bot.py", f"import kuhnbot, time\nclass {base}:\n {slow}\n def {method}")
    with (
        hosting(players=2, contest=league(2, 5), bank=1) as server,
        ThreadPoolExecutor() as pool,
    ):
        pool.submit(together, join(server, server.players[1:]), "Close")
        flags = f"--server {server.address} --token {server.tokens[0]} --move-limit 0.5"
        played = kuhnbot(f"play --json --bank 1 --{kind} bot.py --play {server.contest_id}", flags)
    assert [match["late_moves"] for match in played.json] == [0] * 5


def test_a_knock_out_goes_on_after_a_restart_and_the_match_cut_short_is_no_forfeit():
    plan = ContestPlan(3, THREE.deck)
    with hosting(players=3, db="class.db", contest=plan, move_timeout=60) as first:
        clients, contest = join(first), first.store.contests[first.contest_id]
        draw = [account.id - 1 for account in eventually(lambda: contest.entrants)]
        opening = [clients[draw[0]], clients[draw[2]]]
        together(opening, "GameResult")
        for client in opening:
            client.send("CONFIRM_END_GAME")
        clients[draw[1]].until("GameStart")
    with hosting(players=3, db="class.db", contest=plan) as second:
        assert second.contest_id == first.contest_id
        clients = join(second)
        together(clients, "Close")
    assert sorted(len(client.results) for client in clients) == [0, 1, 1]
    (bracket,) = [news for news in second.events if isinstance(news, Bracket)]
    assert bracket.rounds == [first.events, [second.events[0]]]
    assert second.events[0].forfeit is None
    with hosting(players=3, db="class.db", contest=plan) as third:
        assert third.contest_id != first.contest_id


def test_whoever_does_not_come_back_to_a_knock_out_forfeits_after_the_wait():
    with hosting(2, "class.db", contest=ContestPlan(2, THREE.deck)) as server:
        together(join(server), "GameStart")
    with hosting(2, "class.db", contest=ContestPlan(2, THREE.deck, wait=0.2)) as server:
        join(server, server.players[:1])[0].until("Close")
    assert server.events[0] == MatchSummary(
        server.contest_id, 3, "Player 1", "Player 2", (5, 5), 0, "left"
    )


@pytest.mark.slow
def test_a_league_finishes_through_two_kills_with_the_results_that_were_told():
    def attend(client):
        with suppress(grpc.RpcError):
            client.until("Close")

    def has_seen_the_last_hand(client):
        last_match = client.received[len(client.events) - client.events[::-1].index("GameStart") :]
        is_told = any(message.event == messages.GameResult for message in last_match)
        return not is_told and abs(sum(message.round_evaluation for message in last_match)) >= 2

    flags = "serve --port 0 --web 0 --db class.db --players 6 --league 6 --matches 4 --bank 2"
    ids, wins, told, untold = set(), Counter(), Counter(), Counter()
    for results_until_the_kill in (8, 8, None):
        with start(*flags.split(), "--move-timeout", 60, "--json") as process:
            try:
                started = json.loads(process.stdout.readline())
                ids.add(game := started["tournament_id"])
                address = Address("127.0.0.1", int(started["address"].rpartition(":")[2]))
                players = [Connection(address, token).__enter__() for token in started["tokens"]]
                clients = [Client(player, game) for player in players]
                with ThreadPoolExecutor(6) as pool:
                    attended = pool.map(attend, clients)
                    if results_until_the_kill:
                        for _ in range(results_until_the_kill):
                            process.stdout.readline()
                    else:
                        while json.loads(process.stdout.readline())["type"] != "league":
                            pass
                        list(attended)
                        standings = Visitor(started["web"]).standings(f"/contests/{game}")
                    process.kill()
            finally:
                process.kill()
        for number, (player, client) in enumerate(zip(players, clients, strict=True), start=1):
            player.__exit__()
            told[number] += len(client.results)
            wins[number] += client.results.count("WIN")
            # A result is stored first, so a kill can fall between that and the telling.
            untold[number] += "GameStart" in client.events and has_seen_the_last_hand(client)
    assert len(ids) == 1
    for number in range(1, 7):
        row = standings[f"Player {number}"]
        assert (row["matches"], row["forfeits"]) == (20, 0)
        assert 0 <= row["wins"] - wins[number] <= 20 - told[number] <= untold[number]
