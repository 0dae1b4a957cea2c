"""Append JSON lines to a new file, without ever letting a disk problem stop a match."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from io import FileIO
from itertools import count
from pathlib import Path
from typing import Any

from kuhnbot.support.errors import reason

_MOST_UNWRITTEN_BYTES = 16 * 2**20


class Journal:
    """A journal creates its file in `folder`, and writes each line to the disk at once.

    If the disk refuses a line, the journal warns once, and tries again when the next line comes.
    """

    def __init__(
        self, folder: Path, header: Mapping[str, Any], warn: Callable[[str], None]
    ) -> None:
        self._folder, self._warn = folder, warn
        self._file: FileIO | None = None
        self._unwritten = bytearray()
        self._has_warned = False
        self._has_dropped = False
        self.path: Path | None = None
        self.write({**header, "started": datetime.now(UTC).isoformat(timespec="seconds")})

    def write(self, entry: Mapping[str, Any]) -> None:
        if len(self._unwritten) < _MOST_UNWRITTEN_BYTES:
            self._unwritten += json.dumps(entry).encode() + b"\n"
        else:
            self._has_dropped = True
        self._flush()

    @property
    def is_complete(self) -> bool:
        """True if every line so far has reached the file."""
        return not self._unwritten and not self._has_dropped

    def close(self) -> None:
        self._flush()
        if self._file:
            with suppress(OSError):
                self._file.close()

    def _flush(self) -> None:
        try:
            self._file = self._file or self._create()
            while self._unwritten:
                # The buffer is emptied first, so that Ctrl-C cannot get a line written twice.
                data, self._unwritten = self._unwritten, bytearray()
                try:
                    written = self._file.write(data)
                    self._unwritten = data[written:]
                except OSError:
                    self._unwritten = data
                    raise
        except OSError as error:
            if not self._has_warned:
                self._has_warned = True
                self._warn(f"Cannot write the log in {self._folder}: {reason(error)}. Playing on.")

    def _create(self) -> FileIO:
        self._folder.mkdir(parents=True, exist_ok=True)
        stamp = f"{datetime.now():%Y%m%d-%H%M%S}"
        for number in count(1):
            path = self._folder / (f"{stamp}.jsonl" if number == 1 else f"{stamp}_{number}.jsonl")
            with suppress(FileExistsError):
                file = FileIO(path, "x")
                self.path = path
                break
        return file
