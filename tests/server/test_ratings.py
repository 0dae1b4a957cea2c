"""A rating follows from the played matches alone, and its interval holds."""

from itertools import combinations
from random import Random

import numpy as np
import pytest

from kuhnbot.server.contests.standings import records_of
from kuhnbot.server.results import Contest
from kuhnbot.server.settings import ContestPlan
from kuhnbot.server.storage.scoreboard import Scoreboard
from kuhnbot.server.teams.accounts import Account
from kuhnbot.support.strengths import Pairs, fit_strengths
from tests.helpers import THREE


def records(*results, matches_per_pair=None, teams=(), withdrawn=()):
    """Each result is a winner, a loser and a number of matches. The best record comes first."""
    names = dict.fromkeys([*teams, *(name for result in results for name in result[:2])])
    accounts = {name: Account(id, "token", name) for id, name in enumerate(names, start=1)}
    scoreboard, league = Scoreboard(), None
    for winner, loser, matches in results:
        scoreboard.add(accounts[winner], accounts[loser], matches, 0)
    if matches_per_pair:
        plan = ContestPlan(None, THREE.deck, matches=matches_per_pair)
        league = Contest("id", "League", plan, entrants=list(accounts.values()))
        league.withdrawn = {accounts[name] for name in withdrawn}
    return {record.player.name: record for record in records_of(scoreboard, league)}


def test_a_rating_is_the_mean_share_of_wins_against_each_opponent():
    table = records(
        ("A", "B", 11), ("B", "A", 9), ("A", "C", 1), ("C", "A", 3), matches_per_pair=20
    )
    ratings = {name: record.rating.value for name, record in table.items()}
    assert ratings == pytest.approx({"C": 3 / 4, "B": 9 / 20, "A": (11 / 20 + 1 / 4) / 2})


def test_the_matches_of_a_withdrawn_team_count_for_nobody():
    results = [("A", "B", 3), ("B", "A", 1)]
    table = records(*results, ("C", "A", 4), ("B", "C", 1), matches_per_pair=4, withdrawn="C")
    assert {name: (r.wins, r.losses, r.rating.value) for name, r in table.items()} == {
        "A": (3, 1, 0.75),
        "B": (1, 3, 0.25),
    }


def test_a_complete_league_ranks_by_wins_and_equal_wins_share_a_place():
    results = [("A", "B", 2), ("B", "C", 2), ("C", "A", 2), *[(team, "D", 2) for team in "ABC"]]
    table = records(*results, matches_per_pair=2)
    assert [record.place for record in table.values()] == [1, 1, 1, 4]
    assert table["A"].rating.value == pytest.approx(4 / 6)


def test_many_matches_against_one_easy_opponent_count_as_one_opponent():
    table = records(("farmer", "a", 500), ("b", "farmer", 5), ("c", "farmer", 5))
    assert table["farmer"].rating.value == pytest.approx(1 / 3)


def test_strengths_explain_the_wins_that_they_were_fitted_to():
    first, second = np.triu_indices(30, 1)
    strengths, matches = 1.1 ** np.arange(30), np.full(len(first), 1e5)
    chances = strengths[first] / (strengths[first] + strengths[second])
    pairs = Pairs(30, first, second, matches, matches * chances)
    assert pairs.chances(fit_strengths(pairs)) == pytest.approx(chances, abs=1e-4)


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
