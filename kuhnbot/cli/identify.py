"""`kuhnbot identify` reads the rank of the card in each image file."""

from pathlib import Path

import click

from kuhnbot.cli import WRONG_INPUT, options
from kuhnbot.cli.display.output import Output, report_error
from kuhnbot.game import Deck, Reading
from kuhnbot.support.errors import InputError


@click.command()
@click.argument("paths", nargs=-1, required=True, type=Path, metavar="FILE_OR_FOLDER...")
@click.option(
    "--show", is_flag=True, help="Draw each card, and beside it the letter without its noise."
)
@click.option(
    "--cards",
    type=options.DECK_SIZE,
    default="4",
    help="The size of the deck. With 3, no card is an A.",
)
@options.model
@options.as_json
def identify(
    paths: tuple[Path, ...], show: bool, cards: str, model: str | None, as_json: bool
) -> None:
    """Read the rank on card images, or in pictures that hold a card.

    \b
    Example:
      kuhnbot identify screenshot.png data/test_images --show
    """
    from kuhnbot.cli.display.card_art import draw
    from kuhnbot.data_sets.features import denoise, picture_of_mask
    from kuhnbot.data_sets.pictures.image_files import image_paths, read_picture
    from kuhnbot.data_sets.pictures.search import find_card
    from kuhnbot.model.reader import CardReader, read_if_card

    output = Output(as_json)
    reader = CardReader(model)
    failures = []

    def fail(error: InputError) -> None:
        failures.append(error)
        report_error(error)

    files = []
    for path in paths:
        try:
            found = image_paths(path) if path.is_dir() else [path]
            if not found:
                raise InputError(f"{path} holds no images.")
            files += found
        except InputError as error:
            fail(error)
    for file in files:
        try:
            card = find_card(read_picture(file))
        except InputError as error:
            fail(error)
            continue
        _show_reading(output, file, read_if_card(card, reader, Deck.of(cards)))
        if show and card is not None:
            draw(output, card, picture_of_mask(denoise(card).mask))
    if failures:
        click.get_current_context().exit(WRONG_INPUT)


def _show_reading(output: Output, file: Path, reading: Reading | None) -> None:
    if reading is None:
        output.say(f"{file}: no card")
        output.json({"file": str(file), "rank": None, "probabilities": {}})
        return
    odds = "  ".join(f"{rank} {chance:6.1%}" for rank, chance in reading.probabilities.items())
    output.say(f"{file}: {reading.rank}   ({odds})")
    output.json({"file": str(file), "rank": reading.rank, "probabilities": reading.probabilities})
