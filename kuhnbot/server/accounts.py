"""The players that a server knows, and the file that keeps them across restarts."""

import json
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from uuid import UUID, uuid4

from kuhnbot.support.errors import InputError
from kuhnbot.support.files import check_version, read_text, replacing

FORMAT = "kuhnbot-tokens"
VERSION = 1


@dataclass
class Account:
    token: str
    name: str


class Accounts:
    """At least `players` accounts: those in the file at `path`, if any, and then new ones."""

    def __init__(self, players: int, path: Path | None = None) -> None:
        self._path = path
        kept = _load(path) if path and path.exists() else []
        self._by_token = {account.token: account for account in kept}
        names = {account.name for account in kept}
        free_names = (name for n in count(len(kept) + 1) if (name := f"Player {n}") not in names)
        while len(self._by_token) < players:
            account = Account(str(uuid4()), next(free_names))
            self._by_token[account.token] = account
        if len(self._by_token) > len(kept):
            self._save()

    @property
    def tokens(self) -> list[str]:
        return list(self._by_token)

    def find(self, token: str) -> Account | None:
        return self._by_token.get(token.strip().lower())

    def rename(self, account: Account, name: str) -> None:
        previous, account.name = account.name, name
        try:
            self._save()
        except BaseException:
            account.name = previous
            raise

    def _save(self) -> None:
        if self._path is None:
            return
        players = [asdict(account) for account in self._by_token.values()]
        content = {"format": FORMAT, "version": VERSION, "players": players}
        with replacing(self._path) as draft:
            draft.touch(mode=0o600)
            draft.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")


def _load(path: Path) -> list[Account]:
    if not (text := read_text(path)).strip():
        return []
    try:
        content = json.loads(text)
        if content["format"] == FORMAT:
            check_version(path, content.get("version"), VERSION)
            return [Account(str(UUID(p["token"])), str(p["name"])) for p in content["players"]]
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise InputError(f"{path} is damaged, or is not a tokens file. Mend it, or name a new file.")
