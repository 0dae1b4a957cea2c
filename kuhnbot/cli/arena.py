"""The `kuhnbot arena` command."""

from contextlib import ExitStack
from pathlib import Path

import click

from kuhnbot.cli import WRONG_INPUT, options
from kuhnbot.cli.display.output import Output, note, report_error
from kuhnbot.cli.display.progress import progress_bar
from kuhnbot.cli.grouped_help import GroupedCommand
from kuhnbot.game import Deck, Rules

_PRECISION = 0.5  # In percentage points.
_SECONDS, _SECONDS_FOR_A_CLASS, _ENTRANTS_IN_A_CLASS = 120.0, 180.0, 20


@click.command(
    cls=GroupedCommand,
    groups={
        "Who plays": "--against --vary",
        "The rules and the cards": "--cards --bank --betting-only --noise --rotation --model",
        "When to stop": "--precision --seconds --matches",
        "How to simulate": "--simulate --in-place --workers --seed",
        "Output": "--out --plot --force --json",
    },
    epilog=options.STRATEGY_NAMES,
)
@click.argument("entrants", nargs=-1, metavar="A B [C]...")
@click.option(
    "--against",
    multiple=True,
    metavar="STRATEGY|field",
    help="Let each entrant play this opponent, and not the other entrants. Repeat it for more "
    "opponents. 'field' stands for the six test bots.",
)
@click.option(
    "--vary",
    multiple=True,
    metavar="KEY=X,Y,Z",
    help="Enter A once for each value of this option. Repeat it to try all combinations.",
)
@options.betting_only
@click.option(
    "--precision",
    type=options.Number(0, 50, min_open=True),
    help="Stop a pair once its win rate is known within this many percentage points.  "
    f"[default: {_PRECISION}]",
)
@click.option(
    "--seconds",
    type=options.SECONDS,
    help=f"Stop playing after this long.  [default: {_SECONDS:g}, or {_SECONDS_FOR_A_CLASS:g} for "
    f"over {_ENTRANTS_IN_A_CLASS} entrants; for grades, also until every pair has met]",
)
@click.option(
    "--matches",
    type=options.Whole(2),
    help="Play this many matches for each pair. The two defaults above then do not apply.",
)
@options.cards
@options.bank
@click.option(
    "--noise", type=options.NOISE, help="Deal images in which this share of the pixels is noise."
)
@click.option(
    "--rotation",
    type=options.DEGREES,
    help="Deal images that are turned by up to this many degrees.",
)
@options.model
@click.option(
    "--simulate", is_flag=True, help="Play matches even where the win rate can be computed exactly."
)
@click.option(
    "--workers",
    type=options.Whole(1, 256),
    help="Use this many processes, each with its own copy of your bots.  "
    "[default: one copy of each bot]",
)
@options.in_place
@options.sheet("entrant")
@options.plot("the results")
@options.force
@options.seed
@options.as_json
def arena(
    *,
    entrants: tuple[str, ...],
    against: tuple[str, ...],
    vary: tuple[str, ...],
    betting_only: bool,
    precision: float | None,
    seconds: float | None,
    matches: int | None,
    deck: Deck,
    bank: int,
    noise: float | None,
    rotation: float | None,
    model: str | None,
    simulate: bool,
    workers: int | None,
    in_place: bool,
    out: Path | None,
    plot: Path | None,
    seed: int | None,
    as_json: bool,
) -> None:
    """Find which bot is better, with the luck taken out.

    Every two entrants play each other. A zip or a folder stands for all the hand-ins in it.
    Ctrl-C prints the results so far.

    \b
    Examples:
      kuhnbot arena adaptive confidence
      kuhnbot arena hand-ins.zip:python=own --out grades.xlsx
      kuhnbot arena confidence --vary Q=0.2,0.5,0.8 --against field
    """
    from kuhnbot.arena.comparison import Comparison
    from kuhnbot.arena.entrants import (
        Variation,
        entrants_named,
        is_download,
        variants_of,
        with_the_field,
    )
    from kuhnbot.arena.grades import PERCENTAGES, Grade
    from kuhnbot.arena.schedule import StoppingRule
    from kuhnbot.cli.display.arena_view import ArenaProgress, ArenaView
    from kuhnbot.players.dealer import Conditions
    from kuhnbot.support.spreadsheets import save_sheet

    options.check_sheet(out, Grade._fields)
    variations = [Variation.parse(text) for text in vary]
    if variations and entrants:
        entrants = (*variants_of(entrants[0], variations), *entrants[1:])
    output, seed = Output(as_json), options.seed_or_new(seed)
    conditions = Conditions(Rules(deck, bank), noise, rotation, model, betting_only, in_place)
    if betting_only and conditions.uses_images:
        raise click.UsageError(
            "--betting-only reads no cards, so leave out --noise and --rotation."
        )
    if model and not conditions.uses_images:
        raise click.UsageError("--model applies only with --noise or --rotation.")

    unpacked = click.get_current_context().with_resource(ExitStack())
    names, has_download = entrants_named(entrants, unpacked), any(map(is_download, entrants))
    if len(names) == 1 and names[0].copies and not against:
        raise click.UsageError("These hand-ins are identical, so give them an opponent: --against.")
    if len(names) < (1 if against or has_download else 2):
        raise click.UsageError(
            "Name two strategies, as in 'arena adaptive random', or use --against."
        )
    is_for_grades, has_no_limit = bool(out or has_download), not (matches or precision or seconds)
    waits_for_every_pair = is_for_grades and seconds is None
    if matches is None:
        precision = precision or _PRECISION
        seconds = seconds or (
            _SECONDS_FOR_A_CLASS if len(names) > _ENTRANTS_IN_A_CLASS else _SECONDS
        )
    margin = None if precision is None else precision / 100
    rule = StoppingRule(matches, margin, seconds, has_no_limit, waits_for_every_pair)
    with progress_bar("Loading") as update:
        comparison = Comparison(
            names,
            conditions,
            rule,
            seed,
            against=entrants_named(with_the_field(against), unpacked),
            simulate=simulate,
            workers=workers,
            on_loading=update,
        )
    with comparison:
        for failure in dict.fromkeys(map(str, comparison.failures.values())):
            report_error(failure)
        if comparison.failures and comparison.running_pairing():
            note("The arena goes on with the others.")
        is_finished = False
        try:
            with progress_bar("Playing") as update:
                comparison.run(ArenaProgress(comparison, update).show)
            is_finished = True
        finally:
            view = ArenaView(output, comparison, seed)
            view.show(has_download)
            has_places = any(grade.place for grade in view.grades)
            if out and out.exists() and not (is_finished and has_places):
                output.explain(f"{out} is left as it was, because there is no full result.")
            elif out:
                save_sheet(out, [Grade._fields, *view.grades], PERCENTAGES)
                output.explain(f"Saved a row for each entrant in {out}.")
    if plot:
        view.plot(plot, variations)
    if comparison.failures or (is_for_grades and not all(grade.place for grade in view.grades)):
        click.get_current_context().exit(WRONG_INPUT)
