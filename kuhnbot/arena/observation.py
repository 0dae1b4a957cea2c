"""Estimate a bot's tables by watching it play, where they cannot be asked for."""

from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

import numpy as np

from kuhnbot.arena.entrants import Conditions, Entrant
from kuhnbot.arena.simulation import play_match
from kuhnbot.game import SPOTS, Cards, HandResult, Spot, decisions
from kuhnbot.players.faults import Tally
from kuhnbot.policy import Policy
from kuhnbot.solver.match import policy_of
from kuhnbot.solver.sequences import ROW

# A bank gets an entry of its own only where chance cannot explain the difference. Otherwise a
# best response would exploit the sampling noise, and the bot would look worse than it is.
_STANDARD_ERRORS = 4


class Observed(NamedTuple):
    policy: Policy
    hands: int
    faults: Tally
    unseen: list[tuple[Spot, str]]


def observe(
    name: str,
    conditions: Conditions,
    hands: int,
    seed: int,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Observed:
    """Play at least `hands` hands against `random`, which leads to every spot."""
    rules = conditions.rules
    counts = np.zeros((2, len(rules.banks), len(SPOTS), len(rules.deck)))
    played = matches = 0
    with closing(Entrant(name, conditions)) as bot:
        sparring = Entrant("random", Conditions(rules))

        def count(hand: HandResult, cards: Cards) -> None:
            standing = hand.standing.for_opponent() if matches % 2 else hand.standing
            card = rules.deck.ranks.index(cards[standing.seat])
            for spot, move in decisions(hand.moves):
                if spot.seat == standing.seat:
                    counts[int(move is spot.aggressive), standing.bank - 1, ROW[spot], card] += 1

        while played < hands:
            order = (sparring, bot) if matches % 2 else (bot, sparring)
            played += play_match(order, rules, f"{seed}-{matches}", count)[1]
            matches += 1
            on_progress(min(1.0, played / hands))

    taken, seen = counts[1], counts.sum(axis=0)
    own = np.divide(taken, seen, out=np.zeros_like(seen), where=seen > 0)
    is_usual = np.ones(seen.shape, bool)
    for _ in rules.banks:  # Each pass sets aside the most unusual bank of each entry.
        usual = ((taken * is_usual).sum(axis=0) + 1e-9) / ((seen * is_usual).sum(axis=0) + 2e-9)
        surprise = np.abs(own - usual) * np.sqrt(seen / (usual * (1 - usual))) * is_usual
        is_usual &= (surprise < _STANDARD_ERRORS) | (surprise < surprise.max(axis=0))
    policy = policy_of(np.where(is_usual, usual, own).round(6), rules)
    unseen = [(SPOTS[row], rules.deck.ranks[card]) for row, card in np.argwhere(~seen.any(axis=0))]
    return Observed(policy, played, bot.faults, unseen)
