"""Watch a bot play against `random`, and count its moves and its readings."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from kuhnbot.arena.history import History
from kuhnbot.arena.sample import FOLDS, Sample
from kuhnbot.arena.simulation import play
from kuhnbot.game import SPOTS, HandResult, decisions
from kuhnbot.players.dealer import Conditions
from kuhnbot.players.guard import Guard
from kuhnbot.players.opening import open_player
from kuhnbot.players.player import PlayerSettings
from kuhnbot.solver.sequences import ROW
from kuhnbot.support.intervals import Estimate, proportion


class Readings(NamedTuple):
    """How an agent read the cards that it was dealt."""

    counts: Counter[tuple[str, str | None]]
    """The hands, by the rank dealt and the rank read. None is an answer that was no rank."""

    @property
    def right(self) -> int:
        """The number of cards that were read right."""
        return sum(count for (dealt, read), count in self.counts.items() if dealt == read)

    def accuracy(self, pool_size: int) -> Estimate:
        """Hands from a pool repeat its images, so they say less than as many new images would."""
        hands = self.counts.total()
        images = 1 / (1 / hands + 1 / pool_size) if pool_size else hands
        return proportion(images * self.right / hands, images)

    def dealt(self, rank: str) -> int:
        """Count the hands in which this rank was dealt."""
        return sum(count for (dealt, _), count in self.counts.items() if dealt == rank)

    def confusions(self) -> list[tuple[str, str | None, int]]:
        """List each misreading as (rank dealt, rank read, count), the commonest first."""
        return [(dealt, read, n) for (dealt, read), n in self.counts.most_common() if dealt != read]


class Watcher:
    """Plays an agent against `random`, which leads to every spot, and counts its moves."""

    def __init__(self, guard: Guard) -> None:
        self._guard, self._rules = guard, guard.settings.rules
        self._sparring_partner = open_player("random", PlayerSettings(self._rules))
        self._folds: list[Counter[tuple[HandResult, str | None]]] = []
        self.rounds = self.hands = 0
        self.history = History(self._rules)

    def play_a_round(self, seed: str, until: float) -> None:
        """Play two matches. If TimeoutError ends them early, the hands so far still count."""
        number = self.rounds % FOLDS
        self.rounds += 1

        def count(hand: HandResult) -> None:
            if number == len(self._folds):
                self._folds.append(Counter())
            reading = None if self._guard.settings.betting_only else self._guard.reading
            read = reading.rank if reading else None
            self._folds[number][hand, read] += 1
            self.history.add(hand, read or hand.card)
            self.hands += 1

        sides = self._guard, self._sparring_partner
        play(sides, Conditions(self._rules), seed, until, on_hand=count)

    def readings(self) -> Readings | None:
        """Return what the agent read, or None if kuhnbot never saw that."""
        counts: Counter[tuple[str, str | None]] = Counter()
        for fold in self._folds:
            for (hand, read), times in fold.items():
                counts[str(hand.card), read] += times
        return Readings(counts) if any(read for _, read in counts) else None

    def sample(self, by_card_read: bool) -> Sample:
        """Count the agent's moves by the card that it read, or by the card that it was dealt.

        A hand is left out if the agent's reading was no card of the deck.
        """
        ranks, banks = self._rules.deck.ranks, self._rules.banks
        counts = np.zeros((len(self._folds), 2, len(banks), len(SPOTS), len(ranks)))
        for (bets, seen), fold in zip(counts, self._folds, strict=True):
            for (hand, read), times in fold.items():
                rank = read if by_card_read else hand.card
                for spot, move in decisions(hand.moves):
                    if rank in ranks and spot.seat == hand.standing.seat:
                        entry = hand.standing.bank - 1, ROW[spot], ranks.index(rank)
                        seen[entry] += times
                        bets[entry] += times * (move is spot.aggressive)
        return Sample(counts, self.hands)
