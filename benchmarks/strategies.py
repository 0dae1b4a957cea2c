"""Win rates against the field and strangers, and how review scales."""

import os
from functools import partial
from math import hypot
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.common import SIZES, Options, kuhnbot_json, peak_mib, seconds
from kuhnbot import Deck, Policy, Rules, make_strategy, solver
from kuhnbot.arena import Conditions, compare
from kuhnbot.arena.entrants import FIELD, with_the_field
from kuhnbot.client.log_reader import logged_matches
from kuhnbot.client.review import Review
from kuhnbot.policy import tabulate
from kuhnbot.solver.sequences import table_of
from kuhnbot.strategies.base import starting_policy

STRATEGIES = ("confidence", "pot-odds", "hand-nash", "match-nash")
TYPICAL_TEAM = "hand-nash:alpha=0.15"  # Most real teams play about like this, with three cards.
STRANGERS = 60


def win_rates(options: Options) -> None:
    for cards in (3, 4):
        rules, rng = Rules(Deck.of(cards)), np.random.default_rng(cards)
        field = [make_strategy(name, cards).policy for name in with_the_field([FIELD])]
        strangers = [Path(f"stranger-{number}.json") for number in range(STRANGERS)]
        for path in strangers:
            Policy(rules.deck, table_of(rng.random((4, cards)), rules.deck)).save(path)
        ceiling = fmean(1 - solver.worst_case_win_rate(rules, policy) for policy in field)
        print(f"{cards} cards; knowing each member of the field in advance wins {ceiling:.3f}")
        textbook = make_strategy("textbook", cards).policy
        best = 1 - solver.worst_case_win_rate(rules, textbook)
        print(f"  the most that any strategy wins against textbook is {best:.4f}")
        for name in STRATEGIES:
            known = _mean_win_rate(name, [FIELD], rules, 0.002)
            against_textbook = _mean_win_rate(name, ["textbook"], rules, 0.002)
            unknown = _mean_win_rate(name, list(map(str, strangers)), rules, 0.015)
            worst = solver.worst_case_win_rate(
                rules, starting_policy(make_strategy(name, cards), rules)
            )
            print(
                f"  {name:18} field {known}, textbook {against_textbook}, "
                f"random tables {unknown}, worst case of its first tables {worst:.3f}",
                flush=True,
            )
            if cards == 3:
                print(f"    a typical team {_mean_win_rate(name, [TYPICAL_TEAM], rules, 0.001)}")


def _mean_win_rate(name: str, rivals: list[str], rules: Rules, precision: float) -> str:
    pairs = compare(
        [name],
        Conditions(rules),
        None,
        100,
        workers=os.cpu_count() or 1,
        precision=precision,
        against=with_the_field(rivals),
    )
    margin = hypot(*(pair.margin for pair in pairs)) / len(pairs)
    return f"{fmean(pair.win_rate.value for pair in pairs):.4f} +-{margin:.4f}"


def exploitability_beside_open_spiel(options: Options) -> None:
    import pyspiel
    from open_spiel.python import policy
    from open_spiel.python.algorithms import exploitability

    game, rules = pyspiel.load_game("kuhn_poker"), Rules(Deck.of(3))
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
    log = next(Path("logs").iterdir()).read_text()
    for size in SIZES:
        paths = [Path(f"log-{size}-{copy}.jsonl") for copy in range(5 * size)]
        for path in paths:  # A match in a plain copy would count only once.
            path.write_text(log.replace('"confidence"', f'"{path.stem}"', 1))
        arguments = f"review {' '.join(map(str, paths))}"
        hands, taken = kuhnbot_json(arguments)["hands"], seconds(partial(read, paths), 3)
        print(f"{hands:,} hands: {taken:.2f} s, {peak_mib(arguments):.0f} MiB")
