"""Files are written whole or not at all, and read as people really save them."""

import codecs
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from kuhnbot.support.errors import InputError, KuhnbotError, reason

StrPath: TypeAlias = str | os.PathLike[str]

MODEL_DIR = Path("models")
LOG_DIR = Path("logs")


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` only if the block succeeds."""
    target = Path(path)
    draft = target.parent / f".{target.stem}.{os.getpid()}.draft{target.suffix}"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(target)
    except OSError as error:
        raise KuhnbotError(f"Cannot write {target}: {reason(error)}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def write_text(path: StrPath, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def read_bytes(path: StrPath) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {reason(error)}.") from error


def read_text(path: StrPath) -> str:
    """Read UTF-8 or UTF-16, with or without a byte-order mark, or else Windows-1252."""
    data = read_bytes(path)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    if 0 in data[:2]:
        return data.decode("utf-16-be" if data[0] == 0 else "utf-16-le", errors="replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


def check_version(path: StrPath, found: object, newest: int) -> None:
    """Refuse a file whose format version this release cannot read."""
    if type(found) is not int or found < 1:
        raise InputError(f"{path}: 'version' must be a whole number from 1, not {found!r}.")
    if found > newest:
        raise InputError(
            f"{path} has format version {found}, and this kuhnbot reads up to {newest}. "
            "Upgrade kuhnbot."
        )
