"""Measure how well a reader reads a set of labelled cards."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from time import perf_counter
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr

from kuhnbot.data_sets.folders import read_folder
from kuhnbot.data_sets.samples import Labelled
from kuhnbot.game import FULL_DECK, RANKS, Deck
from kuhnbot.model.own_code import in_folder_of
from kuhnbot.model.reader import CardNetwork, is_blank, probabilities_of
from kuhnbot.support.files import StrPath
from kuhnbot.support.intervals import Estimate, proportion

NO_CARD = len(RANKS)
ACE = RANKS.index("A")

_CHUNK = 50
_CALIBRATION_BINS = 15
_BEYOND_CHANCE = 0.025  # This is one tail of the 95% intervals that are used everywhere else.


@dataclass(frozen=True)
class Score:
    """How one reader did on one set of cards."""

    images: int
    accuracy: Estimate
    confusion: NDArray[np.intp]
    """The images, by true rank (row) and rank read (column). "No card" is the last one."""
    calibration_error: float
    """The mean gap between certainty and accuracy, over 15 equal bands of certainty."""
    read: NDArray[np.intp]
    """For each image, the rank that was read, as in `confusion`."""
    is_right: NDArray[np.bool_]
    """For each image, whether it was read correctly."""
    seconds_per_card: float
    """The median time that one card took, from its pixels to its rank."""

    @property
    def aces(self) -> int:
        """The number of images that showed an ace."""
        return int(self.confusion[ACE].sum())

    @property
    def never_answers_ace(self) -> bool:
        """True if the reader saw aces among other cards, and answered only J, Q and K."""
        answers = self.confusion.sum(axis=0)
        saw_aces_and_others = 0 < self.aces < self.images
        return bool(saw_aces_and_others and answers[:ACE].any() and answers[ACE] == 0)

    @property
    def accuracy_without_aces(self) -> Estimate:
        right = self.confusion.diagonal()[:ACE].sum()
        return proportion(int(right), self.images - self.aces)

    def is_clearly_worse_than(self, other: "Score") -> bool:
        """Compare two scores on the same images, by McNemar's exact test.

        Only an image that just one of the readers got right says which is better. If they were
        equally good, each such image would go to either reader like the toss of a coin.
        """
        only_ours = int((self.is_right & ~other.is_right).sum())
        only_theirs = int((other.is_right & ~self.is_right).sum())
        chance_of_so_few = bdtr(only_ours, only_ours + only_theirs, 0.5)
        return bool(chance_of_so_few < _BEYOND_CHANCE)


Progress: TypeAlias = Callable[[float, str], None]
"""A function that is told the share of the work that is done, and a few words about it."""


def score(network: CardNetwork, labelled: Labelled, deck: Deck = FULL_DECK) -> Score:
    """Score a network that chooses among the ranks of `deck`, as it does in a match."""
    cards, rows, seconds = labelled.cards, [], []
    for start in range(0, len(cards), _CHUNK):
        chunk, started = cards[start : start + _CHUNK], perf_counter()
        with in_folder_of(network):
            rows.append(probabilities_of(chunk, network))
        seconds.append((perf_counter() - started) / len(chunk))
    probabilities = np.concatenate(rows)
    if deck != FULL_DECK:
        # The tiny number avoids a division by zero when the network is certain of an ace.
        probabilities = probabilities[:, : len(deck)] + 1e-30
        probabilities /= probabilities.sum(axis=1, keepdims=True)
    blank = np.array([is_blank(card) for card in cards])
    read = np.where(blank, NO_CARD, probabilities.argmax(axis=1))
    return _score_of(labelled, read, np.where(blank, 0, probabilities.max(axis=1)), seconds)


def evaluate_model(model: CardNetwork, data_dir: StrPath | Labelled) -> float:
    """Return the accuracy of a Keras model or a CardReader on a labelled folder, or on cards."""
    if not isinstance(data_dir, Labelled):
        data_dir = read_folder(data_dir, blank_if_no_card=True)
    return score(model, data_dir).accuracy.value


def score_ranks(
    identify: Callable[[bytes], str | None], labelled: Labelled, on_progress: Progress | None = None
) -> Score:
    """Score a reader that gives only a rank. It counts as being certain of that rank."""
    answers, seconds, images = [], [], len(labelled.cards)
    for done, card in enumerate(labelled.cards, start=1):
        started = perf_counter()
        answers.append(identify(card.tobytes()))
        seconds.append(perf_counter() - started)
        if on_progress:
            on_progress(done / images, f"{done:,} of {images:,} images")
    read = np.array([NO_CARD if rank is None else RANKS.index(rank) for rank in answers])
    return _score_of(labelled, read, (read != NO_CARD).astype(float), seconds)


def _score_of(
    labelled: Labelled, read: NDArray[np.intp], certainty: NDArray[np.float64], seconds: list[float]
) -> Score:
    cards, ranks = labelled
    right = read == ranks
    confusion = np.zeros((len(RANKS), NO_CARD + 1), np.intp)
    np.add.at(confusion, (ranks, read), 1)
    bands = np.minimum(certainty * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    gaps = np.bincount(bands, weights=certainty - right)
    accuracy = proportion(int(right.sum()), len(cards))
    calibration_error = float(np.abs(gaps).sum() / len(cards))
    # The median leaves out the first answers, for which a network is still warming up.
    return Score(len(cards), accuracy, confusion, calibration_error, read, right, median(seconds))


def accuracy_as_json(images: int, accuracy: Estimate) -> dict[str, Any]:
    return {
        "images": images,
        "accuracy": accuracy.value,
        "low": accuracy.low,
        "high": accuracy.high,
    }
