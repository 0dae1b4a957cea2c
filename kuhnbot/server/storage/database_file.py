"""Open the database's file, or make a new one. A foreign or damaged file is refused untouched."""

import os
import sqlite3
from contextlib import closing
from itertools import count
from pathlib import Path, PurePath

from kuhnbot.server.storage.from_version_2 import make_students
from kuhnbot.support.errors import InputError, quoted, shortened
from kuhnbot.support.files import check_version, replacing

VERSION = 3
_SCHEMA = Path(__file__).with_name("schema.sql")
_APPLICATION_ID = int.from_bytes(b"kuhn")
# In SQLite's header, this byte is 1 in a file that has never been used with a -wal file.
_JOURNAL_MODE_BYTE = 18


def connect(path: Path | None) -> sqlite3.Connection:
    """Open and check a database. With no `path`, it is in memory."""
    if path and not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)  # It holds the tokens.
    if path:
        _require_write_access(path)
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
        # A commit must be on the disk before anyone is told of it. macOS needs fullfsync for that.
        connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
        )
    except BaseException:
        connection.close()
        raise
    return connection


def version_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def begin_upgrade(connection: sqlite3.Connection, path: Path) -> tuple[Path, str]:
    """Copy an older database, and upgrade it. The caller must commit.

    Return the copy, and what to tell the teacher.
    """
    old = version_of(connection)
    endings = (f"-version-{old}" + ("" if number == 1 else f"-{number}") for number in count(1))
    copies = (path.with_name(f"{path.stem}{ending}{path.suffix}") for ending in endings)
    copy = next(copy for copy in copies if not copy.exists())
    steps = (_SCHEMA.with_name(f"from_version_{version}.sql") for version in range(old, VERSION))
    script = "".join(step.read_text("utf-8") for step in steps)
    with replacing(copy) as draft:
        draft.touch(mode=0o600)
        connection.execute("VACUUM INTO ?", [str(draft)])
        connection.executescript(f"BEGIN; {script} PRAGMA user_version = {VERSION};")
        try:
            smaller_teams = make_students(connection)
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            damage = "its roster makes no sense"
            raise InputError(f"{path} is damaged: {damage}. Restore it from a copy.") from None
    news = f"{path} has been upgraded. An older kuhnbot can open the copy {copy}."
    if smaller_teams:
        news += (
            "\nSome students were in two teams. Each stays in the one that is playing, or else in "
            f"the newer, and has left one of these: {', '.join(map(quoted, smaller_teams))}. "
            "Upload the roster to check that."
        )
    return copy, news


def read_only_uri(path: PurePath) -> str:
    """SQLite refuses a host in a URI, so a network drive's host must be part of the path."""
    place = path.as_uri().removeprefix("file://")
    return f"file://{place if place.startswith('/') else f'//{place}'}?mode=ro"


def _require_write_access(path: Path) -> None:
    if not os.access(path, os.W_OK):
        raise InputError(f"{path} is read-only. Allow writing to it, or serve a copy of it.")
    # SQLite gives these files the mode that the database had when they were made.
    for ending in ("-wal", "-shm"):
        side_file = Path(f"{path.resolve()}{ending}")
        if side_file.exists() and not os.access(side_file, os.W_OK):
            side_file.chmod(path.stat().st_mode)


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
        with closing(sqlite3.connect(read_only_uri(path.resolve()), uri=True)) as reader:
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
