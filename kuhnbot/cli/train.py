"""`kuhnbot train` trains a new card reader, and keeps it in a folder of its own."""

from __future__ import annotations

from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any

import click

from kuhnbot.cli import options
from kuhnbot.cli.display.output import Output, note, warn
from kuhnbot.cli.display.progress import progress_bar
from kuhnbot.model.recipe import VALIDATION_IMAGES, Recipe, TrainingSettings, default_validation
from kuhnbot.support.errors import InputError

if TYPE_CHECKING:
    from kuhnbot.model.runs import RunRecord
    from kuhnbot.model.training import Training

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
    "--fonts", type=options.FOLDER, help="Also draw fresh images in the fonts in this folder."
)
@click.option(
    "--code",
    type=options.FILE,
    help="Take build_model, extract_features or generate_noisy_image from this Python file.",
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
    """Train your own card reader, in about three minutes.

    'play' changes to the new reader, unless it is clearly worse than the one in use.

    \b
    Examples:
      kuhnbot train --seed 1
      kuhnbot train --training 2000 --fresh 0 --noise 0.3 --rotation 15
      kuhnbot train --code mine.py --run-dir runs/mine
    """
    from kuhnbot.model import runs
    from kuhnbot.model.training import Training

    if again and (given := [name for name in chosen if options.was_given(name)]):
        raise click.UsageError(f"--again repeats a run unchanged. Omit {options.flag(given[0])}.")
    original = runs.RunRecord.load(again) if again else None
    settings = original.settings if original else _settings_of(**chosen)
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
    with runs.new_run_folder(run_dir) as folder:
        _run(output, training, folder, original)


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


def _run(output: Output, training: Training, folder: Path, original: RunRecord | None) -> None:
    from kuhnbot.cli.display import training_view
    from kuhnbot.data_sets.samples import rising_noise
    from kuhnbot.model import run_plots, runs
    from kuhnbot.model.model_file import READER_NAME, take_into_use
    from kuhnbot.model.training import examine

    started, settings = monotonic(), training.settings
    training_view.announce_images(settings)
    images = training.generate_images(lambda why: warn(f"{why} Skipped."))
    inputs_sha256 = training.inputs_sha256(images)
    if original and inputs_sha256 != original.inputs_sha256:
        raise InputError(
            "The training images or the fonts differ from those of that run, so it cannot be "
            "repeated. Put back your own images and fonts, and use the versions in its run.json."
        )
    training_view.announce_training(training, images)
    with progress_bar("Training") as update:
        trained = training.train(
            images, lambda share, accuracy: update(share, f"training accuracy {accuracy:.1%}")
        )
    trained.files.write(folder)
    run_plots.training_curves(folder / runs.CURVES_PLOT, trained.fitted.history)
    examples = rising_noise(settings.recipe.rotation, settings.seed)
    run_plots.denoising_sheet(folder / runs.DENOISING_PLOT, examples, training.own_features)

    note("Giving the new reader its exam")
    examined = examine(folder / READER_NAME, images.test, lambda why: warn(str(why)))
    results = training_view.examined_as_json(examined) | {"copies": images.copies}
    hashes = inputs_sha256, trained.fitted.images_sha256, trained.weights_sha256
    record = runs.RunRecord(settings, runs.library_versions(), *hashes)
    record.save(folder, results | {"history": trained.fitted.history})
    is_in_use = not examined.clearly_worse_parts
    kept = take_into_use(trained.files) if is_in_use else None

    training_view.show_examined(output, examined, folder, kept)
    if original:
        training_view.show_repeat(output, original, record)
    output.json(
        {
            **results,
            "model": str(folder / READER_NAME),
            "run": str(folder),
            "in_use": is_in_use,
            "previous_model": kept and str(kept),
            "seed": settings.seed,
            "seconds": round(monotonic() - started, 1),
        }
    )
