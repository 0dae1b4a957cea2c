import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kuhnbot import InputError, Policy, Rules, Spot, solver
from kuhnbot.game import ENDINGS, SPOTS, HandResult, decisions
from kuhnbot.policy import tabulate
from kuhnbot.solver.evidence import Sighting, fit_grid
from kuhnbot.solver.sequences import grid_of, table_of
from tests.helpers import DATA, FIELD, FOUR, THREE, field_policy

EXACT = json.loads((DATA / "exact-values.json").read_text())
both_decks = pytest.mark.parametrize("rules", [THREE, FOUR], ids=["3", "4"])
tables = st.lists(st.sampled_from([0, 1]) | st.floats(0, 1), min_size=12, max_size=12).map(
    lambda values: table_of(np.reshape(values, (4, 3)), THREE.deck)
)


def close_to(value):
    return pytest.approx(value, abs=1e-6)


@both_decks
def test_the_reference_values(rules):
    exact = EXACT[f"{len(rules.deck)}_cards"]
    nash = solver.hand_equilibrium(rules.deck).table
    assert solver.hand_value(rules.deck, nash, nash) == close_to(exact["hand_value_first_seat"])
    for ours, theirs in zip(
        solver.match_values(rules), exact["match_value_by_bank"].values(), strict=True
    ):
        assert ours.tolist() == close_to(list(theirs.values()))
    for name in FIELD:
        policy, figures = field_policy(name, rules), exact["opponents"][name]
        assert solver.exploitability(rules.deck, policy.table) == close_to(
            figures["exploitability"]
        )
        assert solver.worst_case_win_rate(rules, policy) == close_to(figures["worst_case_win_rate"])
        rates = {
            other: solver.win_rate(rules, policy, field_policy(other, rules)) for other in FIELD
        }
        assert rates == close_to(figures["win_rate_against"])


@pytest.mark.slow
@both_decks
@pytest.mark.parametrize("bank", [1, 2, 5, 12, 50])
def test_the_match_equilibrium_cannot_be_beaten(rules, bank):
    rules = Rules(rules.deck, bank)
    assert solver.worst_case_win_rate(rules, solver.match_equilibrium(rules)) == close_to(0.5)


def test_ties_go_to_the_equilibrium_that_beats_random_most():
    table = solver.hand_equilibrium(THREE.deck).table
    assert solver.exploitability(THREE.deck, table) == close_to(0)
    assert table[Spot.OPEN]["J"] == close_to(1 / 3)


@both_decks
def test_with_one_chip_it_never_folds_even_where_a_call_is_no_better(rules):
    table = solver.match_equilibrium(rules).table_at(1)
    assert {*table[Spot.FACING_BET].values(), *table[Spot.FACING_CHECK_BET].values()} == {1}


@settings(max_examples=40)
@given(tables, tables)
def test_nothing_beats_a_best_response(table, other):
    deck, policy, rival = THREE.deck, Policy(THREE.deck, table), Policy(THREE.deck, other)

    def chips(reply):
        return (solver.hand_value(deck, reply, table) - solver.hand_value(deck, table, reply)) / 2

    assert chips(solver.best_response(deck, table)) == close_to(solver.exploitability(deck, table))
    assert chips(other) <= solver.exploitability(deck, table) + 1e-9
    worst_case = solver.worst_case_win_rate(THREE, policy)
    assert solver.win_rate(THREE, policy, solver.best_counter(THREE, policy)) == close_to(
        worst_case
    )
    assert solver.win_rate(THREE, policy, rival) >= worst_case - 1e-6


def test_a_match_that_never_ends_counts_as_half():
    bully = Policy(THREE.deck, tabulate(THREE.deck, lambda spot, rank: not spot.facing_a_bet))
    assert solver.win_rate(THREE, bully, bully) == close_to(0.5)


def test_a_bank_beyond_the_limit_is_refused():
    with pytest.raises(InputError, match="up to 50"):
        solver.match_equilibrium(Rules(THREE.deck, 51))


def test_a_planted_leak_is_found_first_with_its_cost():
    nash = solver.match_equilibrium(THREE)

    def leaky(bank):
        table = nash.table_at(bank)
        return {**table, Spot.FACING_BET: {**table[Spot.FACING_BET], "K": 0.9}}

    policy = Policy.of_banks(THREE, leaky)
    worst, *_ = solver.find_leaks(THREE, policy)
    assert str(worst).startswith("folds K to a bet 10% of the time")
    assert worst.cost == close_to(0.5 - solver.worst_case_win_rate(THREE, policy))
    assert solver.find_leaks(THREE, nash) == []


def test_a_table_is_recovered_although_folds_hide_cards():
    truth, counts = field_policy("frozen-confidence", FOUR).table, Counter()
    for seat in (0, 1):
        for cards in FOUR.deck.deals:
            for ending in ENDINGS:
                hands = 1e6
                for spot, move in decisions(ending):
                    chance = 0.5 if spot.seat == seat else truth[spot][cards[spot.seat]]
                    hands *= chance if move is spot.aggressive else 1 - chance
                seen = HandResult.seen_from(FOUR.start(seat), ending, cards)
                counts[Sighting.of(seen, FOUR.deck)] += hands
    assert fit_grid(FOUR.deck, counts)[0] == pytest.approx(grid_of(truth), abs=1e-3)


@pytest.mark.parametrize("objective", ["match", "hand"])
def test_solve_writes_a_file_that_analyze_takes(kuhnbot, objective):
    ran = kuhnbot(f"solve --objective {objective} --cards 4 --bank 3 --out nash.json")
    assert max(map(len, ran.out.splitlines())) <= 80
    (figures,) = kuhnbot("analyze nash.json --cards 4 --bank 3 --json").json
    assert (figures["worst_case_win_rate"] == close_to(0.5)) == (objective == "match")
    assert (figures["exploitability"] == close_to(0)) == (objective == "hand")
    assert set(figures["table"]) == set(SPOTS)


def test_analyze_says_when_a_strategy_has_memory(kuhnbot):
    ran = kuhnbot("analyze confidence")
    assert "Its play changes with its history" in ran.out
    assert "kept to these tables would win 27.1%" in ran.out
    assert "Worst-case win rate" not in ran.out
