"""Keep each training in a folder of its own, which is called a *run*.

Its `run.json` says how the reader was made, and how it did on the exam.
"""

from __future__ import annotations

import json
import os
import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module, metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple

from kuhnbot.data_sets.samples import Labelled, rising_noise
from kuhnbot.model import keras_files, run_plots
from kuhnbot.model.fitting import Fitted
from kuhnbot.model.inputs import Inputs
from kuhnbot.model.model_file import CODE_NAME, FILE_NAMES, READER_NAME, read_model, take_into_use
from kuhnbot.model.own_code import own_code_of
from kuhnbot.model.recipe import Recipe, TrainingSettings
from kuhnbot.model.verdict import Examined, examine
from kuhnbot.support.errors import InputError, KuhnbotError
from kuhnbot.support.files import MODEL_DIR, read_text, write_files
from kuhnbot.support.json_values import JsonValue, parse_json
from kuhnbot.support.run_folders import check_replaces_nothing, locked, new_numbered_folder

if TYPE_CHECKING:
    import keras

FORMAT = "kuhnbot-reader-run"
VERSION = 1
RECORD_NAME = "run.json"
CURVES_PLOT, DENOISING_PLOT = "training_curves.png", "denoising.png"

_LIBRARIES = ("keras", "tensorflow", "numpy", "scipy", "PIL", "skimage", "matplotlib")


class RunRecord(NamedTuple):
    """What shows whether a repeated run is the same as the first."""

    versions: dict[str, str]
    inputs_sha256: str
    """A hash of the stored training images and of the font files."""
    images_sha256: str
    """A hash of every image that the network saw, stored or fresh."""
    weights_sha256: str

    def check_inputs(self, inputs: Inputs) -> None:
        if inputs.sha256 != self.inputs_sha256:
            raise InputError(
                "The training images or the fonts differ from those of that run, so it cannot be "
                "repeated. Put back your own images and fonts, and use the versions in its "
                f"{RECORD_NAME}."
            )


class KeptRun(NamedTuple):
    """A finished run."""

    folder: Path
    record: RunRecord
    examined: Examined
    copies: int
    """How many validation and test images were left out, because they were not new."""
    previous: Path | None
    """The folder that keeps the reader which this one has replaced, if there was one."""


def keep_run(
    network: keras.Model,
    folder: Path,
    settings: dict[str, Any],
    on_error: Callable[[InputError], None],
    test: Labelled | None = None,
    copies: int = 0,
) -> KeptRun:
    """Examine a network from `train_model`, keep it in `folder`, and use it if it has passed.

    Nothing is written in `folder` until all is ready, so a run is either whole or absent.
    """
    fitted: Fitted = network.fitted
    reader_files, code = keras_files.files_of(network), own_code_of(network)
    with TemporaryDirectory() as scratch_name:
        scratch = Path(scratch_name)
        write_files(scratch, reader_files)
        examined = examine(scratch, test, on_error)
        run_plots.training_curves(scratch / CURVES_PLOT, fitted.history)
        examples = rising_noise(settings["rotation"], settings["seed"] or 0)
        extract = code.extract_features if code and code.has("extract_features") else None
        run_plots.denoising_sheet(scratch / DENOISING_PLOT, examples, extract)
        plots = {name: (scratch / name).read_bytes() for name in (CURVES_PLOT, DENOISING_PLOT)}
    hashes = fitted.inputs_sha256, fitted.images_sha256, fitted.weights_sha256
    record = RunRecord(_versions(), *hashes)
    content = {
        "format": FORMAT,
        "version": VERSION,
        "settings": settings | _places_of(settings["fonts"], folder),
        **record._asdict(),
        **examined.as_json(),
        "copies": copies,
        "history": fitted.history,
    }
    text = json.dumps(content, indent=2, default=str) + "\n"
    write_files(folder, {**reader_files, **plots, RECORD_NAME: text.encode()})
    try:
        previous = None if examined.failures else take_into_use(reader_files)
    except KuhnbotError as error:
        raise KuhnbotError(f"{error} The new reader is kept in {folder}.") from error
    return KeptRun(folder, record, examined, copies, previous)


def load_run(folder: Path) -> tuple[TrainingSettings, RunRecord]:
    """Read what is needed to repeat a run. The settings name the run's own copy of the code."""
    path = folder / RECORD_NAME
    if not path.is_file():
        raise InputError(f"{folder} is not a run of 'kuhnbot train': it has no {RECORD_NAME}.")
    content = parse_json(read_text(path), path)
    content.check_format(FORMAT, VERSION, "the record of a run of 'kuhnbot train'")
    saved = content["settings"]
    if saved["seed"].value is None:
        raise InputError(f"Your own program made {folder} with train_model. Run that again.")
    recipe = Recipe(
        saved["width"].whole(1, 256),
        saved["epochs"].whole(1),
        saved["fresh"].whole(0),
        saved["noise"].number(0, 1),
        saved["fresh_noise"].number(0, 1),
        saved["rotation"].number(0, 180),
        _fonts_of(saved, folder),
    )
    if saved["code"]:
        read_model(folder / READER_NAME)  # This refuses a copy of the code that was edited.
    settings = TrainingSettings(
        recipe,
        saved["training"].whole(1, 10**6),
        saved["validation"].whole(0, 10**6),
        saved["test"].whole(1, 10**6),
        saved["seed"].whole(0),
        folder / CODE_NAME if saved["code"] else None,
    )
    versions = {name: content["versions"][name].text() for name in ("python", *_LIBRARIES)}
    # Only release 2.0.0 wrote this record without its own version.
    versions["kuhnbot"] = content["versions"].get("kuhnbot", default="2.0.0").text()
    hashes = (content[f"{what}_sha256"].text() for what in ("inputs", "images", "weights"))
    return settings, RunRecord(versions, *hashes)


def _places_of(fonts: Path | None, run: Path) -> dict[str, str]:
    """Say where the fonts are in two ways, because the run may be moved with them or without."""
    if fonts is None:
        return {}
    places = {"fonts": os.path.abspath(fonts)}
    with suppress(ValueError):  # On Windows, no path leads to another drive.
        places["fonts_from_run"] = Path(os.path.relpath(fonts, run)).as_posix()
    return places


def _fonts_of(saved: JsonValue, run: Path) -> Path | None:
    if from_run := saved.get("fonts_from_run"):
        fonts = Path(os.path.normpath(run / from_run.text()))
        if fonts.is_dir():
            return fonts
    return Path(saved["fonts"].text()) if saved["fonts"] else None


def _versions() -> dict[str, str]:
    """Return the version of all that can change a trained network."""
    versions = {name: str(import_module(name).__version__) for name in _LIBRARIES}
    return {"kuhnbot": metadata.version("kuhnbot"), "python": platform.python_version(), **versions}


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
