"""Small networks, trained for real."""

import json
import os
import shutil
from contextlib import chdir
from importlib.metadata import version
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image

from kuhnbot import KuhnbotError, data_sets, model
from kuhnbot.data_sets import drawing, features
from kuhnbot.data_sets.drawing import font
from kuhnbot.model import keras_files, run_plots
from kuhnbot.model.exam import exam_cards
from kuhnbot.model.fitting import Fitted
from kuhnbot.model.model_file import SHIPPED_READER, take_into_use
from kuhnbot.model.pipeline import Training
from kuhnbot.model.runs import load_run
from kuhnbot.support import extras
from tests.helpers import DATA, card, modules_after, start, write

TINY = "--training 8 --test 40 --fresh 0 --epochs 1 --width 1 --seed 1"

pytestmark = [pytest.mark.tensorflow, pytest.mark.slow]


@pytest.fixture
def short_exam(keras, monkeypatch):
    monkeypatch.setattr("kuhnbot.model.verdict.exam_cards", lambda: exam_cards(40))
    monkeypatch.setattr(run_plots, "denoising_sheet", lambda path, *_: path.write_text("slow"))


@pytest.fixture
def untrained(short_exam, monkeypatch):
    """Makes `train` skip its fitting, for tests of what it does next."""

    def fit(network, inputs, *arguments):
        return Fitted([{"loss": 1.4, "accuracy": 0.25}], inputs.sha256, "", "")

    monkeypatch.setattr("kuhnbot.model.training.fit", fit)


@pytest.fixture
def as_good_as_shipped(untrained, monkeypatch):
    monkeypatch.setattr(Training, "_build_network", lambda self: model.load_model("shipped"))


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


def test_the_api_keeps_a_run_and_loads_it_but_play_takes_it_only_after_the_exam(keras, short_exam):
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    for count, folder in ((300, data_sets.TRAINING_IMAGE_DIR), (60, data_sets.TEST_IMAGE_DIR)):
        data_sets.generate_data_set(count, folder, max_noise=0.2, rotation=15, rng=rng)
    with pytest.warns(UserWarning, match="will not use the new reader.*unseen fonts"):
        trained = model.train_model(model.build_model(4), 20, write_to_file=True, rng=rng)
    for kind in (trained, model.load_model(), model.CardReader("models/reader-1")):
        assert model.evaluate_model(kind, data_sets.TEST_IMAGE_DIR) > 0.9
        assert model.identify(Image.fromarray(card("Q")), kind) == "Q"
    assert model.load_model().count_params() == trained.count_params()
    assert model.CardReader().name == "shipped"
    assert json.loads(Path("models/reader-1/run.json").read_text())["worse"]
    with pytest.raises(KuhnbotError, match="Your own program"):
        load_run(Path("models/reader-1"))


def test_a_good_network_from_the_api_goes_into_use(untrained):
    data_sets.generate_data_set(8, data_sets.TRAINING_IMAGE_DIR)
    with pytest.warns(UserWarning, match="will not use"):
        model.train_model(model.build_model(1), 0, write_to_file=True)
    good = model.train_model(model.load_model("shipped"), 0, write_to_file=True)
    assert files_in("models") == files_in("models/reader-2")
    assert model.load_model().count_params() == good.count_params()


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
    kuhnbot, as_good_as_shipped
):
    take_into_use(keras_files.files_of(model.build_model(1)))
    poor = files_in("models")
    ran = kuhnbot("train --json", TINY)
    (result,), kept = ran.json, Path("models/previous-1")
    assert result["previous_accuracy"] < result["test_accuracy"] == 1
    assert (result["in_use"], result["previous_model"]) == (True, str(kept))
    assert f"earlier reader, add '--model {kept}:second-opinion'" in ran.err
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
    assert "9 stored images for 2 epochs, and on 520,000 fresh images" in ran.err
    assert "Font families in fonts: 1" in ran.err
    assert kuhnbot("train --fonts fonts --fresh 0").fails_with("only for fresh images")


def test_train_calls_the_modules_public_functions_in_order(kuhnbot, short_exam, monkeypatch):
    calls = []

    def traced(module, name):
        function = getattr(module, name)

        def call(*arguments, **options):
            calls.append(name)
            return function(*arguments, **options)

        monkeypatch.setattr(module, name, call)

    traced(model, "build_model")
    traced(data_sets, "generate_data_set")
    traced(drawing, "generate_noisy_image")
    traced(model, "train_model")
    traced(model, "evaluate_model")
    traced(features, "apply_hysteresis_threshold")
    assert kuhnbot("train", TINY).code == 0
    assert calls.count("generate_noisy_image") == 48
    assert "apply_hysteresis_threshold" in calls[calls.index("train_model") :]
    assert [name for name in calls if name.endswith(("_model", "_set"))] == [
        "build_model",
        *["generate_data_set"] * 2,
        "train_model",
        *["evaluate_model"] * 2,
    ]


def test_ctrl_c_during_the_exam_leaves_no_half_run(kuhnbot, untrained, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("kuhnbot.model.verdict.score", Mock(side_effect=KeyboardInterrupt))
        assert kuhnbot("train --run-dir run", TINY).code == 130
    assert not Path("run").exists()
    assert kuhnbot("train --run-dir run", TINY).code == 0


def test_a_run_with_fonts_repeats_after_its_project_is_renamed(kuhnbot, untrained, monkeypatch):
    Path("old/fonts").mkdir(parents=True)
    shutil.copy(font("STIXGeneral", 20).path, "old/fonts")
    with chdir("old"):
        assert kuhnbot("train --fonts fonts", TINY, "--fresh 8").code == 0
    with chdir(Path("old").rename("new")):
        assert kuhnbot("train --again models/reader-1").code == 0
        record = json.loads(Path("models/reader-2/run.json").read_text())
    assert record["versions"]["kuhnbot"] == version("kuhnbot")


def test_a_layer_that_turns_the_card_by_chance_does_so_only_in_training(keras):
    layers = keras.layers
    turning = keras.Sequential([layers.RandomRotation(0.5), model.load_model("shipped")])
    noisy = [Image.fromarray(card(rank, 0.9)) for rank in "JQKA"]
    answers = [[model.identify(image, turning) for image in noisy] for _ in range(3)]
    assert answers == [[model.identify(image, turning.layers[1]) for image in noisy]] * 3


def test_train_ignores_keras_json_and_a_damaged_previous_model():
    theirs = {"backend": "torch", "floatx": "float64", "image_data_format": "channels_first"}
    write("keras/keras.json", json.dumps(theirs))
    write("models/card_reader.tflite", "damaged")
    settings = {"KERAS_BACKEND": "jax", "KERAS_HOME": str(Path("keras").resolve())}
    process = start("train", *TINY.split(), env=os.environ | settings)
    out, err = process.communicate()
    assert process.returncode == 0, err
    assert "card_reader.tflite is damaged" in err
    assert "will not use the new reader" in out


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


COURSE_DATA_SETS = """
    import numpy as np

    def extract_features(img):
        return np.asarray(img.resize((16, 16)), float).ravel() / 255

    def generate_noisy_image(rank, noise_level):
        from kuhnbot import data_sets
        return data_sets.generate_noisy_image(rank, noise_level / 3, rotation=10)

    def load_data_set(data_dir, n_validation): ...
"""
COURSE_MODEL = """
    import keras
    from data_sets import {names}

    def build_model():
        model = keras.Sequential([keras.layers.Dense(32, activation="relu"), keras.layers.Dense(4)])
        loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
        model.compile(keras.optimizers.Adam({rate}), loss)
        return model
"""


@pytest.mark.parametrize(("names", "rate"), [("*", 0.003), ("load_data_set", 0.0)])
def test_the_courses_two_files_train_with_their_own_loss_and_optimizer(
    kuhnbot, short_exam, names, rate
):
    theirs = write("team/data_sets.py", COURSE_DATA_SETS).read_bytes()
    write("team/model.py", COURSE_MODEL.format(names=names, rate=rate))
    flags = "--training 400 --test 40 --fresh 4000 --epochs 4 --seed 1 --run-dir run"
    ran = kuhnbot("train --json --code team/model.py", flags)
    assert "extract_features, generate_noisy_image, with its own loss and optimizer" in ran.err
    assert (ran.json[0]["test_accuracy"] > 0.9) == (rate > 0)
    shutil.rmtree("team")
    assert Path("run/card_reader_imports/data_sets.py").read_bytes() == theirs
    for reader in (model.load_model("run"), model.CardReader("run")):
        assert model.evaluate_model(reader, "data/test_images") == ran.json[0]["test_accuracy"]
    if rate:
        assert (
            kuhnbot("evaluate data/test_images --json --model run").json[0]["calibration_error"]
            < 0.3
        )
        assert "exactly those" in kuhnbot("train --again run").out
    write("run/card_reader_imports/data_sets.py", OWN_FEATURES)
    assert kuhnbot("play --model run").fails_with("a file that it imports")


def test_judging_a_run_changes_no_file(kuhnbot, untrained):
    writes = """
        from pathlib import Path
        Path("results.csv").write_text("top")
        Path(__file__).with_name("beside.txt").write_text("top")

        def extract_features(img):
            Path("last.txt").write_text("call")
            return [img.getpixel((16, 16))]
    """
    assert kuhnbot("train --run-dir run --code", write("mine.py", writes), TINY).code == 0
    run = files_in("run", "*")
    with chdir(write("elsewhere/results.csv", "mine").parent):
        assert kuhnbot("evaluate --count 4 --model ../run").code == 0
    assert (files_in("elsewhere", "*"), files_in("run", "*")) == ({"results.csv": b"mine"}, run)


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
        (
            "import helper\ndef build_model(): helper.fail()",
            "helper.py, line 1: build_model raised",
        ),
        ("open('helper.py')\ndef extract_features(img): return [1]", "keeps only Python files"),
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
    write("helper.py", "def fail(): 1 / 0")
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


@pytest.mark.parametrize("failing", [b"old model", b"new model"])
@pytest.mark.parametrize(
    ("error", "raised"), [(KeyboardInterrupt, KeyboardInterrupt), (OSError, KuhnbotError)]
)
def test_a_failed_save_leaves_each_reader_whole_or_absent(monkeypatch, error, raised, failing):
    def fail_on_the_second_file(path, content, write_bytes=Path.write_bytes):
        write_bytes(path, content)
        if content == failing:
            raise error

    old = {"card_reader.tflite": b"old export", "card_reader.keras": b"old model"}
    take_into_use(old)
    monkeypatch.setattr(Path, "write_bytes", fail_on_the_second_file)
    with pytest.raises(raised):
        take_into_use({"card_reader.tflite": b"new export", "card_reader.keras": b"new model"})
    assert files_in("models", "*.*") == old
    kept = [files_in(folder, "*") for folder in Path("models").glob("previous-*")]
    assert kept == ([old] if failing == b"new model" else [])


def test_without_the_extra_train_says_how_to_install_it(kuhnbot, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    assert kuhnbot("train").fails_with("pip install", "[train]", code=1)
    assert not Path("data").exists()


def test_a_run_of_the_last_release_reads_as_before_and_can_be_trained_again(kuhnbot, short_exam):
    shutil.copytree(DATA / "reader-run-1", "run")
    flags = "--count 40 --seed 1 --noise 0.1 --rotation 5 --json"
    (result,) = kuhnbot("evaluate --model run", flags).json
    assert (result["accuracy"], result["calibration_error"]) == (1, pytest.approx(0.063, abs=0.01))
    assert model.load_model("run").input_shape == (None, 16)
    assert "kuhnbot was 2.0.0" in kuhnbot("train --again run").err
