"""Bring players together: with a bot, with whoever comes next, or in a game with an id."""

import asyncio
from collections import OrderedDict
from dataclasses import dataclass, field
from functools import partial
from uuid import UUID, uuid4

from kuhnbot.game import Deck
from kuhnbot.protocol import game_pb2 as messages
from kuhnbot.protocol.wire import BOT, RANDOM, Refusal
from kuhnbot.server.accounts import Account
from kuhnbot.server.referee import Referee
from kuhnbot.server.seats import Message, RemoteSeat
from kuhnbot.server.settings import ServerSettings
from kuhnbot.support.errors import KuhnbotError

_REMEMBERED_GAMES = 1000


class RefusedError(KuhnbotError):
    """The call is turned away with this text."""


def require_uuid(text: str, what: str) -> None:
    try:
        UUID(text)
    except ValueError:
        raise RefusedError(f"The {what} {Refusal.NOT_A_UUID}.") from None


@dataclass(eq=False)
class Room:
    deck: Deck
    capacity: int = 2
    is_tournament: bool = False
    creator: Account | None = None
    id: str = field(default_factory=lambda: str(uuid4()))
    seats: list[RemoteSeat] = field(default_factory=list)
    timer: asyncio.TimerHandle | None = None


class Lobby:
    """Made on any thread, and then used only on the event loop's."""

    def __init__(self, settings: ServerSettings, referee: Referee) -> None:
        self._settings, self.referee = settings, referee
        self._rooms: dict[str, Room] = {}
        self._queues: dict[Deck, Room] = {}
        self._past: OrderedDict[str, Refusal] = OrderedDict()
        self.tournament_id: str | None = None
        if plan := settings.tournament:
            self._require_bot(plan.deck)
            room = Room(plan.deck, plan.players, is_tournament=True)
            self._rooms[room.id], self.tournament_id = room, room.id

    def create(self, account: Account, deck: Deck) -> str:
        most = self._settings.limits.open_games_per_token
        if sum(room.creator is account for room in self._rooms.values()) >= most:
            raise RefusedError(f"Too many open games: a player may have {most}.")
        room = self._open(Room(deck, creator=account))
        return room.id

    def join(self, seat: RemoteSeat, game: str, deck: Deck) -> None:
        room = self._room_for(game, deck)
        if game in (BOT, RANDOM):
            seat.send(Message(event=messages.UpdateCoordinatorId, coordinator_id=room.id))
        if any(other.account is seat.account for other in room.seats):
            seat.refuse(f"{Refusal.SAME_TOKEN} is already in this waiting room.")
            return
        room.seats.append(seat)
        seat.on_leave = partial(self._step_out, room, seat)
        if game == BOT or len(room.seats) == room.capacity:
            self._start(room)
        elif (plan := self._settings.tournament) and room.timer is None:
            room.timer = asyncio.get_running_loop().call_later(plan.wait, self._start, room)

    def _room_for(self, game: str, deck: Deck) -> Room:
        if game == BOT:
            self._require_bot(deck)
            return self._open(Room(deck))
        if game == RANDOM:
            if deck not in self._queues:
                self._queues[deck] = self._open(Room(deck))
            return self._queues[deck]
        if (room := self._rooms.get(game)) and room.deck == deck:
            return room
        require_uuid(game, "game id")
        raise RefusedError(f"The game {self._past.get(game, Refusal.UNKNOWN_GAME)}.")

    def _open(self, room: Room) -> Room:
        seconds = self._settings.limits.seconds_to_fill_a_game
        room.timer = asyncio.get_running_loop().call_later(seconds, self._expire, room)
        self._rooms[room.id] = room
        return room

    def _shut(self, room: Room, status: Refusal) -> None:
        del self._rooms[room.id]
        if self._queues.get(room.deck) is room:
            del self._queues[room.deck]
        if room.timer:
            room.timer.cancel()
        for seat in room.seats:
            seat.on_leave = lambda: None
        self._remember(room, status)

    def _remember(self, room: Room, status: Refusal) -> None:
        self._past[room.id] = status
        if len(self._past) > _REMEMBERED_GAMES:
            self._past.popitem(last=False)

    def _step_out(self, room: Room, seat: RemoteSeat) -> None:
        room.seats.remove(seat)
        seat.dismiss()
        if self._queues.get(room.deck) is room:
            self._shut(room, Refusal.FINISHED)
        elif room.is_tournament and room.timer and not room.seats:
            room.timer.cancel()  # Bots do not play a tournament on their own.
            room.timer = None

    def _expire(self, room: Room) -> None:
        self._shut(room, Refusal.FINISHED)
        for seat in room.seats:
            seat.refuse(f"{Refusal.NOBODY_JOINED} to start the game.")

    def _start(self, room: Room) -> None:
        async def play() -> None:
            winner = await self.referee.play(
                room.id, room.deck, list(room.seats), room.capacity, room.is_tournament
            )
            self._remember(room, Refusal.FINISHED)
            winner.dismiss()

        self._shut(room, Refusal.STARTED)
        self.referee.spawn(play())

    def _require_bot(self, deck: Deck) -> None:
        if failure := self.referee.bots.failures.get(deck):
            raise RefusedError(f"This server's bot cannot play with {len(deck)} cards: {failure}")
