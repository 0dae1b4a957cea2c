"""kuhnbot serve"""

from contextlib import closing, suppress
from dataclasses import asdict
from pathlib import Path
from queue import Empty, Full, Queue

import click

from kuhnbot.cli import options
from kuhnbot.cli.display.output import Output, note, warn
from kuhnbot.game import Deck
from kuhnbot.players.faults import Fault, Tally
from kuhnbot.records.journal import Journal
from kuhnbot.server.results import LOG_HEADER, Bracket, Duel
from kuhnbot.server.settings import ServerSettings, TournamentPlan
from kuhnbot.support.files import LOG_DIR

_MOST_UNPRINTED = 1000


@click.command(epilog=options.STRATEGY_NAMES)
@click.option("--host", default=ServerSettings.host, help="The address to listen on.")
@click.option(
    "--port", type=options.Whole(0, 65535), default=ServerSettings.port, help="0 picks a free one."
)
@click.option("--players", type=options.Whole(1, 100_000), default=4, help="Tokens to issue.")
@click.option("--tokens", type=options.FILE, help="Keep tokens and names in this file.")
@click.option(
    "--bot", default=ServerSettings.bot, metavar="STRATEGY", help="How the server's bots play."
)
@click.option("--tournament", type=options.Whole(2, 256), help="Host a knock-out with N seats.")
@click.option(
    "--tournament-wait",
    type=options.SECONDS,
    default=TournamentPlan.wait,
    help="Seconds from its first arrival until bots fill the empty seats.",
)
@options.cards
@click.option(
    "--noise", type=options.NOISE, default=ServerSettings.noise, help="Share of noisy pixels."
)
@click.option(
    "--rotation", type=options.DEGREES, default=ServerSettings.rotation, help="In degrees."
)
@options.bank
@click.option("--reveal-cards", is_flag=True, help="Send each player its rank with the image.")
@click.option(
    "--move-timeout",
    type=options.SECONDS,
    default=ServerSettings.move_timeout,
    help="Seconds until a silent player forfeits.",
)
@click.option(
    "--log-dir", type=Path, default=LOG_DIR / "server", metavar="FOLDER", help="For the results."
)
@options.seed
@options.as_json
def serve(
    *,
    host: str,
    port: int,
    players: int,
    tokens: Path | None,
    bot: str,
    tournament: int | None,
    tournament_wait: float,
    deck: Deck,
    noise: float,
    rotation: float,
    bank: int,
    reveal_cards: bool,
    move_timeout: float,
    log_dir: Path,
    seed: int | None,
    as_json: bool,
) -> None:
    """Host matches and tournaments, until Ctrl-C.

    Any client of the course's protocol can join. Games use either deck; --cards is the
    tournament's.
    """
    from kuhnbot.server.accounts import Accounts
    from kuhnbot.server.listener import Server

    output = Output(as_json, is_optional=True)
    settings = ServerSettings(
        host=host.strip("[] "),
        port=port,
        bot=bot,
        noise=noise,
        rotation=rotation,
        bank=bank,
        reveal_cards=reveal_cards,
        move_timeout=move_timeout,
        seed=seed,
        tournament=TournamentPlan(tournament, deck, tournament_wait) if tournament else None,
    )
    # Only this thread prints, so an output pipe that nobody reads holds up no match.
    unprinted: Queue[Duel | Bracket | Fault] = Queue(_MOST_UNPRINTED)

    def announce(news: Duel | Bracket | Fault) -> None:
        if not isinstance(news, Fault):
            journal.write(_as_json(news))
        with suppress(Full):
            unprinted.put_nowait(news)

    server = Server(settings, Accounts(players, tokens), announce)
    with closing(Journal(log_dir, LOG_HEADER, warn)) as journal, server:
        faults = Tally()
        address, issued = server.address, server.accounts.tokens
        if not address.is_loopback:
            warn(f"Others can reach {address}, and the protocol is plain text, tokens included.")
        output.say(f"Listening on {address}. Ctrl-C stops the server.")
        for token in issued:
            output.say(f"Test player token: {token}")
        if server.tournament_id:
            output.say(f"Tournament id: {server.tournament_id}")
            output.say(f"It has {tournament} seats. Join with --cards {len(deck)} and --play ID.")
        started = {"address": str(address), "tokens": issued, "tournament_id": server.tournament_id}
        output.json({"type": "listening", **started})
        while True:
            with suppress(Empty):  # Windows delivers Ctrl-C only between waits.
                _show(output, unprinted.get(timeout=0.2), faults)


def _as_json(news: Duel | Bracket) -> dict[str, object]:
    return {"type": "match" if isinstance(news, Duel) else "tournament", **asdict(news)}


def _show(output: Output, news: Duel | Bracket | Fault, faults: Tally) -> None:
    if isinstance(news, Fault):
        warn(news.message)
        if news.traceback and not faults.counts[news.kind]:
            note(news.traceback)
        faults.add(news)
        return
    output.json(_as_json(news))
    if isinstance(news, Duel):
        output.say(str(news))
        return
    for number, duels in enumerate(news.rounds, start=1):
        output.say("Final" if number == len(news.rounds) else f"Round {number}")
        for duel in duels:
            output.say(f"  {duel}")
    output.say(f"Tournament winner: {news.winner}", colour="green")
