from copy import copy
from itertools import product
from random import Random

import numpy as np
import pytest

from kuhnbot import HandResult, Policy, Rules, Turn, solver
from kuhnbot.arena import Conditions, compare
from kuhnbot.game import ENDINGS, SPOT_AFTER, Reading, decisions
from kuhnbot.policy import tabulate
from kuhnbot.solver import match
from kuhnbot.solver.sequences import SPOTS_OF, greedy_grid, grid_of, table_of
from kuhnbot.support.intervals import proportion
from tests.helpers import FOUR, THREE, field_path, field_policy, strategy_factory


def table_now(strategy, rules, standing):
    def confidence(spot, rank):
        turn = Turn(rules.deck, rank, spot, *standing[:2], Reading.certain(rank))
        return strategy.confidence(turn) if spot.seat == standing.seat else 0.5

    return tabulate(rules.deck, confidence)


def value(rules, standing):
    if standing.is_over:
        return float(standing.is_won)
    return solver.match_values(rules)[standing.seat, standing.bank - 1]


def play(strategy, rules, opponent, rng, before_hand=lambda standing: None):
    """One match, against an opponent that sees our table for the hand before it picks its own."""
    standing = rules.start(rng.randrange(2))
    while not standing.is_over:
        before_hand(standing)
        ours = table_now(strategy, rules, standing)
        theirs, cards, moves = opponent(ours, standing), rng.choice(rules.deck.deals), ()
        while spot := SPOT_AFTER.get(moves):
            table = ours if spot.seat == standing.seat else theirs
            moves += (spot.draw(table[spot][cards[spot.seat]], rng),)
        hand = HandResult.seen_from(standing, moves, cards)
        strategy.on_hand_end(hand)
        standing = standing.after(hand.chips)
    return standing.is_won


def least_expected_promise(strategy, rules, standing):
    """The next (value - budget), exactly, under the opponent's best pure strategy against it."""
    ours, seat, total = table_now(strategy, rules, standing), standing.seat, 0
    for their_card in rules.deck:
        by_ending = dict.fromkeys(ENDINGS, 0.0)
        for cards, ending in product(rules.deck.deals, ENDINGS):
            chance = (cards[1 - seat] == their_card) / len(rules.deck.deals)
            for spot, move in decisions(ending):
                if spot.seat == seat:
                    bets = ours[spot][cards[seat]]
                    chance *= bets if move is spot.aggressive else 1 - bets
            if chance:
                later, hand = copy(strategy), HandResult.seen_from(standing, ending, cards)
                later._opponent = copy(strategy._opponent)
                later.on_hand_end(hand)
                assert later.budget >= 0
                by_ending[ending] += chance * (
                    value(rules, standing.after(hand.chips)) - later.budget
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


@pytest.mark.parametrize("rules", [THREE, FOUR, Rules(THREE.deck, 2)])
@pytest.mark.parametrize("options", ["risk=0", "risk=0.1", "prior={}"])
def test_the_guarantee_holds_exactly_at_every_hand(rules, options):
    """If value less budget never falls on average, the win rate is at least 0.5 less the risk."""
    factory = strategy_factory(f"adaptive:{options.format(field_path('top-card', rules))}", rules)
    rng, slack = Random(0), []
    for name in ("random", "always-call", "top-card", "always-bet") * 2:
        strategy, table = factory(), field_policy(name, rules).table
        assert strategy.budget == (0.1 if options == "risk=0.1" else 0)

        def check(standing, strategy=strategy):
            promise = value(rules, standing) - strategy.budget
            slack.append(least_expected_promise(strategy, rules, standing) - promise)

        play(strategy, rules, lambda ours, standing, table=table: table, rng, check)
    assert min(slack) == pytest.approx(0, abs=1e-7)


def nemesis(rules):
    def best_reply(ours, standing):
        grids = np.array([grid_of(ours)] * len(rules.banks))
        seat, bank = 1 - standing.seat, standing.opponent_bank
        scores = match.match_scores(rules, grids, solver.match_values(rules))[seat, bank - 1]
        return table_of(greedy_grid({seat: scores}), rules.deck)

    return best_reply


def win_rate_against_a_hustler(name, feint_hands, matches=400):
    factory, rng, wins = strategy_factory(name, THREE), Random(0), 0
    for _ in range(matches):
        feints = [field_policy("top-card", THREE).table] * feint_hands

        def hustler(ours, standing, feints=feints):
            return feints.pop() if feints else nemesis(THREE)(ours, standing)

        wins += play(factory(), THREE, hustler, rng)
    return proportion(wins, matches)


@pytest.mark.parametrize("feint_hands", [0, 6])
def test_opponents_built_to_break_it_beat_only_the_unlimited_risk(feint_hands):
    assert win_rate_against_a_hustler("adaptive", feint_hands).high >= 0.5
    assert win_rate_against_a_hustler("adaptive:risk=0.5", feint_hands, matches=200).high < 0.5


def test_it_exploits_a_weak_opponent_more_than_the_equilibrium_does():
    weak = field_policy("always-call", THREE)
    (pairing,) = compare(["adaptive", "always-call"], Conditions(THREE), matches=1000)
    assert pairing.win_rate.low > solver.win_rate(THREE, solver.match_equilibrium(THREE), weak)


def test_a_true_prior_helps():
    Policy(FOUR.deck, field_policy("top-card", FOUR).table).save("seen.json")
    rates = [
        compare([f"adaptive:risk=0.5{prior}", "top-card"], Conditions(FOUR), 600)[0].win_rate
        for prior in ("", ",prior=seen.json")
    ]
    assert rates[1].low > rates[0].high


def test_a_bank_outside_the_solved_range_still_gets_an_answer():
    strategy = strategy_factory("adaptive", THREE)()
    assert table_now(strategy, THREE, THREE.standing(-3, 1))[SPOTS_OF[1][1]]["K"] == 1
