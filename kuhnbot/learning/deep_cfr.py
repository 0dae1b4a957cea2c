"""Deep CFR (Brown, Lerer, Gross and Sandholm, 2019).

Each seat's network learns the advantages in a reservoir of sampled traversals, and regret matching
on its outputs gives the next strategy. The result is the average of those strategies, which is
kept exactly, as in Single Deep CFR (Steinberger, 2019), and not fitted by a third network.
"""

from typing import Any

import numpy as np
import tensorflow as tf

from kuhnbot.game import SEATS, Rules
from kuhnbot.learning import networks
from kuhnbot.learning.encoding import observation
from kuhnbot.learning.learner import AveragingLearner, State
from kuhnbot.learning.sampling import external_samples
from kuhnbot.solver.sequences import (
    SEQUENCES,
    SPOTS_OF,
    Array,
    advantages,
    grid_from,
    plan_of,
)

_TRAVERSALS = 1000
_RESERVOIR_ROWS = 200_000
_TRAINING_STEPS = 40
_LEARNING_RATE = 2e-3


class Reservoir:
    """A reservoir keeps a uniform sample of all the rows that were ever added (Vitter, 1985)."""

    def __init__(self, capacity: int, width: int) -> None:
        self.slots = np.zeros((capacity, width), np.float32)
        self.added = np.zeros((), np.int64)

    @property
    def rows(self) -> Any:
        return self.slots[: self.added]

    def add(self, rows: Array, rng: np.random.Generator) -> None:
        numbers = self.added + np.arange(len(rows))
        # Once it is full, row n draws a slot from 0 to n, and is dropped if there is no such slot.
        slots = np.where(numbers < len(self.slots), numbers, rng.integers(numbers + 1))
        kept = slots < len(self.slots)
        self.slots[slots[kept]] = rows[kept]
        self.added += len(rows)


def _weighted_squared_error(outputs: Any, targets: Any, weights: Any) -> Any:
    return tf.reduce_sum(weights * tf.square(tf.reshape(outputs, targets.shape) - targets))


class DeepCfr(AveragingLearner):
    """A learner with one network and one reservoir for each seat."""

    def __init__(self, rules: Rules, seed: int) -> None:
        super().__init__(rules)
        rng = np.random.default_rng(seed)
        self._networks = [
            networks.DecisionNetwork(
                np.array(
                    [observation(rules, r, spot) for r in rules.deck for spot in SPOTS_OF[seat]]
                ),
                outputs=2,
                loss=_weighted_squared_error,
                learning_rate=_LEARNING_RATE,
                rng=rng,
            )
            for seat in SEATS
        ]
        # A row is a traversal's card, its iteration and the advantage of each sequence.
        self._memories = [Reservoir(_RESERVOIR_ROWS, 2 + SEQUENCES) for _ in SEATS]

    def step(self, iteration: int, rng: np.random.Generator) -> None:
        for seat in SEATS:
            grid = self._current_grid()
            self.plan_sums[seat] += iteration * plan_of(grid, seat)
            cards, chips = external_samples(self.rules.deck, seat, grid, _TRAVERSALS, rng)
            _, gains = advantages(chips, seat, grid[:, cards])
            rows = np.column_stack([cards, np.full(len(cards), iteration), gains])
            self._memories[seat].add(rows, rng)
            self._fit(seat)

    def state(self) -> State:
        return {**networks.state_of(self._networks), **self._arrays()}

    def restore(self, state: State) -> None:
        networks.restore(self._networks, state)
        for name, array in self._arrays().items():
            array[...] = state[name]

    def _arrays(self) -> State:
        return {
            "plan_sums": self.plan_sums,
            **{f"memory_{seat}": memory.slots for seat, memory in enumerate(self._memories)},
            **{f"added_{seat}": memory.added for seat, memory in enumerate(self._memories)},
        }

    def _current_grid(self) -> Array:
        outputs = (network.predict().reshape(-1, SEQUENCES) for network in self._networks)
        return grid_from({seat: np.maximum(gains, 0) for seat, gains in enumerate(outputs)})

    def _fit(self, seat: int) -> None:
        """Train a seat's network on its reservoir, with each sample weighted by its iteration."""
        cards, weights, *gains = self._memories[seat].rows.T
        cards, size = cards.astype(int), len(self.rules.deck)
        totals = np.bincount(cards, weights, size)[:, np.newaxis]
        sums = np.array([np.bincount(cards, weights * column, size) for column in gains]).T
        self._networks[seat].train(_TRAINING_STEPS, sums / totals, totals / totals.sum())
