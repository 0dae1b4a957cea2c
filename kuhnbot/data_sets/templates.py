"""Give a second opinion on a card, by comparing it with every clean card that a server can draw.

Such a clean card is a *template*. A pixel that the noise did not touch is *spared*, and keeps its
exact value. So the likelihood of a template depends only on how many of its pixels equal the
card's.
"""

from functools import cache
from itertools import product
from math import inf, log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from kuhnbot.data_sets.drawing import SERVER_FONTS, SIZE, WHITE, YEARS, Pixels, upright_letter
from kuhnbot.game import RANKS

_FONTS = tuple(dict.fromkeys(SERVER_FONTS))
_FONT_ODDS = [SERVER_FONTS.count(font) for font in _FONTS]
_PLACES = np.arange(SIZE**2, dtype=np.int32).reshape(SIZE, SIZE)
# A quarter turn only reorders pixels. Turning the card instead saves three quarters of the memory.
_ANGLES = range(1, 90, 2)
_QUARTER_TURNS = np.array([np.rot90(_PLACES, turns).ravel() for turns in range(4)])
# Pixels are counted in blocks whose count fits in one byte, which is several times as fast.
_BLOCK = 128

_CHANCE = 1 / (WHITE + 1)  # This is the chance that a noisy pixel has one given value.
_LEAST_SPARED = 0.014  # In an image of pure noise, a smaller share of the paper is white.
_MOST_UNEVEN = 40  # Uniform noise gives a larger chi-squared once in a million cards.
_PRIOR_LOG_ODDS = 2


class TemplateFit(NamedTuple):
    """How well the templates explain one card."""

    probabilities: NDArray[np.float64]
    """The probability of each rank, assuming that a server drew the card."""
    log_odds: float
    """The log odds that a server drew it, and that nothing has changed its pixels."""


@cache
def templates() -> Pixels:
    """Draw all templates, with a row for each pixel and a column for each template.

    The columns are ordered by angle, then by rank, font and year.
    """
    letters = np.array([upright_letter(*letter) for letter in product(RANKS, _FONTS, YEARS)])
    # Rotating an image of pixel numbers shows where each pixel comes from. A pixel that comes from
    # outside the image gets number 0, which is a white corner.
    sources = np.array([Image.fromarray(_PLACES).rotate(angle) for angle in _ANGLES])
    by_pixel: Pixels = letters.reshape(-1, SIZE**2).T[sources.reshape(-1, SIZE**2).T]
    return by_pixel.reshape(SIZE**2, -1)


def fit_templates(card: Pixels) -> TemplateFit:
    """Compare a card with every template, in each of its four quarter turns."""
    turned = card.ravel()[_QUARTER_TURNS]
    equal = np.array([_equal_pixels(pixels) for pixels in turned])
    turn, best = np.unravel_index(equal.argmax(), equal.shape)
    most = int(equal[turn, best])
    # At the noise level that fits best, one more equal pixel multiplies the likelihood by this.
    gain = WHITE * (most + 1) / (SIZE**2 - most + 1)
    likelihoods = np.exp(log(gain) * (equal - most))
    by_rank_and_font = likelihoods.reshape(-1, len(RANKS), len(_FONTS), len(YEARS)).sum((0, 3))
    ranks = by_rank_and_font @ _FONT_ODDS
    return TemplateFit(ranks / ranks.sum(), _log_odds_of_fit(turned[turn], templates()[:, best]))


def _equal_pixels(pixels: Pixels) -> NDArray[np.int16]:
    """Count, for each template, the pixels that equal the card's."""
    equal = (templates() == pixels[:, np.newaxis]).view(np.uint8)
    in_blocks = equal.reshape(SIZE**2 // _BLOCK, _BLOCK, -1).sum(axis=1, dtype=np.uint8)
    counts: NDArray[np.int16] = in_blocks.sum(axis=0, dtype=np.int16)
    return counts


def _log_odds_of_fit(pixels: Pixels, template: Pixels) -> float:
    """Return the log odds that a server made these pixels from this template.

    If it did, the ink is spared as often as the paper, and every other pixel is uniform noise.
    """
    is_ink = template < WHITE
    is_edge = is_ink & (template > 0)
    paper = np.bincount(pixels[~is_ink], minlength=WHITE + 1)
    spared = paper[WHITE] / paper.sum()
    greys = paper[:WHITE].reshape(5, -1).sum(axis=1)
    is_noise_uneven = greys.var() * len(greys) > _MOST_UNEVEN * (greys.mean() + 2)
    if spared < _LEAST_SPARED or is_noise_uneven:
        return -inf

    def evidence(seen: NDArray[np.bool_], if_true: float, if_not: float) -> float:
        """Weigh a Poisson count, given its rate per pixel if the template is true and if not."""
        return int(seen.sum()) * log(if_true / if_not) - len(seen) * (if_true - if_not)

    # The greys on a letter's edge identify its font. Even with the right font some of them differ,
    # because the card's angle may lie between those of two templates.
    same_edge = (pixels == template)[is_edge]
    white_ink, black_paper = pixels[is_ink] == WHITE, pixels[~is_ink] == 0
    return (
        _PRIOR_LOG_ODDS
        + evidence(same_edge, _CHANCE + 0.8 * spared, 2 * _CHANCE + 0.1 * spared)
        + evidence(white_ink, _CHANCE + 0.03 * spared, _CHANCE + 0.2 * spared)
        + min(0, evidence(black_paper, _CHANCE, 3 * _CHANCE))
    )
