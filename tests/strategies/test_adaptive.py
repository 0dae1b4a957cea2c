import pickle
import subprocess
import sys
from copy import copy
from functools import cache
from itertools import product
from random import Random

import numpy as np
import pytest

from kuhnbot import HandResult, Policy, Rules, solver
from kuhnbot.agent import Deal, Hand
from kuhnbot.arena import Conditions, compare
from kuhnbot.game import ENDINGS, SPOT_AFTER, Reading, decisions
from kuhnbot.policy import tabulate
from kuhnbot.solver import match
from kuhnbot.solver.counters import counter_values, odds_against_each
from kuhnbot.solver.equilibrium import match_stages
from kuhnbot.solver.sequences import SPOTS_OF, greedy_grid, grid_of, plan_of, table_of
from kuhnbot.strategies.adaptive import Adaptive
from kuhnbot.strategies.opponent_model import Field, OpponentModel, Prior
from kuhnbot.strategies.simple import kuhn_equilibrium
from kuhnbot.support.errors import InputError
from kuhnbot.support.intervals import proportion
from tests.helpers import FOUR, THREE, field_path, field_policy, strategy_factory


@pytest.fixture(autouse=True)
def new_solver():
    """The solver's last digits depend on what it solved before, and they decide a best reply's
    ties. Without this, the seeded matches here would depend on the order of the tests."""
    match_stages.cache_clear()


def table_now(strategy, rules, situation, blind=False):
    def confidence(spot, rank):
        if spot.seat != situation.seat:
            return 0.5
        reading = Reading.unknown(rules.deck) if blind else Reading.certain(rank)
        return Hand(rules.deck, Deal(situation), reading).confidence(strategy, spot)

    return tabulate(rules.deck, confidence)


def value(rules, situation):
    if situation.is_over:
        return float(situation.is_won)
    return solver.match_values(rules)[situation.seat, situation.bank - 1]


def play(strategy, rules, opponent, rng, before_hand=lambda situation: None):
    """One match, against an opponent that sees our table for the hand before it picks its own."""
    strategy.on_match_start(rules)
    situation = rules.start(rng.randrange(2))
    while not situation.is_over:
        before_hand(situation)
        ours = table_now(strategy, rules, situation)
        theirs, cards, moves = opponent(ours, situation), rng.choice(rules.deck.deals), ()
        while spot := SPOT_AFTER.get(moves):
            table = ours if spot.seat == situation.seat else theirs
            moves += (spot.draw(table[spot][cards[spot.seat]], rng),)
        hand = HandResult.seen_from(situation, moves, cards)
        strategy.on_hand_end(hand)
        situation = situation.after(hand.chips)
    return situation.is_won


def copy_of(strategy):
    """The copy learns apart from the original. A deep copy would also copy the solver."""
    twin = copy(strategy)
    for name, part in vars(strategy).items():
        if isinstance(part, OpponentModel):
            setattr(twin, name, copy(part))
    return twin


def least_expected_promise(strategy, rules, situation, blind=False):
    """Compute the mean of (value - budget) after this hand, if the opponent plays to lower it."""
    ours, seat, total = table_now(strategy, rules, situation, blind), situation.seat, 0
    for their_card in rules.deck:
        by_ending = dict.fromkeys(ENDINGS, 0.0)
        for cards, ending in product(rules.deck.deals, ENDINGS):
            chance = (cards[1 - seat] == their_card) / len(rules.deck.deals)
            for spot, move in decisions(ending):
                if spot.seat == seat:
                    bets = ours[spot][cards[seat]]
                    chance *= bets if move is spot.aggressive else 1 - bets
            if chance:
                later, hand = copy_of(strategy), HandResult.seen_from(situation, ending, cards)
                later.on_hand_end(
                    hand._replace(card=None) if blind and not hand.opponent_card else hand
                )
                assert later.budget >= 0
                by_ending[ending] += chance * (
                    value(rules, situation.after(hand.chips)) - later.budget
                )
        plans = product(*([(spot, move) for move in spot.moves] for spot in SPOTS_OF[1 - seat]))
        total += min(
            sum(
                worth
                for ending, worth in by_ending.items()
                if all(step in plan for step in decisions(ending) if step[0].seat != seat)
            )
            for plan in plans
        )
    return total


@pytest.mark.slow
@pytest.mark.parametrize("rules", [THREE, FOUR, Rules(THREE.deck, 2)])
@pytest.mark.parametrize("options", ["risk=0", "risk=0.1", "prior={}"])
def test_the_guarantee_holds_exactly_at_every_hand(rules, options):
    """If value less budget never falls on average, the win rate is at least 0.5 less the risk."""
    factory = strategy_factory(f"adaptive:{options.format(field_path('top-card', rules))}", rules)
    rng, slack = Random(0), []
    for name in ("random", "always-call", "top-card", "always-bet") * 2:
        strategy, table = factory(), field_policy(name, rules).table
        assert strategy.budget == (0.1 if options == "risk=0.1" else 0)

        def check(situation, strategy=strategy):
            promise = value(rules, situation) - strategy.budget
            slack.append(least_expected_promise(strategy, rules, situation) - promise)

        play(strategy, rules, lambda ours, situation, table=table: table, rng, check)
    assert min(slack) == pytest.approx(0, abs=1e-7)


@cache
def nemesis(rules):
    """An opponent that makes the best reply to our table in every hand."""

    @cache  # The same tables come up again and again.
    def best_reply(rows, situation):
        grids = np.array([rows] * len(rules.banks))
        seat, bank = 1 - situation.seat, situation.opponent_bank
        scores = match.match_scores(rules, grids, solver.match_values(rules))[seat, bank - 1]
        return table_of(greedy_grid({seat: scores}), rules.deck)

    return lambda ours, situation: best_reply(tuple(map(tuple, grid_of(ours))), situation)


def win_rate_against_a_hustler(name, feint_hands, matches=400):
    """A hustler plays weakly for some hands, and then makes its best replies."""
    factory, rng, wins = strategy_factory(name, THREE), Random(0), 0
    weak_table = field_policy("top-card", THREE).table
    for _ in range(matches):
        feints = [weak_table] * feint_hands

        def hustler(ours, situation, feints=feints):
            return feints.pop() if feints else nemesis(THREE)(ours, situation)

        wins += play(factory(), THREE, hustler, rng)
    return proportion(wins, matches)


@pytest.mark.slow
@pytest.mark.parametrize("feint_hands", [0, 6])
def test_opponents_built_to_break_it_beat_only_the_unlimited_risk(feint_hands):
    assert win_rate_against_a_hustler("adaptive", feint_hands).high >= 0.5
    assert win_rate_against_a_hustler("adaptive:risk=0.5", feint_hands, matches=200).high < 0.5


def fixed(name, rules):
    table = field_policy(name, rules).table
    return lambda ours, situation: table


def after_weak_opponents(name, rules, matches=3):
    strategy, rng = strategy_factory(name, rules)(), Random(0)
    for weak in ("always-call", "random", "always-bet")[:matches]:
        strategy.on_new_opponent()
        play(strategy, rules, fixed(weak, rules), rng)
    return strategy


def shortfall(rules, ours, situation):
    """The win rate that our table for one hand gives up, if the opponent makes its best reply."""
    replies = np.array([grid_of(nemesis(rules)(ours, situation))] * len(rules.banks))
    scores = match.match_scores(rules, replies, solver.match_values(rules))
    plan = plan_of(grid_of(ours), situation.seat)
    return value(rules, situation) - (plan * scores[situation.seat, situation.bank - 1]).sum()


@pytest.mark.parametrize("rules", [THREE, FOUR])
@pytest.mark.parametrize("blind", [False, True])
def test_a_carried_budget_is_exact_whether_or_not_the_card_is_known(rules, blind):
    strategy, slack = after_weak_opponents("adaptive:floor=run,risk=0.3", rules), []

    def check(situation):
        promise = value(rules, situation) - strategy.budget
        slack.append(least_expected_promise(strategy, rules, situation, blind) - promise)

    for name in ("top-card", "random"):
        strategy.on_new_opponent()
        play(strategy, rules, fixed(name, rules), Random(0), check)
    assert min(slack) == pytest.approx(0, abs=1e-7)


@pytest.mark.parametrize("rules", [THREE, FOUR])
@pytest.mark.parametrize("risk", [0, 0.01])
def test_best_responders_take_back_only_what_weak_opponents_gave(rules, risk):
    strategy, rng, taken = (
        after_weak_opponents(f"adaptive:floor=run,risk={risk}", rules),
        Random(0),
        [],
    )
    saved, matches = strategy.budget, 15

    def best_responder(ours, situation):
        taken.append(shortfall(rules, ours, situation))
        return nemesis(rules)(ours, situation)

    for _ in range(matches):
        strategy.on_new_opponent()
        play(strategy, rules, best_responder, rng)
    assert saved / 2 < sum(taken) <= saved + matches * risk + 1e-6


@pytest.mark.slow
def test_a_run_of_bait_and_then_best_responders_beats_only_the_unlimited_risk():
    def win_rate(name, runs):
        factory, rng, wins = strategy_factory(name, THREE), Random(0), []
        for _ in range(runs):
            strategy = factory()
            for opponent in [fixed("always-call", THREE)] + [nemesis(THREE)] * 9:
                strategy.on_new_opponent()
                wins.append(play(strategy, THREE, opponent, rng))
        return proportion(sum(wins), len(wins))

    assert win_rate("adaptive:floor=run", runs=30).high >= 0.5
    assert win_rate("adaptive:floor=run,risk=0.5", runs=15).high < 0.5


@pytest.mark.parametrize("same_opponent", [False, True])
@pytest.mark.parametrize("leaves", ["at once", "after our move", "after a hand"])
def test_an_opponent_who_leaves_does_not_make_our_risks_free(leaves, same_opponent):
    strategy = after_weak_opponents("adaptive:floor=run", THREE)
    strategy.on_match_start(THREE)
    situation = THREE.start(seat=int(leaves == "at once"))
    if leaves == "after our move":
        table_now(strategy, THREE, situation)
    elif leaves == "after a hand":
        strategy.on_hand_end(hand := HandResult.seen_from(situation, ENDINGS[0], ("K", "J")))
        situation = situation.after(hand.chips)
    risked = shortfall(THREE, table_now(copy(strategy), THREE, situation), situation)
    left = strategy.budget - risked
    if not same_opponent:
        strategy.on_new_opponent()
    strategy.on_match_start(THREE)
    assert risked > 0.001
    assert strategy.budget == pytest.approx(left)


@pytest.mark.parametrize("floor", ["opponent", "run"])
@pytest.mark.parametrize("same_opponent", [False, True])
def test_each_match_adds_its_risk_to_the_budget_that_its_floor_carries(floor, same_opponent):
    strategy = after_weak_opponents(f"adaptive:risk=0.1,floor={floor}", THREE, matches=1)
    carried = strategy.budget if same_opponent or floor == "run" else 0
    assert strategy.budget > 0
    if not same_opponent:
        strategy.on_new_opponent()
    strategy.on_match_start(THREE)
    assert strategy.budget == pytest.approx(carried + 0.1)


@pytest.mark.parametrize("floor", ["opponent", "run"])
def test_it_remembers_an_opponent_and_learns_nothing_from_one_that_never_played(floor):
    name, start = f"adaptive:risk=0.5,floor={floor}", FOUR.start(0)
    first = table_now(strategy_factory(name, FOUR)(), FOUR, start)
    strategy = after_weak_opponents(name, FOUR, matches=1)
    strategy.on_match_start(FOUR)
    assert table_now(strategy, FOUR, start) != first
    fresh = strategy_factory(name, FOUR)()
    fresh.on_new_opponent()
    fresh.on_match_start(FOUR)
    assert table_now(fresh, FOUR, start) == first


def test_it_expects_a_new_opponent_to_be_like_those_that_it_has_met():
    rng, always_bet = Random(0), field_policy("always-bet", THREE)
    strategy = strategy_factory("adaptive:risk=0.5", THREE)()

    def first_win_rate():
        strategy.on_new_opponent()
        strategy.on_match_start(THREE)
        tables = [table_now(strategy, THREE, THREE.start(seat)) for seat in (0, 1)]
        both_seats = {spot: tables[spot.seat][spot] for spot in tables[0]}
        return solver.win_rate(THREE, Policy(THREE.deck, both_seats), always_bet)

    before = first_win_rate()
    for _ in range(10):
        strategy.on_new_opponent()
        play(strategy, THREE, lambda ours, situation: always_bet.table, rng)
    assert first_win_rate() > before + 0.02


def test_the_field_needs_no_more_memory_after_many_opponents():
    prior, rng = Prior(THREE.deck), np.random.default_rng(0)
    field, sizes = Field(prior), []
    for _ in range(2):
        for _ in range(100):
            field.add(rng.random(len(prior.weights)) ** 50)
        sizes.append(len(pickle.dumps({**vars(field), "prior": None})))
    assert sizes[0] == sizes[1]
    assert (field.weights.sum(), field.weights.min() > 0) == (pytest.approx(1), True)


def test_an_unknown_floor_is_refused_by_name():
    with pytest.raises(InputError, match=r"no floor 'runs'\. Did you mean 'run'"):
        strategy_factory("adaptive:floor=runs", THREE)


@pytest.mark.parametrize("rules", [THREE, FOUR, Rules(THREE.deck, 1), Rules(FOUR.deck, 12)])
def test_counters_solved_together_match_those_solved_one_by_one(rules):
    grids = Prior(rules.deck).grids[::100]
    together = counter_values(rules, odds_against_each(rules.deck, grids))
    for index, grid in enumerate(grids):
        _, alone = match.counter_strategy(rules, np.array([grid] * len(rules.banks)))
        # Near an equilibrium many replies almost tie, and three rounds leave a larger error.
        is_textbook = index >= len(grids) - 3
        tolerance = 0.01 if is_textbook else 0.003
        assert together[..., index] == pytest.approx(alone, abs=tolerance)


@pytest.mark.parametrize("deck", [THREE.deck, FOUR.deck])
def test_the_counter_to_every_table_wins_half_its_matches_or_more_at_the_largest_bank(deck):
    rules = Rules(deck, match.MAX_BANK)
    values = counter_values(rules, odds_against_each(deck, Prior(deck).grids))
    assert values[:, rules.bank - 1].mean(axis=0).min() >= 0.5


def test_a_users_own_highs_threads_neither_break_the_solver_nor_are_broken_by_it():
    script = """
import highspy, kuhnbot
for name in ("hand-nash", "adaptive", "random"):
    highs = highspy.Highs()
    highs.setOptionValue("threads", 2)
    highs.maximize(highs.addVariable(0, 1))
    assert highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
    kuhnbot.make_strategy(name, bank=2)
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr


@pytest.mark.slow
def test_it_exploits_a_weak_opponent_more_than_the_equilibrium_does():
    weak = field_policy("always-call", THREE)
    (pairing,) = compare(["adaptive", "always-call"], Conditions(THREE), matches=1000)
    assert pairing.win_rate.low > solver.win_rate(THREE, solver.match_equilibrium(THREE), weak)


def weight_close_to(table, deck):
    prior = Prior(deck)
    distances = np.abs(prior.grids - grid_of(table)).max(axis=(1, 2))
    return prior.weights[distances < 0.05].sum()


@pytest.mark.parametrize("alpha", [0, 0.15, 1 / 3])
def test_it_expects_kuhns_equilibrium_at_every_bluff_rate(alpha):
    assert weight_close_to(kuhn_equilibrium(alpha).table, THREE.deck) > 0.002


def test_it_expects_the_textbook_with_four_cards():
    assert weight_close_to(field_policy("textbook", FOUR).table, FOUR.deck) > 0.002


def test_the_textbook_family_gains_against_a_textbook_team():
    table = kuhn_equilibrium(0.15).table
    grids = np.array([grid_of(table)] * len(THREE.banks))
    _, values = match.counter_strategy(THREE, grids)
    scores = match.match_scores(THREE, grids, values)

    def worth_of_its_tables(prior):
        """Add up what its first table at each bank is worth against that team."""
        total = 0
        for seat, bank in product((0, 1), THREE.banks):
            strategy = Adaptive(THREE, prior, risk=0.5)
            ours = table_now(strategy, THREE, THREE.situation(bank, seat))
            total += (plan_of(grid_of(ours), seat) * scores[seat, bank - 1]).sum()
        return total

    without_the_family = Prior(THREE.deck, textbook_weight=0)
    assert worth_of_its_tables(Prior(THREE.deck)) > worth_of_its_tables(without_the_family)


@pytest.mark.slow
def test_a_true_prior_helps():
    Policy(FOUR.deck, field_policy("top-card", FOUR).table).save("seen.json")
    rates = [
        compare([f"adaptive:risk=0.5{prior}", "top-card"], Conditions(FOUR), 600)[0].win_rate
        for prior in ("", ",prior=seen.json")
    ]
    assert rates[1].low > rates[0].high


def test_a_bank_outside_the_solved_range_still_gets_an_answer():
    strategy = strategy_factory("adaptive", THREE)()
    assert table_now(strategy, THREE, THREE.situation(-3, 1))[SPOTS_OF[1][1]]["K"] == 1
