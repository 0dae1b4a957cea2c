"""Find the card in a picture: a screenshot, a figure, a typed letter or a drawn one.

The picture's largest patches are cut out, and the one that looks most like a card is the card.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from scipy import ndimage

from kuhnbot.cards.pictures.image_files import card_pixels, in_grey
from kuhnbot.cards.pictures.likeness import card_likeness, framed, letter_likeness
from kuhnbot.cards.render import CORNERS, LEAST_CONTRAST, SIZE, WHITE, Pixels
from kuhnbot.cards.templates import fit_templates

_LONGEST_SIDE = 2560  # Larger pictures are searched at this size.
_MOST_STRETCH = 1.35
_LEAST_SHARE = 0.4  # Of the largest find's side. Anything smaller is a caption, or a piece of it.
_PROOF = 7  # In log odds.
# Among many patches, some reach a lower likeness by chance, more so if their edges are a guess.
_ABOVE_CHANCE, _ABOVE_CHANCE_IF_GUESSED = 0.42, 0.65
_CARD_TO_LETTER = (1.15, 1.4, 1.65)
_MOST_CLUTTER = 0.04  # Of the paper around a letter.

_PARTS_MEASURED, _PARTS_KEPT = 50, 3
_SHORTEST_SIDE = 12
_THRESHOLDS = (0.3, 0.5, 0.7)  # Of the way from the darkest grey to the lightest.
_BACKGROUNDS = 3
# Specks and strokes within these shares of the picture's side form one patch.
_GAPS = (0, 0.015, 0.04, 0.08)


class _Patch(NamedTuple):
    top: int
    bottom: int
    left: int
    right: int

    @property
    def sides(self) -> list[int]:
        """The shorter, then the longer."""
        return sorted([self.bottom - self.top, self.right - self.left])

    def of(self, picture: Pixels) -> Pixels:
        return picture[max(0, self.top) : self.bottom, max(0, self.left) : self.right]

    def surroundings(self, scale: float) -> Self:
        """The square around the same centre, with `scale` times the longer side."""
        side = round(scale * self.sides[1])
        top, left = (self.top + self.bottom - side) // 2, (self.left + self.right - side) // 2
        return self._replace(top=top, bottom=top + side, left=left, right=left + side)


class _Cut(NamedTuple):
    card: Pixels
    side: int
    """In the picture."""


def find_card(image: Image.Image) -> Pixels | None:
    """The card as a server would send it, dark on white, or None if the picture holds none."""
    if not (image.width and image.height):
        return None
    whole = card_pixels(image)
    if (image.size == (SIZE, SIZE) and _is_as_sent(whole)) or _exact_fit(whole):
        return whole
    if found := _search(in_grey(_shrunk(image)), whole):
        return found.card
    return whole if card_likeness(whole) else None  # Heavy noise hides it, but not from a network.


def _search(picture: Pixels, whole: Pixels) -> _Cut | None:
    """From the surest sign of a card to the least sure."""
    if np.ptp(picture) < LEAST_CONTRAST:
        return None
    patches = _patches_of(picture)
    squares = [_Cut(_dark_on_white(whole), min(picture.shape)), *_squares(picture, patches)]
    if exact := _likeliest(squares, _exact_fit):
        return exact
    worn = _likeliest(squares, card_likeness, _ABOVE_CHANCE)
    larger = [patch for patch in patches if not worn or _LEAST_SHARE * patch.sides[1] > worn.side]
    guessed = [patch.surroundings(scale) for patch in patches for scale in _CARD_TO_LETTER]
    return (
        _likeliest(_letters(picture, larger), letter_likeness)
        or worn
        or _likeliest(_squares(picture, guessed), card_likeness, _ABOVE_CHANCE_IF_GUESSED)
    )


def _shrunk(image: Image.Image) -> Image.Image:
    scale = min(1, _LONGEST_SIDE / max(image.size))
    width, height = (max(1, round(side * scale)) for side in image.size)
    return image.resize((width, height), Image.Resampling.NEAREST)


def _is_as_sent(card: Pixels) -> bool:
    """A quick test for a server's image: specks on pure white, around some pure black."""
    corners = card[CORNERS]
    white, black = np.count_nonzero(corners == WHITE), np.count_nonzero(corners == 0)
    specks = len(corners) - white
    has_ink = np.count_nonzero(card == 0) > 4 * black + 12 * white / len(corners)
    return bool(has_ink and white > 2 * black + 3 and specks > 4 * black + 3)


def _exact_fit(card: Pixels) -> float:
    """Heavy noise leaves little proof of a server's card. A smooth picture has to show more."""
    is_grainy = np.diff(card.astype(float), axis=1).std() > 1.25 * card.std()
    return max(0, fit_templates(card).log_odds + (_PROOF if is_grainy else -_PROOF))


def _likeliest(
    cuts: Iterable[_Cut], likeness: Callable[[Pixels], float], above: float = 0
) -> _Cut | None:
    """Size counts too, so that a letter beats a piece of itself."""
    passed = [(fit * cut.side**0.5, cut) for cut in cuts if (fit := likeness(cut.card)) > above]
    least = _LEAST_SHARE * max((cut.side for _, cut in passed), default=0)
    large = [(fit, cut) for fit, cut in passed if cut.side >= least]
    return max(large, key=lambda pair: pair[0])[1] if large else None


def _squares(picture: Pixels, patches: list[_Patch]) -> Iterator[_Cut]:
    """Each patch that may be a whole card."""
    for patch in patches:
        shorter, longer = patch.sides
        if shorter >= SIZE - 4 and longer <= _MOST_STRETCH * shorter:
            yield _Cut(_dark_on_white(card_pixels(Image.fromarray(patch.of(picture)))), shorter)


def _dark_on_white(card: Pixels) -> Pixels:
    stretched = np.asarray(ImageOps.autocontrast(Image.fromarray(card)))
    return stretched if stretched.mean() >= WHITE / 2 else WHITE - stretched


def _letters(picture: Pixels, patches: list[_Patch]) -> Iterator[_Cut]:
    """Each patch that stands clear on plain paper, framed as a card's letter."""
    for patch in patches:
        side = patch.sides[1]
        inside, around = patch.of(picture), patch.surroundings(2).of(picture)
        paper = np.median(around)
        ink = np.abs(inside - paper)
        if (contrast := ink.max()) < LEAST_CONTRAST:
            continue
        clutter = np.sum(np.abs(around - paper) > contrast / 3) - np.sum(ink > contrast / 3)
        if clutter <= _MOST_CLUTTER * (around.size - inside.size):
            letter = np.interp(ink / contrast, [0.25, 0.85], [WHITE, 0]).astype(np.uint8)
            yield _Cut(framed(Image.fromarray(letter)), side)


def _patches_of(picture: Pixels) -> list[_Patch]:
    """The boxes around the largest connected parts, however the picture is split in two."""
    patches = (patch for mask, gap in _masks(picture) for patch in _largest_parts(mask, gap))
    return [patch for patch in dict.fromkeys(patches) if patch.sides[1] >= _SHORTEST_SIDE]


def _largest_parts(mask: NDArray[np.bool_], gap: float) -> list[_Patch]:
    reach = 2 * round(gap * min(mask.shape)) + 1
    labels = ndimage.label(ndimage.maximum_filter(mask, reach), np.ones((3, 3)))[0] * mask
    areas = np.bincount(labels[mask], minlength=1)
    largest = np.argsort(-areas)[: min(_PARTS_MEASURED, np.count_nonzero(areas))]
    numbers = np.zeros(len(areas), np.uint8)
    numbers[largest] = range(1, len(largest) + 1)
    boxes = ndimage.find_objects(numbers[labels])
    patches = [_Patch(rows.start, rows.stop, across.start, across.stop) for rows, across in boxes]
    # By their shorter sides, which puts lines of text last.
    return sorted(patches, key=lambda patch: patch.sides, reverse=True)[:_PARTS_KEPT]


def _masks(picture: Pixels) -> Iterator[tuple[NDArray[np.bool_], float]]:
    """The dark parts, the light parts, and whatever is not one of the commonest greys."""
    for share in _THRESHOLDS:
        is_dark = picture < picture.min() + share * np.ptp(picture)
        yield from product((is_dark, ~is_dark), _GAPS[:2] if share == 0.5 else [0])
    greys = np.arange(WHITE + 1)
    counts = np.bincount(picture.ravel(), minlength=len(greys))
    for _ in range(_BACKGROUNDS):
        is_other = np.abs(greys - counts.argmax()) > LEAST_CONTRAST // 2
        counts *= is_other
        yield ~is_other[picture], 0
        yield from product([is_other[picture]], _GAPS)
        if counts.sum() < SIZE**2:
            return
