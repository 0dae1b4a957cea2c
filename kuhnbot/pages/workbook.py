"""The standings as an Excel workbook, for the teacher."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from kuhnbot.server.contests.standings import Standings
from kuhnbot.server.teams.accounts import Member
from kuhnbot.support import workbooks

_PERCENTAGES = ("rating", "low", "high", "skill", "skill_low", "skill_high")
_NOT_COMPUTED = "not computed yet"
_MEANINGS = {
    "roster_name": "The team's name on the roster. 'name' is the name that it has now.",
    "joined": "False for a team that never joined this contest.",
    "place": "By rating, or in a knock-out, by the round reached. Empty without a match.",
    "forfeits": "Losses by leaving, being too slow or an illegal move. 'losses' includes them.",
    "opponents": "The number of different opponents that it has played.",
    "rating": "The figure to grade by: the share of matches that it won against each opponent, "
    "averaged over the opponents that it played.",
    "low": "With 'high', the 95% interval of the rating.",
    "ahead_of_next": "True if it is ahead of the next row by more than chance explains.",
    "unplayed": "Its matches that are not played. They count for nobody.",
    "disabled": "True if the teacher disabled it before the end.",
    "provisional": "True if a team that is still in has unplayed matches.",
    "withdrawn": "True if it was withdrawn. Its matches then count for nobody.",
    "skill": "Its win rate without the luck of the cards. Empty without a match.",
    "skill_low": "With 'skill_high', the 95% interval of the skill.",
}


def as_workbook(standings: Standings) -> bytes:
    """Make three sheets: a row for each student, a row for each team, and what it all means."""
    contest = standings.contest
    figures = [column for column in standings.columns(for_teacher=True) if column != "roster_name"]
    figures += ["joined"] if contest else []
    teams = [record.player for record in standings.records]
    results = standings.as_json(for_teacher=True)
    for team, values in zip(teams, results, strict=True):
        values["joined"] = standings.has_joined(team)
        if standings.has_skills and values["matches"] and values["skill"] is None:
            # A formula takes an empty cell for zero, which would give the team a wrong grade.
            values |= dict.fromkeys(("skill", "skill_low", "skill_high"), _NOT_COMPUTED)
    columns = ["roster_name", *figures]
    members = [contest.members_of(team) if contest else team.members for team in teams]

    of_teams = "Provisional standings" if standings.is_provisional else "Standings"
    meanings = [(column, _MEANINGS[column]) for column in columns if column in _MEANINGS]
    sheets: dict[str, Sequence[Sequence[object]]] = {
        "Students": _rows_of_students(standings, members, results),
        of_teams: [columns, *([values[column] for column in columns] for values in results)],
        "About": [*_facts(standings).items(), *meanings],
    }
    return workbooks.as_workbook(sheets, _PERCENTAGES)


def _rows_of_students(
    standings: Standings, members: list[list[Member]], results: list[dict[str, Any]]
) -> list[Sequence[object]]:
    """Each row has a student's cells of the roster, then the figure to grade by, then the rest."""
    contest, facts = standings.contest, _facts(standings)
    main = "place" if contest and not contest.is_league else "rating"
    wanted = [main, *_PERCENTAGES, "place", "roster_name", "matches", "withdrawn", "provisional"]
    figures = [column for column in dict.fromkeys(wanted) if results and column in results[0]]
    titles = list(dict.fromkeys(title for team in members for member in team for title in member))
    ours = {*figures, *facts}
    header = [f"{title} (roster)" if title.casefold() in ours else title for title in titles]
    rows: list[Sequence[object]] = [[*(header or ["team"]), *figures, *facts]]
    for team, values in zip(members, results, strict=True):
        for member in team or [{}]:
            cells = [_typed(member.get(title, "")) for title in titles] or [values["name"]]
            rows.append([*cells, *(values[column] for column in figures), *facts.values()])
    return rows


def _typed(cell: str) -> object:
    """Make a student's number a number, so that VLOOKUP finds it. "007" would lose its zeros."""
    return int(cell) if re.fullmatch("0|[1-9][0-9]{0,14}", cell) else cell or None


def _facts(standings: Standings) -> dict[str, object]:
    contest = standings.contest
    if contest is None:
        return {"contest": "All matches between teams, practice included"}
    return {
        "contest": contest.title,
        "date": contest.opened and f"{datetime.fromtimestamp(contest.opened):%Y-%m-%d}",
        "cards": len(contest.plan.deck),
        "state": str(contest.state),
        "matches_for_a_pair": contest.plan.matches,
    }
