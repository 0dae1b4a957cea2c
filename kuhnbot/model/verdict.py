"""Give a new reader its exam beside the reader in use, and decide whether it may replace that."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kuhnbot import model
from kuhnbot.data_sets.samples import Labelled
from kuhnbot.model import exam
from kuhnbot.model.exam import Part, exam_cards
from kuhnbot.model.model_file import READER_IN_USE
from kuhnbot.model.reader import CardReader
from kuhnbot.model.scoring import Score, accuracy_as_json, score
from kuhnbot.support.errors import InputError

LEAST_ON_UNSEEN_FONTS = 0.9


@dataclass(frozen=True)
class ExamScores:
    """How one reader did on the exam."""

    alone: dict[Part, Score]
    """The scores of its network alone, on every part."""
    in_play: dict[Part, Score]
    """The scores with the second opinion, on the parts with heavy noise."""

    @staticmethod
    def of(reader: CardReader, cards: dict[Part, Labelled]) -> "ExamScores":
        in_play = CardReader(reader.path, second_opinion=True)
        return ExamScores(
            {part: score(reader, cards[part]) for part in cards},
            {part: score(in_play, cards[part]) for part in exam.HEAVY_NOISE_PARTS},
        )


@dataclass(frozen=True)
class Examined:
    """How a new reader compares with its *rival*, which is the one that `play` has used so far."""

    new: ExamScores
    rival_name: str
    rival: ExamScores | None
    """It is None if no other reader can be loaded."""
    test_images: int
    test_accuracy: dict[str, float]
    """The accuracy of the "new", "previous" and "shipped" networks on the stored test images."""

    @property
    def failures(self) -> list[str]:
        """Each reason why the new reader may not be used. There are none if it has passed."""
        new, rival, failures = self.new, self.rival, []
        for part in exam.LIGHT_NOISE_PARTS:
            if rival and new.alone[part].is_clearly_worse_than(rival.alone[part]):
                failures.append(f"its network is clearly worse on '{part.title}'")
        for part in exam.HEAVY_NOISE_PARTS:
            if rival and new.in_play[part].is_clearly_worse_than(rival.in_play[part]):
                failures.append(f"it is clearly worse on '{part.title}' with the second opinion")
        if new.alone[exam.UNSEEN].accuracy.value < LEAST_ON_UNSEEN_FONTS:
            failures.append(f"it reads under {LEAST_ON_UNSEEN_FONTS:.0%} of the unseen fonts")
        return failures

    @property
    def verdict(self) -> str:
        if not self.failures:
            return (
                "It has passed its exam. In this folder, 'kuhnbot play' will now use the new "
                f"reader, under the name {READER_IN_USE}."
            )
        return f"'kuhnbot play' will not use the new reader: {'; '.join(self.failures)}."

    def as_json(self) -> dict[str, Any]:
        parts = {}
        for part, alone in self.new.alone.items():
            parts[part.key] = accuracy_as_json(alone.images, alone.accuracy)
        for part, in_play in self.new.in_play.items():
            parts[part.key]["with_second_opinion"] = in_play.accuracy.value
        return {
            "test_accuracy": self.test_accuracy.get("new"),
            "shipped_accuracy": self.test_accuracy.get("shipped"),
            "previous_accuracy": self.test_accuracy.get("previous"),
            "worse": bool(self.failures),
            "failures": self.failures,
            "exam": parts,
        }


def examine(
    folder: Path, test: Labelled | None, on_error: Callable[[InputError], None]
) -> Examined:
    """Examine the reader in `folder`. `on_error` is told if the reader in use cannot be loaded."""
    readers = {"new": CardReader(folder)}
    if READER_IN_USE.exists():
        try:
            readers["previous"] = CardReader(READER_IN_USE)
        except InputError as error:
            on_error(error)
    with suppress(InputError):  # After an edit of `extract_features`, its input may not fit.
        readers["shipped"] = CardReader("shipped", second_opinion=False)
    rival = readers.get("previous") or readers.get("shipped")
    cards, test_accuracy = exam_cards(), {}
    if test and len(test.ranks):
        test_accuracy = {name: model.evaluate_model(each, test) for name, each in readers.items()}
    return Examined(
        new=ExamScores.of(readers["new"], cards),
        rival_name=rival.name if rival else "",
        rival=ExamScores.of(rival, cards) if rival else None,
        test_images=len(test.ranks) if test else 0,
        test_accuracy=test_accuracy,
    )
