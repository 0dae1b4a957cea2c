"""Drawing and denoising cards, and folders of them."""

import re
import shutil
from hashlib import sha256
from itertools import chain
from pathlib import Path

import numpy as np
import pytest
from matplotlib.ft2font import FT2Font
from PIL import Image

from kuhnbot import InputError, data_sets
from kuhnbot.data_sets.bending import bent_letters
from kuhnbot.data_sets.drawing import SERVER_FONTS, YEARS, estimate_noise, font, upright_letter
from kuhnbot.data_sets.features import denoise, features_of
from kuhnbot.data_sets.fonts import MATPLOTLIB_FAMILIES, UNSEEN_FONTS, find_fonts
from kuhnbot.data_sets.samples import CardStyle
from kuhnbot.game import RANKS
from kuhnbot.model.exam import exam_cards
from tests.helpers import card, write


def test_our_letters_are_the_course_servers_in_both_years(course_cards):
    quiet = np.argsort(course_cards["noise"])[:10]
    assert set(course_cards["year"][quiet]) == set(YEARS)
    for image, rank, noise, year in zip(
        *(course_cards[key][quiet] for key in ("images", "ranks", "noise", "year")), strict=True
    ):
        letters = [upright_letter(str(rank), font, int(year)) for font in set(SERVER_FONTS)]
        turned = [letter.rotate(a / 2, fillcolor=255) for letter in letters for a in range(720)]
        assert np.mean(np.array(turned) != image, axis=(1, 2)).min() < noise + 0.04


@pytest.mark.parametrize("noise", [0, 0.15, 0.5, 0.95])
def test_the_noise_level_is_estimated_within_two_points_from_fifty_cards(noise):
    cards = CardStyle((noise, noise)).sample(50, np.random.default_rng(0)).cards
    assert np.mean([estimate_noise(one) for one in cards]) == pytest.approx(noise, abs=0.02)


def test_denoising_keeps_the_letter_and_drops_the_specks():
    clean = card("Q", noise=0) < 128
    mask = data_sets.extract_features(Image.fromarray(card("Q", noise=0.15)))[..., 0]
    assert set(np.unique(mask)) == {0, 1}
    assert mask[clean].mean() > 0.5
    assert mask[card("Q", noise=0) == 255].mean() < 0.02


def test_the_masks_are_those_that_stored_readers_were_trained_on(course_cards):
    masks = denoise(course_cards["images"]).mask
    assert sha256(np.packbits(masks)).hexdigest()[:16] == "e4298d73b54469c2"


def test_the_other_channels_are_grey_white_and_black():
    pixels = card("K", noise=0.5)
    _, grey, white, black = np.moveaxis(features_of(pixels[None])[0], -1, 0)
    assert np.allclose(grey * 255, pixels)
    assert np.array_equal([white, black], [pixels == 255, pixels == 0])


def test_a_named_feature_picture_is_saved():
    features = data_sets.extract_features(data_sets.generate_noisy_image("J", 0.1), "J_1")
    saved = Image.open(data_sets.FEATURE_IMAGE_DIR / "J_1.png")
    assert np.array_equal(np.asarray(saved) == 0, features[..., 0])


@pytest.mark.parametrize(("rank", "noise"), [("X", 0), ("J", 1.1), ("J", float("nan"))])
def test_a_wrong_rank_or_noise_is_refused(rank, noise):
    with pytest.raises(InputError):
        data_sets.generate_noisy_image(rank, noise)


def test_a_data_set_is_generated_and_loaded(reader):
    data_sets.generate_data_set(20, "cards", max_noise=0.3, rng=np.random.default_rng(0))
    assert all(re.fullmatch(r"[JQKA]_\d+\.png", path.name) for path in Path("cards").iterdir())
    parts = data_sets.load_data_set("cards", n_validation=5)
    assert [part.shape for part in parts] == [(15, 32, 32, 4), (15, 4), (5, 32, 32, 4), (5, 4)]
    assert np.array_equal(reader(parts[0]).argmax(axis=1), parts[1].argmax(axis=1))
    assert len(data_sets.load_data_set("cards")[2]) == 0
    with pytest.raises(InputError, match="21 of 20"):
        data_sets.load_data_set("cards", 21)


def test_regenerating_replaces_only_what_kuhnbot_generated():
    data_sets.generate_data_set(12, "cards")
    shutil.copy(next(Path("cards").glob("K_*")), "cards/K_favourite.png")
    for rank in RANKS:
        Image.fromarray(card(rank)).save(f"cards/{rank}_0.png")
    write("cards/notes.txt", "mine")
    write("cards/J_99.png", "not even an image")
    names = ["K_favourite.png", "notes.txt", "J_99.png", *(f"{rank}_0.png" for rank in RANKS)]
    mine = {name: Path("cards", name).read_bytes() for name in names}
    data_sets.generate_data_set(3, "cards")
    assert {name: Path("cards", name).read_bytes() for name in mine} == mine
    assert len(list(Path("cards").iterdir())) == len(mine) + 3


def test_unseen_fonts_stay_out_of_training():
    assert not set(UNSEEN_FONTS) & {*chain(*(f.fonts for f in MATPLOTLIB_FAMILIES)), *SERVER_FONTS}


def test_a_folder_of_fonts_is_grouped_by_family_and_what_cannot_be_used_is_named():
    Path("fonts/inner").mkdir(parents=True)
    for name in ("DejaVuSans", "DejaVuSans-Bold", "STIXGeneral", "cmr10", "STIXSizOneSymReg"):
        shutil.copy(font(name, 20).path, f"fonts/inner/{name}.TTF")
    write("fonts/broken.otf", "no font")
    found = find_fonts("fonts")
    assert [[path.stem for path in family.fonts] for family in found.families] == [
        ["DejaVuSans-Bold", "DejaVuSans"],
        ["STIXGeneral"],
    ]
    assert {path.stem: why for path, why in found.left_out.items()} == {
        "broken": "unreadable",
        "cmr10": "kept for the exam",
        "STIXSizOneSymReg": "no J, Q, K and A",
    }
    with pytest.raises(InputError, match="no such folder"):
        find_fonts("missing")


def test_a_font_is_used_however_unusual_its_letters_look():
    from fontTools.ttLib import TTFont

    face = TTFont(font("STIXGeneral", 20).path)
    for rank in RANKS:  # Give each rank the outline of a bold Fraktur letter.
        fraktur = face.getBestCmap()[
            ord("\N{MATHEMATICAL BOLD FRAKTUR CAPITAL A}") + ord(rank) - 65
        ]
        face["glyf"][rank] = face["glyf"][fraktur]
    Path("fonts").mkdir()
    face.save("fonts/unusual.ttf")
    assert find_fonts("fonts").left_out == {}


def test_every_alphabet_for_training_has_the_ranks():
    for family in MATPLOTLIB_FAMILIES:
        for name in family.fonts:
            characters = FT2Font(font(name, 20).path).get_charmap()
            assert all(ord(family.character_for(rank)) in characters for rank in RANKS)


def test_bent_letters_all_differ_and_stay_readable(reader):
    letters = [(rank, "DejaVuSerif") for rank in RANKS * 50]
    bent = bent_letters(letters, np.random.default_rng(0))
    assert len({letter.tobytes() for letter in bent}) == len(letters)
    assert np.mean(reader(features_of(bent)).argmax(axis=1) == np.arange(200) % 4) > 0.97
    assert np.array_equal(bent, bent_letters(letters, np.random.default_rng(0)))


def test_the_exams_cards_are_those_that_stored_runs_were_scored_on():
    # The corners hold only noise, so they do not depend on the version of a font.
    corners = [part.cards[:, 0, :2].tobytes() for part in exam_cards(20).values()]
    assert sha256(b"".join(corners)).hexdigest()[:16] == "23457d6cb02b6094"


def test_a_stack_has_the_features_of_its_cards_also_after_an_edit(monkeypatch):
    cards = CardStyle((0.5, 1)).sample(20, np.random.default_rng(0)).cards
    one_by_one = [data_sets.extract_features(Image.fromarray(one)) for one in cards]
    assert np.array_equal(features_of(cards), one_by_one)
    monkeypatch.setattr("kuhnbot.data_sets.features.extract_features", np.asarray)
    assert np.array_equal(features_of(cards), cards)
