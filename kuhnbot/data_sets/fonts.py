"""Choose the fonts besides the server's: those to train on, and those to keep out of training."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from kuhnbot.data_sets.drawing import Font, font
from kuhnbot.game import RANKS
from kuhnbot.support.errors import InputError
from kuhnbot.support.files import StrPath


class Family(NamedTuple):
    """The styles of one typeface, such as its regular, bold and italic fonts."""

    fonts: tuple[Font, ...]
    capital_a: str = "A"
    """A font for mathematics holds more alphabets, each in another typeface. This picks one."""

    def character_for(self, glyph: str) -> str:
        return chr(ord(self.capital_a) + ord(glyph) - ord("A")) if glyph.isupper() else glyph


MATPLOTLIB_FAMILIES = (
    Family(("DejaVuSans", "DejaVuSans-Oblique", "DejaVuSans-Bold", "DejaVuSans-BoldOblique")),
    Family(("DejaVuSerif", "DejaVuSerif-Italic", "DejaVuSerif-Bold", "DejaVuSerif-BoldItalic")),
    Family(("DejaVuSansMono", "DejaVuSansMono-Bold", "DejaVuSansMono-Oblique")),
    Family(("STIXGeneral", "STIXGeneralItalic", "STIXGeneralBol", "STIXGeneralBolIta")),
    Family(("STIXGeneral",), "\N{MATHEMATICAL BOLD CAPITAL A}"),
    Family(("STIXGeneral",), "\N{MATHEMATICAL ITALIC CAPITAL A}"),
    Family(("STIXGeneral",), "\N{MATHEMATICAL SANS-SERIF CAPITAL A}"),
    Family(("STIXGeneral",), "\N{MATHEMATICAL SANS-SERIF BOLD CAPITAL A}"),
    Family(("STIXGeneral",), "\N{MATHEMATICAL MONOSPACE CAPITAL A}"),
)
# Computer Modern and its clones stay out of training, to measure how a reader does on new fonts.
# These four come with every Matplotlib that kuhnbot supports.
UNSEEN_FONTS: tuple[Font, ...] = ("cmr10", "cmb10", "cmss10", "cmtt10")
_UNSEEN_FAMILY = re.compile(r"cm[a-z]+\d+|CMU |LM ?[RSM]|Latin Modern|.*Computer ?Modern")

_SUFFIXES = (".ttf", ".otf", ".ttc")
_TRIAL_SIZE = 44
# Some fonts number their glyphs, and so do not say what each one is.
_ONLY_A_NUMBER = re.compile(r"(uni|u)[0-9A-Fa-f]{4,}|(cid|glyph|char)?\d+")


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
                left_out[path] = "no J, Q, K and A"
            else:
                families[family].append(path)
        except (OSError, RuntimeError):  # FreeType reports a damaged file in both ways.
            left_out[path] = "unreadable"
    if not families:
        raise InputError(f"{folder} holds no .ttf, .otf or .ttc font that can be trained on.")
    return FoundFonts(tuple(Family(tuple(paths)) for paths in families.values()), left_out)


def _has_the_ranks(path: Path) -> bool:
    """Say whether the font has the four letters. A symbol font puts other glyphs in their place."""
    from matplotlib.ft2font import FT2Font  # It is slow to import, and no match needs it.

    with path.open("rb") as file:  # On Windows, FreeType cannot open every name by itself.
        face = FT2Font(file)
        indices = {rank: face.get_char_index(ord(rank)) for rank in RANKS}
        names = {rank: face.get_glyph_name(index) for rank, index in indices.items()}
    for rank, name in names.items():
        is_named_otherwise = name.partition(".")[0] != rank and not _ONLY_A_NUMBER.fullmatch(name)
        _, top, _, bottom = font(path, _TRIAL_SIZE).getbbox(rank)
        if not indices[rank] or is_named_otherwise or bottom <= top:
            return False
    return True
