"""Run a server on a background thread, for `kuhnbot serve` and for practice alike."""

import asyncio
import socket
from concurrent.futures import Future
from threading import Thread
from typing import Self

import grpc

from kuhnbot.protocol.address import Address
from kuhnbot.server.accounts import Accounts
from kuhnbot.server.lobby import Lobby
from kuhnbot.server.referee import Announce, Referee
from kuhnbot.server.service import Service
from kuhnbot.server.settings import ServerSettings
from kuhnbot.support.errors import KuhnbotError, reason

_MOST_PENDING_CALLS = 50_000


class Server:
    """Listens while its `with` block runs. `announce` is called on the server's threads."""

    address: Address

    def __init__(
        self, settings: ServerSettings, accounts: Accounts, announce: Announce = lambda news: None
    ) -> None:
        self._settings, self.accounts = settings, accounts
        self._referee = Referee(settings, announce)
        lobby = Lobby(settings, self._referee)
        self.tournament_id = lobby.tournament_id
        self._service = Service(lobby, accounts, settings)
        self._listening: Future[int] = Future()
        self._thread = Thread(target=lambda: asyncio.run(self._serve()), name="server", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        self.address = Address(self._settings.host, self._listening.result())
        return self

    def __exit__(self, *exception: object) -> None:
        self._loop.call_soon_threadsafe(self._stop.set)
        self._referee.bots.close()
        self._thread.join(timeout=2)

    async def _serve(self) -> None:
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        options = {
            "grpc.so_reuseport": 0,  # Otherwise two servers share a port without a word.
            "grpc.max_receive_message_length": self._settings.limits.message_bytes,
            "grpc.max_concurrent_streams": self._settings.limits.calls_per_connection,
            # Beyond these, gRPC cancels new calls at random, and not just those of a flood.
            "grpc.server.max_pending_requests": _MOST_PENDING_CALLS,
            "grpc.server.max_pending_requests_hard_limit": _MOST_PENDING_CALLS,
            "grpc.keepalive_time_ms": 60_000,
        }
        server = grpc.aio.server(handlers=[self._service.handler()], options=list(options.items()))
        address = Address(self._settings.host, self._settings.port)
        try:
            _check_free(address)
            port = server.add_insecure_port(str(address))
            await server.start()
        except Exception as error:
            failure = f"Cannot listen on {address}: {reason(error)}. Try another --port or --host."
            self._listening.set_exception(KuhnbotError(failure))
            return
        self._listening.set_result(port)
        await self._stop.wait()
        await server.stop(grace=None)
        # gRPC prints a traceback for each call that asyncio has to cancel.
        if ending := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(ending, timeout=0.5)


def _check_free(address: Address) -> None:
    """gRPC does not say why a port cannot be bound, and the system does."""
    family, *_, target = socket.getaddrinfo(*address, type=socket.SOCK_STREAM)[0]
    try:
        socket.create_server(target, family=family).close()
    except OSError as error:
        raise OSError(reason(error).partition(" (while")[0]) from error
