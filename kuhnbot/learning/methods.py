"""Name the learning methods, and make their learners. Only the neural ones import TensorFlow."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kuhnbot.game import STARTING_BANK, Deck, Rules
from kuhnbot.support.extras import load_tensorflow

if TYPE_CHECKING:
    from kuhnbot.learning.learner import Learner

PPO = "ppo"

ITERATIONS = {
    "cfr": 5000,
    "cfr-plus": 500,
    "external-sampling": 4000,
    "outcome-sampling": 8000,
    "fictitious-play": 10_000,
    "deep-cfr": 200,
    "self-play": 600,
    PPO: 100,
}
"""Every method, with the number of iterations in its default run."""


@dataclass(frozen=True)
class RunSettings:
    """Everything about a run, except its length."""

    method: str
    cards: int = 3
    bank: int = STARTING_BANK
    seed: int = 0
    opponent: str | None = None

    @property
    def rules(self) -> Rules:
        return Rules(Deck.of(self.cards), self.bank)


def make_learner(settings: RunSettings) -> Learner:
    from kuhnbot.learning import tabular

    if settings.method in tabular.VARIANTS:
        return tabular.Tabular(settings.rules, tabular.VARIANTS[settings.method])
    if settings.method == PPO:
        return _ppo(settings)
    load_tensorflow()
    from kuhnbot.learning import deep_cfr, policy_gradient

    if settings.method == "deep-cfr":
        return deep_cfr.DeepCfr(settings.rules, settings.seed)
    return policy_gradient.SelfPlay(settings.rules, settings.seed)


def _ppo(settings: RunSettings) -> Learner:
    from kuhnbot.learning.episode import open_opponent

    with ExitStack() as on_failure:
        # The opponent is opened first, so that a wrong name is refused before TensorFlow loads.
        opponent = open_opponent(settings.opponent or "random", settings.rules)
        on_failure.push(opponent)
        load_tensorflow()
        from kuhnbot.learning.policy_gradient import Ppo

        learner = Ppo(settings.rules, settings.seed, opponent)
        on_failure.pop_all()
    return learner
