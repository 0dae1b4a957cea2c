"""`kuhnbot evaluate` measures how well a card reader reads."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kuhnbot.cli import WRONG_INPUT, options
from kuhnbot.cli.display.output import (
    READER_FAULTS,
    Output,
    note,
    report_error,
    report_faults,
    with_interval,
)
from kuhnbot.cli.display.progress import progress_bar
from kuhnbot.game import RANKS, Deck
from kuhnbot.model.sample_sizes import IMAGES, TEAM_IMAGES
from kuhnbot.strategies.syntax import StrategyName
from kuhnbot.support.errors import InputError
from kuhnbot.support.intervals import Estimate
from kuhnbot.support.plurals import count_of

if TYPE_CHECKING:
    from kuhnbot.data_sets.samples import CardStyle, Labelled
    from kuhnbot.model.evaluation import Evaluation
    from kuhnbot.model.scoring import Score


@click.command()
@click.argument("folder", required=False, type=Path)
@click.option(
    "--count",
    type=options.Whole(1, 10**6),
    help=f"Generate this many images.  [default: {IMAGES}, or {TEAM_IMAGES} for a team's reader]",
)
@click.option(
    "--cards",
    type=options.DECK_SIZE,
    default="4",
    help="The size of the deck. With 3, no card is an A.",
)
@click.option(
    "--noise",
    type=options.NOISE,
    help="The share of each card's pixels that are noise.  [default: from 0 to 0.7]",
)
@click.option(
    "--rotation",
    type=options.DEGREES,
    default=180,
    help="Turn each card by up to this many degrees.",
)
@click.option(
    "--unseen-fonts", is_flag=True, help="Draw the cards in fonts that were kept out of training."
)
@click.option(
    "--network-only",
    is_flag=True,
    help="Measure the network alone. Normally a hard card is also compared with clean letters.",
)
@options.model
@options.plot("accuracy against noise")
@options.force
@options.seed
@options.as_json
def evaluate(
    *,
    folder: Path | None,
    count: int | None,
    cards: str,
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

    \b
    Examples:
      kuhnbot evaluate --noise 0.9 --plot accuracy.png
      kuhnbot evaluate --model team/model.py --cards 3
    """
    import numpy as np

    from kuhnbot.model.evaluation import Evaluation, is_team_reader
    from kuhnbot.players.team_reader import TeamReader

    if folder:
        _refuse_options_for_generated_images(has_plot=plot is not None)
    context = click.get_current_context()
    output = Output(as_json)
    rng = np.random.default_rng(seed)
    deck = Deck.of(cards)
    team = None
    if model and is_team_reader(model):
        team = context.with_resource(TeamReader(StrategyName.parse(model)))
    evaluation = Evaluation(model, team, deck, count, second_opinion=not network_only)

    style = evaluation.style(noise, rotation, unseen_fonts)
    if folder:
        images, skipped = _read_images(evaluation, folder)
    else:
        images, skipped = style.sample(evaluation.images, rng), []
    with progress_bar("Reading") as update:
        result = evaluation.score(images, update)
    shipped = evaluation.score_for_comparison(images)

    source = f"in {folder}" if folder else _describe(style)
    alone = ", network alone" if evaluation.is_network_alone else ""
    output.say(
        f"Card reader: {evaluation.name}{alone}. {count_of(result.images, 'image')} {source}."
    )
    _show_score(output, result, shipped, deck)
    content = {
        "model": evaluation.name,
        "second_opinion": evaluation.has_second_opinion,
        "cards": len(deck),
        **_score_as_json(result, shipped),
        "skipped": skipped,
    }

    local_style = evaluation.local_server_style(result, None if folder else style)
    if local_style:
        with progress_bar("Reading a local server's cards") as update:
            local = evaluation.score(local_style.sample(evaluation.images, rng), update)
        output.say(
            f"\nA local server's cards: {with_interval(local.accuracy, digits=2)}, on "
            f"{count_of(local.images, 'image')} {_describe(local_style)}."
        )
        local_figures = _accuracy_as_json(local.images, local.accuracy)
        content["local_server"] = {"cards": len(local_style.deck), **local_figures}
    if team:
        report_faults(team.name, team.faults, READER_FAULTS)
    output.json(content)

    if plot:
        from kuhnbot.cli.display import plots

        per_point = evaluation.images_per_point()
        note(f"The plot takes {count_of(per_point, 'new image')} at each noise level.")
        with progress_bar("Plotting") as update:
            curves = evaluation.curves(style, per_point, rng, update)
        plots.accuracy_against_noise(plot, curves, len(deck))
        output.explain(f"Plot, from newly generated images: {plot}")
    if skipped:
        context.exit(WRONG_INPUT)


def _refuse_options_for_generated_images(has_plot: bool) -> None:
    names = ["noise", "unseen_fonts"]
    if not has_plot:  # A plot is always made from generated images, and these two apply to it.
        names += ["count", "rotation"]
    for name in names:
        if options.was_given(name):
            flag = name.replace("_", "-")
            raise click.UsageError(f"--{flag} applies to generated images, not to a folder.")


def _read_images(evaluation: Evaluation, folder: Path) -> tuple[Labelled, list[str]]:
    """Return the folder's cards, and the reason for each file that was skipped."""
    skipped = []

    def skip(error: InputError) -> None:
        skipped.append(str(error))
        report_error(error)

    images, aces = evaluation.cards_in(folder, skip)
    if aces:
        note(f"--cards 3 leaves out {count_of(aces, 'ace')} in {folder}.")
    return images, skipped


def _describe(style: CardStyle) -> str:
    least, most = style.noise
    noise = f"{least:g}" if least == most else f"{least:g} to {most:g}"
    ranks = "of J, Q and K " if len(style.deck) == 3 else ""
    return f"{ranks}at noise {noise}, turned up to {style.rotation:g} degrees"


def _show_score(output: Output, result: Score, shipped: Score | None, deck: Deck) -> None:
    """Show the accuracy and the mistakes. `shipped` is given beside a team's reader."""
    output.say(f"Accuracy {with_interval(result.accuracy, digits=2)}, with 95% confidence.")
    if result.never_answers_ace:
        output.say(
            f"It never answers A, though it was shown {count_of(result.aces, 'ace')}. "
            "--cards 3 leaves the aces out."
        )
        output.say(f"On J, Q and K: {with_interval(result.accuracy_without_aces, digits=2)}.")
    if shipped:
        output.say(f"Shipped reader, same images: {with_interval(shipped.accuracy, digits=2)}.")
    else:
        output.say(
            f"Calibration error {result.calibration_error:.4f} "
            "(the mean gap between how sure the reader is and how often it is right)."
        )
    output.say()
    rows = [[rank, *map(str, result.confusion[row])] for row, rank in enumerate(deck)]
    output.columns(["Card", *(f"read as {rank}" for rank in RANKS), "no card"], rows)


def _score_as_json(result: Score, shipped: Score | None) -> dict[str, Any]:
    content = _accuracy_as_json(result.images, result.accuracy)
    if shipped:
        content["shipped_accuracy"] = shipped.accuracy.value
    content["calibration_error"] = result.calibration_error
    content["confusion"] = {
        rank: dict(zip((*RANKS, "none"), counts, strict=True))
        for rank, counts in zip(RANKS, result.confusion.tolist(), strict=True)
    }
    if result.never_answers_ace:
        others = result.images - result.aces
        content["without_aces"] = _accuracy_as_json(others, result.accuracy_without_aces)
    return content


def _accuracy_as_json(images: int, accuracy: Estimate) -> dict[str, Any]:
    return {
        "images": images,
        "accuracy": accuracy.value,
        "low": accuracy.low,
        "high": accuracy.high,
    }
