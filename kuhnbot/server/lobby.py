"""Bring players together: with a bot, with whoever comes next, in a private game or a contest."""

import asyncio
from collections import OrderedDict
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import partial
from time import time
from uuid import UUID, uuid4

from kuhnbot.game import Deck, Rules
from kuhnbot.protocol import game_pb2 as messages
from kuhnbot.protocol.terms import Terms
from kuhnbot.protocol.wire import BOT, RANDOM, Refusal
from kuhnbot.server.contests.knock_out_organiser import KnockOutOrganiser
from kuhnbot.server.contests.league_organiser import LeagueOrganiser
from kuhnbot.server.contests.organiser import Organiser
from kuhnbot.server.contests.rankings import Rankings
from kuhnbot.server.contests.status import status_in
from kuhnbot.server.events import Emit
from kuhnbot.server.play.bots import BotPool
from kuhnbot.server.play.live_match import Game
from kuhnbot.server.play.referee import Referee
from kuhnbot.server.play.seats import Message, RefusedError, RemoteSeat, Seat
from kuhnbot.server.results import Contest
from kuhnbot.server.settings import ContestPlan, ServerSettings
from kuhnbot.server.storage.store import Store
from kuhnbot.server.tasks import Tasks
from kuhnbot.server.teams.accounts import Account, bot_name

_REMEMBERED_GAMES = 1000


def require_uuid(text: str, what: str) -> None:
    """Refuse a token or a game id that is not a UUID, in the course server's words."""
    try:
        UUID(text)
    except ValueError:
        raise RefusedError(f"The {what} {Refusal.NOT_A_UUID}.") from None


@dataclass(eq=False)
class Room:
    """A waiting room for one match outside a contest. Its id is the id of the game."""

    deck: Deck
    creator: Account | None = None
    id: str = field(default_factory=lambda: str(uuid4()))
    seats: list[RemoteSeat] = field(default_factory=list)
    timer: asyncio.TimerHandle | None = None


class Lobby:
    """The lobby sends each new stream to its room or contest. Use it only on the event loop."""

    def __init__(
        self,
        settings: ServerSettings,
        store: Store,
        referee: Referee,
        bots: BotPool,
        rankings: Rankings,
        tasks: Tasks,
        emit: Emit,
    ) -> None:
        self._settings, self._store, self._referee = settings, store, referee
        self._bots, self._rankings, self._tasks, self._emit = bots, rankings, tasks, emit
        self._rooms: dict[str, Room] = {}
        self._queues: dict[Deck, Room] = {}
        self._past: OrderedDict[str, Refusal] = OrderedDict()
        self.organisers: dict[str, Organiser] = {}
        for contest in store.contests.values():
            self._organise(contest)

    def contest_for(self, plan: ContestPlan) -> Contest:
        """Find the contest that this plan opened before a restart, or else open a new one."""
        for contest in self._store.contests.values():
            if not contest.is_over and replace(contest.plan, wait=plan.wait) == plan:
                contest.plan = plan
                self._store.save_contest(contest)
                return contest
        return self.open_contest(plan)[0]

    def open_contest(self, plan: ContestPlan, title: str = "") -> tuple[Contest, Future[bool]]:
        """Open a contest. The future tells whether it could be stored."""
        if plan.players and not plan.matches:
            self._require_bot(plan.deck)
        contest = Contest(str(uuid4()), title, plan, opened=int(time()))
        contest.title = title or f"{contest.kind.capitalize()} {len(self._store.contests) + 1}"
        stored = self._store.save_contest(contest)
        self._organise(contest)
        return contest, stored

    def advance_contests(self) -> None:
        """Let each contest do what is due, after a change that may concern any of them."""
        for organiser in self.organisers.values():
            organiser.advance()

    def create(self, account: Account, deck: Deck) -> str:
        """Open a private game, and return its id."""
        most = self._settings.limits.open_games_per_token
        if sum(room.creator is account for room in self._rooms.values()) >= most:
            raise RefusedError(f"Too many open games: a player may have {most}.")
        room = self._open(Room(deck, creator=account))
        return room.id

    def terms_of(self, game: str, team: Account | None) -> Terms:
        """Describe a game to a team, or to a stranger if `team` is None."""
        bank, decks = self._settings.bank, self._settings.decks
        if organiser := self.organisers.get(game):
            contest = organiser.contest
            status = status_in(organiser, team) if team else ""
            return Terms(contest.kind, bank, len(contest.plan.deck), status)
        if room := self._rooms.get(game):
            return Terms("private", bank, len(room.deck), "")
        if game == BOT:  # A policy file, for one, suits just one deck.
            decks = tuple(deck for deck in decks if deck not in self._bots.failures)
        return Terms(game if game in (BOT, RANDOM) else "unknown", bank, len(decks[0]), "")

    def join(self, seat: RemoteSeat, game: str, deck: Deck) -> None:
        """Seat a stream in a game: `bot`, `random`, a private game's id or a contest's id."""
        organiser = self.organisers.get(game)
        if organiser and organiser.contest.plan.deck == deck:
            organiser.join(seat)
            return
        room = self._room_for(game, deck)
        if game in (BOT, RANDOM):
            seat.send(Message(event=messages.UpdateCoordinatorId, coordinator_id=room.id))
        if any(other.account is seat.account for other in room.seats):
            seat.refuse(f"{Refusal.SAME_TOKEN} is already in this waiting room.")
            return
        room.seats.append(seat)
        seat.on_leave = partial(self._step_out, room, seat)
        if game == BOT or len(room.seats) == 2:
            self._shut(room, Refusal.STARTED)
            self._tasks.start(self._play(room))

    def _organise(self, contest: Contest) -> None:
        if not (contest.is_over or all(account.token for account in contest.entrants)):
            self._require_bot(contest.plan.deck)
        arguments = contest, self._settings, self._store, self._referee, self._tasks, self._emit
        if contest.is_league:
            self.organisers[contest.id] = LeagueOrganiser(*arguments, self._rankings)
        else:
            self.organisers[contest.id] = KnockOutOrganiser(*arguments)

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

    def _expire(self, room: Room) -> None:
        self._shut(room, Refusal.FINISHED)
        for seat in room.seats:
            seat.refuse(f"{Refusal.NOBODY_JOINED} to start the game.")

    async def _play(self, room: Room) -> None:
        referee, seats = self._referee, list[Seat](room.seats)
        rng = referee.fork()
        if len(seats) == 1:
            seats.append(referee.bot_seat(referee.bot_account(bot_name(self._settings.bot)), rng))
        a, b = rng.sample(seats, 2)
        await referee.play(Game(room.id, Rules(room.deck, self._settings.bank)), (a, b), rng)
        self._remember(room, Refusal.FINISHED)
        for seat in room.seats:
            self._tasks.start(referee.release(seat))

    def _require_bot(self, deck: Deck) -> None:
        if failure := self._bots.failures.get(deck):
            raise RefusedError(f"This server's bot cannot play with {len(deck)} cards: {failure}")
