"""The gRPC calls, in front of the lobby."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, TypeAlias

import grpc

from kuhnbot.game import Deck
from kuhnbot.protocol import game_pb2 as messages
from kuhnbot.protocol.secrecy import logged
from kuhnbot.protocol.wire import RENAMED, SERVICE, Refusal
from kuhnbot.server.accounts import Account, Accounts
from kuhnbot.server.lobby import Lobby, RefusedError, require_uuid
from kuhnbot.server.seats import RemoteSeat
from kuhnbot.server.settings import ServerSettings
from kuhnbot.support.errors import KuhnbotError

Context: TypeAlias = "grpc.aio.ServicerContext[Any, Any]"
_Call: TypeAlias = Callable[[Any, Context], Awaitable[Any]]


def _refusing(call: _Call) -> _Call:
    """The course server refuses with status UNKNOWN, and its clients tell the cause by the text."""

    async def guarded(request: Any, context: Context) -> Any:
        try:
            return await call(request, context)
        except RefusedError as error:
            await context.abort(grpc.StatusCode.UNKNOWN, str(error))

    return guarded


class Service:
    def __init__(self, lobby: Lobby, accounts: Accounts, settings: ServerSettings) -> None:
        self._lobby, self._accounts = lobby, accounts
        self._decks, self._limits = settings.decks, settings.limits
        self._streams: Counter[str] = Counter()
        self._renaming: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    def handler(self) -> grpc.GenericRpcHandler:
        unary, stream = grpc.unary_unary_rpc_method_handler, grpc.stream_stream_rpc_method_handler
        calls: dict[str, tuple[Any, _Call, Any]] = {
            "Rename": (unary, self._rename, messages.PlayerRenameRequest),
            "Create": (unary, self._create, messages.CreateGameRequest),
            "Play": (stream, self._play, messages.PlayGameRequest),
        }
        handlers = {
            name: kind(_refusing(call), request.FromString, lambda reply: reply.SerializeToString())
            for name, (kind, call, request) in calls.items()
        }
        return grpc.method_handlers_generic_handler(SERVICE, handlers)

    async def _rename(
        self, request: messages.PlayerRenameRequest, context: Context
    ) -> messages.PlayerRenameResponse:
        account, longest = self._account(request.token), self._limits.name_length
        response = RENAMED
        if len(request.name) > longest:
            response = f"A name can have at most {longest} characters."
        else:
            # Each one rewrites the tokens file, so a flood of them is made to queue.
            async with self._renaming[account.token]:
                await asyncio.sleep(self._limits.seconds_between_renames)
            try:
                self._accounts.rename(account, request.name)
            except KuhnbotError:
                response = "The server could not save the name."
        return messages.PlayerRenameResponse(response=response)

    async def _create(
        self, request: messages.CreateGameRequest, context: Context
    ) -> messages.CreateGameResponse:
        game_id = self._lobby.create(self._account(request.token), self._deck(request.game_type))
        return messages.CreateGameResponse(id=game_id)

    async def _play(self, requests: AsyncIterator[Any], context: Context) -> None:
        metadata = {key: str(value) for key, value in context.invocation_metadata() or ()}
        account = self._account(metadata.get("token", ""))
        deck, game = self._deck(metadata.get("game_type", "")), metadata.get("coordinator_id", "")
        limits = self._limits
        if self._streams[account.token] >= limits.streams_per_token:
            raise RefusedError(f"Too many streams: a player may have {limits.streams_per_token}.")
        if self._streams.total() >= limits.streams:
            raise RefusedError(f"Too many streams: the server holds {limits.streams}.")
        seat = RemoteSeat(account, limits)
        self._streams[account.token] += 1
        try:
            if await self._connects(requests):
                self._lobby.join(seat, game.strip().lower(), deck)
            else:
                seat.refuse(f"No CONNECT came within {limits.seconds_to_connect:g} s.")
            await self._relay(seat, requests, context)
        finally:
            self._streams[account.token] -= 1
            seat.leave()

    async def _connects(self, requests: AsyncIterator[Any]) -> bool:
        try:
            async with asyncio.timeout(self._limits.seconds_to_connect):
                await anext(requests)
        except Exception:  # Silence, the end of the stream or a message that cannot be read.
            return False
        return True

    async def _relay(
        self, seat: RemoteSeat, requests: AsyncIterator[Any], context: Context
    ) -> None:
        # It ends with the call. Cancelling it would leak gRPC's buffer for the pending read.
        self._lobby.referee.spawn(_listen(seat, requests))
        try:
            while True:
                message = await seat.outbox.get()
                async with asyncio.timeout(self._limits.seconds_to_read):
                    await context.write(logged(f"to {seat.name}", message))
                if message.event in (messages.Close, messages.Error):
                    return
        except Exception:  # The client has gone, or has stopped reading.
            return

    def _account(self, token: str) -> Account:
        if account := self._accounts.find(token):
            return account
        require_uuid(token, "token")
        raise RefusedError(f"{Refusal.UNKNOWN_TOKEN}.")

    def _deck(self, game_type: str) -> Deck:
        for deck in self._decks:
            if game_type in (str(len(deck)), f"CARD{len(deck)}"):
                return deck
        raise RefusedError(f"{Refusal.UNKNOWN_DECK}.")


async def _listen(seat: RemoteSeat, requests: AsyncIterator[Any]) -> None:
    try:
        async for request in requests:
            seat.hear(logged(f"from {seat.name}", request).action)
            if seat.has_left:
                return
    except Exception:  # An oversized or garbled message ends the stream, as leaving does.
        pass
    seat.leave()
