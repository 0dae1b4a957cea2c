"""Find a player's tables: by asking a strategy, or by watching a course agent play."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import cycle
from math import inf
from random import Random
from time import monotonic
from typing import NamedTuple

import numpy as np

from kuhnbot.agent import Deal
from kuhnbot.arena.sample import FOLDS, Sample
from kuhnbot.arena.simulation import play
from kuhnbot.arena.watcher import Readings, Watcher
from kuhnbot.arena.worst_case import worst_case_win_rate
from kuhnbot.game import SPOTS, HandResult, Rules, decisions
from kuhnbot.players.dealer import Conditions
from kuhnbot.players.guard import Guard
from kuhnbot.players.opening import open_player
from kuhnbot.policy import Policy
from kuhnbot.solver.match import check_bank, policy_of
from kuhnbot.solver.sequences import Array
from kuhnbot.strategies.names import TEST_BOTS
from kuhnbot.support.errors import KuhnbotError

# Between two checks of the precision, the number of hands grows by a factor in this range.
_SMALLEST_STEP = 1.1
_LARGEST_STEP = 2.0
_HANDS_TO_SHOW_A_MEMORY = 5000
_ROUNDING = 1e-6


class Tables(NamedTuple):
    """What a player does at each bank. For an agent, that is by the card that it read."""

    policy: Policy
    sample: Sample | None = None
    """The moves behind the policy, if it was estimated just now."""
    readings: Readings | None = None
    """What an agent read, if kuhnbot could see that."""
    by_card_dealt: Sample | None = None
    """The same moves by the true card, if the agent misread some."""
    has_many_faults: bool = False
    """True if many of the moves were safe moves, which kuhnbot made after the bot's faults."""
    depends_on_history: bool = False
    """True if the bot was seen to change its play, so that no table describes all of it."""

    def as_dealt(self, rules: Rules) -> Policy:
        """Return the tables that an opponent meets, which include the misreads."""
        return policy_of(self.by_card_dealt.pooled(), rules) if self.by_card_dealt else self.policy


def tables_of(
    guard: Guard,
    seed: int,
    hands: int = 3000,
    seconds: float = inf,
    on_progress: Callable[[float], None] = lambda share: None,
    precision: float | None = None,
) -> Tables:
    """Find what a player does at each bank.

    `hands` and `seconds` limit the work on a bot whose tables have to be estimated. With a
    `precision`, an agent is watched beyond `hands`, until its worst case is known that well.
    """
    check_bank(guard.settings.rules)
    if guard.policy:
        return Tables(guard.policy)
    started = monotonic()

    def show_progress(share: float) -> None:
        on_progress(min(1.0, max(share, (monotonic() - started) / seconds)))

    if guard.reads_images:
        tables = _watch(guard, seed, hands, precision, started + seconds, show_progress)
    else:
        tables = _ask(guard, seed, hands, started + seconds, show_progress)
    guard.catch_up()
    if tables is None:
        crashes = [fault.message for fault in guard.faults.first.values() if fault.is_fatal]
        cause = crashes[0] if crashes else f"The bot did too little in {seconds:g} s"
        raise KuhnbotError(f"{cause}, so there are no figures.")
    return tables._replace(has_many_faults=guard.faults.spoils_the_score)


def _watch(
    guard: Guard,
    seed: int,
    hands: float,
    precision: float | None,
    until: float,
    on_progress: Callable[[float], None],
) -> Tables | None:
    """Estimate an agent's tables from its play. Return None if it finished no hand in time."""
    watcher, rules = Watcher(guard), guard.settings.rules
    expected_hands = hands
    with suppress(TimeoutError):
        while watcher.rounds < FOLDS or watcher.hands < hands:
            watcher.play_a_round(f"{seed}-{watcher.rounds}", until)
            on_progress(watcher.hands / expected_hands)
            if precision and watcher.hands >= hands:
                sample = watcher.sample(by_card_read=watcher.readings() is not None)
                value, low, high = worst_case_win_rate(rules, sample)
                # A margin shrinks with the square root of the number of hands.
                times_too_few = (max(value - low, high - value) / precision) ** 2
                if times_too_few > 1:
                    hands = watcher.hands * min(max(times_too_few, _SMALLEST_STEP), _LARGEST_STEP)
                    expected_hands = max(hands, watcher.hands * times_too_few)
    if not watcher.hands:
        return None
    readings = watcher.readings()
    sample = watcher.sample(by_card_read=readings is not None)
    has_misread = readings is not None and bool(readings.confusions())
    by_card_dealt = watcher.sample(by_card_read=False) if has_misread else None
    policy = _estimated_policy(rules, sample, "hands")
    has_changed = watcher.history.has_changed_its_play()
    return Tables(policy, sample, readings, by_card_dealt, depends_on_history=has_changed)


def _ask(
    guard: Guard, seed: int, answers: int, until: float, on_progress: Callable[[float], None]
) -> Tables | None:
    """Ask a strategy for its tables, many times if its answers vary. Return None if too slow."""
    rules = guard.settings.rules
    counts = np.zeros((FOLDS, 2, len(rules.banks), len(SPOTS), len(rules.deck)))
    first = None
    rounds = asked = 0
    all_agree = True
    with suppress(TimeoutError):
        while rounds < FOLDS or (asked < answers and not all_agree):
            latest = _ask_every_entry(guard, f"{seed}-{rounds}", until)
            first = latest if first is None else first
            all_agree &= np.allclose(first, latest, rtol=0, atol=_ROUNDING)
            counts[rounds % FOLDS] += [latest, np.ones_like(latest)]
            rounds += 1
            asked += latest.size
            on_progress(asked / answers)
    if first is None:
        return None
    # If enough rounds agree, it draws nothing at random, so its answers are its tables.
    if all_agree and rounds >= FOLDS:
        policy = policy_of(first, rules)
        return Tables(policy, depends_on_history=_leaves_its_tables(guard, policy, seed, until))
    sample, watcher = Sample(counts[:rounds], asked), Watcher(guard)
    with suppress(TimeoutError):
        while watcher.hands < answers:
            watcher.play_a_round(f"{seed}-{watcher.rounds}", until)
    policy = _estimated_policy(rules, sample, "answers")
    return Tables(policy, sample, depends_on_history=watcher.history.has_changed_its_play())


def _leaves_its_tables(guard: Guard, policy: Policy, seed: int, until: float) -> bool:
    """Play a strategy against each test bot, and say whether it ever left its first tables."""
    conditions, hands, has_left = Conditions(guard.settings.rules), 0, False

    def compare(hand: HandResult) -> None:
        nonlocal hands, has_left
        hands += 1
        *_, spot = (spot for spot, _ in decisions(hand.moves) if spot.seat == hand.standing.seat)
        expected = policy.table_at(hand.standing.bank)[spot][str(hand.card)]
        has_left |= guard.confidence is not None and abs(guard.confidence - expected) > _ROUNDING

    opponents = [open_player(name, conditions.player_settings()) for name in TEST_BOTS]
    with suppress(TimeoutError):
        for number, opponent in enumerate(cycle(opponents)):
            if has_left or hands >= _HANDS_TO_SHOW_A_MEMORY:
                break
            play((guard, opponent), conditions, f"{seed}-{number}", until, on_hand=compare)
    return has_left


def _ask_every_entry(guard: Guard, seed: str, until: float) -> Array:
    """Ask a strategy what it would do at each entry, before it has seen a hand."""
    rules = guard.settings.rules
    if guard.faults.is_beyond_help:
        raise TimeoutError
    guard.start_match("tables", Random(seed))
    grids = np.zeros((len(rules.banks), len(SPOTS), len(rules.deck)))
    for bank_index, row, card in np.ndindex(grids.shape):
        if monotonic() > until:
            raise TimeoutError
        spot = SPOTS[row]
        guard.deal(Deal(rules.situation(bank_index + 1, spot.seat), rank=rules.deck.ranks[card]))
        is_aggressive = guard.move(spot) is spot.aggressive
        confidence = is_aggressive if guard.confidence is None else guard.confidence
        grids[bank_index, row, card] = confidence
    return grids


def _estimated_policy(rules: Rules, sample: Sample, unit: str) -> Policy:
    policy = policy_of(sample.pooled().round(6), rules)
    return replace(policy, estimated_from=f"{sample.hands:,} {unit}")
