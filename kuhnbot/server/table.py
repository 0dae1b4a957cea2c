"""One match between two seats."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from random import Random
from secrets import randbits

import numpy as np

from kuhnbot.cards.render import draw_card
from kuhnbot.game import SEATS, SPOT_AFTER, Match, Move, Moves, Result, Rules, Spot
from kuhnbot.players.player import Deal
from kuhnbot.protocol.wire import Word
from kuhnbot.server.results import Duel, Forfeit
from kuhnbot.server.seats import Inbox, Seat
from kuhnbot.server.settings import ServerSettings


class _ForfeitError(Exception):
    def __init__(self, seat: Seat, cause: Forfeit) -> None:
        self.seat, self.cause = seat, cause


class DuelTable:
    def __init__(
        self,
        game_id: str,
        seats: tuple[Seat, Seat],
        rules: Rules,
        settings: ServerSettings,
        rng: Random,
    ) -> None:
        self._game_id, self._rules, self._settings, self._rng = game_id, rules, settings, rng
        # The noise is public, so it must not come from the stream that picks unseeded cards.
        self._noise = np.random.default_rng(
            randbits(128) if settings.seed is None else rng.getrandbits(128)
        )
        self._sides, self._match = rng.sample(seats, 2), Match(rules)
        self._inbox: Inbox = asyncio.Queue()

    async def play(self) -> tuple[Seat, Seat, Duel]:
        """Play up to the GameResult, and return the winner and the loser."""
        for seat in self._sides:
            seat.inbox = self._inbox
            if seat.has_left:
                seat.receive(None)
            seat.start_match(self._game_id)
        try:
            while not self._match.is_over:
                await self._both_ask_for_a_hand()
                await self._play_hand()
        except _ForfeitError as forfeit:
            return self._finish(1 - self._sides.index(forfeit.seat), forfeit.cause)
        with suppress(_ForfeitError):  # The chips have decided it, whoever leaves now.
            await self._both_ask_for_a_hand()
        # The protocol has no draw, so half a win is an even chance of one.
        return self._finish(int(self._rng.random() >= self._match.score), None)

    async def _actions(self, slow: list[Seat]) -> AsyncIterator[tuple[Seat, str]]:
        """Actions until time is up, when the first of `slow` forfeits. Talk buys no time."""
        timeout = self._settings.move_timeout
        deadline = None if timeout is None else asyncio.get_running_loop().time() + timeout
        await asyncio.sleep(0)  # Two built-in bots would otherwise keep the loop to themselves.
        while True:
            try:
                async with asyncio.timeout_at(deadline):
                    seat, action = await self._inbox.get()
            except TimeoutError:
                raise _ForfeitError(slow[0], Forfeit.STALLED) from None
            if action is None:
                raise _ForfeitError(seat, Forfeit.LEFT)
            yield seat, action

    async def _both_ask_for_a_hand(self) -> None:
        waiting_for = list(self._sides)
        async for seat, action in self._actions(waiting_for):
            if action == Word.ROUND and seat in waiting_for:
                waiting_for.remove(seat)
            if not waiting_for:
                return

    async def _play_hand(self) -> None:
        cards, settings = self._rng.choice(self._rules.deck.deals), self._settings
        for side in map(self._match.side_at, SEATS):
            seat, standing = self._sides[side], self._match.standings[side]
            rank, image = cards[standing.seat], None
            if seat.needs_an_image:
                image = draw_card(rank, settings.noise, settings.rotation, self._noise).tobytes()
            seat.deal(Deal(standing, image, rank if settings.reveal_cards or not image else None))
        moves: Moves = ()
        while spot := SPOT_AFTER.get(moves):
            moves += (await self._move(spot),)
        for seat, hand in zip(self._sides, self._match.settle(moves, cards), strict=True):
            seat.end_hand(hand, cards)

    async def _move(self, spot: Spot) -> Move:
        mover = self._sides[self._match.side_at(spot.seat)]
        # The opener asks for its turn. Nobody gets two offers, which would draw two moves.
        answered = set() if spot is Spot.OPEN else set(self._sides)
        if answered:
            mover.offer(spot)
        async for seat, action in self._actions([mover]):
            if action == Word.AVAILABLE_ACTIONS and seat not in answered:
                answered.add(seat)
                seat.offer(spot if seat is mover else None)
            elif seat is mover and action not in tuple(Word):
                break
        if action not in spot.moves:
            raise _ForfeitError(mover, Forfeit.ILLEGAL)
        return Move(action)

    def _finish(self, side: int, forfeit: Forfeit | None) -> tuple[Seat, Seat, Duel]:
        winner, loser, match = self._sides[side], self._sides[1 - side], self._match
        for seat, result in ((winner, Result.WIN), (loser, Result.DEFEAT)):
            seat.inbox = None
            seat.end_match(result, forfeit)
        names, banks = (winner.name, loser.name), match.standings[side][:2]
        duel = Duel(self._game_id, len(self._rules.deck), *names, banks, match.hands, forfeit)
        return winner, loser, duel
