"""kuhnbot identify"""

from pathlib import Path

import click

from kuhnbot.cli import WRONG_INPUT, options
from kuhnbot.cli.display.output import Output, report_error
from kuhnbot.game import Deck
from kuhnbot.support.errors import InputError


@click.command()
@click.argument("paths", nargs=-1, required=True, type=Path, metavar="FILE_OR_FOLDER...")
@click.option("--show", is_flag=True, help="Draw each card beside its denoised mask.")
@click.option(
    "--cards", type=options.DECK_SIZE, default="4", help="With 3, the card cannot be an A."
)
@options.model
@options.as_json
def identify(
    paths: tuple[Path, ...], show: bool, cards: str, model: str | None, as_json: bool
) -> None:
    """Read the rank on card images, or in pictures that hold a card."""
    from kuhnbot.cards.pictures.image_files import image_paths, read_picture
    from kuhnbot.cards.pictures.search import find_card
    from kuhnbot.cards.reader import CardReader, read_card
    from kuhnbot.cli.display.card_art import draw

    output, reader, failures = Output(as_json), CardReader(model), []

    def fail(error: InputError) -> None:
        failures.append(error)
        report_error(error)

    files = []
    for path in paths:
        try:
            if not (found := image_paths(path) if path.is_dir() else [path]):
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
        reading = read_card(card, reader, Deck.of(cards))
        probabilities = reading.probabilities if reading else {}
        odds = "  ".join(f"{rank} {chance:6.1%}" for rank, chance in probabilities.items())
        output.say(f"{file}: {reading.rank}   ({odds})" if reading else f"{file}: no card")
        rank = reading.rank if reading else None
        output.json({"file": str(file), "rank": rank, "probabilities": probabilities})
        if show and card is not None:
            draw(output, card, with_mask=True)
    if failures:
        click.get_current_context().exit(WRONG_INPUT)
