"""kuhnbot review"""

from pathlib import Path

import click

from kuhnbot.cli import options
from kuhnbot.cli.display.output import Output, count_of, warn
from kuhnbot.game import Deck
from kuhnbot.support.errors import InputError
from kuhnbot.support.files import LOG_DIR

_MISREADS_DRAWN = 3


@click.command()
@click.argument("paths", nargs=-1, type=Path, metavar="[LOG_OR_FOLDER]...")
@click.option("--cards", type=options.DECK_SIZE, help="Only matches with this deck.")
@click.option(
    "--match",
    "--replay",
    "replay",
    type=int,
    metavar="N",
    help="Replay the Nth match, hand by hand. -1 is the last.",
)
@click.option("--show", is_flag=True, help="Draw every misread card, or every card of a replay.")
@click.option("--misreads", type=options.FOLDER, help="Save each misread card in this folder.")
@options.policy_file("--export", "Save what the opponents did as a policy file.")
@options.plot("the bank in the replayed match, or else the last")
@options.force
@options.as_json
def review(
    *,
    paths: tuple[Path, ...],
    cards: str | None,
    replay: int | None,
    show: bool,
    misreads: Path | None,
    export: Path | None,
    plot: Path | None,
    as_json: bool,
) -> None:
    """See what your logs say about you and your opponents.

    It reads logs/ unless you name other logs or folders.
    """
    from kuhnbot.cli.display import review_view as view
    from kuhnbot.records.log_reader import logged_matches
    from kuhnbot.records.review import Review

    if not paths and not LOG_DIR.exists():
        raise InputError(f"There is no {LOG_DIR}/ here. Play a match first, or name a log.")
    output, summary, chosen, number, wrong = Output(as_json), Review(), None, 0, 0
    for match in logged_matches(paths or [LOG_DIR], warn):
        if cards and match.run.rules.deck != Deck.of(cards):
            continue
        for misread in summary.add(match):
            wrong += 1
            if replay is None and (show or wrong <= _MISREADS_DRAWN):
                view.show_misread(output, misread)
            if misreads:
                misread.save(misreads)
        if replay in (None, -1, summary.matches):
            chosen, number = match, summary.matches
    if chosen is None and (replay is not None or plot):
        there = count_of(summary.matches, "finished match", "finished matches")
        raise InputError(
            f"There is no match {-1 if replay is None else replay}: the logs hold {there}."
        )

    content = view.summary_as_json(summary)
    if replay is not None and chosen:
        view.show_replay(output, chosen, show)
        content["replay"] = [record.as_json() for record in chosen.hands]
    else:
        view.show_summary(output, summary)
        if wrong > _MISREADS_DRAWN and not (show or misreads):
            output.say("\n--show draws every misread card, and --misreads FOLDER saves them.")
    if export:
        summary.export(export)
        output.explain(f"The opponents' table: {export}")
    if plot and chosen:
        view.plot_banks(plot, chosen, number)
        output.explain(f"Plot: {plot}")
    output.json(content)
