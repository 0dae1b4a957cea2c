"""This module reads and writes the JSON file of `--tokens`, which keeps tokens and names.

People add keys of their own to it, and those stay.
"""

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
    """Return the name for each token. A missing or empty file has none."""
    return {token: _name(entry) for token, entry in _load(path)[1]}


def update_tokens(path: Path, teams: Iterable[tuple[str, str, Sequence[str]]]) -> None:
    """Write each team's token and name, over any of its old tokens.

    The file is read again first, as it may have been edited while the server ran.
    """
    content, listed = _load(path)
    entries = dict(listed)
    for token, name, old_tokens in teams:
        known = [candidate for candidate in (token, *old_tokens) if candidate in entries]
        if not known:
            content["players"].append({"token": token, "name": name})
        elif known[0] != token or _name(entries[known[0]]) != name:
            entries[known[0]].update(token=token, name=name)
    with replacing(path) as draft:
        draft.touch(mode=0o600)
        draft.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")


def _load(path: Path) -> tuple[dict[str, Any], list[tuple[str, dict[str, Any]]]]:
    """Return the file's whole content, and each of its players' entries with its token."""
    text = read_text(path, LARGEST) if os.path.exists(path) else ""
    if not text.strip():
        return {"format": FORMAT, "version": VERSION, "players": []}, []
    try:
        content = parse_json(text, path)
        content.check_format(FORMAT, VERSION, "a tokens file")
        players = content["players"].items(_MOST_PLAYERS)
        return content.value, [(_token(player), player.value) for player in players]
    except InputError as error:
        raise InputError(f"{error} Mend it, or name a new file.") from None


def _token(player: JsonValue) -> str:
    # Looking the name up checks that it is there. Any value will do, because a spreadsheet turns
    # the name 42 into a number.
    player["name"]
    text = player["token"].text()
    try:
        return str(UUID(text))
    except ValueError:
        raise player["token"].must_be("a UUID") from None


def _name(entry: dict[str, Any]) -> str:
    return str(entry["name"]).encode(errors="replace").decode()  # JSON allows half a character.
