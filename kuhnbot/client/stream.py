"""Follow one Play call to its end: one match, or a whole contest.

The pump answers the server on one thread. The caller's thread reports what happened and watches for
silence, so a slow disk or a blocked pipe never costs a move.
"""

from collections.abc import Callable
from queue import Empty
from threading import Thread
from time import monotonic

import grpc

from kuhnbot.client.connection import Connection
from kuhnbot.client.pump import Pump
from kuhnbot.client.refusals import ConnectionLostError, ServerError
from kuhnbot.client.reports import Observer, Reporter
from kuhnbot.client.session import Closed
from kuhnbot.client.timeouts import Timeouts
from kuhnbot.game import Result, Rules
from kuhnbot.protocol.secrecy import without_tokens
from kuhnbot.records.match_log import WE_LEFT
from kuhnbot.support.errors import KuhnbotError

_TICK = 0.1
_NOTICEABLE_WAIT = 1.0


class Stream:
    """A stream starts the pump's thread, passes on its reports, and enforces the timeouts."""

    def __init__(
        self,
        pump: Pump,
        rules: Rules,
        timeouts: Timeouts,
        observer: Observer,
        why_we_wait: Callable[[], str],
    ) -> None:
        self._why_we_wait = why_we_wait
        self._pump, self._rules, self._timeouts, self._observer = pump, rules, timeouts, observer
        self._warned_at: float | None = None
        self.reporter = Reporter(observer, rules.bank)

    def run(self, connection: Connection, game_id: str) -> None:
        """Play until the server closes. Whatever is raised, the open match is reported first."""
        pump = self._pump
        call = connection.play(game_id, self._rules.deck, iter(pump.actions.get, None))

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
                report = self._pump.reports.get(timeout=_TICK)
            except Empty:
                if self._has_waited_enough():
                    return
                continue
            if isinstance(report, Closed):
                if report.reason:
                    self._observer.note(without_tokens(report.reason))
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
        return self._pump.is_single_match and self.reporter.has_result and not self.reporter.match

    def _has_waited_enough(self) -> bool:
        """Say whether to stop waiting for a Close. Raise an error if another wait is too long."""
        since = self._pump.quiet_since
        limits = self._timeouts
        has_started = self.reporter.has_started
        if since is None or not self._pump.reports.empty():
            return False
        quiet = monotonic() - since
        if self.reporter.match is None:
            if self._pump.is_single_match and has_started:
                return quiet > limits.close
            if quiet > limits.wait:
                what = "the next match or the end" if has_started else "an opponent"
                raise KuhnbotError(f"Gave up waiting for {what} after {limits.wait:g} s (--wait).")
            if quiet > _NOTICEABLE_WAIT:
                self._observer.waiting(quiet, self._why_we_wait())
        elif quiet > limits.silence:
            silent = f"The server has been silent for {quiet:.0f} s in the middle of a match."
            if self._pump.is_single_match or quiet > limits.wait:
                raise KuhnbotError(f"{silent} The opponent may have left.")
            if self._warned_at != since:
                self._warned_at = since
                self._observer.warn(f"{silent} Staying, because leaving can hang a knock-out.")
        return False

    def _salvage(self, error: BaseException) -> None:
        """Report what the pump had already seen, and then the match that was cut short."""
        while not self._pump.reports.empty():
            if not isinstance(report := self._pump.reports.get(), BaseException):
                self.reporter.take(report)
        cause = str(error) if isinstance(error, KuhnbotError) else WE_LEFT
        self.reporter.end_match(Result.UNFINISHED, cause)
