"""The exam is one fixed set of cards in five parts, on which all readers are compared."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kuhnbot.data_sets.fonts import UNSEEN_FONTS
from kuhnbot.data_sets.samples import CardStyle, Labelled
from kuhnbot.game import FULL_DECK, Deck
from kuhnbot.model.sample_sizes import IMAGES_PER_EXAM_PART
from kuhnbot.protocol.wire import DEFAULT_NOISE, DEFAULT_ROTATION


class Part(NamedTuple):
    """One kind of card. `key` names it in JSON, and `title` for a person."""

    key: str
    title: str
    style: CardStyle


LOCAL_SERVER = Part(
    "local_server", "local server", CardStyle((DEFAULT_NOISE, DEFAULT_NOISE), DEFAULT_ROTATION)
)
MIXED = Part("mixed", "noise 0 to 0.7", CardStyle())
LIGHT_NOISE_PARTS = (LOCAL_SERVER, MIXED)
HEAVY_NOISE_PARTS = (
    Part("noise_0.8", "noise 0.8", CardStyle((0.8, 0.8))),
    Part("noise_0.9", "noise 0.9", CardStyle((0.9, 0.9))),
)
UNSEEN = Part("unseen_fonts", "unseen fonts", CardStyle(fonts=UNSEEN_FONTS))
PARTS = (*LIGHT_NOISE_PARTS, *HEAVY_NOISE_PARTS, UNSEEN)

# This is joined to each seed, so that no seed of a training can draw the exam's cards.
_EXAM_STREAM = 0x6578616D


def exam_cards(
    count: int = IMAGES_PER_EXAM_PART, deck: Deck = FULL_DECK, seed: int = 0
) -> dict[Part, Labelled]:
    """Draw `count` cards for each part. The defaults give the exam that `train` uses."""
    return {
        part: replace(part.style, deck=deck).sample(
            count, np.random.default_rng([_EXAM_STREAM, number, seed])
        )
        for number, part in enumerate(PARTS)
    }
