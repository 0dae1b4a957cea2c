"""Build, train, load and use the card-reading CNN. Only the Keras calls import TensorFlow."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from kuhnbot import data_sets
from kuhnbot.data_sets.folders import read_folder, split
from kuhnbot.data_sets.pictures.search import find_card
from kuhnbot.model.model_file import find_reader
from kuhnbot.model.reader import CardNetwork, CardReader, read_card
from kuhnbot.model.recipe import Recipe
from kuhnbot.model.scoring import score
from kuhnbot.support.extras import load_tensorflow
from kuhnbot.support.files import MODEL_DIR, StrPath

if TYPE_CHECKING:
    import keras

__all__ = [
    "CardReader",
    "Recipe",
    "build_model",
    "evaluate_model",
    "identify",
    "load_model",
    "train_model",
]


def build_model(width: int = Recipe.width) -> keras.Model:
    """Build an untrained network, with `width` filters in its first convolution."""
    load_tensorflow()
    from kuhnbot.model import network

    return network.build(width)


def train_model(
    model: keras.Model,
    n_validation: int,
    write_to_file: bool = False,
    *,
    recipe: Recipe | None = None,
    rng: np.random.Generator | None = None,
) -> keras.Model:
    """Train on the images in TRAINING_IMAGE_DIR, and return the model.

    `n_validation` of the images are kept out of training, to check it. A `recipe` can add fresh
    images. `write_to_file` saves the model and its export in `models/`.
    """
    from kuhnbot.model import fitting, network

    stored, validation = split(read_folder(data_sets.TRAINING_IMAGE_DIR), n_validation)
    fitting.fit(model, stored, validation, recipe or Recipe(fresh=0), np.random.default_rng(rng))
    if write_to_file:
        network.save(model, MODEL_DIR)
    return model


def load_model(model: StrPath | None = None) -> keras.Model:
    """Load the Keras model of `CardReader(model)`: by default your own, or the shipped one."""
    load_tensorflow()
    from kuhnbot.model import network

    return network.load(find_reader(model))


def evaluate_model(model: CardNetwork, data_dir: StrPath) -> float:
    """Return the accuracy of a Keras model or a CardReader on a labelled folder."""
    return score(model, read_folder(data_dir, blank_if_no_card=True)).accuracy.value


def identify(image: Image.Image, model: CardNetwork) -> str | None:
    """Return the rank that a Keras model or a CardReader sees, or None if there is no card."""
    reading = read_card(find_card(image), model)
    return reading.rank if reading else None
