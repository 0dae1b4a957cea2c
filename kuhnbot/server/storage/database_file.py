"""Open the database's file, or make a new one. A foreign or damaged file is refused untouched."""

import sqlite3
from contextlib import closing
from itertools import count
from pathlib import Path

from kuhnbot.support.errors import InputError, shortened
from kuhnbot.support.files import check_version, replacing

VERSION = 2
_SCHEMA = Path(__file__).with_name("schema.sql")
_MIGRATION = Path(__file__).with_name("from_version_1.sql")
_APPLICATION_ID = int.from_bytes(b"kuhn")
# In SQLite's header, this byte is 1 in a file that has never been used with a -wal file.
_JOURNAL_MODE_BYTE = 18


def connect(path: Path | None) -> sqlite3.Connection:
    """Open and check a database. With no `path`, it is in memory."""
    if path and not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)  # It holds the tokens.
    is_checked = path is None or _check_beside_its_wal(path)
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
        elif owner != _APPLICATION_ID:
            raise InputError(f"{path} is another program's database. Name a new file.")
        else:
            check_version(target, version, VERSION)
            if not is_checked and (damage := _damage_in(connection)):
                raise InputError(f"{path} is damaged: {damage}. Restore it from a copy.")
        # With FULL, a commit is on the disk before anyone is told of it.
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")
    except BaseException:
        connection.close()
        raise
    return connection


def needs_upgrade(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("PRAGMA user_version").fetchone()[0] < VERSION)


def begin_upgrade(connection: sqlite3.Connection, path: Path) -> Path:
    """Copy a database of version 1, and upgrade it. Return the copy. The caller must commit."""
    endings = ("" if number == 1 else f"-{number}" for number in count(1))
    copies = (path.with_name(f"{path.stem}-version-1{ending}{path.suffix}") for ending in endings)
    copy = next(copy for copy in copies if not copy.exists())
    with replacing(copy) as draft:
        draft.touch(mode=0o600)
        connection.execute("VACUUM INTO ?", [str(draft)])
        connection.executescript(
            f"BEGIN; {_MIGRATION.read_text('utf-8')} PRAGMA user_version = {VERSION};"
        )
    return copy


def _check_beside_its_wal(path: Path) -> bool:
    """Check a database that a server did not close. Returns False if it was closed.

    Such a server leaves its latest writes in a -wal file. If a copy has since taken the database's
    place, that file belongs to another database, and writing it into the copy would ruin the copy.
    """
    wal = Path(f"{path.resolve()}-wal")
    if not (wal.is_file() and wal.stat().st_size and path.stat().st_size):
        return False
    with path.open("rb") as file:
        is_a_downloaded_copy = file.read(_JOURNAL_MODE_BYTE + 1)[_JOURNAL_MODE_BYTE:] == b"\1"
    if not is_a_downloaded_copy:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as reader:
            if not _damage_in(reader):
                return True
    raise InputError(
        f"{path} is damaged, or does not belong with {wal.name}. If you have restored it from a "
        f"copy, move {wal.name} and {path.name}-shm out of its folder, and start again."
    )


def _damage_in(connection: sqlite3.Connection) -> str | None:
    try:
        (verdict,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
    except sqlite3.OperationalError:  # A lock or a failing disk is no damage.
        raise
    except sqlite3.DatabaseError as error:
        verdict = str(error)
    return None if verdict == "ok" else shortened(verdict.splitlines()[-1], 100)
