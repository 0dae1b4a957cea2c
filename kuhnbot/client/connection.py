"""Open a gRPC channel to a server, and make the protocol's calls on it."""

from collections.abc import Iterator
from typing import Any, Self

import grpc

from kuhnbot.client.refusals import ConnectionLostError, ServerError
from kuhnbot.game import Deck
from kuhnbot.protocol import game_pb2 as messages
from kuhnbot.protocol.address import Address
from kuhnbot.protocol.secrecy import logged, without_tokens
from kuhnbot.protocol.wire import OWN_SERVICE, RENAMED, SERVICE, YES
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
_ATTEMPTS_TO_ASK = 3


class Connection:
    """A connection is one player's channel to a server. Use it in a `with` statement.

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

    def is_a_contest(self, game_id: str) -> bool:
        """Ask whether this id is a league or a knock-out on kuhnbot's own server."""
        ask: Any = self._channel.unary_unary(f"/{OWN_SERVICE}/IsContest")
        for _ in range(_ATTEMPTS_TO_ASK):
            try:
                return bool(
                    ask(game_id.encode(), timeout=_CALL_TIMEOUT, wait_for_ready=True) == YES
                )
            except grpc.RpcError as error:
                if not isinstance(self.explain(error), ConnectionLostError):
                    break
        return False

    def wait_for_server(self) -> None:
        """Wait until the server answers, or raise an error that says what to try."""
        # Any answer will do, even a refusal. gRPC's own channel_ready_future is not used, because
        # it can print a traceback when the channel closes.
        probe: Any = self._channel.unary_unary("/grpc.health.v1.Health/Check")
        try:
            probe(b"", timeout=START_WAIT, wait_for_ready=True)
        except grpc.RpcError as error:
            if error.code() is grpc.StatusCode.DEADLINE_EXCEEDED:
                raise KuhnbotError(
                    f"No server answers at {self.address}. Check the address, "
                    "start one with 'kuhnbot serve', or add --practice."
                ) from None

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
