"""Train a network. Both `kuhnbot train` and a user's own program do that with `train_model`."""

from __future__ import annotations

import warnings
from dataclasses import asdict
from typing import TYPE_CHECKING

import numpy as np

from kuhnbot.data_sets.fonts import find_fonts
from kuhnbot.data_sets.training_mix import TrainingMix
from kuhnbot.model.fitting import OnBatch, fit
from kuhnbot.model.inputs import Inputs, read_inputs
from kuhnbot.model.model_file import note_last_written
from kuhnbot.model.recipe import Recipe
from kuhnbot.model.runs import keep_run, new_run_folder

if TYPE_CHECKING:
    import keras


def train_model(
    model: keras.Model,
    n_validation: int,
    write_to_file: bool = False,
    *,
    recipe: Recipe | None = None,
    rng: np.random.Generator | None = None,
    inputs: Inputs | None = None,
    on_batch: OnBatch | None = None,
) -> keras.Model:
    """Train on the images in TRAINING_IMAGE_DIR, and return the model.

    `n_validation` of the images are kept out of training, to check it. A `recipe` can add fresh
    images, as `kuhnbot train` does. Give the `inputs` if you have already read them.

    `write_to_file` keeps the model as a run in `models/`, and `load_model()` then returns it.
    `kuhnbot play` uses it only if it passes the exam.
    """
    recipe = recipe or Recipe(fresh=0)
    if inputs is None:
        families = find_fonts(recipe.fonts).families if recipe.fonts else ()
        mix = TrainingMix(recipe.noise, recipe.fresh_noise, recipe.rotation, families)
        inputs = read_inputs(n_validation, mix)
    model.fitted = fit(model, inputs, recipe, np.random.default_rng(rng), on_batch)
    if write_to_file:
        # The caller has built the network and made the images, so those settings are not known.
        settings = asdict(recipe) | {"width": None, "validation": n_validation, "seed": None}
        with new_run_folder(None) as folder:
            run = keep_run(model, folder, settings, on_error=_warn)
        if run.examined.failures:
            note_last_written(folder)
            _warn(f"{run.examined.verdict} The new one is kept in {folder}.")
    return model


def _warn(message: object) -> None:
    warnings.warn(str(message), stacklevel=3)
