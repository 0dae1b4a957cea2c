"""One match between two seats."""

import asyncio
from collections import deque
from random import Random
from typing import NamedTuple

import numpy as np

from kuhnbot.agent import Deal
from kuhnbot.data_sets.drawing import draw_card
from kuhnbot.game import SEATS, SPOT_AFTER, Match, Move, Moves, Rules, Spot
from kuhnbot.protocol.secrecy import without_tokens
from kuhnbot.protocol.wire import Word, join_moves
from kuhnbot.server.play.seats import AbsentSeat, Inbox, Seat
from kuhnbot.server.play.timing import Clock, Pacer
from kuhnbot.server.results import Contest, Forfeit, HandRow
from kuhnbot.server.settings import ServerSettings
from kuhnbot.support.errors import quoted

_NEVER_MOVES = frozenset(Word)
_SECONDS_FOR_A_SIGN = 0.3
_SECONDS_TO_NOTICE_A_LOST_LINK = 10.0
_SECONDS_BETWEEN_TWO_CUTS = 0.05  # If one failure cuts both links, we notice them this far apart.


class Game(NamedTuple):
    """What a client has joined: a single match or a contest. The protocol calls both a game."""

    id: str
    rules: Rules
    contest: Contest | None = None


class Verdict(NamedTuple):
    """How a match has ended."""

    winner: int
    """The side that has won: 0 or 1."""
    forfeit: Forfeit | None = None
    evidence: str = ""


class _ForfeitError(Exception):
    def __init__(self, seat: Seat, cause: Forfeit, evidence: str) -> None:
        self.seat, self.cause, self.evidence = seat, cause, evidence


class LiveMatch:
    """A match in play. It deals, asks for the moves, keeps the time, and decides on forfeits."""

    def __init__(
        self, game: Game, sides: tuple[Seat, Seat], settings: ServerSettings, rng: Random
    ) -> None:
        """The first of `sides` opens the first hand."""
        self.game, self.sides, self.match = game, sides, Match(game.rules)
        self._settings, self._rng = settings, rng
        # Players see the noise, so it has a generator of its own, which tells nothing of the deals.
        self._image_rng = np.random.default_rng(rng.getrandbits(128))
        self._inbox: Inbox = asyncio.Queue()
        self._waiting_for, self._awaited = list(sides), ""
        self.hands: deque[HandRow] = deque(maxlen=settings.limits.hands_in_a_replay)

    async def play(self, clock: Clock, pacer: Pacer, may_be_played_again: bool) -> Verdict | None:
        """Play up to the result, which the players are not yet told.

        Return None if a match of a contest has failed and no player is to blame. If it
        `may_be_played_again`, that includes a failure of the server's own network.
        """
        await pacer.turn()
        for seat in self.sides:
            seat.inbox = self._inbox
            if seat.has_left:
                seat.receive(None)
            seat.start_match(self.game.id)
        try:
            await self._play_on_the_clock(clock, pacer)
        except _ForfeitError as forfeit:
            if not self.match.is_over:  # Otherwise the chips have decided it, whoever leaves now.
                winner = 1 - self.sides.index(forfeit.seat)
                if self.game.contest and forfeit.seat.is_blameless:
                    return None
                may_be_ours = (
                    self.game.contest
                    and may_be_played_again
                    and forfeit.cause is not Forfeit.ILLEGAL
                )
                if may_be_ours and await self._has_the_server_failed(clock, forfeit, winner):
                    return None
                return Verdict(winner, forfeit.cause, forfeit.evidence)
        finally:
            for seat in self.sides:
                seat.inbox = None
        # At the hand limit the score is a half. The protocol has no draw, so a toss decides.
        has_the_first_side_won = self._rng.random() < self.match.score
        return Verdict(winner=0 if has_the_first_side_won else 1)

    async def _has_the_server_failed(
        self, clock: Clock, forfeit: _ForfeitError, winner: int
    ) -> bool:
        """Say whether the server has just slept, or cannot reach the other player either."""
        other = self.sides[winner]
        if isinstance(forfeit.seat, AbsentSeat):
            return False
        if clock.now - clock.last_slept < _SECONDS_TO_NOTICE_A_LOST_LINK or other.has_left:
            return True
        while not self._inbox.empty():
            self._inbox.get_nowait()
        # After a stall, the other player was waiting too. After a cut, it may be choosing a move.
        is_a_stall = forfeit.cause is Forfeit.STALLED
        other.ask_for_a_sign()
        try:
            async with clock.alarm(
                _SECONDS_FOR_A_SIGN if is_a_stall else self._settings.move_timeout
            ):
                while (await self._inbox.get())[0] is not other:
                    pass
        except TimeoutError:
            return True
        await asyncio.sleep(_SECONDS_BETWEEN_TWO_CUTS)
        return other.has_left

    async def _play_on_the_clock(self, clock: Clock, pacer: Pacer) -> None:
        try:
            async with clock.alarm() as self._alarm:
                await self._play_hands(pacer)
        except TimeoutError:
            seconds = self._settings.move_timeout
            evidence = f"No {self._awaited} came within {seconds or 0:g} s."
            raise _ForfeitError(self._waiting_for[0], Forfeit.STALLED, evidence) from None

    async def _play_hands(self, pacer: Pacer) -> None:
        await self._both_ask_for_a_hand()
        while not self.match.is_over:
            self._alarm.set(None)
            await pacer.turn()
            await self._play_hand()
            await self._both_ask_for_a_hand()

    def _start_the_clock(self, seats: list[Seat], awaited: str) -> None:
        """Wait for these seats. If the time runs out, the first that is still awaited forfeits."""
        self._waiting_for, self._awaited = seats, awaited
        self._alarm.set(self._settings.move_timeout)

    async def _action(self) -> tuple[Seat, str]:
        seat, action = await self._inbox.get()
        if action is None:
            raise _ForfeitError(seat, Forfeit.LEFT, seat.why_it_left)
        return seat, action

    async def _both_ask_for_a_hand(self) -> None:
        self._start_the_clock(list(self.sides), "request for the next hand")
        while self._waiting_for:
            seat, action = await self._action()
            if action == Word.ROUND and seat in self._waiting_for:
                self._waiting_for.remove(seat)

    async def _play_hand(self) -> None:
        cards, settings = self._rng.choice(self.game.rules.deck.deals), self._settings
        images: list[bytes | None] = []
        for side in map(self.match.side_at, SEATS):
            seat, situation = self.sides[side], self.match.situation_of[side]
            rank = cards[situation.seat]
            image = self._image_of(rank) if seat.needs_an_image else None
            seat.deal(Deal(situation, image, rank if settings.reveal_cards or not image else None))
            images.append(image)
        moves: Moves = ()
        try:
            while spot := SPOT_AFTER.get(moves):
                moves += (await self._move(spot),)
        finally:  # A hand that a forfeit cuts short is the one that a dispute is about.
            side = self.match.side_at(0)
            opener = self.sides[side].account.id, self.match.situation_of[side].bank
            played = "".join(cards), join_moves(moves)
            self.hands.append(HandRow(self.match.hands + 1, *opener, *played, *images))
        for seat, hand in zip(self.sides, self.match.settle(moves, cards), strict=True):
            seat.end_hand(hand, cards)

    def _image_of(self, rank: str) -> bytes:
        settings = self._settings
        return draw_card(rank, settings.noise, settings.rotation, self._image_rng).tobytes()

    async def _move(self, spot: Spot) -> Move:
        mover = self.sides[self.match.side_at(spot.seat)]
        # The opener asks for its turn. Nobody gets two offers, which would draw two moves.
        already_offered = set() if spot is Spot.OPEN else set(self.sides)
        if already_offered:
            mover.offer(spot)
        self._start_the_clock([mover], "move")
        while True:
            seat, action = await self._action()
            if action == Word.AVAILABLE_ACTIONS and seat not in already_offered:
                already_offered.add(seat)
                seat.offer(spot if seat is mover else None)
            elif seat is mover and action not in _NEVER_MOVES:
                break
        if action not in spot.moves:
            sent, offered = quoted(without_tokens(action)), " and ".join(spot.moves)
            evidence = f"It sent {sent}, with only {offered} allowed."
            raise _ForfeitError(mover, Forfeit.ILLEGAL, evidence)
        return Move(action)
