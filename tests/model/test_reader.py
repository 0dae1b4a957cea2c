"""The shipped reader, on files as people have them."""

import shutil
import struct
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from kuhnbot import InputError, data_sets
from kuhnbot.data_sets.drawing import font
from kuhnbot.data_sets.fonts import UNSEEN_FONTS
from kuhnbot.data_sets.pictures.image_files import card_pixels, read_picture
from kuhnbot.data_sets.samples import CardStyle, Labelled
from kuhnbot.data_sets.training_mix import as_jpeg, rescaled
from kuhnbot.game import RANKS
from kuhnbot.model import CardReader, evaluate_model, identify, model_file
from kuhnbot.model.reader import probabilities_of
from kuhnbot.model.scoring import score, score_ranks
from tests.helpers import card, write


def resized(side, how):
    return lambda pixels: card_pixels(Image.fromarray(pixels).resize((side, side), how))


@pytest.mark.parametrize(
    "wear",
    [
        lambda pixels: pixels,
        lambda pixels: as_jpeg(pixels, 75),
        resized(64, Image.Resampling.BILINEAR),
        resized(250, Image.Resampling.LANCZOS),
    ],
)
def test_the_course_servers_cards_are_read(reader, course_cards, wear):
    cards = np.array([wear(image) for image in course_cards["images"]])
    ranks = np.array([RANKS.index(rank) for rank in course_cards["ranks"]])
    assert score(reader, Labelled(cards, ranks)).accuracy.value >= 0.99


@pytest.mark.slow
@pytest.mark.parametrize(
    ("noise", "least", "error"), [(0.8, 1, 0.001), (0.9, 0.997, 0.005), (0.95, 0.955, 0.02)]
)
def test_heavy_noise_is_read_with_honest_probabilities(reader, noise, least, error):
    result = score(reader, CardStyle((noise, noise)).sample(1000, np.random.default_rng(0)))
    assert result.accuracy.value >= least
    assert result.calibration_error <= error


def test_the_second_opinion_leaves_other_fonts_and_resaved_cards_to_the_network(reader):
    rng, alone = np.random.default_rng(0), CardReader("shipped", second_opinion=False)
    noisy = CardStyle((0.5, 0.7)).sample(60, rng).cards
    foreign = CardStyle(fonts=UNSEEN_FONTS).sample(100, rng).cards
    cards = np.array(
        [*foreign, *(as_jpeg(c, 75) for c in noisy), *(rescaled(c, rng) for c in noisy)]
    )
    ranks = [probabilities_of(cards, network).argmax(axis=1) for network in (reader, alone)]
    assert np.array_equal(*ranks)


def test_the_network_can_be_measured_alone(kuhnbot):
    command = "evaluate --noise 0.95 --count 100 --seed 1 --json"
    (both,), (alone,) = kuhnbot(command).json, kuhnbot(command, "--network-only").json
    assert alone["accuracy"] < 0.85 < both["accuracy"]
    assert (alone["second_opinion"], both["second_opinion"]) == (False, True)
    assert both["network_accuracy"] == alone["accuracy"]
    shown = kuhnbot(command.removesuffix(" --json")).out
    assert f"Network alone, same images: {alone['accuracy']:.2%}" in shown


def test_the_reader_in_use_gets_the_second_opinion_and_a_named_one_reads_alone(kuhnbot):
    shutil.copytree(model_file.SHIPPED_READER.parent, "models")
    command = "evaluate --noise 0.95 --count 100 --seed 1 --json"
    flags = "", "--model models", "--model models:second-opinion"
    in_use, named, asked = (kuhnbot(command, flag).json[0] for flag in flags)
    assert [each["second_opinion"] for each in (in_use, named, asked)] == [True, False, True]
    assert named["accuracy"] == in_use["network_accuracy"] < in_use["accuracy"] == asked["accuracy"]
    assert not CardReader(second_opinion=False).second_opinion


@pytest.mark.slow
def test_several_readers_take_the_same_exam(kuhnbot):
    shutil.copytree(model_file.SHIPPED_READER.parent, "copy")
    kings = write("kings.py", "def load_model(): ...\ndef identify(image, model): return 'K'")
    command = f"evaluate --cards 4 --count 40 --model {kings} --model copy --model shipped"
    team, copy, shipped = kuhnbot(command, "--json").json
    assert (team["model"], team["accuracy"], team["bytes"]) == ("kings.py", 0.25, None)
    assert list(team["exam"]) == ["local_server", "mixed", "noise_0.8", "noise_0.9", "unseen_fonts"]
    for part, figures in shipped["exam"].items():
        assert figures["network_accuracy"] == copy["exam"][part]["accuracy"]
        assert (team["exam"][part]["worse_than_best"], figures["worse_than_best"]) == (True, False)
    assert copy["bytes"] == model_file.SHIPPED_READER.stat().st_size
    table = kuhnbot(command, "--count 8 --plot all.png").out.splitlines()
    assert [row.split("  ")[0] for row in table[4:8]] == [
        "kings.py",
        "copy, network alone",
        "shipped",
        "shipped, network alone",
    ]
    assert Image.open("all.png").width > 500


def test_a_comparison_fits_a_narrow_terminal(kuhnbot, monkeypatch):
    monkeypatch.setattr("kuhnbot.cli.display.output.Output.width", 80)
    lines = kuhnbot("evaluate --count 4 --model shipped --model shipped").out.splitlines()
    assert sum("shipped, network alone" in line and "% to " in line for line in lines) == 2 * 5


def test_several_readers_are_also_compared_on_a_folder(kuhnbot):
    save_card("K", "cards/K_1.png")
    save_card("K", "cards/Q_1.png")
    results = kuhnbot("evaluate cards --count 4 --model shipped --model shipped --json").json
    assert [(result["images"], result["accuracy"]) for result in results] == [(2, 0.5), (2, 0.5)]


def test_another_letter_is_mostly_no_card_and_never_a_likely_one(reader):
    rng = np.random.default_rng(0)
    styles = [CardStyle((noise, noise), 15, ("DejaVuSans",)) for noise in (0, 0.15, 0.4)]
    others = [style.draw(glyph, rng) for glyph in "XBEMSZ258" for style in styles]
    readings = [reader.read(Image.fromarray(pixels)) for pixels in others]
    assert readings.count(None) >= 0.85 * len(others)
    assert all(max(each.probabilities.values()) < 0.5 for each in readings if each)


@pytest.mark.parametrize("side", [32, 96])
def test_the_network_alone_judges_a_card_in_an_unseen_font(reader, side):
    cards, ranks = CardStyle(fonts=UNSEEN_FONTS).sample(200, np.random.default_rng(0))
    images = [Image.fromarray(pixels).resize((side, side), 0) for pixels in cards]
    assert {identify(image, lambda features: [[0, 0, 1, 0]]) for image in images} == {"K"}
    answers = [identify(image, reader) for image in images]
    assert sum(answer == RANKS[rank] for answer, rank in zip(answers, ranks, strict=True)) >= 195


def test_what_is_no_pillow_image_gets_a_plain_message(reader):
    for wrong in (card("K"), "card.png", None):
        with pytest.raises(InputError, match="must be a Pillow image"):
            identify(wrong, reader)


def test_a_jpeg_with_an_odd_exif_tag_is_read_upright(kuhnbot):
    # The second tag should hold a fraction, and holds text.
    tags = struct.pack("<HHHIIHHI4sI", 2, 0x112, 3, 1, 6, 0x11A, 2, 4, b"abc", 0)
    Image.new("L", (40, 20)).save("odd.jpg", exif=b"Exif\0\0II*\0\x08\0\0\0" + tags)
    assert read_picture("odd.jpg").size == (20, 40)


def test_identify_reads_or_names_each_picture_below_a_folder(kuhnbot):
    save_card("K", "cards/K/1.png")
    write("cards/K/2.HEIC", "a phone's picture")
    can_read_avif = ".avif" in Image.registered_extensions()
    save_card("K", "cards/K/3.avif") if can_read_avif else write("cards/K/3.avif", "")
    for command in ("identify cards", "evaluate cards"):
        ran = kuhnbot(command)
        assert ran.fails_with("2.HEIC", "Save it as PNG")
        assert ("3.avif" in ran.err) != can_read_avif
    assert kuhnbot("identify cards").out.count(": K") == 1 + can_read_avif


def test_evaluate_names_and_saves_the_misread_cards(kuhnbot):
    save_card("K", "cards/K_1.png")
    save_card("Q", "cards/J/2.png")
    wrong = str(Path("cards/J/2.png"))
    assert f"{wrong}: J read as Q" in kuhnbot("evaluate cards").out
    (result,) = kuhnbot("evaluate cards --json --misreads wrong").json
    assert result["misreads"] == [{"image": wrong, "card": "J", "read": "Q"}]
    (saved,) = Path("wrong").iterdir()
    assert saved.name.startswith("J_read_as_Q")
    assert np.array_equal(Image.open(saved), card("Q"))


def test_an_ace_is_no_card_of_a_three_card_deck(kuhnbot):
    save_card("A", "ace.png")
    assert kuhnbot("identify ace.png --json").json[0]["rank"] == "A"
    assert kuhnbot("identify ace.png --cards 3 --json").json[0]["rank"] is None
    assert kuhnbot("identify ace.png --cards 3").out == "ace.png: no card\n"


def test_the_unseen_fonts_come_with_every_supported_matplotlib():
    assert set(UNSEEN_FONTS) <= {"cmb10", "cmr10", "cmss10", "cmtt10"}  # 3.10 has no cmti10.
    assert all(font(name, 20).getbbox("K") for name in UNSEEN_FONTS)


def score_with_mistakes(mistakes):
    """The score on 1,000 jacks of a reader that misreads the images with these numbers."""
    jacks = Labelled(np.zeros((1000, 32, 32), np.uint8), np.zeros(1000, np.intp))
    answers = ("Q" if number in mistakes else "J" for number in range(1000))
    return score_ranks(lambda pixels: next(answers), jacks)


@pytest.mark.parametrize(
    ("new_mistakes", "old_mistakes", "is_worse"),
    [
        ((), (), False),
        (range(2), (), False),
        (range(5), (), False),
        (range(6), (), True),
        ((), range(50), False),
        (range(110), range(100), True),  # It makes all the old mistakes, and ten more.
        (range(110), range(200, 300), False),  # The totals are the same, but on other images.
    ],
)
def test_a_network_is_worse_only_beyond_chance(new_mistakes, old_mistakes, is_worse):
    new, old = score_with_mistakes(new_mistakes), score_with_mistakes(old_mistakes)
    assert new.is_clearly_worse_than(old) == is_worse


def test_the_score_exposes_a_confident_guesser():
    cards = CardStyle().sample(8, np.random.default_rng(0))
    result = score(lambda features: np.tile([1.0, 0, 0, 0], (len(features), 1)), cards)
    assert (result.accuracy.value, result.calibration_error) == (0.25, 0.75)
    assert result.confusion[:, 0].tolist() == [2, 2, 2, 2]


def on_transparent_background(image):
    return Image.merge("RGBA", [Image.new("L", image.size)] * 3 + [ImageOps.invert(image)])


@pytest.mark.parametrize(
    ("format_", "convert"),
    [
        ("PNG", lambda image: image.convert("RGB")),
        ("PNG", lambda image: image.convert("P")),
        ("PNG", lambda image: Image.fromarray(np.asarray(image).astype(np.uint16) * 257)),
        ("PNG", on_transparent_background),
        ("PNG", lambda image: on_transparent_background(image).convert("LA")),
        ("PNG", lambda image: image.resize((100, 100), Image.Resampling.NEAREST)),
        ("BMP", lambda image: image),
        ("GIF", lambda image: image),
        ("TIFF", lambda image: image.convert("CMYK")),
        ("TIFF", lambda image: Image.merge("LAB", [image] * 3)),
    ],
)
def test_a_lossless_file_gives_the_same_pixels_under_any_name(format_, convert):
    convert(Image.fromarray(card("Q"))).save("card.txt", format_)
    assert np.array_equal(card_pixels(read_picture("card.txt")), card("Q"))


@pytest.mark.parametrize(("suffix", "mode"), [("jpg", "L"), ("jpg", "CMYK"), ("webp", "RGB")])
def test_a_lossy_file_reads_the_same(kuhnbot, suffix, mode):
    for rank in RANKS:
        Image.fromarray(card(rank, 0.4)).convert(mode).save(f"{RANKS.index(rank)}.{suffix}")
    assert tuple(read["rank"] for read in kuhnbot("identify . --json").json) == RANKS


@pytest.mark.parametrize("colour", ["white", "black", "red", (0, 0, 0, 0)])
def test_a_single_colour_is_no_card(kuhnbot, reader, colour):
    image = Image.new("RGBA", (50, 40), colour)
    image.save("blank.png")
    assert kuhnbot("identify blank.png --json").json[0]["rank"] is None
    assert identify(image, reader) is None


def test_bad_files_are_named_and_the_rest_are_read(kuhnbot):
    Image.fromarray(card("K")).save("good.png")
    good = Path("good.png").read_bytes()
    Path("cut.png").write_bytes(good[:200])
    header = b"IHDR" + struct.pack(">II", 8000, 8000) + good[24:29]
    Path("huge.png").write_bytes(
        good[:12] + header + struct.pack(">I", zlib.crc32(header)) + good[33:]
    )
    write("text.png", "hello")
    ran = kuhnbot("identify cut.png text.png missing.png huge.png good.png --show")
    assert ran.fails_with("cut.png", "text.png", "missing.png", "huge.png has more than 50")
    assert ran.out.startswith("good.png: K")
    assert len(ran.out.splitlines()) == 17


def test_a_labelled_folder_may_hold_clutter_but_no_unlabelled_image(kuhnbot):
    for clutter in (".DS_Store", "Thumbs.db", "._k_3.PNG"):
        write(f"cards/{clutter}", "clutter")
    Image.fromarray(card("K")).save("cards/k_3.PNG")
    Image.fromarray(card("Q")).save("cards/J_1.png")
    (result,) = kuhnbot("evaluate cards --json").json
    assert (result["images"], result["accuracy"], result["confusion"]["J"]["Q"]) == (2, 0.5, 1)
    Image.fromarray(card("K")).save("cards/apple.png")
    assert kuhnbot("evaluate cards").fails_with("apple.png gives no rank")


def test_a_folder_for_each_rank_labels_its_images(kuhnbot, reader):
    for rank, folder in zip(RANKS, ("J", "q", "King", "aces"), strict=True):
        data_sets.save_without_generate(Image.fromarray(card(rank)), "a1.png", f"cards/{folder}")
    (result,) = kuhnbot("evaluate cards --json").json
    assert (result["images"], result["accuracy"]) == (4, 1)
    assert evaluate_model(reader, "cards") == 1
    assert data_sets.load_data_set("cards")[1].sum(axis=0).tolist() == [1, 1, 1, 1]


def save_card(rank, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(card(rank)).save(path)


def test_images_are_read_at_any_depth(kuhnbot):
    places = ("J/batch 2/1.png", "monday/queens/1.png", "K/1.png", "Ace cards/A_1.png")
    for rank, place in zip(RANKS, places, strict=True):
        save_card(rank, f"cards/{place}")
    save_card("K", "cards/K/.ipynb_checkpoints/1.png")
    (result,) = kuhnbot("evaluate cards --json").json
    assert (result["images"], result["accuracy"]) == (4, 1)
    assert data_sets.load_data_set("cards")[1].sum(axis=0).tolist() == [1, 1, 1, 1]


@pytest.mark.parametrize(
    ("place", "words"), [("others/7.png", "gives no rank"), ("K/a/7.png", "name A and K")]
)
def test_an_image_in_a_subfolder_that_is_left_out_is_named(kuhnbot, place, words):
    save_card("K", "cards/K_1.png")
    save_card("K", f"cards/{place}")
    assert kuhnbot("evaluate cards").fails_with(str(Path("cards", place)), words)
    with pytest.warns(UserWarning, match=rf"7\.png {words}"):
        assert len(data_sets.load_data_set("cards")[1]) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="Making a link needs special rights.")
def test_a_linked_folder_is_read_unless_it_leads_back(kuhnbot):
    save_card("K", "elsewhere/K_1.png")
    Path("cards").mkdir()
    Path("cards/K").symlink_to(Path("elsewhere").resolve())
    Path("elsewhere/back").symlink_to(Path("cards").resolve())
    Path("cards/up").symlink_to(Path.cwd())
    assert kuhnbot("evaluate cards --json").json[0]["images"] == 1


def test_a_missing_runtime_library_is_named(kuhnbot, monkeypatch):
    write("ai_edge_litert/__init__.py", "raise ImportError('DLL load failed while importing')")
    monkeypatch.syspath_prepend(Path.cwd())
    for module in ("ai_edge_litert", "ai_edge_litert.interpreter"):
        monkeypatch.delitem(sys.modules, module, raising=False)
    ran = kuhnbot("evaluate")
    assert ran.fails_with("DLL load failed", "MSVCP140.dll", "Redistributable", code=1)


def test_with_three_cards_no_ace_is_dealt_or_read(kuhnbot):
    (result,) = kuhnbot("evaluate --cards 3 --count 60 --noise 1 --seed 1 --json").json
    confusion = result["confusion"]
    assert [sum(confusion[rank].values()) for rank in RANKS] == [20, 20, 20, 0]
    assert [confusion[rank]["A"] for rank in RANKS] == [0, 0, 0, 0]
    assert "without_aces" not in result


def test_with_three_cards_a_folders_aces_are_left_out(kuhnbot):
    save_card("A", "cards/A_1.png")
    assert kuhnbot("evaluate cards --cards 3").fails_with("only aces")
    save_card("K", "cards/K_1.png")
    ran = kuhnbot("evaluate cards --cards 3 --json")
    assert (ran.json[0]["images"], ran.json[0]["accuracy"]) == (1, 1)
    assert "leaves out 1 ace" in ran.err


@pytest.mark.parametrize(("flags", "guessing"), [("", 1 / 4), ("--cards 3", 1 / 3)])
def test_the_plots_guessing_line_fits_the_deck(kuhnbot, monkeypatch, flags, guessing):
    heights = []
    monkeypatch.setattr("matplotlib.axes.Axes.axhline", lambda axes, y, **style: heights.append(y))
    kuhnbot("evaluate --count 3 --seed 1 --plot plot.png", flags)
    assert heights == [guessing]


@pytest.mark.slow
def test_evaluate_generates_images_and_plots(kuhnbot):
    (result,) = kuhnbot("evaluate --count 40 --noise 0.2 --seed 1 --plot plot.png --json").json
    assert result["low"] < result["accuracy"] == result["high"] == 1
    assert Image.open("plot.png").width > 500


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda data: b"", "damaged"),
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: data[:9999] + bytes([data[9999] ^ 1]) + data[10000:], "checksum"),
        (lambda data: data.replace(b"mask-grey", b"blur-grey"), "other features"),
        (lambda data: data.replace(b'"version": 1', b'"version": 2'), "version 2"),
        (lambda data: model_file.sealed(b"not a model"), "cannot read cards"),
    ],
)
def test_a_bad_model_is_refused_by_name(kuhnbot, damage, words):
    path = write("models/card_reader.tflite", "")
    path.write_bytes(damage(model_file.SHIPPED_READER.read_bytes()))
    with pytest.raises(InputError, match=words):
        CardReader()
    assert kuhnbot("play").fails_with("card_reader.tflite")
    assert CardReader("shipped").name == "shipped"
