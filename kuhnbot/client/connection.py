"""Open a gRPC channel to a server, and make the protocol's calls on it."""

import os
import socket
from collections.abc import Callable, Iterator
from contextlib import suppress
from time import monotonic, sleep
from typing import Any, NamedTuple, Self

import grpc

from kuhnbot.client.refusals import ConnectionLostError, ServerError
from kuhnbot.game import Deck
from kuhnbot.protocol import game_pb2 as messages
from kuhnbot.protocol import terms
from kuhnbot.protocol.address import Address
from kuhnbot.protocol.secrecy import logged, without_tokens
from kuhnbot.protocol.terms import Terms
from kuhnbot.protocol.wire import RENAMED, SERVICE
from kuhnbot.support.errors import KuhnbotError

START_WAIT = 5.0
_CALL_TIMEOUT = 15.0

_OPTIONS = {
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 500,
    # A stock gRPC server drops a client that pings more often than every five minutes.
    "grpc.keepalive_time_ms": 320_000,
    "grpc.keepalive_timeout_ms": 20_000,
    "grpc.http2.ping_timeout_ms": 20_000,  # Newer gRPC uses this timeout, which defaults to 60 s.
    "grpc.http2.max_pings_without_data": 0,
    "grpc.max_receive_message_length": 64 * 2**20,  # A huge image must not break the stream.
    "grpc.use_local_subchannel_pool": 1,
}
# kuhnbot's own server allows frequent pings, so that a dead link is noticed within about 20 s.
_OPTIONS_FOR_A_CONTEST = {
    "grpc.keepalive_time_ms": 10_000,
    "grpc.keepalive_timeout_ms": 10_000,
    "grpc.http2.ping_timeout_ms": 10_000,
}
_LOST = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)
_SECONDS_BETWEEN_QUESTIONS = 0.2
_WAITS_FOR_A_STALLED_SERVER = 8
_PROXY_VARIABLES = ("grpc_proxy", "https_proxy", "http_proxy")  # gRPC uses the first that is set.


class ServerAnswer(NamedTuple):
    """What a server says about a game."""

    is_a_contest: bool = False
    """True for a league or knock-out on kuhnbot's own server, which can be rejoined."""
    terms: Terms | None = None
    """None if the server cannot tell, as the course's cannot."""


class Connection:
    """One player's channel to a server. Use it in a `with` statement.

    On entering, it waits up to START_WAIT seconds for a server that is still starting.
    """

    def __init__(self, address: Address, token: str) -> None:
        self.address = address
        self._token = token.lower()

    def __enter__(self) -> Self:
        self._open_channel(_OPTIONS)
        try:
            self.wait_for_server()
        except BaseException:
            self._channel.close()
            raise
        return self

    def _open_channel(self, options: dict[str, int]) -> None:
        options = {**options, "grpc.enable_http_proxy": int(not self.address.is_loopback)}
        self._channel = grpc.insecure_channel(f"dns:///{self.address}", list(options.items()))

    def renew_for_a_contest(self) -> None:
        """Open a new channel, because the old one may be dead without showing it."""
        self._channel.close()
        self._open_channel(_OPTIONS | _OPTIONS_FOR_A_CONTEST)

    def ask_about(self, game_id: str, seconds: float, warn: Callable[[str], None]) -> ServerAnswer:
        """Ask what kind of game this is. A question that gets no answer is asked again."""
        give_up_at, has_warned = monotonic() + seconds, False
        while (answer := self.ask_once(game_id, _CALL_TIMEOUT)) is None:
            if monotonic() > give_up_at:
                raise KuhnbotError(f"The server at {self.address} did not answer in time (--wait).")
            if not has_warned:
                warn(f"The server at {self.address} is not answering. Asking again.")
                has_warned = True
            sleep(_SECONDS_BETWEEN_QUESTIONS)
        return answer

    def ask_once(self, game_id: str, seconds: float) -> ServerAnswer | None:
        """Ask what kind of game this is, and return None if no answer comes in time."""
        ask: Any = self._channel.unary_unary(f"/{terms.SERVICE}/{terms.METHOD}")
        metadata = [("token", self._token)]
        try:
            reply, call = ask.with_call(game_id.encode(), seconds, metadata, wait_for_ready=True)
        except grpc.RpcError as error:
            is_lost = isinstance(self.explain(error), ConnectionLostError)
            is_late = error.code() is grpc.StatusCode.DEADLINE_EXCEEDED
            return None if is_lost or is_late else ServerAnswer()
        told = dict(call.trailing_metadata()).get(terms.METADATA_KEY)
        return ServerAnswer(reply == terms.YES, Terms.parse(told) if told else None)

    def wait_for_server(self) -> None:
        """Wait until the server answers, or raise an error that says what to try."""
        # Any answer will do, even a refusal. gRPC's own channel_ready_future is not used, because
        # it can print a traceback when the channel closes.
        probe: Any = self._channel.unary_unary("/grpc.health.v1.Health/Check")
        proxy = _proxy_for(self.address)
        for _ in range(_WAITS_FOR_A_STALLED_SERVER):
            try:
                probe(b"", timeout=START_WAIT, wait_for_ready=True)
                return
            except grpc.RpcError as error:
                if error.code() is not grpc.StatusCode.DEADLINE_EXCEEDED:
                    return
            answer = b"" if proxy else self._answer_to_junk()
            if answer is not None:
                break
        # A gRPC server that has only just started sends a zero first. A web server sends text.
        if answer and answer[0]:
            raise KuhnbotError(
                f"What answers at {self.address} is no game server. If that is the address of "
                "the web pages, open it in a browser. A contest's page shows the right one."
            )
        if proxy:
            raise KuhnbotError(
                f"No server answers at {self.address} through the proxy {proxy}. Check the "
                f"address. To connect without the proxy, set no_proxy={self.address.host}."
            )
        raise KuhnbotError(
            f"No server answers at {self.address}. Check the address, "
            "start one with 'kuhnbot serve', or add --practice."
        )

    def _answer_to_junk(self) -> bytes | None:
        """Return the first byte that comes back, which is empty if the port is closed or hangs up.

        Return None if a program has the port open and does neither, as a stalled server does.
        """
        with suppress(OSError), socket.create_connection(self.address, timeout=0.5) as link:
            link.sendall(b"? ? ? ?\r\n\r\n")  # A web server refuses this at once.
            try:
                return link.recv(1)
            except TimeoutError:
                return None
        return b""

    def __exit__(self, *exception: object) -> None:
        self._channel.close()

    def rename(self, name: str) -> None:
        """Change the name under which the server knows this player."""
        request = messages.PlayerRenameRequest(token=self._token, name=name)
        answer = self._ask("Rename", request, messages.PlayerRenameResponse).response
        if answer != RENAMED:
            raise KuhnbotError(f"The server refused the name: {without_tokens(answer)}")

    def create(self, deck: Deck) -> str:
        """Open a private match, and return its game id."""
        request = messages.CreateGameRequest(token=self._token, game_type=str(len(deck)))
        return str(self._ask("Create", request, messages.CreateGameResponse).id)

    def play(self, game_id: str, deck: Deck, actions: Iterator[str]) -> Any:
        """Open a stream that sends `actions`.

        Return the gRPC call, which yields the server's messages and can be cancelled.
        """
        method = self._channel.stream_stream(
            f"/{SERVICE}/Play",
            messages.PlayGameRequest.SerializeToString,
            messages.PlayGameResponse.FromString,
        )
        metadata = (
            ("token", self._token),
            ("coordinator_id", game_id),
            ("game_type", str(len(deck))),
        )
        requests = (logged("sent", messages.PlayGameRequest(action=a)) for a in actions)
        return method(requests, metadata=metadata)

    def explain(self, error: grpc.RpcError) -> KuhnbotError:
        """Turn a gRPC error into one of ours, in plain words."""
        # Some versions of gRPC report a cut link with the status that the server uses to refuse.
        if error.code() in _LOST or (error.details() or "").startswith("Stream removed"):
            return ConnectionLostError(f"The connection to {self.address} was lost.")
        match error.code():
            case grpc.StatusCode.DEADLINE_EXCEEDED:
                return KuhnbotError(f"The server at {self.address} did not answer in time.")
            case grpc.StatusCode.UNIMPLEMENTED:
                return KuhnbotError(f"The server at {self.address} is not a Kuhn poker server.")
        return ServerError(error.details() or error.code().name)

    def _ask(self, name: str, request: Any, reply: Any) -> Any:
        path = f"/{SERVICE}/{name}"
        method = self._channel.unary_unary(path, type(request).SerializeToString, reply.FromString)
        try:
            return logged("received", method(logged("sent", request), timeout=_CALL_TIMEOUT))
        except grpc.RpcError as error:
            raise self.explain(error) from None


def _proxy_for(address: Address) -> str | None:
    """Name the proxy through which gRPC reaches this address, without any password in it."""
    variable = next((name for name in _PROXY_VARIABLES if os.environ.get(name)), None)
    exceptions = os.environ.get("no_grpc_proxy") or os.environ.get("no_proxy", "")  # noqa: SIM112
    hosts = [host.strip().lower() for host in exceptions.split(",") if host.strip()]
    if variable is None or address.is_loopback or address.host.endswith(tuple(hosts)):
        return None
    return f"{os.environ[variable].rpartition('@')[2].removeprefix('http://')} ({variable})"
