"""`kuhnbot review` sums up what was played, and reads what it can of a damaged log."""

import json
import re
from io import FileIO
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from kuhnbot import Policy, Rules
from kuhnbot.policy import tabulate
from kuhnbot.solver.sequences import grid_of
from kuhnbot.support.journal import Journal
from tests.helpers import (
    DATA,
    THREE,
    TOKEN,
    field_policy,
    interrupt,
    log_entries,
    modules_after,
    start,
    write,
    write_agent,
)
from tests.scripted import CLOSE, HAND, MATCH, START, WIN, fall_silent, message, scripted_server
from tests.served import hosting

RELEASED = (DATA / "version-1" / "log.jsonl").read_text()


def of_another_run(log, number):
    """The same log with another time of starting, so that it is no mere copy."""
    return log.replace('"started": "', f'"started": "{number}')


@pytest.mark.slow
def test_the_record_the_noise_and_the_opponent(kuhnbot):
    played = kuhnbot(
        "play --json --games 25 --strategy random --bot top-card --noise 0.4 --seed 1"
    ).json
    (summary,) = kuhnbot("review --json --export seen.json").json
    assert summary["matches"] == 25
    assert summary["wins"] == sum(match["result"] == "WIN" for match in played)
    assert summary["hands"] == sum(match["hands"] for match in played)
    assert (summary["reader_accuracy"], summary["noise"]) == (1, pytest.approx(0.4, abs=0.02))
    truth = grid_of(field_policy("top-card", THREE).table)
    error = np.abs(grid_of(Policy.load("seen.json").table) - truth)
    assert error[:3].mean() < 0.05
    assert kuhnbot("arena adaptive:prior=seen.json seen.json --matches 4 --workers 1").code == 0
    assert "Noise on practice: about 0.40" in kuhnbot("review").out


def test_misread_cards_are_drawn_and_saved(kuhnbot):
    kuhnbot("play --games 2 --strategy always-call --bot always-call --noise 1 --seed 1")
    wrong = sum(hand["card"] != hand["reading"]["rank"] for hand in log_entries("hand"))
    assert kuhnbot("review --json --misreads wrong").json[0]["misreads"] == wrong > 3
    assert [Image.open(path).size for path in Path("wrong").iterdir()] == [(32, 32)] * wrong
    assert kuhnbot("review --show").out.count("read as") == wrong


def test_a_replay_shows_the_lines_that_play_did(kuhnbot):
    played = kuhnbot("play --games 2 --seed 1").out.split("\n\n")[2].splitlines()[:-1]
    assert kuhnbot("review --match 2 --plot bank.png").out.splitlines()[2:-2] == played
    assert Image.open("bank.png").width > 300
    assert kuhnbot("review --match 3").fails_with("no match 3")


def test_torn_unfinished_and_foreign_files_are_skipped_with_a_warning(kuhnbot):
    kuhnbot("play --games 2 --seed 1")
    text = next(Path("logs").iterdir()).read_text()
    write("logs/torn.jsonl", of_another_run(text, 1)[:-20])
    write("logs/newer.jsonl", text.replace('"version": 1', '"version": 2'))
    odd = of_another_run(text, 2).replace('"seat": 1', '"seat": [3]', 1)
    write("logs/odd.jsonl", odd + "[]\n")
    Path("logs/binary.jsonl").write_bytes(bytes(range(256)))
    write("logs/empty.jsonl", "")
    huge = text.replace('"outcome": ', '"outcome": Infinity, "was": ', 1)
    write("logs/huge.jsonl", huge.replace('"server": "practice"', '"server": [1]'))
    ran = kuhnbot("review --json logs logs/../logs/odd.jsonl")
    assert ran.json[0]["matches"] == 7
    for words in ("torn or damaged", "unfinished", "version 2", "odd.jsonl", "binary", "empty"):
        assert words in ran.err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_log_that_powershell_or_notepad_saved_again_gives_the_same_review(kuhnbot, encoding):
    Path("saved.jsonl").write_text(RELEASED, encoding, newline="\r\n")
    expected = kuhnbot("review --json", write("clean.jsonl", RELEASED)).json
    assert kuhnbot("review --json saved.jsonl").json == expected


def test_play_prints_the_keys_that_it_logs_for_a_match(kuhnbot):
    (printed,), (logged,) = kuhnbot("play --json").json, log_entries("match")
    assert logged == {"type": "match", "match": 1, **printed}


def test_wrong_input_is_named(kuhnbot):
    assert kuhnbot("review").fails_with("Play a match first")
    assert kuhnbot("review nowhere").fails_with("nowhere")
    for cards in "34":
        kuhnbot("play --cards", cards)
    assert kuhnbot("review --export both.json").fails_with("both decks")
    assert kuhnbot("review --export four.json --cards 4 --json").json[0]["matches"] == 1


def test_a_disk_that_fills_and_recovers_loses_no_line(monkeypatch):
    class FileOnASmallDisk(FileIO):
        room = 1000

        def write(self, data):
            if not FileOnASmallDisk.room:
                raise OSError(28, "No space left on device")
            written = super().write(data[: FileOnASmallDisk.room])
            FileOnASmallDisk.room -= written
            return written

    monkeypatch.setattr("kuhnbot.support.journal.FileIO", FileOnASmallDisk)
    warnings = []
    journal = Journal(Path("logs"), {}, warnings.append)
    FileOnASmallDisk.room = 10
    journal.write({"number": 1})
    journal.write({"number": 2})
    assert not journal.is_complete
    FileOnASmallDisk.room = 1000
    journal.close()
    assert len(warnings) == 1
    assert [json.loads(line).get("number") for line in journal.path.open()] == [None, 1, 2]


def test_a_flood_of_junk_is_one_warning_and_the_matches_around_it_count(kuhnbot):
    header, rest = RELEASED.split("\n", 1)
    ran = kuhnbot("review --json", write("log", f"{header}\n" + "junk\n" * 200_000 + rest))
    assert ran.json[0]["matches"] == 2
    assert ran.err == "Warning: Skipped 200,000 torn or damaged lines (from line 2) in log.\n"
    ran = kuhnbot("review --json", write("log", RELEASED + "junk\n" * 300_000 + rest))
    assert ran.json[0]["matches"] == 2
    assert "over 250,000 lines are damaged" in ran.err


def test_a_folder_of_junk_takes_a_few_lines_and_is_refused_if_it_holds_no_match(kuhnbot):
    for number in range(50):
        write(f"logs/{number}.jsonl", "[" * 2000)
    ran = kuhnbot("review")
    assert ran.fails_with("49 more", "No finished match")
    assert len(ran.err.splitlines()) == 1
    write("logs/good.jsonl", RELEASED)
    assert len(kuhnbot("review").err.splitlines()) == 9


@pytest.mark.parametrize("key", ["outcome", "bank", "hand"])
@pytest.mark.parametrize("number", ["9" * 400, "1e308"], ids=["digits", "float"])
def test_a_hand_with_an_absurd_number_is_left_out_of_the_plot(kuhnbot, key, number):
    write("log", RELEASED.replace(f'"{key}": ', f'"{key}": {number}, "was": ', 1))
    ran = kuhnbot("review log --match 1 --plot bank.svg --json")
    assert [hand["hand"] for hand in ran.json[0]["replay"]] == list(range(2, 9))
    assert "1 torn or damaged line (line 2)" in ran.err


def test_what_follows_a_damaged_header_is_not_credited_to_the_run_before(kuhnbot):
    damaged = of_another_run(RELEASED, 2).replace('"cards": 4', '"cards": 9')
    write("log", RELEASED + "\ufeff" + of_another_run(RELEASED, 1) + damaged)
    assert kuhnbot("review log --json").json[0]["matches"] == 4


def test_wins_by_forfeit_are_counted_apart(kuhnbot):
    left = [START, *HAND, message("OpponentDisconnected", available_actions=["WAIT"]), WIN]
    smaller_bank = [START, *HAND, WIN]
    with scripted_server([*MATCH, CLOSE], [*smaller_bank, CLOSE], [*left, CLOSE]) as server:
        for _ in range(3):
            kuhnbot(f"play --strategy always-call --token {TOKEN} --server {server.address}")
    logged = [match["server_bank_seems_smaller"] for match in log_entries("match")]
    assert logged == [False, True, False]
    (summary,) = kuhnbot("review --json").json
    assert [summary[key] for key in ("wins", "wins_by_forfeit", "defeats_by_forfeit")] == [3, 1, 0]
    (record,) = summary["records"]
    assert (record["matches"], record["played_out"]["matches"]) == (3, 2)
    assert re.search(r"always-call +3 +2 of 2 .* 1 of 1\n", kuhnbot("review").out)
    assert "WIN, by forfeit" in kuhnbot("review --match -1 --plot bank.svg").out
    assert "Match 3: won by forfeit after 1 hand" in Path("bank.svg").read_text()


@pytest.mark.parametrize(
    ("keys", "forfeits"),
    [
        ({"errors": []}, 1),
        ({"errors": ["The server's starting bank seems smaller than ours. Set --bank."]}, 0),
        ({"errors": ["The same warning in other words."], "server_bank_seems_smaller": True}, 0),
        ({"errors": [], "server_bank_seems_smaller": False}, 1),
    ],
)
def test_a_smaller_bank_is_known_by_its_key_or_by_an_old_logs_warning(kuhnbot, keys, forfeits):
    header, *entries = map(json.loads, RELEASED.splitlines())
    match = next(entry for entry in entries if entry["type"] == "match")
    match.update(keys, result="WIN", bank=header["starting_bank"] + 1)
    write("log", f"{json.dumps(header)}\n{json.dumps(match)}\n")
    (summary,) = kuhnbot("review log --json").json
    assert (summary["wins"], summary["wins_by_forfeit"]) == (1, forfeits)


@pytest.mark.slow
def test_a_match_decided_by_lot_is_no_forfeit(kuhnbot):
    bets_and_folds = tabulate(THREE.deck, lambda spot, rank: not spot.facing_a_bet)
    Policy(THREE.deck, bets_and_folds).save("endless.json")
    kuhnbot("play --strategy endless.json --bot endless.json --bank 2 --seed 1")
    (summary,) = kuhnbot("review --json").json
    assert (summary["wins_by_forfeit"], summary["defeats_by_forfeit"]) == (0, 0)
    assert summary["records"][0]["played_out"]["matches"] == 1
    assert ", by lot" in kuhnbot("review --match 1 --plot bank.svg").out
    assert "by lot after 800 hands" in Path("bank.svg").read_text()


@pytest.mark.parametrize(("past_the_limit", "forfeits"), [(-1, 1), (0, 0), (1, 1)])
def test_a_released_log_shows_a_lot_by_its_number_of_hands(kuhnbot, past_the_limit, forfeits):
    header, *entries = map(json.loads, RELEASED.splitlines())
    match = next(entry for entry in entries if entry["type"] == "match")
    rules = Rules(THREE.deck, header["starting_bank"])
    match.update(result="WIN", bank=rules.bank, hands=rules.hand_limit + past_the_limit)
    write("log", f"{json.dumps(header)}\n{json.dumps(match)}\n")
    (summary,) = kuhnbot("review log --json").json
    assert (summary["wins"], summary["wins_by_forfeit"]) == (1, forfeits)


def test_a_percentage_needs_ten_decisions_behind_it(kuhnbot):
    few = kuhnbot("review", write("few", RELEASED)).out.partition("Opponents")[2]
    assert "%" not in few
    assert "too few to tell" in few
    runs = "".join(of_another_run(RELEASED, number) for number in range(8))
    many = kuhnbot("review", write("many", runs)).out.partition("Opponents")[2]
    shown = [int(decisions) for decisions in re.findall(r"% \((\d+)\)", many)]
    hidden = [int(decisions) for decisions in re.findall(r"- \((\d+)\)", many)]
    assert max(hidden) < 10 <= min(shown)


def test_practice_and_each_server_have_their_own_results_and_opponents(kuhnbot):
    kuhnbot("play --games 12 --strategy random --bot always-bet --seed 1")
    addresses = []
    for bot in ("top-card", "always-call"):
        with hosting(bot=bot, seed=1) as server:
            where = f"--server {server.address} --token {server.tokens[0]}"
            kuhnbot("play --play bot --games 4 --strategy always-call --seed 1", where)
        addresses.append(str(server.address))
        if bot == "top-card":
            (summary,) = kuhnbot("review --json --export rivals.json").json
    matches = {record["server"]: record["matches"] for record in summary["records"]}
    assert matches == {"practice": 12, addresses[0]: 4}
    tables = {entry["server"]: entry["table"] for entry in summary["opponents_by_server"]}
    assert tables["practice"]["open"]["J"] > 0.8 > 0.2 > tables[addresses[0]]["open"]["J"]
    assert Policy.load("rivals.json").table == tables[addresses[0]] == summary["opponents"]["3"]
    assert kuhnbot("review --export two.json").fails_with("--server", *addresses)
    assert kuhnbot("review --export two.json --json --server", addresses[1]).json[0]["matches"] == 4


def test_a_servers_bot_is_kept_apart_from_the_teams_on_that_server(kuhnbot):
    logs = {}
    for game, bot in (("random", "top-card"), ("bot", "always-bet")):
        kuhnbot(f"play --games 6 --strategy always-call --bot {bot} --seed 1")
        (log,) = Path("logs").iterdir()
        header, *entries = log.read_text().splitlines()
        header = json.dumps(json.loads(header) | {"server": "class:50051", "game": game})
        logs[game] = write(f"{game}.jsonl", "\n".join([header, *entries, ""]))
        log.unlink()
    (alone,) = kuhnbot("review --json", logs["random"]).json
    (both,) = kuhnbot("review --json --export rivals.json", *logs.values()).json
    records = [(record["servers_bot"], record["matches"]) for record in both["records"]]
    assert records == [(False, 6), (True, 6)]
    assert Policy.load("rivals.json").table == both["opponents"]["3"] == alone["opponents"]["3"]
    assert "Opponents on class:50051 (its bot)" in kuhnbot("review", *logs.values()).out


def test_localhost_and_its_number_are_one_server(kuhnbot):
    with hosting(bank=1) as server:
        addresses = [f"{host}:{server.address.port}" for host in ("localhost", "127.0.0.1")]
        for address in addresses:
            kuhnbot(f"play --play bot --server {address} --token {server.tokens[0]}")
    for choice in ("", *(f"--server {address}" for address in addresses)):
        (record,) = kuhnbot("review --json --export rivals.json", choice).json[0]["records"]
        assert (record["server"], record["matches"]) == (addresses[0], 2)


def test_a_match_that_we_left_is_lost_by_forfeit(kuhnbot):
    with scripted_server([START, *HAND, fall_silent]) as server:
        process = start("play", "--token", TOKEN, "--server", server.address)
        next(line for line in process.stdout if "+2" in line)
        interrupt(process)
        process.communicate(timeout=60)
    # These very words are in the logs of earlier releases too.
    assert log_entries("match")[0]["errors"] == ["The player left the match."]
    (summary,) = kuhnbot("review --json").json
    assert [summary[key] for key in ("matches", "wins", "defeats_by_forfeit")] == [1, 0, 1]


def test_review_does_not_wait_for_the_libraries_that_read_cards():
    imported = modules_after("import kuhnbot.cli.display.review_view")
    assert imported.isdisjoint({"scipy", "ai_edge_litert"})


def test_a_match_in_a_second_copy_of_its_log_counts_once(kuhnbot):
    kuhnbot("play --games 3 --seed 1")
    (before,), text = kuhnbot("review --json").json, next(Path("logs").iterdir()).read_text()
    first_match = text[: text.index("\n", text.index('"type": "match"')) + 1]
    write("logs/a (conflicted copy).jsonl", first_match)
    Path("logs/z copy.jsonl").write_text(text, encoding="utf-16", newline="\r\n")
    assert kuhnbot("review --json").json == [before]
    write("logs/later.jsonl", of_another_run(text, 1))
    assert kuhnbot("review --json").json[0]["matches"] == 6


def test_the_networks_own_accuracy_stands_beside_that_with_the_second_opinion(kuhnbot):
    kuhnbot("play --games 8 --strategy always-call --bot always-call --noise 0.95 --seed 1")
    (summary,) = kuhnbot("review --json").json
    assert summary["network_accuracy"] < 0.85 < summary["reader_accuracy"]
    assert "Without the second opinion: " in kuhnbot("review").out


@pytest.mark.slow
def test_each_reader_has_its_own_accuracy(kuhnbot):
    write_agent("agent.py", "def on_image(self, image): return 'A'")
    kuhnbot("play --strategy always-call --bot always-bet")
    kuhnbot("play --agent agent.py --bot always-bet")
    (summary,) = kuhnbot("review --json").json
    assert summary["accuracy_by_reader"] == {"shipped": 1, "agent.py": 0}
    assert re.search(r"Card reader: 0 of \d+ .* by agent.py", kuhnbot("review").out)
