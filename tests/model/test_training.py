"""Small networks, trained for real."""

import os
import shutil
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from kuhnbot import KuhnbotError, data_sets, model
from kuhnbot.data_sets.features import features_of
from kuhnbot.model.model_file import SHIPPED_READER
from kuhnbot.support import extras
from tests.helpers import card, start, write

TINY = "--training 8 --test 40 --fresh 0 --epochs 1 --width 1 --seed 1"

pytestmark = pytest.mark.tensorflow


@pytest.fixture
def network(keras):
    return import_module("kuhnbot.model.network")


@pytest.fixture
def untrained(keras, monkeypatch):
    """Makes `train` skip its fitting and its example picture, for tests of what it does next."""
    history = [{"loss": 1.4, "accuracy": 0.25}]
    monkeypatch.setattr("kuhnbot.model.training.fit", lambda *arguments: history)
    monkeypatch.setattr("kuhnbot.cli.display.plots.denoising_sheet", lambda path, cards: None)


def test_the_network_has_five_layers():
    built = model.build_model()
    kinds = [type(layer).__name__ for layer in built.layers]
    shaping = [kind for kind in kinds if kind not in ("Rescaling", "BatchNormalization", "Flatten")]
    assert shaping == ["Conv2D", "MaxPooling2D", "ReLU"] * 3 + ["Dense", "ReLU", "Dense"]
    assert (built.output_shape, built.loss) == ((None, 4), "categorical_crossentropy")


def test_the_shipped_keras_model_and_its_export_agree(reader, course_cards):
    features = features_of(course_cards["images"])
    assert np.allclose(model.load_model()(features), reader(features), atol=1e-4)


def test_the_api_trains_saves_and_loads(network):
    rng = np.random.default_rng(0)
    for count, folder in ((300, data_sets.TRAINING_IMAGE_DIR), (60, data_sets.TEST_IMAGE_DIR)):
        data_sets.generate_data_set(count, folder, max_noise=0.2, rotation=15, rng=rng)
    trained = model.train_model(network.build(4, rng), 20, write_to_file=True, rng=rng)
    for kind in (trained, model.load_model(), model.CardReader()):
        assert model.evaluate_model(kind, data_sets.TEST_IMAGE_DIR) > 0.9
        assert model.identify(Image.fromarray(card("Q")), kind) == "Q"
    assert model.load_model().count_params() == trained.count_params()


def test_train_leaves_a_model_that_play_uses(kuhnbot):
    flags = "--training 200 --test 80 --fresh 2500 --noise 0.2 --rotation 10 --epochs 2 --width 4"
    ran = kuhnbot("train --json --seed 1", flags)
    assert ran.json[-1]["test_accuracy"] > 0.9
    assert "will now use" in ran.err
    assert len(list(data_sets.TRAINING_IMAGE_DIR.iterdir())) == 200
    assert {path.name for path in Path("models").glob("*.png")} == {
        "denoising.png",
        "training_curves.png",
    }
    assert f"Card reader: {Path('models/card_reader.tflite')}" in kuhnbot("play").out
    assert "Card reader: shipped" in kuhnbot("play --model shipped").out


def files_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("card_reader.*")}


def test_train_keeps_every_previous_model_and_says_when_the_new_one_is_worse(
    kuhnbot, network, untrained
):
    good = files_in(shutil.copytree(SHIPPED_READER.parent, "models"))
    kept = Path("models/previous-1")
    ran = kuhnbot("train --json", TINY)
    (result,) = ran.json
    assert result["test_accuracy"] < result["previous_accuracy"] == 1
    assert (result["worse"], result["previous_model"]) == (True, str(kept))
    assert "worse than the previous one" in ran.err
    assert f"To go back, add '--model {kept}'" in ran.err
    bad = files_in("models")
    assert network.save(network.build(1), Path("models")) == Path("models/previous-2")
    assert (files_in(kept), files_in("models/previous-2")) == (good, bad)
    (back,) = kuhnbot("evaluate --count 40 --seed 1 --network-only --json --model", kept).json
    assert back["accuracy"] == 1


def test_a_model_that_is_two_images_behind_is_not_called_worse(kuhnbot, untrained):
    (result,) = kuhnbot("train --json", TINY.replace("--test 40", "--test 4")).json
    assert result["test_accuracy"] <= 0.5 < result["shipped_accuracy"]
    assert not result["worse"]


def test_train_ignores_another_keras_back_end_and_a_damaged_previous_model():
    write("keras/keras.json", '{"backend": "torch"}')
    write("models/card_reader.tflite", "damaged")
    settings = {"KERAS_BACKEND": "jax", "KERAS_HOME": str(Path("keras").resolve())}
    process = start("train", *TINY.split(), env=os.environ | settings)
    out, err = process.communicate()
    assert process.returncode == 0, err
    assert "worse than the shipped one" in err
    assert "To go back, add '--model shipped'" in out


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
def test_a_failed_save_leaves_the_previous_model_whole(network, monkeypatch, error, raised):
    def write_half(self, path):
        Path(path).write_text("half")
        raise error

    Path("models").mkdir()
    previous = {"card_reader.tflite": "old export", "card_reader.keras": "old model"}
    for name, text in previous.items():
        Path("models", name).write_text(text)
    built = network.build(1)
    monkeypatch.setattr(network, "_export", lambda model: b"new export")
    monkeypatch.setattr(type(built), "save", write_half)
    with pytest.raises(raised):
        network.save(built, Path("models"))
    assert {path.name: path.read_text() for path in Path("models").iterdir()} == previous


def test_without_the_extra_train_says_how_to_install_it(kuhnbot, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    assert kuhnbot("train").fails_with("pip install", "[train]", code=1)
    assert not Path("data").exists()
