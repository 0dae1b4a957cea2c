"""Remove the noise from cards, and make the four channels that the network reads."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from skimage import filters

from kuhnbot.data_sets.drawing import SIZE, WHITE, Pixels

Floats: TypeAlias = NDArray[np.float32]

# Saved with every model. Change it with any change below, so that older models are told apart.
FEATURES_NAME = "mask-grey-white-black-1"
FEATURE_SHAPE = (SIZE, SIZE, 4)

BLUR_SIGMA = 0.5
INK_BELOW = 200
# Ink is weak where it covers 8 pixels of a 3x3 square, and strong where it covers all 9.
WEAK_INK, STRONG_INK = 7.5 / 9, 8.5 / 9


class Denoised(NamedTuple):
    """This holds a stack of cards as it looks after each of the four steps of `denoise`."""

    blurred: Floats
    ink: NDArray[np.bool_]
    density: Floats
    mask: NDArray[np.bool_]


def denoise(cards: Pixels) -> Denoised:
    """Find the letter on each card in a stack.

    The steps are: blur the card, call the dark pixels ink, measure the share of ink in each 3x3
    square, and keep the strong ink with any weak ink that touches it (hysteresis).
    """
    blurred = filters.gaussian(
        cards.astype(np.float32), sigma=BLUR_SIGMA, channel_axis=0, preserve_range=True
    )
    ink = blurred < INK_BELOW
    # It is quicker to filter all the cards as one tall sheet. A blank border keeps them apart.
    framed = np.zeros((len(cards), SIZE + 2, SIZE + 2), np.float32)
    framed[:, 1:-1, 1:-1] = ink
    sheet = framed.reshape(-1, SIZE + 2)
    square = np.full((3, 3), 1 / 9, np.float32)
    sheet[1:-1, 1:-1] = filters.correlate_sparse(sheet, square, mode="valid")
    mask = filters.apply_hysteresis_threshold(sheet, WEAK_INK, STRONG_INK).reshape(framed.shape)
    return Denoised(blurred, ink, framed[:, 1:-1, 1:-1], mask[:, 1:-1, 1:-1])


def features_of(cards: Pixels) -> Floats:
    """Make four channels for each card: the mask, the grey image, "is white" and "is black".

    A pixel that the noise did not touch keeps its exact value, and denoising loses that value. The
    last two channels give it to the network. At heavy noise, most of the accuracy comes from them.
    """
    features = np.empty((len(cards), *FEATURE_SHAPE), np.float32)
    if len(cards):
        features[..., 0] = denoise(cards).mask
    features[..., 1] = cards / np.float32(WHITE)
    features[..., 2] = cards == WHITE
    features[..., 3] = cards == 0
    return features
