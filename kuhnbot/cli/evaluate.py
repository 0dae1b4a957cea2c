"""kuhnbot evaluate"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kuhnbot.cards.sample_sizes import IMAGES, TEAM_IMAGES
from kuhnbot.cli import WRONG_INPUT, options
from kuhnbot.cli.display.output import (
    Output,
    count_of,
    note,
    report_error,
    report_faults,
    with_interval,
)
from kuhnbot.cli.display.progress import progress_bar
from kuhnbot.game import RANKS, Deck
from kuhnbot.strategies.syntax import StrategyName
from kuhnbot.support.errors import InputError
from kuhnbot.support.intervals import Estimate

if TYPE_CHECKING:
    from kuhnbot.cards.samples import CardStyle, Labelled
    from kuhnbot.cards.scoring import Score


@click.command()
@click.argument("folder", required=False, type=Path)
@click.option(
    "--count",
    type=options.Whole(1, 10**6),
    help=f"Images to generate.  [default: {IMAGES}, or {TEAM_IMAGES} for a team's reader]",
)
@click.option("--cards", type=options.DECK_SIZE, default="4", help="With 3, no card is an A.")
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
    """
    import numpy as np

    from kuhnbot.cards.evaluation import Evaluation, is_team_reader
    from kuhnbot.cards.samples import UNSEEN_FONTS, CardStyle
    from kuhnbot.players.team_reader import TeamReader

    for name in ("noise", "unseen_fonts", *(() if plot else ("count", "rotation"))):
        if folder and options.was_given(name):
            flag = name.replace("_", "-")
            raise click.UsageError(f"--{flag} applies to generated images, not to a folder.")
    output, rng, context = Output(as_json), np.random.default_rng(seed), click.get_current_context()
    deck, team = Deck.of(cards), None
    if model and is_team_reader(model):
        team = context.with_resource(TeamReader(StrategyName.parse(model)))
    evaluation = Evaluation(model, team, deck, count, second_opinion=not network_only)

    levels = CardStyle.noise if noise is None else (noise, noise)
    style = CardStyle(levels, rotation, UNSEEN_FONTS if unseen_fonts else (), deck)
    if folder:
        images, skipped = _read_images(folder, deck)
    else:
        images, skipped = style.sample(evaluation.images, rng), []
    with progress_bar("Reading") as update:
        result = evaluation.score(images, update)
    shipped = evaluation.score_network(images) if team else None

    source = f"in {folder}" if folder else _describe(style)
    alone = ", network alone" if network_only and not team else ""
    output.say(
        f"Card reader: {evaluation.name}{alone}. {count_of(result.images, 'image')} {source}."
    )
    _show_score(output, result, shipped, deck)
    content = {
        "model": evaluation.name,
        "second_opinion": not network_only and not team,
        "cards": len(deck),
        **_score_as_json(result, shipped),
        "skipped": skipped,
    }

    if local_style := evaluation.local_server_style(result, None if folder else style):
        with progress_bar("Reading a local server's cards") as update:
            local = evaluation.score(local_style.sample(evaluation.images, rng), update)
        output.say(
            f"\nA local server's cards: {with_interval(local.accuracy, digits=2)}, on "
            f"{count_of(local.images, 'image')} {_describe(local_style)}."
        )
        local_figures = _accuracy_as_json(local.images, local.accuracy)
        content["local_server"] = {"cards": len(local_style.deck), **local_figures}
    if team:
        report_faults(team.name, team.faults)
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


def _read_images(folder: Path, deck: Deck) -> tuple[Labelled, list[str]]:
    """Return the folder's cards that are in the deck, and why each skipped file was skipped."""
    from kuhnbot.cards.folders import read_folder

    skipped = []

    def skip(error: InputError) -> None:
        skipped.append(str(error))
        report_error(error)

    everything = read_folder(folder, skip, blank_if_no_card=True)
    images = everything.in_deck(deck)
    if len(images.ranks) == 0:
        raise InputError(f"{folder} holds only aces, which --cards 3 leaves out.")
    if aces := len(everything.ranks) - len(images.ranks):
        note(f"--cards 3 leaves out {count_of(aces, 'ace')} in {folder}.")
    return images, skipped


def _describe(style: CardStyle) -> str:
    noise = " to ".join(f"{level:g}" for level in dict.fromkeys(style.noise))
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
        output.say(f"Calibration error {result.calibration_error:.4f}.")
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
