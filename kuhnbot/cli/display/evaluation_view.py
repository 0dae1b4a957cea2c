"""Show what `evaluate` measured, for a person or as JSON."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kuhnbot.cli.display.output import Output, with_interval
from kuhnbot.data_sets.samples import CardStyle
from kuhnbot.game import RANKS, Deck
from kuhnbot.model.evaluation import Compared, Examinee, MisreadImage
from kuhnbot.model.exam import PARTS
from kuhnbot.model.scoring import Score, accuracy_as_json
from kuhnbot.support.files import KIB
from kuhnbot.support.plurals import count_of

WITH_ACES = "with aces"

_WIDTH_OF_A_COMPARISON = 190
_MOST_MISREADS_NAMED = 20


def describe(style: CardStyle) -> str:
    least, most = style.noise
    noise = f"{least:g}" if least == most else f"{least:g} to {most:g}"
    ranks = "of J, Q and K " if len(style.deck) == 3 else ""
    fonts = ", in unseen fonts" if style.fonts else ""
    return f"{ranks}at noise {noise}, turned up to {style.rotation:g} degrees{fonts}"


def show_score(
    output: Output, result: Score, with_aces: Score | None, beside: Mapping[str, Score], deck: Deck
) -> None:
    """Show the accuracy and the mistakes. `beside` has other scores on the same images."""
    output.say(f"Accuracy {with_interval(result.accuracy, digits=2)}, with 95% confidence.")
    if with_aces:
        accuracy = with_interval(with_aces.accuracy, digits=2)
        never = " It never answers A." if with_aces.never_answers_ace else ""
        output.say(f"With aces too, as with --cards 4: {accuracy}.{never}")
    if result.never_answers_ace:
        output.say(
            f"It never answers A, though it was shown {count_of(result.aces, 'ace')}. "
            "--cards 3 leaves the aces out."
        )
        output.say(f"On J, Q and K: {with_interval(result.accuracy_without_aces, digits=2)}.")
    for title, score in beside.items():
        output.say(f"{title}, same images: {with_interval(score.accuracy, digits=2)}.")
    output.say()
    rows = [[rank, *map(str, result.confusion[row])] for row, rank in enumerate(deck)]
    output.columns(["Card", *(f"read as {rank}" for rank in RANKS), "no card"], rows)


def show_misreads(
    output: Output, misreads: Sequence[MisreadImage], folder: Path | None, are_files: bool
) -> None:
    """Name the first files that were misread, and say where all the misread cards are saved."""
    if not misreads:
        return
    output.say()
    for misread in misreads[:_MOST_MISREADS_NAMED] if are_files else ():
        output.say(f"{misread.name}: {misread.mistake}")
    cards = count_of(len(misreads), "misread card")
    advice = f"To save the {cards}, add --misreads FOLDER."
    output.say(f"Saved {cards} in {folder}." if folder else advice)


def show_calibration(output: Output, result: Score) -> None:
    output.say(
        f"\nCalibration error {result.calibration_error:.4f} "
        "(the mean gap between how sure the reader is and how often it is right)."
    )


def show_comparison(
    output: Output, examinees: Sequence[Examinee], results: Sequence[Mapping[str, Compared]]
) -> None:
    """Show one row for each reader, and one column for each set of cards.

    A terminal is seldom wide enough for that, and then gets one line for each cell.
    """
    rows = []
    for examinee, result in zip(examinees, results, strict=True):
        cells = [
            with_interval(score.accuracy) + (" *" if is_worse else "")
            for score, is_worse in result.values()
        ]
        size = "" if examinee.size is None else f"{examinee.size / KIB:,.0f} KiB"
        rows.append([examinee.label, *cells, size, f"{1000 * _seconds_per_card(result):.2f} ms"])
    titles = [*results[0], "Size", "Time for a card"]
    if output.width >= _WIDTH_OF_A_COMPARISON:
        output.columns(["Reader", *titles], rows)
    else:
        lines = [
            [title if row is rows[0] else "", row[0], row[column]]
            for column, title in enumerate(titles, start=1)
            for row in rows
        ]
        output.columns(["", "Reader", "Result"], lines, left=3)
    output.say("\nEach accuracy has its 95% interval. All readers got the same images.")
    output.say("* marks a reader that is worse than the best one, by more than chance explains.")
    for examinee, result in zip(examinees, results, strict=True):
        if all(score.never_answers_ace for score, _ in result.values()):
            output.say(f"{examinee.label} never answers A. --cards 3 leaves the aces out.")


def _seconds_per_card(result: Mapping[str, Compared]) -> float:
    return sum(score.seconds_per_card for score, _ in result.values()) / len(result)


def score_as_json(examinee: Examinee, result: Score) -> dict[str, Any]:
    content = {
        "model": examinee.reader.name,
        "second_opinion": examinee.has_second_opinion,
        "cards": len(examinee.deck),
        **accuracy_as_json(result.images, result.accuracy),
        "calibration_error": result.calibration_error,
        "confusion": {
            rank: dict(zip((*RANKS, "none"), counts, strict=True))
            for rank, counts in zip(RANKS, result.confusion.tolist(), strict=True)
        },
    }
    if result.never_answers_ace:
        others = result.images - result.aces
        content["without_aces"] = accuracy_as_json(others, result.accuracy_without_aces)
    return content


def compared_as_json(
    examinee: Examinee,
    main: str,
    result: Mapping[str, Compared],
    alone: Mapping[str, Compared] | None,
) -> dict[str, Any]:
    """Describe one reader of a comparison. The figures of the `main` cards stand at the top.

    `alone` has the results of its network alone, if the reader has the second opinion.
    """

    def figures(title: str) -> dict[str, Any]:
        score, is_worse = result[title]
        content = accuracy_as_json(score.images, score.accuracy) | {"worse_than_best": is_worse}
        return content | ({"network_accuracy": alone[title].score.accuracy.value} if alone else {})

    return {
        **score_as_json(examinee, result[main].score),
        **figures(main),
        "exam": {part.key: figures(part.title) for part in PARTS},
        **({"with_aces": figures(WITH_ACES)} if WITH_ACES in result else {}),
        "bytes": examinee.size,
        "seconds_per_card": _seconds_per_card(result),
    }
