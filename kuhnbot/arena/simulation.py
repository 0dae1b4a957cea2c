"""Simulate matches between two players. The same seed gives the same matches."""

from collections.abc import Callable, Sequence
from math import inf
from random import Random
from time import monotonic
from typing import TypeAlias

import numpy as np

from kuhnbot.game import SEATS, SPOT_AFTER, SPOTS, HandResult, Match, Moves
from kuhnbot.players.dealer import Conditions, Dealer
from kuhnbot.players.guard import Guard
from kuhnbot.solver.luck import MirroredPair
from kuhnbot.solver.sequences import ROW

Sides: TypeAlias = Sequence[Guard]


def play(
    sides: Sides,
    conditions: Conditions,
    seed: str,
    until: float = inf,
    on_hand: Callable[[HandResult], None] | None = None,
) -> MirroredPair:
    """Play two matches with the same deals, and swap the players' seats for the second.

    `on_hand` is given each hand as side 0 saw it, with its true card.
    Raises TimeoutError once the monotonic clock passes `until`, or a bot is beyond help.
    """
    rules = conditions.rules
    deals, bank_count = rules.deck.deals, len(rules.banks)
    rng = Random()
    nodes: list[int] = []
    taken: list[bool] = []
    expected: list[float] = []
    score, hands = 0.0, 0
    are_both_agents = all(guard.reads_images for guard in sides)
    for first_seat in (0, 1):
        if any(guard.faults.is_beyond_help for guard in sides):
            raise TimeoutError
        rng.seed(seed)
        match = Match(rules, first_seat)
        # The random numbers for the moves belong to the seat, so they are swapped like the cards.
        seat_rngs = [Random(rng.getrandbits(64)) for _ in SEATS]
        ours = Dealer(sides[0], conditions, "arena", seat_rngs[first_seat])
        theirs = Dealer(sides[1], conditions, "arena", seat_rngs[1 - first_seat])
        while not match.is_over:
            if monotonic() > until:
                raise TimeoutError
            deal = int(rng.random() * len(deals))
            cards = deals[deal]
            situation, their_situation = match.situation_of
            seat = situation.seat
            ours.deal(situation, cards[seat])
            theirs.deal(their_situation, cards[1 - seat])
            if are_both_agents:  # The second to move reads its card while the first one does.
                sides[1 - seat].send_ahead()
            # This is `luck.node_of_deal`, written out because the call would slow every hand.
            root = ((seat * bank_count + situation.bank - 1) * len(deals) + deal) * len(SPOTS)
            moves: Moves = ()
            while spot := SPOT_AFTER.get(moves):
                mover = sides[0 if spot.seat == seat else 1]
                move = mover.move(spot)
                moves += (move,)
                is_aggressive = move is spot.aggressive
                nodes.append(root + ROW[spot])
                taken.append(is_aggressive)
                expected.append(is_aggressive if mover.confidence is None else mover.confidence)
            ours.check_reading(cards[seat])
            theirs.check_reading(cards[1 - seat])
            our_hand, their_hand = match.settle(moves, cards)
            if on_hand:
                on_hand(our_hand)
            sides[0].end_hand(our_hand)
            sides[1].end_hand(their_hand)
        for side, guard in enumerate(sides):
            guard.end_match(match.result(side))
        score += match.score / 2
        hands += match.hands
    return MirroredPair(
        score, hands, np.array(nodes), np.array(taken, float), np.array(expected, float)
    )
