"""Follow one Play call to its end: a match, or a whole tournament.

The pump answers the server on one thread. The caller's thread reports what happened and watches for
silence, so a slow disk or a blocked pipe never costs a move.
"""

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
from kuhnbot.support.errors import KuhnbotError

_TICK = 0.1


class Stream:
    def __init__(self, pump: Pump, rules: Rules, timeouts: Timeouts, observer: Observer) -> None:
        self._pump, self._rules, self._timeouts, self._observer = pump, rules, timeouts, observer
        self._warned_at: float | None = None
        self.reporter = Reporter(observer, rules.bank)

    def run(self, connection: Connection, game: str) -> None:
        """Play until the server closes. Whatever is raised, the open match is reported first."""
        pump = self._pump
        call = connection.play(game, self._rules.deck, iter(pump.actions.get, None))

        def answer() -> None:
            try:
                pump.run(call)
                raise ConnectionLostError("The server ended the stream before the game was over.")
            except BaseException as error:
                is_rpc = isinstance(error, grpc.RpcError)
                pump.reports.put(connection.explain(error) if is_rpc else error)  # type: ignore[arg-type]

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
        while True:
            try:
                report = self._pump.reports.get(timeout=_TICK)
            except Empty:
                if self._has_waited_enough():
                    return
                continue
            if isinstance(report, Closed) and report.reason:
                self._observer.note(without_tokens(report.reason))
            if isinstance(report, Closed) and report.error:
                report = ServerError(report.error)
            if isinstance(report, Closed) or (isinstance(report, KuhnbotError) and self._is_done()):
                return
            if isinstance(report, BaseException):
                raise report
            self.reporter.take(report)

    def _is_done(self) -> bool:
        """Once a single match has its result, no trouble with the stream can matter."""
        return self._pump.is_single_match and self.reporter.has_result and not self.reporter.match

    def _has_waited_enough(self) -> bool:
        since, limits, has_started = (
            self._pump.quiet_since,
            self._timeouts,
            self.reporter.has_started,
        )
        if since is None or not self._pump.reports.empty():
            return False
        quiet = monotonic() - since
        if self.reporter.match is None:
            if self._pump.is_single_match and has_started:
                return quiet > limits.close
            if quiet > limits.wait:
                what = "the next duel or the end" if has_started else "an opponent"
                raise KuhnbotError(f"Gave up waiting for {what} after {limits.wait:g} s (--wait).")
            self._observer.waiting(quiet)
        elif quiet > limits.silence:
            silent = f"The server has been silent for {quiet:.0f} s in the middle of a match."
            if self._pump.is_single_match or quiet > limits.wait:
                raise KuhnbotError(f"{silent} The opponent may have left.")
            if self._warned_at != since:
                self._warned_at = since
                self._observer.warn(f"{silent} Staying, because leaving can hang a tournament.")
        return False

    def _salvage(self, error: BaseException) -> None:
        """Report what the pump had already seen, and then the match that was cut short."""
        while not self._pump.reports.empty():
            if not isinstance(report := self._pump.reports.get(), BaseException):
                self.reporter.take(report)
        cause = str(error) if isinstance(error, KuhnbotError) else "The player left the match."
        self.reporter.end_match(Result.UNFINISHED, cause)
