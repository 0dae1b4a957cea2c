"""Find the card in a picture: a screenshot, a figure, a typed letter or a drawn one.

A *patch* is the box around a connected part of the picture. A *cut* is a patch that has been made
into 32 x 32 pixels. The largest patches are cut out, and the one most like a card is chosen.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from scipy import ndimage

from kuhnbot.data_sets.drawing import CORNERS, LEAST_CONTRAST, SIZE, WHITE, Pixels
from kuhnbot.data_sets.pictures.image_files import card_pixels, in_grey
from kuhnbot.data_sets.pictures.likeness import card_likeness, framed, letter_likeness
from kuhnbot.data_sets.templates import fit_templates

_LONGEST_SIDE = 2560  # Larger pictures are searched at this size.
_MOST_STRETCH = 1.35  # A card's longer side is at most this many times its shorter side.
# A cut below this share of the largest one's side is taken for a caption or a piece of a letter.
_LEAST_SHARE = 0.4
_PROOF = 7  # These log odds count as proof that a server drew a card, or that it did not.
# Among many patches, some resemble a card by chance, so a cut must have a likeness above these.
# The limit is higher when the card's edges cannot be seen and have to be guessed.
_ABOVE_CHANCE, _ABOVE_CHANCE_IF_GUESSED = 0.42, 0.65
_CARD_TO_LETTER = (1.15, 1.4, 1.65)  # A card's side is guessed as these multiples of its letter's.
_MOST_CLUTTER = 0.04  # Other marks may cover this share of the paper around a letter.

_PARTS_MEASURED, _PARTS_KEPT = 50, 3
_SHORTEST_SIDE = 12
# Dark is divided from light at these shares of the way from the darkest grey to the lightest.
_THRESHOLDS = (0.3, 0.5, 0.7)
_BACKGROUNDS = 3  # This many of the commonest greys are each tried as the background.
# Marks form one patch if they are close. These shares of the picture's side are tried as "close".
_GAPS = (0, 0.015, 0.04, 0.08)


class _Patch(NamedTuple):
    top: int
    bottom: int
    left: int
    right: int

    @property
    def sides(self) -> list[int]:
        """The shorter side, and then the longer one."""
        return sorted([self.bottom - self.top, self.right - self.left])

    def of(self, picture: Pixels) -> Pixels:
        return picture[max(0, self.top) : self.bottom, max(0, self.left) : self.right]

    def surroundings(self, scale: float) -> Self:
        """Return the square with the same centre, whose side is `scale` times our longer side."""
        side = round(scale * self.sides[1])
        top, left = (self.top + self.bottom - side) // 2, (self.left + self.right - side) // 2
        return self._replace(top=top, bottom=top + side, left=left, right=left + side)


class _Cut(NamedTuple):
    card: Pixels
    side: int
    """How many pixels wide the cut was in the picture."""


def find_card(image: Image.Image) -> Pixels | None:
    """Return the pixels for a network to judge, dark on white, or None if the search finds none.

    An image of a card's size is not searched, and neither is such an image with enlarged pixels.
    """
    if isinstance(image, Image.Image) and not (image.width and image.height):
        return None
    whole = card_pixels(image)
    picture = in_grey(_shrunk(image))
    if _is_only_enlarged(picture, whole):
        return whole if _has_white_paper(whole) else _dark_on_white(whole)
    if _exact_fit(whole):
        return whole
    if found := _search(picture, whole):
        return found.card
    # Heavy noise can hide a card from the search, although the network can still read it.
    return whole if card_likeness(whole) else None


def _search(picture: Pixels, whole: Pixels) -> _Cut | None:
    """Try four ways to find the card, from the most reliable to the least."""
    if np.ptp(picture) < LEAST_CONTRAST:
        return None
    patches = _patches_of(picture)
    squares = [_Cut(_dark_on_white(whole), min(picture.shape)), *_squares(picture, patches)]
    if exact := _likeliest(squares, _exact_fit):
        return exact

    inexact = _likeliest(squares, card_likeness, _ABOVE_CHANCE)
    # A letter on its own is preferred to an inexact card only if it is much larger.
    larger = patches
    if inexact:
        larger = [patch for patch in patches if _LEAST_SHARE * patch.sides[1] > inexact.side]
    if letter := _likeliest(_letters(picture, larger), letter_likeness):
        return letter
    if inexact:
        return inexact

    guessed = [patch.surroundings(scale) for patch in patches for scale in _CARD_TO_LETTER]
    return _likeliest(_squares(picture, guessed), card_likeness, _ABOVE_CHANCE_IF_GUESSED)


def _shrunk(image: Image.Image) -> Image.Image:
    scale = min(1, _LONGEST_SIDE / max(image.size))
    width, height = (max(1, round(side * scale)) for side in image.size)
    return image.resize((width, height), Image.Resampling.NEAREST)


def _is_only_enlarged(picture: Pixels, card: Pixels) -> bool:
    """Say whether the picture is the card, with each pixel as a square of one or more pixels."""
    scale = len(picture) // SIZE
    return np.array_equal(picture, card.repeat(scale, axis=0).repeat(scale, axis=1))


def _has_white_paper(card: Pixels) -> bool:
    """Look at the corners, because heavy noise can make a card's mean darker than mid-grey."""
    corners = card[CORNERS]
    return bool(np.count_nonzero(corners == WHITE) > 2 * np.count_nonzero(corners == 0) + 3)


def _exact_fit(card: Pixels) -> float:
    """Return a positive number if these are the exact pixels of a server's card, or else 0.

    Heavy noise leaves little evidence, so a grainy image passes unless it is proved to be no card.
    A smooth image passes only if it is proved to be one.
    """
    is_grainy = np.diff(card.astype(float), axis=1).std() > 1.25 * card.std()
    return max(0, fit_templates(card).log_odds + (_PROOF if is_grainy else -_PROOF))


def _likeliest(
    cuts: Iterable[_Cut], likeness: Callable[[Pixels], float], above: float = 0
) -> _Cut | None:
    """Choose the best cut whose likeness is `above` the limit, or None if there is none.

    Size counts too, so that a whole letter beats a piece of that letter.
    """
    passed = []
    for cut in cuts:
        fit = likeness(cut.card)
        if fit > above:
            passed.append((fit * cut.side**0.5, cut))
    if not passed:
        return None
    least_side = _LEAST_SHARE * max(cut.side for _, cut in passed)
    large = [(merit, cut) for merit, cut in passed if cut.side >= least_side]
    _, best = max(large, key=lambda pair: pair[0])
    return best


def _squares(picture: Pixels, patches: list[_Patch]) -> Iterator[_Cut]:
    """Cut out each patch that is large and square enough to be a whole card."""
    for patch in patches:
        shorter, longer = patch.sides
        if shorter >= SIZE - 4 and longer <= _MOST_STRETCH * shorter:
            yield _Cut(_dark_on_white(card_pixels(Image.fromarray(patch.of(picture)))), shorter)


def _dark_on_white(card: Pixels) -> Pixels:
    stretched = np.asarray(ImageOps.autocontrast(Image.fromarray(card)))
    return stretched if stretched.mean() >= WHITE / 2 else WHITE - stretched


def _letters(picture: Pixels, patches: list[_Patch]) -> Iterator[_Cut]:
    """Cut out each patch that stands alone on plain paper, and frame it as a card's letter."""
    for patch in patches:
        side = patch.sides[1]
        inside, around = patch.of(picture), patch.surroundings(2).of(picture)
        paper = np.median(around)
        ink = np.abs(inside - paper)
        contrast = ink.max()
        if contrast < LEAST_CONTRAST:
            continue
        clutter = np.sum(np.abs(around - paper) > contrast / 3) - np.sum(ink > contrast / 3)
        if clutter <= _MOST_CLUTTER * (around.size - inside.size):
            letter = np.interp(ink / contrast, [0.25, 0.85], [WHITE, 0]).astype(np.uint8)
            yield _Cut(framed(Image.fromarray(letter)), side)


def _patches_of(picture: Pixels) -> list[_Patch]:
    """Find the largest patches, for every way of dividing the picture into marks and background."""
    patches = (patch for mask, gap in _masks(picture) for patch in _largest_parts(mask, gap))
    return [patch for patch in dict.fromkeys(patches) if patch.sides[1] >= _SHORTEST_SIDE]


def _largest_parts(mask: NDArray[np.bool_], gap: float) -> list[_Patch]:
    reach = 2 * round(gap * min(mask.shape)) + 1
    # The marks are widened so that close ones touch, and each connected part gets its own label.
    widened_labels, _ = ndimage.label(ndimage.maximum_filter(mask, reach), np.ones((3, 3)))
    labels = widened_labels * mask
    areas = np.bincount(labels[mask], minlength=1)
    largest = np.argsort(-areas)[: min(_PARTS_MEASURED, np.count_nonzero(areas))]
    numbers = np.zeros(len(areas), np.uint8)
    numbers[largest] = range(1, len(largest) + 1)
    boxes = ndimage.find_objects(numbers[labels])
    patches = [_Patch(rows.start, rows.stop, across.start, across.stop) for rows, across in boxes]
    # Patches are sorted by their shorter side, which puts lines of text last.
    return sorted(patches, key=lambda patch: patch.sides, reverse=True)[:_PARTS_KEPT]


def _masks(picture: Pixels) -> Iterator[tuple[NDArray[np.bool_], float]]:
    """Yield each way to choose the picture's marks, with the gap across which they are joined.

    The marks may be the dark parts, the light parts, a common grey, or all but a common grey.
    """
    for share in _THRESHOLDS:
        is_dark = picture < picture.min() + share * np.ptp(picture)
        gaps = _GAPS[:2] if share == 0.5 else [0]
        yield from product((is_dark, ~is_dark), gaps)
    greys = np.arange(WHITE + 1)
    counts = np.bincount(picture.ravel(), minlength=len(greys))
    for _ in range(_BACKGROUNDS):
        is_other_grey = np.abs(greys - counts.argmax()) > LEAST_CONTRAST // 2
        is_mark = is_other_grey[picture]
        yield ~is_mark, 0
        for gap in _GAPS:
            yield is_mark, gap
        counts *= is_other_grey  # The next background is the commonest grey that is left.
        if counts.sum() < SIZE**2:
            return
