"""Drive a session over one gRPC stream.

Three threads keep three kinds of delay apart. The *pump* answers the server and waits only for a
move, within its limit. The *worker* runs the player. The *caller* reports what happened and watches
for silence, so a slow disk or a blocked pipe never costs a move.
"""

from concurrent.futures import wait
from queue import Empty, SimpleQueue
from threading import Thread
from time import monotonic
from typing import TypeAlias

import grpc

from kuhnbot.client.clock import ClockedPlayer, Notes
from kuhnbot.client.connection import Connection
from kuhnbot.client.refusals import ServerError, without_tokens
from kuhnbot.client.session import (
    Closed,
    Decide,
    Effect,
    HandEnded,
    MatchEnded,
    MatchStarted,
    Notice,
    Send,
    Session,
)
from kuhnbot.client.timeouts import Timeouts
from kuhnbot.game import HandResult, Result, Rules
from kuhnbot.players.faults import Fault, Tally
from kuhnbot.players.player import Deal
from kuhnbot.protocol.wire import BOT, RANDOM, Word
from kuhnbot.records.match_log import HandRecord, MatchRecord
from kuhnbot.support.errors import KuhnbotError

_TICK = 0.1


class Observer:
    """Hears what happens, always on the caller's thread."""

    def waiting(self, seconds: float) -> None:
        """Called often while no match is being played."""

    def match_started(self, game_id: str) -> None: ...

    def hand_ended(self, record: HandRecord) -> None: ...

    def match_ended(self, record: MatchRecord) -> None: ...

    def fault(self, fault: Fault) -> None: ...

    def warn(self, message: str) -> None: ...

    def game_failed(self, error: KuhnbotError, next_step: str) -> None:
        """A stream ended in an error, and another will be opened."""


_Report: TypeAlias = tuple[MatchStarted | HandEnded | MatchEnded | Closed, Notes] | BaseException


class Stream:
    """One Play call: a match, or a whole tournament."""

    def __init__(
        self,
        connection: Connection,
        game: str,
        rules: Rules,
        player: ClockedPlayer,
        limits: Timeouts,
        observer: Observer,
    ) -> None:
        self._connection, self._game, self._rules = connection, game, rules
        self._player, self._limits, self._observer = player, limits, observer
        self._is_single_match = game in (BOT, RANDOM)
        self._actions: SimpleQueue[str | None] = SimpleQueue()
        self._reports: SimpleQueue[_Report] = SimpleQueue()
        self._quiet_since: float | None = None  # None while it is our own turn.
        self._warned_at: float | None = None
        self._match: MatchRecord | None = None
        self._has_result = False
        self.has_started = False

    def run(self, queued_at: float) -> None:
        """Play until the server closes. Whatever is raised, the open match is reported first."""
        self._quiet_since = queued_at
        self._actions.put(Word.CONNECT)
        actions = iter(self._actions.get, None)
        self._call = self._connection.play(self._game, self._rules.deck, actions)
        pump = Thread(target=self._pump, name="pump", daemon=True)
        pump.start()
        try:
            self._follow()
        except BaseException as error:
            self._call.cancel()
            self._salvage(error)
            raise
        finally:
            # Closing our side first lets the server end the call normally.
            self._actions.put(None)
            pump.join(0 if self._call.cancelled() else 0.5)
            self._call.cancel()

    def _pump(self) -> None:
        session = Session(self._rules, self._game)
        try:
            for message in self._call:
                for effect in session.receive(message):
                    self._perform(effect)
            raise KuhnbotError("The server ended the stream before the game was over.")
        except grpc.RpcError as error:
            self._reports.put(self._connection.explain(error))
        except BaseException as error:
            self._reports.put(error)

    def _perform(self, effect: Effect) -> None:
        player = self._player
        match effect:
            case Send(action):
                self._actions.put(action)
                return  # Talk that moves the game no further counts as silence.
            case Notice(text):
                player.notes.notices.append(without_tokens(text))
                return
            case Decide():
                self._quiet_since = None
                self._actions.put(player.move(effect))
            case Deal():
                player.deal(effect)
            case MatchStarted(game_id):
                player.tell(player.player.start_match, game_id)
                self._reports.put((effect, Notes()))
            case HandEnded(hand):
                self._reports.put((effect, player.end_hand(hand)))
            case MatchEnded(result):
                if result is not Result.UNFINISHED:
                    player.tell(player.player.end_match, result)
                self._reports.put((effect, player.take_notes()))
                if result is Result.WIN and not self._is_single_match:
                    player.tell(player.player.prepare, 1)  # While we wait for the next duel.
            case Closed(error):
                if error:
                    player.tell(player.player.error, without_tokens(error))
                self._reports.put((effect, player.take_notes()))
        self._quiet_since = monotonic()

    def _follow(self) -> None:
        while True:
            try:
                report = self._reports.get(timeout=_TICK)
            except Empty:
                if self._has_waited_enough():
                    return
                continue
            if isinstance(report, BaseException):
                if isinstance(report, KuhnbotError) and self._is_done():
                    return
                raise report
            event, notes = report
            try:
                if notes.last_call:
                    wait([notes.last_call], self._limits.move)
            finally:  # Ctrl-C during the wait must not lose the hand.
                self._report(event, notes)
            if isinstance(event, Closed):
                if event.error and not self._is_done():
                    raise ServerError(event.error)
                return

    def _is_done(self) -> bool:
        """Once a single match has its result, no trouble with the stream can matter."""
        return self._is_single_match and self._has_result and self._match is None

    def _has_waited_enough(self) -> bool:
        since, limits = self._quiet_since, self._limits
        if since is None or not self._reports.empty():
            return False
        quiet = monotonic() - since
        if self._match is None:
            if self._is_single_match and self.has_started:
                return quiet > limits.close
            if quiet > limits.wait:
                what = "the next duel or the end" if self.has_started else "an opponent"
                raise KuhnbotError(f"Gave up waiting for {what} after {limits.wait:g} s (--wait).")
            self._observer.waiting(quiet)
        elif quiet > limits.silence:
            silent = f"The server has been silent for {quiet:.0f} s in the middle of a match."
            if self._is_single_match or quiet > limits.wait:
                raise KuhnbotError(f"{silent} The opponent may have left.")
            if self._warned_at != since:
                self._warned_at = since
                self._observer.warn(f"{silent} Staying, because leaving can hang a tournament.")
        return False

    def _report(self, event: MatchStarted | HandEnded | MatchEnded | Closed, notes: Notes) -> None:
        faults = list(notes.faults)
        for notice in notes.notices:
            self._observer.warn(notice)
        for fault in faults:
            self._observer.fault(fault)
            if self._match:
                self._match.faults.add(fault)
        errors = [*notes.notices, *(fault.message for fault in faults)]
        match event:
            case MatchStarted(game_id):
                self.has_started = True
                self._match = MatchRecord(game_id, Result.UNFINISHED, 0, self._rules.bank, Tally())
                self._observer.match_started(game_id)
            case HandEnded(hand) if self._match:
                self._end_hand(self._match, hand, notes, errors)
            case MatchEnded(result, _, text):
                self._end_match(result, [*errors, str(ServerError(text))] if text else errors)

    def _end_hand(
        self, match: MatchRecord, hand: HandResult, notes: Notes, errors: list[str]
    ) -> None:
        match.hands += 1
        image = notes.deal.image if notes.deal else None
        record = HandRecord(match.hands, hand, image, notes.reading, notes.state, errors)
        match.bank = record.bank
        self._observer.hand_ended(record)

    def _end_match(self, result: Result, errors: list[str]) -> None:
        if match := self._match:
            self._match, match.result, match.errors = None, result, errors
            self._has_result = result is not Result.UNFINISHED
            self._observer.match_ended(match)

    def _salvage(self, error: BaseException) -> None:
        """Report what the pump had already seen, and then the match that was cut short."""
        while not self._reports.empty():
            if not isinstance(report := self._reports.get(), BaseException):
                self._report(*report)
        cause = str(error) if isinstance(error, KuhnbotError) else "The player left the match."
        self._report(Closed(), self._player.take_notes())
        self._end_match(Result.UNFINISHED, [cause])
