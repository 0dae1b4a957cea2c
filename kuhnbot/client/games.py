"""Play one game after another, queueing again where that is safe."""

from random import Random
from time import monotonic, sleep

from kuhnbot.client.connection import Connection
from kuhnbot.client.contests import play_contest
from kuhnbot.client.pump import Pump
from kuhnbot.client.refusals import ServerError
from kuhnbot.client.reports import Observer
from kuhnbot.client.stream import Stream
from kuhnbot.client.timeouts import Timeouts
from kuhnbot.players.guard import Guard
from kuhnbot.protocol.wire import BOT, RANDOM
from kuhnbot.support.errors import KuhnbotError

_DUELS_TO_PREPARE = 3  # An id may be a tournament, and three duels win one of eight players.


def play_games(
    connection: Connection,
    game: str,
    guard: Guard,
    observer: Observer,
    games: int,
    timeouts: Timeouts,
) -> None:
    """`game` is `bot`, `random` or an id. A tournament counts as one game.

    A match that breaks down does not stop the games after it, but its error is raised at the end.
    """
    failure, seed = None, guard.settings.seed
    rng = Random(None if seed is None else f"moves-{seed}")
    for games_left in reversed(range(games)):
        guard.on_fault = observer.fault
        guard.get_ready(1 if game in (BOT, RANDOM) else _DUELS_TO_PREPARE)
        if game not in (BOT, RANDOM) and connection.is_a_contest(game):
            play_contest(connection, game, guard, observer, timeouts, rng)
            continue
        queued_at = monotonic()
        while True:
            pump = Pump(game, guard, rng, queued_at)
            stream = Stream(pump, guard.settings.rules, timeouts, observer)
            try:
                stream.run(connection, game)
                break
            except KuhnbotError as error:
                has_started = stream.reporter.has_started
                if has_started and games_left:
                    observer.game_failed(error, "Going on to the next game.")
                    failure = KuhnbotError(f"Not every match was finished. {error}")
                    connection.wait_for_server()  # It may be restarting.
                    break
                in_time = monotonic() - queued_at + timeouts.requeue_pause < timeouts.wait
                is_bad_luck = isinstance(error, ServerError) and error.worth_queueing_again
                if has_started and game not in (BOT, RANDOM) and not isinstance(error, ServerError):
                    advice = "If it is a contest, run this command again when the server is back."
                    raise KuhnbotError(f"{error} {advice}") from error
                if has_started or game != RANDOM or not (in_time and is_bad_luck):
                    raise
                observer.game_failed(error, "Queueing again.")
                sleep(timeouts.requeue_pause)
    if failure:
        raise failure
