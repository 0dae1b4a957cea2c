"""Keep native libraries off the terminal."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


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
