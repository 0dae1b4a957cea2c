"""Choose the fonts besides the server's: those to train on, and those to keep out of training."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple, TypeAlias

from PIL import Image, ImageDraw, ImageOps

from kuhnbot.data_sets.drawing import SIZE, WHITE, Font, font
from kuhnbot.data_sets.pictures.likeness import framed, letter_likeness
from kuhnbot.game import RANKS
from kuhnbot.support.errors import InputError
from kuhnbot.support.files import StrPath

Family: TypeAlias = tuple[Font, ...]
"""The styles of one typeface, such as its regular, bold and italic fonts."""

MATPLOTLIB_FAMILIES: tuple[Family, ...] = (
    ("DejaVuSans", "DejaVuSans-Oblique", "DejaVuSans-Bold", "DejaVuSans-BoldOblique"),
    ("DejaVuSerif", "DejaVuSerif-Italic", "DejaVuSerif-Bold", "DejaVuSerif-BoldItalic"),
    ("DejaVuSansMono", "DejaVuSansMono-Bold", "DejaVuSansMono-Oblique"),
    ("STIXGeneral", "STIXGeneralItalic", "STIXGeneralBol", "STIXGeneralBolIta"),
)
# Computer Modern and its clones stay out of training, to measure how a reader does on new fonts.
# These four come with every Matplotlib that kuhnbot supports.
UNSEEN_FONTS: Family = ("cmr10", "cmb10", "cmss10", "cmtt10")
_UNSEEN_FAMILY = re.compile(r"cm[a-z]+\d+|CMU |LM ?[RSM]|Latin Modern|.*Computer ?Modern")

_SUFFIXES = (".ttf", ".otf", ".ttc")
_TRIAL_SIZE = 44


class FoundFonts(NamedTuple):
    """The fonts in a folder."""

    families: tuple[Family, ...]
    left_out: dict[Path, str]
    """Each font file that cannot be trained on, with the reason."""


def find_fonts(folder: StrPath) -> FoundFonts:
    """Group the font files in a folder and its subfolders by their family."""
    if not Path(folder).is_dir():
        raise InputError(f"Cannot read fonts from {folder}: there is no such folder.")
    families, left_out = defaultdict(list), {}
    # The paths are sorted as text, so that the order is the same on every system.
    for path in sorted(Path(folder).rglob("*"), key=Path.as_posix):
        if path.suffix.lower() not in _SUFFIXES or path.name.startswith(".") or path.is_dir():
            continue
        try:
            family = font(path, _TRIAL_SIZE).getname()[0] or path.stem
            if _UNSEEN_FAMILY.match(family):
                left_out[path] = "kept for the exam"
            elif not _has_the_ranks(path):
                left_out[path] = "no plain J, Q, K and A"
            else:
                families[family].append(path)
        except OSError:
            left_out[path] = "unreadable"
    if not families:
        raise InputError(f"{folder} holds no .ttf, .otf or .ttc font that can be trained on.")
    return FoundFonts(tuple(map(tuple, families.values())), left_out)


def _has_the_ranks(path: Path) -> bool:
    """Say whether the font draws the ranks as letters. A symbol font draws other shapes for them.

    Two unusual letters are allowed, because the reader should learn such letters too. But K and A
    alone prove nothing, because Greek has them.
    """
    plain = set()
    for rank in RANKS:
        image = Image.new("L", (3 * SIZE, 3 * SIZE))
        centre = (image.width / 2, image.height / 2)
        ImageDraw.Draw(image).text(centre, rank, WHITE, font(path, _TRIAL_SIZE), anchor="mm")
        if image.getbbox() is None:
            return False
        if letter_likeness(framed(ImageOps.invert(image.crop(image.getbbox())))):
            plain.add(rank)
    return len(plain) >= 2 and plain != {"K", "A"}
