"""Find, check and back up the reader's file.

The file is a LiteRT model followed by a *label*, which is one line of JSON that LiteRT ignores. The
label holds a checksum, because a damaged model can crash the interpreter, or load and then misread.
"""

import json
import shutil
from hashlib import sha256
from itertools import count
from pathlib import Path

from kuhnbot.data_sets.features import FEATURES_NAME
from kuhnbot.support.errors import InputError, quoted
from kuhnbot.support.files import MODEL_DIR, StrPath, check_version, read_bytes
from kuhnbot.support.json_values import parse_json

FORMAT = "kuhnbot-reader"
VERSION = 1
_LONGEST_LABEL = 4096
_OTHER_MODEL_SUFFIXES = (".keras", ".h5", ".hdf5", ".pb", ".py")
READER_NAME = "card_reader.tflite"
SHIPPED_READER = Path(__file__).parent / "shipped" / READER_NAME


def find_reader(choice: StrPath | None = None) -> Path:
    """Return the reader's file for `choice`, which is "shipped", a file or a folder.

    With no choice, it is the user's own reader if there is one, and otherwise the shipped one.
    """
    if choice is None:
        own = MODEL_DIR / READER_NAME
        return own if own.exists() else SHIPPED_READER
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


def keep_copy(path: Path) -> Path | None:
    """Copy a reader and its Keras model to a new folder, so that no later run can lose them.

    Return that folder, or None if there was nothing to copy.
    """
    files = [file for file in (path, path.with_suffix(".keras")) if file.exists()]
    if not files:
        return None
    folders = (path.parent / f"previous-{number}" for number in count(1))
    kept = next(folder for folder in folders if not folder.exists())
    kept.mkdir()
    for file in files:
        shutil.copy2(file, kept)
    return kept


def sealed(model: bytes) -> bytes:
    """Add the label to a LiteRT model, which makes it the content of a reader's file."""
    label = {
        "format": FORMAT,
        "version": VERSION,
        "features": FEATURES_NAME,
        "sha256": sha256(model).hexdigest(),
    }
    return model + b"\n" + json.dumps(label).encode()


def read_model(path: Path) -> bytes:
    """Return the LiteRT model in a reader's file, if it is whole and was made for our features."""
    advice = "Run 'kuhnbot train' again, or use '--model shipped'."
    model, _, last_line = read_bytes(path).rpartition(b"\n")
    try:
        label = parse_json(last_line[:_LONGEST_LABEL].decode(errors="replace"), path).value
    except InputError:
        label = None
    if not isinstance(label, dict) or label.get("format") != FORMAT:
        raise InputError(f"{path} is damaged, or is not a kuhnbot card reader. {advice}")
    check_version(path, label.get("version"), VERSION)
    if label.get("features") != FEATURES_NAME:
        features = quoted(label.get("features"))
        raise InputError(f"{path} was made for other features ({features}). {advice}")
    if label.get("sha256") != sha256(model).hexdigest():
        raise InputError(f"{path} is damaged: its checksum is wrong. {advice}")
    return model
