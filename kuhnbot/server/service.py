"""The gRPC calls, in front of the lobby."""

import asyncio
from collections.abc import Awaitable, Callable
from operator import methodcaller
from typing import Any, TypeAlias

import grpc

from kuhnbot.game import Deck
from kuhnbot.protocol import game_pb2 as messages
from kuhnbot.protocol import terms
from kuhnbot.protocol.secrecy import logged
from kuhnbot.protocol.wire import SERVICE, Refusal
from kuhnbot.server.lobby import Lobby, require_uuid
from kuhnbot.server.play.seats import RefusedError, RemoteSeat
from kuhnbot.server.play.timing import Clock, Pacer
from kuhnbot.server.settings import ServerSettings
from kuhnbot.server.teams.accounts import Account, Accounts
from kuhnbot.server.teams.registrar import Registrar

Context: TypeAlias = "grpc.aio.ServicerContext[Any, Any]"
_Call: TypeAlias = Callable[[Any, Context], Awaitable[Any]]

_LAST_WORDS = (messages.Close, messages.Error)


class Service:
    """The service checks each call's token, and relays between its stream and its seat."""

    def __init__(
        self,
        settings: ServerSettings,
        lobby: Lobby,
        accounts: Accounts,
        registrar: Registrar,
        clock: Clock,
        pacer: Pacer,
    ) -> None:
        self._lobby, self._accounts, self._registrar = lobby, accounts, registrar
        self._decks, self._limits = settings.decks, settings.limits
        self._clock, self._pacer = clock, pacer
        self.seats: dict[Account, set[RemoteSeat]] = {}
        """The open streams of each team that is connected."""
        self._streams = 0
        self._listeners: set[asyncio.Task[None]] = set()

    def handlers(self) -> list[grpc.GenericRpcHandler]:
        unary, stream = grpc.unary_unary_rpc_method_handler, grpc.stream_stream_rpc_method_handler
        calls: dict[str, tuple[Any, _Call, Any]] = {
            "Rename": (unary, self._rename, messages.PlayerRenameRequest),
            "Create": (unary, self._create, messages.CreateGameRequest),
            "Play": (stream, self._play, messages.PlayGameRequest),
        }
        handlers = {
            name: kind(self._admitting(call), request.FromString, methodcaller("SerializeToString"))
            for name, (kind, call, request) in calls.items()
        }
        return [
            grpc.method_handlers_generic_handler(SERVICE, handlers),
            grpc.method_handlers_generic_handler(
                terms.SERVICE, {terms.METHOD: unary(self._tell_terms)}
            ),
        ]

    def disconnect(self, account: Account, why: str) -> None:
        """End all the streams of a team. A match of a contest is then played again."""
        for seat in list(self.seats.get(account, ())):
            seat.is_blameless = True
            seat.refuse(why)

    def _admitting(self, call: _Call) -> _Call:
        async def admitted(request: Any, context: Context) -> Any:
            self._pacer.note_a_call()
            try:
                return await call(request, context)
            except RefusedError as error:
                # The course server refuses with this status, and its clients go by the text.
                await context.abort(grpc.StatusCode.UNKNOWN, str(error))

        return admitted

    async def _tell_terms(self, game_id: bytes, context: Context) -> bytes:
        game = game_id.decode(errors="replace")
        team = self._accounts.find(_metadata_of(context).get("token", ""))
        told = self._lobby.terms_of(game, team).as_bytes()
        context.set_trailing_metadata([(terms.METADATA_KEY, told)])
        return terms.YES if game in self._lobby.organisers else b""

    async def _rename(
        self, request: messages.PlayerRenameRequest, context: Context
    ) -> messages.PlayerRenameResponse:
        response = await self._registrar.rename(self._account(request.token), request.name)
        return messages.PlayerRenameResponse(response=response)

    async def _create(
        self, request: messages.CreateGameRequest, context: Context
    ) -> messages.CreateGameResponse:
        game_id = self._lobby.create(self._account(request.token), self._deck(request.game_type))
        return messages.CreateGameResponse(id=game_id)

    async def _play(self, requests: object, context: Context) -> None:
        metadata = _metadata_of(context)
        account = self._account(metadata.get("token", ""))
        deck, game = self._deck(metadata.get("game_type", "")), metadata.get("coordinator_id", "")
        limits = self._limits
        if len(self.seats.get(account, ())) >= limits.streams_per_token:
            raise RefusedError(f"Too many streams: a player may have {limits.streams_per_token}.")
        if self._streams >= limits.streams:
            raise RefusedError(f"Too many streams: the server holds {limits.streams}.")
        self.seats.setdefault(account, set()).add(seat := RemoteSeat(account, limits))
        self._streams += 1
        try:
            if not await self._connects(context):
                seat.refuse(f"No CONNECT came within {limits.seconds_to_connect:g} s.")
            elif not seat.has_left:
                self._lobby.join(seat, game.strip().lower(), deck)
            await self._relay(seat, context)
        finally:
            self._streams -= 1
            self.seats[account].remove(seat)
            if not self.seats[account]:
                del self.seats[account]
            seat.leave()

    async def _connects(self, context: Context) -> bool:
        try:
            async with self._clock.alarm(self._limits.seconds_to_connect):
                return await context.read() is not grpc.aio.EOF
        except Exception:  # Silence, or a message that cannot be read.
            return False

    async def _relay(self, seat: RemoteSeat, context: Context) -> None:
        # It ends with the call. Cancelling it would leak gRPC's buffer for the pending read.
        self._listeners.add(listener := asyncio.create_task(_listen(seat, context)))
        listener.add_done_callback(self._listeners.discard)
        direction = f"to {seat.account.shown_name}"
        try:
            async with self._clock.alarm() as alarm:
                while True:
                    message = await seat.outbox.get()
                    alarm.set(self._limits.seconds_to_read)
                    self._pacer.write_begins()
                    try:
                        await context.write(logged(direction, message))
                    finally:
                        self._pacer.write_ends()
                    alarm.set(None)
                    if message.event in _LAST_WORDS:
                        return
        except Exception:  # The client has gone, or has stopped reading.
            return

    def _account(self, token: str) -> Account:
        if (account := self._accounts.find(token)) is None:
            require_uuid(token, "token")
            raise RefusedError(f"{Refusal.UNKNOWN_TOKEN}.")
        if account.is_disabled:
            raise RefusedError(f"{Refusal.BANNED}.")
        return account

    def _deck(self, game_type: str) -> Deck:
        for deck in self._decks:
            if game_type in (str(len(deck)), f"CARD{len(deck)}"):
                return deck
        raise RefusedError(f"{Refusal.UNKNOWN_DECK}.")


def _metadata_of(context: Context) -> dict[str, str]:
    return {key: str(value) for key, value in context.invocation_metadata() or ()}


async def _listen(seat: RemoteSeat, context: Context) -> None:
    direction = f"from {seat.account.shown_name}"
    try:
        while not seat.has_left and (request := await context.read()) is not grpc.aio.EOF:
            seat.hear(logged(direction, request).action)
    except Exception:  # An oversized or garbled message ends the stream, as leaving does.
        pass
    seat.leave()
