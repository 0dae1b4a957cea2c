"""Turn a Keras model into a reader's files, and load it again."""

from __future__ import annotations

import io
import json
import logging
import warnings
from contextlib import redirect_stdout, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING
from zipfile import ZipFile

import numpy as np

from kuhnbot.data_sets.drawing import SIZE
from kuhnbot.model.model_file import (
    CODE_NAME,
    IMPORTS_NAME,
    KERAS_NAME,
    READER_NAME,
    ReaderFiles,
    find_reader,
    last_written,
    read_model,
    sealed,
)
from kuhnbot.model.network import compile_again, default_optimizer
from kuhnbot.model.own_code import OwnCode, own_code_of
from kuhnbot.model.reader import features_for
from kuhnbot.support.errors import InputError, KuhnbotError, reason
from kuhnbot.support.extras import load_tensorflow
from kuhnbot.support.files import StrPath
from kuhnbot.support.streams import native_messages_hidden

if TYPE_CHECKING:
    import keras

_ONE_CARD = np.zeros((1, SIZE, SIZE), np.uint8)


def load_model(model: StrPath | None = None) -> keras.Model:
    """Load the Keras model of `CardReader(model)`.

    The default is the one that `train_model` has just written, or else the reader in use.
    """
    load_tensorflow()
    import keras

    reader_path = find_reader(model or last_written())
    code = read_model(reader_path).code  # This refuses a model that was made for other features.
    path = reader_path.with_suffix(".keras")
    # The file does not hold the code of a user's own layers, so the user's function builds them.
    network = code.build_model() if code and code.has("build_model") else None
    try:
        if network is None:
            network = with_code(keras.saving.load_model(path, compile=False), code)
        else:
            network(features_for(with_code(network, code), _ONE_CARD))
            with warnings.catch_warnings(action="ignore"):  # It misses the optimizer's state.
                network.load_weights(path)
    except Exception as error:  # Keras raises many kinds of error on a damaged file.
        if newer := _newer_keras_version(path):
            raise KuhnbotError(
                f"{path} was saved by Keras {newer}, and Keras {keras.version()} cannot load it. "
                "Run: python -m pip install --upgrade keras"
            ) from error
        raise InputError(f"{path} is missing or damaged. Run 'kuhnbot train' again.") from error
    return compile_again(network)


def with_code(model: keras.Model, code: OwnCode | None) -> keras.Model:
    """Tie a user's code to the model, so that whoever reads with it makes the right features."""
    model.own_code = code
    return model


def files_of(model: keras.Model) -> ReaderFiles:
    """Return the content of the files that make this model a reader."""
    code, optimizer = own_code_of(model), getattr(model, "optimizer", None)
    try:
        with TemporaryDirectory() as folder:
            path = Path(folder, KERAS_NAME)
            compile_again(model, "sgd").save(path)  # Adam would triple the file's size.
            files = {KERAS_NAME: path.read_bytes()}
    except OSError as error:
        raise KuhnbotError(f"Cannot save the model: {reason(error)}.") from error
    finally:
        compile_again(model, optimizer or default_optimizer())
    files[READER_NAME] = sealed(_export(model), code)
    if code:
        files[CODE_NAME] = code.files.source
        files |= {f"{IMPORTS_NAME}/{name}": source for name, source in code.files.imported.items()}
    return files


def _newer_keras_version(path: Path) -> str | None:
    """Return the Keras version that saved an undamaged file, if it is newer than ours."""
    import keras
    from packaging.version import Version

    with suppress(Exception), ZipFile(path) as archive:
        version: str = json.loads(archive.read("metadata.json"))["keras_version"]
        if archive.testzip() is None and Version(version) > Version(keras.version()):
            return version
    return None


def _export(model: keras.Model) -> bytes:
    """Convert the model to LiteRT, and hide all that the converter prints."""
    import keras
    import tensorflow as tf

    logging.getLogger("absl").setLevel(logging.ERROR)
    # A user's model may leave the size of its input open, and LiteRT must know it.
    features = keras.Input(features_for(model, _ONE_CARD).shape[1:])
    with (
        redirect_stdout(io.StringIO()),
        warnings.catch_warnings(action="ignore"),
        native_messages_hidden(),
    ):
        whole = keras.Model(features, model(features, training=False))
        return bytes(tf.lite.TFLiteConverter.from_keras_model(whole).convert())
