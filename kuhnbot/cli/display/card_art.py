"""Draw 32 x 32 cards in a terminal, two pixel rows to a line."""

import numpy as np

from kuhnbot.cli.display.output import Output, has_colour
from kuhnbot.data_sets.drawing import WHITE, Pixels

_UPPER_HALF = "\u2580"
_SHADES = "@#*+:. "
_GREYS = (16, *range(232, 256), 231)  # The 256-colour palette, from black to white.


def draw(output: Output, *cards: Pixels) -> None:
    """Draw cards side by side: in greys if the terminal has them, and otherwise in ASCII."""
    if output.as_json:
        return
    in_colour = has_colour(output.stream) and "utf" in (output.stream.encoding or "").lower()
    if in_colour:
        from rich.console import detect_legacy_windows

        in_colour = not detect_legacy_windows()  # Such a console has no greys.
    to_lines = _coloured_lines if in_colour else _ascii_lines
    side_by_side = zip(*map(to_lines, cards), strict=True)
    output.write("".join(f"  {'  '.join(parts)}\n" for parts in side_by_side))


def _coloured_lines(card: Pixels) -> list[str]:
    """Each character is half a block: its colour is one pixel, and its background the next."""
    greys = np.array(_GREYS)[np.rint(card / WHITE * (len(_GREYS) - 1)).astype(int)]
    return [
        "".join(f"\x1b[38;5;{a};48;5;{b}m{_UPPER_HALF}" for a, b in zip(upper, lower, strict=True))
        + "\x1b[0m"
        for upper, lower in zip(greys[::2], greys[1::2], strict=True)
    ]


def _ascii_lines(card: Pixels) -> list[str]:
    brightness = card.reshape(-1, 2, card.shape[1]).mean(axis=1) / WHITE
    shades = np.rint(brightness * (len(_SHADES) - 1)).astype(int)
    return [f"|{''.join(_SHADES[shade] for shade in row)}|" for row in shades]
