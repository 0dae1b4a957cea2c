"""Small networks, trained for real."""

import json
import os
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from kuhnbot import KuhnbotError, data_sets, model
from kuhnbot.data_sets import drawing, features
from kuhnbot.data_sets.drawing import font
from kuhnbot.model import keras_files, network
from kuhnbot.model.exam import exam_cards
from kuhnbot.model.fitting import Fitted
from kuhnbot.model.model_file import SHIPPED_READER, ReaderFiles, take_into_use
from kuhnbot.model.training import Training
from kuhnbot.support import extras
from tests.helpers import card, modules_after, start, write

TINY = "--training 8 --test 40 --fresh 0 --epochs 1 --width 1 --seed 1"

pytestmark = [pytest.mark.tensorflow, pytest.mark.slow]


@pytest.fixture
def short_exam(keras, monkeypatch):
    monkeypatch.setattr("kuhnbot.model.training.exam_cards", lambda: exam_cards(40))


@pytest.fixture
def untrained(short_exam, monkeypatch):
    """Makes `train` skip its fitting and its example picture, for tests of what it does next."""
    fitted = Fitted([{"loss": 1.4, "accuracy": 0.25}], "")
    monkeypatch.setattr("kuhnbot.model.training.fit", lambda *arguments: fitted)
    monkeypatch.setattr("kuhnbot.model.run_plots.denoising_sheet", lambda *arguments: None)


def files_in(folder, pattern="card_reader.*"):
    return {path.name: path.read_bytes() for path in Path(folder).glob(pattern)}


def test_the_network_has_five_layers():
    built = model.build_model()
    kinds = [type(layer).__name__ for layer in built.layers]
    shaping = [kind for kind in kinds if kind not in ("Rescaling", "BatchNormalization", "Flatten")]
    assert shaping == ["Conv2D", "MaxPooling2D", "ReLU"] * 3 + ["Dense", "ReLU", "Dense"]
    assert (built.output_shape, built.loss) == ((None, 4), "categorical_crossentropy")


def test_the_shipped_keras_model_and_its_export_agree(reader, course_cards):
    inputs = features.features_of(course_cards["images"])
    assert np.allclose(model.load_model()(inputs), reader(inputs), atol=1e-4)


def test_the_api_trains_saves_and_loads(keras):
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    for count, folder in ((300, data_sets.TRAINING_IMAGE_DIR), (60, data_sets.TEST_IMAGE_DIR)):
        data_sets.generate_data_set(count, folder, max_noise=0.2, rotation=15, rng=rng)
    trained = model.train_model(model.build_model(4), 20, write_to_file=True, rng=rng)
    for kind in (trained, model.load_model(), model.CardReader()):
        assert model.evaluate_model(kind, data_sets.TEST_IMAGE_DIR) > 0.9
        assert model.identify(Image.fromarray(card("Q")), kind) == "Q"
    assert model.load_model().count_params() == trained.count_params()


def test_a_short_training_saves_the_network_that_it_trained_and_play_keeps_the_better_one(kuhnbot):
    ran = kuhnbot(
        "train --training 300 --validation 50 --test 200 --epochs 2 --fresh 0 --seed 1 --json"
    )
    (result,), run = ran.json, Path("models/reader-1")
    assert "250 stored images for 2 epochs, and on 0 fresh images" in ran.err
    assert 0.5 < result["test_accuracy"] < 0.99  # With stale statistics, it answers one rank.
    (measured,) = kuhnbot("evaluate data/test_images --json --model", run).json
    assert measured["accuracy"] == result["test_accuracy"]
    assert (result["worse"], result["in_use"]) == (True, False)
    assert result["model"] == str(run / "card_reader.tflite")
    assert f"add '--model {run}'" in " ".join(ran.err.split())
    assert "Card reader: shipped" in kuhnbot("play").out
    assert f"Card reader: {result['model']}" in kuhnbot("play --model", run).out


def test_a_run_is_kept_whole_and_can_be_repeated(kuhnbot, short_exam):
    flags = "--training 40 --test 8 --fresh 64 --epochs 2 --width 2 --noise 0.3 --rotation 20"
    (first,) = kuhnbot("train --json --run-dir first", flags).json
    kept = files_in("first", "*")
    assert sorted(kept) == [
        "card_reader.keras",
        "card_reader.tflite",
        "denoising.png",
        "run.json",
        "training_curves.png",
    ]
    record = json.loads(kept["run.json"])
    assert (record["settings"]["seed"], record["exam"]) == (first["seed"], first["exam"])
    assert record["versions"]["numpy"] == np.__version__
    ran = kuhnbot("train --again first")
    assert "exactly those of the first run" in ran.out
    assert files_in("models/reader-1")["card_reader.tflite"] == kept["card_reader.tflite"]
    assert kuhnbot("train --run-dir first").fails_with("already holds a run")
    assert kuhnbot("train --run-dir models").fails_with("holds the reader in use")
    assert kuhnbot("train --again first --width 3").fails_with("Omit --width")
    assert kuhnbot("train --again data").fails_with("no run.json")
    Image.fromarray(card("K")).save("data/training_images/K_mine.png")
    assert kuhnbot("train --again first").fails_with("images or the fonts differ")
    assert not Path("models/reader-2").exists()
    assert files_in("first", "*") == kept


def test_easy_settings_do_not_make_the_exam_easier(kuhnbot, short_exam):
    flags = "--training 400 --test 40 --fresh 0 --epochs 4 --width 4 --noise 0.1 --rotation 5"
    (result,) = kuhnbot("train --json --seed 1", flags).json
    assert result["exam"]["mixed"]["accuracy"] < 0.8 < 0.95 < result["test_accuracy"]
    (again, _) = kuhnbot("evaluate --count 40 --json --model models/reader-1 --model shipped").json
    for part, figures in result["exam"].items():
        assert again["exam"][part]["accuracy"] == figures["accuracy"]


def test_a_reader_that_is_no_worse_is_taken_into_use_and_the_old_one_is_kept(
    kuhnbot, untrained, monkeypatch
):
    monkeypatch.setattr(Training, "_build_model", lambda self: model.load_model("shipped"))
    take_into_use(keras_files.files_of(model.build_model(1)))
    poor = files_in("models")
    ran = kuhnbot("train --json", TINY)
    (result,), kept = ran.json, Path("models/previous-1")
    assert result["previous_accuracy"] < result["test_accuracy"] == 1
    assert (result["in_use"], result["previous_model"]) == (True, str(kept))
    assert f"To go back, add '--model {kept}'" in ran.err
    assert (files_in(kept), files_in("models")) == (poor, files_in("models/reader-1"))
    assert f"Card reader: {Path('models/card_reader.tflite')}" in kuhnbot("play").out


def test_test_images_that_are_training_images_too_are_left_out_and_counted(kuhnbot, untrained):
    for rank in "JQK":
        for folder in (data_sets.TRAINING_IMAGE_DIR, data_sets.TEST_IMAGE_DIR / "mine"):
            data_sets.save_without_generate(Image.fromarray(card(rank)), f"{rank}_mine", folder)
    ran = kuhnbot("train --validation 0", TINY)
    assert "Accuracy on 40 test images" in ran.out
    assert "Left out of the scores: 3 images" in ran.err
    assert json.loads(Path("models/reader-1/run.json").read_text())["copies"] == 3


def test_train_says_how_many_fresh_images_and_fonts_it_will_use(kuhnbot, untrained):
    Path("fonts").mkdir()
    shutil.copy(font("STIXGeneral", 20).path, "fonts")
    ran = kuhnbot("train --training 10 --test 4 --epochs 2 --width 1 --fonts fonts")
    assert "9 stored images for 2 epochs, and on 320,000 fresh images" in ran.err
    assert "Font families in fonts: 1" in ran.err
    assert kuhnbot("train --fonts fonts --fresh 0").fails_with("only for fresh images")


def test_train_calls_the_modules_own_functions(kuhnbot, short_exam, monkeypatch):
    calls = Counter()

    def counted(module, name):
        function = getattr(module, name)

        def call(*arguments, **options):
            calls[name] += 1
            return function(*arguments, **options)

        monkeypatch.setattr(module, name, call)

    counted(network, "build_model")
    counted(features, "denoise")
    counted(drawing, "generate_noisy_image")
    assert kuhnbot("train", TINY).code == 0
    assert calls["build_model"] == 1
    assert calls["denoise"] > 0
    assert calls["generate_noisy_image"] >= 48


def test_train_ignores_keras_json_and_a_damaged_previous_model():
    theirs = {"backend": "torch", "floatx": "float64", "image_data_format": "channels_first"}
    write("keras/keras.json", json.dumps(theirs))
    write("models/card_reader.tflite", "damaged")
    settings = {"KERAS_BACKEND": "jax", "KERAS_HOME": str(Path("keras").resolve())}
    process = start("train", *TINY.split(), env=os.environ | settings)
    out, err = process.communicate()
    assert process.returncode == 0, err
    assert "card_reader.tflite is damaged" in err
    assert "worse" in out


OWN_FEATURES = """
    import numpy as np
    import keras

    def extract_features(img):
        return np.asarray(img.resize((16, 16)), float).ravel() / 255
"""
OWN_EVERYTHING = f"""{OWN_FEATURES}
    class Twice(keras.layers.Layer):
        def call(self, values):
            return 2 * values

    def build_model():
        softmax = keras.layers.Dense(4, activation="softmax")
        return keras.Sequential([keras.layers.Dense(32, activation="relu"), Twice(), softmax])

    def generate_noisy_image(rank, noise_level):
        from kuhnbot import data_sets
        return data_sets.generate_noisy_image(rank, noise_level / 3, rotation=10)
"""


def test_a_users_code_trains_and_its_reader_works_without_the_file(kuhnbot, short_exam):
    mine = write("mine.py", OWN_EVERYTHING)
    flags = "--training 400 --test 40 --fresh 2000 --epochs 4 --seed 1 --run-dir run"
    (result,) = kuhnbot("train --json --code mine.py", flags).json
    assert result["test_accuracy"] > 0.9
    assert Path("run/card_reader.py").read_bytes() == mine.read_bytes()
    mine.unlink()
    Image.fromarray(card("K")).save("card.png")
    assert kuhnbot("identify card.png --json --model run").json[0]["rank"] == "K"
    assert kuhnbot("play --json --model run").json[0]["exceptions"] == 0
    for reader in (model.load_model("run"), model.CardReader("run")):
        assert model.evaluate_model(reader, "data/test_images") == result["test_accuracy"]
    assert "keras" not in modules_after("from kuhnbot.model import *; CardReader('run')")
    assert "exactly those" in kuhnbot("train --again run").out
    write("run/card_reader.py", OWN_FEATURES)
    assert kuhnbot("play --model run").fails_with("card_reader.py was changed")


def test_kuhnbots_network_adapts_to_a_users_features(kuhnbot, short_exam):
    assert kuhnbot("train --run-dir run --code", write("mine.py", OWN_FEATURES), TINY).code == 0
    assert model.load_model("run").input_shape == (None, 256)


DENSE = "import keras\ndef build_model():\n    return keras.Sequential([{}])"


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("1 / 0", "mine.py, line 1: ZeroDivisionError"),
        ("def broken(:", "not valid Python"),
        ("x = 1", "must define one of"),
        ("import helper\ndef build_model(): ...", "keeps only the one file"),
        ("def extract_features(img):\n    return img.nothing", "line 2: extract_features raised"),
        ("def extract_features(img): return 'K'", "must return an array of numbers"),
        ("def extract_features(img): return [float('nan')]", "NaN"),
        ("def extract_features(img): return [0] * (1 + img.getpixel((0, 0)))", "one shape"),
        ("def generate_noisy_image(rank, noise_level): ...", "must return a Pillow image"),
        ("def build_model(): ...", "must return a Keras model"),
        (DENSE.format("keras.Input((9,)), keras.layers.Dense(4)"), "shape (32, 32, 4)"),
        (DENSE.format("keras.layers.Flatten(), keras.layers.Dense(3)"), "the shape (4,)"),
        (DENSE.format("keras.layers.Flatten(), keras.layers.Dense(4)"), "softmax"),
    ],
)
def test_a_mistake_in_a_users_code_is_named_before_anything_is_written(kuhnbot, code, words):
    write("helper.py", "")
    assert kuhnbot("train --code", write("mine.py", code)).fails_with(words)
    assert not Path("data").exists()
    assert not Path("models").exists()


def test_a_model_from_a_newer_keras_is_not_called_damaged(keras, monkeypatch):
    monkeypatch.setattr(keras, "version", lambda: "3.9.0")
    monkeypatch.setattr(keras.saving, "load_model", lambda *_, **__: int("an unknown setting"))
    with pytest.raises(KuhnbotError, match=r"Keras 3\.9\.0 cannot load it.*--upgrade keras"):
        model.load_model("shipped")
    shutil.copytree(SHIPPED_READER.parent, "models")
    write("models/card_reader.keras", "damaged")
    with pytest.raises(KuhnbotError, match="missing or damaged"):
        model.load_model()


@pytest.mark.parametrize(
    ("error", "raised"), [(KeyboardInterrupt, KeyboardInterrupt), (OSError, KuhnbotError)]
)
def test_a_failed_save_leaves_the_previous_model_whole(monkeypatch, error, raised):
    def fail_on_the_second_file(path, content):
        path.write_text("half")
        if content == b"new model":
            raise error

    take_into_use(ReaderFiles(b"old export", b"old model", None))
    previous = files_in("models", "*.*")
    monkeypatch.setattr(Path, "write_bytes", fail_on_the_second_file)
    with pytest.raises(raised):
        take_into_use(ReaderFiles(b"new export", b"new model", None))
    assert files_in("models", "*.*") == previous


def test_without_the_extra_train_says_how_to_install_it(kuhnbot, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    assert kuhnbot("train").fails_with("pip install", "[train]", code=1)
    assert not Path("data").exists()
