"""A rating allows for who was played, and its interval holds."""

from itertools import combinations
from random import Random

import numpy as np
import pytest

from kuhnbot.server.contests.standings import records_of
from kuhnbot.server.results import Contest
from kuhnbot.server.settings import ContestPlan
from kuhnbot.server.storage.scoreboard import Scoreboard
from kuhnbot.server.teams.accounts import Account
from kuhnbot.support.strengths import Pairs, filled_in_win_rates, fit_strengths
from tests.helpers import THREE


def records(*results, matches_per_pair=None, teams=()):
    """Each result is a winner, a loser and a number of matches. The best record comes first."""
    names = dict.fromkeys([*teams, *(name for result in results for name in result[:2])])
    accounts = {name: Account(id, "token", name) for id, name in enumerate(names, start=1)}
    scoreboard, league = Scoreboard(), None
    for winner, loser, matches in results:
        scoreboard.add(accounts[winner], accounts[loser], matches, 0)
    if matches_per_pair:
        plan = ContestPlan(None, THREE.deck, matches=matches_per_pair)
        league = Contest("id", "League", plan, entrants=list(accounts.values()))
    return {record.player.name: record for record in records_of(scoreboard, league)}


def test_two_level_teams_stay_close_when_only_one_of_them_met_a_weak_team():
    table = records(("A", "B", 5), ("B", "A", 5), ("A", "C", 10), matches_per_pair=10)
    assert list(table) == ["A", "B", "C"]
    assert 0 < table["A"].rating.value - table["B"].rating.value < 0.08


def test_twenty_wins_and_one_loss_against_another_team_are_near_the_top():
    table = records(("A", "B", 20), ("C", "A", 1), matches_per_pair=20)
    assert table["A"].rating.value > 0.65


def test_a_complete_league_ranks_by_wins_and_equal_wins_share_a_place():
    results = [("A", "B", 2), ("B", "C", 2), ("C", "A", 2), *[(team, "D", 2) for team in "ABC"]]
    table = records(*results, matches_per_pair=2)
    assert [record.place for record in table.values()] == [1, 1, 1, 4]
    assert table["A"].rating.value == pytest.approx((4 + 2) / (6 + 4))


def test_neither_one_lucky_match_nor_one_easy_opponent_tops_the_table():
    order = list(
        records(
            *[("steady", rival, 8) for rival in "abc"],
            *[(rival, "steady", 2) for rival in "abc"],
            *[("farmer", "a", 500), ("b", "farmer", 5), ("c", "farmer", 5), ("lucky", "a", 1)],
        )
    )
    assert order.index("steady") < min(order.index("lucky"), order.index("farmer"))


def test_unplayed_matches_are_filled_in_for_many_teams_with_equal_and_unequal_strengths():
    # Each of 400 teams has met one other team, in 100 matches.
    first, wins = np.arange(0, 400, 2), np.random.default_rng(0).integers(101, size=200)
    pairs = Pairs(400, first, first + 1, np.full(200, 100.0), wins.astype(float))
    strengths = fit_strengths(pairs)
    assert 100 < len(set(strengths)) < 300
    rates = strengths[:, np.newaxis] / np.add.outer(strengths, strengths)
    rates[first, first + 1], rates[first + 1, first] = wins / 100, 1 - wins / 100
    np.fill_diagonal(rates, 0)
    assert filled_in_win_rates(pairs, 100) == pytest.approx(rates.sum(axis=1) / 399)


def test_two_places_are_told_apart_only_by_enough_matches():
    assert not records(("a", "b", 5))["a"].is_ahead
    assert records(("a", "b", 70), ("b", "a", 30))["a"].is_ahead


@pytest.mark.parametrize("matches", [(1,), (1, 2, 20), (0, 0, 4)])
def test_intervals_hold_the_true_rating_with_few_matches_for_each_pair(matches):
    rng, strengths, hits = Random(0), [1.2**power for power in range(10)], []

    def chance(a, b):
        return strengths[a] / (strengths[a] + strengths[b])

    for _ in range(100):
        results = [
            (a, b, 1) if rng.random() < chance(a, b) else (b, a, 1)
            for a, b in combinations(range(10), 2)
            for _ in range(rng.choice(matches))
        ]
        for a, record in records(*results, matches_per_pair=max(matches), teams=range(10)).items():
            truth = (sum(chance(a, b) for b in range(10)) - 0.5) / 9
            hits.append(record.rating.low <= truth <= record.rating.high)
    assert 0.94 < sum(hits) / len(hits) < 0.995
