"""Remove the noise from a card, and make the four channels that the network reads."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256, shake_128
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage
from skimage.filters import apply_hysteresis_threshold

from kuhnbot.data_sets.drawing import SIZE, WHITE, Pixels
from kuhnbot.data_sets.pictures.image_files import card_pixels, save_without_generate

Floats: TypeAlias = NDArray[np.float32]
ExtractFeatures: TypeAlias = Callable[[Image.Image], Floats]
"""`extract_features`, or a user's function that takes its place."""

FEATURE_IMAGE_DIR = Path("data", "feature_images")
FEATURE_SHAPE = (SIZE, SIZE, 4)

BLUR_SIGMA = 0.5
INK_BELOW = 200
# Ink is weak where it covers 8 pixels of a 3x3 square, and strong where it covers all 9.
WEAK_INK, STRONG_INK = 7.5 / 9, 8.5 / 9


class Denoised(NamedTuple):
    """A card as it looks after each of the four steps of `denoise`."""

    blurred: Floats
    ink: NDArray[np.bool_]
    density: Floats
    mask: NDArray[np.bool_]


def denoise(cards: Pixels) -> Denoised:
    """Find the letter on one card, or on each card of a stack.

    The steps are: blur the card, call the dark pixels ink, measure the share of ink in each 3x3
    square, and keep the strong ink with any weak ink that touches it (hysteresis).
    """
    greys = cards.astype(np.float32)
    # scikit-image's blur calls this same function, but takes a third longer for one card.
    blurred = ndimage.gaussian_filter(greys, BLUR_SIGMA, mode="nearest", axes=(-2, -1))
    ink = blurred < INK_BELOW
    density = _share_in_each_square(ink)
    # All cards are searched as one tall image. No ink is weak on a card's edge, so none touch.
    mask = apply_hysteresis_threshold(density.reshape(-1, cards.shape[-1]), WEAK_INK, STRONG_INK)
    return Denoised(blurred, ink, density, mask.reshape(cards.shape))


def _share_in_each_square(ink: NDArray[np.bool_]) -> Floats:
    """Take the 3x3 mean. For so small an image, SciPy's filter takes several times as long."""
    padded = np.zeros((*ink.shape[:-2], ink.shape[-2] + 2, ink.shape[-1] + 2), np.uint8)
    padded[..., 1:-1, 1:-1] = ink
    columns = padded[..., :-2, :] + padded[..., 1:-1, :] + padded[..., 2:, :]
    squares = columns[..., :-2] + columns[..., 1:-1] + columns[..., 2:]
    return np.asarray(squares / np.float32(9), np.float32)


def picture_of_mask(mask: NDArray[np.bool_]) -> Pixels:
    """Draw a mask as black ink on white paper."""
    return np.where(mask, 0, WHITE).astype(np.uint8)


def extract_features(img: Image.Image, file_name: str | None = None) -> Floats:
    """Return the network's input. Its channels are the mask, the grey, "is white" and "is black".

    A pixel that the noise did not touch keeps its exact value, and denoising loses that value. The
    last two channels give it to the network. At heavy noise, most of the accuracy comes from them.

    With a `file_name`, the mask is also saved as a picture in FEATURE_IMAGE_DIR.
    """
    features = _channels_of(card_pixels(img))
    if file_name is not None:
        picture = Image.fromarray(picture_of_mask(features[..., 0] > 0))
        save_without_generate(picture, file_name, FEATURE_IMAGE_DIR)
    return features


def _channels_of(cards: Pixels) -> Floats:
    features = np.empty((*cards.shape, FEATURE_SHAPE[-1]), np.float32)
    features[..., 0] = denoise(cards).mask
    features[..., 1] = cards / np.float32(WHITE)
    features[..., 2] = cards == WHITE
    features[..., 3] = cards == 0
    return features


def features_of(cards: Pixels, extract: ExtractFeatures | None = None) -> Floats:
    """Return the features of each card in a stack."""
    if not len(cards):
        return np.empty((0, *FEATURE_SHAPE), np.float32)
    extract = extract or extract_features
    if extract is extract_features and _works_on_stacks(extract):
        return _channels_of(cards)  # This saves a third of a training's time.
    return np.array([extract(Image.fromarray(card)) for card in cards], np.float32)


@cache
def _works_on_stacks(extract: ExtractFeatures) -> bool:
    """Say whether a whole stack at once gives the same features. After an edit, it may not."""
    one_by_one = [extract(Image.fromarray(card)) for card in _trial_cards()]
    with suppress(Exception):  # An edited `denoise` may take only one card.
        return np.array_equal(one_by_one, _channels_of(_trial_cards()))
    return False


def features_fingerprint() -> str:
    """Hash what `extract_features` makes of a few fixed cards, so that an edit above is noticed."""
    features = features_of(_trial_cards())
    return sha256(np.rint(features * WHITE).astype("<i4").tobytes()).hexdigest()[:16]


def _trial_cards() -> Pixels:
    """Make cards with no font and no random generator, because those change between versions."""
    random_bytes = np.frombuffer(shake_128().digest(8 * SIZE**2), np.uint8)
    greys, chances = random_bytes.reshape(2, 4, SIZE, SIZE)
    cross = np.full((SIZE, SIZE), WHITE, np.uint8)
    cross[14:18, 4:28] = cross[4:28, 14:17] = 0
    noise = np.array([32, 96, 160, 224]).reshape(4, 1, 1)
    return np.where(chances < noise, greys, cross)
