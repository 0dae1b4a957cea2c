"""Single key presses from a terminal, or lines from a pipe."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from queue import Empty, SimpleQueue
from threading import Thread

from kuhnbot.cli.display.output import is_terminal

_END_KEYS = ("\x04", "\x1a")  # Ctrl-D and Ctrl-Z.
# An arrow sends an escape sequence that ends in a letter, which must not pass for a move.
_KEY = re.compile(r"\x1b(?:\[[0-?]*|O)?.?|.")

if sys.platform == "win32":
    import msvcrt
    import signal

    def _unbuffer_terminal() -> Callable[[], None]:
        return lambda: None

    def _read_keys() -> str:
        key = msvcrt.getwch()
        if key in "\x00\xe0":  # An arrow or a function key, whose code follows.
            return f"\x1b{msvcrt.getwch()}"
        if key == "\x03":  # During this call, Ctrl-C is a key like any other.
            signal.raise_signal(signal.SIGINT)
        return key

else:
    import termios
    import tty

    def _unbuffer_terminal() -> Callable[[], None]:
        saved = termios.tcgetattr(0)
        tty.setcbreak(0, termios.TCSANOW)
        return lambda: termios.tcsetattr(0, termios.TCSADRAIN, saved)

    def _read_keys() -> str:
        return os.read(0, 4096).decode("latin-1")


def _keys() -> Iterator[str]:
    while typed := _read_keys():
        for key in _KEY.findall(typed):
            if key in _END_KEYS:
                return
            yield key


def _lines() -> Iterator[str]:
    # Unbuffered, because Python cannot exit while a thread is blocked on a buffered stream.
    with open(0, "rb", buffering=0, closefd=False) as pipe:
        yield from (line.decode("latin-1") for line in pipe)


class Keyboard:
    """Reads ahead on its own thread, so that a wait for a key can have a time limit."""

    def __init__(self) -> None:
        self._is_interactive = is_interactive = is_terminal(sys.stdin)
        self._has_timed_out = False
        self.close = _unbuffer_terminal() if is_interactive else lambda: None
        self._entries: SimpleQueue[str | None] = SimpleQueue()
        entries = _keys() if is_interactive else _lines()
        self._thread = Thread(target=self._read, args=[entries], daemon=True)

    def next(self, timeout: float | None) -> str | None:
        """A key or a word in lower case, or None at the end. Raises queue.Empty on a timeout."""
        if self._thread.ident is None:  # Not sooner: on Windows, a waiting read stalls imports.
            self._thread.start()
        if self._has_timed_out and self._is_interactive:
            # These keys came too late, and were meant for the last question.
            while not self._entries.empty():
                if self._entries.get() is None:
                    return None
        self._has_timed_out = False
        try:
            return self._entries.get(timeout=timeout)
        except Empty:
            self._has_timed_out = True
            raise

    def _read(self, entries: Iterator[str]) -> None:
        try:
            for entry in filter(str.strip, entries):
                self._entries.put(entry.strip().lower())
        except OSError:
            pass  # A terminal that has gone is the end of input.
        self._entries.put(None)
