"""Run a server on a background thread, for `kuhnbot serve` and for practice alike."""

import asyncio
import socket
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import ExitStack, closing
from threading import Thread
from typing import Any, Self, TypeVar

import grpc

from kuhnbot.protocol.address import Address
from kuhnbot.server.lobby import Lobby
from kuhnbot.server.play.referee import Referee
from kuhnbot.server.results import Announce
from kuhnbot.server.service import Service
from kuhnbot.server.settings import ServerSettings
from kuhnbot.server.storage.store import Store
from kuhnbot.server.teams.accounts import Accounts
from kuhnbot.server.teams.registrar import Registrar
from kuhnbot.server.teams.roster import Roster
from kuhnbot.support.errors import KuhnbotError, reason

_MOST_PENDING_CALLS = 50_000
_Answer = TypeVar("_Answer")


class Server:
    """Listens while its `with` block runs. `announce` is called on the server's threads."""

    address: Address

    def __init__(
        self,
        settings: ServerSettings,
        accounts: Accounts,
        announce: Announce = lambda news: None,
        store: Store | None = None,
        roster: Roster | None = None,
    ) -> None:
        self.settings, self.accounts = settings, accounts
        self._listening: Future[int] = Future()
        self._thread = Thread(target=lambda: asyncio.run(self._serve()), name="server", daemon=True)
        with ExitStack() as stack:
            self.store = store or stack.enter_context(closing(Store(None, announce)))
            self.referee = Referee(settings, accounts, self.store, announce)
            stack.callback(self.referee.close)
            stack.callback(self.referee.bots.close)
            self.registrar = Registrar(accounts, self.referee, roster)
            self.lobby = Lobby(self.referee)
            self.service = Service(self.lobby, accounts, self.referee, self.registrar)
            self.tournament_id: str | None = None
            if plan := settings.tournament:
                self.tournament_id = self.lobby.contest_for(plan).id
                self.store.database.write_now()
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
            self.referee.bots.close()  # A match may be waiting for one of them.
            self._thread.join(timeout=2)

    def run(self, work: Coroutine[Any, Any, _Answer]) -> _Answer:
        """How another thread changes anything here."""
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
            "grpc.keepalive_time_ms": 60_000,
        }
        server = grpc.aio.server(handlers=[self.service.handler()], options=list(options.items()))
        address = Address(self.settings.host, self.settings.port)
        try:
            bound_socket(address).close()  # gRPC does not say why a port cannot be bound.
            port = server.add_insecure_port(str(address))
            await server.start()
        except Exception as error:
            failure = f"Cannot listen on {address}: {reason(error)}. Try another --port or --host."
            self._listening.set_exception(KuhnbotError(failure))
            return
        self.lobby.resume_contests()
        self._listening.set_result(port)
        await self._stop.wait()
        self.referee.stop()
        await server.stop(grace=None)
        # gRPC prints a traceback for each call that asyncio has to cancel.
        if ending := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(ending, timeout=0.5)


def bound_socket(address: Address) -> socket.socket:
    family, *_, target = socket.getaddrinfo(*address, type=socket.SOCK_STREAM)[0]
    try:
        return socket.create_server(target, family=family)
    except OSError as error:
        raise OSError(reason(error).partition(" (while")[0]) from error
