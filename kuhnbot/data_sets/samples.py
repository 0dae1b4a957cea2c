"""Make labelled cards in memory, both to measure a reader and to train one."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kuhnbot.data_sets.drawing import (
    ANY_ANGLE,
    MOST_FOREIGN_SHIFT,
    SIZE,
    Font,
    Pixels,
    cards_from,
    draw_card,
    foreign_letter,
)
from kuhnbot.data_sets.features import Floats
from kuhnbot.game import FULL_DECK, RANKS, Deck


class Labelled(NamedTuple):
    """A stack of cards, with the true rank of each."""

    cards: Pixels
    ranks: NDArray[np.intp]
    """Each rank is given as an index into RANKS."""

    @property
    def one_hot(self) -> Floats:
        """A row for each card, with 1 for its rank and 0 for the other ranks."""
        return np.eye(len(RANKS), dtype=np.float32)[self.ranks]

    def in_deck(self, deck: Deck) -> "Labelled":
        """Keep only the cards whose rank is in `deck`."""
        return self.where(self.ranks < len(deck))

    def without_copies_of(self, other: "Labelled") -> "Labelled":
        """Leave out each card that has the same pixels as one of the `other` cards."""
        known = {card.tobytes() for card in other.cards}
        return self.where(np.array([card.tobytes() not in known for card in self.cards], bool))

    def where(self, is_kept: NDArray[np.bool_]) -> "Labelled":
        return Labelled(self.cards[is_kept], self.ranks[is_kept])


@dataclass(frozen=True)
class CardStyle:
    """How to draw a set of cards. Each card's noise lies between the two bounds."""

    noise: tuple[float, float] = (0.0, 0.7)
    rotation: float = ANY_ANGLE
    fonts: tuple[Font, ...] = ()
    """If there are any, these fonts replace the server's."""
    deck: Deck = FULL_DECK

    def draw(self, rank: str, rng: np.random.Generator) -> Pixels:
        noise = rng.uniform(*self.noise)
        if not self.fonts:
            return draw_card(rank, noise, self.rotation, rng)
        letter = foreign_letter(rank, self.fonts, rng)
        card: Pixels = cards_from([letter], noise, self.rotation, rng, MOST_FOREIGN_SHIFT)[0]
        return card

    def sample(self, count: int, rng: np.random.Generator) -> Labelled:
        """Draw `count` cards in random order, shared evenly among the ranks of the deck."""
        return draw_evenly(count, self.deck, lambda rank: self.draw(rank, rng), rng)


def draw_evenly(
    count: int, deck: Deck, draw: Callable[[str], Pixels], rng: np.random.Generator
) -> Labelled:
    """Call `draw(rank)` for `count` ranks in random order, shared evenly among the deck's ranks."""
    ranks = rng.permutation(np.arange(count) % len(deck))
    cards = np.array([draw(RANKS[rank]) for rank in ranks], np.uint8)
    return Labelled(cards.reshape(count, SIZE, SIZE), ranks)


def rising_noise(rotation: float, seed: int) -> dict[str, Pixels]:
    """Draw example cards from clean to very noisy, and return each under its caption."""
    rng = np.random.default_rng(seed)
    return {
        f"{rank}, noise {noise:g}": draw_card(rank, noise, rotation, rng)
        for rank, noise in zip(cycle(RANKS), (0.0, 0.15, 0.3, 0.45, 0.6, 0.7, 0.8, 0.9))
    }
