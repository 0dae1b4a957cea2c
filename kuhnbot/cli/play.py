"""The `kuhnbot play` command."""

from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from random import Random

import click

from kuhnbot.cli import credentials, options
from kuhnbot.cli.display.output import Output, note, report_faults, warn
from kuhnbot.cli.grouped_help import GroupedCommand
from kuhnbot.client.timeouts import Timeouts
from kuhnbot.client.typed_settings import parse_address, parse_game
from kuhnbot.game import Deck, Rules
from kuhnbot.players.faults import FaultCounts
from kuhnbot.players.opening import open_player
from kuhnbot.players.player import DEFAULT_MOVE_LIMIT, LeaveMatch, Occasion, Player, PlayerSettings
from kuhnbot.protocol.address import LOCAL, Address
from kuhnbot.protocol.terms import Terms
from kuhnbot.protocol.wire import BOT, RANDOM
from kuhnbot.strategies.names import DEFAULT_STRATEGY, HUMAN
from kuhnbot.support.errors import InputError
from kuhnbot.support.files import LOG_DIR


@click.command(
    cls=GroupedCommand,
    groups={
        "Who plays for you": "--strategy --agent --model",
        "What to play": "--play --games --cards --bank",
        "Practice, with no server": "--practice --bot --noise --rotation",
        "On a server": "--token --local --global --server --create --rename",
        "Time limits": "--move-limit --silence-limit --wait",
        "Output": "--show --log-dir --json",
    },
    epilog=options.STRATEGY_NAMES,
)
@click.option("--token", help="Your token.  [default: KUHNBOT_TOKEN, else token_key.txt]")
@click.option(
    "--play",
    "game",
    default=RANDOM,
    metavar="bot|random|ID",
    help="Play the server's bot, any other player, or the private match or contest with this id.",
)
@options.cards
@click.option("--local", is_flag=True, help=f"Use {LOCAL}. This is the default with a token.")
@click.option(
    "--global",
    "public",
    is_flag=True,
    help="Use the server in KUHNBOT_GLOBAL_SERVER or server_address.txt.",
)
@click.option("--server", metavar="HOST:PORT", help="Use this server.")
@click.option(
    "--practice", is_flag=True, help="Play a built-in bot. This is the default with no token."
)
@click.option("--create", is_flag=True, help="Open a private match, print its id and stop.")
@click.option("--rename", metavar="NAME", help="Change your name on the server and stop.")
@click.option(
    "--strategy", default=DEFAULT_STRATEGY, help="How to bet, or 'human' to play yourself."
)
@click.option(
    "--agent", metavar="FILE", help="Play a course team's agent.py, in place of a strategy."
)
@click.option(
    "--games",
    type=options.Whole(1),
    default=1,
    help="How many matches to play. A whole contest counts as one.",
)
@click.option("--show", is_flag=True, help="Draw each card.")
@options.model
@options.bank
@click.option("--bot", default="random", metavar="STRATEGY", help="The practice opponent.")
@options.servers_noise
@options.servers_rotation
@click.option(
    "--move-limit",
    type=options.SECONDS,
    default=DEFAULT_MOVE_LIMIT,
    help="Seconds until a safe move is played for a slow bot.",
)
@click.option(
    "--silence-limit",
    type=options.SECONDS,
    default=Timeouts.silence,
    help="Seconds to wait for a silent server during a match.",
)
@click.option(
    "--wait",
    type=options.SECONDS,
    default=Timeouts.wait,
    help="Seconds to wait for an opponent or for the next match.",
)
@click.option("--log-dir", type=Path, default=LOG_DIR, metavar="FOLDER", help="Where the log goes.")
@options.seed
@options.as_json
def play(
    *,
    token: str | None,
    game: str,
    deck: Deck,
    local: bool,
    public: bool,
    server: str | None,
    practice: bool,
    create: bool,
    rename: str | None,
    strategy: str,
    agent: str | None,
    games: int,
    show: bool,
    model: str | None,
    bank: int,
    bot: str,
    noise: float,
    rotation: float,
    move_limit: float,
    silence_limit: float,
    wait: float,
    log_dir: Path,
    seed: int | None,
    as_json: bool,
) -> None:
    """Play on a server, or practise against a built-in bot.

    \b
    Examples:
      kuhnbot play --practice --agent team/agent.py
      kuhnbot play --server HOST:PORT --token TOKEN --strategy adaptive
    """
    from kuhnbot.cli.display.match_view import MatchView
    from kuhnbot.client.connection import Connection, ServerAnswer
    from kuhnbot.client.games import play_games
    from kuhnbot.client.match_log import PRACTICE, LogHeader, MatchLog
    from kuhnbot.client.stream import PlaySetup

    output = Output(as_json, is_optional=True)
    game = parse_game(game)
    is_human = strategy.strip().lower() == HUMAN
    if agent and options.was_given("strategy"):
        raise click.UsageError("Give --agent or --strategy, not both.")
    if is_human and as_json:
        raise click.UsageError("--strategy human needs the screen, so leave out --json.")
    if rename is not None and not rename.strip():
        raise click.UsageError("--rename needs a name.")
    if [practice, local, public, server is not None].count(True) > 1:
        raise click.UsageError("Give only one of --practice, --local, --global and --server.")
    needs_server = create or rename is not None or game not in (BOT, RANDOM)
    if practice and needs_server:
        raise click.UsageError("--create, --rename and game ids need a server, not --practice.")
    remote = None if practice else _remote(token, local, public, server, needs_server)
    if remote and game == remote[1]:
        raise click.UsageError("--play takes a game id, and that is your token.")
    if remote and (create or rename is not None):
        _rename_or_create(output, *remote, Rules(deck, bank), create, rename)
        return

    name = agent or strategy
    with ExitStack() as stack:
        about = ServerAnswer()
        if remote:
            connection = stack.enter_context(Connection(*remote))
            about = connection.ask_about(game, wait, warn)
        rules = _rules_on_server(Rules(deck, bank), about.terms)
        is_practice = remote is None
        on_a_server = Occasion.AGAINST_A_SERVERS_BOT if game == BOT else Occasion.AGAINST_TEAMS
        settings = PlayerSettings(
            rules,
            model,
            move_limit=None if is_human and is_practice else move_limit,
            occasion=Occasion.PRACTICE if is_practice else on_a_server,
            seed=seed,
        )
        human = partial(_human, output, settings)
        guard = open_player(name, settings, prefers_agent=bool(agent), human=human)
        stack.enter_context(guard)
        card_reader = guard.load_reader()  # It is loaded now, while no clock is running.
        reader = None if guard.reads_images else card_reader.name
        if remote:
            # An id that the server has not confirmed may be a token, typed in the wrong place.
            is_a_game = game in (BOT, RANDOM) or (about.terms and about.terms.kind != "unknown")
            shown = game if is_a_game else "<hidden>"
            terms = f"{len(rules.deck)} cards and a bank of {rules.bank}"
            against = {BOT: "against its bot", RANDOM: "against the next player who is waiting"}
            place = against.get(game, f"in the game '{shown}'")
            output.explain(f"Playing on {remote[0]} {place}, with {terms}.")
            header = LogHeader(rules, name, str(remote[0]), shown, reader)
        else:
            from kuhnbot.server.practice import practice_server

            faults = FaultCounts()
            stack.callback(report_faults, f"The opponent {bot}", faults)
            serving = practice_server(rules, bot, noise, rotation, seed, faults.add)
            connection, game = stack.enter_context(Connection(*stack.enter_context(serving))), BOT
            output.explain(f"Practice against the '{bot}' bot, with {len(deck)} cards.")
            header = LogHeader(rules, name, PRACTICE, BOT, reader)
            if not options.was_given("silence_limit"):  # The opponent may be in a debugger.
                silence_limit = wait
        output.explain(f"Strategy: {name}. Card reader: {reader or 'its own'}.")

        view = MatchView(output, name, rules, draws_cards=show, lists_hands=not is_human)
        log = MatchLog(log_dir, header, view.warn)
        stack.callback(lambda: view.show_summary(log.journal.path))
        rng = Random(None if seed is None else f"moves-{seed}")
        setup = PlaySetup(connection, game, guard, rng, Timeouts(silence_limit, wait), log, view)
        with log, suppress(LeaveMatch):
            play_games(setup, about, games)


def _rules_on_server(typed: Rules, terms: Terms | None) -> Rules:
    """Take the rules from the server if it tells them, and refuse a typed value that disagrees."""
    if terms is None:
        return typed
    if options.was_given("bank") and typed.bank != terms.bank:
        raise InputError(f"This server's bank is {terms.bank}, not {typed.bank}. Leave out --bank.")
    if not options.was_given("deck"):
        return Rules(Deck.of(terms.cards), terms.bank)
    if terms.kind not in (BOT, RANDOM, "unknown") and len(typed.deck) != terms.cards:
        raise InputError(
            f"This game has {terms.cards} cards, not {len(typed.deck)}. Leave out --cards."
        )
    return Rules(typed.deck, terms.bank)


def _human(output: Output, settings: PlayerSettings) -> Player:
    from kuhnbot.cli.display.human import Human

    return Human(output, settings)


def _remote(
    token_flag: str | None, local: bool, public: bool, server: str | None, required: bool
) -> tuple[Address, str] | None:
    """Return the address and the token, or None if nothing points to a server."""
    address = LOCAL
    if public:
        address = credentials.global_address()
    elif server is not None:
        address = parse_address(server, "--server")
    token = credentials.find_token(token_flag)
    if token is None:
        if local or public or server or required:
            raise InputError(f"A server needs your token. {credentials.HOW_TO_GIVE_A_TOKEN}")
        return None
    for name in ("bot", "noise", "rotation"):
        if options.was_given(name):
            raise click.UsageError(f"--{name} applies only to practice. Add --practice.")
    return address, token


def _rename_or_create(
    output: Output, address: Address, token: str, typed: Rules, create: bool, rename: str | None
) -> None:
    """Carry out --rename and --create, which play no match."""
    from kuhnbot.client.connection import Connection

    with Connection(address, token) as connection:
        if rename is not None:
            connection.rename(rename)
            output.say(f"Your name is now {rename}.")
            output.json({"name": rename})
            if not create:
                note("To play a match, run the command again without --rename.")
        if create:
            terms = connection.ask_about(BOT, Timeouts.silence, warn).terms
            deck = _rules_on_server(typed, terms).deck
            game_id = connection.create(deck)
            output.say(game_id)
            output.json({"id": game_id})
            note(f"Both players must join within 100 s, with --cards {len(deck)} --play {game_id}")
