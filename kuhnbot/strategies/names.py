"""From a strategy's name to the strategy. The solver is imported only by those that use it."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

from kuhnbot.game import STARTING_BANK, Deck, Rules
from kuhnbot.policy import Policy
from kuhnbot.strategies import simple
from kuhnbot.strategies.base import FixedStrategy, Strategy
from kuhnbot.strategies.confidence import Confidence
from kuhnbot.strategies.spec import Spec
from kuhnbot.strategies.user_file import load_user_strategy
from kuhnbot.support.errors import InputError, suggest

DEFAULT_STRATEGY = "confidence"
HUMAN = "human"

StrategyFactory: TypeAlias = Callable[[], Strategy]
"""Makes a strategy with no memory. All slow work and all checks come before it."""


def _fixed(policy: Policy) -> StrategyFactory:
    return lambda: FixedStrategy(policy)


def _confidence(spec: Spec, rules: Rules) -> StrategyFactory:
    spec.allow(rules.deck.ranks)
    tuned = {rank: value for rank in rules.deck if (value := spec.number(rank)) is not None}
    return lambda: Confidence(rules.deck, tuned)


def _baseline(spec: Spec, rules: Rules) -> StrategyFactory:
    spec.allow(())
    return _fixed(simple.baseline(spec.name.lower(), rules.deck))


def _pot_odds(spec: Spec, rules: Rules) -> StrategyFactory:
    spec.allow(())
    return _fixed(simple.pot_odds(rules.deck))


def _hand_nash(spec: Spec, rules: Rules) -> StrategyFactory:
    spec.allow(["alpha"])
    if (alpha := spec.number("alpha", highest="1/3")) is None:
        from kuhnbot.solver.equilibrium import hand_equilibrium

        return _fixed(hand_equilibrium(rules.deck))
    if len(rules.deck) != 3:
        raise InputError("hand-nash: alpha applies only to the three-card deck.")
    return _fixed(simple.kuhn_equilibrium(alpha))


def _match_nash(spec: Spec, rules: Rules) -> StrategyFactory:
    from kuhnbot.solver.equilibrium import match_equilibrium

    spec.allow(())
    return _fixed(match_equilibrium(rules))


def _adaptive(spec: Spec, rules: Rules) -> StrategyFactory:
    from kuhnbot.strategies.adaptive import NO_LIMIT, Adaptive
    from kuhnbot.strategies.opponent_model import Prior

    spec.allow(["risk", "prior"])
    risk = spec.number("risk", highest=str(NO_LIMIT)) or 0.0
    path = spec.text("prior")
    prior = Prior(rules.deck, Policy.load(Path(path).expanduser(), rules).table if path else None)
    Adaptive(rules, prior)  # Solves the match now, and not when the first card is waiting.
    return lambda: Adaptive(rules, prior, risk)


BUILT_IN: dict[str, Callable[[Spec, Rules], StrategyFactory]] = {
    DEFAULT_STRATEGY: _confidence,
    **dict.fromkeys(simple.BASELINES, _baseline),
    "pot-odds": _pot_odds,
    "hand-nash": _hand_nash,
    "match-nash": _match_nash,
    "adaptive": _adaptive,
}


def strategy_factory(name: str, rules: Rules) -> StrategyFactory:
    spec = Spec.parse(name)
    if spec.is_python_file:
        return load_user_strategy(spec)
    if spec.is_policy_file:
        spec.allow(())
        return _fixed(Policy.load(spec.name, rules))
    if spec.name.lower() == HUMAN:
        raise InputError("'human' works only as 'kuhnbot play --strategy human'.")
    if spec.name.lower() not in BUILT_IN:
        hint = "A file must end in .json or .py." if "." in spec.name else ""
        raise InputError(f"Unknown strategy '{spec.name}'. {hint or suggest(spec.name, BUILT_IN)}")
    return BUILT_IN[spec.name.lower()](spec, rules)


def make_strategy(name: str, cards: int | str = 3, bank: int = STARTING_BANK) -> Strategy:
    """The strategy for `name`, `name:key=value,key=value`, a policy file or a Python file."""
    return strategy_factory(name, Rules(Deck.of(cards), bank))()
