"""Find a player's tables: by asking a strategy, or by watching a course agent play."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from math import inf
from random import Random
from time import monotonic
from typing import NamedTuple

import numpy as np

from kuhnbot.arena.sample import FOLDS, Sample
from kuhnbot.arena.simulation import play
from kuhnbot.arena.worst_case import worst_case_win_rate
from kuhnbot.game import SPOTS, HandResult, Rules, decisions
from kuhnbot.players.dealer import Conditions
from kuhnbot.players.guard import Guard
from kuhnbot.players.opening import open_player
from kuhnbot.players.player import Deal, PlayerSettings
from kuhnbot.policy import Policy
from kuhnbot.solver.match import check_bank, policy_of
from kuhnbot.solver.sequences import ROW, Array
from kuhnbot.support.errors import KuhnbotError
from kuhnbot.support.intervals import Estimate, proportion

# Between two checks of the precision, the number of hands grows by a factor in this range.
_SMALLEST_STEP = 1.1
_LARGEST_STEP = 2.0


class Readings(NamedTuple):
    """How an agent read the cards that it was dealt."""

    counts: Counter[tuple[str, str | None]]
    """The hands, by the rank dealt and the rank read. None is an answer that was no rank."""

    @property
    def right(self) -> int:
        """The number of cards that were read right."""
        return sum(count for (dealt, read), count in self.counts.items() if dealt == read)

    @property
    def accuracy(self) -> Estimate:
        return proportion(self.right, self.counts.total())

    def dealt(self, rank: str) -> int:
        """Count the hands in which this rank was dealt."""
        return sum(count for (dealt, _), count in self.counts.items() if dealt == rank)

    def confusions(self) -> list[tuple[str, str | None, int]]:
        """List each misreading as (rank dealt, rank read, count), the commonest first."""
        return [(dealt, read, n) for (dealt, read), n in self.counts.most_common() if dealt != read]


class Watcher:
    """Plays an agent against `random`, which leads to every spot, and counts its moves."""

    def __init__(self, guard: Guard) -> None:
        self._guard, self._rules = guard, guard.settings.rules
        self._sparring_partner = open_player("random", PlayerSettings(self._rules))
        self._folds: list[Counter[tuple[HandResult, str | None]]] = []
        self.rounds = self.hands = 0

    def play_a_round(self, seed: str, until: float) -> None:
        """Play two matches. If TimeoutError ends them early, the hands so far still count."""
        number = self.rounds % FOLDS
        self.rounds += 1

        def count(hand: HandResult) -> None:
            if number == len(self._folds):
                self._folds.append(Counter())
            reading = self._guard.reading
            self._folds[number][hand, reading.rank if reading else None] += 1
            self.hands += 1

        sides = self._guard, self._sparring_partner
        play(sides, Conditions(self._rules), seed, until, on_hand=count)

    def readings(self) -> Readings | None:
        """Return what the agent read, or None if kuhnbot never saw that."""
        counts: Counter[tuple[str, str | None]] = Counter()
        for fold in self._folds:
            for (hand, read), times in fold.items():
                counts[str(hand.card), read] += times
        return Readings(counts) if any(read for _, read in counts) else None

    def sample(self, by_card_read: bool) -> Sample:
        """Count the agent's moves by the card that it read, or by the card that it was dealt.

        A hand is left out if the agent's reading was no card of the deck.
        """
        ranks, banks = self._rules.deck.ranks, self._rules.banks
        counts = np.zeros((len(self._folds), 2, len(banks), len(SPOTS), len(ranks)))
        for (bets, seen), fold in zip(counts, self._folds, strict=True):
            for (hand, read), times in fold.items():
                rank = read if by_card_read else hand.card
                for spot, move in decisions(hand.moves):
                    if rank in ranks and spot.seat == hand.standing.seat:
                        entry = hand.standing.bank - 1, ROW[spot], ranks.index(rank)
                        seen[entry] += times
                        bets[entry] += times * (move is spot.aggressive)
        return Sample(counts, self.hands)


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
    if guard.player.policy:
        return Tables(guard.player.policy)
    started = monotonic()

    def show_progress(share: float) -> None:
        on_progress(min(1.0, max(share, (monotonic() - started) / seconds)))

    if guard.player.reads_images:
        tables = _watch(guard, seed, hands, precision, started + seconds, show_progress)
    else:
        tables = _ask(guard, seed, hands, started + seconds, show_progress)
    guard.player.catch_up(None)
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
    return Tables(_estimated_policy(rules, sample, "hands"), sample, readings, by_card_dealt)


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
            all_agree &= np.allclose(first, latest, rtol=0, atol=1e-6)
            counts[rounds % FOLDS] += [latest, np.ones_like(latest)]
            rounds += 1
            asked += latest.size
            on_progress(asked / answers)
    if first is None:
        return None
    # If enough rounds agree, it draws nothing at random, so its answers are its tables.
    if all_agree and rounds >= FOLDS:
        return Tables(policy_of(first, rules))
    sample = Sample(counts[:rounds], asked)
    return Tables(_estimated_policy(rules, sample, "answers"), sample)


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
        guard.deal(Deal(rules.standing(bank_index + 1, spot.seat), rank=rules.deck.ranks[card]))
        is_aggressive = guard.move(spot) is spot.aggressive
        confidence = is_aggressive if guard.confidence is None else guard.confidence
        grids[bank_index, row, card] = confidence
    return grids


def _estimated_policy(rules: Rules, sample: Sample, unit: str) -> Policy:
    policy = policy_of(sample.pooled().round(6), rules)
    return replace(policy, estimated_from=f"{sample.hands:,} {unit}")
