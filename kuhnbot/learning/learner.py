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
    """A learner improves a policy, one iteration at a time."""

    measure: str
    """The name of what `score` returns: "exploitability" or "win_rate"."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules

    @abstractmethod
    def step(self, iteration: int, rng: np.random.Generator) -> None:
        """Do one iteration. Iterations are numbered from 1."""

    @abstractmethod
    def policy(self) -> Policy:
        """Return what has been learned so far. This must not change what is learned next."""

    @abstractmethod
    def state(self) -> State:
        """Return all the arrays that `restore` needs to continue exactly from here."""

    @abstractmethod
    def restore(self, state: State) -> None:
        """Continue from arrays that `state` returned."""

    def close(self) -> None:  # noqa: B027
        """End any process that the learner started."""

    @abstractmethod
    def score(self, policy: Policy) -> float:
        """Ask the solver for the policy's exact `measure`."""


class AveragingLearner(Learner):
    """A learner that looks for the equilibrium of one hand.

    Its latest play may circle around the equilibrium for ever. Its result is therefore the average
    of all that it has played, which does converge.
    """

    measure = "exploitability"

    def __init__(self, rules: Rules) -> None:
        super().__init__(rules)
        self.plan_sums = np.zeros((len(SEATS), len(rules.deck), SEQUENCES))

    def average(self) -> Array:
        """Return the average of all that has been played, as a grid."""
        return grid_from(dict(enumerate(self.plan_sums)))

    def policy(self) -> Policy:
        return Policy(self.rules.deck, table_of(self.average(), self.rules.deck))

    def score(self, policy: Policy) -> float:
        return exploitability(self.rules.deck, policy.table)
