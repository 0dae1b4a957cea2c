"""Draw the fresh cards of a training. Each is seen once, so the network cannot memorize them."""

import io
from dataclasses import dataclass
from string import ascii_lowercase, ascii_uppercase, digits

import numpy as np
from PIL import Image

from kuhnbot.data_sets import drawing
from kuhnbot.data_sets.drawing import SIZE, WHITE, GenerateImage, Pixels, add_noise, foreign_letter
from kuhnbot.data_sets.features import Floats
from kuhnbot.data_sets.fonts import MATPLOTLIB_FAMILIES, Family
from kuhnbot.data_sets.pictures.image_files import card_pixels
from kuhnbot.game import RANKS

# Capitals and digits come twice as often as small letters, because they look more like a rank.
OTHER_GLYPHS = [
    glyph
    for glyph in 2 * (ascii_uppercase + digits) + ascii_lowercase
    if glyph.upper() not in RANKS
]

_KINDS = ("light noise", "heavy noise", "other font", "other glyph", "blank")
_SHARES = (0.26, 0.53, 0.16, 0.04, 0.01)
_SHARES_WITH_MORE_FONTS = (0.16, 0.33, 0.40, 0.10, 0.01)
# This share of each kind is saved as JPEG or rescaled. Heavy noise is hard enough without that.
_SHARE_DAMAGED = dict(zip(_KINDS, (0.45, 0.02, 0.2, 0.2, 0.3), strict=True))
_SMOOTH_FILTERS = (Image.Resampling.BILINEAR, Image.Resampling.BICUBIC, Image.Resampling.LANCZOS)


@dataclass(frozen=True)
class TrainingMix:
    """How to draw fresh cards.

    Many have heavy noise, because that is where the mistakes are. Some are in other fonts. Some
    show another glyph or nothing, to teach the network that every rank is then equally likely.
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
        shares = _SHARES_WITH_MORE_FONTS if self.more_families else _SHARES
        for index, kind in enumerate(rng.choice(_KINDS, count, p=shares).tolist()):
            rank, noise = RANKS[ranks[index]], self._noise_level(kind, rng)
            if self.generate:
                cards[index] = card_pixels(self.generate(rank, noise))
                continue
            cards[index] = _maybe_damaged(self._draw(kind, rank, noise, rng), kind, rng)
            if kind in ("other glyph", "blank"):
                targets[index] = 1 / len(RANKS)
        return cards, targets

    def _noise_level(self, kind: str, rng: np.random.Generator) -> float:
        if kind != "heavy noise":
            return self.noise * rng.random()
        heavy_from = min(self.noise, self.hardest_noise)
        # The square root makes the higher levels more common.
        return float(heavy_from + (self.hardest_noise - heavy_from) * rng.random() ** 0.5)

    def _draw(self, kind: str, rank: str, noise: float, rng: np.random.Generator) -> Pixels:
        if kind == "blank":
            return add_noise(np.full((SIZE, SIZE), WHITE, np.uint8), noise, rng)
        if kind in ("other font", "other glyph"):
            glyph = rank if kind == "other font" else OTHER_GLYPHS[rng.integers(len(OTHER_GLYPHS))]
            families = MATPLOTLIB_FAMILIES + self.more_families
            family = families[rng.integers(len(families))]
            return add_noise(foreign_letter(glyph, family, self.rotation, rng), noise, rng)
        image = drawing.generate_noisy_image(rank, noise, rotation=self.rotation, rng=rng)
        return card_pixels(image)


def _maybe_damaged(card: Pixels, kind: str, rng: np.random.Generator) -> Pixels:
    if rng.random() >= _SHARE_DAMAGED[kind]:
        return card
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
