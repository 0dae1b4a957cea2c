"""A SQLite file that one thread writes, so that nobody else ever waits for the disk."""

import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Lock, Thread
from time import monotonic
from typing import Any, NamedTuple, TypeAlias

from kuhnbot.server.storage.database_file import VERSION, begin_upgrade, connect, version_of
from kuhnbot.support.errors import InputError, KuhnbotError, reason

_SECONDS_BETWEEN_ATTEMPTS = 1.0
# These may pass with time. Any other error would come again at each attempt.
_DISK_AND_LOCK_ERRORS = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_NOMEM,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_READONLY,
)

Statement: TypeAlias = tuple[str, Sequence[Sequence[object]]]
"""A statement is SQL, and the rows of values to run it with."""


class _Job(NamedTuple):
    statements: Sequence[Statement]
    is_a_match: bool
    stored: Future[bool]


class Database:
    """A database that is in memory if it has no `path`.

    A write that the disk refuses is reported, kept and tried again.
    """

    def __init__(self, path: Path | None, warn: Callable[[str], None]) -> None:
        self.name, self._warn = str(path or "the database"), warn
        self._path = path
        self._lock = Lock()
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._unwritten: list[_Job] = []
        self._matches_not_stored = 0
        self._counting = Lock()
        self._reported_errors: set[str] = set()
        self._failed_at: float | None = None
        try:
            self._connection = connect(path)
        except (sqlite3.Error, OSError, UnicodeError) as error:
            raise InputError(f"Cannot open {path} as a database: {reason(error)}.") from None
        self._writer = Thread(target=self._write_all, name="database", daemon=True)
        self._copier = self._connection
        self._copying = self._lock
        self._file: os.stat_result | None = None
        self.is_file_gone = False

    @contextmanager
    def opening(self) -> Iterator[None]:
        """Read the database in this block. If that fails, the file is left as it was."""
        path, copy, news = self._path, None, ""
        try:
            if path and version_of(self._connection) < VERSION:
                copy, news = begin_upgrade(self._connection, path)
            yield
            self._connection.commit()
        except BaseException as error:
            # Ctrl-C can come just after the commit, and the copy must then stay.
            if copy and self._connection.in_transaction:
                copy.unlink()
            self._connection.close()
            if isinstance(error, sqlite3.Error):
                raise InputError(f"Cannot upgrade {path}: {reason(error)}.") from None
            raise
        if news:
            self._warn(news)
        if path:
            # With a connection of its own, a long copy does not hold up the writer. It is opened
            # now, so that it still has the data if someone deletes the file.
            self._copier = sqlite3.connect(path.absolute(), check_same_thread=False)
            self._copier.execute("SELECT count(*) FROM sqlite_master").fetchall()
            self._copying, self._file = Lock(), path.stat()
        self._writer.start()

    @property
    def is_failing(self) -> bool:
        return self._failed_at is not None

    @property
    def lacks_something(self) -> bool:
        """True while writing fails, and for good once a write has had to be left out."""
        return self.is_failing or bool(self._reported_errors)

    def read(self, query: str, *values: object) -> list[Any]:
        try:
            with self._lock:
                return self._connection.execute(query, values).fetchall()
        except (sqlite3.Error, UnicodeError) as error:
            raise InputError(f"Cannot read {self.name}: {reason(error)}.") from None

    def write(self, *statements: Statement, is_a_match: bool = False) -> Future[bool]:
        """Queue statements to run as one transaction. The future tells whether they are stored.

        With no statements, it tells whether no earlier write is still waiting for the disk.
        """
        stored: Future[bool] = Future()
        stored.set_running_or_notify_cancel()  # Giving up the wait must not call the write off.
        with self._counting:
            self._matches_not_stored += is_a_match
        self._jobs.put(_Job(statements, is_a_match, stored))
        return stored

    def flush(self) -> None:
        """Wait until all that was written would outlast a power cut."""
        if not self.write().result():
            raise KuhnbotError(f"Cannot go on without writing to {self.name}.")

    def copy_to(self, copy: Path) -> None:
        """Write all that is stored so far to a new file, while the matches go on."""
        if not self.write().result():
            raise KuhnbotError(f"The latest results could not be written to {self.name} yet.")
        try:
            with self._copying:
                self._copier.execute("VACUUM INTO ?", [str(copy)])
        except sqlite3.Error as error:
            raise KuhnbotError(f"Cannot copy {self.name}: {reason(error)}.") from None

    def stop_copying(self) -> None:
        """Break off any copy that is being made. No more can be made after this."""
        if self._copier is not self._connection:
            with suppress(sqlite3.Error):  # It may be closed already.
                self._copier.interrupt()
            with self._copying:
                self._copier.close()

    def close(self) -> int:
        """Write what is left, and return the number of matches that could not be stored."""
        self.stop_copying()
        self._jobs.put(None)
        self._writer.join(timeout=5)
        return self._matches_not_stored

    def _write_all(self) -> None:
        while (jobs := self._gather()) is not None:
            self._unwritten += [job for job in jobs if job.statements]
            if self._failed_at is None or monotonic() > self._failed_at + _SECONDS_BETWEEN_ATTEMPTS:
                self._write_unwritten()
            if not jobs or any(job.statements and not job.is_a_match for job in jobs):
                self._make_the_file_whole()
            for job in jobs:
                _answer(job, not self._unwritten)
            self._check_the_file_is_there()
        self._write_unwritten()
        if not all(job.is_a_match for job in self._unwritten):
            self._warn(
                f"The latest changes to teams or contests could not be written to {self.name}."
            )
        with self._lock, suppress(sqlite3.Error):
            self._connection.close()

    def _make_the_file_whole(self) -> None:
        """Move the latest writes out of the -wal file, because people copy only the main file."""
        with self._lock, suppress(sqlite3.Error):
            self._connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def _gather(self) -> list[_Job] | None:
        """Take all that is queued, for one transaction. None means that it is time to close."""
        jobs: list[_Job] = []
        with suppress(Empty):
            while job := self._jobs.get(block=not jobs, timeout=_SECONDS_BETWEEN_ATTEMPTS):
                jobs.append(job)
            self._jobs.put(None)
            return jobs or None
        return jobs

    def _write_unwritten(self) -> None:
        """Write all jobs at once. If one can never succeed, write them one by one, without it."""
        at_once = len(self._unwritten)
        while jobs := self._unwritten[:at_once]:
            try:
                self._commit(jobs)
            except Exception as error:
                if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DISK_AND_LOCK_ERRORS:
                    self._note_failure(error)
                    return
                if len(jobs) > 1:
                    at_once = 1
                    continue
                self._leave_out(jobs[0], error)
            del self._unwritten[:at_once]
        if self._failed_at is not None:
            self._warn(f"Writing to {self.name} works again, and has caught up.")
            self._failed_at = None

    def _commit(self, jobs: Sequence[_Job]) -> None:
        with self._lock, self._connection:
            for job in jobs:
                for statement in job.statements:
                    self._connection.executemany(*statement)
        with self._counting:
            self._matches_not_stored -= sum(job.is_a_match for job in jobs)
        for job in jobs:
            _answer(job, True)

    def _note_failure(self, error: Exception) -> None:
        if self._failed_at is None:
            self._warn(f"Cannot write to {self.name}: {reason(error)}. Play waits until it can.")
        self._failed_at = monotonic()

    def _leave_out(self, job: _Job, error: Exception) -> None:
        if reason(error) not in self._reported_errors:
            self._reported_errors.add(reason(error))
            what = "a match" if job.is_a_match else "a change"
            self._warn(f"{self.name} refuses {what}: {reason(error)}. Playing on without it.")
        _answer(job, False)

    def _check_the_file_is_there(self) -> None:
        """Outside Windows, a file can be deleted while it is open, and writing to it goes on."""
        if not (self._path and self._file) or self.is_file_gone:
            return
        with suppress(OSError):
            if os.path.samestat(self._file, self._path.stat()):
                return
        self.is_file_gone = True
        self._warn(
            f"{self.name} has been deleted, moved or replaced. Download a copy from the teacher's "
            "pages before you stop the server, or the results may be lost."
        )


def _answer(job: _Job, is_stored: bool) -> None:
    """Tell the job's future, unless it was told before that the job is not stored yet."""
    if not job.stored.done():
        job.stored.set_result(is_stored)
