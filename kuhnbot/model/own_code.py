"""Run the course's three functions from a user's files, and check what they return.

A run keeps a copy of the files, because its reader needs the same `extract_features` in each match.
"""

from __future__ import annotations

import reprlib
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from kuhnbot.bot_process.failures import describe
from kuhnbot.data_sets.features import Floats
from kuhnbot.model.code_files import CodeFiles
from kuhnbot.support.errors import InputError
from kuhnbot.support.extras import load_tensorflow

if TYPE_CHECKING:
    import keras

FUNCTIONS = ("build_model", "extract_features", "generate_noisy_image")


class OwnCode:
    """A user's functions. A failure in one becomes an InputError that names the line."""

    def __init__(self, files: CodeFiles) -> None:
        self.files = files
        self._feature_shape: tuple[int, ...] | None = None
        self._function = cache(self._find_function)

    def has(self, name: str) -> bool:
        """Say whether the files have their own version of this function."""
        return self._function(name) is not None

    def extract_features(self, img: Image.Image) -> Floats:
        answer = self._call("extract_features", img)
        try:
            features = np.asarray(answer, np.float32)
        except (TypeError, ValueError):
            features = np.empty(0, np.float32)
        if not (features.ndim and features.size):
            raise self._wrong("extract_features", reprlib.repr(answer), "an array of numbers")
        if not np.isfinite(features).all():
            raise self._wrong("extract_features", "NaN or infinity", "only finite numbers")
        self._feature_shape = self._feature_shape or features.shape
        if features.shape != self._feature_shape:
            shapes = f"the shapes {self._feature_shape} and {features.shape}"
            raise self._wrong("extract_features", shapes, "one shape for all cards")
        return features

    def generate_noisy_image(self, rank: str, noise_level: float) -> Image.Image:
        answer = self._call("generate_noisy_image", rank, noise_level)
        if not (isinstance(answer, Image.Image) and answer.width and answer.height):
            raise self._wrong("generate_noisy_image", _kind_of(answer), "a Pillow image")
        return answer

    def build_model(self) -> keras.Model:
        load_tensorflow()
        import keras

        answer = self._call("build_model")
        if not isinstance(answer, keras.Model):
            raise self._wrong("build_model", _kind_of(answer), "a Keras model")
        return answer

    def _wrong(self, function: str, returned: str, wanted: str) -> InputError:
        return InputError(
            f"{self.files.path}: {function} returned {returned}. It must return {wanted}."
        )

    def _call(self, name: str, *arguments: object) -> Any:
        function = self._function(name)
        assert function is not None, "Ask `has` first."
        try:
            with self.files.importable():
                return function(*arguments)
        except (Exception, SystemExit) as error:
            place = self.files.place_of(error)
            raise InputError(f"{place}: {name} raised {describe(error)}") from error

    def _find_function(self, name: str) -> Callable[..., Any] | None:
        # A match needs only `extract_features`, and must not wait for TensorFlow.
        module = self.files.run(only_for=name if name == "extract_features" else None)
        if not hasattr(module, name):
            module = self.files.imported_module_with(name) or module
        function: Callable[..., Any] | None = getattr(module, name, None)
        is_kuhnbots = getattr(function, "__module__", "").startswith("kuhnbot.")
        return None if is_kuhnbots else function


def own_code_of(network: object) -> OwnCode | None:
    """Return the user's code that belongs to a Keras model or a CardReader, if there is any."""
    code: OwnCode | None = getattr(network, "own_code", None)
    return code


def in_folder_of(network: object) -> AbstractContextManager[object]:
    """While a stored reader is judged, keep the files that its code writes in a throw-away copy."""
    code = own_code_of(network)
    return code.files.in_its_folder() if code else nullcontext()


def _kind_of(answer: object) -> str:
    return "None" if answer is None else f"an object of type {type(answer).__name__}"
