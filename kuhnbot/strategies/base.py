"""A strategy is given what a player may know, and returns the probability to bet or call."""

import reprlib
from typing import Any, NamedTuple

from kuhnbot.game import Deck, HandResult, Reading, Rules, Spot
from kuhnbot.policy import Policy, as_probability, tabulate
from kuhnbot.support.errors import InputError


class Turn(NamedTuple):
    """One decision. If the card is in doubt, the strategy is asked once for each rank it may be."""

    deck: Deck
    card: str
    spot: Spot
    bank: int
    opponent_bank: int
    reading: Reading
    """How likely each rank is to be our card."""


class Strategy:
    """Subclass this and write `confidence`. By default, each opponent gets a new instance."""

    def confidence(self, turn: Turn) -> float:
        """Return the probability, from 0 to 1, to bet or call."""
        raise NotImplementedError(f"{type(self).__name__} has no confidence(self, turn) method")

    def on_new_opponent(self) -> None:
        """Called before the first match, and before each match whose opponent may be another.

        If you define this method, one instance plays all the matches of a `kuhnbot play`.
        """

    def on_match_start(self, rules: Rules) -> None:
        """Called before the first hand of each match."""

    def on_hand_end(self, hand: HandResult) -> None:
        """Called after each hand, with the opponent's card if it was shown down."""

    def state(self) -> dict[str, Any]:
        """Return a dictionary of JSON values, to be logged after each hand."""
        return {}


class FixedStrategy(Strategy):
    """Plays a policy. It has no memory, so the solver can score it exactly."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy

    def confidence(self, turn: Turn) -> float:
        return self.policy.table_at(turn.bank)[turn.spot][turn.card]


class NotAProbabilityError(InputError):
    """A strategy answered with something other than a number from 0 to 1."""


def ask(strategy: Strategy, turn: Turn) -> float:
    """Return a strategy's answer, after checking that it is a probability."""
    answer: object = strategy.confidence(turn)
    if type(answer) is float and 0 <= answer <= 1:
        return answer
    if hasattr(answer, "item"):  # NumPy's booleans are not Real.
        answer = answer.item()
    if (probability := as_probability(answer)) is not None:
        return probability
    shown = reprlib.repr(answer)
    raise NotAProbabilityError(f"confidence() returned {shown}, not a number from 0 to 1")


def starting_policy(strategy: Strategy, rules: Rules) -> Policy:
    """Return the tables that a strategy would play at each bank before it has seen a hand."""
    if isinstance(strategy, FixedStrategy):
        return strategy.policy
    strategy.on_match_start(rules)

    def answer(bank: int, spot: Spot, rank: str) -> float:
        opponent_bank = rules.situation(bank, spot.seat).opponent_bank
        turn = Turn(rules.deck, rank, spot, bank, opponent_bank, Reading.certain(rank))
        return ask(strategy, turn)

    return Policy.of_banks(
        rules, lambda bank: tabulate(rules.deck, lambda spot, rank: answer(bank, spot, rank))
    )
