"""Read cards with the exported network. Nothing here imports TensorFlow."""

from collections.abc import Callable
from threading import Lock
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.special import expit

from kuhnbot.data_sets.drawing import LEAST_CONTRAST, SIZE, Pixels, estimate_noise
from kuhnbot.data_sets.features import FEATURE_SHAPE, Floats, features_of
from kuhnbot.data_sets.pictures.search import find_card
from kuhnbot.data_sets.templates import fit_templates, templates
from kuhnbot.game import FULL_DECK, RANKS, Deck, Reading
from kuhnbot.model.model_file import SHIPPED_READER, find_reader, read_model
from kuhnbot.support.errors import InputError, reason
from kuhnbot.support.extras import import_native
from kuhnbot.support.files import StrPath
from kuhnbot.support.streams import native_messages_hidden

CardNetwork: TypeAlias = Callable[[Floats], Any]
"""This is a CardReader or a Keras model. It turns each card's features into rank probabilities."""

# A second opinion is asked if the network is less certain than this, or the noise is heavier.
_SURE, _HEAVY_NOISE = 0.99, 0.6


def is_blank(card: Pixels) -> bool:
    """Say whether the card is one plain colour, or very nearly."""
    return int(np.ptp(card)) < LEAST_CONTRAST


def probabilities_of(cards: Pixels, network: CardNetwork) -> NDArray[np.float64]:
    """Return a row of rank probabilities for each card in a stack.

    Where a CardReader's network is unsure, the templates give a second opinion. That opinion counts
    as much as the probability that a server drew the card.
    """
    rows = np.array(network(features_of(cards)), np.float64)
    if isinstance(network, CardReader) and network.second_opinion:
        for card, row in zip(cards, rows, strict=True):
            if row.max() < _SURE or estimate_noise(card) > _HEAVY_NOISE:
                opinion = fit_templates(card)
                weight = expit(opinion.log_odds)
                row += weight * (opinion.probabilities - row)
    return rows


def read_card(card: Pixels | None, network: CardNetwork, deck: Deck = FULL_DECK) -> Reading | None:
    """Give the probability of each rank in the deck, or None if the card is missing or blank."""
    if card is None or is_blank(card):
        return None
    scores = probabilities_of(card[np.newaxis], network)[0, : len(deck)]
    scores = scores + 1e-30  # The network may be certain of a rank that is not in this deck.
    return Reading(dict(zip(deck, (scores / scores.sum()).tolist(), strict=True)))


class CardReader:
    """A CardReader holds the trained network, ready to use. Threads may share one.

    `model` is "shipped", a file or a folder. The default is the user's own in `models/` if there is
    one, and otherwise the shipped one. Without the `second_opinion` of the templates, the network
    reads alone.
    """

    def __init__(self, model: StrPath | None = None, *, second_opinion: bool = True) -> None:
        self.path, self.second_opinion = find_reader(model), second_opinion
        self._lock = Lock()
        content = read_model(self.path)
        litert = import_native("ai_edge_litert.interpreter", "LiteRT, which reads the cards")
        try:
            with native_messages_hidden():
                self._interpreter = litert.Interpreter(model_content=content, num_threads=1)
                self._interpreter.allocate_tensors()
            self._input = self._interpreter.get_input_details()[0]["index"]
            self._output = self._interpreter.get_output_details()[0]["index"]
            # One trial card shows that the model works, and warms it up.
            self(features_of(np.zeros((1, SIZE, SIZE), np.uint8)))
        except (ValueError, RuntimeError) as error:
            raise InputError(f"{self.path} cannot read cards: {reason(error)}") from error
        if second_opinion:
            templates()  # Drawn now, so that the first hard card does not wait for them.

    @property
    def name(self) -> str:
        return "shipped" if self.path == SHIPPED_READER else str(self.path)

    def __call__(self, features: Floats) -> Floats:
        """Run the network alone on a stack of features, as a Keras model does when called."""
        stack = np.asarray(features, np.float32).reshape(-1, 1, *FEATURE_SHAPE)
        probabilities = np.empty((len(stack), len(RANKS)), np.float32)
        with self._lock:
            for index, one_card in enumerate(stack):
                self._interpreter.set_tensor(self._input, one_card)
                self._interpreter.invoke()
                probabilities[index] = self._interpreter.get_tensor(self._output)[0]
        return probabilities

    def read(self, image: Image.Image, deck: Deck = FULL_DECK) -> Reading | None:
        """Give the probability of each rank in the deck, or None if the picture holds no card."""
        return read_card(find_card(image), self, deck)
