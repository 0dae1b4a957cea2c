"""The file that keeps tokens and names. People add keys of their own to it, and those stay."""

import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from uuid import UUID

from kuhnbot.support.errors import InputError
from kuhnbot.support.files import MIB, read_text, replacing
from kuhnbot.support.json_values import JsonValue, parse_json

FORMAT = "kuhnbot-tokens"
VERSION = 1
LARGEST = 16 * MIB
_MOST_PLAYERS = 200_000


def read_tokens(path: Path) -> dict[str, str]:
    """Each token's name. A missing or empty file has none."""
    return {token: _name(entry) for token, entry in _load(path)[1]}


def update_tokens(path: Path, teams: Iterable[tuple[str, str, Sequence[str]]]) -> None:
    """Write each team's token and name, over any of its old tokens.

    The file is read again first, as it may have been edited while the server ran.
    """
    content, listed = _load(path)
    entries = dict(listed)
    for token, name, old_tokens in teams:
        known = next(filter(entries.__contains__, (token, *old_tokens)), None)
        if known is None:
            content["players"].append({"token": token, "name": name})
        elif known != token or _name(entries[known]) != name:
            entries[known].update(token=token, name=name)
    with replacing(path) as draft:
        draft.touch(mode=0o600)
        draft.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")


def _load(path: Path) -> tuple[dict[str, Any], list[tuple[str, dict[str, Any]]]]:
    if not (text := read_text(path, LARGEST) if os.path.exists(path) else "").strip():
        return {"format": FORMAT, "version": VERSION, "players": []}, []
    try:
        content = parse_json(text, path)
        content.check_format(FORMAT, VERSION, "a tokens file")
        players = content["players"].items(_MOST_PLAYERS)
        return content.value, [(_token(player), player.value) for player in players]
    except InputError as error:
        raise InputError(f"{error} Mend it, or name a new file.") from None


def _token(player: JsonValue) -> str:
    player["name"]  # Any value will do, as a spreadsheet turns the name 42 into a number.
    text = player["token"].text()
    try:
        return str(UUID(text))
    except ValueError:
        raise player["token"].must_be("a UUID") from None


def _name(entry: dict[str, Any]) -> str:
    return str(entry["name"]).encode(errors="replace").decode()  # JSON allows half a character.
