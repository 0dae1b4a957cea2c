"""kuhnbot evaluate"""

from pathlib import Path

import click

from kuhnbot.cli import WRONG_INPUT, options
from kuhnbot.cli.display.output import Output, count_of, report_error, with_interval
from kuhnbot.game import RANKS
from kuhnbot.support.errors import InputError

_IMAGES_PER_POINT = 1000


@click.command()
@click.argument("folder", required=False, type=Path)
@click.option("--count", type=options.Whole(1, 10**6), default=4000, help="Images to generate.")
@click.option("--noise", type=options.NOISE, help="Their noise.  [default: from 0 to 0.7]")
@click.option("--rotation", type=options.DEGREES, default=180, help="Their largest angle.")
@click.option("--unseen-fonts", is_flag=True, help="Draw them in fonts kept out of training.")
@click.option("--network-only", is_flag=True, help="Leave out the second opinion.")
@options.model
@options.plot("accuracy against noise")
@options.seed
@options.as_json
def evaluate(
    *,
    folder: Path | None,
    count: int,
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
    """
    import numpy as np

    from kuhnbot.cards.folders import read_folder
    from kuhnbot.cards.reader import CardReader
    from kuhnbot.cards.samples import UNSEEN_FONTS, CardStyle
    from kuhnbot.cards.scoring import accuracy_by_noise, score

    for name in ("noise", "unseen_fonts", *(() if plot else ("count", "rotation"))):
        if folder and options.was_given(name):
            flag = name.replace("_", "-")
            raise click.UsageError(f"--{flag} applies to generated images, not to a folder.")
    output, rng = Output(as_json), np.random.default_rng(seed)
    reader = CardReader(model, second_opinion=not network_only)
    skipped = []

    def skip(error: InputError) -> None:
        skipped.append(str(error))
        report_error(error)

    levels = CardStyle.noise if noise is None else (noise, noise)
    style = CardStyle(levels, rotation, UNSEEN_FONTS if unseen_fonts else ())
    cards = read_folder(folder, skip, blank_if_no_card=True) if folder else style.sample(count, rng)
    result = score(reader, cards)

    noises = " to ".join(f"{level:g}" for level in dict.fromkeys(levels))
    source = f"in {folder}" if folder else f"at noise {noises}, turned up to {rotation:g} degrees"
    name = f"{reader.name}, network alone" if network_only else reader.name
    output.say(f"Card reader: {name}. {count_of(result.images, 'image')} {source}.")
    output.say(f"Accuracy {with_interval(result.accuracy, digits=2)}, with 95% confidence.")
    output.say(f"Calibration error {result.calibration_error:.4f}.\n")
    confusion = dict(zip(RANKS, result.confusion.tolist(), strict=True))
    rows = [[rank, *map(str, counts)] for rank, counts in confusion.items()]
    output.table(["Card", *(f"read as {rank}" for rank in RANKS), "no card"], rows)
    output.json(
        {
            "model": reader.name,
            "second_opinion": reader.second_opinion,
            "images": result.images,
            **dict(zip(("accuracy", "low", "high"), result.accuracy, strict=True)),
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

        curve = accuracy_by_noise(reader, min(count, _IMAGES_PER_POINT), style, rng)
        plots.accuracy_against_noise(plot, curve)
        output.explain(f"Plot, from newly generated images: {plot}")
    if skipped:
        click.get_current_context().exit(WRONG_INPUT)
