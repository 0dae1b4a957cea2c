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
from kuhnbot.solver.leaks import Leak, plan_tips, worth_taking
from kuhnbot.solver.sequences import Array
from kuhnbot.support.intervals import Estimate, student_t, widened

_NO_CHANGE = 0.002  # A tip may gain nothing by itself, and only prepare the next one.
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

    def with_luck_of_pool(self, margin: float, tables: Tables) -> "Analysis":
        """Widen the figures that depend on how often the agent misread."""

        def wider(estimate: Estimate | None) -> Estimate | None:
            return estimate and Estimate(
                estimate.value, estimate.low - margin, estimate.high + margin
            )

        if tables.readings is None:  # Its misreads then count as betting.
            return self._replace(worst_case=widened(self.worst_case, margin))
        with_misreads = self.with_misreads and widened(self.with_misreads, margin)
        return self._replace(with_misreads=with_misreads, misread_cost=wider(self.misread_cost))


def analyze(rules: Rules, tables: Tables, gives_tips: bool = True) -> Analysis:
    """Find the worst case of some tables, and the tips that would raise it."""
    # The tips would be about kuhnbot's safe moves, or about a mix of several ways of playing.
    if tables.has_many_faults or (tables.sample and tables.depends_on_history):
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
        tips = _tips_from(rules, grids, sample, win_rate.value)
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


def _tips_from(rules: Rules, grids: Array, sample: Sample, worst_case: float) -> list[Leak]:
    """Give tips only if chance explains neither the habits nor the gain from changing them."""
    totals = sample.totals()

    def as_seen(leak: Leak) -> Leak | None:
        bets, moves = totals[leak.entries(rules)].sum(axis=1)
        if moves < _FEWEST_MOVES_FOR_A_TIP:
            return None
        seen_share = float(bets / moves)
        variance = max(share * (1 - share) for share in (leak.better, seen_share))
        within_chance = _STANDARD_ERRORS * ((variance * moves) ** 0.5 + 0.3)
        is_a_habit = abs(seen_share - leak.better) * moves > within_chance
        return replace(leak, probability=seen_share) if is_a_habit else None

    tips, steps, before = [], [FoldedGrids.of(sample)], worst_case
    by_bank = steps[0].fair_scores(rules, wins_against_the_counter_to).by_bank
    for tip in plan_tips(rules, grids, as_seen):
        steps.append(FoldedGrids(*(tip.mend(rules, part) for part in steps[-1])))
        # It is estimated just as the bot's own worst case was, so that the two can be compared.
        scores = steps[-1].fair_scores(rules, wins_against_the_counter_to)
        # Smoothing can hide that the bot plays well by treating each bank in its own way.
        if scores.by_bank.mean() < by_bank.mean() - _NO_CHANGE:
            break
        reaches, by_bank = min(0.5, float(scores.smoothed.mean())), scores.by_bank
        tips.append(replace(tip, cost=reaches - before, reaches=reaches))
        before = reaches
    tips = worth_taking(tips, worst_case)
    return tips if tips and _is_clearly_better(rules, steps[len(tips)], steps[0]) else []


def _is_clearly_better(rules: Rules, mended: FoldedGrids, original: FoldedGrids) -> bool:
    def worst_cases_without_each_fold(grids: FoldedGrids) -> Array:
        values = [match.worst_case_values(rules, one) for one in grids.smoothed_without]
        return np.array([match.at_start(rules, value) for value in values])

    gains = worst_cases_without_each_fold(mended) - worst_cases_without_each_fold(original)
    return bool(gains.mean() > _STANDARD_ERRORS * jackknife_error(gains.tolist()))
