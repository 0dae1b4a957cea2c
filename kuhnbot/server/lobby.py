"""Bring players together: with a bot, with whoever comes next, or in a game with an id."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from functools import partial
from random import Random, SystemRandom
from typing import Any, TypeAlias
from uuid import UUID, uuid4

from kuhnbot.game import Deck, Rules
from kuhnbot.players.faults import Fault
from kuhnbot.protocol import game_pb2 as messages
from kuhnbot.protocol.wire import BOT, RANDOM, Refusal
from kuhnbot.server.accounts import Account
from kuhnbot.server.results import Bracket, Duel
from kuhnbot.server.seats import BotSeat, Message, Seat
from kuhnbot.server.settings import ServerSettings
from kuhnbot.server.table import DuelTable
from kuhnbot.server.tournament import knock_out
from kuhnbot.strategies.names import StrategyFactory, strategy_factory
from kuhnbot.support.errors import InputError, KuhnbotError

Announce: TypeAlias = Callable[[Duel | Bracket | Fault], None]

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
    seats: list[Seat] = field(default_factory=list)
    timer: asyncio.TimerHandle | None = None


class Lobby:
    """Made on any thread, and then used only on the event loop's."""

    def __init__(self, settings: ServerSettings, announce: Announce) -> None:
        self._settings, self._announce = settings, announce
        self._rng = SystemRandom() if settings.seed is None else Random(settings.seed)
        self._rooms: dict[str, Room] = {}
        self._queues: dict[Deck, Room] = {}
        self._past: OrderedDict[str, Refusal] = OrderedDict()
        self._tasks: set[asyncio.Task[None]] = set()
        self._bots = _bots_by_deck(settings)
        self.tournament_id: str | None = None
        if plan := settings.tournament:
            self._bot_factory(plan.deck)
            room = Room(plan.deck, plan.players, is_tournament=True)
            self._rooms[room.id], self.tournament_id = room, room.id

    def create(self, account: Account, deck: Deck) -> str:
        most = self._settings.limits.open_games_per_token
        if sum(room.creator is account for room in self._rooms.values()) >= most:
            raise RefusedError(f"Too many open games: a player may have {most}.")
        room = self._open(Room(deck, creator=account))
        return room.id

    def join(self, seat: Seat, game: str, deck: Deck) -> None:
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
            self._bot_factory(deck)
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

    def _step_out(self, room: Room, seat: Seat) -> None:
        room.seats.remove(seat)
        seat.send(Message(event=messages.Close))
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
        self._shut(room, Refusal.STARTED)
        self.spawn(self._play(room, self._fork_rng()))

    async def _play(self, room: Room, rng: Random) -> None:
        settings, rules = self._settings, Rules(room.deck, self._settings.bank)

        async def duel(first: Seat, second: Seat) -> tuple[Seat, Duel]:
            table = DuelTable(room.id, (first, second), rules, settings, self._fork_rng(rng))
            winner, loser, result = await table.play()
            self._announce(result)
            self.spawn(loser.dismiss(settings.move_timeout))
            await winner.settle(settings.move_timeout)
            return winner, result

        for number in range(1, room.capacity - len(room.seats) + 1):
            name = f"{settings.bot} bot" + (f" {number}" if room.is_tournament else "")
            factory = self._bot_factory(room.deck)
            room.seats.append(BotSeat(name, factory, rules, self._fork_rng(rng), self._announce))
        rng.shuffle(room.seats)
        winner, bracket = await knock_out(room.id, room.seats, duel)
        if room.is_tournament:
            self._announce(bracket)
        self._remember(room, Refusal.FINISHED)
        winner.send(Message(event=messages.Close))

    def _fork_rng(self, parent: Random | None = None) -> Random:
        """With a seed, each match has a stream of its own, so that timing cannot change a deal."""
        parent = parent or self._rng
        return parent if self._settings.seed is None else Random(parent.getrandbits(64))

    def _bot_factory(self, deck: Deck) -> StrategyFactory:
        if isinstance(bot := self._bots[deck], InputError):
            raise RefusedError(f"This server's bot cannot play with {len(deck)} cards: {bot}")
        return bot

    def spawn(self, coroutine: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(coroutine)
        self._tasks.add(task)  # The loop keeps only a weak reference.
        task.add_done_callback(self._tasks.discard)


def _bots_by_deck(settings: ServerSettings) -> dict[Deck, StrategyFactory | InputError]:
    """A policy file suits just one deck. A bot that suits neither is an error at once."""
    bots: dict[Deck, StrategyFactory | InputError] = {}
    for deck in settings.decks:
        try:
            bots[deck] = strategy_factory(settings.bot, Rules(deck, settings.bank))
        except InputError as error:
            bots[deck] = error
    errors = [bot for bot in bots.values() if isinstance(bot, InputError)]
    if len(errors) == len(bots):
        raise errors[0]
    return bots
