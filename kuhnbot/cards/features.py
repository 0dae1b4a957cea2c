"""The four denoising steps, and the four channels that the network reads."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from skimage import filters

from kuhnbot.cards.render import SIZE, WHITE, Pixels

Floats: TypeAlias = NDArray[np.float32]

# Saved with every model. Change it with any change below, so that older models are told apart.
FEATURES_NAME = "mask-grey-white-black-1"
FEATURE_SHAPE = (SIZE, SIZE, 4)

BLUR_SIGMA = 0.5
INK_BELOW = 200
WEAK_INK, STRONG_INK = 7.5 / 9, 8.5 / 9  # 8 and 9 of a 3x3 square


class Denoised(NamedTuple):
    """A stack of cards after each step."""

    blurred: Floats
    ink: NDArray[np.bool_]
    density: Floats
    mask: NDArray[np.bool_]


def denoise(cards: Pixels) -> Denoised:
    """Blur, threshold, take a 3x3 mean and apply hysteresis to each card in a stack."""
    blurred = filters.gaussian(
        cards.astype(np.float32), sigma=BLUR_SIGMA, channel_axis=0, preserve_range=True
    )
    ink = blurred < INK_BELOW
    # The cards form one tall sheet, where a blank border keeps neighbours from touching.
    framed = np.zeros((len(cards), SIZE + 2, SIZE + 2), np.float32)
    framed[:, 1:-1, 1:-1] = ink
    sheet = framed.reshape(-1, SIZE + 2)
    square = np.full((3, 3), 1 / 9, np.float32)
    sheet[1:-1, 1:-1] = filters.correlate_sparse(sheet, square, mode="valid")
    mask = filters.apply_hysteresis_threshold(sheet, WEAK_INK, STRONG_INK).reshape(framed.shape)
    return Denoised(blurred, ink, framed[:, 1:-1, 1:-1], mask[:, 1:-1, 1:-1])


def features_of(cards: Pixels) -> Floats:
    """The channels of a stack of cards: the mask, the grey image, "is white" and "is black".

    A pixel that the noise spared keeps its exact value, which denoising throws away. The last two
    channels hand it back, and they carry most of the accuracy at heavy noise.
    """
    features = np.empty((len(cards), *FEATURE_SHAPE), np.float32)
    if len(cards):
        features[..., 0] = denoise(cards).mask
    features[..., 1] = cards / np.float32(WHITE)
    features[..., 2] = cards == WHITE
    features[..., 3] = cards == 0
    return features
