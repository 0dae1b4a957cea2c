"""Pass on what a bot prints, so that a paused terminal never holds up the bot.

Ctrl-S pauses a terminal, and on Windows so does selecting text. A program that prints then waits.
"""

import os
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread

from kuhnbot.support.files import KIB, MIB

_MOST_WAITING_BYTES = 16 * MIB
_SECONDS_FOR_THE_LAST_PRINTS = 1.0


class Relay:
    """Reads a pipe on one thread, and writes its bytes to standard error on another."""

    def __init__(self, pipe: int) -> None:
        self._pieces: SimpleQueue[bytes] = SimpleQueue()
        self._bytes_queued = self._bytes_written = 0
        self._writer = Thread(target=self._write, daemon=True)
        self._writer.start()
        Thread(target=self._read, args=[pipe], daemon=True).start()

    def finish(self) -> None:
        """Wait a moment for the last prints of a process that has ended."""
        self._writer.join(_SECONDS_FOR_THE_LAST_PRINTS)

    def _read(self, pipe: int) -> None:
        with suppress(OSError):
            while piece := os.read(pipe, 64 * KIB):
                # It is better to lose prints than to fill the memory or to lose a move.
                if self._bytes_queued - self._bytes_written < _MOST_WAITING_BYTES:
                    self._bytes_queued += len(piece)
                    self._pieces.put(piece)
        os.close(pipe)
        self._pieces.put(b"")

    def _write(self) -> None:
        # This file is our own, because Python cannot exit while a thread is blocked in sys.stderr.
        # Unlike os.write, it also shows UTF-8 correctly in a console of Windows.
        with suppress(OSError), open(2, "wb", closefd=False) as standard_error:
            while piece := self._pieces.get():
                standard_error.write(piece)
                standard_error.flush()
                self._bytes_written += len(piece)
