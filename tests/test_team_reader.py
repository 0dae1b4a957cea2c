"""`evaluate --model team/model.py` scores a team's own reader."""

from pathlib import Path

import pytest
from PIL import Image

from tests.helpers import write

ALWAYS_THE_SAME = """
def load_model():
    print("loading")
    return open("weights.txt").read()

def identify(image, model):
    assert (image.mode, image.size) == ("L", (32, 32))
    return {}
"""


def team(answer="model"):
    write("team/weights.txt", "K")
    return write("team/model.py", ALWAYS_THE_SAME.format(answer))


def test_it_is_scored_beside_the_shipped_reader(kuhnbot):
    (result,) = kuhnbot("evaluate --count 20 --seed 1 --plot p.png --json --model", team()).json
    assert (result["accuracy"], result["shipped_accuracy"]) == (0.25, 1)
    assert result["confusion"]["J"]["K"] == 5
    assert Image.open("p.png").width > 500


@pytest.mark.parametrize(("answer", "words"), [("1 / 0", "ZeroDivision"), ("2", "not a rank")])
def test_a_fault_is_shown_and_counts_as_no_card(kuhnbot, answer, words):
    ran = kuhnbot("evaluate --count 4 --json --model", team(answer))
    assert ran.json[0]["confusion"]["Q"]["none"] == 1
    assert words in ran.err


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
