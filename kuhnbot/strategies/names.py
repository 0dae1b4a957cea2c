"""Build a strategy from its name. The slow solver is imported only by those that use it."""

from collections.abc import Callable
from os.path import expanduser
from typing import TypeAlias

from kuhnbot.game import Rules
from kuhnbot.policy import Policy
from kuhnbot.strategies import simple
from kuhnbot.strategies.base import FixedStrategy, Strategy, starting_policy
from kuhnbot.strategies.confidence import Confidence
from kuhnbot.strategies.syntax import StrategyName
from kuhnbot.support.errors import InputError, suggest

DEFAULT_STRATEGY = "confidence"
HUMAN = "human"
TEST_BOTS = ("random", "always-bet", "always-call", "top-card", "frozen-confidence", "textbook")

StrategyFactory: TypeAlias = Callable[[], Strategy]
"""Makes a new strategy that has seen no hand. All slow work and all checks are already done."""


def _fixed(policy: Policy) -> StrategyFactory:
    return lambda: FixedStrategy(policy)


def _confidence(spec: StrategyName, rules: Rules) -> StrategyFactory:
    spec.allow(rules.deck.ranks)
    tuned = {rank: value for rank in rules.deck if (value := spec.number(rank)) is not None}
    return lambda: Confidence(rules.deck, tuned)


def _baseline(spec: StrategyName, rules: Rules) -> StrategyFactory:
    spec.allow(())
    return _fixed(simple.baseline(spec.name.lower(), rules.deck))


def _pot_odds(spec: StrategyName, rules: Rules) -> StrategyFactory:
    spec.allow(())
    return _fixed(simple.pot_odds(rules.deck))


def _hand_nash(spec: StrategyName, rules: Rules) -> StrategyFactory:
    spec.allow(["alpha"])
    if (alpha := spec.number("alpha", highest="1/3")) is None:
        from kuhnbot.solver.equilibrium import hand_equilibrium

        return _fixed(hand_equilibrium(rules.deck))
    if len(rules.deck) != 3:
        raise InputError("hand-nash: alpha applies only to the three-card deck.")
    return _fixed(simple.kuhn_equilibrium(alpha))


def _match_nash(spec: StrategyName, rules: Rules) -> StrategyFactory:
    from kuhnbot.solver.equilibrium import match_equilibrium

    spec.allow(())
    return _fixed(match_equilibrium(rules))


def _frozen_confidence(spec: StrategyName, rules: Rules) -> StrategyFactory:
    spec.allow(())
    first_table = starting_policy(Confidence(rules.deck), Rules(rules.deck)).table
    return _fixed(Policy(rules.deck, first_table))


def _textbook(spec: StrategyName, rules: Rules) -> StrategyFactory:
    spec.allow(())
    return _fixed(simple.textbook(rules.deck))


def _adaptive(spec: StrategyName, rules: Rules) -> StrategyFactory:
    from kuhnbot.strategies.adaptive import NO_LIMIT, Adaptive
    from kuhnbot.strategies.opponent_model import Prior, broad_prior

    spec.allow(["risk", "prior", "floor"])
    risk = spec.number("risk", highest=str(NO_LIMIT)) or 0.0
    floors = ("opponent", "run")
    floor = spec.text("floor") or "opponent"
    if floor.lower() not in floors:
        raise InputError(f"adaptive: there is no floor '{floor}'. {suggest(floor, floors)}")
    if path := spec.text("prior"):
        prior = Prior(rules.deck, Policy.load(expanduser(path), rules).table)
    else:
        prior = broad_prior(rules.deck)
    Adaptive(rules, prior)  # Solves the match now, and not when the first card is waiting.
    return lambda: Adaptive(rules, prior, risk, pools_budget=floor.lower() == "run")


BUILT_IN: dict[str, Callable[[StrategyName, Rules], StrategyFactory]] = {
    DEFAULT_STRATEGY: _confidence,
    **dict.fromkeys(simple.BASELINES, _baseline),
    "frozen-confidence": _frozen_confidence,
    "textbook": _textbook,
    "pot-odds": _pot_odds,
    "hand-nash": _hand_nash,
    "match-nash": _match_nash,
    "adaptive": _adaptive,
}


def built_in_factory(spec: StrategyName, rules: Rules) -> StrategyFactory:
    """Return the factory of a built-in strategy or a policy file, after checking its options."""
    if spec.is_policy_file:
        spec.allow(())
        return _fixed(Policy.load(spec.name, rules))
    if spec.name.lower() == HUMAN:
        raise InputError("'human' works only as 'kuhnbot play --strategy human'.")
    if spec.name.lower() not in BUILT_IN:
        hint = "A file must end in .json or .py." if "." in spec.name else ""
        raise InputError(f"Unknown strategy '{spec.name}'. {hint or suggest(spec.name, BUILT_IN)}")
    return BUILT_IN[spec.name.lower()](spec, rules)


def proved_floor(spec: StrategyName) -> float | None:
    """Return the share of its matches that `adaptive` is sure to win on average, or else None."""
    if spec.name.lower() != "adaptive":
        return None
    return 0.5 - (spec.number("risk") or 0.0)
