"""Notice a bot whose play depends on its history, and so has no one table.

Each *split* divides the bot's moves in two groups, such as those before and after its first lost
hand. A bot with one table plays alike in both groups, at the same bank and with the same card.
"""

from collections import Counter

import numpy as np

from kuhnbot.game import SPOTS, HandResult, Rules, decisions
from kuhnbot.solver.sequences import ROW

_MATCH_COUNTS = (2, 8, 32, 128, 512, 2048, 8192)
_HAND_COUNTS = (1, 4, 16)
# About 200 tests are made. One of them passes this limit by chance for 1 bot in 5,000.
_STANDARD_ERRORS = 4.9


class History:
    """Counts a bot's moves by what had happened before them."""

    _last_hand: tuple[bool, bool]
    """Whether the last hand was lost, and whether it was for two chips."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._counts: Counter[tuple[tuple[bool, ...], HandResult, str]] = Counter()
        self._matches = 0
        self._is_after_matches = tuple(False for _ in _MATCH_COUNTS)
        self._start_match()

    def add(self, hand: HandResult, rank: str | None) -> None:
        """Count a hand in which the bot believed that it had this rank."""
        is_after_hands = tuple(self._hands >= count for count in _HAND_COUNTS)
        splits = (*self._is_after_matches, *is_after_hands, *self._last_hand, self._has_lost)
        if rank in self._rules.deck.ranks:
            self._counts[splits, hand, rank] += 1
        self._hands += 1
        self._has_lost |= hand.chips < 0
        self._last_hand = hand.chips < 0, abs(hand.chips) == 2
        if hand.standing.after(hand.chips).is_over or self._hands == self._rules.hand_limit:
            self._matches += 1
            self._is_after_matches = tuple(self._matches >= count for count in _MATCH_COUNTS)
            self._start_match()

    def has_changed_its_play(self) -> bool:
        """Apply the Mantel-Haenszel test to each split, for each spot and card."""
        if not self._counts:
            return False
        ranks, splits = self._rules.deck.ranks, len(next(iter(self._counts))[0])
        # The axes are: bets or all moves, split, group, bank - 1, spot, card.
        counts = np.zeros((2, splits, 2, len(self._rules.banks), len(SPOTS), len(ranks)))
        for (groups, hand, rank), times in self._counts.items():
            for spot, move in decisions(hand.moves):
                if spot.seat == hand.standing.seat:
                    entry = hand.standing.bank - 1, ROW[spot], ranks.index(rank)
                    places = range(splits), list(map(int, groups)), *entry
                    counts[0][places] += times * (move is spot.aggressive)
                    counts[1][places] += times
        bets, moves = counts
        all_moves = np.maximum(moves.sum(axis=1), 1)
        share = bets.sum(axis=1) / all_moves
        surplus = (bets[:, 0] - moves[:, 0] * share).sum(axis=1)
        variance = moves.prod(axis=1) * share * (1 - share) / np.maximum(all_moves - 1, 1)
        # The added 1 keeps a few rare moves from passing for a habit.
        return bool((np.abs(surplus) > _STANDARD_ERRORS * np.sqrt(variance.sum(axis=1) + 1)).any())

    def _start_match(self) -> None:
        self._hands, self._has_lost = 0, False
        self._last_hand = False, False
