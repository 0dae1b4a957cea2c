"""Say whether a column's title names the teams."""

import re

from kuhnbot.server.teams.names import name_key

_TEAM_WORDS = (
    "team teams teamname teamnaam équipe equipe equipo squadra group groups groupname gruppe "
    "gruppen gruppenname groep groepen groepsnaam projectgroep groupe groupes grupo grupos gruppo "
    "gruppi группа группы команда"
)
# With one of these, the column holds an id, or something about the team's people.
_OTHER_WORDS = "id ids member members mate mates leader captain contact student students size"
_PLAIN_WORDS = "name naam nom nombre nome project"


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
    return bool(words) and set(words) <= {*_TEAM_WORDS.split(), *_PLAIN_WORDS.split()}


def _words(title: str) -> list[str]:
    return re.findall(r"[^\W_]+", name_key(title))
