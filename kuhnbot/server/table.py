"""One match between two seats."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from random import Random
from secrets import randbits

import numpy as np

from kuhnbot.cards.render import draw_card
from kuhnbot.game import SPOT_AFTER, Cards, Move, Moves, Result, Rules, Spot, chips_won
from kuhnbot.protocol import game_pb2 as messages
from kuhnbot.protocol.wire import HIDDEN, OFFERS, Word, format_ending, join_moves
from kuhnbot.server.results import Duel, Forfeit
from kuhnbot.server.seats import Inbox, Message, Seat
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
        self._seats = rng.sample(seats, 2)  # In this hand's order.
        self._standing = rules.start(seat=0)  # That of the player who moves first.
        self._inbox: Inbox = asyncio.Queue()
        self._hands = 0

    async def play(self) -> tuple[Seat, Seat, Duel]:
        """Play up to the GameResult, and return the winner and the loser."""
        for seat in self._seats:
            seat.inbox = self._inbox
            if seat.has_left:
                self._inbox.put_nowait((seat, None))
            else:
                seat.confirmed.clear()
            seat.send(Message(event=messages.GameStart))
        try:
            while not self._standing.is_over and self._hands < self._rules.hand_limit:
                await self._both_ask_for_a_hand()
                await self._play_hand()
        except _ForfeitError as forfeit:
            return self._finish(forfeit.seat, forfeit.cause)
        with suppress(_ForfeitError):  # The chips have decided it, whoever leaves now.
            await self._both_ask_for_a_hand()
        leads = self._standing.bank > self._standing.opponent_bank
        return self._finish(self._seats[leads], None)

    async def _actions(self, slow: list[Seat]) -> AsyncIterator[tuple[Seat, str]]:
        """Actions until time is up, when the first of `slow` forfeits. Talk buys no time."""
        timeout = self._settings.move_timeout
        deadline = None if timeout is None else asyncio.get_running_loop().time() + timeout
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
        waiting_for = list(self._seats)
        async for seat, action in self._actions(waiting_for):
            if action == Word.ROUND and seat in waiting_for:
                waiting_for.remove(seat)
            if not waiting_for:
                return

    async def _play_hand(self) -> None:
        cards = self._rng.choice(self._rules.deck.deals)
        self._deal(cards)
        moves: Moves = ()
        while spot := SPOT_AFTER.get(moves):
            moves += (await self._move(spot),)
        for index, seat in enumerate(self._seats):
            chips, inf_set = chips_won(moves, cards, index), format_ending(cards, moves)
            seat.send(Message(event=messages.RoundResult, inf_set=inf_set, round_evaluation=chips))
        self._standing = self._standing.after(chips_won(moves, cards)).for_opponent()
        self._seats.reverse()
        self._hands += 1

    def _deal(self, cards: Cards) -> None:
        settings = self._settings
        for index, (seat, rank) in enumerate(zip(self._seats, cards, strict=True)):
            deal = Message(
                event=messages.CardDeal,
                available_actions=[Word.WAIT if index else Word.AVAILABLE_ACTIONS],
                turn_order=index + 1,
                card_rank=rank if seat.is_bot or settings.reveal_cards else HIDDEN,
            )
            if not seat.is_bot:
                card = draw_card(rank, settings.noise, settings.rotation, self._noise)
                deal.card_image = card.tobytes()
            seat.send(deal)

    async def _move(self, spot: Spot) -> Move:
        mover = self._seats[spot.seat]
        inf_set = join_moves(spot.history)
        offer = Message(event=messages.NextAction, available_actions=OFFERS[spot], inf_set=inf_set)
        # The opener asks for its turn. Nobody gets two offers, which would draw two moves.
        answered = set() if spot is Spot.OPEN else set(self._seats)
        if answered:
            mover.send(offer)
        async for seat, action in self._actions([mover]):
            if action == Word.AVAILABLE_ACTIONS and seat not in answered:
                answered.add(seat)
                not_yet = Message(event=messages.NextAction, available_actions=[Word.WAIT])
                seat.send(offer if seat is mover else not_yet)
            elif seat is mover and action not in tuple(Word):
                break
        if action not in spot.moves:
            raise _ForfeitError(mover, Forfeit.ILLEGAL)
        return Move(action)

    def _finish(self, loser: Seat, forfeit: Forfeit | None) -> tuple[Seat, Seat, Duel]:
        winner = self._seats[loser is self._seats[0]]
        if forfeit:
            is_illegal = forfeit is Forfeit.ILLEGAL
            news = messages.OpponentInvalidAction if is_illegal else messages.OpponentDisconnected
            winner.send(Message(event=news, available_actions=[Word.WAIT]))
            loser.send(Message(event=messages.InvalidAction, available_actions=[Word.WAIT]))
        for seat, result in ((winner, Result.WIN), (loser, Result.DEFEAT)):
            seat.inbox = None
            seat.send(Message(event=messages.GameResult, game_result=result))
        standing = self._standing if winner is self._seats[0] else self._standing.for_opponent()
        names, banks = (winner.name, loser.name), (standing.bank, standing.opponent_bank)
        duel = Duel(self._game_id, len(self._rules.deck), *names, banks, self._hands, forfeit)
        return winner, loser, duel
