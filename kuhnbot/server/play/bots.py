"""The server's own bots: a pool of players, and the seat from which one of them plays."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, nullcontext
from random import Random
from typing import Any

from kuhnbot.agent import Deal
from kuhnbot.game import Cards, Deck, HandResult, Result, Rules, Spot
from kuhnbot.players.child_process import close_together
from kuhnbot.players.faults import Fault, FaultKind, OnFault
from kuhnbot.players.guard import Guard
from kuhnbot.players.opening import open_player, player_opener
from kuhnbot.players.player import Occasion, PlayerSettings
from kuhnbot.protocol.wire import Word
from kuhnbot.server.play.seats import Seat
from kuhnbot.server.results import Forfeit
from kuhnbot.server.settings import ServerSettings
from kuhnbot.server.teams.accounts import Account
from kuhnbot.strategies.syntax import StrategyName
from kuhnbot.support.errors import InputError, KuhnbotError

_SHARE_OF_THE_CLOCK = 0.6


class BotSeat(Seat):
    """The seat of one of the server's bots.

    A built-in strategy answers at once. A user's bot is waited for on a thread of its own.
    """

    guard: Guard

    def __init__(self, account: Account, rng: Random) -> None:
        super().__init__(account)
        self._rng = rng
        self._thread: ThreadPoolExecutor | None = None

    def take(self, guard: Guard, needs_a_thread: bool) -> None:
        self.guard, self.needs_an_image = guard, guard.reads_images
        self._thread = ThreadPoolExecutor(1) if needs_a_thread else None

    def start_match(self, game_id: str) -> None:
        self._call(self.guard.start_match, game_id, self._rng)
        self.receive(Word.ROUND)

    def deal(self, deal: Deal) -> None:
        self._call(self.guard.deal, deal)
        if deal.situation.seat == 0:
            self.receive(Word.AVAILABLE_ACTIONS)

    def offer(self, spot: Spot | None) -> None:
        if spot and self._thread:
            move = asyncio.wrap_future(self._thread.submit(self.guard.move, spot))
            move.add_done_callback(
                lambda _: self.receive(None if move.cancelled() else move.result())
            )
        elif spot:
            self.receive(self.guard.move(spot))

    def end_hand(self, hand: HandResult, cards: Cards) -> None:
        self._call(self.guard.end_hand, hand)
        self.receive(Word.ROUND)

    def end_match(self, result: Result, forfeit: Forfeit | None) -> None:
        self._call(self.guard.end_match, result)

    async def wait_until_idle(self) -> None:
        if thread := self._thread:
            self._thread = None
            await asyncio.wrap_future(thread.submit(self.guard.catch_up))
            thread.shutdown()

    def _call(self, call: Callable[..., None], *arguments: Any) -> None:
        if self._thread:
            self._thread.submit(call, *arguments)
        else:
            call(*arguments)


class BotPool:
    """The pool opens a player when none is idle, and keeps it for a later match."""

    def __init__(self, settings: ServerSettings, on_fault: OnFault) -> None:
        self._settings, self._on_fault = settings, on_fault
        self._is_a_file = StrategyName.parse(settings.bot).is_python_file
        self._turns = asyncio.Semaphore(settings.limits.matches_with_a_bot_file)
        self._openers: dict[Deck, Callable[[], Guard]] = {}
        self._opened: list[Guard] = []
        self._idle: dict[Deck, list[Guard]] = {}
        self.failures: dict[Deck, InputError] = {}
        """The bot cannot play with these decks. A policy file, for one, suits just one deck."""
        for deck in settings.decks:
            try:
                self._openers[deck] = player_opener(settings.bot, self._player_settings(deck))
                self._idle[deck] = [self._open(deck)]
            except InputError as error:
                self.failures[deck] = error
        if not self._idle:
            raise self.failures[settings.decks[0]]

    @asynccontextmanager
    async def seated(self, seats: Sequence[Seat], deck: Deck) -> AsyncIterator[None]:
        """Give each bot among `seats` a player for one match."""
        bots = [seat for seat in seats if isinstance(seat, BotSeat)]
        async with self._turns if bots and self._is_a_file else nullcontext():
            guards = [await self._ready_player(deck) for _ in bots]
            for bot, guard in zip(bots, guards, strict=True):
                bot.take(guard, self._is_a_file)
            try:
                yield
            finally:  # Its contest may have been cancelled.
                for bot in bots:
                    await bot.wait_until_idle()
                self._idle[deck] += filter(self._opened.__contains__, guards)

    def close(self) -> None:
        close_together(guard.close for guard in self._opened)

    async def _ready_player(self, deck: Deck) -> Guard:
        idle = self._idle[deck].pop() if self._idle[deck] else None

        def ready() -> Guard:
            try:
                guard = idle or self._open(deck)
            except KuhnbotError as error:  # Its file has changed since the server started.
                self._on_fault(Fault(FaultKind.EXCEPTION, f"{error} 'top-card' stands in."))
                return open_player("top-card", self._player_settings(deck))
            guard.get_ready(1)
            return guard

        return await asyncio.to_thread(ready) if self._is_a_file else ready()

    def _open(self, deck: Deck) -> Guard:
        guard = self._openers[deck]()
        guard.on_fault = self._on_fault
        self._opened.append(guard)
        return guard

    def _player_settings(self, deck: Deck) -> PlayerSettings:
        settings, timeout = self._settings, self._settings.move_timeout
        return PlayerSettings(
            Rules(deck, settings.bank),
            move_limit=timeout and _SHARE_OF_THE_CLOCK * timeout,
            occasion=Occasion.AS_A_SERVERS_BOT,
            seed=settings.seed,
        )
