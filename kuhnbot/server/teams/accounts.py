"""The players that a server knows: teams, who have a token, and its own bots."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from uuid import uuid4

from kuhnbot.server.teams.names import name_key, shown_name
from kuhnbot.server.teams.tokens_file import read_tokens, update_tokens
from kuhnbot.strategies.names import BUILT_IN

_BOTS_NAME = re.compile(r"(.*) bot( \d+)?")


@dataclass(eq=False)
class Account:
    id: int
    token: str | None
    """None for a bot."""
    name: str
    is_disabled: bool = False
    old_tokens: tuple[str, ...] = ()
    """Remembered, so that a tokens file that still has one cannot bring it back."""
    roster_name: str | None = None
    """By this the roster still finds a team that has renamed itself."""
    details: Mapping[str, str] = field(default_factory=dict)
    """The roster's other columns."""

    @property
    def shown_name(self) -> str:
        return shown_name(self.name)


class Accounts:
    """At least `players` teams: those `stored`, those in the file at `path`, and then new ones."""

    def __init__(
        self, players: int, path: Path | None = None, stored: Iterable[Account] = ()
    ) -> None:
        self.path = path
        self.by_id: dict[int, Account] = {}
        self._by_token: dict[str, Account] = {}
        self._bots: dict[str, Account] = {}
        self._names: Counter[str] = Counter()
        self.bot_kinds = set(BUILT_IN)
        self._last_id = 0
        for account in stored:
            self._keep(account)
        listed = read_tokens(path) if path else {}
        for token, name in listed.items():
            self.rename(self._by_token.get(token) or self.add(name, token), name)
        teams = len(self.teams)
        free_names = (name for n in count(teams + 1) if not self.is_taken(name := f"Player {n}"))
        for _ in range(players - teams):
            self.add(next(free_names))
        if path and listed.keys() != set(self.tokens):
            self.save_tokens()

    @property
    def teams(self) -> list[Account]:
        return [account for account in list(self.by_id.values()) if account.token]

    @property
    def tokens(self) -> list[str]:
        return [team.token for team in self.teams if team.token]

    def find(self, token: str) -> Account | None:
        account = self._by_token.get(token := token.strip().lower())
        return account if account and account.token == token else None

    def add(self, name: str, token: str | None = None) -> Account:
        return self._keep(Account(self._last_id + 1, token or str(uuid4()), name))

    def bot(self, name: str) -> Account:
        return self._bots.get(name) or self._keep(Account(self._last_id + 1, None, name))

    def is_taken(self, name: str) -> bool:
        return self._names[name_key(name)] > 0 or self.is_a_bots(name)

    def is_a_bots(self, name: str) -> bool:
        as_a_bot = _BOTS_NAME.fullmatch(name_key(name))
        return bool(as_a_bot and as_a_bot[1] in self.bot_kinds)

    def rename(self, account: Account, name: str) -> None:
        self._names[name_key(name)] += 1
        self._names[previous := name_key(account.name)] -= 1
        if not self._names[previous]:
            del self._names[previous]
        account.name = name

    def replace_token(self, account: Account) -> None:
        account.old_tokens += (account.token or "",)
        account.token = str(uuid4())
        self._by_token[account.token] = account

    def save_tokens(self) -> None:
        if self.path:
            teams = [(team.token or "", team.name, team.old_tokens) for team in self.teams]
            update_tokens(self.path, teams)

    def _keep(self, account: Account) -> Account:
        self.by_id[account.id], self._last_id = account, max(self._last_id, account.id)
        self._names[name_key(account.name)] += 1
        if account.token is None:
            self._bots[account.name] = account
        else:
            self._by_token |= dict.fromkeys((*account.old_tokens, account.token), account)
        return account
