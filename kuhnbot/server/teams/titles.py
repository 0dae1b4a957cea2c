"""This module says what a column's title means, and uses that to find a roster's header."""

import re
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from kuhnbot.server.teams.names import name_key
from kuhnbot.server.teams.sheet import Row, ask_for_the_column
from kuhnbot.support.errors import InputError, quoted

TOKEN_TITLE = "token"
ROWS_TO_SEARCH = 20
"""The header must be among the first so many rows that are not empty."""


def _word_set(words: str) -> frozenset[str]:
    return frozenset(name_key(words).split())


_TEAM_WORDS = _word_set("team équipe equipe equipo squadra zespół команда")
_GROUP_WORDS = _word_set(
    "group groups gruppe gruppen groep groepen groupe groupes grupo grupos gruppo gruppi grupp"
    " grupper grupa grupy grup grups gruplar ryhmä ryhmät skupina skupiny csoport csoportok"
    " группа группы група групи ομάδα ομάδες 小组 群組 グループ 그룹"
    " projectgroep projektgruppe teams"
)
_NAME_WORDS = _word_set("name called naam nom nombre nome namn navn nazwa")
_JOINED_WITH_NAME = {
    **dict.fromkeys(_word_set("teamname teamnaam teamnamn teamnavn"), "team"),
    **dict.fromkeys(_word_set("groupname gruppenname groepsnaam gruppnamn gruppenavn"), "group"),
}
_PLAIN_TITLES = {"name": 4, "teamname": 3, "team": 2, "groupname": 1, "group": 1}
# A form asks "What is your team called?". Without these words, that is a usual title.
_FILLER_WORDS = _word_set(
    "what which is are the of your you in to do belong please enter choose select s"
    " project number nr no de du des del do da di l votre wat je"
)
# A title with one of these is about a team's people, and not about the team.
_PERSON_WORDS = _word_set("member members mate mates leader captain contact student students size")
_FIRST_NAME_TITLES = _word_set("firstname givenname vorname voornaam prénom")
_EMAIL_OR_DATE = re.compile(r"\S@\S|\d[-/.:]\d+[-/.:]\d")


class Meaning(IntEnum):
    """A meaning is what a column holds. The higher it is, the surer that it names the teams."""

    OTHER = 0
    GROUP = 1
    """This is a bare "group", which may also be a tutorial group with many teams."""
    NAME = 2
    """This is a bare "name", which may also be a person's."""
    GROUP_NAME = 3
    TEAM = 4
    TEAM_NAME = 5


class Header(NamedTuple):
    """A header is a row of titles, with the best meaning among them."""

    row: Row
    meaning: Meaning
    merit: tuple[int, ...]
    """Of several rows that could be the header, the one with the highest merit is taken."""


def title_key(title: str) -> str:
    """Return a text that is equal for titles like "Team name" and "team_name"."""
    return "".join(_words(title)) or name_key(title)


def meaning_of(title: str) -> Meaning:
    """Say what a column with this title holds."""
    if title_key(title) == "name":
        return Meaning.NAME
    if _PERSON_WORDS.intersection(_words(title)):
        return Meaning.OTHER
    without_brackets = re.sub(r"\([^()]*\)", " ", title)
    words = set(_words(without_brackets)) - _FILLER_WORDS
    subjects = words - _NAME_WORDS
    if len(subjects) != 1:
        return Meaning.OTHER
    (subject,) = subjects
    asks_for_a_name = subjects != words or subject in _JOINED_WITH_NAME
    subject = _JOINED_WITH_NAME.get(subject, subject)
    if subject in _TEAM_WORDS:
        return Meaning.TEAM_NAME if asks_for_a_name else Meaning.TEAM
    if subject in _GROUP_WORDS:
        return Meaning.GROUP_NAME if asks_for_a_name else Meaning.GROUP
    return Meaning.OTHER


def mentions_teams(title: str) -> bool:
    """Say whether the title speaks of a team or a group, as "Lab group" does."""
    words = set(_words(title))
    return bool(words & (_TEAM_WORDS | _GROUP_WORDS)) and not words & _PERSON_WORDS


def may_ask_for_the_team(title: str) -> bool:
    """Say whether the title could be a form's question for the team, in words that we lack."""
    is_a_question = "?" in title or bool(_NAME_WORDS.intersection(_words(title)))
    return is_a_question and mentions_teams(title)


def is_first_name(title: str) -> bool:
    """Say whether the column holds first names. A "Name" beside it then holds last names."""
    return title_key(title) in _FIRST_NAME_TITLES


def plainness(title: str) -> int:
    """Rank the titles that people type themselves. Any other title gets 0."""
    return _PLAIN_TITLES.get(title_key(title), 0)


def find_header(rows: Sequence[Row], team_column: str | None) -> Header | None:
    """Find the header among a sheet's first rows. It has the title `team_column`, if given."""
    headers = []
    for position, row in enumerate(rows[:ROWS_TO_SEARCH]):
        meaning = max(map(meaning_of, row.cells))
        if team_column is None:
            is_possible = meaning > Meaning.OTHER and not _is_data(row, rows[:position])
        else:
            is_possible = title_key(team_column) in map(title_key, row.cells)
        if is_possible:
            # A heading above the rows may say "Team" too, but it is narrower than the header.
            plainest = max(map(plainness, row.cells)) if team_column is None else 0
            merit = not _is_a_remark(row), _width(row), len(row.cells), plainest
            headers.append(Header(row, meaning, merit))
    return max(headers, key=lambda header: header.merit, default=None)


def no_header(source: str, rows: Sequence[Row], team_column: str | None) -> InputError:
    """Make the error for a file whose `rows` hold no header that `find_header` knows."""
    if not rows:
        return InputError(f"{source} is empty.")
    if team_column is None:
        problem = f"{source} has no column headed 'team', 'group' or 'name'."
    else:
        problem = f"{source} has no column headed {quoted(team_column)}."
    return ask_for_the_column(problem, max(rows, key=_width).cells)


def _is_data(row: Row, rows_above: Sequence[Row]) -> bool:
    """Say whether a cell like "Team" in this row is an answer or a name, below the true header."""
    if not rows_above or Meaning.NAME in map(meaning_of, row.cells):
        return False
    has_an_email_or_date = any(map(_EMAIL_OR_DATE.search, row.cells))
    follows_a_gap = rows_above[-1].number < row.number - 1
    for above in rows_above:
        if _is_a_remark(above):
            continue
        meanings = set(map(meaning_of, above.cells))
        is_as_wide = _width(above) >= max(2, _width(row))
        if is_as_wide and (has_an_email_or_date or any(map(may_ask_for_the_team, above.cells))):
            return True
        # A list headed "name" may have notes beside some teams, in columns with no title.
        is_a_list_of_names = Meaning.NAME in meanings and _width(row) <= _width(above) + 1
        is_a_header = is_a_list_of_names or (is_as_wide and max(meanings) > Meaning.OTHER)
        if is_a_header and not follows_a_gap:
            return True
    return False


def _is_a_remark(row: Row) -> bool:
    """Say whether the row is like "Group:, Monday", as exports put above the header."""
    filled = [cell for cell in row.cells if cell]
    return len(filled) <= 2 and filled[0].endswith(":") and not filled[-1].endswith(("?", ":"))


def _width(row: Row) -> int:
    return len(set(row.cells) - {""})


def _words(title: str) -> list[str]:
    return re.findall(r"[^\W_]+", name_key(title))
