"""The roster with a token for each team, to hand out."""

import csv
import io
import os
from pathlib import Path

from kuhnbot.server.teams.accounts import Account
from kuhnbot.server.teams.names import name_key
from kuhnbot.server.teams.roster import TOKEN_TITLE, Roster
from kuhnbot.support.errors import InputError
from kuhnbot.support.files import read_text, replacing
from kuhnbot.support.spreadsheets import as_csv


class TokenList:
    """Columns that the teacher adds to it are kept."""

    def __init__(self, path: Path, roster: Roster) -> None:
        self.path, self._roster = path, roster
        self._earlier()  # Refuse a file that is in the way before any team is enrolled.

    def write(self, teams: list[Account]) -> None:
        """`teams` has the team of each of the roster's rows."""
        titles, *earlier = self._earlier()
        header = [*self._roster.header, TOKEN_TITLE]
        ours, column = set(map(_key, header)), titles.index(TOKEN_TITLE)
        added = [number for number, title in enumerate(titles) if _key(title) not in ours]
        by_token = {row[column].strip(): row for row in earlier}
        rows = [[*header, *(titles[number] for number in added)]]
        for row, team in zip(self._roster.rows, teams, strict=True):
            tokens = (team.token or "", *team.old_tokens)
            old = next(filter(None, map(by_token.get, tokens)), [""] * len(titles))
            rows.append([*row, tokens[0], *(old[number] for number in added)])
        content = as_csv(rows, self._roster.delimiter)
        # Excel may have it open, so it is left alone if it is right.
        if _table(content.decode("utf-8-sig"), self._roster.delimiter) != [titles, *earlier]:
            with replacing(self.path) as draft:
                draft.touch(mode=0o600)
                draft.write_bytes(content)

    def _earlier(self) -> list[list[str]]:
        if not (os.path.exists(self.path) and (text := read_text(self.path)).strip()):
            return [[TOKEN_TITLE]]
        for delimiter in ",;\t":
            if (rows := _table(text, delimiter)) and TOKEN_TITLE in rows[0]:
                return rows
        raise InputError(f"{self.path} is in the way of the list of tokens. Move or rename it.")


def _table(text: str, delimiter: str) -> list[list[str]]:
    """With rows of one length, or none if it is not CSV."""
    try:
        rows = list(filter(any, csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)))
    except csv.Error:
        return []
    width = max(map(len, rows), default=0)
    return [row + [""] * (width - len(row)) for row in rows]


def _key(title: str) -> str:
    return name_key(title.lstrip("'")) if title else ""
