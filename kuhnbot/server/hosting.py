"""A server with its files: the database, the tokens file and the roster."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from kuhnbot.server.results import Announce
from kuhnbot.server.server import Server
from kuhnbot.server.settings import ServerSettings
from kuhnbot.server.storage.store import Store
from kuhnbot.server.teams.accounts import Accounts
from kuhnbot.server.teams.roster import Roster
from kuhnbot.support.errors import InputError


class ServerFiles(NamedTuple):
    database: Path | None = None
    tokens: Path | None = None
    roster: Path | None = None


@contextmanager
def open_server(
    settings: ServerSettings, files: ServerFiles, players: int, announce: Announce, has_pages: bool
) -> Iterator[Server]:
    """It is not listening yet. It has at least `players` teams before the roster adds its own."""
    paths = [os.path.realpath(path) for path in files if path]
    if len(set(paths)) < len(paths):
        raise InputError("The database, the tokens file and the roster must be different files.")
    roster = Roster.read(files.roster) if files.roster else None
    with ExitStack() as stack:
        for path in filter(None, (files.database, files.tokens)):
            _claim(path, stack)
        replays = settings.limits.replays_in_memory if has_pages else 0
        store = stack.enter_context(closing(Store(files.database, announce, replays)))
        accounts = Accounts(players, files.tokens, store.players.values())
        yield Server(settings, accounts, announce, store, roster)


def _claim(path: Path, stack: ExitStack) -> None:
    """The system frees the lock when the process ends, however it ends."""
    target = Path(os.path.realpath(path))
    with suppress(OSError):  # Where no lock can be made, no server can replace the file either.
        try:
            stack.enter_context(FileLock(target.with_name(f".{target.name}.lock"), timeout=0))
        except Timeout:
            raise InputError(f"Another server is using {path}. Stop that one first.") from None
