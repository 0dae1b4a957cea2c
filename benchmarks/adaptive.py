"""Win rates over runs of matches, each against an unnamed opponent, as on a ladder."""

from itertools import product
from random import Random
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np

from benchmarks.common import Options
from benchmarks.strategies import STRANGERS, TYPICAL_TEAM
from kuhnbot import Deck, HandResult, Rules, Strategy, Turn, make_strategy
from kuhnbot.arena.entrants import FIELD, with_the_field
from kuhnbot.game import SPOT_AFTER, Moves, Reading, Situation
from kuhnbot.solver import match
from kuhnbot.solver.sequences import ROW, SPOTS_OF, Array, grid_of, plan_of
from kuhnbot.strategies.base import starting_policy
from kuhnbot.strategies.names import StrategyFactory, built_in_factory
from kuhnbot.strategies.syntax import StrategyName

STRATEGIES = ("adaptive", "adaptive:floor=run", "adaptive:risk=0.5", "adaptive:risk=0.1")
RUNS = 300
MATCHES_IN_A_RUN = 20


class _Opponent(NamedTuple):
    """A table, with the values and scores of its best counter-strategy."""

    grid: Array
    values: Array
    scores: Array

    @staticmethod
    def of(grid: Array, rules: Rules) -> "_Opponent":
        grids = np.array([grid] * len(rules.banks))
        _, values = match.counter_strategy(rules, grids)
        return _Opponent(grid, values, match.match_scores(rules, grids, values))


def win_rates(options: Options) -> None:
    for cards in (3, 4):
        rules, rng = Rules(Deck.of(cards)), np.random.default_rng(cards)
        groups = {
            "the field": [_grid_of(name, rules) for name in sorted(with_the_field([FIELD]))],
            "textbook": [_grid_of("textbook", rules)],
            "strangers": list(rng.random((STRANGERS, len(ROW), cards))),
        }
        if cards == 3:
            groups[TYPICAL_TEAM] = [_grid_of(TYPICAL_TEAM, rules)]
        for title, grids in groups.items():
            opponents = [_Opponent.of(grid, rules) for grid in grids]
            ceiling = fmean(match.at_start(rules, opponent.values) for opponent in opponents)
            print(f"{cards} cards, {title}; knowing each opponent in advance wins {ceiling:.3f}")
            for name in STRATEGIES:
                factory = built_in_factory(StrategyName.parse(name), rules)
                runs = [_play_run(factory, rules, opponents, seed) for seed in range(RUNS)]
                wins, regrets = zip(*runs, strict=True)
                print(
                    f"  {name:18} {ceiling - fmean(regrets):.3f} +- {_margin(regrets):.3f}, "
                    f"counted {fmean(wins):.3f} +- {_margin(wins):.3f}",
                    flush=True,
                )


def _grid_of(name: str, rules: Rules) -> Array:
    return grid_of(starting_policy(make_strategy(name, len(rules.deck)), rules).table)


def _margin(samples: tuple[float, ...]) -> float:
    return float(1.96 * stdev(samples) / len(samples) ** 0.5)


def _play_run(
    factory: StrategyFactory, rules: Rules, opponents: list[_Opponent], seed: int
) -> Array:
    """The mean wins and regret of a run's matches."""
    strategy, results = factory(), []
    for number in range(MATCHES_IN_A_RUN):
        rng = Random(f"{seed}-{number}")
        strategy.on_new_opponent()
        results.append(_play_match(strategy, rules, rng.choice(opponents), rng))
    return np.array(results).mean(axis=0)  # type: ignore[no-any-return]


def _play_match(
    strategy: Strategy, rules: Rules, opponent: _Opponent, rng: Random
) -> tuple[bool, float]:
    """Whether we won, and our regret: the win rate that our tables gave up against the counter's.

    The counter's win rate less the mean regret is our own, with little of the cards' luck in it.
    """
    strategy.on_match_start(rules)
    situation, regret = rules.start(rng.randrange(2)), 0.0
    while not situation.is_over:
        ours = _grid_now(strategy, rules.deck, situation)
        state = situation.seat, situation.bank - 1
        regret += opponent.values[state] - (plan_of(ours, state[0]) * opponent.scores[state]).sum()
        cards = rng.choice(rules.deck.deals)
        moves: Moves = ()
        while spot := SPOT_AFTER.get(moves):
            grid = ours if spot.seat == situation.seat else opponent.grid
            moves += (spot.draw(grid[ROW[spot], rules.deck.ranks.index(cards[spot.seat])], rng),)
        hand = HandResult.seen_from(situation, moves, cards)
        strategy.on_hand_end(hand)
        situation = situation.after(hand.chips)
    return situation.is_won, regret


def _grid_now(strategy: Strategy, deck: Deck, situation: Situation) -> Array:
    grid = np.zeros((len(ROW), len(deck)))
    for spot, (card, rank) in product(SPOTS_OF[situation.seat], enumerate(deck)):
        turn = Turn(
            deck, rank, spot, situation.bank, situation.opponent_bank, Reading.certain(rank)
        )
        grid[ROW[spot], card] = strategy.confidence(turn)
    return grid
