"""Fixed policies that need no solver: the baselines, pot odds and Kuhn's own solution."""

from collections.abc import Callable

from kuhnbot.game import Deck, Move, Spot, chips_won
from kuhnbot.policy import Policy, tabulate

BASELINES: dict[str, Callable[[Deck, Spot, str], float]] = {
    "random": lambda deck, spot, rank: 0.5,
    "always-bet": lambda deck, spot, rank: 1.0,
    "always-call": lambda deck, spot, rank: spot.facing_a_bet,
    "top-card": lambda deck, spot, rank: rank == deck.highest,
}

POT_ODDS = 1 / 4  # A call adds one chip to a pot of three.
BET_BANDS = ((0.75, 1.0), (0.5, 0.5), (0.25, 0.25), (0.0, 0.1))
"""Each is a showdown win rate, and how often to bet a card that wins at least that often."""


def baseline(name: str, deck: Deck) -> Policy:
    """Return the policy of one of the `BASELINES`."""
    return Policy(deck, tabulate(deck, lambda spot, rank: BASELINES[name](deck, spot, rank)))


def showdown_win_rate(deck: Deck, rank: str) -> float:
    """Return the chance that this rank beats the opponent's card."""
    deals = [cards for cards in deck.deals if cards[0] == rank]
    return sum(chips_won((Move.CHECK, Move.CHECK), cards) > 0 for cards in deals) / len(deals)


def pot_odds(deck: Deck) -> Policy:
    """Return a policy that calls when the pot odds allow it, and bets more with better cards."""

    def confidence(spot: Spot, rank: str) -> float:
        win_rate = showdown_win_rate(deck, rank)
        if spot.facing_a_bet:
            return win_rate > POT_ODDS
        return next(bets for least, bets in BET_BANDS if win_rate >= least)

    return Policy(deck, tabulate(deck, confidence))


def kuhn_equilibrium(alpha: float) -> Policy:
    """Return one of Kuhn's (1950) three-card equilibria. `alpha` is how often it bets J first."""
    return _of_rows((alpha, 0, 3 * alpha), (1 / 3, 0, 1), (0, 1 / 3, 1), (0, alpha + 1 / 3, 1))


def textbook(deck: Deck) -> Policy:
    """Return one equilibrium of the hand. It is written out, so that the field never changes."""
    if len(deck) == 3:
        return kuhn_equilibrium(0)
    return _of_rows((0.25, 0, 0, 0.75), (0.5, 0, 0.5, 1), (0, 1 / 3, 2 / 3, 1), (0, 0.25, 1, 1))


def _of_rows(*rows: tuple[float, ...]) -> Policy:
    deck = Deck.of(len(rows[0]))
    by_spot = dict(zip(Spot, rows, strict=True))
    return Policy(deck, tabulate(deck, lambda spot, rank: by_spot[spot][deck.ranks.index(rank)]))
