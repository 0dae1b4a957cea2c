"""kuhnbot train"""

from time import monotonic

import click

from kuhnbot.cards.recipe import Recipe
from kuhnbot.cli import options
from kuhnbot.cli.display.output import Output, note, warn, with_interval
from kuhnbot.cli.display.progress import progress_bar
from kuhnbot.game import RANKS
from kuhnbot.support.extras import load_tensorflow
from kuhnbot.support.files import MODEL_DIR

_SHEET_NOISE = (0.0, 0.15, 0.3, 0.45, 0.6, 0.7, 0.8, 0.9)
_COUNT = options.Whole(0, 10**6)


@click.command()
@click.option(
    "--training", type=options.Whole(1, 10**6), default=5000, help="Images in data/training_images."
)
@click.option("--validation", type=_COUNT, default=500, help="Of those, how many to hold out.")
@click.option(
    "--test", type=options.Whole(1, 10**6), default=1000, help="Images in data/test_images."
)
@click.option(
    "--fresh", type=options.Whole(0), default=Recipe.fresh, help="More images, each seen once."
)
@click.option(
    "--noise", type=options.NOISE, default=Recipe.noise, help="The most on stored images."
)
@click.option(
    "--fresh-noise", type=options.NOISE, default=Recipe.fresh_noise, help="The most on fresh ones."
)
@click.option(
    "--rotation", type=options.DEGREES, default=Recipe.rotation, help="The largest angle."
)
@click.option(
    "--epochs", type=options.Whole(1), default=Recipe.epochs, help="Passes over the stored images."
)
@click.option(
    "--width", type=options.Whole(1, 256), default=Recipe.width, help="Filters in the first layer."
)
@options.seed
@options.as_json
def train(
    *,
    training: int,
    validation: int,
    test: int,
    fresh: int,
    noise: float,
    fresh_noise: float,
    rotation: float,
    epochs: int,
    width: int,
    seed: int | None,
    as_json: bool,
) -> None:
    """Train your own card reader, in about three minutes."""
    if not options.was_given("validation"):
        validation = min(validation, training // 10)
    if validation > training or (validation == training and fresh < epochs):
        raise click.UsageError("--validation must be less than --training.")
    note("Loading TensorFlow")
    load_tensorflow()
    import numpy as np

    from kuhnbot.cards import network
    from kuhnbot.cards.folders import read_folder, split
    from kuhnbot.cards.reader import CardReader
    from kuhnbot.cards.render import draw_card
    from kuhnbot.cards.scoring import score
    from kuhnbot.cards.training import fit
    from kuhnbot.cli.display import plots
    from kuhnbot.data_sets import TEST_IMAGE_DIR, TRAINING_IMAGE_DIR, generate_data_set

    output, started, seed = Output(as_json), monotonic(), options.seed_or_new(seed)
    image_rng, weight_rng, batch_rng, sheet_rng = np.random.default_rng(seed).spawn(4)
    for count, folder in ((training, TRAINING_IMAGE_DIR), (test, TEST_IMAGE_DIR)):
        note(f"Generating {count:,} images in {folder}")
        generate_data_set(count, folder, max_noise=noise, rotation=rotation, rng=image_rng)
    stored, test_cards = (
        read_folder(folder, lambda error: warn(f"{error} Skipped."))
        for folder in (TRAINING_IMAGE_DIR, TEST_IMAGE_DIR)
    )
    # Drawn first, so that a folder that cannot be written is found before the long wait.
    sheet, curves = MODEL_DIR / "denoising.png", MODEL_DIR / "training_curves.png"
    shown = list(zip(RANKS * 2, _SHEET_NOISE, strict=True))
    cards = np.array([draw_card(rank, level, rotation, sheet_rng) for rank, level in shown])
    plots.denoising_sheet(sheet, cards, [f"{rank}, noise {level:g}" for rank, level in shown])

    model = network.build(width, weight_rng)
    recipe = Recipe(width, epochs, fresh, noise, fresh_noise, rotation)
    with progress_bar("Training") as update:
        history = fit(
            model,
            *split(stored, validation),
            recipe,
            batch_rng,
            lambda share, accuracy: update(share, f"training accuracy {accuracy:.1%}"),
        )
    plots.training_curves(curves, history)
    path = network.save(model, MODEL_DIR)

    new, shipped = (score(CardReader(name), test_cards).accuracy for name in (path, "shipped"))
    rows = [["new", with_interval(new, digits=2)], ["shipped", with_interval(shipped, digits=2)]]
    output.table(["Model", f"Accuracy on {len(test_cards.ranks):,} test images"], rows)
    output.say(f"\nPictures: {curves}, {sheet}")
    output.explain(f"'kuhnbot play' will now use {path}. To go back, add '--model shipped'.")
    output.json(
        {
            "test_accuracy": new.value,
            "shipped_accuracy": shipped.value,
            "model": str(path),
            "seed": seed,
            "seconds": round(monotonic() - started, 1),
        }
    )
