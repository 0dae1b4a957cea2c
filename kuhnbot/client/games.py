"""Play one game after another, queueing again where that is safe."""

from contextlib import closing
from time import monotonic, sleep

from kuhnbot.client.clock import ClockedPlayer
from kuhnbot.client.connection import Connection
from kuhnbot.client.refusals import ServerError
from kuhnbot.client.stream import Observer, Stream
from kuhnbot.client.timeouts import Timeouts
from kuhnbot.game import Rules
from kuhnbot.players.player import Player
from kuhnbot.protocol.wire import BOT, RANDOM
from kuhnbot.support.errors import KuhnbotError

_DUELS_TO_PREPARE = 3  # An id may be a tournament, and three duels win one of eight players.


def play_games(
    connection: Connection,
    game: str,
    rules: Rules,
    player: Player,
    observer: Observer,
    games: int = 1,
    limits: Timeouts = Timeouts(),  # noqa: B008 (frozen)
) -> None:
    """`game` is `bot`, `random` or an id. A tournament counts as one game.

    A match that breaks down does not stop the games after it, but its error is raised at the end.
    """
    failure = None
    with closing(ClockedPlayer(player, rules.deck, limits.move)) as clocked:
        for games_left in reversed(range(games)):
            clocked.prepare(1 if game in (BOT, RANDOM) else _DUELS_TO_PREPARE, limits.silence)
            queued_at = monotonic()
            while True:
                stream = Stream(connection, game, rules, clocked, limits, observer)
                try:
                    stream.run(queued_at)
                except KuhnbotError as error:
                    if stream.has_started and games_left:
                        observer.game_failed(error, "Going on to the next game.")
                        failure = KuhnbotError(f"Not every match was finished. {error}")
                        connection.wait_for_server()  # It may be restarting.
                        break
                    in_time = monotonic() - queued_at + limits.requeue_pause < limits.wait
                    if (
                        stream.has_started
                        or game != RANDOM
                        or not (in_time and _is_bad_luck(error))
                    ):
                        raise
                    observer.game_failed(error, "Queueing again.")
                    sleep(limits.requeue_pause)
                else:
                    break
    if failure:
        raise failure


def _is_bad_luck(error: KuhnbotError) -> bool:
    return isinstance(error, ServerError) and error.worth_queueing_again
