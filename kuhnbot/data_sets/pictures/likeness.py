"""Measure how much each piece of a larger picture looks like a card, so that one can be chosen.

A *likeness* is the correlation with the most similar known letter, or 0 if the piece is not worth
reading. Whether the chosen piece is a card is for the network to say.
"""

from collections.abc import Iterable
from functools import cache
from itertools import product

import numpy as np
from PIL import Image, ImageDraw, ImageOps
from scipy import ndimage

from kuhnbot.data_sets.drawing import (
    CORNERS,
    LEAST_CONTRAST,
    SERVER_FONTS,
    SIZE,
    WHITE,
    Pixels,
    font,
)
from kuhnbot.data_sets.features import Floats
from kuhnbot.data_sets.templates import templates
from kuhnbot.game import RANKS

_MID_GREY = WHITE / 2
_BLUR_SIGMA, _BLOT_SIGMA = 1.2, 3.0
_LETTER_SIDE, _STROKE_WIDTH = 22, 2.4
_FINE = 4  # Strokes are measured and widened at this many times a card's size.

_FONTS = (*dict.fromkeys(SERVER_FONTS), "DejaVuSans-Bold", "DejaVuSansMono", "STIXGeneral")
_OTHER_GLYPHS = "BCDEFGHILMNOPRSTUVWXYZ0123456789"
_TURNED_GLYPHS = "LTVXO0+□▯○△"  # Only the first font has the shapes.

# A turned letter needs a higher likeness, because many more things resemble one.
_LEAST_UPRIGHT, _LEAST_TURNED = 0.6, 0.7
# These two were tuned on the pictures of `python -m benchmarks pictures`.
_LEAST_INK, _MOST_GRAIN_LEFT = 0.16, 0.5
# Strokes that are this much like those of a server's card need no other evidence.
_LEAST_IN_PLACE = 0.9
# A rank is still accepted when another glyph is more alike by no more than this.
_RANKS_LEAD = 0.01
_MOST_SOLID = 0.8  # A bar or a blot fills its convex hull, and no letter does.


def framed(letter: Image.Image) -> Pixels:
    """Make a card from a letter that is cropped to its ink.

    The letter gets the size and place of a card's letter, and thin strokes are made thicker.
    """
    side, border = _FINE * _LETTER_SIDE, _FINE * (SIZE - _LETTER_SIDE) // 2
    fitted = ImageOps.pad(letter, (side, side), Image.Resampling.BILINEAR, color=WHITE)
    fine = np.asarray(ImageOps.expand(ImageOps.autocontrast(fitted), border, WHITE))
    ink = fine < _MID_GREY
    edges = np.count_nonzero(np.diff(ink, axis=0)) + np.count_nonzero(np.diff(ink, axis=1))
    # The width of a stroke is in proportion to its area divided by its outline.
    width = 2.5 * np.count_nonzero(ink) / max(1, int(edges))
    missing_width = round(_FINE * _STROKE_WIDTH - width)
    if missing_width > 1:
        fine = ndimage.minimum_filter(fine, missing_width)
    return np.asarray(Image.fromarray(fine).reduce(_FINE))


def letter_likeness(card: Pixels) -> float:
    """Give the likeness of a `framed` shape to a rank, or 0 if it is more like another glyph."""
    from skimage.morphology import convex_hull_image  # Slow to import, and no match needs it.

    ink = card < _MID_GREY
    if not ink.any() or ink.sum() > _MOST_SOLID * convex_hull_image(ink).sum():
        return 0
    strokes = _strokes(card[np.newaxis])[0]
    upright, turned, other = (float((known @ strokes).max()) for known in _framed_glyphs())
    likeness = max(
        upright if upright > _LEAST_UPRIGHT else 0,
        turned if turned > _LEAST_TURNED else 0,
    )
    return likeness if likeness > other - _RANKS_LEAD else 0


def card_likeness(card: Pixels) -> float:
    """Give the likeness of a whole card that has lost its exact greys, or is in another font."""
    blurred = _blurred(card[np.newaxis])
    known_blurred, known_strokes = _server_cards()
    likeness = float((known_blurred @ _normalized(blurred)[0]).max())
    if (known_strokes @ _strokes(card[np.newaxis])[0]).max() > _LEAST_IN_PLACE:
        return likeness
    # The blurred card's contrast has a part that the letter explains, and the rest.
    letter = blurred.std() * likeness
    rest = blurred.std() * np.sqrt(max(0, 1 - likeness**2))
    paper = card[CORNERS].mean() - _MID_GREY
    grain = card[CORNERS].std()
    # Noise fades the ink as much as the paper, and blurring removes most of the noise's grain.
    is_letter_in_noise = letter > _LEAST_INK * paper and rest < _MOST_GRAIN_LEFT * grain
    return likeness if is_letter_in_noise and _is_speckled(card, blurred[0]) else 0


def _is_speckled(card: Pixels, blurred: Floats) -> bool:
    """Say whether the paper is white under fine noise, with enough noise to explain its grey."""
    greyness, grain = WHITE - card[CORNERS].mean(), card[CORNERS].std()
    marked = [np.ptp(np.rot90(card, turns)[:6, :6]) > LEAST_CONTRAST for turns in range(4)]
    return bool(
        card.mean() > _MID_GREY + 6  # Plain noise is mid-grey.
        and max(8, 0.3 * greyness) < grain < 100  # Only sharp stripes and checks have more.
        and blurred[CORNERS].std() < 0.6 * grain
        and sum(marked) >= 3
    )


def _blurred(cards: Pixels, sigma: float = _BLUR_SIGMA) -> Floats:
    blurred: Floats = ndimage.gaussian_filter(cards.astype(np.float32), (0, sigma, sigma))
    return blurred


def _normalized(images: Floats) -> Floats:
    """Turn each image into a row, so that the dot product of two rows is their correlation."""
    rows: Floats = images.reshape(len(images), -1) - images.mean(axis=(1, 2))[:, np.newaxis]
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6
    return rows


def _strokes(cards: Pixels) -> Floats:
    """Keep only the strokes. With broad shading left in, any central blot resembles a letter."""
    return _normalized(_blurred(cards) - _blurred(cards, _BLOT_SIGMA))


@cache
def _server_cards() -> tuple[Floats, Floats]:
    """Return a server's clean cards at angles all round the circle, blurred and as strokes."""
    quarter = templates().T.reshape(-1, SIZE, SIZE)[::3]
    cards = np.concatenate([np.rot90(quarter, turns, (1, 2)) for turns in range(4)])
    return _normalized(_blurred(cards)), _strokes(cards)


@cache
def _framed_glyphs() -> tuple[Floats, Floats, Floats]:
    """Return the strokes of upright ranks, of turned ranks, and of glyphs that resemble ranks."""

    def strokes(glyphs: Iterable[tuple[str, str, int]]) -> Floats:
        return _strokes(np.array([_framed_glyph(*glyph) for glyph in glyphs]))

    others = (
        *product(_OTHER_GLYPHS, _FONTS, [0]),
        *product(_TURNED_GLYPHS, _FONTS[:1], range(0, 360, 12)),
        *product("|", _FONTS[:1], range(0, 180, 3)),
    )
    return (
        strokes(product(RANKS, _FONTS, range(-15, 16, 5))),
        strokes(product(RANKS, _FONTS, range(0, 360, 12))),
        strokes(others),
    )


def _framed_glyph(glyph: str, font_name: str, angle: int) -> Pixels:
    image = Image.new("L", (2 * SIZE, 2 * SIZE))
    ImageDraw.Draw(image).text((SIZE, SIZE), glyph, WHITE, font(font_name, 44), anchor="mm")
    turned = image.rotate(angle)
    return framed(ImageOps.invert(turned.crop(turned.getbbox())))
