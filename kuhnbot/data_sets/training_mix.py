"""Draw the fresh cards of a training. Each is seen once, so the network cannot memorize them."""

import io
from dataclasses import dataclass
from string import ascii_lowercase, ascii_uppercase, digits
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from kuhnbot.data_sets.bending import ROOFED, bent_letters
from kuhnbot.data_sets.drawing import (
    MOST_FOREIGN_SHIFT,
    SIZE,
    WHITE,
    Font,
    GenerateImage,
    Pixels,
    cards_from,
    server_letter,
)
from kuhnbot.data_sets.features import Floats
from kuhnbot.data_sets.fonts import MATPLOTLIB_FAMILIES, Family
from kuhnbot.data_sets.pictures.image_files import card_pixels
from kuhnbot.game import RANKS

# Capitals and digits come twice as often as small letters, because they look more like a rank.
# Those that differ from a rank by one stroke, at some angle, come more often still.
OTHER_GLYPHS = [
    glyph
    for glyph in 2 * (ascii_uppercase + digits) + ascii_lowercase + 2 * "ILTVXRO0174"
    if glyph.upper() not in RANKS
] + list("+/|□○△■●▲")


class _Kind(NamedTuple):
    """One kind of fresh card."""

    share: float
    share_damaged: float
    """This share of the kind is saved as JPEG or rescaled."""
    has_a_rank: bool = True


_LIGHT_NOISE = _Kind(0.09, 0.7)
_HEAVY_NOISE = _Kind(0.28, 0.02)  # It is hard enough without damage.
_BENT_RANK = _Kind(0.43, 0.1)
_BENT_OTHER_GLYPH = _Kind(0.14, 0.1, has_a_rank=False)
_NO_LETTER = _Kind(0.06, 0.1, has_a_rank=False)
_KINDS = (_LIGHT_NOISE, _HEAVY_NOISE, _BENT_RANK, _BENT_OTHER_GLYPH, _NO_LETTER)

_SHARE_WITH_A_ROOF = 0.15
_SMOOTH_FILTERS = (Image.Resampling.BILINEAR, Image.Resampling.BICUBIC, Image.Resampling.LANCZOS)


@dataclass(frozen=True)
class TrainingMix:
    """How to draw fresh cards.

    Many have heavy noise or a bent letter, because that is where the mistakes are. Some show
    another glyph or nothing, to teach the network that every rank is then equally likely.
    """

    noise: float
    """Light noise goes up to this level."""
    hardest_noise: float
    """Heavy noise goes from where light noise ends up to this level."""
    rotation: float
    more_families: tuple[Family, ...] = ()
    generate: GenerateImage | None = None
    """A user's own `generate_noisy_image`. If there is one, it alone draws every card."""

    def sample(self, count: int, rng: np.random.Generator) -> tuple[Pixels, Floats]:
        """Draw `count` cards, and return them with the probabilities to learn for each."""
        ranks = rng.integers(len(RANKS), size=count)
        targets = np.eye(len(RANKS), dtype=np.float32)[ranks]
        cards = np.empty((count, SIZE, SIZE), np.uint8)
        kinds = rng.choice(len(_KINDS), count, p=[kind.share for kind in _KINDS])
        for number in np.unique(kinds):
            kind, is_chosen = _KINDS[number], kinds == number
            cards[is_chosen] = self._draw(kind, [RANKS[rank] for rank in ranks[is_chosen]], rng)
            if not (kind.has_a_rank or self.generate):
                targets[is_chosen] = 1 / len(RANKS)
        return cards, targets

    def _draw(self, kind: _Kind, ranks: list[str], rng: np.random.Generator) -> Pixels:
        noise = self._noise_levels(kind, len(ranks), rng)
        if self.generate:
            images = map(self.generate, ranks, noise.tolist())
            return np.array([card_pixels(image) for image in images])
        if kind is _NO_LETTER:
            cards = cards_from([_background(rng) for _ in ranks], noise, 0, rng)
        elif kind in (_LIGHT_NOISE, _HEAVY_NOISE):
            letters = [server_letter(rank, rng) for rank in ranks]
            cards = cards_from(letters, noise, self.rotation, rng)
        else:
            glyphs = ranks if kind.has_a_rank else rng.choice(OTHER_GLYPHS, len(ranks)).tolist()
            bent = bent_letters(self._in_some_fonts(glyphs, rng), rng)
            letters = [Image.fromarray(letter) for letter in bent]
            cards = cards_from(letters, noise, self.rotation, rng, MOST_FOREIGN_SHIFT)
        for index in np.flatnonzero(rng.random(len(cards)) < kind.share_damaged):
            cards[index] = _damaged(cards[index], rng)
        return cards

    def _noise_levels(
        self, kind: _Kind, count: int, rng: np.random.Generator
    ) -> NDArray[np.float64]:
        if kind is _NO_LETTER and not self.generate:
            return rng.uniform(-0.1, 1.4, count).clip(0, 1)  # So a quarter of these are only noise.
        if kind is not _HEAVY_NOISE:
            return rng.uniform(0, self.noise, count)
        heavy_from = min(self.noise, self.hardest_noise)
        # The square root makes the higher levels more common.
        return heavy_from + (self.hardest_noise - heavy_from) * np.sqrt(rng.random(count))

    def _in_some_fonts(self, glyphs: list[str], rng: np.random.Generator) -> list[tuple[str, Font]]:
        """Choose a character and a font for each glyph. Each family is equally likely."""
        families, letters = MATPLOTLIB_FAMILIES + self.more_families, []
        chances = rng.random((len(glyphs), 3)).tolist()
        for glyph, (which_family, which_font, which_top) in zip(glyphs, chances, strict=True):
            family = families[int(which_family * len(families))]
            roof = ROOFED if glyph == "J" and which_top < _SHARE_WITH_A_ROOF else ""
            font = family.fonts[int(which_font * len(family.fonts))]
            letters.append((family.character_for(glyph) + roof, font))
        return letters


def _background(rng: np.random.Generator) -> Image.Image:
    """Draw white paper, or smooth greys like those of a photo that was made very small."""
    if rng.random() < 0.8:
        return Image.new("L", (SIZE, SIZE), WHITE)
    greys = rng.integers(WHITE + 1, size=rng.integers(1, 7, size=2), dtype=np.uint8)
    return Image.fromarray(greys).resize((SIZE, SIZE), Image.Resampling.BICUBIC)


def _damaged(card: Pixels, rng: np.random.Generator) -> Pixels:
    if rng.random() < 0.4:
        return as_jpeg(card, quality=int(rng.integers(50, 96)))
    return rescaled(card, rng)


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
