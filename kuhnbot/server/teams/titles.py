"""Say whether a column's title names the teams, or tells the students apart."""

import re

from kuhnbot.server.teams.names import name_key

_TEAM_WORDS = (
    "team teams teamname teamnaam équipe equipe equipo squadra group groups groupname gruppe "
    "gruppen gruppenname groep groepen groepsnaam projectgroep groupe groupes grupo grupos gruppo "
    "gruppi группа группы команда"
)
# With one of these, the column holds an id, a mark, or something about the team's people.
_OTHER_WORDS = "id ids member members mate mates leader captain contact student students size"
_OTHER_WORDS += " grade mark score points total"
_PLAIN_WORDS = "name naam nom nombre nome project"
_NUMBER_WORDS = "number nr"


def title_key(title: str) -> str:
    """Return a text that is equal for titles like "Team name" and "team_name"."""
    return "".join(_words(title)) or name_key(title)


def says_team(title: str) -> bool:
    """Say whether the title speaks of a team or a group, as "What is your team called?" does."""
    words = set(_words(title))
    return bool(words & set(_TEAM_WORDS.split())) and words.isdisjoint(_OTHER_WORDS.split())


def is_plain_title(text: str) -> bool:
    """Say whether this is a title like "Team" or "Group name", and no name like "Team Rocket"."""
    words = _words(text)
    if set(words) <= set(_NUMBER_WORDS.split()):
        return False
    return set(words) <= {*_NUMBER_WORDS.split(), *_TEAM_WORDS.split(), *_PLAIN_WORDS.split()}


def likeliest_key(header: list[str]) -> int | None:
    """Suggest the column by which a student is known. The teacher must still confirm it."""
    for wanted in ({"email", "mail"}, {"number", "id", "identifier"}):
        for column, title in enumerate(header):
            words = set(_words(title))
            if words & wanted and words.isdisjoint(_TEAM_WORDS.split()):
                return column
    return None


def _words(title: str) -> list[str]:
    return re.findall(r"[^\W_]+", name_key(title))
