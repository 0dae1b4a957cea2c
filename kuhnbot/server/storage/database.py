"""A SQLite file that one thread writes, so that nobody else ever waits for the disk."""

import sqlite3
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Lock, Thread
from time import monotonic
from typing import Any, TypeAlias

from kuhnbot.support.errors import InputError, KuhnbotError, reason
from kuhnbot.support.files import check_version

VERSION = 1
_APPLICATION_ID = int.from_bytes(b"kuhn")
_SCHEMA = Path(__file__).with_name("schema.sql")
_SECONDS_BETWEEN_ATTEMPTS = 1.0

Statement: TypeAlias = tuple[str, Sequence[Sequence[object]]]
"""SQL, and the rows of values to run it with."""


class Database:
    """With no `path` it is in memory. What the disk refuses is reported, kept and tried again."""

    def __init__(self, path: Path | None, warn: Callable[[str], None]) -> None:
        self.name, self._warn = str(path or "the database"), warn
        self._lock = Lock()
        self._jobs: SimpleQueue[tuple[Sequence[Statement], Future[bool]] | None] = SimpleQueue()
        self._unwritten: list[Statement] = []
        self._failed_at: float | None = None
        try:
            self._connection = _connect(path)
        except (sqlite3.Error, OSError, UnicodeError) as error:
            raise InputError(f"Cannot open {path} as a database: {reason(error)}.") from None
        self._writer = Thread(target=self._write_all, name="database", daemon=True)
        self._writer.start()

    @property
    def backlog(self) -> int:
        return len(self._unwritten) + self._jobs.qsize()

    def read(self, query: str, *values: object) -> list[Any]:
        try:
            with self._lock:
                return self._connection.execute(query, values).fetchall()
        except (sqlite3.Error, UnicodeError) as error:
            raise InputError(f"Cannot read {self.name}: {reason(error)}.") from None

    def write(self, *statements: Statement) -> Future[bool]:
        """All or none, and in the order of the calls. The result is whether they are stored yet."""
        stored: Future[bool] = Future()
        stored.set_running_or_notify_cancel()  # Giving up the wait must not call the write off.
        self._jobs.put((statements, stored))
        return stored

    def flush(self) -> None:
        """Wait until all that was written would outlast a power cut."""
        if not self.write().result():
            raise KuhnbotError(f"Cannot go on without writing to {self.name}.")
        self._sync()

    def close(self) -> None:
        self._jobs.put(None)
        self._writer.join(timeout=5)

    def _write_all(self) -> None:
        while (waiting := self._gather()) is not None:
            if self._failed_at is None or monotonic() > self._failed_at + _SECONDS_BETWEEN_ATTEMPTS:
                self._commit()
            for stored in waiting:
                stored.set_result(not self._unwritten)
            if not waiting:
                self._sync()
        self._commit()
        if self._unwritten:
            self._warn(f"The latest changes could not be written to {self.name}, and are lost.")
        with self._lock, suppress(sqlite3.Error):
            self._connection.close()

    def _gather(self) -> list[Future[bool]] | None:
        """Take all that is queued, for one transaction. None means that it is time to close."""
        waiting: list[Future[bool]] = []
        with suppress(Empty):
            while job := self._jobs.get(block=not waiting, timeout=_SECONDS_BETWEEN_ATTEMPTS):
                self._unwritten += job[0]
                waiting.append(job[1])
            self._jobs.put(None)
            return waiting or None
        return waiting

    def _commit(self) -> None:
        if not self._unwritten:
            return
        try:
            with self._lock, self._connection:
                for statement in self._unwritten:
                    self._connection.executemany(*statement)
        except Exception as error:
            if self._failed_at is None:
                self._warn(f"Cannot write to {self.name}: {reason(error)}. Playing on, and trying.")
            self._failed_at = monotonic()
            return
        if self._failed_at is not None:
            self._warn(f"Writing to {self.name} works again, and has caught up.")
        self._unwritten, self._failed_at = [], None

    def _sync(self) -> None:
        """A commit outlasts the process. After this it outlasts the machine, too."""
        with self._lock, suppress(sqlite3.Error):
            self._connection.execute("PRAGMA wal_checkpoint(PASSIVE)")


def _connect(path: Path | None) -> sqlite3.Connection:
    if path and not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)  # It holds the tokens.
    target = path.absolute() if path else ":memory:"
    connection = sqlite3.connect(target, timeout=0.25, check_same_thread=False)
    try:
        owner, version, tables = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if not (owner or version or tables):
            connection.executescript(
                "PRAGMA page_size = 16384; BEGIN;"  # Seven hands to a page, and not just one.
                f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {VERSION};"
                f"{_SCHEMA.read_text('utf-8')} COMMIT;"
            )
        elif owner == _APPLICATION_ID:
            check_version(target, version, VERSION)
        else:
            raise InputError(f"{path} is another program's database. Name a new file.")
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")
    except BaseException:
        connection.close()
        raise
    return connection
