"""`evaluate --model team/model.py` scores a team's own reader."""

from itertools import count
from pathlib import Path

import pytest
from PIL import Image

from kuhnbot.model.sample_sizes import team_images_per_point
from tests.helpers import write

ALWAYS_THE_SAME = """
def load_model():
    print("loading")
    return open("weights.txt").read()

def identify(image, model):
    assert (image.mode, image.size) == ("L", (32, 32))
    return {}
"""

THREE_CARDS = """
from kuhnbot import model as shipped

def load_model():
    return shipped.CardReader("shipped")

def identify(image, model):
    return (shipped.identify(image, model) or "J").replace("A", "K")
"""
LOCAL = "--noise 0.15 --rotation 15"


def team(answer="model"):
    write("team/weights.txt", "K")
    return write("team/model.py", ALWAYS_THE_SAME.format(answer))


def test_it_is_scored_beside_the_shipped_reader(kuhnbot):
    (result,) = kuhnbot("evaluate --count 15 --seed 1 --plot p.png --json --model", team()).json
    assert (result["accuracy"], result["shipped_accuracy"]) == (1 / 3, 1)
    assert result["confusion"]["J"]["K"] == 5
    assert Image.open("p.png").width > 500


@pytest.mark.slow
def test_a_reader_that_never_answers_ace_is_scored_on_three_cards_first(kuhnbot):
    command = f"evaluate --count 24 --seed 1 {LOCAL} --model {write('three.py', THREE_CARDS)}"
    (result,) = kuhnbot(command, "--json").json
    assert (result["cards"], result["accuracy"], result["with_aces"]["accuracy"]) == (3, 1, 0.75)
    assert "With aces too, as with --cards 4: 75.00%" in kuhnbot(command).out
    team, _ = kuhnbot(command, "--model shipped --json").json
    assert (team["cards"], team["with_aces"]["accuracy"]) == (3, 0.75)
    (result,) = kuhnbot(command, "--cards 4 --json").json
    assert (result["cards"], result["accuracy"]) == (4, 0.75)
    assert (result["without_aces"]["images"], result["without_aces"]["accuracy"]) == (18, 1)
    shown = kuhnbot(command, "--cards 4").out
    assert "never answers A" in shown
    assert "On J, Q and K: 100.00%" in shown
    assert "local server" not in shown
    (result,) = kuhnbot(command, "--cards 3 --json").json
    assert (result["cards"], result["images"], result["accuracy"]) == (3, 24, 1)
    assert not result.keys() & {"without_aces", "local_server"}


@pytest.mark.slow
def test_it_is_also_scored_on_a_local_servers_cards(kuhnbot):
    ran = kuhnbot(
        "evaluate --count 24 --seed 1 --noise 1 --json --model", write("three.py", THREE_CARDS)
    )
    (result,) = ran.json
    local = result["local_server"]
    assert result["accuracy"] < 0.5
    assert (local["cards"], local["images"], local["accuracy"]) == (3, 24, 1)
    assert "local server's cards 100%  24 of 24 images" in ran.err


@pytest.mark.parametrize("answer", ["'A'", "None"])
def test_a_reader_that_answers_ace_or_nothing_is_not_taken_for_a_three_card_one(kuhnbot, answer):
    (result,) = kuhnbot("evaluate --cards 4 --count 8 --seed 1 --json --model", team(answer)).json
    assert "without_aces" not in result
    assert result["local_server"]["cards"] == 4


@pytest.mark.parametrize(("seconds", "images"), [(0, 100), (0.02, 100), (0.05, 48), (5, 12)])
def test_the_plots_images_go_by_the_readers_pace(seconds, images):
    assert team_images_per_point(seconds, points=11) == images


@pytest.mark.slow
@pytest.mark.parametrize(("flags", "images"), [("", 12), ("--count 16", 16)])
def test_a_slow_readers_plot_has_fewer_images_and_shows_progress(
    kuhnbot, monkeypatch, flags, images
):
    clock = count()  # Each answer seems to take a second.
    monkeypatch.setattr("kuhnbot.model.scoring.perf_counter", lambda: next(clock))
    ran = kuhnbot("evaluate --seed 1 --plot p.png", LOCAL, flags, "--model", team())
    assert f"{images} new images at each noise level" in ran.err
    assert "Plotting 100%" in ran.err


@pytest.mark.parametrize(
    ("answer", "words"),
    [("1 / 0", "ZeroDivision"), ("2", "not a rank"), ("['Q', 'K']", "not a rank")],
)
def test_a_fault_is_shown_and_counts_as_no_card(kuhnbot, answer, words):
    ran = kuhnbot("evaluate --count 3 --json --model", team(answer))
    assert ran.json[0]["confusion"]["Q"]["none"] == 1
    assert words in ran.err
    assert "move" not in ran.err


def test_a_reader_that_cannot_load_or_crashes_is_named(kuhnbot):
    crashes = team("__import__('os')._exit(3)")
    assert kuhnbot("evaluate --model", crashes).fails_with("ended with code 3", code=1)
    Path("team/weights.txt").unlink()
    assert kuhnbot("evaluate --model", crashes).fails_with("weights.txt", "missing")
    assert kuhnbot("evaluate --model", write("empty.py", "")).fails_with("must define load_model()")


@pytest.mark.parametrize("given", ["net.keras", "net.h5", "saved"])
def test_a_model_from_elsewhere_points_here_and_names_no_other_file(kuhnbot, given):
    for name in ("net.keras", "net.h5", "net.tflite", "saved/saved_model.pb"):
        write(name, "theirs")
    ran = kuhnbot("evaluate --model", given)
    assert ran.fails_with(f"{given} is not", "--model FILE.py")
    assert "tflite" not in ran.err
