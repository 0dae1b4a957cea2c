"""Simulated matches. Each is decided by the seed and its own number, and by nothing else."""

from collections.abc import Callable, Sequence
from random import Random

from kuhnbot.arena.entrants import Entrant
from kuhnbot.game import SPOT_AFTER, Cards, HandResult, Moves, Result, Rules


def play_match(
    entrants: Sequence[Entrant],
    rules: Rules,
    seed: str,
    on_hand: Callable[[HandResult, Cards], None] | None = None,
) -> tuple[float, int]:
    """The score of the entrant who opens (1, 0, or 0.5 at the hand limit) and the hands played.

    The seed fixes the deals and each side's luck, so swapping the entrants replays the match.
    """
    deals = Random(seed)
    opener, other = entrants
    for side, entrant in enumerate(entrants):
        entrant.start_match(f"{seed}-{side}", Random(deals.getrandbits(64)))
    standing, hands, hand_limit = rules.start(seat=0), 0, rules.hand_limit
    while not standing.is_over and hands < hand_limit:
        cards, seat, theirs = deals.choice(rules.deck.deals), standing.seat, standing.for_opponent()
        opener.deal(standing, cards[seat])
        other.deal(theirs, cards[1 - seat])
        moves: Moves = ()
        while spot := SPOT_AFTER.get(moves):
            moves += ((opener if spot.seat == seat else other).move(spot),)
        hand = HandResult.seen_from(standing, moves, cards)
        opener.end_hand(hand)
        other.end_hand(HandResult.seen_from(theirs, moves, cards))
        if on_hand:
            on_hand(hand, cards)
        standing, hands = standing.after(hand.chips), hands + 1
    if not standing.is_over:
        return 0.5, hands
    opener.end_match(Result.WIN if standing.is_won else Result.DEFEAT)
    other.end_match(Result.DEFEAT if standing.is_won else Result.WIN)
    return float(standing.is_won), hands


def play_pair(a: Entrant, b: Entrant, rules: Rules, seed: str) -> tuple[float, int]:
    """A's mean score over one sequence of deals played from both sides, and the hands played."""
    a_opens, hands = play_match((a, b), rules, seed)
    b_opens, more_hands = play_match((b, a), rules, seed)
    return (a_opens + 1 - b_opens) / 2, hands + more_hands
