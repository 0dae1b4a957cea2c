"""How close a league's skills come to the true win rates, beside its counted wins."""

from collections import Counter
from random import Random
from statistics import fmean

from benchmarks.common import Options
from kuhnbot.server.contests.skill import skills_of
from tests.leagues import Team, play_league, true_win_rates

LEAGUES, TEAMS, MATCHES_PER_PAIR = 50, 30, 4
ODD_HABITS = ["misreads", "learns", "forfeits"] * 3


def errors(options: Options) -> None:
    for title, odd_habits in (("fixed tables", []), ("with nine odd teams", ODD_HABITS)):
        habits = odd_habits + [None] * (TEAMS - len(odd_habits))
        skill_errors, counted_errors, margins = [], [], []
        holds: dict[str | None, list[bool]] = {habit: [] for habit in habits}
        for seed in range(LEAGUES):
            rng = Random(seed)
            teams = [Team(rng, habit) for habit in habits]
            league = play_league(teams, MATCHES_PER_PAIR, rng)
            skills, wins = skills_of(league), Counter(match[0] for match in league.matches)
            for id, truth in true_win_rates(teams).items():
                skill_errors.append((skills[id].value - truth) ** 2)
                counted_errors.append((wins[id] / (TEAMS - 1) / MATCHES_PER_PAIR - truth) ** 2)
                margins.append((skills[id].high - skills[id].low) / 2)
                holds[habits[id]].append(skills[id].low <= truth <= skills[id].high)
        skill, counted = fmean(skill_errors) ** 0.5, fmean(counted_errors) ** 0.5
        print(
            f"{title}: the skill is {100 * skill:.2f} points off and counted wins "
            f"{100 * counted:.2f} ({skill / counted:.2f}); intervals of "
            f"±{100 * fmean(margins):.1f} hold for",
            ", ".join(f"{habit or 'fixed'} {fmean(held):.1%}" for habit, held in holds.items()),
            flush=True,
        )
