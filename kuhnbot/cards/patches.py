"""The parts of a picture that may be a card, or a letter on its own."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from kuhnbot.cards.render import LEAST_CONTRAST, SIZE, WHITE, Pixels

_PARTS_MEASURED, _PARTS_KEPT = 50, 3
_SHORTEST_SIDE = 12
_THRESHOLDS = (0.3, 0.5, 0.7)  # Of the way from the darkest grey to the lightest.
_BACKGROUNDS = 3
# Specks and strokes within these shares of the picture's side form one patch.
_GAPS = (0, 0.015, 0.04, 0.08)


class Patch(NamedTuple):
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


def patches_of(picture: Pixels) -> list[Patch]:
    """The boxes around the largest connected parts, however the picture is split in two."""
    patches = (patch for mask, gap in _masks(picture) for patch in _largest_parts(mask, gap))
    return [patch for patch in dict.fromkeys(patches) if patch.sides[1] >= _SHORTEST_SIDE]


def _largest_parts(mask: NDArray[np.bool_], gap: float) -> list[Patch]:
    reach = 2 * round(gap * min(mask.shape)) + 1
    labels = ndimage.label(ndimage.maximum_filter(mask, reach), np.ones((3, 3)))[0] * mask
    areas = np.bincount(labels[mask], minlength=1)
    largest = np.argsort(-areas)[: min(_PARTS_MEASURED, np.count_nonzero(areas))]
    numbers = np.zeros(len(areas), np.uint8)
    numbers[largest] = range(1, len(largest) + 1)
    boxes = ndimage.find_objects(numbers[labels])
    patches = [Patch(rows.start, rows.stop, across.start, across.stop) for rows, across in boxes]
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
