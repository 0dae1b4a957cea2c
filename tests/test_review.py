import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from kuhnbot import Policy
from kuhnbot.records.journal import Journal
from kuhnbot.solver.sequences import grid_of
from tests.helpers import THREE, field_policy, log_entries, write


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
    write("logs/torn.jsonl", text[:-20])
    write("logs/newer.jsonl", text.replace('"version": 1', '"version": 2'))
    write("logs/odd.jsonl", text.replace('"seat": 1', '"seat": [3]', 1) + "[]\n")
    Path("logs/binary.jsonl").write_bytes(bytes(range(256)))
    write("logs/empty.jsonl", "")
    huge = text.replace('"outcome": ', '"outcome": Infinity, "was": ', 1)
    write("logs/huge.jsonl", huge.replace('"server": "practice"', '"server": [1]'))
    ran = kuhnbot("review --json logs logs/../logs/odd.jsonl")
    assert ran.json[0]["matches"] == 7
    for words in ("torn or damaged", "unfinished", "version 2", "odd.jsonl", "binary", "empty"):
        assert words in ran.err


def test_wrong_input_is_named(kuhnbot):
    assert kuhnbot("review").fails_with("Play a match first")
    assert kuhnbot("review nowhere").fails_with("nowhere")
    for cards in "34":
        kuhnbot("play --cards", cards)
    assert kuhnbot("review --export both.json").fails_with("both decks")
    assert kuhnbot("review --export four.json --cards 4 --json").json[0]["matches"] == 1


def test_a_disk_that_fills_and_recovers_loses_no_line():
    class Disk:
        room = 10

        def write(self, data):
            if not self.room:
                raise OSError(28, "No space left on device")
            written = file.write(data[: self.room])
            self.room -= written
            return written

    warnings = []
    journal = Journal(Path("logs"), {}, warnings.append)
    file, journal._file = journal._file, Disk()
    journal.write({"number": 1})
    journal.write({"number": 2})
    journal._file = file
    journal.close()
    assert len(warnings) == 1
    assert [json.loads(line).get("number") for line in journal.path.open()] == [None, 1, 2]
