"""Do all that `kuhnbot train` does.

It calls `generate_data_set`, `build_model` and `train_model`. `keep_run` then gives the reader its
exam, and scores it with `evaluate_model`.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from kuhnbot import data_sets, model
from kuhnbot.data_sets.folders import read_folder
from kuhnbot.data_sets.fonts import FoundFonts, find_fonts
from kuhnbot.data_sets.samples import Labelled, rising_noise
from kuhnbot.data_sets.training_mix import TrainingMix
from kuhnbot.model.code_files import CodeFiles
from kuhnbot.model.fitting import OnBatch
from kuhnbot.model.inputs import Inputs, read_inputs
from kuhnbot.model.keras_files import with_code
from kuhnbot.model.model_file import is_stored_code
from kuhnbot.model.network import has_own_optimizer
from kuhnbot.model.own_code import FUNCTIONS, OwnCode
from kuhnbot.model.own_network import check_network
from kuhnbot.model.reader import features_made_by
from kuhnbot.model.recipe import TrainingSettings
from kuhnbot.model.runs import KeptRun, RunRecord, keep_run, new_run_folder
from kuhnbot.support.errors import InputError
from kuhnbot.support.extras import load_tensorflow
from kuhnbot.support.run_folders import locked

if TYPE_CHECKING:
    import keras


class TrainingWatcher(Protocol):
    """It is told of each step of a training, in this order."""

    def generating(self) -> None: ...

    def training(self, inputs: Inputs, copies: int) -> AbstractContextManager[OnBatch]:
        """`copies` is how many validation and test images were left out, as they were not new."""

    def examining(self) -> None: ...

    def skipped(self, error: InputError) -> None:
        """An image or the reader in use cannot be read. This may come at any step."""


class Training:
    """One training. On one computer, the same settings and images give the same weights.

    Building it checks the fonts and the user's code, so that a mistake shows before the long wait.
    """

    def __init__(self, settings: TrainingSettings) -> None:
        self.settings = settings
        recipe, path = settings.recipe, settings.code
        self.fonts = find_fonts(recipe.fonts) if recipe.fonts else FoundFonts((), {})
        self._code = code = OwnCode(CodeFiles(path, is_stored_code(path))) if path else None
        load_tensorflow()
        import keras

        self._image_rng, weight_rng, self._batch_rng = np.random.default_rng(settings.seed).spawn(3)
        keras.utils.clear_session()  # The layers' names are in the saved files, so they start anew.
        # This also seeds `random` and `numpy.random`, which a user's code may use.
        keras.utils.set_random_seed(int(weight_rng.integers(2**31)))
        self.own_functions = [name for name in FUNCTIONS if code and code.has(name)]
        if code and not self.own_functions:
            raise InputError(f"{path} must define one of: {', '.join(FUNCTIONS)}.")
        generate = code.generate_noisy_image if code and code.has("generate_noisy_image") else None
        self._mix = TrainingMix(
            recipe.noise, recipe.fresh_noise, recipe.rotation, self.fonts.families, generate
        )
        self._network = self._build_network()
        self.has_own_optimizer = has_own_optimizer(self._network)

    def run(
        self, folder: Path | None, watcher: TrainingWatcher, original: RunRecord | None = None
    ) -> KeptRun:
        """Train, and keep the run in `folder` or in a new one. `original` is a run to repeat."""
        settings = self.settings
        with new_run_folder(folder) as folder:
            watcher.generating()
            inputs, all_test_cards = self._generate_images(watcher.skipped)
            if original:
                original.check_inputs(inputs)
            test = all_test_cards.without_copies_of(inputs.training)
            test = test.without_copies_of(inputs.validation)
            copies = settings.validation - len(inputs.validation.ranks)
            copies += len(all_test_cards.ranks) - len(test.ranks)
            with watcher.training(inputs, copies) as on_batch:
                network = model.train_model(
                    self._network,
                    settings.validation,
                    recipe=settings.recipe,
                    rng=self._batch_rng,
                    inputs=inputs,
                    on_batch=on_batch,
                )
            watcher.examining()
            return keep_run(network, folder, settings.as_json(), watcher.skipped, test, copies)

    def _build_network(self) -> keras.Model:
        code, recipe = self._code, self.settings.recipe
        examples = list(rising_noise(recipe.rotation, seed=0).values())
        fresh, _ = self._mix.sample(64, np.random.default_rng(0))
        features = features_made_by(code, np.array([*examples, *fresh]))
        if code and code.has("build_model"):
            network = code.build_model()
        else:
            network = model.build_model(recipe.width, features.shape[1:])
        if code:
            check_network(with_code(network, code), features, code.files.path)
        return network

    def _generate_images(self, on_error: Callable[[InputError], None]) -> tuple[Inputs, Labelled]:
        """Regenerate both folders, and read them back with whatever the user has added."""
        settings, recipe = self.settings, self.settings.recipe
        training_dir, test_dir = data_sets.TRAINING_IMAGE_DIR, data_sets.TEST_IMAGE_DIR
        # Two trainings may run at once, and each must read back its own images.
        with locked(training_dir.parent, wait=True):
            for count, folder in ((settings.training, training_dir), (settings.test, test_dir)):
                data_sets.generate_data_set(
                    count,
                    folder,
                    max_noise=recipe.noise,
                    rotation=recipe.rotation,
                    rng=self._image_rng,
                    generate=self._mix.generate,
                )
            inputs = read_inputs(settings.validation, self._mix, on_error)
            return inputs, read_folder(test_dir, on_error, blank_if_no_card=True)
