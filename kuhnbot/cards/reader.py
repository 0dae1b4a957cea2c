"""Read cards with the exported network. Nothing here imports TensorFlow."""

from collections.abc import Callable
from threading import Lock
from typing import Any, TypeAlias

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from PIL import Image

from kuhnbot.cards.features import FEATURE_SHAPE, Floats, features_of
from kuhnbot.cards.image_files import card_pixels
from kuhnbot.cards.model_file import SHIPPED_READER, find_reader, read_model
from kuhnbot.cards.render import SIZE, Pixels
from kuhnbot.game import RANKS, Deck, Reading
from kuhnbot.support.errors import InputError, reason
from kuhnbot.support.files import StrPath
from kuhnbot.support.streams import native_messages_hidden

CardNetwork: TypeAlias = Callable[[Floats], Any]
"""From a stack of features to a row of probabilities for each: a CardReader or a Keras model."""

_LEAST_CONTRAST = 16  # Lossy formats leave a few grey levels in a blank image.
_FULL_DECK = Deck(RANKS)


def is_blank(card: Pixels) -> bool:
    return int(np.ptp(card)) < _LEAST_CONTRAST


def read_card(card: Pixels, network: CardNetwork, deck: Deck = _FULL_DECK) -> Reading | None:
    """The probability of each rank in the deck, or None if the image holds no card."""
    if is_blank(card):
        return None
    scores = np.asarray(network(features_of(card[np.newaxis])), np.float64)[0, : len(deck)]
    scores = scores + 1e-30  # The network may be certain of a rank that is not in this deck.
    return Reading(dict(zip(deck, (scores / scores.sum()).tolist(), strict=True)))


class CardReader:
    """The trained network, loaded and warmed up. Threads may share one.

    `model` is "shipped", a file or a folder. The default is the user's own in `models/` if there
    is one, and otherwise the shipped one.
    """

    def __init__(self, model: StrPath | None = None) -> None:
        self.path = find_reader(model)
        self._lock = Lock()
        content = read_model(self.path)
        try:
            with native_messages_hidden():
                self._interpreter = Interpreter(model_content=content, num_threads=1)
                self._interpreter.allocate_tensors()
            self._input = self._interpreter.get_input_details()[0]["index"]
            self._output = self._interpreter.get_output_details()[0]["index"]
            self(features_of(np.zeros((1, SIZE, SIZE), np.uint8)))
        except (ValueError, RuntimeError) as error:
            raise InputError(f"{self.path} cannot read cards: {reason(error)}") from error

    @property
    def name(self) -> str:
        return "shipped" if self.path == SHIPPED_READER else str(self.path)

    def __call__(self, features: Floats) -> Floats:
        stack = np.asarray(features, np.float32).reshape(-1, 1, *FEATURE_SHAPE)
        probabilities = np.empty((len(stack), len(RANKS)), np.float32)
        with self._lock:
            for index, one_card in enumerate(stack):
                self._interpreter.set_tensor(self._input, one_card)
                self._interpreter.invoke()
                probabilities[index] = self._interpreter.get_tensor(self._output)[0]
        return probabilities

    def read(self, image: Image.Image, deck: Deck = _FULL_DECK) -> Reading | None:
        """The probability of each rank in the deck, or None if the image holds no card."""
        return read_card(card_pixels(image), self, deck)
