"""Say what `train` trains on, and how its reader did."""

from collections import Counter
from pathlib import Path
from typing import Any

from kuhnbot import data_sets
from kuhnbot.cli.display.output import Output, note, warn, with_interval
from kuhnbot.model.exam import exam_as_json
from kuhnbot.model.recipe import TrainingSettings
from kuhnbot.model.runs import RunRecord
from kuhnbot.model.training import Examined, Images, Training
from kuhnbot.support.plurals import count_of


def announce_images(settings: TrainingSettings) -> None:
    note(
        f"Generating {settings.training:,} images in {data_sets.TRAINING_IMAGE_DIR} "
        f"and {settings.test:,} in {data_sets.TEST_IMAGE_DIR}"
    )


def announce_training(training: Training, images: Images) -> None:
    """Say all that the network will see, before the long wait."""
    recipe = training.settings.recipe
    if training.own_functions:
        note(f"From {training.settings.code}: {', '.join(training.own_functions)}")
    if training.fonts.families:
        files = count_of(sum(map(len, training.fonts.families)), "file")
        note(f"Font families in {recipe.fonts}: {len(training.fonts.families)}, in {files}")
    for why, count in Counter(training.fonts.left_out.values()).items():
        example = next(path for path, its in training.fonts.left_out.items() if its == why)
        note(f"Left out ({why}): {count_of(count, 'font file')}, such as {example.name}")
    if images.copies:
        warn(
            f"Left out of the scores: {count_of(images.copies, 'image')} for validation or test, "
            "with the same pixels as a training image."
        )
    stored = count_of(len(images.training.ranks), "stored image")
    fresh = count_of(recipe.images_per_epoch(stored=0) * recipe.epochs, "fresh image")
    epochs = count_of(recipe.epochs, "epoch")
    note(f"Training on {stored} for {epochs}, and on {fresh} (--fresh sets their number)")


def show_examined(output: Output, examined: Examined, folder: Path, kept: Path | None) -> None:
    """Show the scores, and say which reader `play` uses now."""
    rows = []
    for part, score in examined.exam.items():
        scores = [score, examined.rival_exam.get(part)]
        cells = [with_interval(each.accuracy, digits=2) if each else "" for each in scores]
        rows.append([part.title, *cells])
    output.columns(["Exam, network alone", "new", examined.rival], rows)
    if examined.test:
        rows = [[name, with_interval(s.accuracy, digits=2)] for name, s in examined.test.items()]
        images = count_of(examined.test["new"].images, "test image")
        output.say()
        output.columns(["Network alone", f"Accuracy on {images}"], rows)
    output.say()
    output.explain(f"The run, with its plots, is kept in {folder}.")
    if worse_parts := examined.clearly_worse_parts:
        titles = " and ".join(f"'{part.title}'" for part in worse_parts)
        output.explain(
            f"The new reader is clearly worse on {titles}, so 'kuhnbot play' keeps "
            f"{examined.rival}. To use the new one anyway, add '--model {folder}'."
        )
    else:
        output.explain("'kuhnbot play' will now use the new reader.")
        output.explain(f"To go back, add '--model {kept or 'shipped'}'.")


def examined_as_json(examined: Examined) -> dict[str, Any]:
    accuracy = {name: score.accuracy.value for name, score in examined.test.items()}
    return {
        "test_accuracy": accuracy.get("new"),
        "shipped_accuracy": accuracy.get("shipped"),
        "previous_accuracy": accuracy.get("previous"),
        "worse": bool(examined.clearly_worse_parts),
        "exam": exam_as_json(examined.exam),
    }


def show_repeat(output: Output, original: RunRecord, repeat: RunRecord) -> None:
    """Say whether `--again` gave the same model, and if not, what differs."""
    if repeat.weights_sha256 == original.weights_sha256:
        output.explain("The weights are exactly those of the first run.")
        return
    causes = [
        f"{library} was {version} and is {repeat.versions[library]}"
        for library, version in original.versions.items()
        if version != repeat.versions[library]
    ]
    if repeat.images_sha256 != original.images_sha256:
        causes.append("the fresh images differ")
    cause = "; ".join(causes) or "the processor or the code is not the same"
    warn(f"The weights differ from those of the first run: {cause}.")
