"""Score any kind of reader in one way, and compare several on the same cards."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from PIL import Image

from kuhnbot.data_sets.drawing import Pixels
from kuhnbot.data_sets.pictures.image_files import save_without_generate
from kuhnbot.data_sets.samples import CardStyle, Labelled
from kuhnbot.game import FULL_DECK, RANKS, Deck
from kuhnbot.model import sample_sizes, scoring
from kuhnbot.model.reader import CardReader
from kuhnbot.model.scoring import Progress, Score
from kuhnbot.support.intervals import Estimate

NOISE_LEVELS = (0.0, 0.2, 0.4, 0.6, 0.7, 0.8, 0.85, 0.9, 0.925, 0.95, 0.975)


class RankReader(Protocol):
    """A team's own reader, which gives a rank and no probabilities."""

    name: str

    def identify(self, pixels: bytes) -> str | None: ...


def is_team_reader(model: str) -> bool:
    """Say whether `--model` names a team's Python file, with or without options after it."""
    return bool(re.search(r"\.py(:|$)", model, re.IGNORECASE))


@dataclass(frozen=True)
class Examinee:
    """A reader that is measured. `label` names it in a table or a plot."""

    label: str
    reader: CardReader | RankReader
    deck: Deck

    @property
    def is_a_teams(self) -> bool:
        return not isinstance(self.reader, CardReader)

    @property
    def has_second_opinion(self) -> bool:
        return isinstance(self.reader, CardReader) and self.reader.second_opinion

    @property
    def size(self) -> int | None:
        """The bytes in the reader's file. It is not known which files a team's reader loads."""
        return self.reader.path.stat().st_size if isinstance(self.reader, CardReader) else None

    def with_network_alone(self) -> "list[Examinee]":
        """Return this reader, and after it its network alone if it has the second opinion."""
        if not (isinstance(self.reader, CardReader) and self.reader.second_opinion):
            return [self]
        alone = CardReader(self.reader.path, second_opinion=False)
        return [self, Examinee(f"{self.label}, network alone", alone, self.deck)]

    def score(self, cards: Labelled, on_progress: Progress | None = None) -> Score:
        """Score the reader. Only a team's reader is slow enough to report its progress."""
        if isinstance(self.reader, CardReader):
            deck = FULL_DECK if scoring.ACE in cards.ranks else self.deck
            return scoring.score(self.reader, cards, deck)
        return scoring.score_ranks(self.reader.identify, cards, on_progress)


class MisreadImage(NamedTuple):
    """An image that a reader got wrong. `read` is None if it saw no card."""

    name: str
    card: Pixels
    rank: str
    read: str | None

    @property
    def mistake(self) -> str:
        return f"{self.rank} read as {self.read or 'no card'}"

    def save(self, folder: Path, number: int) -> None:
        """Save it under a name that starts with its true rank, so that it can be trained on."""
        name = f"{self.mistake} {number} {Path(self.name).stem[:50]}.png".replace(" ", "_")
        save_without_generate(Image.fromarray(self.card), name, folder)


def misreads_of(score: Score, cards: Labelled, names: Sequence[str]) -> list[MisreadImage]:
    answers = (*RANKS, None)
    return [
        MisreadImage(names[at], cards.cards[at], RANKS[cards.ranks[at]], answers[score.read[at]])
        for at in np.flatnonzero(~score.is_right).tolist()
    ]


class Compared(NamedTuple):
    """One reader's score on one set of cards, seen beside the best score on the same cards."""

    score: Score
    is_worse_than_best: bool
    """True if the gap is more than chance explains."""


def compare(
    examinees: Sequence[Examinee], card_sets: Mapping[str, Labelled], on_progress: Progress
) -> list[dict[str, Compared]]:
    """Score every reader on every set of cards. Return the results of each reader, in order."""
    results: list[dict[str, Compared]] = [{} for _ in examinees]
    for done, (title, cards) in enumerate(card_sets.items()):
        scores = []
        for number, examinee in enumerate(examinees):
            on_progress((done + number / len(examinees)) / len(card_sets), title)
            scores.append(examinee.score(cards))
        best = max(scores, key=lambda score: score.accuracy.value)
        for result, score in zip(results, scores, strict=True):
            result[title] = Compared(score, score.is_clearly_worse_than(best))
    return results


def images_per_point(count: int | None, team_scores: Sequence[Score]) -> int:
    """Choose the images for each point of a plot. `count` is the number that the user asked for."""
    most = sample_sizes.TEAM_IMAGES_PER_POINT if team_scores else sample_sizes.IMAGES_PER_POINT
    if count:
        return min(count, most)
    if not team_scores:
        return most
    seconds = sum(score.seconds_per_card for score in team_scores)
    return sample_sizes.team_images_per_point(seconds, len(NOISE_LEVELS))


def accuracy_by_noise(
    examinees: Sequence[Examinee],
    count: int,
    style: CardStyle,
    rng: np.random.Generator,
    on_progress: Progress,
) -> dict[str, dict[float, Estimate]]:
    """Measure each reader on the same `count` new images at each noise level."""
    curves: dict[str, dict[float, Estimate]] = {examinee.label: {} for examinee in examinees}
    for done, noise in enumerate(NOISE_LEVELS, start=1):
        cards = replace(style, noise=(noise, noise)).sample(count, rng)
        for examinee in examinees:
            curves[examinee.label][noise] = examinee.score(cards).accuracy
        on_progress(done / len(NOISE_LEVELS), f"{done} of {len(NOISE_LEVELS)} noise levels")
    return curves
