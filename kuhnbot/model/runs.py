"""Keep each training in a folder of its own, which is called a *run*.

Its `run.json` says how the reader was made, and how it did on the exam.
"""

import json
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from kuhnbot.model.model_file import FILE_NAMES, READER_NAME, read_model
from kuhnbot.model.recipe import Recipe, TrainingSettings
from kuhnbot.support.errors import InputError
from kuhnbot.support.files import MODEL_DIR, read_text, write_text
from kuhnbot.support.json_values import parse_json
from kuhnbot.support.run_folders import check_replaces_nothing, locked, new_numbered_folder

FORMAT = "kuhnbot-reader-run"
VERSION = 1
RECORD_NAME = "run.json"
CURVES_PLOT, DENOISING_PLOT = "training_curves.png", "denoising.png"

_LIBRARIES = ("keras", "tensorflow", "numpy", "scipy", "PIL", "skimage", "matplotlib")


class RunRecord(NamedTuple):
    """What is needed to repeat a run, and to see whether the result is the same."""

    settings: TrainingSettings
    versions: dict[str, str]
    inputs_sha256: str
    """A hash of the stored training images and of the font files."""
    images_sha256: str
    """A hash of every image that the network saw, stored or fresh."""
    weights_sha256: str

    def save(self, folder: Path, results: dict[str, Any]) -> None:
        settings = asdict(self.settings)
        settings |= settings.pop("recipe")
        # The fonts must be found again from any working folder.
        settings["fonts"] = settings["fonts"] and Path(settings["fonts"]).absolute()
        content = {"format": FORMAT, "version": VERSION, **self._asdict(), "settings": settings}
        write_text(
            folder / RECORD_NAME, json.dumps(content | results, indent=2, default=str) + "\n"
        )

    @staticmethod
    def load(folder: Path) -> "RunRecord":
        """Read a run's record. Its settings then name the run's own copy of the user's code."""
        path = folder / RECORD_NAME
        if not path.is_file():
            raise InputError(f"{folder} is not a run of 'kuhnbot train': it has no {RECORD_NAME}.")
        content = parse_json(read_text(path), path)
        content.check_format(FORMAT, VERSION, "the record of a run of 'kuhnbot train'")
        saved = content["settings"]
        recipe = Recipe(
            saved["width"].whole(1, 256),
            saved["epochs"].whole(1),
            saved["fresh"].whole(0),
            saved["noise"].number(0, 1),
            saved["fresh_noise"].number(0, 1),
            saved["rotation"].number(0, 180),
            Path(saved["fonts"].text()) if saved["fonts"].value else None,
        )
        settings = TrainingSettings(
            recipe,
            saved["training"].whole(1, 10**6),
            saved["validation"].whole(0, 10**6),
            saved["test"].whole(1, 10**6),
            saved["seed"].whole(0),
        )
        if saved["code"].value:
            read_model(folder / READER_NAME)  # This refuses a copy of the code that was edited.
            settings = replace(settings, code=(folder / READER_NAME).with_suffix(".py"))
        return RunRecord(
            settings,
            {name: content["versions"][name].text() for name in ("python", *_LIBRARIES)},
            content["inputs_sha256"].text(),
            content["images_sha256"].text(),
            content["weights_sha256"].text(),
        )


def library_versions() -> dict[str, str]:
    """Return the version of Python, and of each library that can change a trained network."""
    versions = {name: str(import_module(name).__version__) for name in _LIBRARIES}
    return {"python": platform.python_version(), **versions}


def check_unused(folder: Path) -> None:
    """Refuse a folder in which a run would replace a file, or a later run would replace its own."""
    if folder.resolve() == MODEL_DIR.resolve():
        raise InputError(f"{MODEL_DIR} holds the reader in use. Name a folder for this run alone.")
    if (folder / RECORD_NAME).exists():
        raise InputError(f"{folder} already holds a run. Name another folder.")
    check_replaces_nothing(folder, (*FILE_NAMES, CURVES_PLOT, DENOISING_PLOT))


@contextmanager
def new_run_folder(folder: Path | None) -> Iterator[Path]:
    """Hold `folder` for one run, or else a new folder under `models/`."""
    is_new = not (folder and folder.exists())
    folder = folder or new_numbered_folder("reader")
    try:
        with locked(folder):
            check_unused(folder)  # Another run may have used it while TensorFlow was loading.
            yield folder
    finally:
        if is_new:
            with suppress(OSError):
                folder.rmdir()  # This removes it only if the run ended before it wrote anything.
