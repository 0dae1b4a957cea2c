"""Finding the card in a picture, or saying that there is none."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from kuhnbot import data_sets
from kuhnbot.agent import PokerAgent
from kuhnbot.data_sets.pictures.search import find_card
from kuhnbot.data_sets.samples import CardStyle
from kuhnbot.game import RANKS
from kuhnbot.model import identify
from tests.helpers import card
from tests.pictures import WITH_A_CARD, WITHOUT_A_CARD, screenshot


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.slow
@pytest.mark.parametrize("kind", WITH_A_CARD)
def test_the_card_in_a_picture_is_read(reader, rng, kind):
    assert tuple(identify(WITH_A_CARD[kind](rank, rng), reader) for rank in RANKS) == RANKS


@pytest.mark.parametrize("kind", WITHOUT_A_CARD)
def test_a_picture_without_a_card_gets_no_rank(reader, rng, kind):
    assert [reader.read(WITHOUT_A_CARD[kind](rng)) for _ in range(3)] == [None] * 3


@pytest.mark.parametrize(
    "convert",
    [
        ImageOps.invert,
        lambda image: Image.fromarray(np.asarray(image).astype(np.uint16) * 16),
        lambda image: Image.merge("LA", [Image.new("L", image.size, 255), ImageOps.invert(image)]),
        lambda image: ImageOps.expand(image.resize((96, 96), Image.Resampling.NEAREST), 70, 60),
    ],
    ids=["white on black", "12 bits", "white on clear", "on a dark page"],
)
def test_a_lossless_picture_gives_back_the_cards_own_pixels(convert):
    assert np.array_equal(find_card(convert(Image.fromarray(card("K")))), card("K"))


@pytest.mark.parametrize("noise", [0, 0.15, 0.7, 0.95])
def test_a_servers_image_is_taken_as_it_is(rng, noise):
    for pixels in CardStyle((noise, noise)).sample(100, rng).cards:
        assert np.array_equal(find_card(Image.fromarray(pixels)), pixels)


def test_a_letter_in_a_thin_pen_is_read(reader):
    page = Image.new("L", (400, 400), 200)
    for stroke in ([(100, 320), (190, 70), (290, 320)], [(130, 235), (260, 230)]):
        ImageDraw.Draw(page).line(stroke, fill=50, width=3)
    assert identify(page, reader) == "A"


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (1, 9000), (9000, 20)])
def test_a_sliver_is_no_card(rng, size):
    assert find_card(Image.fromarray(rng.integers(2, size=size, dtype=np.uint8) * 255)) is None


def test_an_agent_never_searches_its_image(reader):
    agent, gradient = PokerAgent("4", reader=reader), Image.linear_gradient("L").resize((32, 32))
    agent.on_image(gradient)
    assert agent.reading is not None
    assert reader.read(gradient) is None


def test_the_commands_find_cards_and_a_data_set_keeps_every_image(kuhnbot, rng):
    data_sets.save_without_generate(screenshot("K", rng), "K_1", "cards")
    data_sets.save_without_generate(Image.linear_gradient("L"), "Q_1", "cards")
    assert [read["rank"] for read in kuhnbot("identify cards --json").json] == ["K", None]
    assert "Q_1.png: no card" in kuhnbot("identify cards --show").out
    confusion = kuhnbot("evaluate cards --json").json[0]["confusion"]
    assert (confusion["K"]["K"], confusion["Q"]["none"]) == (1, 1)
    greys = data_sets.load_data_set("cards")[0][..., 1]
    assert [np.ptp(grey) > 0.9 for grey in greys] == [True, True]
