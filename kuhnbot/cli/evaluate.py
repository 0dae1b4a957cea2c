"""kuhnbot evaluate"""

import re
from functools import partial
from pathlib import Path

import click

from kuhnbot.cli import WRONG_INPUT, options
from kuhnbot.cli.display.output import (
    Output,
    count_of,
    note,
    report_error,
    report_faults,
    with_interval,
)
from kuhnbot.game import RANKS
from kuhnbot.strategies.syntax import StrategyName
from kuhnbot.support.errors import InputError

_IMAGES, _IMAGES_PER_POINT = 4000, 1000
_TEAM_IMAGES, _TEAM_IMAGES_PER_POINT = 400, 100


@click.command()
@click.argument("folder", required=False, type=Path)
@click.option(
    "--count",
    type=options.Whole(1, 10**6),
    help=f"Images to generate.  [default: {_IMAGES}, or {_TEAM_IMAGES} for a team's reader]",
)
@click.option("--noise", type=options.NOISE, help="Their noise.  [default: from 0 to 0.7]")
@click.option("--rotation", type=options.DEGREES, default=180, help="Their largest angle.")
@click.option("--unseen-fonts", is_flag=True, help="Draw them in fonts kept out of training.")
@click.option("--network-only", is_flag=True, help="Leave out the second opinion.")
@options.model
@options.plot("accuracy against noise")
@options.force
@options.seed
@options.as_json
def evaluate(
    *,
    folder: Path | None,
    count: int | None,
    noise: float | None,
    rotation: float,
    unseen_fonts: bool,
    network_only: bool,
    model: str | None,
    plot: Path | None,
    seed: int | None,
    as_json: bool,
) -> None:
    """Measure the card reader's accuracy.

    It reads the images in FOLDER, named like K_39.png or K/39.png, or else newly generated ones.
    With --model team/model.py[:python=PATH], it scores a team's own reader beside the shipped one.
    """
    import numpy as np

    from kuhnbot.cards import scoring
    from kuhnbot.cards.folders import read_folder
    from kuhnbot.cards.reader import CardReader
    from kuhnbot.cards.samples import UNSEEN_FONTS, CardStyle
    from kuhnbot.players.team_reader import TeamReader

    for name in ("noise", "unseen_fonts", *(() if plot else ("count", "rotation"))):
        if folder and options.was_given(name):
            flag = name.replace("_", "-")
            raise click.UsageError(f"--{flag} applies to generated images, not to a folder.")
    output, rng, context = Output(as_json), np.random.default_rng(seed), click.get_current_context()
    team, judges = None, dict[str, scoring.Judge]()
    if model and re.search(r"\.py(:|$)", model, re.IGNORECASE):
        team = context.with_resource(TeamReader(StrategyName.parse(model)))
        judges[team.name] = partial(scoring.score_ranks, team.identify)
    reader = CardReader("shipped" if team else model, second_opinion=not network_only)
    judges[reader.name] = partial(scoring.score, reader)
    per_point = min(count or _IMAGES, _TEAM_IMAGES_PER_POINT if team else _IMAGES_PER_POINT)
    count, skipped = count or (_TEAM_IMAGES if team else _IMAGES), []

    def skip(error: InputError) -> None:
        skipped.append(str(error))
        report_error(error)

    levels = CardStyle.noise if noise is None else (noise, noise)
    style = CardStyle(levels, rotation, UNSEEN_FONTS if unseen_fonts else ())
    cards = read_folder(folder, skip, blank_if_no_card=True) if folder else style.sample(count, rng)
    if team:
        note(f"Asking {team.name} for each card. With Keras's predict, 1,000 take about a minute.")
    scores = [judge(cards) for judge in judges.values()]
    name, result = next(iter(judges)), scores[0]

    noises = " to ".join(f"{level:g}" for level in dict.fromkeys(levels))
    source = f"in {folder}" if folder else f"at noise {noises}, turned up to {rotation:g} degrees"
    alone = ", network alone" if network_only and not team else ""
    if team:
        report_faults(name, team.faults)
    output.say(f"Card reader: {name}{alone}. {count_of(result.images, 'image')} {source}.")
    output.say(f"Accuracy {with_interval(result.accuracy, digits=2)}, with 95% confidence.")
    if team:
        output.say(f"Shipped reader, same images: {with_interval(scores[-1].accuracy, digits=2)}.")
        if not folder:
            output.say("A local server's cards are easier: --noise 0.15 --rotation 15.")
    output.say("" if team else f"Calibration error {result.calibration_error:.4f}.\n")
    confusion = dict(zip(RANKS, result.confusion.tolist(), strict=True))
    rows = [[rank, *map(str, counts)] for rank, counts in confusion.items()]
    output.table(["Card", *(f"read as {rank}" for rank in RANKS), "no card"], rows)
    output.json(
        {
            "model": name,
            "second_opinion": reader.second_opinion and not team,
            "images": result.images,
            **dict(zip(("accuracy", "low", "high"), result.accuracy, strict=True)),
            **({"shipped_accuracy": scores[-1].accuracy.value} if team else {}),
            "calibration_error": result.calibration_error,
            "confusion": {
                rank: dict(zip((*RANKS, "none"), counts, strict=True))
                for rank, counts in confusion.items()
            },
            "skipped": skipped,
        }
    )
    if plot:
        from kuhnbot.cli.display import plots

        plots.accuracy_against_noise(plot, scoring.accuracy_by_noise(judges, per_point, style, rng))
        output.explain(f"Plot, from newly generated images: {plot}")
    if skipped:
        context.exit(WRONG_INPUT)
