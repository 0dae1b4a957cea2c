"""One engine runs counterfactual regret minimization (CFR), its variants and fictitious play.

The seats take turns. Each scores its sequences against the other, updates its own play, and adds
its plan to a running average. It is the average that converges to an equilibrium.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kuhnbot.game import SEATS, SPOTS, Deck, Rules
from kuhnbot.learning.learner import AveragingLearner, State
from kuhnbot.learning.sampling import external_scores, outcome_scores
from kuhnbot.solver.hand import chip_scores
from kuhnbot.solver.sequences import (
    ROW,
    SEQUENCES,
    SPOTS_OF,
    Array,
    advantages,
    greedy_grid,
    grid_from,
    plan_of,
)

_SAMPLES_PER_ITERATION = 256


@dataclass(frozen=True)
class Variant:
    """The settings that turn the engine into one method."""

    sampler: Callable[[Deck, int, Array, int, np.random.Generator], Array] | None = None
    """The sampler estimates the scores. Without one, they are exact."""
    forgets_negative_regret: bool = False
    predicts: bool = False
    """Expect the last regret to come again (Farina, Kroer and Sandholm, 2021)."""
    recency: float = 0
    """Iteration t counts t to this power in the average."""
    best_responds: bool = False
    """Answer the opponent's average with a best response, in place of matching regrets."""


VARIANTS = {
    "cfr": Variant(),
    "cfr-plus": Variant(forgets_negative_regret=True, predicts=True, recency=4),
    "external-sampling": Variant(external_scores, recency=1),
    "outcome-sampling": Variant(outcome_scores, recency=1),
    "fictitious-play": Variant(best_responds=True),
}


class Tabular(AveragingLearner):
    """A learner that keeps a number for every decision, and needs no network."""

    def __init__(self, rules: Rules, variant: Variant) -> None:
        super().__init__(rules)
        self._variant = variant
        cards = len(rules.deck)
        self._grid = np.full((len(SPOTS), cards), 0.5)
        self._regrets = np.zeros((len(SEATS), cards, SEQUENCES))

    def step(self, iteration: int, rng: np.random.Generator) -> None:
        variant, deck = self._variant, self.rules.deck
        for seat in SEATS:
            self.plan_sums[seat] += float(iteration) ** variant.recency * plan_of(self._grid, seat)
            if variant.best_responds:
                update = greedy_grid({seat: chip_scores(deck, seat, self.average())})
            else:
                update = self._match_regrets(seat, rng)
            for spot in SPOTS_OF[seat]:
                self._grid[ROW[spot]] = update[ROW[spot]]

    def state(self) -> State:
        return {"grid": self._grid, "regrets": self._regrets, "plan_sums": self.plan_sums}

    def restore(self, state: State) -> None:
        for name, array in self.state().items():
            array[...] = state[name]

    def _match_regrets(self, seat: int, rng: np.random.Generator) -> Array:
        variant, deck, regrets = self._variant, self.rules.deck, self._regrets[seat]
        if variant.sampler:
            scores = variant.sampler(deck, seat, self._grid, _SAMPLES_PER_ITERATION, rng)
        else:
            scores = chip_scores(deck, seat, self._grid)
        _, latest = advantages(scores, seat, self._grid)
        regrets += latest
        if variant.forgets_negative_regret:
            np.maximum(regrets, 0, out=regrets)
        expected = regrets + latest if variant.predicts else regrets
        return grid_from({seat: np.maximum(expected, 0)})
