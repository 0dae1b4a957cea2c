"""`kuhnbot train` trains a new card reader, and saves it in `models/`."""

from time import monotonic

import click

from kuhnbot.cli import options
from kuhnbot.cli.display.output import Output, note, warn, with_interval
from kuhnbot.cli.display.progress import progress_bar
from kuhnbot.model.recipe import VALIDATION_IMAGES, Recipe, default_validation
from kuhnbot.support.extras import load_tensorflow
from kuhnbot.support.files import MODEL_DIR

_COUNT = options.Whole(0, 10**6)


@click.command()
@click.option(
    "--training",
    type=options.Whole(1, 10**6),
    default=5000,
    help="Store this many images in data/training_images.",
)
@click.option(
    "--validation",
    type=_COUNT,
    default=VALIDATION_IMAGES,
    help="Keep this many of the stored images out of training, to check it.",
)
@click.option(
    "--test",
    type=options.Whole(1, 10**6),
    default=1000,
    help="Store this many images in data/test_images, for the final score.",
)
@click.option(
    "--fresh",
    type=options.Whole(0),
    default=Recipe.fresh,
    help="Also train on this many fresh images, which are used once and not stored.",
)
@click.option(
    "--noise",
    type=options.NOISE,
    default=Recipe.noise,
    help="The largest share of a stored image's pixels that are noise.",
)
@click.option(
    "--fresh-noise",
    type=options.NOISE,
    default=Recipe.fresh_noise,
    help="The largest share of a fresh image's pixels that are noise.",
)
@click.option(
    "--rotation",
    type=options.DEGREES,
    default=Recipe.rotation,
    help="Turn each card by up to this many degrees.",
)
@click.option(
    "--epochs",
    type=options.Whole(1),
    default=Recipe.epochs,
    help="Go through the stored images this many times.",
)
@click.option(
    "--width",
    type=options.Whole(1, 256),
    default=Recipe.width,
    help="The number of filters in the network's first layer.",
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
    """Train your own card reader, in about three minutes.

    \b
    Examples:
      kuhnbot train --seed 1
      kuhnbot train --training 2000 --fresh 0 --noise 0.3 --rotation 15
    """
    recipe = Recipe(width, epochs, fresh, noise, fresh_noise, rotation)
    if not options.was_given("validation"):
        validation = default_validation(training)
    if validation > training or recipe.images_per_epoch(training - validation) == 0:
        raise click.UsageError("--validation must be less than --training.")
    note("Loading TensorFlow")
    load_tensorflow()
    from kuhnbot.cli.display import plots
    from kuhnbot.data_sets.folders import TEST_IMAGE_DIR, TRAINING_IMAGE_DIR
    from kuhnbot.data_sets.samples import rising_noise
    from kuhnbot.model.training import TrainingRun

    output = Output(as_json)
    started = monotonic()
    seed = options.seed_or_new(seed)
    sheet, curves = MODEL_DIR / "denoising.png", MODEL_DIR / "training_curves.png"
    # This is drawn first, so that a folder that cannot be written is found before the long wait.
    plots.denoising_sheet(sheet, rising_noise(rotation, seed))

    run = TrainingRun(recipe, seed)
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
