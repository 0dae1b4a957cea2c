"""Read the JSON file of `--tokens`, whose teams are imported into the database."""

import json
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

from kuhnbot.support.files import MIB, read_text
from kuhnbot.support.json_values import JsonValue, parse_json

FORMAT = "kuhnbot-tokens"
VERSION = 1
_LARGEST_FILE, _MOST_PLAYERS = 16 * MIB, 200_000


class ListedPlayer(NamedTuple):
    token: str
    name: str
    notes: dict[str, str]
    """The keys that people have added to its entry."""


def read_tokens(path: Path) -> list[ListedPlayer]:
    content = parse_json(read_text(path, _LARGEST_FILE), path)
    content.check_format(FORMAT, VERSION, "a tokens file")
    return [_player(entry) for entry in content["players"].items(_MOST_PLAYERS)]


def _player(entry: JsonValue) -> ListedPlayer:
    # Any value will do as a name, because a spreadsheet turns the name 42 into a number.
    name, text = _as_text(entry["name"].value), entry["token"].text()
    try:
        token = str(UUID(text))
    except ValueError:
        raise entry["token"].must_be("a UUID") from None
    keys = entry.value.keys() - {"name", "token"}
    return ListedPlayer(
        token, name, {_as_text(key): _as_text(entry.value[key]) for key in sorted(keys)}
    )


def _as_text(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode()  # JSON allows half a character.
