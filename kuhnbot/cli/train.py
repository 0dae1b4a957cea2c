"""`kuhnbot train` trains a new card reader, and keeps it in a folder of its own."""

from pathlib import Path
from time import monotonic
from typing import Any

import click

from kuhnbot.cli import options
from kuhnbot.cli.display.output import Output, note
from kuhnbot.model.recipe import VALIDATION_IMAGES, Recipe, TrainingSettings, default_validation

# A user's function leaves these options with nothing to do.
_OPTIONS_REPLACED_BY = {"build_model": ["width"], "generate_noisy_image": ["rotation", "fonts"]}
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
@click.option(
    "--fonts", type=options.FOLDER, help="Also bend the letters of the fonts in this folder."
)
@click.option(
    "--code",
    type=options.FILE,
    help="Take build_model, extract_features or generate_noisy_image from this Python file, "
    "or from a file that it imports.",
)
@click.option(
    "--run-dir",
    type=options.FOLDER,
    help="Keep the run in this folder.  [default: a new models/reader-N]",
)
@click.option("--again", type=options.FOLDER, metavar="RUN", help="Repeat the run in this folder.")
@options.seed
@options.as_json
def train(*, run_dir: Path | None, again: Path | None, as_json: bool, **chosen: Any) -> None:
    """Train your own card reader, in a few minutes.

    'play' changes to the new reader, if that passes its exam.

    \b
    Examples:
      kuhnbot train --seed 1
      kuhnbot train --training 2000 --fresh 0 --noise 0.3 --rotation 15
      kuhnbot train --code mine.py --run-dir runs/mine
    """
    from kuhnbot.cli.display.training_view import TrainingView, show_repeat, show_run
    from kuhnbot.model import runs
    from kuhnbot.model.model_file import READER_NAME
    from kuhnbot.model.pipeline import Training

    if again and (given := [name for name in chosen if options.was_given(name)]):
        raise click.UsageError(f"--again repeats a run unchanged. Omit {options.flag(given[0])}.")
    settings, original = runs.load_run(again) if again else (_settings_of(**chosen), None)
    if run_dir:
        runs.check_unused(run_dir)
    output = Output(as_json)
    note("Loading TensorFlow")
    training = Training(settings)
    for function in training.own_functions:
        for name in filter(options.was_given, _OPTIONS_REPLACED_BY.get(function, [])):
            raise click.UsageError(
                f"{options.flag(name)} has no effect: {settings.code} has its own {function}."
            )
    started = monotonic()
    run = training.run(run_dir, TrainingView(training), original)
    show_run(output, run)
    if original:
        show_repeat(output, original, run.record)
    output.json(
        {
            **run.examined.as_json(),
            "copies": run.copies,
            "model": str(run.folder / READER_NAME),
            "run": str(run.folder),
            "in_use": not run.examined.failures,
            "previous_model": run.previous and str(run.previous),
            "seed": settings.seed,
            "seconds": round(monotonic() - started, 1),
        }
    )


def _settings_of(
    training: int, validation: int, test: int, seed: int | None, code: Path | None, **rest: Any
) -> TrainingSettings:
    recipe = Recipe(**rest)
    if not options.was_given("validation"):
        validation = default_validation(training)
    if validation > training or recipe.images_per_epoch(training - validation) == 0:
        raise click.UsageError("--validation must be less than --training.")
    if recipe.fonts and recipe.images_per_epoch(stored=0) == 0:
        raise click.UsageError("--fonts are used only for fresh images. Give a larger --fresh.")
    return TrainingSettings(recipe, training, validation, test, options.seed_or_new(seed), code)
