"""How often `analyze`'s worst-case interval holds the exact value, and its tips truly help."""

from itertools import pairwise
from random import Random
from statistics import fmean

import numpy as np

from benchmarks.common import Options
from kuhnbot import Deck, Policy, Rules, Spot, make_strategy, solver
from kuhnbot.agent import Hand
from kuhnbot.arena.analysis import analyze
from kuhnbot.arena.estimation import tables_of
from kuhnbot.players.guard import Guard
from kuhnbot.players.player import Player, PlayerSettings
from kuhnbot.solver.match import grids_of, policy_of

SEEDS = 200
SEEDS_WITH_TIPS = 40
RULES = Rules(Deck.of(3))


class TableAgent(Player):
    """Plays as a course agent does with --betting-only, but in this process, which is quicker."""

    reads_images = True

    def __init__(self, policy: Policy) -> None:
        self._policy = policy

    def start_match(self, game_id: str, rng: Random) -> None:
        self._rng = rng

    def deal(self, hand: Hand) -> None:
        self._table, self._rank = self._policy.table_at(hand.deal.situation.bank), hand.deal.rank
        self.reading = hand.belief

    def move(self, spot: Spot, seconds: float | None) -> str:
        return spot.draw(self._table[spot][self._rank], self._rng)


def _drifting(policy: Policy, per_chip: float) -> Policy:
    """Each probability between 0 and 1 grows by this much with each chip."""
    grids = grids_of(policy, RULES)
    drift = per_chip * (np.array(RULES.banks) - RULES.bank).reshape(-1, 1, 1)
    return policy_of(np.clip(grids + drift * ((grids > 0) & (grids < 1)), 0, 1), RULES)


def intervals(options: Options) -> None:
    textbook = make_strategy("hand-nash:alpha=1/6").policy
    policies = {
        "a fixed table": textbook,
        "a fixed table with leaks": make_strategy("frozen-confidence").policy,
        "solve's table": make_strategy("match-nash").policy,
        "a table that drifts by 0.02 a chip": _drifting(textbook, 0.02),
    }
    for hands in (500, 2000, 20_000):
        for title, policy in policies.items():
            truth = solver.worst_case_win_rate(RULES, policy)
            found, gains = [], []
            for seed in range(SEEDS):
                guard = Guard(TableAgent(policy), PlayerSettings(RULES, betting_only=True))
                analysis = analyze(RULES, tables_of(guard, seed, hands), seed < SEEDS_WITH_TIPS)
                found.append(analysis.worst_case)
                steps = [policy]
                for tip in analysis.tips:
                    steps.append(policy_of(tip.mend(RULES, grids_of(steps[-1], RULES)), RULES))
                worst_cases = [solver.worst_case_win_rate(RULES, step) for step in steps]
                gains += [after - before for before, after in pairwise(worst_cases)]
            held = sum(low - 1e-6 <= truth <= high + 1e-6 for _, low, high in found)
            print(
                f"{hands:,} hands, {title} ({truth:.1%}): held {held} of {SEEDS}; "
                f"mean {fmean(one.value for one in found):.1%}, "
                f"width {100 * fmean(high - low for _, low, high in found):.1f} points; "
                f"{sum(gain > 0 for gain in gains)} of {len(gains)} tips truly help",
                flush=True,
            )
