"""Build the five-layer Keras network, save it with its LiteRT export, and load it."""

import io
import json
import logging
import warnings
from contextlib import redirect_stdout, suppress
from pathlib import Path
from zipfile import ZipFile

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from packaging.version import Version

from kuhnbot.data_sets.features import FEATURE_SHAPE
from kuhnbot.game import RANKS
from kuhnbot.model.model_file import READER_NAME, keep_copy, read_model, sealed
from kuhnbot.support.errors import InputError, KuhnbotError
from kuhnbot.support.files import replacing
from kuhnbot.support.streams import native_messages_hidden

LOSS = "categorical_crossentropy"

# At heavy noise the rare pure black pixels say the most, and the mask and the greys the least.
_CHANNEL_WEIGHTS = [0.3, 0.3, 1.0, 3.0]
_KERNEL_SIZES = (5, 3, 3)
_DENSE_UNITS = 256


def build(width: int, rng: np.random.Generator | None = None) -> keras.Model:
    """Build three convolutions with 2x2 max pooling and ReLU, a dense ReLU layer and a softmax."""
    rng = np.random.default_rng(rng)

    def initializer() -> keras.Initializer:
        return keras.initializers.GlorotUniform(seed=int(rng.integers(2**31)))

    def activation() -> list[keras.Layer]:
        return [layers.BatchNormalization(momentum=0.9), layers.ReLU()]

    stack = [keras.Input(FEATURE_SHAPE), layers.Rescaling(_CHANNEL_WEIGHTS)]
    for depth, size in enumerate(_KERNEL_SIZES):
        convolution = layers.Conv2D(
            width * 2**depth, size, padding="same", use_bias=False, kernel_initializer=initializer()
        )
        # Pooling comes first, which leaves a quarter of the values to normalize.
        stack += [convolution, layers.MaxPooling2D(2), *activation()]
    hidden = layers.Dense(_DENSE_UNITS, use_bias=False, kernel_initializer=initializer())
    output = layers.Dense(len(RANKS), activation="softmax", kernel_initializer=initializer())
    return compiled(keras.Sequential([*stack, layers.Flatten(), hidden, *activation(), output]))


def compiled(model: keras.Model, optimizer: keras.Optimizer | str = "adam") -> keras.Model:
    """Compile the model in place, and return it."""
    model.compile(optimizer, LOSS, metrics=["accuracy"], jit_compile=False)  # XLA is slower here.
    return model


def save(model: keras.Model, folder: Path) -> Path | None:
    """Write the Keras model and the reader's file. Neither is replaced until both are ready.

    If `folder` already held a model, return the new folder in which that model is kept.
    """
    path = folder / READER_NAME
    bare = compiled(keras.models.clone_model(model), "sgd")  # Adam would triple the file's size.
    bare.set_weights(model.get_weights())
    export = sealed(_export(bare))
    with replacing(path) as reader_draft, replacing(path.with_suffix(".keras")) as keras_draft:
        reader_draft.write_bytes(export)
        bare.save(keras_draft)
        return keep_copy(path)


def load(reader_path: Path) -> keras.Model:
    """Load the Keras model that lies beside a reader's file."""
    read_model(reader_path)  # This refuses a model that was made for other features.
    path = reader_path.with_suffix(".keras")
    try:
        return compiled(keras.saving.load_model(path, compile=False))
    except Exception as error:  # Keras raises many kinds of error on a damaged file.
        if newer := _newer_keras_version(path):
            raise KuhnbotError(
                f"{path} was saved by Keras {newer}, and Keras {keras.version()} cannot load it. "
                "Run: python -m pip install --upgrade keras"
            ) from error
        raise InputError(f"{path} is missing or damaged. Run 'kuhnbot train' again.") from error


def _newer_keras_version(path: Path) -> str | None:
    """Return the Keras version that saved an undamaged file, if it is newer than ours."""
    with suppress(Exception), ZipFile(path) as archive:
        version: str = json.loads(archive.read("metadata.json"))["keras_version"]
        if archive.testzip() is None and Version(version) > Version(keras.version()):
            return version
    return None


def _export(model: keras.Model) -> bytes:
    """Convert the model to LiteRT, and hide all that the converter prints."""
    logging.getLogger("absl").setLevel(logging.ERROR)
    with (
        redirect_stdout(io.StringIO()),
        warnings.catch_warnings(action="ignore"),
        native_messages_hidden(),
    ):
        return bytes(tf.lite.TFLiteConverter.from_keras_model(model).convert())
