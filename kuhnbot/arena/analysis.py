"""How badly some tables can be beaten, and what to change. Estimated tables get intervals."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kuhnbot.arena.tables import Sample, Tables
from kuhnbot.game import SEATS, SPOTS, Rules, Spot
from kuhnbot.solver import match
from kuhnbot.solver.hand import chip_scores
from kuhnbot.solver.leaks import Leak, Mend, plan_tips, worst_case_of
from kuhnbot.solver.sequences import Array, greedy_grid, plan_of
from kuhnbot.support.intervals import Estimate, student_t

_STANDARD_ERRORS_FOR_A_TIP = 3


class Analysis(NamedTuple):
    worst_case: Estimate
    exploitability: Estimate
    tips: list[Leak]
    unseen: list[tuple[Spot, str]]


def analyze(rules: Rules, tables: Tables) -> Analysis:
    grids, sample = match.grids_of(tables.policy, rules), tables.sample
    others = [sample.pooled(fold)[0] for fold in range(len(sample.counts))] if sample else []

    def wins_against_the_counter_to(known: Array) -> Callable[[Array], float]:
        counter = match.counter_strategy(rules, known)[0]
        return lambda ours: match.at_start(rules, match.values_between(rules, ours, counter))

    def chips_against_the_reply_to(known: Array) -> Callable[[Array], float]:
        def scores(ours: Array) -> dict[int, Array]:
            return {seat: chip_scores(rules.deck, seat, ours[rules.bank - 1]) for seat in SEATS}

        reply = greedy_grid(scores(known))
        return lambda ours: -sum(np.sum(plan_of(reply, s) * v) for s, v in scores(ours).items()) / 2

    wins = _worst(wins_against_the_counter_to, grids, others, bool(sample))
    chips = _worst(chips_against_the_reply_to, grids, others, bool(sample))
    worst_case = Estimate(*np.clip(wins, 0, 0.5).tolist())
    exploitability = Estimate(*(max(0.0, -x) for x in (chips.value, chips.high, chips.low)))
    if sample is None:
        return Analysis(worst_case, exploitability, plan_tips(rules, grids), [])
    tips = plan_tips(rules, grids, _beyond_chance(rules, sample, others))
    never = np.argwhere(~sample.counts[:, 1].any(axis=(0, 1)))
    unseen = [(SPOTS[row], rules.deck.ranks[card]) for row, card in never]
    return Analysis(worst_case, exploitability, tips, unseen)


def _worst(
    against_the_best_reply_to: Callable[[Array], Callable[[Array], float]],
    grids: Array,
    others: list[Array],
    is_estimate: bool,
) -> Estimate:
    """What `grids` make against their best reply. Each of `others` lacks one fold of the moves.

    A reply that is chosen and scored on the same moves exploits their noise, so that figure is too
    low, and serves only as the lower bound. The estimate scores each reply on the fold that it has
    not seen, which is what adding that fold changes, scaled up.
    """
    score = against_the_best_reply_to(grids)
    lowest, folds = float(score(grids)), len(others)
    if folds < 2:
        return Estimate(lowest, -1.0, 1.0) if is_estimate else Estimate(lowest, lowest, lowest)
    scorers = map(against_the_best_reply_to, others)
    fair = [folds * s(grids) - (folds - 1) * s(o) for s, o in zip(scorers, others, strict=True)]
    value = max(lowest, float(np.mean(fair)))
    error = max(
        _jackknife_error([score(other) for other in others]), np.std(fair, ddof=1) / folds**0.5
    )
    margin = student_t(folds - 1) * float(error)
    return Estimate(value, lowest - margin, value + margin)


def _jackknife_error(values: list[float]) -> float:
    return float(np.std(values) * (len(values) - 1) ** 0.5)


def _beyond_chance(
    rules: Rules, sample: Sample, others: list[Array]
) -> Callable[[Leak, Mend], bool]:
    """Both the entry's distance from the advice and the gain must stand clear of their noise."""
    seen = sample.pooled()[1]

    def accepts(leak: Leak, mend: Mend) -> bool:
        nonlocal others
        at = (leak.bank or rules.bank) - 1
        moves = seen[at, SPOTS.index(leak.spot), rules.deck.ranks.index(leak.rank)]
        spread = max(p * (1 - p) for p in (leak.better, leak.probability))
        if abs(leak.probability - leak.better) * moves <= _STANDARD_ERRORS_FOR_A_TIP * (
            (spread * moves) ** 0.5 + 0.3
        ):
            return False
        mended = [mend(other) for other in others]
        gains = [
            worst_case_of(rules, after) - worst_case_of(rules, before)
            for before, after in zip(others, mended, strict=True)
        ]
        if leak.cost <= _STANDARD_ERRORS_FOR_A_TIP * _jackknife_error(gains):
            return False
        others = mended
        return True

    return accepts
