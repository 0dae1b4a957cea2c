"""`kuhnbot review` sums up the logs of earlier matches, or replays one match."""

from pathlib import Path

import click

from kuhnbot.cli import options
from kuhnbot.cli.display.output import Output, warn
from kuhnbot.client.typed_settings import parse_address
from kuhnbot.support.errors import InputError
from kuhnbot.support.files import LOG_DIR
from kuhnbot.support.plurals import count_of

_MISREADS_DRAWN = 3


@click.command()
@click.argument("paths", nargs=-1, type=Path, metavar="[LOG_OR_FOLDER]...")
@click.option(
    "--cards", type=options.DECK_SIZE, help="Count only the matches with this size of deck."
)
@click.option("--server", metavar="HOST:PORT|practice", help="Count only the matches played there.")
@click.option(
    "--match",
    "replay",
    type=int,
    metavar="N",
    help="Replay the Nth match, hand by hand. -1 is the last.",
)
@click.option("--show", is_flag=True, help="Draw every misread card, or every card of a replay.")
@click.option("--misreads", type=options.FOLDER, help="Save each misread card in this folder.")
@options.policy_file("--export", "Save what the opponents did as a policy file.")
@options.plot("your bank in the replayed match, or else in the last match")
@options.force
@options.as_json
def review(
    *,
    paths: tuple[Path, ...],
    cards: str | None,
    server: str | None,
    replay: int | None,
    show: bool,
    misreads: Path | None,
    export: Path | None,
    plot: Path | None,
    as_json: bool,
) -> None:
    """See what your logs say about you and your opponents.

    It reads logs/ unless you name other logs or folders.

    \b
    Examples:
      kuhnbot review --export opponents.json
      kuhnbot review --match -1 --plot bank.png
    """
    from kuhnbot.cli.display import review_view as view
    from kuhnbot.client.log_reader import logged_matches
    from kuhnbot.client.match_log import PRACTICE
    from kuhnbot.client.review import Misread, played_on, review_matches

    if not paths and not LOG_DIR.exists():
        raise InputError(f"There is no {LOG_DIR}/ here. Play a match first, or name a log.")
    output = Output(as_json)
    misread_count = 0

    def on_misread(misread: Misread) -> None:
        nonlocal misread_count
        misread_count += 1
        if replay is None and (show or misread_count <= _MISREADS_DRAWN):
            view.show_misread(output, misread)
        if misreads:
            misread.save(misreads)

    if server and (server := server.strip().lower()) != PRACTICE:
        server = str(parse_address(server, "--server"))
    matches = (
        match
        for match in played_on(server, logged_matches(paths or [LOG_DIR], warn))
        if cards in (None, str(len(match.header.rules.deck)))
    )
    summary, chosen = review_matches(matches, replay, on_misread)
    if chosen is None and (replay is not None or plot):
        wanted = "to plot" if replay is None else replay
        found = count_of(summary.matches, "finished match", "finished matches")
        raise InputError(f"There is no match {wanted}: the logs hold {found}.")

    exported = summary.export(export) if export else None
    content = view.summary_as_json(summary)
    if replay is not None and chosen:
        view.show_replay(output, chosen.match, show)
        content["replay"] = [record.as_json() for record in chosen.match.hands]
    else:
        view.show_summary(output, summary)
        if misread_count > _MISREADS_DRAWN and not (show or misreads):
            output.say("\n--show draws every misread card, and --misreads FOLDER saves them.")
    if exported:
        output.explain(f"The table of the opponents on {exported.name}: {export}")
    if plot and chosen:
        view.plot_banks(plot, chosen.match, chosen.number)
        output.explain(f"Plot: {plot}")
    output.json(content)
