"""Remove the noise from a card, and make the four channels that the network reads."""

from collections.abc import Callable
from hashlib import sha256, shake_128
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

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
# Two pixels touch if they share a side.
_SIDEWAYS = ndimage.generate_binary_structure(rank=2, connectivity=1)


class Denoised(NamedTuple):
    """A card as it looks after each of the four steps of `denoise`."""

    blurred: Floats
    ink: NDArray[np.bool_]
    density: Floats
    mask: NDArray[np.bool_]


def denoise(card: Pixels) -> Denoised:
    """Find the letter on a card.

    The steps are: blur the card, call the dark pixels ink, measure the share of ink in each 3x3
    square, and keep the strong ink with any weak ink that touches it (hysteresis).
    """
    blurred = ndimage.gaussian_filter(card.astype(np.float32), BLUR_SIGMA, mode="nearest")
    ink = blurred < INK_BELOW
    density = ndimage.uniform_filter(ink.astype(np.float32), size=3, mode="constant")
    mask = ndimage.binary_propagation(density > STRONG_INK, _SIDEWAYS, mask=density > WEAK_INK)
    return Denoised(blurred, ink, density, mask)


def extract_features(img: Image.Image, file_name: str | None = None) -> Floats:
    """Return the network's input. Its channels are the mask, the grey, "is white" and "is black".

    A pixel that the noise did not touch keeps its exact value, and denoising loses that value. The
    last two channels give it to the network. At heavy noise, most of the accuracy comes from them.

    With a `file_name`, the mask is also saved as a picture in FEATURE_IMAGE_DIR.
    """
    card = card_pixels(img)
    mask = denoise(card).mask
    if file_name is not None:
        picture = Image.fromarray(np.where(mask, 0, WHITE).astype(np.uint8))
        save_without_generate(picture, file_name, FEATURE_IMAGE_DIR)
    features = np.empty(FEATURE_SHAPE, np.float32)
    features[..., 0] = mask
    features[..., 1] = card / np.float32(WHITE)
    features[..., 2] = card == WHITE
    features[..., 3] = card == 0
    return features


def features_of(cards: Pixels, extract: ExtractFeatures | None = None) -> Floats:
    """Return the features of each card in a stack."""
    if not len(cards):
        return np.empty((0, *FEATURE_SHAPE), np.float32)
    extract = extract or extract_features
    return np.array([extract(Image.fromarray(card)) for card in cards], np.float32)


def features_fingerprint() -> str:
    """Hash what `extract_features` makes of a few fixed cards, so that an edit above is noticed.

    The cards come from no font and no random generator, because those change between versions.
    """
    random_bytes = np.frombuffer(shake_128().digest(8 * SIZE**2), np.uint8)
    greys, chances = random_bytes.reshape(2, 4, SIZE, SIZE)
    cross = np.full((SIZE, SIZE), WHITE, np.uint8)
    cross[14:18, 4:28] = cross[4:28, 14:17] = 0
    noise = np.array([32, 96, 160, 224]).reshape(4, 1, 1)
    features = features_of(np.where(chances < noise, greys, cross))
    return sha256(np.rint(features * WHITE).astype("<i4").tobytes()).hexdigest()[:16]
