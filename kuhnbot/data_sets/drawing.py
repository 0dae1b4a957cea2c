"""Draw cards exactly as the course servers of 2022 and 2024 do."""

import random
from collections.abc import Callable, Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from kuhnbot.game import RANKS
from kuhnbot.protocol.wire import CARD_SIDE
from kuhnbot.support.errors import InputError

Pixels: TypeAlias = NDArray[np.uint8]
Font: TypeAlias = str | Path
"""The name of a font that comes with Matplotlib, or the path of a font file."""
GenerateImage: TypeAlias = Callable[[str, float], Image.Image]
"""`generate_noisy_image`, or a user's function that takes its place."""

SIZE = CARD_SIDE
WHITE = 255
LEAST_CONTRAST = 16  # Lossy formats leave a few grey levels in a blank image.
FONT_SIZE = 26
ANY_ANGLE = 180.0
YEARS = (2022, 2024)
MOST_FOREIGN_SHIFT = 2

# The upright fonts are twice as likely as the slanted ones.
SERVER_FONTS = (
    "DejaVuSans",
    "DejaVuSerif",
    "DejaVuSans",
    "DejaVuSerif",
    "DejaVuSans-Oblique",
    "DejaVuSerif-Italic",
)
# These pixels are more than 16 from the centre. No letter reaches them at any angle.
CORNERS = np.hypot(*np.indices((SIZE, SIZE)) - (SIZE - 1) / 2) > 16


@lru_cache(256)  # A folder may hold thousands of fonts, and each one takes memory.
def font(name: Font, size: int) -> ImageFont.FreeTypeFont:
    path = name if isinstance(name, Path) else _matplotlib_fonts() / f"{name}.ttf"
    return ImageFont.truetype(str(path), size)  # Pillow 10.1 takes no Path.


def _matplotlib_fonts() -> Path:
    # Importing matplotlib just to locate its fonts would slow the start of every practice match.
    spec = find_spec("matplotlib")
    assert spec is not None, "Matplotlib is always installed with kuhnbot."
    return Path(str(spec.origin)).parent / "mpl-data/fonts/ttf"


@lru_cache(100_000)
def upright_letter(rank: str, font_name: Font, year: int, size: int = FONT_SIZE) -> Image.Image:
    """Draw a clean letter in the place where the course server of that `year` puts it."""
    face = font(font_name, size)
    left, top, right, bottom = face.getbbox(rank)
    x = (SIZE - (right - left)) / 2
    if year == 2022:
        position = x // 1, (SIZE - bottom) // 2 - 4
    else:
        position = x, (SIZE - (bottom - top)) / 2 - 4
    image = Image.new("L", (SIZE, SIZE), WHITE)
    ImageDraw.Draw(image).text(position, rank, fill=0, font=face)
    return image


def server_letter(rank: str, rng: np.random.Generator) -> Image.Image:
    """Draw a clean letter in one of the server's fonts, in the place of one of its years."""
    index, year = divmod(rng.integers(len(SERVER_FONTS) * len(YEARS)), len(YEARS))
    return upright_letter(rank, SERVER_FONTS[index], YEARS[year])


def foreign_letter(rank: str, fonts: tuple[Font, ...], rng: np.random.Generator) -> Image.Image:
    """Draw a clean letter in one of `fonts`, in a size near the server's."""
    name, year = fonts[rng.integers(len(fonts))], YEARS[rng.integers(len(YEARS))]
    return upright_letter(rank, name, year, int(rng.integers(FONT_SIZE - 4, FONT_SIZE + 4)))


def cards_from(
    letters: Sequence[Image.Image],
    noise: float | NDArray[np.float64],
    rotation: float,
    rng: np.random.Generator,
    most_shift: int = 0,
) -> Pixels:
    """Turn each clean letter by up to `rotation` degrees, and add noise. Every card is made here.

    `noise` is one level for all the cards, or a level for each. A server never shifts its letter,
    but other letters are moved by up to `most_shift` pixels.
    """
    count = len(letters)
    shifts = rng.integers(-most_shift, most_shift + 1, (count, 2)).tolist()
    angles = rng.uniform(-rotation, rotation, count).tolist()
    turned = b"".join(
        letter.rotate(angle, translate=tuple(shift), fillcolor=WHITE).tobytes()
        for letter, angle, shift in zip(letters, angles, shifts, strict=True)
    )
    clean = np.frombuffer(turned, np.uint8).reshape(count, SIZE, SIZE)
    return add_noise(clean, np.reshape(noise, (-1, 1, 1)), rng)


def add_noise(
    pixels: Pixels, noise: float | NDArray[np.float64], rng: np.random.Generator
) -> Pixels:
    """Replace each pixel, with probability `noise`, by a random grey."""
    grey = rng.integers(0, WHITE + 1, size=pixels.shape, dtype=np.uint8)
    return np.where(rng.random(pixels.shape) < noise, grey, pixels)


def draw_card(rank: str, noise: float, rotation: float, rng: np.random.Generator) -> Pixels:
    """Draw a noisy card as a server does, turned by up to `rotation` degrees."""
    if rank not in RANKS:
        raise InputError(f"The rank must be one of {', '.join(RANKS)}, not {rank!r}.")
    if not 0 <= noise <= 1:
        raise InputError(f"The noise level must be from 0 to 1, not {noise}.")
    card: Pixels = cards_from([server_letter(rank, rng)], noise, rotation, rng)[0]
    return card


def generate_noisy_image(
    rank: str,
    noise_level: float,
    *,
    rotation: float = ANY_ANGLE,
    rng: np.random.Generator | None = None,
) -> Image.Image:
    """Draw a card to train on, turned by up to `rotation` degrees.

    Without an `rng`, it follows `random.seed`, so that a user's code that calls it can be repeated.
    """
    rng = np.random.default_rng(random.getrandbits(128) if rng is None else rng)
    return Image.fromarray(draw_card(rank, noise_level, rotation, rng))


def estimate_noise(pixels: Pixels) -> float:
    """Estimate the noise level of one card from its corners, which were white before the noise."""
    corners = pixels[CORNERS]
    share_changed = int(np.count_nonzero(corners != WHITE)) / len(corners)
    # One noisy pixel in 256 happens to be white, and so it was not counted.
    return share_changed * (WHITE + 1) / WHITE
