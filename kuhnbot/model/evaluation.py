"""Decide what `evaluate` measures: which readers it asks, about which cards, and about how many."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Protocol

import numpy as np

from kuhnbot.data_sets.folders import read_folder
from kuhnbot.data_sets.samples import UNSEEN_FONTS, CardStyle, Labelled
from kuhnbot.game import Deck
from kuhnbot.model import sample_sizes, scoring
from kuhnbot.model.reader import CardReader
from kuhnbot.model.scoring import Curves, Judge, Progress, Score
from kuhnbot.protocol.wire import DEFAULT_NOISE, DEFAULT_ROTATION
from kuhnbot.support.errors import InputError

LOCAL_SERVER_STYLE = CardStyle((DEFAULT_NOISE, DEFAULT_NOISE), DEFAULT_ROTATION)


class RankReader(Protocol):
    """This is a team's own reader, which gives a rank and no probabilities."""

    name: str

    def identify(self, pixels: bytes) -> str | None: ...


def is_team_reader(model: str) -> bool:
    """Say whether `--model` names a team's Python file, with or without options after it."""
    return bool(re.search(r"\.py(:|$)", model, re.IGNORECASE))


class Evaluation:
    """An evaluation measures one of kuhnbot's networks, or a team's reader beside the shipped one.

    `count` is the number of images that the user asked for, if any.
    """

    def __init__(
        self,
        model: str | None,
        team: RankReader | None,
        deck: Deck,
        count: int | None,
        *,
        second_opinion: bool,
    ) -> None:
        self._team, self._deck, self._count = team, deck, count
        self._network = CardReader("shipped" if team else model, second_opinion=second_opinion)
        self._answer_seconds: list[float] = []
        self.name = team.name if team else self._network.name
        self.images = count or (sample_sizes.TEAM_IMAGES if team else sample_sizes.IMAGES)
        self.has_second_opinion = second_opinion and team is None
        self.is_network_alone = not second_opinion and team is None

    def style(self, noise: float | None, rotation: float, unseen_fonts: bool) -> CardStyle:
        """Choose how to draw the cards. Without a `noise`, they range from clean to noisy."""
        levels = CardStyle.noise if noise is None else (noise, noise)
        return CardStyle(levels, rotation, UNSEEN_FONTS if unseen_fonts else (), self._deck)

    def cards_in(
        self, folder: Path, on_error: Callable[[InputError], None]
    ) -> tuple[Labelled, int]:
        """Read a folder's cards that are in the deck, and count the aces that are left out."""
        everything = read_folder(folder, on_error, blank_if_no_card=True)
        cards = everything.in_deck(self._deck)
        if len(cards.ranks) == 0:
            raise InputError(f"{folder} holds only aces, which --cards 3 leaves out.")
        return cards, len(everything.ranks) - len(cards.ranks)

    def score(self, cards: Labelled, on_progress: Progress | None = None) -> Score:
        """Score the reader that is being measured. Only a team's reader reports its progress."""
        if self._team is None:
            return self._score_network(cards)
        return scoring.score_ranks(partial(self._timed_answer, self._team), cards, on_progress)

    def score_for_comparison(self, cards: Labelled) -> Score | None:
        """Score the shipped network if a team's reader is measured, and otherwise return None."""
        return self._score_network(cards) if self._team else None

    def local_server_style(self, result: Score, scored: CardStyle | None) -> CardStyle | None:
        """Choose the local server's cards to score a team's reader on, or None if there is no need.

        Many teams trained only on such cards. `result` is the reader's score on cards in the
        `scored` style, which is None for a folder.
        """
        style = replace(LOCAL_SERVER_STYLE, deck=self._deck)
        if self._team is None or scored == style:
            return None
        return replace(style, deck=Deck.of(3)) if result.never_answers_ace else style

    def images_per_point(self) -> int:
        """Choose the images for each point of the plot. Call `score` first, to measure the pace."""
        most = sample_sizes.TEAM_IMAGES_PER_POINT if self._team else sample_sizes.IMAGES_PER_POINT
        if self._count:
            return min(self._count, most)
        if self._team is None:
            return most
        # The median leaves out the first answers, for which a network is still warming up.
        pace = median(self._answer_seconds)
        return sample_sizes.team_images_per_point(pace, len(scoring.NOISE_LEVELS))

    def curves(
        self, style: CardStyle, images: int, rng: np.random.Generator, on_progress: Progress
    ) -> Curves:
        """Measure each reader's accuracy on this many `images` at each noise level."""
        judges: dict[str, Judge] = {self.name: self.score}
        if self._team:
            judges[self._network.name] = self._score_network
        return scoring.accuracy_by_noise(judges, images, style, rng, on_progress)

    def _score_network(self, cards: Labelled) -> Score:
        return scoring.score(self._network, cards, self._deck)

    def _timed_answer(self, team: RankReader, pixels: bytes) -> str | None:
        started = perf_counter()
        rank = team.identify(pixels)
        self._answer_seconds.append(perf_counter() - started)
        return rank
