"""A player as its match sees it: messages go out, and actions come in."""

import asyncio
from collections.abc import Callable
from typing import TypeAlias

from kuhnbot.agent import Deal
from kuhnbot.game import Cards, HandResult, Result, Spot
from kuhnbot.protocol import game_pb2 as messages
from kuhnbot.protocol.wire import HIDDEN, OFFERS, Word, format_ending, join_moves
from kuhnbot.server.results import Forfeit
from kuhnbot.server.settings import ServerLimits
from kuhnbot.server.teams.accounts import Account
from kuhnbot.support.errors import KuhnbotError

Message: TypeAlias = messages.PlayGameResponse
Inbox: TypeAlias = asyncio.Queue[tuple["Seat", str | None]]
"""A match gets its players' actions here, in order. None means that the player has left."""


class RefusedError(KuhnbotError):
    """The call is turned away with this text."""


class Seat:
    """A match calls these methods to tell a player what happens. Subclasses fill them in."""

    needs_an_image = True
    why_it_left = "It left, or its connection was lost."

    is_blameless = False
    """True if the teacher has cut it off, which is no reason to forfeit."""

    def __init__(self, account: Account) -> None:
        self.account = account
        self.inbox: Inbox | None = None
        self.has_left = False

    def start_match(self, game_id: str) -> None: ...

    def deal(self, deal: Deal) -> None: ...

    def offer(self, spot: Spot | None) -> None:
        """Ask for a move. With None, the player asked for its turn too early."""

    def end_hand(self, hand: HandResult, cards: Cards) -> None: ...

    def end_match(self, result: Result, forfeit: Forfeit | None) -> None: ...

    def call_off(self) -> None:
        """End the match with no result, because it will be played again."""

    def ask_for_a_sign(self) -> None:
        """Have the player send any action at once, to show that the server can be reached."""
        self.receive(Word.WAIT)

    async def wait_until_idle(self) -> None:
        """Wait until it is done with its match, so that no stray action reaches the next."""

    def dismiss(self, why: str = "") -> None:
        """Tell the player that its game is over, and end its stream."""

    def receive(self, action: str | None) -> None:
        """Pass an action on to the player's match, if it is in one."""
        if self.inbox:
            self.inbox.put_nowait((self, action))


class AbsentSeat(Seat):
    """The seat of a team that is not there. It forfeits at once."""

    def __init__(self, account: Account, why: str) -> None:
        super().__init__(account)
        self.has_left, self.why_it_left = True, why


class RemoteSeat(Seat):
    """A player at the far end of a stream."""

    league_id: str | None = None
    """Sent with each result, to say that the next match waits until it is confirmed."""
    has_stalled = _is_called_off = False

    def __init__(self, account: Account, limits: ServerLimits) -> None:
        super().__init__(account)
        self.outbox: asyncio.Queue[Message] = asyncio.Queue()
        self.on_leave: Callable[[], None] = lambda: None
        self._most_unanswered, self._unanswered = limits.unanswered_messages, 0
        self._confirmed = asyncio.Event()
        self._confirmed.set()

    def start_match(self, game_id: str) -> None:
        self._is_called_off = False
        if not self.has_left:
            self._confirmed.clear()
        self.send(Message(event=messages.GameStart))

    def deal(self, deal: Deal) -> None:
        seat = deal.situation.seat
        self.send(
            Message(
                event=messages.CardDeal,
                available_actions=[Word.WAIT if seat else Word.AVAILABLE_ACTIONS],
                turn_order=seat + 1,
                card_rank=deal.rank or HIDDEN,
                card_image=deal.image,
            )
        )

    def offer(self, spot: Spot | None) -> None:
        actions, so_far = (OFFERS[spot], join_moves(spot.history)) if spot else ([Word.WAIT], None)
        self.send(Message(event=messages.NextAction, available_actions=actions, inf_set=so_far))

    def end_hand(self, hand: HandResult, cards: Cards) -> None:
        inf_set = format_ending(cards, hand.moves)
        self.send(Message(event=messages.RoundResult, inf_set=inf_set, round_evaluation=hand.chips))

    def end_match(self, result: Result, forfeit: Forfeit | None) -> None:
        if forfeit:
            if result is Result.DEFEAT:
                event = messages.InvalidAction
            elif forfeit is Forfeit.ILLEGAL:
                event = messages.OpponentInvalidAction
            else:
                event = messages.OpponentDisconnected
            self.send(Message(event=event, available_actions=[Word.WAIT]))
        self.has_stalled = forfeit is Forfeit.STALLED and result is Result.DEFEAT
        league = self.league_id
        self.send(Message(event=messages.GameResult, game_result=result, coordinator_id=league))

    def call_off(self) -> None:
        self._is_called_off = True
        self.ask_for_a_sign("The match has failed through no fault of yours, and is played again.")

    def ask_for_a_sign(self, news: str = "") -> None:
        # Every client sends back an action that is the only one on offer.
        self.send(Message(event=messages.NextAction, available_actions=[Word.WAIT], error=news))

    async def wait_until_idle(self) -> None:
        await self._confirmed.wait()

    def dismiss(self, why: str = "") -> None:
        # The course's client reads this field only in an Error, so it takes no harm from it.
        self.send(Message(event=messages.Close, error=why))

    def send(self, message: Message) -> None:
        self._unanswered = 0
        self.outbox.put_nowait(message)

    def hear(self, action: str) -> None:
        """Take an action that has come in on the stream."""
        self._unanswered, self.has_stalled = self._unanswered + 1, False
        if self._unanswered > self._most_unanswered:
            self.refuse(f"Too many messages: over {self._most_unanswered} that needed no answer.")
        elif self.inbox is None and (action == Word.CONFIRM_END_GAME or self._is_called_off):
            self._confirmed.set()
        else:
            self.receive(action)

    def leave(self) -> None:
        if not self.has_left:
            self.has_left = True
            self._confirmed.set()
            self.on_leave()
            self.receive(None)

    def refuse(self, error: str) -> None:
        """End the stream with an error. The player forfeits if it is in a match."""
        self.send(Message(event=messages.Error, error=error))
        self.why_it_left = f"The server cut it off: {error}"
        self.leave()
