"""Read cards with the exported network. Nothing here imports TensorFlow."""

from collections.abc import Callable
from threading import Lock
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.special import expit, softmax

from kuhnbot.data_sets.drawing import LEAST_CONTRAST, SIZE, WHITE, Pixels, estimate_noise
from kuhnbot.data_sets.features import Floats, features_of
from kuhnbot.data_sets.pictures.search import find_card
from kuhnbot.data_sets.templates import fit_templates, templates
from kuhnbot.game import FULL_DECK, RANKS, Deck, Reading
from kuhnbot.model.model_file import SHIPPED_READER, find_reader, read_model
from kuhnbot.model.own_code import OwnCode, in_folder_of, own_code_of
from kuhnbot.support.errors import InputError, reason
from kuhnbot.support.extras import import_native
from kuhnbot.support.files import StrPath
from kuhnbot.support.streams import native_messages_hidden

CardNetwork: TypeAlias = Callable[..., Any]
"""A CardReader or a Keras model. It turns each card's features into rank probabilities."""

SECOND_OPINION = ":second-opinion"
"""Write this after a reader's name to ask for the second opinion of the templates."""

# A second opinion is asked if the network is less certain than this, or the noise is heavier.
_SURE, _HEAVY_NOISE = 0.99, 0.6
# A network learns to answer 25% for every rank when it sees another glyph, or none.
_LEAST_FOR_A_CARD = 0.4
_MOST_FOR_A_PROBABILITY = 1.001  # Rounding can lift a probability a little above 1.


def features_made_by(code: OwnCode | None, cards: Pixels) -> Floats:
    """Make features with a user's own function if the code has one, and otherwise with ours."""
    if code and code.has("extract_features"):
        return features_of(cards, code.extract_features)
    return features_of(cards)


def features_for(network: CardNetwork, cards: Pixels) -> Floats:
    """Make the features that this network was trained on."""
    return features_made_by(own_code_of(network), cards)


def is_blank(card: Pixels) -> bool:
    """Say whether the card is one plain colour, or very nearly."""
    return int(np.ptp(card)) < LEAST_CONTRAST


def probabilities_of(cards: Pixels, network: CardNetwork) -> NDArray[np.float64]:
    """Return a row of rank probabilities for each card in a stack."""
    rows = _network_alone(cards, network)
    if _has_second_opinion(network):
        return np.array([_with_second_opinion(*pair) for pair in zip(cards, rows, strict=True)])
    return rows


def read_card(card: Pixels, network: CardNetwork, deck: Deck = FULL_DECK) -> Reading | None:
    """Read a card that a server dealt from this deck. A blank card gives None."""
    if is_blank(card):
        return None
    (alone,) = _network_alone(card[np.newaxis], network)
    if not _has_second_opinion(network):
        return _reading_in(deck, alone)
    reading = _reading_in(deck, _with_second_opinion(card, alone))
    return Reading(reading.probabilities, network_rank=RANKS[alone[: len(deck)].argmax()])


def read_if_card(card: Pixels | None, network: CardNetwork, deck: Deck) -> Reading | None:
    """Read pixels that may show anything. Return None unless they show a card of this deck.

    This is the one test of whether pixels are a card, and it leaves that to the reader.
    """
    if card is None or is_blank(card):
        return None
    probabilities = probabilities_of(card[np.newaxis], network)[0]
    if probabilities.max() < _LEAST_FOR_A_CARD or RANKS[probabilities.argmax()] not in deck.ranks:
        return None
    return _reading_in(deck, probabilities)


def _network_alone(cards: Pixels, network: CardNetwork) -> NDArray[np.float64]:
    features = features_for(network, cards)
    # Unless it is told that this is no training, a Keras layer may turn or crop the card by chance.
    is_keras_model = hasattr(network, "trainable_weights")
    answers = network(features, training=False) if is_keras_model else network(features)
    rows = np.array(answers, np.float64)
    # A user's network may leave the softmax to its loss, and give logits.
    if rows.min(initial=0) < 0 or rows.max(initial=0) > _MOST_FOR_A_PROBABILITY:
        are_logits = (rows.min(axis=1) < 0) | (rows.max(axis=1) > _MOST_FOR_A_PROBABILITY)
        rows[are_logits] = softmax(rows[are_logits], axis=1)
    return rows


def _has_second_opinion(network: CardNetwork) -> bool:
    return isinstance(network, CardReader) and network.second_opinion


def _with_second_opinion(card: Pixels, alone: NDArray[np.float64]) -> NDArray[np.float64]:
    """Ask the templates about a hard card. They count by the chance that a server drew it."""
    if alone.max() >= _SURE and estimate_noise(card) <= _HEAVY_NOISE:
        return alone
    opinion = fit_templates(card)
    weight = float(expit(opinion.log_odds))
    return alone + weight * (opinion.probabilities - alone)


def _reading_in(deck: Deck, probabilities: NDArray[np.float64]) -> Reading:
    scores = probabilities[: len(deck)] + 1e-30  # The network may be certain of another rank.
    return Reading(dict(zip(deck, (scores / scores.sum()).tolist(), strict=True)))


def identify(image: Image.Image, model: CardNetwork) -> str | None:
    """Return the rank that a Keras model or a CardReader sees, or None if there is no card."""
    reading = read_if_card(find_card(image), model, FULL_DECK)
    return reading.rank if reading else None


class CardReader:
    """A trained network, ready to use. Threads may share one.

    `model` is "shipped", a file or a folder. The default is the *reader in use*: the user's own in
    `models/` if there is one, and otherwise the shipped one. Those two get the `second_opinion` of
    the templates. A reader that is named reads alone, so that its own mistakes can be measured.
    """

    def __init__(self, model: StrPath | None = None, *, second_opinion: bool | None = None) -> None:
        is_asked_for = isinstance(model, str) and model.lower().endswith(SECOND_OPINION)
        self.path = find_reader(str(model)[: -len(SECOND_OPINION)] if is_asked_for else model)
        if second_opinion is None:
            second_opinion = is_asked_for or model is None or self.path == SHIPPED_READER
        self.second_opinion = second_opinion
        self._lock = Lock()
        stored = read_model(self.path)
        self.own_code = stored.code if stored.has_own_features else None
        with in_folder_of(self):
            trial = features_for(self, np.full((1, SIZE, SIZE), WHITE, np.uint8))
        self._input_shape = trial.shape
        litert = import_native("ai_edge_litert.interpreter", "LiteRT, which reads the cards")
        try:
            with native_messages_hidden():
                self._interpreter = litert.Interpreter(model_content=stored.litert, num_threads=1)
                self._interpreter.allocate_tensors()
            self._input = self._interpreter.get_input_details()[0]["index"]
            self._output = self._interpreter.get_output_details()[0]["index"]
            self(trial)  # This shows that the model works, and warms it up.
        except (ValueError, RuntimeError) as error:
            raise InputError(f"{self.path} cannot read cards: {reason(error)}") from error
        if second_opinion:
            templates()  # Drawn now, so that the first hard card does not wait for them.

    @property
    def name(self) -> str:
        return "shipped" if self.path == SHIPPED_READER else str(self.path)

    def __call__(self, features: Floats) -> Floats:
        """Run the network alone on a stack of features, as a Keras model does when called."""
        stack = np.asarray(features, np.float32).reshape(-1, *self._input_shape)
        probabilities = np.empty((len(stack), len(RANKS)), np.float32)
        with self._lock:
            for index, one_card in enumerate(stack):
                self._interpreter.set_tensor(self._input, one_card)
                self._interpreter.invoke()
                probabilities[index] = self._interpreter.get_tensor(self._output)[0]
        return probabilities

    def read(self, image: Image.Image, deck: Deck = FULL_DECK) -> Reading | None:
        """Give the probability of each rank in the deck, or None if there is no such card."""
        return read_if_card(find_card(image), self, deck)
