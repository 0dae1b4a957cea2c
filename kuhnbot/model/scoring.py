"""Measure how well a reader reads a set of labelled cards."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr

from kuhnbot.data_sets.samples import CardStyle, Labelled
from kuhnbot.game import FULL_DECK, RANKS, Deck
from kuhnbot.model.reader import CardNetwork, is_blank, probabilities_of
from kuhnbot.support.intervals import Estimate, proportion

NO_CARD = len(RANKS)
ACE = RANKS.index("A")
NOISE_LEVELS = (0.0, 0.2, 0.4, 0.6, 0.7, 0.8, 0.85, 0.9, 0.925, 0.95, 0.975)

_CHUNK = 500
_CALIBRATION_BINS = 15
_BEYOND_CHANCE = 0.025  # This is one tail of the 95% intervals that are used everywhere else.


@dataclass(frozen=True)
class Score:
    """A score describes how one reader did on one set of cards."""

    images: int
    accuracy: Estimate
    confusion: NDArray[np.intp]
    """This counts images by true rank (row) and rank read (column). "No card" is the last one."""
    calibration_error: float
    """This is the mean gap between certainty and accuracy, over 15 equal bands of certainty."""
    is_right: NDArray[np.bool_]
    """This says for each image whether it was read correctly."""

    @property
    def aces(self) -> int:
        """This is the number of images that showed an ace."""
        return int(self.confusion[ACE].sum())

    @property
    def never_answers_ace(self) -> bool:
        """This is true if the reader saw aces among other cards, and answered only J, Q and K."""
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


Judge: TypeAlias = Callable[[Labelled], Score]
"""A judge scores one particular reader on the cards that it is given."""
Curves: TypeAlias = dict[str, dict[float, Estimate]]
"""This gives each reader's accuracy at each noise level."""
Progress: TypeAlias = Callable[[float, str], None]
"""This function is told the share of the work that is done, and a few words about it."""


def score(network: CardNetwork, labelled: Labelled, deck: Deck = FULL_DECK) -> Score:
    """Score a network that chooses among the ranks of `deck`, as it does in a match."""
    cards = labelled.cards
    chunks = (cards[start : start + _CHUNK] for start in range(0, len(cards), _CHUNK))
    probabilities = np.concatenate([probabilities_of(chunk, network) for chunk in chunks])
    if deck != FULL_DECK:
        # The tiny number avoids a division by zero when the network is certain of an ace.
        probabilities = probabilities[:, : len(deck)] + 1e-30
        probabilities /= probabilities.sum(axis=1, keepdims=True)
    blank = np.array([is_blank(card) for card in cards])
    read = np.where(blank, NO_CARD, probabilities.argmax(axis=1))
    return _score_of(labelled, read, np.where(blank, 0, probabilities.max(axis=1)))


def score_ranks(
    identify: Callable[[bytes], str | None], labelled: Labelled, on_progress: Progress | None = None
) -> Score:
    """Score a reader that gives only a rank. It counts as being certain of that rank."""
    answers, images = [], len(labelled.cards)
    for done, card in enumerate(labelled.cards, start=1):
        answers.append(identify(card.tobytes()))
        if on_progress:
            on_progress(done / images, f"{done:,} of {images:,} images")
    read = np.array([NO_CARD if rank is None else RANKS.index(rank) for rank in answers])
    return _score_of(labelled, read, (read != NO_CARD).astype(float))


def _score_of(labelled: Labelled, read: NDArray[np.intp], certainty: NDArray[np.float64]) -> Score:
    cards, ranks = labelled
    right = read == ranks
    confusion = np.zeros((len(RANKS), NO_CARD + 1), np.intp)
    np.add.at(confusion, (ranks, read), 1)
    bands = np.minimum(certainty * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    gaps = np.bincount(bands, weights=certainty - right)
    accuracy = proportion(int(right.sum()), len(cards))
    return Score(len(cards), accuracy, confusion, float(np.abs(gaps).sum() / len(cards)), right)


def accuracy_by_noise(
    judges: Mapping[str, Judge],
    count: int,
    style: CardStyle,
    rng: np.random.Generator,
    on_progress: Progress | None = None,
) -> Curves:
    """Measure each reader on the same `count` new images at each noise level."""
    curves: Curves = {name: {} for name in judges}
    for done, noise in enumerate(NOISE_LEVELS, start=1):
        labelled = replace(style, noise=(noise, noise)).sample(count, rng)
        for name, judge in judges.items():
            curves[name][noise] = judge(labelled).accuracy
        if on_progress:
            on_progress(done / len(NOISE_LEVELS), f"{done} of {len(NOISE_LEVELS)} noise levels")
    return curves
