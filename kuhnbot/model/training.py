"""Do all that `kuhnbot train` does: generate images, fit a network, and examine it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kuhnbot import data_sets
from kuhnbot.data_sets.features import ExtractFeatures, features_of
from kuhnbot.data_sets.folders import read_folder, split
from kuhnbot.data_sets.fonts import FoundFonts, find_fonts
from kuhnbot.data_sets.samples import Labelled, rising_noise
from kuhnbot.data_sets.training_mix import TrainingMix
from kuhnbot.game import RANKS
from kuhnbot.host.failures import describe
from kuhnbot.model import keras_files, network
from kuhnbot.model.exam import DECIDING_PARTS, Part, exam_cards
from kuhnbot.model.fitting import Fitted, fit
from kuhnbot.model.model_file import READER_IN_USE, ReaderFiles
from kuhnbot.model.own_code import FUNCTIONS, OwnCode
from kuhnbot.model.reader import CardReader
from kuhnbot.model.recipe import TrainingSettings
from kuhnbot.model.scoring import Score, score
from kuhnbot.support.errors import InputError, KuhnbotError
from kuhnbot.support.extras import load_tensorflow
from kuhnbot.support.run_folders import locked

if TYPE_CHECKING:
    import keras


class Images(NamedTuple):
    """The stored images of one run."""

    training: Labelled
    validation: Labelled
    test: Labelled
    copies: int
    """How many validation and test images were left out, because they are training images too."""


class Trained(NamedTuple):
    """A trained network."""

    files: ReaderFiles
    fitted: Fitted
    weights_sha256: str


class Training:
    """One training. The same settings and images give the same weights.

    Building it checks the fonts and the user's code, so that a mistake shows before the long wait.
    """

    def __init__(self, settings: TrainingSettings) -> None:
        self.settings = settings
        recipe = settings.recipe
        self.fonts = find_fonts(recipe.fonts) if recipe.fonts else FoundFonts((), {})
        self._code = OwnCode(settings.code) if settings.code else None
        if self._code:
            self._code.check_stands_alone()
        load_tensorflow()
        import keras

        self._image_rng, weight_rng, self._batch_rng = np.random.default_rng(settings.seed).spawn(3)
        keras.utils.clear_session()  # The layers' names are in the saved files, so they start anew.
        # This also seeds `random` and `numpy.random`, which a user's code may use.
        keras.utils.set_random_seed(int(weight_rng.integers(2**31)))
        self.own_functions = [name for name in FUNCTIONS if self._code and self._code.has(name)]
        self.own_features: ExtractFeatures | None = None
        generate = None
        if self._code:
            if not self.own_functions:
                raise InputError(f"{settings.code} must define one of: {', '.join(FUNCTIONS)}.")
            if "extract_features" in self.own_functions:
                self.own_features = self._code.extract_features
            if "generate_noisy_image" in self.own_functions:
                generate = self._code.generate_noisy_image
        self._mix = TrainingMix(
            recipe.noise, recipe.fresh_noise, recipe.rotation, self.fonts.families, generate
        )
        self._model = self._build_model()

    def _build_model(self) -> keras.Model:
        examples = list(rising_noise(self.settings.recipe.rotation, seed=0).values())
        fresh, _ = self._mix.sample(64, np.random.default_rng(0))
        features = features_of(np.array([*examples, *fresh]), self.own_features)
        if not (self._code and "build_model" in self.own_functions):
            model = network.build_model(self.settings.recipe.width, features.shape[1:])
            return keras_files.with_code(model, self._code)
        model = keras_files.with_code(self._code.build_model(), self._code)
        _check_own_model(model, features, self._code.path)
        return model

    def generate_images(self, on_error: Callable[[InputError], None]) -> Images:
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
            training, validation = split(read_folder(training_dir, on_error), settings.validation)
            test = read_folder(test_dir, on_error, blank_if_no_card=True)
        new_validation = validation.without_copies_of(training)
        new_test = test.without_copies_of(training).without_copies_of(validation)
        kept = len(new_validation.ranks) + len(new_test.ranks)
        copies = len(validation.ranks) + len(test.ranks) - kept
        return Images(training, new_validation, new_test, copies)

    def inputs_sha256(self, images: Images) -> str:
        """Hash what the user may change between two runs: the training images and the fonts."""
        inputs = sha256(images.training.cards.tobytes() + images.training.one_hot.tobytes())
        for family in self.fonts.families:
            for font_file in family:
                inputs.update(Path(font_file).read_bytes())
        return inputs.hexdigest()

    def train(self, images: Images, on_progress: Callable[[float, float], None]) -> Trained:
        model, recipe = self._model, self.settings.recipe
        fitted = fit(
            model,
            images.training,
            images.validation,
            self._mix,
            recipe,
            self._batch_rng,
            on_progress,
        )
        weights = model.get_weights()
        if not all(np.isfinite(array).all() for array in weights):
            raise KuhnbotError("The training failed: some weights became NaN or infinite.")
        weights_sha256 = sha256(b"".join(array.tobytes() for array in weights)).hexdigest()
        return Trained(keras_files.files_of(model), fitted, weights_sha256)


def _check_own_model(model: keras.Model, features: np.ndarray, path: Path) -> None:
    """Refuse a user's network if it does not fit the features or the ranks, or cannot be saved."""
    shape = features.shape[1:]
    with _as_input_error(f"{path}: the network does not take features of shape {shape}."):
        answers = np.asarray(model(features))
    if answers.shape != (len(features), len(RANKS)):
        raise InputError(
            f"{path}: the network's output has the shape {answers.shape[1:]}. "
            f"It must have the shape ({len(RANKS)},), for {', '.join(RANKS)}."
        )
    if not (answers.min() >= 0 and np.allclose(answers.sum(axis=1), 1, atol=0.02)):
        raise InputError(f"{path}: the network must end in a softmax, to give probabilities.")
    if not model.trainable_weights:
        raise InputError(f"{path}: the network has no weights to train.")
    with _as_input_error(f"{path}: the network cannot be saved for LiteRT, which runs it in play."):
        keras_files.files_of(model)


@contextmanager
def _as_input_error(message: str) -> Iterator[None]:
    try:
        yield
    except KuhnbotError:
        raise
    except Exception as error:  # Keras and TensorFlow raise many kinds of error.
        raise InputError(f"{message}\n{describe(error)}") from error


@dataclass(frozen=True)
class Examined:
    """How a new network compares with the one in use. Each network reads alone here."""

    exam: dict[Part, Score]
    rival: str
    """The name of the reader in use, or of the shipped one if that cannot be loaded."""
    rival_exam: dict[Part, Score]
    test: dict[str, Score]
    """The scores of the "new", "previous" and "shipped" networks on the stored test images."""

    @property
    def clearly_worse_parts(self) -> list[Part]:
        return [
            part
            for part, rivals_score in self.rival_exam.items()
            if part in DECIDING_PARTS and self.exam[part].is_clearly_worse_than(rivals_score)
        ]


def examine(path: Path, test: Labelled, on_error: Callable[[InputError], None]) -> Examined:
    """Give a new reader its exam. `on_error` is told if the reader in use cannot be loaded."""
    readers = {"new": CardReader(path)}
    if READER_IN_USE.exists():
        try:
            readers["previous"] = CardReader(READER_IN_USE)
        except InputError as error:
            on_error(error)
    with suppress(InputError):  # After an edit of `extract_features`, its input may not fit.
        readers["shipped"] = CardReader("shipped", second_opinion=False)
    rival = readers.get("previous") or readers.get("shipped")
    cards = exam_cards()
    return Examined(
        exam={part: score(readers["new"], cards[part]) for part in cards},
        rival=rival.name if rival else "",
        rival_exam={part: score(rival, cards[part]) for part in cards if rival},
        test={name: score(reader, test) for name, reader in readers.items() if len(test.ranks)},
    )
