"""Luck is taken out with no bias, and the intervals hold."""

import numpy as np
import pytest

from kuhnbot import Rules, solver
from kuhnbot.arena import Conditions, compare
from kuhnbot.arena.simulation import play
from kuhnbot.players.opening import open_player
from kuhnbot.players.player import PlayerSettings
from kuhnbot.players.strategy_player import StrategyPlayer
from kuhnbot.solver.luck import count_moves, skill_scores
from kuhnbot.support.intervals import mean_of, student_t
from kuhnbot.support.ranking import Meeting, rank
from tests.helpers import FOUR, THREE, field_policy


def mirrored_pairs_of(names, rules, count):
    sides = [open_player(name, PlayerSettings(rules)) for name in names]
    return [play(sides, Conditions(rules), f"{number}") for number in range(count)]


def exact(names, rules=THREE):
    return solver.win_rate(rules, *(field_policy(name, rules) for name in names))


@pytest.mark.parametrize("rules", [THREE, FOUR, Rules(THREE.deck, 1)])
def test_a_true_fit_leaves_no_luck_and_a_wrong_one_no_bias(rules):
    names = ["frozen-confidence", "random"]
    mirrored_pairs = mirrored_pairs_of(names, rules, 400)
    true = skill_scores(rules, mirrored_pairs[:50], count_moves(rules, mirrored_pairs[50:]))
    assert true == pytest.approx([exact(names, rules)] * 50, abs=0.01)
    strangers = count_moves(rules, mirrored_pairs_of(["top-card", "always-bet"], rules, 50))
    rate, margin = mean_of(skill_scores(rules, mirrored_pairs, strangers))
    assert rate.value == pytest.approx(exact(names, rules), abs=1.5 * margin)


@pytest.mark.slow
@pytest.mark.parametrize("stop", [{"matches": 20}, {"matches": None, "precision": 0.05}])
def test_intervals_cover_the_exact_value_when_only_moves_are_shown(monkeypatch, stop):
    rng, state = np.random.default_rng(0), StrategyPlayer.move
    monkeypatch.setattr(StrategyPlayer, "move", lambda *a: float(rng.random() < state(*a)))
    names = ["top-card", "random"]
    rates = [
        compare(names, Conditions(THREE), seed=seed, simulate=True, **stop)[0].win_rate
        for seed in range(120)
    ]
    truth = exact(names)
    assert 0.92 <= np.mean([rate.low <= truth <= rate.high for rate in rates]) < 1
    assert np.mean([rate.value for rate in rates]) == pytest.approx(truth, abs=0.012)


def test_a_pair_needs_far_fewer_matches_than_counting_wins_does():
    (pairing,) = compare(["confidence", "random"], Conditions(THREE), None, precision=0.005)
    rate = pairing.win_rate.value
    assert pairing.margin <= 0.005
    assert 20 * pairing.matches < 1.96**2 * rate * (1 - rate) / 0.005**2


def test_a_bank_beyond_the_solver_is_scored_by_its_wins():
    (pairing,) = compare(["confidence", "always-call"], Conditions(Rules(THREE.deck, 60)), 4)
    assert pairing.win_rate.value == 1


@pytest.mark.parametrize(("degrees", "t"), [(1, 12.706), (2, 4.303), (9, 2.262), (999, 1.962)])
def test_students_t(degrees, t):
    assert student_t(degrees) == pytest.approx(t, rel=0.01)


@pytest.mark.parametrize(("rate", "is_ahead"), [(0.549, False), (0.551, True)])
def test_ranking_two_players_agrees_with_their_pairs_verdict(rate, is_ahead):
    first, _ = rank({"b": {"a": Meeting(1 - rate, 0.05)}, "a": {"b": Meeting(rate, 0.05)}})
    assert (first.player, first.is_ahead) == ("a", is_ahead)
