"""Run the course's three functions from a user's file, and check what they return.

A run keeps a copy of the file, because its reader needs the same `extract_features` in every match.
"""

from __future__ import annotations

import ast
import reprlib
import sys
from collections.abc import Callable
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from kuhnbot.data_sets.features import Floats
from kuhnbot.host.failures import describe, place_of
from kuhnbot.model.needed_code import part_needed_for
from kuhnbot.support.errors import InputError
from kuhnbot.support.extras import load_tensorflow
from kuhnbot.support.files import MIB, StrPath, read_bytes

if TYPE_CHECKING:
    import keras

FUNCTIONS = ("build_model", "extract_features", "generate_noisy_image")


class OwnCode:
    """A user's Python file. A failure in it becomes an InputError that names the line."""

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path)
        self.source = read_bytes(path, limit=MIB)
        self._feature_shape: tuple[int, ...] | None = None
        self._function = cache(self._load_function)

    @property
    def fingerprint(self) -> str:
        # Git may change the line endings of a file that it copies to another computer.
        return sha256(b"\n".join(self.source.splitlines())).hexdigest()[:16]

    def has(self, name: str) -> bool:
        """Say whether the file has its own version of this function."""
        return self._function(name) is not None

    def check_stands_alone(self) -> None:
        """Refuse a file that imports another of the user's files, which its copy could not find."""
        folders = {self.path.parent, Path()}
        for package in sorted(_packages_imported(self._tree) - {"kuhnbot"}):
            for file in (f"{package}.py", f"{package}/__init__.py"):
                if found := [folder / file for folder in folders if (folder / file).is_file()]:
                    raise InputError(
                        f"{self.path} imports {found[0]}, but a run keeps only the one file. "
                        f"Copy what it needs into {self.path}."
                    )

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
        return InputError(f"{self.path}: {function} returned {returned}. It must return {wanted}.")

    def _call(self, name: str, *arguments: object) -> Any:
        function = self._function(name)
        assert function is not None, "Ask `has` first."
        try:
            return function(*arguments)
        except (Exception, SystemExit) as error:
            place = place_of(error, str(self.path))
            raise InputError(f"{place}: {name} raised {describe(error)}") from error

    @cached_property
    def _tree(self) -> ast.Module:
        try:
            return ast.parse(self.source, str(self.path))
        except (SyntaxError, ValueError) as error:
            raise InputError(f"{self.path} is not valid Python: {describe(error)}") from error

    def _load_function(self, name: str) -> Callable[..., Any] | None:
        if name == "extract_features":  # A match needs this one, and must not wait for TensorFlow.
            module = self._run(part_needed_for(name, self._tree), "features")
        else:
            module = self._whole_module
        function: Callable[..., Any] | None = getattr(module, name, None)
        is_kuhnbots = getattr(function, "__module__", "").startswith("kuhnbot.")
        return None if is_kuhnbots else function

    @cached_property
    def _whole_module(self) -> ModuleType:
        return self._run(self._tree, "training")

    def _run(self, tree: ast.Module, purpose: str) -> ModuleType:
        module = ModuleType(f"own_{purpose}_{self.fingerprint}")
        module.__file__ = str(self.path.resolve())
        sys.modules[module.__name__] = module  # A dataclass looks for its module there.
        try:
            exec(compile(tree, str(self.path), "exec", dont_inherit=True), vars(module))
        except (Exception, SystemExit) as error:
            place = place_of(error, str(self.path))
            raise InputError(f"Cannot load {place}: {describe(error)}") from error
        return module


def _kind_of(answer: object) -> str:
    return "None" if answer is None else f"an object of type {type(answer).__name__}"


def _packages_imported(tree: ast.Module) -> set[str]:
    modules = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            modules.append(node.module)
    return {module.partition(".")[0] for module in modules}
