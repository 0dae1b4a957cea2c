"""Say what `train` trains on, and how its reader did."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from kuhnbot import data_sets
from kuhnbot.cli.display.output import Output, note, warn, with_interval
from kuhnbot.cli.display.progress import progress_bar
from kuhnbot.model.fitting import OnBatch
from kuhnbot.model.inputs import Inputs
from kuhnbot.model.pipeline import Training
from kuhnbot.model.reader import SECOND_OPINION
from kuhnbot.model.runs import KeptRun, RunRecord
from kuhnbot.model.verdict import LEAST_ON_UNSEEN_FONTS, Examined
from kuhnbot.support.errors import InputError
from kuhnbot.support.intervals import proportion
from kuhnbot.support.plurals import count_of


class TrainingView:
    """Says what a training is doing, while it runs."""

    def __init__(self, training: Training) -> None:
        self._training, self._settings = training, training.settings

    def generating(self) -> None:
        note(
            f"Generating {self._settings.training:,} images in {data_sets.TRAINING_IMAGE_DIR} "
            f"and {self._settings.test:,} in {data_sets.TEST_IMAGE_DIR}"
        )

    @contextmanager
    def training(self, inputs: Inputs, copies: int) -> Iterator[OnBatch]:
        """Say all that the network will see, and then show the progress."""
        self._announce_code_and_fonts()
        if copies:
            warn(
                f"Left out of the scores: {count_of(copies, 'image')} for validation or test, "
                "with the same pixels as a training image."
            )
        recipe = self._settings.recipe
        stored = count_of(len(inputs.training.ranks), "stored image")
        fresh = count_of(recipe.images_per_epoch(stored=0) * recipe.epochs, "fresh image")
        epochs = count_of(recipe.epochs, "epoch")
        note(f"Training on {stored} for {epochs}, and on {fresh} (--fresh sets their number)")
        if held_out := len(inputs.validation.ranks):
            note(f"Checking each epoch on {count_of(held_out, 'other stored image')}")
        if recipe.fresh:
            note("The training score stays below 100%, because many fresh images are very hard")
        with progress_bar("Training") as update:
            yield lambda share, accuracy: update(share, f"{accuracy:.1%} right in this epoch")

    def examining(self) -> None:
        note("Giving the new reader its exam")

    def skipped(self, error: InputError) -> None:
        warn(f"Skipped: {error}")

    def _announce_code_and_fonts(self) -> None:
        training, (families, left_out) = self._training, self._training.fonts
        if training.own_functions:
            more = ", with its own loss and optimizer" if training.has_own_optimizer else ""
            note(f"From {self._settings.code}: {', '.join(training.own_functions)}{more}")
        if families:
            files = count_of(sum(len(family.fonts) for family in families), "file")
            note(f"Font families in {self._settings.recipe.fonts}: {len(families)}, in {files}")
        for why, count in Counter(left_out.values()).items():
            example = next(path for path, its in left_out.items() if its == why)
            note(f"Left out ({why}): {count_of(count, 'font file')}, such as {example.name}")


def show_run(output: Output, run: KeptRun) -> None:
    """Show the scores, and say which reader `play` uses now."""
    examined = run.examined
    _show_exam(output, examined)
    if images := examined.test_images:
        rows = [
            [name, with_interval(proportion(round(accuracy * images), images), digits=2)]
            for name, accuracy in examined.test_accuracy.items()
        ]
        output.say()
        output.columns(["Network alone", f"Accuracy on {count_of(images, 'test image')}"], rows)
    output.say()
    output.explain(f"The run, with its plots, is kept in {run.folder}.")
    output.explain(examined.verdict)
    if examined.failures:
        output.explain(f"To use it anyway, add '--model {run.folder}'.")
    else:
        previous = f"{run.previous}{SECOND_OPINION}" if run.previous else "shipped"
        output.explain(f"To use the earlier reader, add '--model {previous}'.")


def _show_exam(output: Output, examined: Examined) -> None:
    readers = {"new": examined.new}
    if examined.rival:
        readers[examined.rival_name] = examined.rival
    rows = []
    for part in examined.new.alone:
        titled = {part.title: [scores.alone[part] for scores in readers.values()]}
        if part in examined.new.in_play:
            titled["  with second opinion"] = [scores.in_play[part] for scores in readers.values()]
        for title, row in titled.items():
            rows.append([title, *(with_interval(score.accuracy, digits=2) for score in row)])
    output.columns(["Exam (95% intervals)", *readers], rows)
    output.explain(
        "A row is for the network alone, unless it says otherwise. At noise 0.8 and 0.9, only "
        "the rows with the second opinion decide whether a reader passes. It must also read "
        f"{LEAST_ON_UNSEEN_FONTS:.0%} of the unseen fonts."
    )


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
