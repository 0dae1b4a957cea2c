"""The command `kuhnbot serve`."""

from contextlib import ExitStack
from pathlib import Path

import click

from kuhnbot.cli import options
from kuhnbot.cli.display.output import Output, warn
from kuhnbot.cli.grouped_help import GroupedCommand
from kuhnbot.game import Deck
from kuhnbot.server.settings import DEFAULT_MATCHES, ContestPlan, ServerLimits, ServerSettings
from kuhnbot.support.extras import require
from kuhnbot.support.files import LOG_DIR

_PORT = options.Whole(0, 65535)
_SEATS = options.Whole(2, ServerLimits.contest_seats)


@click.command(
    cls=GroupedCommand,
    groups={
        "Where to listen": "--host --port --web",
        "The teams, and where they are kept": "--db --roster --team-column --players --tokens",
        "Open a contest at the start": "--league --matches --tournament --tournament-wait --cards",
        "The matches": "--bank --move-timeout --bot --noise --rotation --reveal-cards --seed",
        "Output": "--log-dir --json",
    },
    epilog=options.STRATEGY_NAMES,
)
@click.option(
    "--host",
    default=ServerSettings.host,
    help="The address to listen on. Give 0.0.0.0 to let other machines in.",
)
@click.option(
    "--port", type=_PORT, default=ServerSettings.port, help="The players' port. 0 picks a free one."
)
@click.option(
    "--web",
    type=_PORT,
    metavar="PORT",
    help="Serve web pages on this port, with standings, replays and the teacher's controls.",
)
@click.option("--db", type=options.FILE, help="Keep teams, contests and matches in this file.")
@click.option(
    "--roster", type=options.FILE, help="Give each team in this CSV or .xlsx file a token."
)
@click.option("--team-column", metavar="TITLE", help="The roster's column that names the teams.")
@click.option(
    "--players",
    type=options.Whole(1, 100_000),
    default=4,
    help="Add test players until there are this many teams, and print their tokens. The default "
    "is none with --roster, --tokens, an existing --db, or both --db and --web.",
)
@click.option("--tokens", type=options.FILE, help="Import the teams in this JSON file.")
@click.option(
    "--bot", default=ServerSettings.bot, metavar="STRATEGY", help="How the server's bots play."
)
@click.option(
    "--tournament", type=_SEATS, metavar="N", help="Open a knock-out. Bots take its empty seats."
)
@click.option("--league", type=_SEATS, metavar="N", help="Open a league for up to N teams.")
@click.option(
    "--matches",
    type=options.Whole(1, ServerLimits.matches_per_pair),
    default=DEFAULT_MATCHES,
    help="Each pair of teams in the league plays this many matches.",
)
@click.option(
    "--tournament-wait",
    type=options.SECONDS,
    help="The contest starts this many seconds after the first team joins, and later waits as long "
    "for absent teams.  [default: no limit for a team of the roster, and 60 for a test player]",
)
@options.cards
@options.servers_noise
@options.servers_rotation
@options.bank
@click.option("--reveal-cards", is_flag=True, help="Send each player its rank with the image.")
@click.option(
    "--move-timeout",
    type=options.SECONDS,
    default=ServerSettings.move_timeout,
    help="A player that is silent for this many seconds forfeits.",
)
@click.option(
    "--log-dir",
    type=Path,
    default=LOG_DIR / "server",
    metavar="FOLDER",
    help="Write the log of the results in this folder.",
)
@options.seed
@options.as_json
def serve(
    *,
    host: str,
    port: int,
    web: int | None,
    db: Path | None,
    roster: Path | None,
    team_column: str | None,
    players: int,
    tokens: Path | None,
    bot: str,
    tournament: int | None,
    league: int | None,
    matches: int,
    tournament_wait: float | None,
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
    """Host matches, knock-outs and leagues, until Ctrl-C.

    Any client of the course's protocol can join. --cards is the deck of the contest, and of a
    single match unless its players ask for the other one.

    \b
    Examples:
      kuhnbot serve
      kuhnbot serve --db class.db --roster teams.csv --web 8000 --host 0.0.0.0
    """
    from kuhnbot.cli.display.server_view import ServerView
    from kuhnbot.server.event_log import EventLog
    from kuhnbot.server.server import Server, ServerFiles

    if tournament and league:
        raise click.UsageError("Give --tournament or --league, and open more from the --web pages.")
    if options.was_given("matches") and not league:
        raise click.UsageError("--matches applies only to a league. Add --league.")
    if roster and not db:
        raise click.UsageError("--roster needs --db, to keep the teams' tokens in.")
    if team_column is not None and not (roster and team_column.strip()):
        raise click.UsageError("--team-column needs --roster, and the title of one of its columns.")
    has_real_teams = roster or tokens or (db and (db.exists() or web is not None))
    if has_real_teams and not options.was_given("players"):
        players = 0
    if web is not None:
        require("flask", "web")
        require("waitress", "web")
    seats = tournament or league
    plan = ContestPlan(seats, deck, tournament_wait, matches if league else None)
    view = ServerView(Output(as_json, is_optional=True))
    settings = ServerSettings(
        host=host.strip("[] "),
        port=port,
        bot=bot,
        noise=noise,
        rotation=rotation,
        decks=(deck, *(other for other in ServerSettings.decks if other != deck)),
        bank=bank,
        reveal_cards=reveal_cards,
        move_timeout=move_timeout,
        seed=seed,
        has_pages=web is not None,
        contest=plan if seats else None,
    )
    log = EventLog(log_dir)

    def show_last_warnings() -> None:
        for warning in log.close():
            warn(warning)

    files = ServerFiles(db, tokens, roster, team_column)
    with ExitStack() as stack:
        stack.callback(show_last_warnings)
        server = Server(settings, log.add, players, files)
        log.open()
        stack.enter_context(server)
        links = None
        if web is not None:
            from kuhnbot.server.pages.site import serving_pages

            links = stack.enter_context(serving_pages(server, web, plan))
        view.show_start(server, links)
        while True:
            if event := log.take(seconds=0.2):  # Windows delivers Ctrl-C only between waits.
                view.show(event)
