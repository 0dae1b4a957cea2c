"""Answer the server, by giving each message to the session and carrying out its effects."""

from collections.abc import Iterable
from queue import SimpleQueue
from random import Random
from time import monotonic

from kuhnbot.agent import Deal
from kuhnbot.client.reports import HandPlayed, Remarks, Report
from kuhnbot.client.session import (
    Closed,
    Decide,
    Effect,
    HandEnded,
    MatchEnded,
    MatchStarted,
    Notice,
    Pause,
    Send,
    Session,
)
from kuhnbot.game import Result
from kuhnbot.players.guard import Guard
from kuhnbot.protocol import game_pb2 as messages
from kuhnbot.protocol.secrecy import logged, without_tokens
from kuhnbot.protocol.wire import BOT, RANDOM, Word

# After a hand we wait this long for the player's `Remarks`. This wait and the move limit together
# stay within the five seconds that the server allows.
_SECONDS_FOR_REMARKS = 1.0
# In a contest the next match may start at once, and if our ROUND is late we never see our card.
_SECONDS_BETWEEN_MATCHES = 0.05


class Pump:
    """A pump runs on its own thread, and waits for nothing but the server and the player.

    It puts what is to be sent in `actions`, and what has happened in `reports`.
    """

    def __init__(self, game_id: str, guard: Guard, rng: Random, queued_at: float) -> None:
        self._session = Session(guard.settings.rules, game_id)
        self._guard, self._rng = guard, rng
        self._image: bytes | None = None
        self.is_single_match = game_id in (BOT, RANDOM)
        self.actions: SimpleQueue[str | None] = SimpleQueue()
        self.reports: SimpleQueue[Report | BaseException] = SimpleQueue()
        self.quiet_since: float | None = queued_at
        """We have waited for the server since this time. It is None while our player is busy."""
        self.actions.put(Word.CONNECT)
        guard.on_fault = self.reports.put

    def run(self, received: Iterable[messages.PlayGameResponse]) -> None:
        """Answer each message, until the stream ends."""
        for message in received:
            for effect in self._session.receive(logged("received", message)):
                # A Send or a Notice does not move the match on, so it leaves `quiet_since` alone.
                if isinstance(effect, Send):
                    self.actions.put(effect.action)
                elif isinstance(effect, Notice):
                    self.reports.put(effect)
                else:
                    self.quiet_since = None
                    self._perform(effect)
                    self._guard.catch_up(0)  # It can work while we wait for the server.
                    self.quiet_since = monotonic()

    def _perform(self, effect: Effect) -> None:
        guard = self._guard
        match effect:
            case MatchStarted(game_id):
                self.reports.put(effect)
                guard.start_match(game_id, self._rng)
            case Deal():
                self._image = effect.image
                guard.deal(effect)
            case Decide(spot):
                self.actions.put(guard.move(spot))
            case HandEnded(hand):
                self.reports.put(HandPlayed(hand, self._image))
                guard.end_hand(hand)
                guard.catch_up(min(_SECONDS_FOR_REMARKS, guard.settings.move_limit or 1))
                self.reports.put(Remarks(guard.reading if self._image else None, guard.state))
                self._image = None
            case MatchEnded(result):
                guard.end_match(result)
                guard.catch_up(
                    _SECONDS_FOR_REMARKS if self.is_single_match else _SECONDS_BETWEEN_MATCHES
                )
                self.reports.put(effect)
                if result is Result.WIN and not self.is_single_match:
                    guard.start_getting_ready()
            case Pause():
                guard.get_ready(1)
            case Closed(error):
                if error:
                    guard.tell_error(without_tokens(error), _SECONDS_FOR_REMARKS)
                self.reports.put(effect)
