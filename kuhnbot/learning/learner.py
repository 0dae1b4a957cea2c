"""What a run needs from a learning method."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kuhnbot.game import SEATS, Rules
from kuhnbot.policy import Policy
from kuhnbot.solver import exploitability
from kuhnbot.solver.sequences import SEQUENCES, Array, grid_from, table_of

State: TypeAlias = Mapping[str, NDArray[Any]]


class Learner(ABC):
    measure: str

    def __init__(self, rules: Rules) -> None:
        self.rules = rules

    @abstractmethod
    def step(self, iteration: int, rng: np.random.Generator) -> None:
        """Do one iteration. They count from 1."""

    @abstractmethod
    def policy(self) -> Policy:
        """What has been learned, as probabilities. Asking must not change what is learned next."""

    @abstractmethod
    def state(self) -> State:
        """All that `restore` needs to carry on exactly."""

    @abstractmethod
    def restore(self, state: State) -> None: ...

    def close(self) -> None:  # noqa: B027
        """End any process that it started."""

    @abstractmethod
    def score(self, policy: Policy) -> float:
        """The solver's exact figure for `measure`."""


class AveragingLearner(Learner):
    """Seeks the equilibrium of a hand. What it plays may circle, and the average converges."""

    measure = "exploitability"

    def __init__(self, rules: Rules) -> None:
        super().__init__(rules)
        self.plan_sums = np.zeros((len(SEATS), len(rules.deck), SEQUENCES))

    def average(self) -> Array:
        return grid_from(dict(enumerate(self.plan_sums)))

    def policy(self) -> Policy:
        return Policy(self.rules.deck, table_of(self.average(), self.rules.deck))

    def score(self, policy: Policy) -> float:
        return exploitability(self.rules.deck, policy.table)
