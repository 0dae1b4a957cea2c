"""Run matches: seat the bots, store each result, and only then tell the players."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from random import Random, SystemRandom
from time import time
from typing import Any

from kuhnbot.game import Result
from kuhnbot.server.play.bots import BotPool, BotSeat
from kuhnbot.server.play.card_images import CardImages
from kuhnbot.server.play.clock import Clock
from kuhnbot.server.play.pacer import Pacer
from kuhnbot.server.play.seats import Seat
from kuhnbot.server.play.table import Game, LiveMatch, Verdict
from kuhnbot.server.results import Announce, MatchRow, MatchSummary, News
from kuhnbot.server.settings import ServerSettings
from kuhnbot.server.storage.store import Store
from kuhnbot.server.teams.accounts import Accounts
from kuhnbot.support.errors import reason

_SECONDS_FOR_THE_DISK = 3.0


class Referee:
    def __init__(
        self, settings: ServerSettings, accounts: Accounts, store: Store, announce: Announce
    ) -> None:
        self.settings, self.store, self._accounts = settings, store, accounts
        self._announce, self._announcer = announce, ThreadPoolExecutor(1, "announcer")
        self._rng = SystemRandom() if settings.seed is None else Random(settings.seed)
        self._tasks: set[asyncio.Task[None]] = set()
        self.has_stopped = self._is_disk_slow = False
        self.clock, self.pacer = Clock(), Pacer()
        self._card_images = CardImages(settings, seed=None)
        self.tables: dict[LiveMatch, None] = {}
        """Those in play, oldest first."""
        self.bots = BotPool(settings, self.announce)

    def announce(self, news: News) -> None:
        """On a thread of its own, as it may write a log."""
        with suppress(RuntimeError):  # The server has stopped.
            self._announcer.submit(self._show, news)

    async def duel(self, game: Game, sides: tuple[Seat, Seat], rng: Random) -> MatchRow:
        """The first of `sides` opens. Each has yet to `wait_until_idle` before it can play again."""
        settings, rng = self.settings, self.fork(rng)
        card_images = (
            self._card_images
            if settings.seed is None
            else CardImages(settings, rng.getrandbits(128))
        )
        table = LiveMatch(game, sides, settings, rng, card_images)
        async with self.bots.seated(sides, game.rules.deck):
            self.tables[table] = None
            try:
                verdict = await table.play(self.clock, self.pacer)
            finally:
                del self.tables[table]
            match = _record(table, verdict)
            try:
                await self.is_stored(self.store.add_match(match, table.hands))
            finally:  # It counts now, even if its contest is cancelled meanwhile.
                sides[verdict.side].end_match(Result.WIN, verdict.forfeit)
                sides[1 - verdict.side].end_match(Result.DEFEAT, verdict.forfeit)
                self.announce(MatchSummary.of(match, self.store.players))
        return match

    async def release(self, seat: Seat) -> None:
        await self.wait_until_idle(seat)
        seat.dismiss()

    async def wait_until_idle(self, seat: Seat) -> None:
        with suppress(TimeoutError):
            async with self.clock.alarm(self.settings.move_timeout):
                await seat.wait_until_idle()

    async def is_stored(self, write: Future[bool]) -> bool:
        """Wait for the disk, but never for long."""
        try:
            async with self.clock.alarm(_SECONDS_FOR_THE_DISK):
                is_stored = await asyncio.wrap_future(write)
        except TimeoutError:
            if not self._is_disk_slow:
                self.announce(f"Writing to {self.store.database.name} hangs. Playing on.")
            self._is_disk_slow = True
            return False
        self._is_disk_slow = False
        return is_stored

    def bot_seat(self, name: str, rng: Random) -> BotSeat:
        account = self._accounts.bot(name)
        if account.id not in self.store.players:
            self.store.database.write(self.store.saving_players([account]))
        return BotSeat(account, self.fork(rng))

    def fork(self, rng: Random | None = None) -> Random:
        """With a seed, each match has a stream of its own, so that timing cannot change a deal."""
        rng = rng or self._rng
        return rng if self.settings.seed is None else Random(rng.getrandbits(64))

    def spawn(self, coroutine: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(coroutine)
        self._tasks.add(task)  # The loop keeps only a weak reference.
        task.add_done_callback(self._tasks.discard)
        if self.has_stopped:
            task.cancel()
        return task

    def stop(self) -> None:
        """Call off all play, so that the streams that the server now ends are nobody's forfeit."""
        self.has_stopped = True
        for task in self._tasks:
            task.cancel()

    def close(self) -> None:
        with suppress(TimeoutError):
            self._announcer.submit(lambda: None).result(_SECONDS_FOR_THE_DISK)
        self._announcer.shutdown(wait=False)

    def _show(self, news: News) -> None:
        try:
            self._announce(news)
        except Exception as error:
            self._announce(f"Cannot report a result: {reason(error)}. Playing on.")


def _record(table: LiveMatch, verdict: Verdict) -> MatchRow:
    game, side = table.game, verdict.side
    return MatchRow(
        id=0,
        game_id=game.id,
        contest=game.contest.id if game.contest else None,
        cards=len(game.rules.deck),
        bank=game.rules.bank,
        winner=table.sides[side].account.id,
        loser=table.sides[1 - side].account.id,
        winner_bank=table.match.standings[side].bank,
        hands=table.match.hands,
        forfeit=verdict.forfeit,
        evidence=verdict.evidence,
        ended=int(time()),
    )
