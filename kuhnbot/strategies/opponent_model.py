"""Keep a belief about the opponent's table.

The belief is a weight for each of a few thousand sample tables, which are drawn from several
families of typical bots. Each hand moves weight to the samples that explain the opponent's moves.
Each opponent in turn moves the starting weights of the next.
"""

from collections import deque
from collections.abc import Callable
from functools import cache, lru_cache
from typing import cast

import numpy as np

from kuhnbot.game import SPOTS, Deck, HandResult, Rules
from kuhnbot.policy import Table
from kuhnbot.solver.counters import counter_values, odds_against_each, scores_at
from kuhnbot.solver.equilibrium import hand_equilibrium, match_values
from kuhnbot.solver.evidence import Sighting
from kuhnbot.solver.sequences import Array, contract, grid_of
from kuhnbot.strategies.simple import textbook

_SAMPLES_PER_FAMILY = 300
_SLIP = 0.01  # No sample is certain of a move, so one surprise cannot rule it out.
_CHANCE_OF_A_CHANGE = 0.002  # In each hand, the opponent may switch to another table.
_TRUST_IN_PRIOR = 0.9  # The weight of the samples around a table that the user expects.
# Most teams copy an equilibrium from a textbook, and some then get a few entries wrong.
# More weight gains more against them, but loses against strangers.
_TEXTBOOK_WEIGHT = 0.15
_CHANGED_ENTRIES = (0, 0, 0, 1, 1, 2, 3)  # Each textbook sample draws one of these counts.
# We never learn a table exactly, so we win less than its best counter-strategy would. A state's
# value is this share of the counter-strategy's value, and for the rest the equilibrium's.
_FORESIGHT = 0.7
_OPPONENTS_IN_THE_PRIOR = 2  # The fixed prior counts as much as this many opponents that were met.
_OPPONENTS_REFITTED, _STEPS_OF_A_FIT = 40, 5
# The next opponent may be like an earlier one without being the same. So in each step of a fit, a
# sample spreads this share of its weight over its whole family.
_SHARE_FOR_THE_FAMILY = 0.5
_STATES_KEPT = 32  # Their scores take 0.1 MiB each, and a large bank has hundreds.
_FACING_A_BET = np.array([int(spot.facing_a_bet) for spot in SPOTS])
_IS_THE_OPENING = np.array([[float(not spot.history)] for spot in SPOTS])


def _near(centre: Array, closeness: Array | float, rng: np.random.Generator) -> Array:
    """Draw probabilities around `centre`. A higher `closeness` gives a smaller spread."""
    return rng.beta(centre * closeness + 0.1, (1 - centre) * closeness + 0.1)


def _habits(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Draw probabilities as people write them: never, always, or anything in between."""
    return rng.uniform(-0.3, 1.3, shape).clip(0, 1)


def _broad_families(deck: Deck, rng: np.random.Generator) -> Array:
    """Draw the same number of grids from each of seven families of bots."""
    count, cards = _SAMPLES_PER_FAMILY, len(deck)
    shape = (count, len(SPOTS), cards)

    def by_spot(habits: Array) -> Array:
        """Most bots have one rule for betting and one for calling, and some just one rule."""
        one_rule = rng.random((count, 1, 1)) < 0.4
        return np.where(one_rule, habits[:, :1], habits[:, _FACING_A_BET])

    card_blind = np.broadcast_to(by_spot(_habits((count, 2, 1), rng)), shape)
    monotone = by_spot(np.sort(_habits((count, 2, cards), rng)))
    by_threshold = by_spot(
        np.where(np.arange(cards) < rng.integers(1, cards, (count, 2, 1)), 0.0, 1.0)
    )
    # A sensible bot nearly always plays its highest card, and seldom calls with its lowest.
    sensible = np.sort(rng.random(shape))
    sensible[..., -1] = sensible[..., -1] ** 0.25
    sensible[:, _FACING_A_BET == 1, 0] **= 4
    equilibrium = np.broadcast_to(grid_of(hand_equilibrium(deck).table), shape)
    near_a_threshold = _near(by_threshold, rng.uniform(2, 30, (count, 1, 1)), rng)
    # The first seat may bet less and still be in equilibrium, so the opening row is scaled down.
    scales = rng.uniform(0, 1, (count, 1, 1)) ** _IS_THE_OPENING
    near_equilibrium = _near(equilibrium * scales, 12, rng)
    extreme = rng.beta(0.6, 0.6, shape)
    uniform = rng.random(shape)
    return np.concatenate(
        [card_blind, monotone, near_a_threshold, sensible, near_equilibrium, extreme, uniform]
    )


def _textbook_family(deck: Deck, rng: np.random.Generator) -> Array:
    """Draw equilibria of the hand, and change a few entries in some of them.

    The equilibria lie on a line between two tables. With three cards, the opening bluff rate rises
    from 0 to 1/3 along it. With four, the second seat moves its calls from Q to K.
    """
    one_end = grid_of(textbook(deck).table)
    other_end = grid_of(hand_equilibrium(deck).table)
    grids = np.linspace(one_end, other_end, _SAMPLES_PER_FAMILY)
    for grid in grids:
        changed = rng.choice(grid.size, rng.choice(_CHANGED_ENTRIES), replace=False)
        grid.flat[changed] = _habits(changed.shape, rng)
    return grids


def _equal_weights(grids: Array, total: float) -> Array:
    return np.full(len(grids), total / len(grids))


def _compact(array: Array) -> Array:
    """Convert to single precision, so that the scores that every hand reads fit the CPU's cache."""
    return cast(Array, array.astype(np.float32))


class Prior:
    """The samples and their starting weights. Building one is slow, and matches can share it."""

    def __init__(
        self, deck: Deck, expected: Table | None = None, textbook_weight: float = _TEXTBOOK_WEIGHT
    ) -> None:
        rng = np.random.default_rng(0)  # The samples are part of the strategy, so they are fixed.
        broad, by_the_book = _broad_families(deck, rng), _textbook_family(deck, rng)
        grids = np.concatenate([broad, by_the_book])
        self.weights = np.append(
            _equal_weights(broad, 1 - textbook_weight),
            _equal_weights(by_the_book, textbook_weight),
        )
        if expected is not None:
            count = _SAMPLES_PER_FAMILY
            close = _near(grid_of(expected), rng.uniform(10, 100, (count, 1, 1)), rng)
            grids = np.concatenate([grids, close])
            self.weights = np.append(
                self.weights * (1 - _TRUST_IN_PRIOR), _equal_weights(close, _TRUST_IN_PRIOR)
            )
        self.deck = deck
        self.grids = grids.clip(_SLIP, 1 - _SLIP)
        self.scores = cache(self._scores)
        self.likelihood = cache(self._likelihood)

    def _scores(self, rules: Rules) -> Callable[[int, int], Array]:
        """Return a function from a seat and a bank to our scores against each sample.

        An outcome is worth the win rate that it leads to, against that sample. These scores only
        choose among the safe plans, so the guarantee of `adaptive` does not depend on them.
        """
        odds = odds_against_each(rules.deck, self.grids)
        values = _FORESIGHT * counter_values(rules, odds)
        values += (1 - _FORESIGHT) * match_values(rules)[..., np.newaxis]

        @lru_cache(_STATES_KEPT)
        def scores(seat: int, bank: int) -> Array:
            return _compact(scores_at(odds, values, seat, bank))

        return scores

    def _likelihood(self, sighting: Sighting) -> Array:
        return contract("kc->k", sighting.likelihood(self.grids))


@cache
def broad_prior(deck: Deck) -> Prior:
    """Return the default prior. It is shared, because its scores take several MiB."""
    return Prior(deck)


class Field:
    """The starting weights for a new opponent, learned from all the opponents so far.

    They are fitted by expectation maximization: each opponent gets its most likely samples under
    the present weights, and the weights then become the mean of those.
    """

    def __init__(self, prior: Prior) -> None:
        self.prior, self.weights = prior, prior.weights
        self._settled = _OPPONENTS_IN_THE_PRIOR * prior.weights
        """The fixed prior, and the opponents that are too long ago to be fitted again."""
        self._recent: deque[Array] = deque()

    def add(self, likelihood: Array) -> None:
        """Learn from one opponent, given how well each sample explains its moves."""
        if len(self._recent) == _OPPONENTS_REFITTED:
            belief = self.weights * self._recent.popleft()
            self._settled = self._settled + belief / belief.sum()
        self._recent.append(likelihood)
        recent = np.array(self._recent)
        for _ in range(_STEPS_OF_A_FIT):
            evidence = contract("ok,k->o", recent, self.weights)
            counts = self._settled + self.weights * contract("ok,o->k", recent, 1 / evidence)
            by_family = counts.reshape(-1, _SAMPLES_PER_FAMILY) / counts.sum()
            shared = _SHARE_FOR_THE_FAMILY * by_family.mean(axis=1, keepdims=True)
            self.weights = ((1 - _SHARE_FOR_THE_FAMILY) * by_family + shared).ravel()


class OpponentModel:
    """The weights of a prior's samples, after the hands seen against one opponent."""

    def __init__(self, field: Field) -> None:
        self._prior = field.prior
        self._weights = self._first_weights = field.weights
        self._weights_of_a_change = _CHANCE_OF_A_CHANGE * field.weights

    @property
    def likelihood(self) -> Array | None:
        """How well each sample explains this opponent's moves, or None before its first hand."""
        return None if self._weights is self._first_weights else self._weights / self._first_weights

    def update(self, hand: HandResult) -> None:
        weights = self._weights * self._prior.likelihood(Sighting.of(hand, self._prior.deck))
        weights *= (1 - _CHANCE_OF_A_CHANGE) / weights.sum()
        weights += self._weights_of_a_change
        self._weights = weights

    def expected(self, scores: Array) -> Array:
        """Average scores with the axes (card, sequence, sample), by each sample's weight."""
        return contract("csk,k->cs", scores, _compact(self._weights))
