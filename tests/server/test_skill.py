"""A league's skills are closer to the truth than its counted wins, and their intervals hold."""

from collections import Counter
from random import Random
from statistics import fmean

import pytest

from kuhnbot.server.contests.skill import skills_of
from tests.leagues import Team, play_league, true_win_rates


def test_skills_beat_counted_wins_and_hold_with_odd_teams_among_them():
    rng, skill_errors, counted_errors, holds = Random(0), [], [], []
    teams = [Team(rng, habit) for habit in ["misreads", "learns", "forfeits", *[None] * 9]]
    truths = true_win_rates(teams)
    for _ in range(15):
        league = play_league(teams, 4, rng)
        skills, wins = skills_of(league), Counter(match[0] for match in league.matches)
        for id, truth in truths.items():
            skill_errors.append((skills[id].value - truth) ** 2)
            counted_errors.append((wins[id] / 44 - truth) ** 2)
            holds.append(skills[id].low <= truth <= skills[id].high)
    assert fmean(skill_errors) ** 0.5 < 0.8 * fmean(counted_errors) ** 0.5
    assert 0.91 < fmean(holds) < 0.995


def test_matches_whose_hands_were_not_kept_count_by_their_results():
    rng = Random(0)
    league = play_league([Team(rng) for _ in range(4)], 4, rng)
    league = league._replace(matches=[(*match[:3], "") for match in league.matches])
    wins = Counter(match[0] for match in league.matches)
    skills = {id: skill.value for id, skill in skills_of(league).items()}
    assert skills == pytest.approx({id: wins[id] / 12 for id in range(4)})
