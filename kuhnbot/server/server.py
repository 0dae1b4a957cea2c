"""Run a server on a background thread, for `kuhnbot serve` and for practice alike."""

import asyncio
import os
import socket
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from threading import Thread
from typing import Any, NamedTuple, Self, TypeVar

import grpc

from kuhnbot.protocol.address import Address
from kuhnbot.server.contests.rankings import Rankings
from kuhnbot.server.contests.skill_keeper import SkillKeeper
from kuhnbot.server.events import Emit, Emitter
from kuhnbot.server.lobby import Lobby
from kuhnbot.server.play.bots import BotPool
from kuhnbot.server.play.referee import Referee
from kuhnbot.server.service import Service
from kuhnbot.server.settings import ServerSettings
from kuhnbot.server.storage.store import Store
from kuhnbot.server.tasks import Tasks
from kuhnbot.server.teams.accounts import Accounts
from kuhnbot.server.teams.registrar import Registrar
from kuhnbot.server.teams.roster import choose_column, gather_teams
from kuhnbot.server.teams.sheet import LARGEST_FILE, read_sheet
from kuhnbot.server.teams.tokens_file import ListedPlayer, read_tokens
from kuhnbot.support.errors import InputError, KuhnbotError, reason
from kuhnbot.support.files import read_bytes

_MOST_PENDING_CALLS = 50_000
_Answer = TypeVar("_Answer")


class ServerFiles(NamedTuple):
    """The files that a server uses. With none, it keeps everything in memory."""

    database: Path | None = None
    tokens: Path | None = None
    roster: Path | None = None
    team_column: str | None = None
    """The title of the roster's column that names the teams, if the teacher gave it."""


class Server:
    """A server opens its files at once, and listens while its `with` block runs.

    It has at least `players` teams before the roster adds its own. `receive` is given each event,
    on the server's threads.
    """

    address: Address

    def __init__(
        self,
        settings: ServerSettings,
        receive: Emit,
        players: int,
        files: ServerFiles = ServerFiles(),  # noqa: B008 (a tuple cannot change)
    ) -> None:
        paths = [
            os.path.realpath(path) for path in (files.database, files.tokens, files.roster) if path
        ]
        if len(set(paths)) < len(paths):
            raise InputError(
                "The database, the tokens file and the roster must be different files."
            )
        listed_players = _players_in(files.tokens) if files.tokens else []
        sheet = None
        if files.roster:
            data = read_bytes(files.roster, LARGEST_FILE)
            sheet = read_sheet(str(files.roster), data, files.team_column)
            # This is checked before the database is opened, so that a mistake stores nothing.
            if not (files.database and files.database.exists()):
                gather_teams(sheet, choose_column(sheet, files.team_column, []), [])
        self.settings, self._tasks = settings, Tasks()
        self._listening: Future[int] = Future()
        self._thread = Thread(target=lambda: asyncio.run(self._serve()), name="server", daemon=True)
        with ExitStack() as stack:
            if files.database:
                _claim(files.database, stack)
            emit = stack.enter_context(closing(Emitter(receive))).emit
            replays = settings.limits.replays_in_memory if settings.has_pages else 0
            self.store = store = stack.enter_context(closing(Store(files.database, emit, replays)))
            self.accounts = accounts = Accounts(store.players.values())
            self._bots = stack.enter_context(closing(BotPool(settings, emit)))
            self.referee = referee = Referee(settings, accounts, store, self._bots, emit)
            self.roster = None
            if sheet:
                column = choose_column(sheet, files.team_column, accounts.teams)
                self.roster = gather_teams(sheet, column, accounts.teams)
            self.registrar = Registrar(settings, accounts, store, emit)
            self.registrar.import_players(listed_players)
            accounts.add_test_players(until=players)
            if self.roster:
                self.registrar.import_file(self.roster)
            store.save_players(accounts.teams)
            store.database.flush()  # No token is handed out before it is safe on the disk.
            self.token_list = None
            if sheet and files.database:
                self.token_list = self.registrar.export_tokens(files.database, sheet.delimiter)
            self._skills = stack.enter_context(closing(SkillKeeper(store, emit)))
            self.rankings = rankings = Rankings(store, self._skills)
            self.lobby = Lobby(settings, store, referee, self._bots, rankings, self._tasks, emit)
            self.service = Service(
                settings, self.lobby, accounts, self.registrar, referee.clock, referee.pacer
            )
            self.contest_id: str | None = None
            if plan := settings.contest:
                self.contest_id = self.lobby.contest_for(plan).id
            store.database.flush()
            self._resources = stack.pop_all()

    def __enter__(self) -> Self:
        with self._resources as stack:
            self._thread.start()
            self.address = Address(self.settings.host, self._listening.result())
            self._resources = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        with self._resources:
            self._loop.call_soon_threadsafe(self._stop.set)
            self._bots.close()  # A match may be waiting for one of them.
            self._skills.close()  # The end of a league may be waiting for them.
            self._thread.join(timeout=2)

    def run(self, work: Coroutine[Any, Any, _Answer]) -> _Answer:
        """Run a coroutine on the event loop. Other threads change the server only in this way."""
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(timeout=30)

    async def _serve(self) -> None:
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        options = {
            "grpc.so_reuseport": 0,  # Otherwise two servers share a port without a word.
            "grpc.max_receive_message_length": self.settings.limits.message_bytes,
            "grpc.max_concurrent_streams": self.settings.limits.calls_per_connection,
            # Beyond these, gRPC cancels new calls at random, and not just those of a flood.
            "grpc.server.max_pending_requests": _MOST_PENDING_CALLS,
            "grpc.server.max_pending_requests_hard_limit": _MOST_PENDING_CALLS,
            "grpc.server_max_unrequested_time_in_server": 600,  # Seconds, and not the usual 30.
            # A link that dies without a word is noticed within the sum of these two times.
            "grpc.keepalive_time_ms": 10_000,
            "grpc.keepalive_timeout_ms": 10_000,
            "grpc.http2.ping_timeout_ms": 10_000,  # Newer versions heed this one instead.
            "grpc.http2.max_pings_without_data": 0,
            # In a contest, kuhnbot's client watches the link in the same way.
            "grpc.http2.min_ping_interval_without_data_ms": 2000,
            "grpc.keepalive_permit_without_calls": 1,
        }
        server = grpc.aio.server(handlers=self.service.handlers(), options=list(options.items()))
        address = Address(self.settings.host, self.settings.port)
        try:
            bound_socket(address).close()  # gRPC does not say why a port cannot be bound.
            port = server.add_insecure_port(str(address))
            await server.start()
        except Exception as error:
            failure = f"Cannot listen on {address}: {reason(error)}. Try another --port or --host."
            self._listening.set_exception(KuhnbotError(failure))
            return
        self.lobby.advance_contests()
        self._listening.set_result(port)
        await self._stop.wait()
        self._tasks.stop()
        await server.stop(grace=None)
        # gRPC prints a traceback for each call that asyncio has to cancel.
        if ending := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(ending, timeout=0.5)


def _players_in(tokens_file: Path) -> list[ListedPlayer]:
    if not tokens_file.exists():
        raise InputError(f"There is no {tokens_file} to import. To keep new tokens, give --db.")
    return read_tokens(tokens_file)


def _claim(path: Path, stack: ExitStack) -> None:
    """Lock a file for this server. The system frees the lock however the process ends."""
    from filelock import FileLock, Timeout  # Practice has no files, and should start quickly.

    target = Path(os.path.realpath(path))
    with suppress(OSError):  # Where no lock can be made, no server can replace the file either.
        try:
            stack.enter_context(FileLock(target.with_name(f".{target.name}.lock"), timeout=0))
        except Timeout:
            raise InputError(f"Another server is using {path}. Stop that one first.") from None


def bound_socket(address: Address) -> socket.socket:
    """A listening socket. On `::` it takes IPv4 as well as IPv6, as gRPC does."""
    family, *_, target = socket.getaddrinfo(*address, type=socket.SOCK_STREAM)[0]
    takes_both = target[0] == "::" and socket.has_dualstack_ipv6()
    try:
        return socket.create_server(target, family=family, dualstack_ipv6=takes_both)
    except OSError as error:
        raise OSError(reason(error).partition(" (while")[0]) from error
