"""`kuhnbot evaluate` measures how well a card reader reads, or compares several."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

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
from kuhnbot.game import FULL_DECK, Deck
from kuhnbot.model.sample_sizes import IMAGES, IMAGES_PER_EXAM_PART, TEAM_IMAGES
from kuhnbot.strategies.syntax import StrategyName
from kuhnbot.support.errors import InputError
from kuhnbot.support.plurals import count_of

if TYPE_CHECKING:
    import numpy as np

    from kuhnbot.data_sets.samples import CardStyle, Labelled
    from kuhnbot.model.evaluation import Examinee
    from kuhnbot.model.scoring import Score


class _Chosen(NamedTuple):
    """The images that the options ask for. `style` is None for those of a folder."""

    cards: Labelled
    names: list[str]
    source: str
    style: CardStyle | None
    skipped: list[str]
    """The reason for each file of the folder that could not be used."""
    with_aces: Labelled | None
    """Such images of all four ranks, if a team's reader gets three only by default."""


@click.command()
@click.argument("folder", required=False, type=Path)
@click.option(
    "--count",
    type=options.Whole(1, 10**6),
    help=f"Generate this many images.  [default: {IMAGES}; {IMAGES_PER_EXAM_PART} for each "
    f"part of the exam; {TEAM_IMAGES} for a team's reader]",
)
@click.option(
    "--cards",
    type=options.DECK_SIZE,
    help="The size of the deck. With 3, no card is an A.  [default: 4; 3 for a team's reader]",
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
    help="Leave out the second opinion, which the reader in use gets on a hard card.",
)
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="RUN|FILE|shipped",
    help="The card reader. Repeat it to compare several.  [default: the one that play uses]",
)
@click.option("--misreads", type=options.FOLDER, help="Save each misread card in this folder.")
@options.in_place
@options.plot("accuracy against noise")
@options.force
@options.seed
@options.as_json
def evaluate(
    *,
    folder: Path | None,
    count: int | None,
    cards: str | None,
    noise: float | None,
    rotation: float,
    unseen_fonts: bool,
    network_only: bool,
    models: tuple[str, ...],
    misreads: Path | None,
    in_place: bool,
    plot: Path | None,
    seed: int | None,
    as_json: bool,
) -> None:
    """Measure a card reader's accuracy, or compare several readers.

    It reads the images in FOLDER, named like K_39.png or K/39.png, or else newly generated ones.
    With --model team/model.py[:python=PATH], it scores a team's own reader beside the shipped one.
    Several readers all take the exam that 'train' gives.

    \b
    Examples:
      kuhnbot evaluate --noise 0.9 --plot accuracy.png
      kuhnbot evaluate --model team/model.py --cards 3
      kuhnbot evaluate --model models/reader-1 --model models/reader-2 --model shipped
    """
    import numpy as np

    from kuhnbot.data_sets.fonts import UNSEEN_FONTS
    from kuhnbot.data_sets.samples import CardStyle
    from kuhnbot.model.evaluation import is_team_reader
    from kuhnbot.players.team_reader import TeamReader

    is_comparison = len(models) > 1
    if folder:
        _refuse_options_for_generated_images(plot is not None, is_comparison)
    if misreads and is_comparison:
        raise click.UsageError("--misreads is for one reader. Give --model only once.")
    has_a_team = any(map(is_team_reader, models))
    # Most teams play with three cards, as `play` does, and their readers have never seen an ace.
    also_aces = has_a_team and cards is None
    deck = Deck.of(cards or (3 if has_a_team else 4))
    output, rng = Output(as_json), np.random.default_rng(seed)
    examinees = [_open(model, deck, network_only, in_place) for model in models or [None]]
    usual_count = IMAGES_PER_EXAM_PART if is_comparison else IMAGES
    images = count or (TEAM_IMAGES if has_a_team else usual_count)
    levels = CardStyle.noise if noise is None else (noise, noise)
    style = CardStyle(levels, rotation, UNSEEN_FONTS if unseen_fonts else (), deck)
    if folder:
        chosen = _read_images(folder, deck, also_aces)
    else:
        chosen = _generate_images(style, images, rng, also_aces)

    if is_comparison:
        scored = _compare(output, examinees, chosen, images, seed or 0)
    else:
        scored = _measure(output, examinees[0], chosen, images, rng, network_only, misreads)
    for examinee in examinees:
        if isinstance(examinee.reader, TeamReader):
            report_faults(examinee.label, examinee.reader.faults, READER_FAULTS)
    if plot:
        _plot(output, plot, scored, count, style, rng)
    if chosen.skipped:
        click.get_current_context().exit(WRONG_INPUT)


def _refuse_options_for_generated_images(has_plot: bool, is_comparison: bool) -> None:
    names = ["noise", "unseen_fonts"]
    if not has_plot:  # A plot is always made from generated images, and these two apply to it.
        names += ["rotation"] if is_comparison else ["count", "rotation"]
    for name in filter(options.was_given, names):
        raise click.UsageError(
            f"{options.flag(name)} applies to generated images, not to a folder."
        )


def _open(model: str | None, deck: Deck, network_only: bool, in_place: bool = False) -> Examinee:
    from kuhnbot.model.evaluation import Examinee, is_team_reader
    from kuhnbot.model.reader import CardReader
    from kuhnbot.players.team_reader import TeamReader

    if model and is_team_reader(model):
        team = TeamReader(StrategyName.parse(model), in_place)
        click.get_current_context().with_resource(team)
        return Examinee(team.name, team, deck)
    reader = CardReader(model, second_opinion=False if network_only else None)
    alone = "" if reader.second_opinion else ", network alone"
    return Examinee(f"{model or reader.name}{alone}", reader, deck)


def _read_images(folder: Path, deck: Deck, also_aces: bool) -> _Chosen:
    from kuhnbot.data_sets.folders import read_named_cards

    skipped = []

    def skip(error: InputError) -> None:
        skipped.append(str(error))
        report_error(error)

    everything, paths = read_named_cards(folder, skip, blank_if_no_card=True)
    names = [path for path, rank in zip(paths, everything.ranks, strict=True) if rank < len(deck)]
    if not names:
        raise InputError(f"{folder} holds only aces, which a deck of 3 leaves out. Add --cards 4.")
    if aces := len(paths) - len(names):
        note(f"A deck of 3 leaves out {count_of(aces, 'ace')} in {folder}.")
    with_aces = everything if aces and also_aces else None
    return _Chosen(everything.in_deck(deck), names, f"in {folder}", None, skipped, with_aces)


def _generate_images(
    style: CardStyle, images: int, rng: np.random.Generator, also_aces: bool
) -> _Chosen:
    from kuhnbot.cli.display.evaluation_view import describe

    cards, names = style.sample(images, rng), [f"image {number + 1}" for number in range(images)]
    with_aces = replace(style, deck=FULL_DECK).sample(images, rng) if also_aces else None
    return _Chosen(cards, names, describe(style), style, [], with_aces)


def _measure(
    output: Output,
    examinee: Examinee,
    chosen: _Chosen,
    images: int,
    rng: np.random.Generator,
    network_only: bool,
    misreads_folder: Path | None,
) -> list[tuple[Examinee, Score]]:
    """Report on one reader. Return its score, and those that were shown beside it."""
    from kuhnbot.cli.display import evaluation_view as view
    from kuhnbot.model.evaluation import misreads_of
    from kuhnbot.model.scoring import accuracy_as_json

    # Each of these has a title for a person, and a key in the JSON.
    others, names = examinee.with_network_alone()[1:], [("Network alone", "network_accuracy")]
    if examinee.is_a_teams:
        others = _open("shipped", examinee.deck, network_only).with_network_alone()
        names = [
            ("Shipped reader", "shipped_accuracy"),
            ("Its network alone", "shipped_network_accuracy"),
        ]
    with progress_bar("Reading") as update:
        result = examinee.score(chosen.cards, update)
    scores = [other.score(chosen.cards) for other in others]
    beside = dict(zip(names, scores, strict=False))
    with_aces = None
    if chosen.with_aces:
        with progress_bar("Reading with aces") as update:
            with_aces = examinee.score(chosen.with_aces, update)

    alone = "" if examinee.has_second_opinion or examinee.is_a_teams else ", network alone"
    how_many = count_of(result.images, "image")
    output.say(f"Card reader: {examinee.reader.name}{alone}. {how_many} {chosen.source}.")
    titled = {title: score for (title, _), score in beside.items()}
    view.show_score(output, result, with_aces, titled, examinee.deck)
    misreads = misreads_of(result, chosen.cards, chosen.names)
    view.show_misreads(output, misreads, misreads_folder, are_files=chosen.style is None)
    if misreads_folder:
        for number, misread in enumerate(misreads, start=1):
            misread.save(misreads_folder, number)
    content = view.score_as_json(examinee, result) | {"skipped": chosen.skipped}
    content |= {key: score.accuracy.value for (_, key), score in beside.items()}
    content["misreads"] = [{"image": m.name, "card": m.rank, "read": m.read} for m in misreads]
    if with_aces:
        content["with_aces"] = accuracy_as_json(with_aces.images, with_aces.accuracy)
    if examinee.is_a_teams:
        content |= _measure_on_local_server(output, examinee, result, chosen, images, rng)
    else:
        view.show_calibration(output, result)
    output.json(content)
    return [(examinee, result), *zip(others, scores, strict=True)]


def _measure_on_local_server(
    output: Output,
    examinee: Examinee,
    result: Score,
    chosen: _Chosen,
    images: int,
    rng: np.random.Generator,
) -> dict[str, Any]:
    """Score a team's reader on a local server's cards too, because many trained only on those."""
    from kuhnbot.cli.display.evaluation_view import describe
    from kuhnbot.model.exam import LOCAL_SERVER
    from kuhnbot.model.scoring import accuracy_as_json

    style = replace(LOCAL_SERVER.style, deck=examinee.deck)
    if style == chosen.style:
        return {}
    if result.never_answers_ace:
        style = replace(style, deck=Deck.of(3))
    with progress_bar("Reading a local server's cards") as update:
        local = examinee.score(style.sample(images, rng), update)
    output.say(
        f"\nA local server's cards: {with_interval(local.accuracy, digits=2)}, on "
        f"{count_of(local.images, 'image')} {describe(style)}.\n"
        "A server with the usual settings deals such cards, so that figure counts in a match."
    )
    return {
        LOCAL_SERVER.key: {"cards": len(style.deck), **accuracy_as_json(images, local.accuracy)}
    }


def _compare(
    output: Output, examinees: list[Examinee], chosen: _Chosen, images: int, seed: int
) -> list[tuple[Examinee, Score]]:
    """Give several readers the exam, and the chosen images. Return each one's main score."""
    from kuhnbot.cli.display import evaluation_view as view
    from kuhnbot.data_sets.samples import CardStyle
    from kuhnbot.model import exam
    from kuhnbot.model.evaluation import compare

    deck = examinees[0].deck
    parts = exam.exam_cards(images, deck, seed)
    extra = None if chosen.style == CardStyle(deck=deck) else chosen  # The exam has the default.
    card_sets = {extra.source: extra.cards} if extra else {}
    card_sets |= {part.title: cards for part, cards in parts.items()}
    if chosen.with_aces:
        card_sets[view.WITH_ACES] = chosen.with_aces
    rows = [row for examinee in examinees for row in examinee.with_network_alone()]
    with progress_bar("Reading") as update:
        results = compare(rows, card_sets, update)
    output.say(f"The exam has {count_of(images, 'image')} in each part.\n")
    view.show_comparison(output, rows, results)

    main = extra.source if extra else exam.MIXED.title
    for number, row in enumerate(rows):
        if row in examinees:
            alone = results[number + 1] if row.has_second_opinion else None
            content = view.compared_as_json(row, main, results[number], alone)
            output.json(content | {"skipped": extra.skipped if extra else []})
    return [(row, result[main].score) for row, result in zip(rows, results, strict=True)]


def _plot(
    output: Output,
    path: Path,
    scored: list[tuple[Examinee, Score]],
    count: int | None,
    style: CardStyle,
    rng: np.random.Generator,
) -> None:
    from kuhnbot.cli.display import plots
    from kuhnbot.model.evaluation import accuracy_by_noise, images_per_point

    images = images_per_point(count, [score for examinee, score in scored if examinee.is_a_teams])
    note(f"The plot takes {count_of(images, 'new image')} at each noise level.")
    with progress_bar("Plotting") as update:
        curves = accuracy_by_noise([examinee for examinee, _ in scored], images, style, rng, update)
    plots.accuracy_against_noise(path, curves, len(style.deck))
    output.explain(f"Plot, from newly generated images: {path}")
