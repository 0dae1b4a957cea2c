"""Print the library's log on standard error: its news, and with --verbose everything."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import click

from kuhnbot.cli.display.output import note, warn

_log = logging.getLogger("kuhnbot")


class _Lines(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._warned: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage().rstrip()
        if record.levelno == logging.DEBUG:
            note(f"{record.relativeCreated / 1000:8.3f} {text}")
        elif record.levelno == logging.INFO:
            note(text)
        elif text not in self._warned:  # One bot may be opened many times.
            self._warned.add(text)
            warn(text)


@contextmanager
def show_log() -> Iterator[None]:
    """Print the library's log while the block runs."""
    handler = _Lines()
    _log.addHandler(handler)
    _log.propagate = False
    _log.setLevel(_log.level or logging.INFO)
    try:
        yield
    finally:
        _log.removeHandler(handler)
        _log.propagate = True
        _log.setLevel(logging.NOTSET)


verbose = click.option(
    "--verbose",
    is_flag=True,
    expose_value=False,
    callback=lambda context, option, is_on: _log.setLevel(logging.DEBUG) if is_on else None,
    help="Log each message to and from a server or a bot.",
)
