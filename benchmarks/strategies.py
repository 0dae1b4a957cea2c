"""Win rates against the field, the arena's speed, and how review scales."""

import os
from functools import partial
from pathlib import Path
from shutil import copytree
from statistics import fmean
from time import perf_counter

import numpy as np

from benchmarks.common import SIZES, Options, kuhnbot_json, peak_mib, seconds
from kuhnbot import Deck, Policy, Rules, make_strategy, solver
from kuhnbot.arena import Conditions, compare
from kuhnbot.policy import tabulate
from kuhnbot.records.review import Review, logged_matches
from kuhnbot.solver.sequences import table_of
from kuhnbot.strategies.base import starting_policy

FIELD = Path(__file__).parent.parent / "tests" / "data" / "opponents"
STRATEGIES = (
    "confidence",
    "pot-odds",
    "hand-nash",
    "match-nash",
    "adaptive",
    "adaptive:risk=0.1",
    "adaptive:risk=0.5",
)
MATCHES = 4000
STRANGERS = 60


def win_rates(options: Options) -> None:
    for cards in (3, 4):
        rules, rng = Rules(Deck.of(cards)), np.random.default_rng(cards)
        field = sorted(FIELD.glob(f"*-{cards}.json"))
        strangers = [Path(f"stranger-{number}.json") for number in range(STRANGERS)]
        for path in strangers:
            Policy(rules.deck, table_of(rng.random((4, cards)), rules.deck)).save(path)
        ceiling = fmean(1 - solver.worst_case_win_rate(rules, Policy.load(path)) for path in field)
        print(f"{cards} cards; knowing each member of the field in advance wins {ceiling:.3f}")
        for name in STRATEGIES:
            known = _mean_win_rate(name, field, rules, MATCHES, os.cpu_count() or 1)
            unknown = _mean_win_rate(name, strangers, rules, 100, 1)
            worst = solver.worst_case_win_rate(
                rules, starting_policy(make_strategy(name, cards), rules)
            )
            print(
                f"  {name:18} field {known:.3f}, random tables {unknown:.3f}, "
                f"worst case of its first tables {worst:.3f}"
            )


def _mean_win_rate(
    name: str, rivals: list[Path], rules: Rules, matches: int, workers: int
) -> float:
    return fmean(
        compare([name, str(rival)], Conditions(rules), matches, 100 + seed, workers=workers)[
            0
        ].win_rate.value
        for seed, rival in enumerate(rivals)
    )


def arena_speed(options: Options) -> None:
    import pyspiel
    from open_spiel.python import policy
    from open_spiel.python.algorithms import exploitability

    game, rules = pyspiel.load_game("kuhn_poker"), Rules(Deck.of(3))
    bots = [pyspiel.make_uniform_random_bot(seat, seat) for seat in (0, 1)]

    def hands_per_second(name: str, size: int) -> float:
        started = perf_counter()
        if name == "OpenSpiel":
            for seed in range(hands := 50_000 * size):
                pyspiel.evaluate_bots(game.new_initial_state(), bots, seed)
        else:
            hands = compare([name, "random"], Conditions(rules), 400 * size)[0].hands
        return hands / (perf_counter() - started)

    names = ("OpenSpiel", "confidence", "adaptive")
    for size in SIZES:
        # In turns, so that a slow spell of the machine falls on all alike.
        rounds = [[hands_per_second(name, size) for name in names] for _ in range(5)]
        baseline, *rates = np.median(rounds, axis=0)
        print(f"{400 * size} matches; OpenSpiel plays {baseline:,.0f} hands/s")
        for name, rate in zip(names[1:], rates, strict=True):
            print(f"  {name}: {rate:,.0f} hands/s, ratio 1/{baseline / rate:.1f}")

    gaps, rng = [], np.random.default_rng(0)
    for _ in range(50):
        ours, theirs = (
            tabulate(rules.deck, lambda spot, rank: rng.random()),
            policy.TabularPolicy(game),
        )
        for spot, history in zip(ours, ("", "p", "b", "pb"), strict=True):
            for card, bets in enumerate(ours[spot].values()):
                theirs.policy_for_key(f"{card}{history}")[:] = 1 - bets, bets
        gaps.append(
            exploitability.exploitability(game, theirs) - solver.exploitability(rules.deck, ours)
        )
    print(f"Exploitability is within {np.abs(gaps).max():.0e} of OpenSpiel's on 50 random tables")


def review_scaling(options: Options) -> None:
    def read(paths: list[Path]) -> None:
        review = Review()
        for match in logged_matches(paths, print):
            review.add(match)

    kuhnbot_json("play --games 100 --seed 1")
    for size in SIZES:
        paths = [Path(copytree("logs", f"logs-{size}-{copy}")) for copy in range(5 * size)]
        arguments = f"review {' '.join(map(str, paths))}"
        hands, taken = kuhnbot_json(arguments)["hands"], seconds(partial(read, paths), 3)
        print(f"{hands:,} hands: {taken:.2f} s, {peak_mib(arguments):.0f} MiB")
