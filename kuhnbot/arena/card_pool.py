"""Let each team's reader read one *pool* of cards, from which its matches are then dealt.

A reader is slow, but it only maps an image to an answer. `bot_process/reader_memory.py` keeps its
answers. An agent for which that cannot be proved to give the same play is *played for real*.
"""

import os
import re
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, lru_cache
from itertools import product
from math import inf
from random import Random
from time import monotonic
from typing import NamedTuple

import numpy as np

from kuhnbot.arena.simulation import play
from kuhnbot.game import HandResult, Rules
from kuhnbot.players.dealer import Conditions
from kuhnbot.players.faults import FaultCounts
from kuhnbot.players.guard import Guard
from kuhnbot.players.opening import open_player
from kuhnbot.protocol.wire import MOVE_TIMEOUT
from kuhnbot.solver import match
from kuhnbot.strategies.base import starting_policy
from kuhnbot.strategies.files import make_strategy
from kuhnbot.strategies.names import TEST_BOTS
from kuhnbot.support.intervals import Z

# These numbers of cards divide evenly among three ranks, and among four.
_BLOCK, _USUAL_CARDS, _MOST_CARDS = 12, 360, 3840
_READ_TWICE, _BLOCKS_READ_TWICE = 2, 20
_TRIAL_HANDS = 3
_MARGIN_WANTED = 0.005
_READERS_FOR_A_CORE = 8  # A reader may spend its time waiting.


class TeamsReader(NamedTuple):
    """What is known about one agent's reader."""

    why_played_for_real: str = ""
    cards: int = 0
    """It has read this many cards, from the start of the pool."""
    margin: float = 0.0
    """With 95% confidence, the luck of the pool moves a win rate by no more than this."""
    seconds_per_card: float | None = None
    longest_sleep: float = 0.0

    @property
    def remark(self) -> str:
        """What its team should know. It is empty if all is well."""
        if self.why_played_for_real:
            return f"It was played for real, which is slow, because {self.why_played_for_real}."
        if (seconds := (self.seconds_per_card or 0) + self.longest_sleep) > MOVE_TIMEOUT:
            return (
                f"It would forfeit on a server: its reader and its sleep take {seconds:.1f} s, "
                f"and the limit for a move is {MOVE_TIMEOUT:g} s."
            )
        return ""


def read_pool(
    guards: Mapping[int, Guard],
    conditions: Conditions,
    seed: int,
    hands: float,
    seconds: float,
    on_progress: Callable[[float, str], None],
) -> dict[int, TeamsReader]:
    """Give each agent among the guards a pool, if it can have one.

    Each will play about this many `hands`, for this many `seconds`. Few hands need a small pool.
    """
    if conditions.betting_only or conditions.rules.bank > match.MAX_BANK:
        return {}
    agents = {index: guard for index, guard in guards.items() if guard.reads_images}
    readers = {index: _Reader(guard, conditions) for index, guard in agents.items()}
    budget, started, cards = seconds * min(1.5, len(readers) / 4), monotonic(), 0
    # No `with` block, because Ctrl-C must not wait for the threads. They end with their bots.
    threads = ThreadPoolExecutor(_READERS_FOR_A_CORE * (os.cpu_count() or 1))
    while cards < min(hands, _MOST_CARDS):
        # One very slow reader must not hold up a class, so it keeps the cards that it has read.
        reading = [r for r in readers.values() if r.has_a_pool and r.seconds < 2 * seconds]
        is_precise = all(reader.found().margin < _MARGIN_WANTED for reader in reading)
        has_time = monotonic() - started < budget
        if not reading or (
            cards >= min(_USUAL_CARDS, 4 * seconds) and (is_precise or not has_time)
        ):
            break
        block = [_pool_card(conditions, seed, cards + number) for number in range(_BLOCK)]
        list(threads.map(_Reader.read, reading, [block] * len(reading)))
        cards += _BLOCK
        share = min(
            cards / _USUAL_CARDS, max(cards / _MOST_CARDS, (monotonic() - started) / budget)
        )
        on_progress(min(share, 0.99), f"each reader has read {cards:,} cards")
    threads.shutdown()
    found = {index: reader.found() for index, reader in readers.items()}
    for index, guard in agents.items():
        guard.faults, guard.readings = FaultCounts(), Counter()
        deal_from_pool(guard, conditions, seed, found[index].cards)
    return found


def deal_from_pool(guard: Guard, conditions: Conditions, seed: int, cards: int) -> None:
    """From now on, deal this agent only the first `cards` of the pool. With 0, play it for real."""
    ranks = conditions.rules.deck.ranks
    images = [_pool_card(conditions, seed, number) for number in range(cards)]
    guard.pool = {rank: images[start :: len(ranks)] for start, rank in enumerate(ranks) if cards}
    guard.set_up("keep_answers", cards > 0, False)


@lru_cache(_MOST_CARDS)
def _pool_card(conditions: Conditions, seed: int, number: int) -> bytes:
    ranks = conditions.rules.deck.ranks
    rng = np.random.default_rng(Random(f"pool-{seed}-{number}").getrandbits(64))
    return conditions.image_of(ranks[number % len(ranks)], rng)


class _Reader:
    """One agent's reader, while it reads the pool. It starts with a trial of a few hands."""

    def __init__(self, guard: Guard, conditions: Conditions) -> None:
        self._guard, self._rules = guard, conditions.rules
        self._answers: list[str] = []
        self.seconds = 0.0
        self._facts = TeamsReader("it does not read its card through model.identify alone")
        if self._guard.ask("keep_answers", True, True):
            for seed in ("first agent", "second agent"):
                _play_a_few_hands(guard, conditions, seed)
            if timing := self._guard.ask("reader_timing"):
                self._facts = TeamsReader(seconds_per_card=timing[0], longest_sleep=timing[1])

    @property
    def has_a_pool(self) -> bool:
        return not self._facts.why_played_for_real

    def read(self, block: list[bytes]) -> None:
        twice = block[:_READ_TWICE] if len(self._answers) < _BLOCK * _BLOCKS_READ_TWICE else []
        started, answers = monotonic(), self._guard.ask("read_all", block + twice)
        self.seconds += monotonic() - started
        if answers is None:
            self._facts = self._facts._replace(why_played_for_real="its reader crashed or hung")
        elif answers[_BLOCK:] != answers[: len(twice)]:
            why = "its reader gave two different answers for one image"
            self._facts = self._facts._replace(why_played_for_real=why)
        else:
            # An answer may also hold a certainty, which differs from card to card.
            self._answers += [
                (re.findall("'[JQKA]'", each) or [each])[0] for each in answers[:_BLOCK]
            ]

    def found(self) -> TeamsReader:
        if not (self.has_a_pool and self._answers):
            return self._facts._replace(margin=inf if self.has_a_pool else 0)
        variance, costs = 0.0, _costs_of_misreads(self._rules)
        for start, cost in enumerate(costs):
            answers = self._answers[start :: len(costs)]
            ((_, usual),) = Counter(answers).most_common(1)
            # Half a card is added, for a mistake that the pool has not shown.
            unusual = min(0.5, (len(answers) - usual + 0.5) / len(answers))
            variance += cost**2 * unusual * (1 - unusual) / len(answers)
        return self._facts._replace(cards=len(self._answers), margin=Z * variance**0.5)


def _play_a_few_hands(guard: Guard, conditions: Conditions, seed: str) -> None:
    hands: list[HandResult] = []

    def count(hand: HandResult) -> None:
        hands.append(hand)
        if len(hands) == _TRIAL_HANDS:
            raise TimeoutError

    opponent = open_player("always-bet", conditions.player_settings())  # The agent must then move.
    with suppress(TimeoutError):
        play((guard, opponent), conditions, seed, on_hand=count)


@cache
def _costs_of_misreads(rules: Rules) -> list[float]:
    """For each rank, how much a win rate changes with the share of that rank that is misread.

    It is the most for any misreading, and for any two of the test bots.
    """
    names, cards, step = TEST_BOTS, len(rules.deck), 0.05
    strategies = (make_strategy(name, cards, rules.bank) for name in names)
    all_grids = [match.grids_of(starting_policy(each, rules), rules) for each in strategies]
    costs = [0.0] * cards
    for ours, theirs in product(all_grids, repeat=2):
        before = match.at_start(rules, match.values_between(rules, ours, theirs))
        for dealt, read in product(range(cards), repeat=2):
            misread = ours.copy()
            misread[..., dealt] += step * (ours[..., read] - ours[..., dealt])
            after = match.at_start(rules, match.values_between(rules, misread, theirs))
            costs[dealt] = max(costs[dealt], abs(after - before) / step)
    return costs
