"""Play a league or a knock-out on kuhnbot's own server, and rejoin it after a lost connection.

The course's server cannot resume anything, so no other kind of game is rejoined.
"""

from functools import lru_cache
from random import SystemRandom
from time import monotonic, sleep

from kuhnbot.client.refusals import ConnectionLostError, ServerError
from kuhnbot.client.stream import PlaySetup, Stream
from kuhnbot.protocol.wire import Refusal
from kuhnbot.support.errors import KuhnbotError

_SECONDS_BETWEEN_REMINDERS = 30
_SECONDS_BETWEEN_QUESTIONS, _SECONDS_FOR_THE_STATUS = 3, 1


def play_contest(setup: PlaySetup) -> None:
    """Play until the contest ends, the server refuses us, or nothing has happened for the wait."""
    connection, timeouts = setup.connection, setup.timeouts

    @lru_cache(1)
    def status_at(period: float, quiet_since: float | None) -> str:
        """Ask the server again only when a few seconds have passed, or a match has been played."""
        about = connection.ask_once(setup.game_id, _SECONDS_FOR_THE_STATUS)
        return about.terms.status if about and about.terms else ""

    def why_we_wait() -> str:
        return status_at(monotonic() // _SECONDS_BETWEEN_QUESTIONS, stream.pump.quiet_since)

    last_progress = last_reminder = monotonic()
    is_rejoining = False
    pause = timeouts.first_rejoin_pause
    while True:
        connection.renew_for_a_contest()
        stream = Stream(setup, last_progress, why_we_wait)
        try:
            stream.run()
            return
        except ServerError as error:
            if not is_rejoining or error.refusal is not Refusal.FINISHED:
                raise
            setup.observer.note(error.text)  # It ended while we were away.
            return
        except ConnectionLostError as error:
            last_progress = stream.pump.quiet_since or monotonic()
            seconds_left = last_progress + timeouts.wait - monotonic()
            if seconds_left <= 0:
                gave_up = f"Gave up rejoining after {timeouts.wait:g} s (--wait)."
                raise KuhnbotError(f"{error} {gave_up}") from error
            if stream.reporter.has_started:
                is_rejoining, pause = False, timeouts.first_rejoin_pause
            if not is_rejoining or monotonic() - last_reminder > _SECONDS_BETWEEN_REMINDERS:
                is_rejoining, last_reminder = True, monotonic()
                next_step = f"Trying to rejoin the contest, for up to {seconds_left:.0f} s."
                setup.report_failure(error, next_step)
        # The pause is partly random, so that a whole class does not come back at the same moment.
        sleep(min(seconds_left, pause * SystemRandom().uniform(0.5, 1)))
        pause = min(2 * pause, timeouts.longest_rejoin_pause)
        setup.get_ready(1)
