"""How the card reader is trained. The defaults take about three minutes on two cores."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    width: int = 16
    """Filters in the first convolution. The next two have twice and four times as many."""
    epochs: int = 10
    """Passes over the stored images."""
    fresh: int = 320_000
    """New images, each seen once, spread evenly over the epochs."""
    noise: float = 0.7
    """The most noise on stored images, and on about half of the fresh ones."""
    fresh_noise: float = 0.96
    """The most noise on the other fresh images."""
    rotation: float = 180.0
