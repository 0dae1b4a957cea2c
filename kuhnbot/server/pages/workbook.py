"""The teacher's Excel workbooks: one contest's standings, and the grades of several."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from kuhnbot.server.contests.standings import Standings
from kuhnbot.server.storage.store import Store
from kuhnbot.server.teams.students import NO_TEAM, Cells, team_ids_by_student, titles_of
from kuhnbot.support import workbooks

_PERCENTAGES = ("rating", "low", "high", "skill", "skill_low", "skill_high")
_NOT_COMPUTED, _HAS_NO_TEAM = "not computed yet", "no team"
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
    "provisional": "True while the contest is running, or if matches are left unplayed.",
    "withdrawn": "True if it was withdrawn. Its matches then count for nobody.",
    "skill": "Its win rate without the luck of the cards. Empty without a match.",
    "skill_low": "With 'skill_high', the 95% interval of the skill.",
}


def grades_workbook(all_standings: Sequence[Standings], store: Store) -> bytes:
    """Make one sheet, with a row for every student, and two columns for each contest."""
    students, today = store.class_list.students, store.class_list.groups
    all_groups = [store.groups_in(standings.contest) for standings in all_standings]
    ids = sorted({id for groups in (today, *all_groups) for id in team_ids_by_student(groups)})
    cells: list[Cells] = [
        {t: cell for t, cell in students[id].items() if cell is not None} for id in ids
    ]
    # A team that lists no students, as on a roster of teams alone, has a row of its own.
    teams = {
        record.player.id: None
        for standings, groups in zip(all_standings, all_groups, strict=True)
        for record in standings.records
        if record.player.token and not groups.get(record.player.id)
    }
    titles, times_seen = titles_of(cells), Counter[str]()
    columns: list[list[object]] = [
        [title, *(row.get(title) for row in cells), *[None] * len(teams)] for title in titles
    ]
    for standings, groups in zip(all_standings, all_groups, strict=True):
        contest, team_of = standings.contest, team_ids_by_student(groups)
        assert contest, "Practice is in no grade."
        times_seen[contest.title] += 1
        title = contest.title + (
            f" ({times_seen[contest.title]})" * (times_seen[contest.title] > 1)
        )
        figure = "rating" if contest.is_league else "place"
        mark = " (provisional)" if standings.is_provisional or not contest.is_over else ""
        grades = {record.player.id: standings.grade_of(record) for record in standings.records}
        names = {id: team.roster_name or team.name for id, team in list(store.players.items())}
        its_teams = [team_of.get(id, NO_TEAM) for id in ids]
        its_teams += [NO_TEAM if groups.get(team) else team for team in teams]
        reasons = [_HAS_NO_TEAM if team == NO_TEAM else "never joined" for team in its_teams]
        columns.append([f"{title}: team", *map(names.get, its_teams)])
        columns.append([f"{title}: {figure}{mark}", *map(grades.get, its_teams, reasons)])
    ratings = [str(column[0]) for column in columns[len(titles) :] if ": rating" in str(column[0])]
    return workbooks.as_workbook({"Grades": list(zip(*columns, strict=True))}, ratings)


def standings_workbook(standings: Standings, store: Store) -> bytes:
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
    groups = store.groups_in(contest)
    members = [store.class_list.rows_of(team, groups) for team in (*teams, None)]

    of_teams = "Provisional standings" if standings.is_provisional else "Standings"
    meanings = [(column, _MEANINGS[column]) for column in columns if column in _MEANINGS]
    sheets: dict[str, Sequence[Sequence[object]]] = {
        "Students": _rows_of_students(standings, members, results),
        of_teams: [columns, *([values[column] for column in columns] for values in results)],
        "About": [*_facts(standings).items(), *meanings],
    }
    return workbooks.as_workbook(sheets, _PERCENTAGES)


def _rows_of_students(
    standings: Standings, members: list[list[Cells]], results: list[dict[str, Any]]
) -> list[Sequence[object]]:
    """Each row has a student's cells of the roster, then the figure to grade by, then the rest."""
    contest, facts = standings.contest, _facts(standings)
    main = "place" if contest and not contest.is_league else "rating"
    wanted = [main, *_PERCENTAGES, "place", "roster_name", "matches", "withdrawn", "provisional"]
    figures = [column for column in dict.fromkeys(wanted) if results and column in results[0]]
    titles = titles_of(member for team in members for member in team)
    ours = {*figures, *facts}
    header = [f"{title} (roster)" if title.casefold() in ours else title for title in titles]
    rows: list[Sequence[object]] = [[*(header or ["team"]), *figures, *facts]]
    *of_teams, without_a_team = members
    for team, record, values in zip(of_teams, standings.records, results, strict=True):
        grade = standings.grade_of(record)
        shown = values | ({main: grade, "place": grade} if isinstance(grade, str) else {})
        for member in team or [{}]:
            cells = [member.get(title) for title in titles] or [values["name"]]
            rows.append([*cells, *(shown[column] for column in figures), *facts.values()])
    for member in without_a_team:
        reasons = [_HAS_NO_TEAM if column == main else None for column in figures]
        rows.append([*map(member.get, titles), *reasons, *facts.values()])
    return rows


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
