"""Gather all that a network is trained on."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from kuhnbot import data_sets
from kuhnbot.data_sets.folders import read_folder, split
from kuhnbot.data_sets.samples import Labelled
from kuhnbot.data_sets.training_mix import TrainingMix
from kuhnbot.support.errors import InputError


class Inputs(NamedTuple):
    """The stored images of one training, and the way to draw its fresh ones."""

    training: Labelled
    validation: Labelled
    """These leave out every card that is a training card too."""
    mix: TrainingMix

    @property
    def sha256(self) -> str:
        """A hash of what a user may change between two runs: the training images and the fonts."""
        inputs = sha256(self.training.cards.tobytes() + self.training.one_hot.tobytes())
        for family in self.mix.more_families:
            for font_file in family.fonts:
                inputs.update(Path(font_file).read_bytes())
        return inputs.hexdigest()


def read_inputs(
    n_validation: int, mix: TrainingMix, on_error: Callable[[InputError], None] | None = None
) -> Inputs:
    """Read TRAINING_IMAGE_DIR, and keep `n_validation` of its images out of training."""
    training, validation = split(read_folder(data_sets.TRAINING_IMAGE_DIR, on_error), n_validation)
    return Inputs(training, validation.without_copies_of(training), mix)
