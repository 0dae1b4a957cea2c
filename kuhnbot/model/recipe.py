"""The settings for training a card reader. `--help` shows their defaults."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

VALIDATION_IMAGES = 500


def default_validation(stored: int) -> int:
    """Choose how many of the stored images to keep for validation, which is at most a tenth."""
    return min(VALIDATION_IMAGES, stored // 10)


@dataclass(frozen=True)
class Recipe:
    """How to train the network. The defaults take a few minutes on two cores.

    *Stored* images are read from a folder. *Fresh* images are drawn during training, and seen once.
    """

    width: int = 16
    """The first convolution has this many filters. The next have twice and four times as many."""
    epochs: int = 10
    """The network sees each stored image this many times."""
    fresh: int = 520_000
    """The number of fresh images. They are spread evenly over the epochs."""
    noise: float = 0.7
    """The most noise on the stored images, and on about half of the fresh ones."""
    fresh_noise: float = 0.96
    """The most noise on the other fresh images."""
    rotation: float = 180.0
    """Letters are turned by up to this many degrees."""
    fonts: Path | None = None
    """A folder of font files. Their letters are bent too, like those of Matplotlib's fonts."""

    def images_per_epoch(self, stored: int) -> int:
        """Count the images in each epoch, if this many stored ones are used for training."""
        return stored + self.fresh // self.epochs


@dataclass(frozen=True)
class TrainingSettings:
    """All the settings of one `kuhnbot train`."""

    recipe: Recipe
    training: int
    """The number of images to generate in the training folder."""
    validation: int
    """How many images of the training folder to keep out of training."""
    test: int
    """The number of images to generate in the test folder."""
    seed: int
    code: Path | None = None
    """A user's file with some of the course's functions."""

    def as_json(self) -> dict[str, Any]:
        settings = asdict(self)
        recipe: dict[str, Any] = settings.pop("recipe")
        return settings | recipe
