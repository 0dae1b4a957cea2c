"""Keep native libraries off the standard streams, and carry on when those streams fail."""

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
    """Open the null device for each standard stream that was closed when the process started."""
    # A new file gets the lowest free number, so in this order they get 0, 1 and 2.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            stream = open(os.devnull, mode)  # noqa: SIM115 (kept until exit)
            os.set_inheritable(stream.fileno(), True)
            setattr(sys, name, stream)


@contextmanager
def native_messages_hidden() -> Iterator[None]:
    """Hide standard error for a while. No setting stops all of LiteRT's and TensorFlow's notes."""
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
    """Guard a write to `stream`, so that a closed pipe ends the output and not the work.

    A full disk is treated in the same way if the output `is_optional`. Otherwise it is an error.
    """
    started = monotonic()
    try:
        yield
    except (OSError, ValueError) as error:
        _drop(stream)
        if not is_optional and getattr(error, "errno", None) == errno.ENOSPC:
            raise KuhnbotError(f"Cannot write the output: {reason(error)}.") from error
    except KeyboardInterrupt:
        # If this write was blocked, the messages that we print on the way out would block too.
        if monotonic() - started > _SECONDS_UNTIL_BLOCKED:
            with suppress(OSError, ValueError):
                is_one_pipe = os.path.sameopenfile(stream.fileno(), sys.stderr.fileno())
                _drop(stream, sys.stderr if is_one_pipe else stream)
        raise


def _drop(*streams: TextIO) -> None:
    """Point streams at the null device, so that later writes and the flush at exit succeed."""
    with suppress(OSError, ValueError), open(os.devnull, "wb") as nowhere:
        for stream in streams:
            os.dup2(nowhere.fileno(), stream.fileno())
