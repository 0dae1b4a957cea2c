"""Follow one Play call to its end: one match, or a whole contest.

The pump answers the server on one thread. The caller's thread reports what happened and watches for
silence, so a slow disk or a blocked pipe never costs a move.
"""

from collections.abc import Callable
from queue import Empty
from random import Random
from threading import Thread
from time import monotonic
from typing import NamedTuple

import grpc

from kuhnbot.client.connection import Connection
from kuhnbot.client.match_log import WE_LEFT, MatchLog
from kuhnbot.client.pump import Pump
from kuhnbot.client.refusals import ConnectionLostError, ServerError
from kuhnbot.client.reports import Observer, Reporter
from kuhnbot.client.session import Closed
from kuhnbot.client.timeouts import Timeouts
from kuhnbot.game import Result
from kuhnbot.players.guard import Guard
from kuhnbot.protocol.secrecy import without_tokens
from kuhnbot.support.errors import KuhnbotError

_TICK = 0.1
_NOTICEABLE_WAIT = 1.0


class PlaySetup(NamedTuple):
    """All that stays the same from one stream to the next, in one `kuhnbot play`."""

    connection: Connection
    game_id: str
    """The id of a match or a contest, or `bot` or `random`."""
    guard: Guard
    rng: Random
    timeouts: Timeouts
    log: MatchLog
    observer: Observer

    def get_ready(self, matches: int) -> None:
        """Let the player do its slow work before a stream opens."""
        self.guard.on_fault = self.observer.fault
        self.guard.get_ready(matches)

    def report_failure(self, error: KuhnbotError, next_step: str) -> None:
        """Report a stream that has ended in an error, when another one will be opened."""
        self.log.add_error(str(error))
        self.observer.warn(f"{error} {next_step}")


class Stream:
    """A stream starts the pump's thread, passes on its reports, and enforces the timeouts."""

    def __init__(self, setup: PlaySetup, queued_at: float, why_we_wait: Callable[[], str]) -> None:
        self._setup, self._why_we_wait = setup, why_we_wait
        self._warned_at: float | None = None
        self.pump = Pump(setup.game_id, setup.guard, setup.rng, queued_at)
        self.reporter = Reporter(setup.log, setup.observer, setup.guard.settings.rules.bank)

    def run(self) -> None:
        """Play until the server closes. Whatever is raised, the open match is reported first."""
        pump, connection = self.pump, self._setup.connection
        deck = self._setup.guard.settings.rules.deck
        call = connection.play(self._setup.game_id, deck, iter(pump.actions.get, None))

        def answer() -> None:
            try:
                pump.run(call)
                raise ConnectionLostError("The server ended the stream before play was over.")
            except grpc.RpcError as error:
                pump.reports.put(connection.explain(error))
            except BaseException as error:
                pump.reports.put(error)

        thread = Thread(target=answer, name="pump", daemon=True)
        thread.start()
        try:
            self._follow()
            pump.actions.put(None)  # Closing our side first lets the server end the call normally.
            thread.join(0.5)
        except BaseException as error:
            call.cancel()
            if isinstance(error, KuhnbotError):
                thread.join()  # The next stream must find the player free.
            self._salvage(error)
            raise
        finally:
            pump.actions.put(None)
            call.cancel()
        thread.join()

    def _follow(self) -> None:
        """Pass on the pump's reports until the stream closes, and raise any error among them."""
        while True:
            try:
                report = self.pump.reports.get(timeout=_TICK)
            except Empty:
                if self._has_waited_enough():
                    return
                continue
            if isinstance(report, Closed):
                if report.reason:
                    self._setup.observer.note(without_tokens(report.reason))
                if not report.error:
                    return
                report = ServerError(report.error)
            if isinstance(report, KuhnbotError) and self._is_done():
                return
            if isinstance(report, BaseException):
                raise report
            self.reporter.take(report)

    def _is_done(self) -> bool:
        """Say whether our only match has its result. After that, a broken stream is harmless."""
        return self.pump.is_single_match and self.reporter.has_result and not self.reporter.match

    def _has_waited_enough(self) -> bool:
        """Say whether to stop waiting for a Close. Raise an error if another wait is too long."""
        since = self.pump.quiet_since
        limits = self._setup.timeouts
        has_started = self.reporter.has_started
        if since is None or not self.pump.reports.empty():
            return False
        quiet = monotonic() - since
        if self.reporter.match is None:
            if self.pump.is_single_match and has_started:
                return quiet > limits.close
            if quiet > limits.wait:
                what = "the next match or the end" if has_started else "an opponent"
                raise KuhnbotError(f"Gave up waiting for {what} after {limits.wait:g} s (--wait).")
            if quiet > _NOTICEABLE_WAIT:
                self._setup.observer.waiting(quiet, self._why_we_wait())
        elif quiet > limits.silence:
            silent = f"The server has been silent for {quiet:.0f} s in the middle of a match."
            if self.pump.is_single_match or quiet > limits.wait:
                raise KuhnbotError(f"{silent} The opponent may have left.")
            if self._warned_at != since:
                self._warned_at = since
                self._setup.observer.warn(
                    f"{silent} Staying, because leaving can hang a knock-out."
                )
        return False

    def _salvage(self, error: BaseException) -> None:
        """Report what the pump had already seen, and then the match that was cut short."""
        while not self.pump.reports.empty():
            if not isinstance(report := self.pump.reports.get(), BaseException):
                self.reporter.take(report)
        cause = str(error) if isinstance(error, KuhnbotError) else WE_LEFT
        self.reporter.end_match(Result.UNFINISHED, cause)
