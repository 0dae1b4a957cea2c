"""Find how badly a bot's tables can be beaten, and what to change."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kuhnbot.arena import worst_case
from kuhnbot.arena.estimation import Tables
from kuhnbot.arena.sample import Sample
from kuhnbot.arena.worst_case import (
    FoldedGrids,
    jackknife_error,
    standard_error,
    wins_against_the_counter_to,
)
from kuhnbot.game import SPOTS, Rules, Spot
from kuhnbot.solver import exploitability, match
from kuhnbot.solver.leaks import SMALLEST_GAIN, Leak, plan_tips
from kuhnbot.solver.sequences import Array
from kuhnbot.support.intervals import Estimate, student_t

_STANDARD_ERRORS = 3  # More than for a 95% interval, because a tip is the best of many.
_WIDEST_INTERVAL_THAT_RULES_OUT_LEAKS = 0.03
# A tip says how often the bot makes a move. From fewer moves, that share is mostly chance.
_FEWEST_MOVES_FOR_A_TIP = 20


class Analysis(NamedTuple):
    """What `analyze` finds. For tables that were not estimated, each interval has no width."""

    worst_case: Estimate
    exploitability: Estimate
    tips: list[Leak]
    unseen: list[tuple[Spot, str]]
    """The spots that never came up, each with its rank."""
    with_misreads: Estimate | None = None
    """The worst case by the cards that were dealt, if the agent was seen to misread some."""
    misread_cost: Estimate | None = None
    """How much lower `with_misreads` is than `worst_case`."""

    @property
    def saw_too_little(self) -> bool:
        """True if a leak of a point or two could have gone unnoticed."""
        return self.worst_case.high - self.worst_case.low > _WIDEST_INTERVAL_THAT_RULES_OUT_LEAKS


def analyze(rules: Rules, tables: Tables, gives_tips: bool = True) -> Analysis:
    """Find the worst case of some tables, and the tips that would raise it."""
    if tables.has_many_faults:  # The tips would be about kuhnbot's safe moves, and not the bot's.
        gives_tips = False
    grids, sample = match.grids_of(tables.policy, rules), tables.sample
    if sample is None:
        wins = min(0.5, match.worst_case_win_rate(rules, tables.policy))
        chips = exploitability(rules.deck, tables.policy.table_at(rules.bank))
        exact_wins, exact_chips = Estimate(wins, wins, wins), Estimate(chips, chips, chips)
        return Analysis(exact_wins, exact_chips, plan_tips(rules, grids) if gives_tips else [], [])

    win_rate = worst_case.worst_case_win_rate(rules, sample)
    tips = []
    if gives_tips and len(sample.counts) > 1:
        tips = plan_tips(rules, grids, _TipChecker(rules, sample, win_rate.value).checked)
    never_seen = np.argwhere(~sample.totals()[1].any(axis=0))
    unseen = [(SPOTS[row], rules.deck.ranks[card]) for row, card in never_seen]
    found = Analysis(win_rate, worst_case.exploitability(rules, sample), tips, unseen)
    if tables.by_card_dealt is None:
        return found
    with_misreads = worst_case.worst_case_win_rate(rules, tables.by_card_dealt)
    cost = win_rate.value - with_misreads.value
    margin = _margin_of_difference(rules, sample, tables.by_card_dealt)
    misread_cost = Estimate(cost, max(-0.5, cost - margin), min(0.5, cost + margin))
    return found._replace(with_misreads=with_misreads, misread_cost=misread_cost)


def _margin_of_difference(rules: Rules, one: Sample, other: Sample) -> float:
    """Return the 95% margin of the difference between two worst cases from the same hands."""
    if len(one.counts) < 2:
        return 1.0
    ones, others = (
        FoldedGrids.of(sample).fair_scores(rules, wins_against_the_counter_to).smoothed
        for sample in (one, other)
    )
    return student_t(len(ones) - 1) * standard_error(ones - others)


class _TipChecker:
    """Keeps a tip only if chance explains neither the habit nor the gain from changing it."""

    def __init__(self, rules: Rules, sample: Sample, worst_case: float) -> None:
        self._rules, self._totals, self._worst_case = rules, sample.totals(), worst_case
        self._grids = FoldedGrids.of(sample)
        self._by_bank = self._grids.fair_scores(rules, wins_against_the_counter_to).by_bank.mean()

    def checked(self, tip: Leak) -> Leak | None:
        """Return the tip with the figures that were measured, or None to refuse it.

        A tip that is kept is applied to the grids, so later tips are judged on top of it.
        """
        rules = self._rules
        bets, moves = self._totals[tip.entries(rules)].sum(axis=1)
        if moves < _FEWEST_MOVES_FOR_A_TIP:
            return None
        seen_share = float(bets / moves)
        is_same_direction = (seen_share > tip.better) == (tip.probability > tip.better)
        variance = max(share * (1 - share) for share in (tip.better, seen_share))
        within_chance = _STANDARD_ERRORS * ((variance * moves) ** 0.5 + 0.3)
        if not is_same_direction or abs(seen_share - tip.better) * moves <= within_chance:
            return None

        mended = FoldedGrids(*(tip.mend(rules, grids) for grids in self._grids))
        gains = self._worst_cases_without(mended) - self._worst_cases_without(self._grids)
        if gains.mean() <= _STANDARD_ERRORS * jackknife_error(gains.tolist()):
            return None
        # It is estimated just as the bot's own worst case was, so that the two can be compared.
        scores = mended.fair_scores(rules, wins_against_the_counter_to)
        reaches = min(0.5, float(scores.smoothed.mean()))
        # Smoothing can hide that the bot plays well by treating each bank in its own way.
        if scores.by_bank.mean() <= self._by_bank:
            return None
        gain = reaches - self._worst_case
        if gain < SMALLEST_GAIN:
            return None
        self._grids = mended
        self._worst_case = reaches
        self._by_bank = scores.by_bank.mean()
        return replace(tip, probability=seen_share, cost=gain, reaches=reaches)

    def _worst_cases_without(self, grids: FoldedGrids) -> Array:
        """Return the worst case with each fold left out in turn."""
        values = [match.worst_case_values(self._rules, one) for one in grids.smoothed_without]
        return np.array([match.at_start(self._rules, value) for value in values])
