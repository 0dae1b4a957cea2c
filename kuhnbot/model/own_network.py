"""Refuse a user's network before the long wait, if it could not become a reader."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np

from kuhnbot.bot_process.failures import describe
from kuhnbot.data_sets.features import Floats
from kuhnbot.game import RANKS
from kuhnbot.model.keras_files import files_of
from kuhnbot.model.network import labels_for
from kuhnbot.model.reader import CardReader
from kuhnbot.support.errors import InputError, KuhnbotError
from kuhnbot.support.files import write_files

if TYPE_CHECKING:
    import keras


def check_network(model: keras.Model, features: Floats, path: Path) -> None:
    """Try the network on these features, with its loss, and as a saved reader."""
    import keras

    with _blamed(f"{path}: the network does not take features of shape {features.shape[1:]}."):
        answers = np.asarray(model(features, training=False))
    if answers.shape != (len(features), len(RANKS)):
        raise InputError(
            f"{path}: the network's output has the shape {answers.shape[1:]}. "
            f"It must have the shape ({len(RANKS)},), for {', '.join(RANKS)}."
        )
    loss = getattr(model, "loss", None)
    gives_probabilities = answers.min() >= 0 and np.allclose(answers.sum(axis=1), 1, atol=0.02)
    takes_logits = isinstance(loss, keras.Loss) and loss.get_config().get("from_logits")
    if not (gives_probabilities or takes_logits):
        raise InputError(
            f"{path}: the network must end in a softmax, or have a loss with from_logits=True."
        )
    if not model.trainable_weights:
        raise InputError(f"{path}: the network has no weights to train.")
    if loss:
        with _blamed(f"{path}: the network's loss does not fit its output and the ranks."):
            labels = labels_for(model, np.full_like(answers, 0.25), np.random.default_rng(0))
            model.compute_loss(y=keras.ops.array(labels), y_pred=keras.ops.array(answers))
    with _blamed(f"{path}: the network cannot be saved for LiteRT, which runs it in play."):
        files = files_of(model)
    with TemporaryDirectory() as folder:
        write_files(Path(folder), files)
        try:
            CardReader(folder)
        except InputError as error:
            raise InputError(f"{path}: its reader would not load.\n{error}") from error


@contextmanager
def _blamed(message: str) -> Iterator[None]:
    try:
        yield
    except KuhnbotError:
        raise
    except Exception as error:  # Keras and TensorFlow raise many kinds of error.
        raise InputError(f"{message}\n{describe(error)}") from error
