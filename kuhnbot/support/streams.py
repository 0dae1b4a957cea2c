"""The standard streams: keep native libraries off them, and go on when they fail."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from typing import TextIO

from kuhnbot.support.errors import KuhnbotError, reason

_SECONDS_UNTIL_BLOCKED = 0.1


def open_missing_streams() -> None:
    """A standard stream may be closed from the start. In this order, each gets its own number."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, stream := open(os.devnull, mode))  # noqa: SIM115 (kept until exit)
            os.set_inheritable(stream.fileno(), True)


@contextmanager
def native_messages_hidden() -> Iterator[None]:
    """LiteRT and TensorFlow chatter on standard error, and have no setting that stops it all."""
    try:
        saved = os.dup(2)
    except OSError:  # There is no standard error to protect.
        yield
        return
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


@contextmanager
def dropped_on_failure(stream: TextIO, is_optional: bool = True) -> Iterator[None]:
    """Write inside this. A closed pipe then ends the output, and not the work.

    So does a full disk, if the output `is_optional`.
    """
    started = monotonic()
    try:
        yield
    except (OSError, ValueError) as error:
        _drop(stream)
        if not is_optional and getattr(error, "errno", None) == errno.ENOSPC:
            raise KuhnbotError(f"Cannot write the output: {reason(error)}.") from error
    except KeyboardInterrupt:
        if monotonic() - started > _SECONDS_UNTIL_BLOCKED:  # The last words would block too.
            with suppress(OSError, ValueError):
                is_one_pipe = os.path.sameopenfile(stream.fileno(), sys.stderr.fileno())
                _drop(stream, sys.stderr if is_one_pipe else stream)
        raise


def _drop(*streams: TextIO) -> None:
    """Later writes, and Python's flush at exit, then succeed quietly."""
    with suppress(OSError, ValueError), open(os.devnull, "wb") as nowhere:
        for stream in streams:
            os.dup2(nowhere.fileno(), stream.fileno())
