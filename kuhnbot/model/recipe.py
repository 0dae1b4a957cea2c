"""These are the settings for training a card reader. `--help` shows their defaults."""

from dataclasses import dataclass

VALIDATION_IMAGES = 500


def default_validation(stored: int) -> int:
    """Choose how many of the stored images to keep for validation, which is at most a tenth."""
    return min(VALIDATION_IMAGES, stored // 10)


@dataclass(frozen=True)
class Recipe:
    """A recipe says how to train the network. The defaults take about three minutes on two cores.

    *Stored* images are read from a folder. *Fresh* images are drawn during training, and seen once.
    """

    width: int = 16
    """The first convolution has this many filters. The next have twice and four times as many."""
    epochs: int = 10
    """The network sees each stored image this many times."""
    fresh: int = 320_000
    """This many fresh images are spread evenly over the epochs."""
    noise: float = 0.7
    """This is the most noise on the stored images, and on about half of the fresh ones."""
    fresh_noise: float = 0.96
    """This is the most noise on the other fresh images."""
    rotation: float = 180.0
    """Letters are turned by up to this many degrees."""

    def images_per_epoch(self, stored: int) -> int:
        """Count the images in each epoch, if this many stored ones are used for training."""
        return stored + self.fresh // self.epochs
