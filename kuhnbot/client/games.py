"""Join a game id as often as `--games` says, and queue again after a failure if that is safe."""

from random import Random
from time import monotonic, sleep

from kuhnbot.client.connection import Connection, ServerAnswer
from kuhnbot.client.contests import play_contest
from kuhnbot.client.pump import Pump
from kuhnbot.client.refusals import ServerError
from kuhnbot.client.reports import Observer
from kuhnbot.client.stream import Stream
from kuhnbot.client.timeouts import Timeouts
from kuhnbot.players.guard import Guard
from kuhnbot.protocol.wire import BOT, RANDOM
from kuhnbot.support.errors import KuhnbotError

# An id may be a knock-out. With eight players, its winner plays three matches.
_MATCHES_TO_PREPARE = 3
_NEEDS_A_SECOND_PLAYER = "Another player must join. To play the server's bot, add --play bot."


def play_games(
    connection: Connection,
    game_id: str,
    about: ServerAnswer,
    guard: Guard,
    observer: Observer,
    games: int,
    timeouts: Timeouts,
) -> None:
    """Join `game_id`, which may also be `bot` or `random`, this many times.

    Each time is one match or one whole contest. A match that breaks down does not stop the ones
    after it, but its error is raised at the end.
    """
    seed = guard.settings.seed
    rng = Random(None if seed is None else f"moves-{seed}")
    is_single_match = game_id in (BOT, RANDOM)
    failure = None
    for games_left in reversed(range(games)):
        guard.on_fault = observer.fault
        guard.get_ready(1 if is_single_match else _MATCHES_TO_PREPARE)
        if about.is_a_contest:
            play_contest(connection, game_id, guard, observer, timeouts, rng)
            continue
        error = _queue_and_play(connection, game_id, guard, observer, timeouts, rng)
        if error is None:
            continue
        if games_left:
            observer.game_failed(error, "Going on to the next match.")
            failure = KuhnbotError(f"Not every match was finished. {error}")
            connection.wait_for_server()  # It may be restarting.
        elif is_single_match or about.terms or isinstance(error, ServerError):
            raise error
        else:
            advice = "This server cannot take a player back into a game. Ask for a new game id."
            raise KuhnbotError(f"{error} {advice}") from error
    if failure:
        raise failure


def _queue_and_play(
    connection: Connection,
    game_id: str,
    guard: Guard,
    observer: Observer,
    timeouts: Timeouts,
    rng: Random,
) -> KuhnbotError | None:
    """Wait for an opponent and play. If play starts and then breaks down, return the error.

    An error before the start is raised, unless queueing again for a random opponent may help.
    """
    queued_at, why_we_wait = monotonic(), _NEEDS_A_SECOND_PLAYER if game_id == RANDOM else ""
    while True:
        pump = Pump(game_id, guard, rng, queued_at)
        stream = Stream(pump, guard.settings.rules, timeouts, observer, lambda: why_we_wait)
        try:
            stream.run(connection, game_id)
            return None
        except KuhnbotError as error:
            if stream.reporter.has_started:
                return error
            has_time = monotonic() - queued_at + timeouts.requeue_pause < timeouts.wait
            is_bad_luck = isinstance(error, ServerError) and error.worth_queueing_again
            if not (game_id == RANDOM and has_time and is_bad_luck):
                raise
            observer.game_failed(error, "Queueing again.")
            sleep(timeouts.requeue_pause)
