"""Do all that `kuhnbot train` does: generate images, fit a network, save it and compare it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kuhnbot.data_sets.folders import (
    TEST_IMAGE_DIR,
    TRAINING_IMAGE_DIR,
    read_folder,
    split,
    write_folder,
)
from kuhnbot.data_sets.samples import CardStyle, Labelled
from kuhnbot.model import network
from kuhnbot.model.fitting import fit
from kuhnbot.model.model_file import READER_NAME
from kuhnbot.model.reader import CardReader
from kuhnbot.model.recipe import Recipe
from kuhnbot.model.scoring import Score, score
from kuhnbot.support.errors import InputError
from kuhnbot.support.files import MODEL_DIR
from kuhnbot.support.intervals import Estimate


class Images(NamedTuple):
    """These are the three sets of stored images that one run uses."""

    training: Labelled
    validation: Labelled
    test: Labelled


@dataclass(frozen=True)
class Trained:
    """This describes a newly trained network, and how it compares with the one that it replaces."""

    path: Path
    history: list[dict[str, float]]
    scores: dict[str, Score]
    """These are the test scores of the "new", "previous" (if any) and "shipped" networks alone."""
    kept: Path | None
    """This folder now holds the user's previous model."""

    @property
    def accuracy(self) -> dict[str, Estimate]:
        return {name: result.accuracy for name, result in self.scores.items()}

    @property
    def replaced(self) -> str:
        """This names the network that was in use before: "previous" or "shipped"."""
        return "previous" if "previous" in self.scores else "shipped"

    @property
    def way_back(self) -> str:
        """This is the value of `--model` that chooses the replaced network again."""
        return str(self.kept) if self.replaced == "previous" else "shipped"

    @property
    def is_worse(self) -> bool:
        """This is true if the new network is worse than the replaced one by more than chance."""
        return self.scores["new"].is_clearly_worse_than(self.scores[self.replaced])


class TrainingRun:
    """A run trains one network. The same recipe and seed give the same images and weights."""

    def __init__(self, recipe: Recipe, seed: int) -> None:
        self._recipe = recipe
        self._image_rng, self._weight_rng, self._batch_rng = np.random.default_rng(seed).spawn(3)

    def generate_images(
        self, training: int, validation: int, test: int, on_error: Callable[[InputError], None]
    ) -> Images:
        """Regenerate both folders, and read them back with whatever the user has added."""
        style = CardStyle((0, self._recipe.noise), self._recipe.rotation)
        write_folder(TRAINING_IMAGE_DIR, style.sample(training, self._image_rng))
        write_folder(TEST_IMAGE_DIR, style.sample(test, self._image_rng))
        stored = split(read_folder(TRAINING_IMAGE_DIR, on_error), validation)
        return Images(*stored, read_folder(TEST_IMAGE_DIR, on_error))

    def train(self, images: Images, on_progress: Callable[[float, float], None]) -> Trained:
        """Fit a new network, save it in `models/`, and score it beside the earlier ones."""
        model = network.build(self._recipe.width, self._weight_rng)
        history = fit(
            model, images.training, images.validation, self._recipe, self._batch_rng, on_progress
        )
        kept = network.save(model, MODEL_DIR)
        path = MODEL_DIR / READER_NAME

        def measure(choice: Path | str) -> Score:
            return score(CardReader(choice, second_opinion=False), images.test)

        scores = {"new": measure(path)}
        if kept:
            with suppress(InputError):  # A damaged model may be the reason for this run.
                scores["previous"] = measure(kept)
        scores["shipped"] = measure("shipped")
        return Trained(path, history, scores, kept)
