"""Learn the opponent and exploit it, risking only what it has provably given away.

After Ganzfried and Sandholm, "Safe opponent exploitation" (2015). Let V be the equilibrium win rate
of the current state, and keep a budget that starts at `risk`. Each hand is played with a plan whose
worst case is at most the budget below V. The budget is charged that shortfall, and credited with no
more, on average, than the opponent's mistakes were worth. So V less the budget never falls on
average, the budget is never negative, and the match is won with probability 0.5 - risk or more.
"""

from functools import cache
from math import inf
from typing import Any, NamedTuple

import numpy as np

from kuhnbot.game import SEATS, HandResult, Rules, Spot, Standing, decisions
from kuhnbot.solver.equilibrium import Stage, match_stages, match_values
from kuhnbot.solver.evidence import Sighting
from kuhnbot.solver.match import outcome_worth
from kuhnbot.solver.sequences import (
    CHOICES,
    Array,
    advantages,
    contract,
    favouring_bets,
    last_sequence,
    payoff_matrix,
    scores_against,
    sequence,
)
from kuhnbot.strategies.base import Strategy, Turn
from kuhnbot.strategies.opponent_model import OpponentModel, Prior

NO_LIMIT = 0.5

# Against a weak opponent, staying in the match is worth more than the equilibrium values say.
_PATIENCE = 2.0
# What a unit of budget is worth later on, so that it is not all spent on the first faint hunch.
_THRIFT = 0.3


@cache
def _aims(rules: Rules) -> list[list[Array]]:
    """The payoffs to aim for at each (seat, bank - 1). They have no part in the guarantee."""
    worth = outcome_worth(rules, match_values(rules))
    worth = np.expm1(-_PATIENCE * worth) / np.expm1(-_PATIENCE)
    return [[payoff_matrix(rules.deck, seat, row) for row in worth[seat]] for seat in SEATS]


class _Commitment(NamedTuple):
    """How we play one hand, whatever our card."""

    standing: Standing
    stage: Stage
    plan: Array
    scores: Array


class Adaptive(Strategy):
    def __init__(self, rules: Rules, prior: Prior, risk: float = 0.0) -> None:
        self._risk = risk
        self._opponent = OpponentModel(prior)
        self.on_match_start(rules)

    def on_match_start(self, rules: Rules) -> None:
        self._rules = rules
        self._stages, self._aims = match_stages(rules), _aims(rules)
        self._commitment: _Commitment | None = None
        self.budget = inf if self._risk >= NO_LIMIT else self._risk

    def confidence(self, turn: Turn) -> float:
        commitment = self._commit(Standing(turn.bank, turn.opponent_bank, turn.spot.seat))
        card = turn.deck.ranks.index(turn.card)
        passive, aggressive = CHOICES[turn.spot]
        plan, scores = commitment.plan[card], commitment.scores[card]
        if (reach := plan[passive] + plan[aggressive]) > 1e-9:
            return float(plan[aggressive] / reach)
        return float(scores[aggressive] >= scores[passive])  # Only a doubtful card gets here.

    def on_hand_end(self, hand: HandResult) -> None:
        if self.budget < inf:
            self.budget = max(0.0, self.budget + self._earnings(self._commit(hand.standing), hand))
        self._opponent.update(hand)
        self._commitment = None

    def state(self) -> dict[str, Any]:
        return {"budget": round(self.budget, 6) if self.budget < inf else None}

    def _commit(self, standing: Standing) -> _Commitment:
        if self._commitment is None or self._commitment.standing != standing:
            # A server with a larger bank than we were told takes us outside the solved states.
            seat, at = standing.seat, min(max(standing.bank, 1), self._rules.banks[-1]) - 1
            stage = self._stages[seat][at]
            expected = self._opponent.expected_plan(1 - seat)
            scores = favouring_bets(scores_against(self._aims[seat][at], expected))
            thrift = _THRIFT if self.budget < inf else 0.0
            plan = stage.program.best(scores, stage.value - self.budget, thrift)
            self._commitment = _Commitment(standing, stage, plan, scores)
        return self._commitment

    def _earnings(self, commitment: _Commitment, hand: HandResult) -> float:
        """What the opponent's moves provably gave away, less our plan's worst-case shortfall."""
        _, stage, plan, _ = commitment
        sighting = Sighting.of(hand, self._rules.deck)
        their_scores = -contract("cs,csdt->dt", plan, stage.matrix)
        their_best, their_gains = advantages(their_scores, sighting.seat)
        gifts = np.zeros(len(plan))
        for spot, move in decisions(hand.moves):
            if spot.seat == sighting.seat:
                gifts -= their_gains[:, sequence(spot, move)] / self._chance_to_reach(plan, spot)
        shortfall = stage.value + their_best
        return float(min(gifts[card] for card in sighting.cards) - shortfall)

    def _chance_to_reach(self, plan: Array, spot: Spot) -> Array:
        """For each of the opponent's cards, the chance that the deal and our moves lead to `spot`.

        Scores carry this factor. Dividing it out makes a mistake earn, when it is seen, just what
        it is worth on average.
        """
        ours = last_sequence(spot.history, 1 - spot.seat)
        reach = np.ones(len(plan)) if ours is None else plan[:, ours]
        return np.maximum(reach.sum() - reach, 1e-6) / len(self._rules.deck.deals)  # type: ignore[no-any-return]
