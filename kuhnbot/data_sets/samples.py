"""Make labelled cards in memory, both to measure a reader and to train one."""

import io
from dataclasses import dataclass
from itertools import cycle
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from kuhnbot.data_sets.drawing import (
    SIZE,
    WHITE,
    Pixels,
    add_noise,
    draw_card,
    foreign_letter,
    server_letter,
)
from kuhnbot.data_sets.features import Floats
from kuhnbot.data_sets.pictures.image_files import card_pixels
from kuhnbot.game import FULL_DECK, RANKS, Deck

EXTRA_FONTS = (
    *("DejaVuSans-Bold", "DejaVuSans-BoldOblique", "DejaVuSerif-Bold", "DejaVuSerif-BoldItalic"),
    *("DejaVuSansMono", "DejaVuSansMono-Bold", "DejaVuSansMono-Oblique"),
    *("STIXGeneral", "STIXGeneralItalic", "STIXGeneralBol", "STIXGeneralBolIta"),
)
# A whole family stays out of training, to measure how the reader does on fonts it has never met.
UNSEEN_FONTS = ("cmr10", "cmb10", "cmss10", "cmti10", "cmtt10")

_SMOOTH_FILTERS = (Image.Resampling.BILINEAR, Image.Resampling.BICUBIC, Image.Resampling.LANCZOS)
# A random number from 0 to 1 is compared with these, to choose the kind of a training card.
_BLANK_BELOW, _OTHER_FONT_BELOW, _HEAVY_NOISE_ABOVE = 0.01, 0.17, 0.45


class Labelled(NamedTuple):
    """This is a stack of cards with the true rank of each."""

    cards: Pixels
    ranks: NDArray[np.intp]
    """Each rank is given as an index into RANKS."""

    @property
    def one_hot(self) -> Floats:
        """This has a row for each card, with 1 for its rank and 0 for the other ranks."""
        return np.eye(len(RANKS), dtype=np.float32)[self.ranks]

    def in_deck(self, deck: Deck) -> "Labelled":
        """Keep only the cards whose rank is in `deck`."""
        is_kept = self.ranks < len(deck)
        return Labelled(self.cards[is_kept], self.ranks[is_kept])


@dataclass(frozen=True)
class CardStyle:
    """A style says how to draw a set of cards. Each card's noise lies between the two bounds."""

    noise: tuple[float, float] = (0.0, 0.7)
    rotation: float = 180.0
    fonts: tuple[str, ...] = ()
    """If there are any, these fonts replace the server's."""
    deck: Deck = FULL_DECK

    def draw(self, rank: str, rng: np.random.Generator) -> Pixels:
        noise = rng.uniform(*self.noise)
        if self.fonts:
            return add_noise(foreign_letter(rank, self.fonts, self.rotation, rng), noise, rng)
        return draw_card(rank, noise, self.rotation, rng)

    def sample(self, count: int, rng: np.random.Generator) -> Labelled:
        """Draw `count` cards in random order, shared evenly among the ranks of the deck."""
        ranks = rng.permutation(np.arange(count) % len(self.deck))
        cards = np.array([self.draw(RANKS[rank], rng) for rank in ranks], np.uint8)
        return Labelled(cards.reshape(count, SIZE, SIZE), ranks)


def rising_noise(rotation: float, seed: int) -> dict[str, Pixels]:
    """Draw example cards from clean to very noisy, and return each under its caption."""
    rng = np.random.default_rng(seed)
    return {
        f"{rank}, noise {noise:g}": draw_card(rank, noise, rotation, rng)
        for rank, noise in zip(cycle(RANKS), (0.0, 0.15, 0.3, 0.45, 0.6, 0.7, 0.8, 0.9))
    }


def as_jpeg(card: Pixels, quality: int) -> Pixels:
    """Return the card as it looks after it was saved as a JPEG file."""
    buffer = io.BytesIO()
    Image.fromarray(card).save(buffer, "JPEG", quality=quality)
    return np.asarray(Image.open(buffer))


def rescaled(card: Pixels, rng: np.random.Generator) -> Pixels:
    """Resize a card smoothly and then back to 32 x 32, as kuhnbot or another program would."""
    side = int(rng.integers(24, 97))
    there, back = (_SMOOTH_FILTERS[index] for index in rng.integers(len(_SMOOTH_FILTERS), size=2))
    image = Image.fromarray(card).resize((side, side), there)
    return card_pixels(image.resize((SIZE, SIZE), back) if rng.random() < 0.4 else image)


def training_mix(
    count: int, style: CardStyle, hardest_noise: float, rng: np.random.Generator
) -> tuple[Pixels, Floats]:
    """Draw new training cards, and return them with the probabilities to learn for each.

    About half have heavy noise, up to `hardest_noise`, because that is where the mistakes are. The
    rest are in `style`, and some of those are in other fonts, saved as JPEG or rescaled. A few have
    no letter, to teach the network that every rank is then equally likely.
    """
    ranks = rng.integers(len(RANKS), size=count)
    targets = np.eye(len(RANKS), dtype=np.float32)[ranks]
    cards = np.empty((count, SIZE, SIZE), np.uint8)
    heavy_from = min(style.noise[1], hardest_noise)
    # Three random numbers from 0 to 1 choose each card's kind, its damage and its heavy noise.
    for index, (kind, damage, level) in enumerate(rng.random((count, 3))):
        rank, noise = RANKS[ranks[index]], rng.uniform(*style.noise)
        if kind < _BLANK_BELOW:
            letter = np.full((SIZE, SIZE), WHITE, np.uint8)
            targets[index] = 1 / len(RANKS)
        elif kind < _OTHER_FONT_BELOW:
            letter = foreign_letter(rank, EXTRA_FONTS, style.rotation, rng)
        else:
            letter = server_letter(rank, style.rotation, rng)
        is_heavy = kind > _HEAVY_NOISE_ABOVE
        if is_heavy:
            # The square root makes the higher levels more common.
            noise = heavy_from + (hardest_noise - heavy_from) * level**0.5
        card = add_noise(letter, noise, rng)
        share_damaged = 0.02 if is_heavy else 0.3
        if damage < share_damaged / 2:
            card = as_jpeg(card, quality=int(rng.integers(50, 96)))
        elif damage < share_damaged:
            card = rescaled(card, rng)
        cards[index] = card
    return cards, targets
