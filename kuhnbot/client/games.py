"""Join a game id as often as `--games` says, and queue again after a failure if that is safe."""

from time import monotonic, sleep

from kuhnbot.client.connection import ServerAnswer
from kuhnbot.client.contests import play_contest
from kuhnbot.client.refusals import ServerError
from kuhnbot.client.stream import PlaySetup, Stream
from kuhnbot.protocol.wire import BOT, RANDOM
from kuhnbot.support.errors import InputError, KuhnbotError

# An id may be a knock-out. With eight players, its winner plays three matches.
_MATCHES_TO_PREPARE = 3
_NEEDS_A_SECOND_PLAYER = "Another player must join. To play the server's bot, add --play bot."


def play_games(setup: PlaySetup, about: ServerAnswer, games: int) -> None:
    """Join the game this many times.

    Each time is one match or one whole contest. A match that breaks down does not stop the ones
    after it, but its error is raised at the end.
    """
    is_single_match = setup.game_id in (BOT, RANDOM)
    failure = None
    for games_left in reversed(range(games)):
        setup.get_ready(1 if is_single_match else _MATCHES_TO_PREPARE)
        if about.is_a_contest:
            play_contest(setup)
            continue
        stream, error = _queue_and_play(setup)
        if games_left and stream.reporter.doubts_the_bank and not about.terms:
            raise InputError(
                f"Stopped, because this server's bank is not {setup.guard.settings.rules.bank}, "
                "and a strategy needs the right one. Ask your teacher for it, and add --bank."
            )
        if error is None:
            continue
        if games_left:
            setup.report_failure(error, "Going on to the next match.")
            failure = KuhnbotError(f"Not every match was finished. {error}")
            setup.connection.wait_for_server()  # It may be restarting.
        elif is_single_match or about.terms or isinstance(error, ServerError):
            raise error
        else:
            advice = "This server cannot take a player back into a game. Ask for a new game id."
            raise KuhnbotError(f"{error} {advice}") from error
    if failure:
        raise failure


def _queue_and_play(setup: PlaySetup) -> tuple[Stream, KuhnbotError | None]:
    """Wait for an opponent and play. Return the stream, and the error if play broke down.

    An error before the start is raised, unless queueing again for a random opponent may help.
    """
    queued_at, timeouts, is_random = monotonic(), setup.timeouts, setup.game_id == RANDOM
    while True:
        stream = Stream(setup, queued_at, lambda: _NEEDS_A_SECOND_PLAYER if is_random else "")
        try:
            stream.run()
            return stream, None
        except KuhnbotError as error:
            if stream.reporter.has_started:
                return stream, error
            has_time = monotonic() - queued_at + timeouts.requeue_pause < timeouts.wait
            is_bad_luck = isinstance(error, ServerError) and error.worth_queueing_again
            if not (is_random and has_time and is_bad_luck):
                raise
            setup.report_failure(error, "Queueing again.")
            sleep(timeouts.requeue_pause)
