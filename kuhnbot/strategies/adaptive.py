"""Learn the opponent and exploit it, but risk only what it has provably given away.

This follows Ganzfried and Sandholm, "Safe opponent exploitation" (2015).

Let V be the equilibrium win rate of the current state. The strategy keeps a *budget*, which is the
win rate that it may put at risk. Each match adds `risk` to the budget. In each hand:

- It plays a plan whose worst case is no lower than V minus the budget.
- The budget pays for how far that worst case is below V.
- The budget earns a *gift* for the opponent's mistakes. On average, the gift is no more than those
  mistakes were worth.

So V minus the budget never falls on average within a match. V starts at 0.5 and the budget is never
negative. Therefore N matches that share a budget bring at least N(0.5 - risk) wins on average.
"""

from math import inf
from typing import Any, NamedTuple

import numpy as np

from kuhnbot.game import HandResult, Reading, Rules, Situation, Spot, decisions
from kuhnbot.solver.equilibrium import Stage, match_stages
from kuhnbot.solver.evidence import Sighting
from kuhnbot.solver.sequences import (
    CHOICES,
    ROW,
    SPOTS_OF,
    Array,
    advantages,
    favouring_bets,
    last_sequence,
    plan_of,
    sequence,
)
from kuhnbot.strategies.base import Strategy, Turn
from kuhnbot.strategies.opponent_model import Field, OpponentModel, Prior

NO_LIMIT = 0.5
"""A risk of this size guarantees nothing, so no budget is kept."""

# Unspent budget is given this value, so that it is not all spent on the first weak evidence.
_VALUE_OF_SAVING = 0.1
_AMPLE_BUDGET = 0.5  # From here on, there is no need to save.
# All instances share the solver, which would break a tie by the last plan that it found. A seeded
# arena would then depend on its workers. So ties go to an early bet, above all with a high card.
_TIE_BREAK = 1e-7 * np.outer([1.0, 1.3, 1.7, 2.3], [0, 1, 0, 0.1])


class _Commitment(NamedTuple):
    """How we play one hand, whatever our card."""

    situation: Situation
    stage: Stage
    plan: Array
    scores: Array

    def confidence(self, card: int, spot: Spot) -> float:
        passive, aggressive = CHOICES[spot]
        plan, scores = self.plan[card], self.scores[card]
        if (reach := plan[passive] + plan[aggressive]) > 1e-9:
            return float(plan[aggressive] / reach)
        return float(scores[aggressive] >= scores[passive])  # Only a doubtful card gets here.

    def as_played(self, reading: Reading | None) -> Array:
        """Return the plan as it is really played, given our doubt about our own card.

        The greater the doubt, the more alike all cards are played.
        """
        if reading is None or reading.sure_rank:
            return self.plan
        seat, cards = self.situation.seat, len(self.plan)
        grid = np.zeros((len(ROW), cards))
        for spot in SPOTS_OF[seat]:
            grid[ROW[spot]] = [self.confidence(card, spot) for card in range(cards)]
        doubt = (1 - reading.certainty) / (1 - 1 / cards)
        return plan_of(grid + doubt * (grid.mean(axis=1, keepdims=True) - grid), seat)


class Adaptive(Strategy):
    """Exploits its opponent within a budget of risk.

    The matches against one opponent share a budget. With `pools_budget`, all matches share one.
    """

    def __init__(
        self, rules: Rules, prior: Prior, risk: float = 0.0, *, pools_budget: bool = False
    ) -> None:
        self._prior, self._pools_budget = prior, pools_budget
        self.budget = self._allowance = inf if risk >= NO_LIMIT else risk
        self._field = Field(prior)
        self._opponent = OpponentModel(self._field)
        self._situation: Situation | None = None  # None between matches.
        self._commitment: _Commitment | None = None
        self._reading: Reading | None = None
        self._solve(rules)

    def on_new_opponent(self) -> None:
        self._close_match()
        if (likelihood := self._opponent.likelihood) is not None:
            self._field.add(likelihood)
        self._opponent = OpponentModel(self._field)
        if not self._pools_budget:
            self.budget = self._allowance

    def on_match_start(self, rules: Rules) -> None:
        self._close_match()
        self._solve(rules)
        # If we have seat 0, `confidence` corrects this before anything else can happen.
        self._situation = rules.start(seat=1)

    def confidence(self, turn: Turn) -> float:
        self._situation = Situation(turn.bank, turn.opponent_bank, turn.spot.seat)
        self._reading = turn.reading
        return self._commit(self._situation).confidence(turn.deck.ranks.index(turn.card), turn.spot)

    def on_hand_end(self, hand: HandResult) -> None:
        self._update_budget(hand.standing, Sighting.of(hand, self._rules.deck))
        self._opponent.update(hand)
        self._situation = hand.standing.after(hand.chips)

    def state(self) -> dict[str, Any]:
        return {"budget": round(self.budget, 6) if self.budget < inf else None}

    def _solve(self, rules: Rules) -> None:
        self._rules = rules
        self._stages = match_stages(rules)
        self._scores_at = self._prior.scores(rules)

    def _close_match(self) -> None:
        """Pay for a hand that was cut short, and add the next match's allowance.

        Otherwise an opponent could leave whenever it is about to lose, and make our risks free.
        """
        if self._situation is None:
            return
        if not self._situation.is_over:
            self._update_budget(self._situation, None)
        self.budget += self._allowance
        self._situation = self._commitment = None

    def _commit(self, situation: Situation) -> _Commitment:
        """Return the plan for this hand. It is chosen on the first call in the hand."""
        if self._commitment is None or self._commitment.situation != situation:
            # A server with a larger bank than we were told takes us outside the solved states.
            bank = min(max(situation.bank, 1), self._rules.banks[-1])
            seat = situation.seat
            stage = self._stages[seat][bank - 1]
            scores = favouring_bets(self._opponent.expected(self._scores_at(seat, bank)))
            scores += _TIE_BREAK[: len(scores)]
            caution = _VALUE_OF_SAVING if self.budget < _AMPLE_BUDGET else 0.0
            plan = stage.program.best(scores, stage.value - self.budget, caution)
            self._commitment = _Commitment(situation, stage, plan, scores)
        return self._commitment

    def _update_budget(self, situation: Situation, sighting: Sighting | None) -> None:
        """Add what the opponent provably gave away in a hand, and subtract what we risked."""
        if self.budget < inf:
            commitment = self._commit(situation)
            stage, plan = commitment.stage, commitment.as_played(self._reading)
            their_scores = -(plan.ravel() @ stage.matrix.reshape(plan.size, -1)).reshape(plan.shape)
            their_best, their_gains = advantages(their_scores, 1 - situation.seat)
            gift = self._gift(plan, their_gains, sighting) if sighting else 0.0
            risked = float(stage.value + their_best)
            self.budget = max(0.0, self.budget + gift - risked)
        self._commitment = self._reading = None

    def _gift(self, plan: Array, their_gains: Array, sighting: Sighting) -> float:
        """Return what the opponent's moves cost it, with the card for which they cost least."""
        gifts = dict.fromkeys(sighting.cards, 0.0)
        for spot, move in decisions(sighting.moves):
            if spot.seat == sighting.seat:
                gains = their_gains[:, sequence(spot, move)].tolist()
                chances = self._chance_to_reach(plan, spot)
                for card in gifts:
                    gifts[card] -= gains[card] / chances[card]
        return min(gifts.values())

    def _chance_to_reach(self, plan: Array, spot: Spot) -> list[float]:
        """Return the chance that the deal and our moves lead to `spot`, for each of their cards.

        Scores are weighted by this chance. A mistake is seen only when the spot is reached, so its
        gift is divided by the chance. On average it then earns just what it is worth.
        """
        ours = last_sequence(spot.history, 1 - spot.seat)
        reaches = [1.0] * len(plan) if ours is None else plan[:, ours].tolist()
        total, deals = sum(reaches), len(self._rules.deck.deals)
        return [max(total - reach, 1e-6) / deals for reach in reaches]
