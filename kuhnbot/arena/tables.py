"""Find a player's tables: by asking a strategy, or by watching a course agent play."""

from collections.abc import Callable
from contextlib import suppress
from math import inf
from random import Random
from time import monotonic
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kuhnbot.arena.luck import count_moves
from kuhnbot.arena.simulation import play
from kuhnbot.game import SPOTS
from kuhnbot.players.dealer import Conditions
from kuhnbot.players.guard import Guard
from kuhnbot.players.opening import open_player
from kuhnbot.players.player import Deal, Seating
from kuhnbot.policy import Policy
from kuhnbot.solver.match import check_bank, policy_of
from kuhnbot.solver.sequences import Array
from kuhnbot.support.errors import KuhnbotError

FOLDS = 10
_ROUNDS_THAT_MUST_AGREE = 8
# A bank gets an entry of its own only where chance cannot explain the difference. Many bots have a
# rule for the last chip, so less is asked of the two outer banks.
_STANDARD_ERRORS, _STANDARD_ERRORS_AT_THE_ENDS = 4, 3


class Sample(NamedTuple):
    """Counted moves, in folds that are independent of each other."""

    counts: Array
    """(fold; bets and calls, or all moves; bank - 1; spot; card)"""
    hands: int

    def pooled(self, without_fold: int | None = None) -> tuple[Array, Array]:
        """The grids, and the number of moves behind each entry. One never seen is one half."""
        is_usual = _usual_banks(*self.counts.sum(axis=0))
        folds = [] if without_fold is None else [without_fold]
        own = np.delete(self.counts, folds, axis=0).sum(axis=0)
        bets, seen = np.where(is_usual, (own * is_usual).sum(axis=1, keepdims=True), own)
        return (bets + 1e-9) / (seen + 2e-9), seen


class Tables(NamedTuple):
    policy: Policy
    sample: Sample | None = None
    """Set if the policy is an estimate."""


def tables_of(
    guard: Guard,
    seed: int,
    hands: int = 3000,
    seconds: float = inf,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Tables:
    """`hands` and `seconds` limit the work on a bot whose tables have to be estimated."""
    rules, started = guard.seating.rules, monotonic()
    check_bank(rules)
    if guard.player.policy:
        return Tables(guard.player.policy)
    measure = _watch if guard.player.reads_images else _ask
    counts = np.zeros((FOLDS, 2, len(rules.banks), len(SPOTS), len(rules.deck)))
    first, rounds, done, all_agree = None, 0, 0, measure is _ask
    with suppress(TimeoutError):
        while rounds < (_ROUNDS_THAT_MUST_AGREE if all_agree else FOLDS) or (
            done < hands and not all_agree
        ):
            latest, more = measure(guard, f"{seed}-{rounds}", started + seconds)
            first = latest if first is None else first
            all_agree &= np.allclose(first, latest, rtol=0, atol=1e-6)
            counts[rounds % FOLDS] += latest
            rounds, done = rounds + 1, done + more
            on_progress(min(1.0, max(done / hands, (monotonic() - started) / seconds)))
    guard.player.catch_up(None)
    if first is None:
        fatal = next((f.message for f in guard.faults.first.values() if f.is_fatal), None)
        raise KuhnbotError(f"{fatal or f'The bot did too little in {seconds:g} s'}: no figures.")
    if all_agree:  # It draws nothing at random, so its answers are its tables.
        return Tables(policy_of(first[0], rules))
    sample = Sample(counts[:rounds], done)
    return Tables(policy_of(sample.pooled()[0].round(6), rules), sample)


def _ask(guard: Guard, seed: str, until: float) -> tuple[Array, int]:
    """What a strategy would do at each entry, before it has seen a hand."""
    rules = guard.seating.rules
    if guard.faults.is_beyond_help:
        raise TimeoutError
    guard.start_match("tables", Random(seed))
    grids = np.zeros((len(rules.banks), len(SPOTS), len(rules.deck)))
    for at, row, card in np.ndindex(grids.shape):
        if monotonic() > until:
            raise TimeoutError
        spot = SPOTS[row]
        guard.deal(Deal(rules.standing(at + 1, spot.seat), rank=rules.deck.ranks[card]))
        is_aggressive = guard.move(spot) is spot.aggressive
        grids[at, row, card] = is_aggressive if guard.confidence is None else guard.confidence
    return np.array([grids, np.ones_like(grids)]), grids.size


def _watch(guard: Guard, seed: str, until: float) -> tuple[Array, int]:
    """Two matches against `random`, which leads to every spot."""
    rules = guard.seating.rules
    with open_player("random", Seating(rules)) as sparring:
        trace = play((guard, sparring), Conditions(rules), seed, until)
    return count_moves(rules, [trace])[:2, 0], trace.hands


def _usual_banks(bets: Array, seen: Array) -> NDArray[np.bool_]:
    own = np.divide(bets, seen, out=np.zeros_like(seen), where=seen > 0)
    is_usual, bar = np.ones(seen.shape, bool), np.full(seen.shape, _STANDARD_ERRORS)
    bar[[0, -1]] = _STANDARD_ERRORS_AT_THE_ENDS
    for _ in seen:  # Each pass sets aside the most unusual bank of each entry.
        usual = ((bets * is_usual).sum(axis=0) + 1e-9) / ((seen * is_usual).sum(axis=0) + 2e-9)
        surprise = np.abs(own - usual) * np.sqrt(seen / (usual * (1 - usual))) * is_usual / bar
        is_usual &= (surprise < 1) | (surprise < surprise.max(axis=0))
    return is_usual
