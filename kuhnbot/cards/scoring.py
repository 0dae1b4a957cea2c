"""How well a network reads a set of labelled cards."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr

from kuhnbot.cards.reader import CardNetwork, is_blank, probabilities_of
from kuhnbot.cards.samples import CardStyle, Labelled
from kuhnbot.game import RANKS
from kuhnbot.support.intervals import Estimate, proportion

NO_CARD = len(RANKS)
NOISE_LEVELS = (0.0, 0.2, 0.4, 0.6, 0.7, 0.8, 0.85, 0.9, 0.925, 0.95, 0.975)

_CHUNK = 500
_CALIBRATION_BINS = 15
_BEYOND_CHANCE = 0.025  # This is one tail of the 95% intervals that are used everywhere else.


@dataclass(frozen=True)
class Score:
    images: int
    accuracy: Estimate
    confusion: NDArray[np.intp]
    """Counts by true rank (rows) and rank read (columns). The last column is "no card"."""
    calibration_error: float
    """The mean gap between certainty and accuracy, over 15 equal bands of certainty."""
    is_right: NDArray[np.bool_]
    """For each image, whether it was read correctly."""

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


def score(network: CardNetwork, labelled: Labelled) -> Score:
    cards = labelled.cards
    chunks = (cards[start : start + _CHUNK] for start in range(0, len(cards), _CHUNK))
    probabilities = np.concatenate([probabilities_of(chunk, network) for chunk in chunks])
    blank = np.array([is_blank(card) for card in cards])
    read = np.where(blank, NO_CARD, probabilities.argmax(axis=1))
    return _score_of(labelled, read, np.where(blank, 0, probabilities.max(axis=1)))


def score_ranks(identify: Callable[[bytes], str | None], labelled: Labelled) -> Score:
    """For a reader that gives only a rank, which counts as being certain of it."""
    read = np.array([(*RANKS, None).index(identify(card.tobytes())) for card in labelled.cards])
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
    judges: Mapping[str, Judge], count: int, style: CardStyle, rng: np.random.Generator
) -> dict[str, dict[float, Estimate]]:
    """A curve for each reader, all from the same images."""
    curves: dict[str, dict[float, Estimate]] = {name: {} for name in judges}
    for noise in NOISE_LEVELS:
        labelled = replace(style, noise=(noise, noise)).sample(count, rng)
        for name, judge in judges.items():
            curves[name][noise] = judge(labelled).accuracy
    return curves
