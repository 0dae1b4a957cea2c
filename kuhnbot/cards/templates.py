"""Every clean card that a server can draw, and the likelihood of each rank given a noisy one.

A pixel that the noise spared keeps its exact value, so a template's likelihood depends only on how
many of its pixels equal the card's.
"""

from functools import cache
from itertools import product
from math import inf, log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from kuhnbot.cards.render import SERVER_FONTS, SIZE, WHITE, YEARS, Pixels, upright_letter
from kuhnbot.game import RANKS

_FONTS = tuple(dict.fromkeys(SERVER_FONTS))
_FONT_ODDS = [SERVER_FONTS.count(font) for font in _FONTS]
_PLACES = np.arange(SIZE**2, dtype=np.int32).reshape(SIZE, SIZE)
# A quarter turn only reorders pixels. Turning the card instead saves three quarters of the memory.
_ANGLES = range(1, 90, 2)
_QUARTER_TURNS = np.array([np.rot90(_PLACES, turns).ravel() for turns in range(4)])
_BLOCK = 128  # So many pixels can be counted in a byte, which is several times as fast.

_CHANCE = 1 / (WHITE + 1)  # That a noisy pixel has a given value.
_LEAST_SPARED = 0.014  # Pure noise stays below this share of white paper.
_MOST_UNEVEN = 40  # Uniform noise passes this chi-squared once in a million cards.
_PRIOR_LOG_ODDS = 2


class TemplateFit(NamedTuple):
    probabilities: NDArray[np.float64]
    """Of each rank, if the card is a server's."""
    log_odds: float
    """That it is, and not a card in another font, a resaved one or something else."""


@cache
def templates() -> Pixels:
    """A row for each pixel, and a column for each angle, rank, font and year."""
    letters = np.array([upright_letter(*letter) for letter in product(RANKS, _FONTS, YEARS)])
    # What is turned in from outside comes from place 0, a white corner.
    sources = np.array([Image.fromarray(_PLACES).rotate(angle) for angle in _ANGLES])
    by_pixel: Pixels = letters.reshape(-1, SIZE**2).T[sources.reshape(-1, SIZE**2).T]
    return by_pixel.reshape(SIZE**2, -1)


def fit_templates(card: Pixels) -> TemplateFit:
    turned = card.ravel()[_QUARTER_TURNS]
    equal = np.array([_equal_pixels(pixels) for pixels in turned])
    turn, best = np.unravel_index(equal.argmax(), equal.shape)
    most = int(equal[turn, best])
    # What one more equal pixel multiplies the likelihood by, at the noise that fits best.
    gain = WHITE * (most + 1) / (SIZE**2 - most + 1)
    likelihoods = np.exp(log(gain) * (equal - most))
    ranks = likelihoods.reshape(-1, len(RANKS), len(_FONTS), len(YEARS)).sum((0, 3)) @ _FONT_ODDS
    return TemplateFit(ranks / ranks.sum(), _log_odds_of_fit(turned[turn], templates()[:, best]))


def _equal_pixels(pixels: Pixels) -> NDArray[np.int16]:
    equal = (templates() == pixels[:, np.newaxis]).view(np.uint8)
    in_blocks = equal.reshape(SIZE**2 // _BLOCK, _BLOCK, -1).sum(axis=1, dtype=np.uint8)
    counts: NDArray[np.int16] = in_blocks.sum(axis=0, dtype=np.int16)
    return counts


def _log_odds_of_fit(pixels: Pixels, template: Pixels) -> float:
    """A true template's ink is spared as often as its paper, and all else is uniform noise."""
    is_ink = template < WHITE
    is_edge = is_ink & (template > 0)
    paper = np.bincount(pixels[~is_ink], minlength=WHITE + 1)
    spared = paper[WHITE] / paper.sum()
    greys = paper[:WHITE].reshape(5, -1).sum(axis=1)
    if spared < _LEAST_SPARED or greys.var() * len(greys) > _MOST_UNEVEN * (greys.mean() + 2):
        return -inf

    def evidence(seen: NDArray[np.bool_], if_true: float, if_not: float) -> float:
        """From a Poisson count, given each hypothesis's rate for one pixel."""
        return int(seen.sum()) * log(if_true / if_not) - len(seen) * (if_true - if_not)

    # The greys of a letter's edge are its font's fingerprint. Some miss, between two angles.
    same_edge = (pixels == template)[is_edge]
    white_ink, black_paper = pixels[is_ink] == WHITE, pixels[~is_ink] == 0
    return (
        _PRIOR_LOG_ODDS
        + evidence(same_edge, _CHANCE + 0.8 * spared, 2 * _CHANCE + 0.1 * spared)
        + evidence(white_ink, _CHANCE + 0.03 * spared, _CHANCE + 0.2 * spared)
        + min(0, evidence(black_paper, _CHANCE, 3 * _CHANCE))
    )
