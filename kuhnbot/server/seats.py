"""A table's view of a player: messages go out, and actions come in."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from random import Random
from typing import TypeAlias

from kuhnbot.client.session import Decide, HandEnded, MatchStarted, Send, Session
from kuhnbot.game import Rules
from kuhnbot.players.faults import OnFault, attempt, legal_move, safe_move
from kuhnbot.players.player import Deal, Player, StrategyPlayer
from kuhnbot.players.worker import Worker
from kuhnbot.protocol import game_pb2 as messages
from kuhnbot.protocol.wire import Word
from kuhnbot.server.accounts import Account
from kuhnbot.server.settings import ServerLimits
from kuhnbot.strategies.names import StrategyFactory

Message: TypeAlias = messages.PlayGameResponse
Inbox: TypeAlias = asyncio.Queue[tuple["Seat", str | None]]
"""A table's actions in the order that they came. None means that the player has left."""


class Seat:
    def __init__(self, name: str, account: Account | None = None) -> None:
        self.name, self.account = name, account
        self.inbox: Inbox | None = None
        self.has_left = False
        self.on_leave: Callable[[], None] = lambda: None
        self.confirmed = asyncio.Event()

    @property
    def is_bot(self) -> bool:
        return self.account is None

    def send(self, message: Message) -> None:
        raise NotImplementedError

    def receive(self, action: str) -> None:
        if action == Word.CONFIRM_END_GAME and self.inbox is None:
            self.confirmed.set()
        elif self.inbox:
            self.inbox.put_nowait((self, action))

    def leave(self) -> None:
        if not self.has_left:
            self.has_left = True
            self.confirmed.set()
            self.on_leave()
            if self.inbox:
                self.inbox.put_nowait((self, None))

    def refuse(self, error: str) -> None:
        self.send(Message(event=messages.Error, error=error))
        self.leave()

    async def settle(self, timeout: float | None) -> None:
        """Wait for the result to be confirmed, so that no stray action reaches the next duel."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.confirmed.wait(), timeout)

    async def dismiss(self, timeout: float | None) -> None:
        await self.settle(timeout)
        self.send(Message(event=messages.Close))


class RemoteSeat(Seat):
    """A player at the far end of a stream."""

    def __init__(self, account: Account, limits: ServerLimits) -> None:
        # On one line, so that a name cannot pass for a line of the server's output.
        super().__init__(" ".join(account.name.split()) or "(no name)", account)
        self.outbox: asyncio.Queue[Message] = asyncio.Queue()
        self._most_unanswered, self._unanswered = limits.unanswered_messages, 0

    def send(self, message: Message) -> None:
        self._unanswered = 0
        self.outbox.put_nowait(message)

    def receive(self, action: str) -> None:
        self._unanswered += 1
        if self._unanswered > self._most_unanswered:
            self.refuse(f"Too many messages: over {self._most_unanswered} that needed no answer.")
        else:
            super().receive(action)


class BotSeat(Seat):
    """A strategy that reads the same messages as a client, on a thread of its own."""

    def __init__(
        self, name: str, factory: StrategyFactory, rules: Rules, rng: Random, on_fault: OnFault
    ) -> None:
        super().__init__(name)
        self._factory, self._rules, self._rng = factory, rules, rng
        self._player = Player()
        self._on_fault = on_fault
        self._session = Session(rules, game_id="")
        self._loop = asyncio.get_running_loop()
        self._worker = Worker()

    def send(self, message: Message) -> None:
        self._worker.submit(lambda: self._react(message))
        if message.event in (messages.Close, messages.Error):
            self._worker.close()

    def _react(self, message: Message) -> None:
        for effect in self._session.receive(message):
            match effect:
                case Send(action):
                    self._loop.call_soon_threadsafe(self.receive, action)
                case MatchStarted(game_id):
                    attempt(self._on_fault, self._start_match, game_id)
                case Deal():
                    self._player.deal(effect)
                case Decide(spot, deal):
                    move = attempt(self._on_fault, legal_move, self._player, spot)
                    move = move or safe_move(self._rules.deck, deal.standing, spot, deal.rank)
                    self._loop.call_soon_threadsafe(self.receive, move)
                case HandEnded(hand):
                    attempt(self._on_fault, self._player.end_hand, hand)

    def _start_match(self, game_id: str) -> None:
        self._player = StrategyPlayer(self._factory(), self._rules, self._rng)
        self._player.start_match(game_id)
