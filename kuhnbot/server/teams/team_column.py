"""This module chooses the column of a roster that names the teams."""

from collections.abc import Sequence

from kuhnbot.server.teams.accounts import Account
from kuhnbot.server.teams.names import name_key
from kuhnbot.server.teams.sheet import Sheet, ask_for_the_column
from kuhnbot.server.teams.titles import (
    Meaning,
    is_first_name,
    may_ask_for_the_team,
    meaning_of,
    mentions_teams,
    plainness,
    title_key,
)
from kuhnbot.support.errors import InputError, quoted

_START_AGAIN = "To change the column, name a new --db, or disable those teams first."


def choose_column(sheet: Sheet, wanted: str | None, teams: Sequence[Account]) -> int:
    """Return the position of the teams' column, and add any doubt to the sheet's warnings.

    `wanted` is the title that the teacher asked for. If the server's `teams` came from another
    column, that column stays, because its people would otherwise get a second team.
    """
    by_title = _columns_by_title(sheet, wanted)
    teams = [team for team in teams if not team.is_disabled]
    earlier = _earlier_column(sheet, by_title, [t for t in teams if t.roster_name] or teams)
    if earlier is None:
        column = _only_one(sheet, by_title)
        _refuse_if_enrolled_otherwise(sheet, column, teams)
        if wanted is None:
            _check_other_columns(sheet, column)
        return column
    if earlier not in by_title:
        title, other = quoted(sheet.header[earlier]), quoted(sheet.header[by_title[0]])
        kept = (
            f"The database has its teams from the column {title} of {sheet.source}, "
            f"and not from {other}. They keep their tokens, and nobody is enrolled twice."
        )
        if wanted is not None:
            raise InputError(f"{kept} To go on with them, leave out --team-column. {_START_AGAIN}")
        sheet.warnings.append(f"{kept} {_START_AGAIN}")
    elif wanted is None:
        _warn_of_groups(sheet, earlier)
    return earlier


def _columns_by_title(sheet: Sheet, wanted: str | None) -> list[int]:
    """Return the columns whose titles fit best. Several may fit equally well."""
    titles = dict(enumerate(sheet.header))
    if wanted is not None:
        exact = [column for column, title in titles.items() if title == wanted]
        return exact or [c for c, title in titles.items() if title_key(title) == title_key(wanted)]
    merits = {column: (meaning_of(title), plainness(title)) for column, title in titles.items()}
    return [column for column, merit in merits.items() if merit == max(merits.values())]


def _only_one(sheet: Sheet, columns: list[int]) -> int:
    first, *others = columns
    if not others:
        return first
    title, other = sheet.header[first], sheet.header[others[0]]
    if title_key(title) == title_key(other):
        raise InputError(f"{sheet.source} has two columns headed {quoted(title)}. Rename one.")
    problem = f"In {sheet.source}, both {quoted(title)} and {quoted(other)} could name the teams."
    raise ask_for_the_column(problem, sheet.header)


def _earlier_column(sheet: Sheet, by_title: list[int], teams: Sequence[Account]) -> int | None:
    """Return the column that `teams` came from, which is the one that still has their names."""
    names = {name_key(team.roster_name or team.name) for team in teams}
    other_titles = {title_key(title) for team in teams for title in team.details}
    is_the_same_export = not other_titles.isdisjoint(map(title_key, sheet.header))
    matches = {}
    for column in [*by_title, *range(len(sheet.header))]:  # In a tie, the first one wins.
        title, cells = sheet.header[column], _keys_in(sheet, column)
        found = len(names & cells)
        if column in by_title:
            matches[column] = found
        elif is_the_same_export or meaning_of(title) > Meaning.OTHER:
            # Another column may hold a few of the names by chance, above all if they are numbers.
            has_most_names = 2 * found >= min(len(names), len(cells))
            if has_most_names and title_key(title) not in other_titles:
                matches[column] = found
    best = max(matches, key=lambda column: matches[column])
    return best if matches[best] else None


def _refuse_if_enrolled_otherwise(sheet: Sheet, column: int, teams: Sequence[Account]) -> None:
    """Refuse a roster that lists the same people as before, but has lost their earlier column."""
    title, cells = sheet.header[column], _keys_in(sheet, column)
    for team in teams:
        if name_key(team.details.get(title, "")) in cells and name_key(team.name) not in cells:
            raise InputError(
                f"The database has teams like {quoted(team.roster_name)}, from a column that "
                f"{sheet.source} no longer has. They keep their tokens, and {quoted(title)} would "
                f"enrol them twice. Put that column back. {_START_AGAIN}"
            )


def _check_other_columns(sheet: Sheet, column: int) -> None:
    """A bare "name" may be a person's, if another column speaks of teams."""
    if meaning_of(sheet.header[column]) is Meaning.NAME:
        has_last_names = any(map(is_first_name, sheet.header))
        for title in sheet.header:
            is_a_question = meaning_of(title) is Meaning.OTHER and may_ask_for_the_team(title)
            if is_a_question or (has_last_names and mentions_teams(title)):
                problem = f"In {sheet.source}, {quoted(sheet.header[column])} may name people."
                raise ask_for_the_column(problem, sheet.header)
    _warn_of_groups(sheet, column)


def _warn_of_groups(sheet: Sheet, column: int) -> None:
    if meaning_of(sheet.header[column]) is not Meaning.NAME:
        return
    for other, title in enumerate(sheet.header):
        filled = sum(1 for row in sheet.rows if row.cells[other])
        has_shared_values = len(_keys_in(sheet, other)) < filled
        if mentions_teams(title) and has_shared_values:
            sheet.warnings.append(
                f"The teams are named by {quoted(sheet.header[column])}, and everyone can see "
                f"those names. If {quoted(title)} names the teams, start again with a new --db "
                f'and --team-column "{title}".'
            )
            return


def _keys_in(sheet: Sheet, column: int) -> set[str]:
    return {name_key(row.cells[column]) for row in sheet.rows} - {""}
