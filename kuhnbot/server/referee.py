"""Play out a game whose room has closed: fill it with bots, and run its duels."""

import asyncio
from collections.abc import Callable, Coroutine
from random import Random, SystemRandom
from typing import Any, TypeAlias

from kuhnbot.game import Deck, Rules
from kuhnbot.players.faults import Fault
from kuhnbot.server.bots import BotPool, BotSeat
from kuhnbot.server.results import Bracket, Duel
from kuhnbot.server.seats import Seat
from kuhnbot.server.settings import ServerSettings
from kuhnbot.server.table import DuelTable
from kuhnbot.server.tournament import knock_out

Announce: TypeAlias = Callable[[Duel | Bracket | Fault], None]


class Referee:
    def __init__(self, settings: ServerSettings, announce: Announce) -> None:
        self._settings, self._announce = settings, announce
        self._rng = SystemRandom() if settings.seed is None else Random(settings.seed)
        self._tasks: set[asyncio.Task[None]] = set()
        self.bots = BotPool(settings, announce)

    async def play(
        self, game_id: str, deck: Deck, seats: list[Seat], capacity: int, is_tournament: bool
    ) -> Seat:
        """Return the winner, who is still at the table."""
        settings, rng = self._settings, self._fork(self._rng)

        async def release(loser: Seat) -> None:
            await loser.settle(settings.move_timeout)
            loser.dismiss()

        async def duel(*pair: Seat) -> tuple[Seat, Duel]:
            rules = Rules(deck, settings.bank)
            table = DuelTable(game_id, (pair[0], pair[1]), rules, settings, self._fork(rng))
            async with self.bots.seated(pair, deck):
                winner, loser, result = await table.play()
                self._announce(result)
                if not isinstance(loser, BotSeat):
                    self.spawn(release(loser))
            await winner.settle(settings.move_timeout)
            return winner, result

        for number in range(1, capacity - len(seats) + 1):
            name = f"{settings.bot} bot" + (f" {number}" if is_tournament else "")
            seats.append(BotSeat(name, self._fork(rng)))
        rng.shuffle(seats)
        winner, bracket = await knock_out(game_id, seats, duel)
        if is_tournament:
            self._announce(bracket)
        return winner

    def spawn(self, coroutine: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(coroutine)
        self._tasks.add(task)  # The loop keeps only a weak reference.
        task.add_done_callback(self._tasks.discard)

    def _fork(self, rng: Random) -> Random:
        """With a seed, each match has a stream of its own, so that timing cannot change a deal."""
        return rng if self._settings.seed is None else Random(rng.getrandbits(64))
