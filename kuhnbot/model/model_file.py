"""Find, check and write a reader's files.

The `.tflite` file is a LiteRT model followed by a *label*, which is one line of JSON that LiteRT
ignores. The label holds a checksum, because a damaged model can crash the interpreter, or load and
then misread. It also names the features, because a network misreads any others.
"""

import json
import logging
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple, TypeAlias

from kuhnbot.data_sets.features import features_fingerprint
from kuhnbot.model.code_files import CodeFiles, imports_folder
from kuhnbot.model.own_code import OwnCode
from kuhnbot.support.errors import InputError, quoted
from kuhnbot.support.files import (
    MODEL_DIR,
    StrPath,
    check_version,
    read_bytes,
    read_text,
    remove_quietly,
    write_files,
    write_text,
)
from kuhnbot.support.json_values import parse_json

FORMAT = "kuhnbot-reader"
VERSION = 1
READER_NAME = "card_reader.tflite"
KERAS_NAME, CODE_NAME = "card_reader.keras", "card_reader.py"
IMPORTS_NAME = imports_folder(Path(CODE_NAME)).name
FILE_NAMES = (READER_NAME, KERAS_NAME, CODE_NAME, IMPORTS_NAME)
SHIPPED_READER = Path(__file__).parent / "shipped" / READER_NAME
READER_IN_USE = MODEL_DIR / READER_NAME

_LAST_WRITTEN = MODEL_DIR / "last_written.txt"
_LONGEST_LABEL = 4096
_LARGEST_FILE = 2**30
_OTHER_MODEL_SUFFIXES = (".keras", ".h5", ".hdf5", ".pb", ".py")
# Stored readers carry this name for kuhnbot's features, which have this fingerprint when unedited.
_FEATURES_NAMES = {"b601351a60d1c75c": "mask-grey-white-black-1"}
_OWN_FEATURES = "own"

_log = logging.getLogger(__name__)


ReaderFiles: TypeAlias = dict[str, bytes]
"""The content of each of a reader's files, by its path below the reader's folder."""


class StoredModel(NamedTuple):
    """What a reader's `.tflite` file holds, or leads to."""

    litert: bytes
    code: OwnCode | None
    has_own_features: bool


def find_reader(choice: StrPath | None = None) -> Path:
    """Return the reader's file for `choice`, which is "shipped", a file or a folder.

    With no choice, it is the user's own reader if there is one, and otherwise the shipped one.
    """
    if choice is None:
        return READER_IN_USE if READER_IN_USE.exists() else SHIPPED_READER
    if choice == "shipped":
        return SHIPPED_READER
    path = Path(choice)
    if path.is_dir():
        export = path / READER_NAME
    elif path.suffix.lower() in _OTHER_MODEL_SUFFIXES:
        export = path.with_suffix(".tflite")
        if not (path.exists() or export.exists()):
            raise InputError(f"Cannot read {path}: there is no such file.")
    else:
        return path
    if export.is_file() and (export.name == READER_NAME or FORMAT.encode() in read_bytes(export)):
        return export
    raise InputError(
        f"{path} is not a card reader from 'kuhnbot train'. To score a team's own, name the file "
        "with its load_model() and identify(): 'kuhnbot evaluate --model FILE.py[:python=PATH]'."
    )


def is_stored_code(path: Path) -> bool:
    """Say whether this is the copy of a user's file that a reader keeps."""
    return path.name == CODE_NAME and path.with_name(READER_NAME).exists()


def take_into_use(files: ReaderFiles) -> Path | None:
    """Make these files the reader in `models/`.

    Return the folder that keeps a copy of the reader that was there, or None if there was none.
    """
    from kuhnbot.support.run_folders import locked, new_numbered_folder  # No match needs these.

    with locked(MODEL_DIR, wait=True):
        imports = MODEL_DIR / IMPORTS_NAME
        old_paths = [*(MODEL_DIR / name for name in FILE_NAMES), *imports.rglob("*")]
        old_files = {
            path.relative_to(MODEL_DIR).as_posix(): read_bytes(path, _LARGEST_FILE)
            for path in old_paths
            if path.is_file()
        }
        kept = new_numbered_folder("previous") if old_files else None
        try:
            if kept:
                write_files(kept, old_files)
        finally:
            remove_quietly([kept] if kept else [])  # It goes only if it has stayed empty.
        write_files(MODEL_DIR, files)
        remove_quietly({*old_paths, _LAST_WRITTEN} - {MODEL_DIR / name for name in files})
    return kept


def note_last_written(run: Path) -> None:
    """Make `load_model()` return this run in `models/`, until a reader is next taken into use."""
    write_text(_LAST_WRITTEN, f"{run.name}\n")


def last_written() -> Path | None:
    """Return the run that `note_last_written` has noted, if it is still there."""
    if not _LAST_WRITTEN.exists():
        return None
    run = MODEL_DIR / read_text(_LAST_WRITTEN).strip()
    return run if (run / READER_NAME).is_file() else None


def sealed(model: bytes, code: OwnCode | None = None) -> bytes:
    """Add the label to a LiteRT model, which makes it the content of a reader's file."""
    has_own_features = code and code.has("extract_features")
    label = {
        "format": FORMAT,
        "version": VERSION,
        "features": _OWN_FEATURES if has_own_features else _features_name(),
        "code": code and code.files.fingerprint,
        "sha256": sha256(model).hexdigest(),
    }
    return model + b"\n" + json.dumps(label).encode()


def read_model(path: Path) -> StoredModel:
    """Read a reader's file, if it is whole and we can make the features that it was trained on."""
    advice = "Run 'kuhnbot train' again, or use '--model shipped'."
    model, _, last_line = read_bytes(path, _LARGEST_FILE).rpartition(b"\n")
    try:
        label = parse_json(last_line[:_LONGEST_LABEL].decode(errors="replace"), path).value
    except InputError:
        label = None
    if not isinstance(label, dict) or label.get("format") != FORMAT:
        raise InputError(f"{path} is damaged, or is not a kuhnbot card reader. {advice}")
    check_version(path, label.get("version"), VERSION)
    if label.get("sha256") != sha256(model).hexdigest():
        raise InputError(f"{path} is damaged: its checksum is wrong. {advice}")
    code = (
        OwnCode(CodeFiles(path.with_suffix(".py"), is_stored=True)) if label.get("code") else None
    )
    if code and code.files.fingerprint != label["code"]:
        raise InputError(
            f"{code.files.path} was changed after the reader beside it was trained, or a file that "
            "it imports was. Undo the change, or train a new reader with 'kuhnbot train --code'."
        )
    has_own_features = code is not None and label.get("features") == _OWN_FEATURES
    if not has_own_features and label.get("features") != _features_name():
        if path != SHIPPED_READER:
            features = quoted(label.get("features"))
            raise InputError(f"{path} was made for other features ({features}). {advice}")
        # A student who edits kuhnbot's denoising still needs the shipped reader to compare with.
        _log.warning("extract_features was edited after the shipped reader was trained.")
    return StoredModel(model, code, has_own_features)


def _features_name() -> str:
    fingerprint = features_fingerprint()
    return _FEATURES_NAMES.get(fingerprint, f"edited-{fingerprint}")
