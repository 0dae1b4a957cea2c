"""kuhnbot train"""

from time import monotonic

import click

from kuhnbot.cards.training.recipe import Recipe
from kuhnbot.cli import options
from kuhnbot.cli.display.output import Output, note, warn, with_interval
from kuhnbot.cli.display.progress import progress_bar
from kuhnbot.support.extras import load_tensorflow
from kuhnbot.support.files import MODEL_DIR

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
    from kuhnbot.cards.folders import TEST_IMAGE_DIR, TRAINING_IMAGE_DIR
    from kuhnbot.cards.samples import rising_noise
    from kuhnbot.cards.training.pipeline import TrainingRun
    from kuhnbot.cli.display import plots

    output, started, seed = Output(as_json), monotonic(), options.seed_or_new(seed)
    # Drawn first, so that a folder that cannot be written is found before the long wait.
    sheet, curves = MODEL_DIR / "denoising.png", MODEL_DIR / "training_curves.png"
    plots.denoising_sheet(sheet, rising_noise(rotation, seed))

    run = TrainingRun(Recipe(width, epochs, fresh, noise, fresh_noise, rotation), seed)
    note(f"Generating {training:,} images in {TRAINING_IMAGE_DIR} and {test:,} in {TEST_IMAGE_DIR}")
    images = run.generate_images(training, validation, test, lambda why: warn(f"{why} Skipped."))
    with progress_bar("Training") as update:
        trained = run.train(
            images, lambda share, accuracy: update(share, f"training accuracy {accuracy:.1%}")
        )
    plots.training_curves(curves, trained.history)

    accuracy = {name: estimate.value for name, estimate in trained.accuracy.items()}
    rows = [[name, with_interval(rate, digits=2)] for name, rate in trained.accuracy.items()]
    output.columns(["Network alone", f"Accuracy on {len(images.test.ranks):,} test images"], rows)
    output.say(f"\nPictures: {curves}, {sheet}")
    if trained.is_worse:
        warn(
            f"The new model is worse than the {trained.replaced} one: "
            f"{accuracy['new']:.2%} against {accuracy[trained.replaced]:.2%}."
        )
    output.explain(f"'kuhnbot play' will now use {trained.path}.")
    output.explain(f"To go back, add '--model {trained.way_back}'.")
    if trained.kept:
        output.explain(f"The previous model is kept in {trained.kept}.")
    output.json(
        {
            "test_accuracy": accuracy["new"],
            "shipped_accuracy": accuracy["shipped"],
            "previous_accuracy": accuracy.get("previous"),
            "worse": trained.is_worse,
            "model": str(trained.path),
            "previous_model": trained.kept and str(trained.kept),
            "seed": seed,
            "seconds": round(monotonic() - started, 1),
        }
    )
