"""Simulated matches. Each is decided by its seed, and by nothing else."""

from collections.abc import Callable, Sequence
from math import inf
from random import Random
from time import monotonic
from typing import TypeAlias

import numpy as np

from kuhnbot.game import SPOT_AFTER, SPOTS, HandResult, Match, Moves
from kuhnbot.players.dealer import Conditions, Dealer
from kuhnbot.players.guard import Guard
from kuhnbot.solver.luck import Trace
from kuhnbot.solver.sequences import ROW

Sides: TypeAlias = Sequence[Guard]


def play(
    sides: Sides,
    conditions: Conditions,
    seed: str,
    until: float = inf,
    on_hand: Callable[[HandResult], None] | None = None,
) -> Trace:
    """Two matches: the same deals and the same luck, with the players' places swapped.

    `on_hand` is given each hand as side 0 saw it, with its true card.
    Raises TimeoutError once the monotonic clock passes `until`, or a bot is beyond help.
    """
    rules, rng = conditions.rules, Random()
    deals, banks = rules.deck.deals, len(rules.banks)
    nodes: list[int] = []
    taken: list[bool] = []
    expected: list[float] = []
    score, hands = 0.0, 0
    are_both_agents = all(guard.player.reads_images for guard in sides)
    for first_seat in (0, 1):
        if any(guard.faults.is_beyond_help for guard in sides):
            raise TimeoutError
        rng.seed(seed)
        match, lucks = Match(rules, first_seat), [rng.getrandbits(64), rng.getrandbits(64)]
        ours, theirs = (
            Dealer(guard, conditions, "arena", Random(lucks[side ^ first_seat]))
            for side, guard in enumerate(sides)
        )
        while not match.is_over:
            if monotonic() > until:
                raise TimeoutError
            deal = int(rng.random() * len(deals))
            cards, (standing, other) = deals[deal], match.standing_of
            seat = standing.seat
            ours.deal(standing, cards[seat])
            theirs.deal(other, cards[1 - seat])
            if are_both_agents:  # The second to move reads its card while the first one does.
                sides[1 - seat].player.send_ahead()
            root = ((seat * banks + standing.bank - 1) * len(deals) + deal) * len(SPOTS)
            moves: Moves = ()
            while spot := SPOT_AFTER.get(moves):
                mover = sides[spot.seat ^ seat]
                moves += (move := mover.move(spot),)
                nodes.append(root + ROW[spot])
                taken.append(is_aggressive := move is spot.aggressive)
                expected.append(is_aggressive if mover.confidence is None else mover.confidence)
            our_hand, their_hand = match.settle(moves, cards)
            if on_hand:
                on_hand(our_hand)
            sides[0].end_hand(our_hand)
            sides[1].end_hand(their_hand)
        for side, guard in enumerate(sides):
            guard.end_match(match.result(side))
        score, hands = score + match.score / 2, hands + match.hands
    return Trace(score, hands, np.array(nodes), np.array(taken, float), np.array(expected, float))
