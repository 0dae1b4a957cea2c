"""Make letters in fonts that do not exist, by bending and thinning those of real fonts.

Each real letter is first turned into a *field*, which says for each point how deep inside the ink
it lies. Outside the ink the depth is negative. To bend a letter, we read its field at points that
have been moved. To thin it, we take a little from each depth.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import product

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage

from kuhnbot.data_sets.drawing import SIZE, WHITE, Font, Pixels, font
from kuhnbot.data_sets.features import Floats

# All lengths are in the pixels of a card.
_SAMPLES = 3  # A field has this many samples for each pixel, both across and down.
_FIELD_SIDE = SIZE * _SAMPLES
_CAPITAL_HEIGHT = 18
_DEPTH_UNIT = 1 / 16  # A field stores whole multiples of this, so that each fits in one byte.
_ROOF_REACH = 5
_STROKE_REACH = 3  # The middle of a stroke is looked for in a square of this side.

# The ranges below give about the sizes, places and amounts of ink that real fonts have on a card.
# Wider ranges make the reader worse, because a small network cannot learn them all.
_SIZES = (0.77, 1.17)
# These four are standard deviations.
_STRETCH, _SLANT, _WAVE_HEIGHT, _SHIFT_ACROSS = 0.11, 0.07, 0.12, 0.6
_WAVE_LENGTHS = (36, 18)
# These three give the least, the likeliest and the most. Where a server puts a letter depends on
# the empty space that its font has above it, which is usually small.
_SHIFTS_DOWN = (-5.5, -2.5, 8.0)
# A stroke is thinned by two amounts, or thickened if they are negative. One is a share of its own
# width, as in a light font. The other is the same for all strokes, which makes hairlines.
_SHARES_THINNED, _PIXELS_THINNED = (-0.3, 0.0, 0.8), (-0.45, -0.05, 0.35)
_EDGE_WIDTH = 1.2  # The greys between ink and paper are this wide.
_THINNEST_STROKE = 0.45

ROOFED = "\N{COMBINING OVERLINE}"
"""After a J, this gives it the wide top of a typewriter's J, which no font of Matplotlib has."""


def bent_letters(letters: Sequence[tuple[str, Font]], rng: np.random.Generator) -> Pixels:
    """Draw each character in its font, upright and clean, and change each in its own random way."""
    count = len(letters)
    fields = np.array([_field(*letter) for letter in letters], np.int8).reshape(-1, 2)
    across, down = _moved_points(count, rng)
    starts = _FIELD_SIDE**2 * np.arange(count).reshape(count, 1)
    samples = fields.take(starts + down * _FIELD_SIDE + across, axis=0)
    depth, half_width = np.moveaxis(samples, -1, 0) * np.float32(_DEPTH_UNIT)

    share = rng.triangular(*_SHARES_THINNED, (count, 1)).astype(np.float32)
    pixels = rng.triangular(*_PIXELS_THINNED, (count, 1)).astype(np.float32)
    new_half_width = np.maximum(half_width * (1 - share) - pixels, _THINNEST_STROKE / 2)
    new_depth = depth - np.maximum(half_width, 0) + new_half_width
    # A pixel on the edge is half covered, and no pixel is covered by more than the stroke's width.
    ink = np.minimum(new_depth / _EDGE_WIDTH + 0.5, 2 * new_half_width).clip(0, 1)
    greys: Pixels = np.rint(WHITE * (1 - ink)).astype(np.uint8)
    return greys.reshape(count, SIZE, SIZE)


def _moved_points(count: int, rng: np.random.Generator) -> NDArray[np.int32]:
    """Choose the column and the row of the field that each pixel of each new letter shows."""
    size, stretch = rng.uniform(*_SIZES, count), np.exp(rng.normal(0, _STRETCH, count))
    # Each coordinate is a weighted sum of the patterns. The first three weights place the letter.
    weights = rng.normal(0, _WAVE_HEIGHT, (2, count, len(_PATTERNS)))
    weights[0, :, 0], weights[0, :, 1] = 1 / (size * stretch), rng.normal(0, _SLANT, count)
    weights[1, :, 0], weights[1, :, 1] = 0, 1 / size
    weights[0, :, 2] = rng.normal(SIZE / 2, _SHIFT_ACROSS, count)
    weights[1, :, 2] = SIZE / 2 - rng.triangular(*_SHIFTS_DOWN, count) / size
    # A matrix product would start threads of its own, which slow TensorFlow down.
    points = np.einsum("acp,pq->acq", (_SAMPLES * weights).astype(np.float32), _PATTERNS)
    places: NDArray[np.int32] = points.clip(0, _FIELD_SIDE - 1).astype(np.int32)
    return places


def _patterns() -> Floats:
    """Return each pixel's place across and down, the number one, and then some slow waves."""
    down, across = np.indices((SIZE, SIZE)).reshape(2, -1) - (SIZE - 1) / 2
    directions = across, down, (across + down) / 2**0.5, (across - down) / 2**0.5
    waves = [
        wave(2 * np.pi * direction / length)
        for wave, direction, length in product((np.sin, np.cos), directions, _WAVE_LENGTHS)
    ]
    return np.array([across, down, np.ones(SIZE**2), *waves], np.float32)


_PATTERNS = _patterns()


@lru_cache(40_000)  # A field takes 18 KiB, and a folder may hold thousands of fonts.
def _field(character: str, font_name: Font) -> NDArray[np.int8]:
    """Return two numbers for each point: its depth, and half the width of the stroke near it."""
    ink = np.asarray(_large_letter(character, font_name)) > WHITE / 2
    ink[0, 0] = not ink.any()  # A font may draw nothing, and a distance needs some ink.
    inside, outside = ndimage.distance_transform_edt(ink), ndimage.distance_transform_edt(~ink)
    # The edge lies half way between a sample of ink and a sample of paper.
    depth = np.where(ink, inside - 0.5, 0.5 - outside) / _SAMPLES
    half_width = ndimage.maximum_filter(depth, _STROKE_REACH * _SAMPLES)
    both = np.stack([depth, half_width], axis=-1) / _DEPTH_UNIT
    return np.asarray(both.round().clip(-128, 127), np.int8)


def _large_letter(character: str, font_name: Font) -> Image.Image:
    """Draw a white character in the middle of a field, with capitals of one height in all fonts."""
    _, top, _, bottom = font(font_name, _FIELD_SIDE).getbbox("K")
    face = font(font_name, round(_FIELD_SIDE * _CAPITAL_HEIGHT * _SAMPLES / (bottom - top)))
    left, top, right, bottom = face.getbbox(character[0])
    position = (_FIELD_SIDE - left - right) / 2, (_FIELD_SIDE - top - bottom) / 2
    image = Image.new("L", (_FIELD_SIDE, _FIELD_SIDE))
    ImageDraw.Draw(image).text(position, character[0], WHITE, face)
    return _with_a_roof(image) if character.endswith(ROOFED) else image


def _with_a_roof(letter: Image.Image) -> Image.Image:
    """Draw a bar on the stem of a J, a little thinner than that stem."""
    ink = np.asarray(letter) > WHITE / 2
    top = int(ink.any(axis=1).argmax())
    stem = np.flatnonzero(ink[top + 5 * _SAMPLES])  # This row lies below any serif.
    if len(stem):
        reach = _ROOF_REACH * _SAMPLES
        bar = stem[0] - reach, top, stem[-1] + 0.7 * reach, top + 0.7 * len(stem)
        ImageDraw.Draw(letter).rectangle(bar, WHITE)
    return letter
