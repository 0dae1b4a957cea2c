"""This module keeps the players that a server knows: teams, who have a token, and its own bots."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

from kuhnbot.server.teams.names import name_key, shown_name
from kuhnbot.server.teams.tokens_file import read_tokens, update_tokens
from kuhnbot.strategies.names import BUILT_IN

_BOTS_NAME = re.compile(r"(.*) bot( \d+)?")


@dataclass(eq=False)
class Account:
    """An account is a team, or one of the server's bots."""

    id: int
    token: str | None
    """This is the secret with which a team joins. A bot has None."""
    name: str
    is_disabled: bool = False
    old_tokens: tuple[str, ...] = ()
    """These are remembered, so that a tokens file that still has one cannot bring it back."""
    roster_name: str | None = None
    """This is the team's name on the roster. It stays the same when the team renames itself."""
    details: Mapping[str, str] = field(default_factory=dict)
    """These are the roster's other columns, by title. The members' distinct values are joined."""

    @property
    def shown_name(self) -> str:
        """This is the name as the pages and the server's output show it."""
        return shown_name(self.name)

    @property
    def strategy(self) -> str | None:
        """This is the --bot that one of the server's bots plays by. A team has None."""
        as_a_bot = _BOTS_NAME.fullmatch(self.name)
        return as_a_bot[1] if as_a_bot and self.token is None else None


def bot_name(strategy: str, number: int | None = None) -> str:
    """Name one of the server's bots. The database keeps a bot's strategy only in this name."""
    return f"{strategy} bot {number}" if number else f"{strategy} bot"


class Accounts:
    """This holds all accounts, and finds them by id, token or name.

    It starts with the `stored` accounts and the teams in the tokens file at `path`. It then adds
    new teams until there are at least `players`.
    """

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
            if token in self._by_token:
                self.rename(self._by_token[token], name)
            else:
                self.add(name, token)
        self._add_numbered_teams(players - len(self.teams))
        if path and listed.keys() != set(self.tokens):
            self.save_tokens()

    @property
    def teams(self) -> list[Account]:
        """These are all accounts but the bots."""
        accounts = list(self.by_id.values())  # A copy, because another thread may add a bot.
        return [account for account in accounts if account.token]

    @property
    def tokens(self) -> list[str]:
        """These are the tokens that the teams have now."""
        return [team.token for team in self.teams if team.token]

    def find(self, token: str) -> Account | None:
        """Return the team that has this token now. A token that was replaced finds nobody."""
        token = token.strip().lower()
        account = self._by_token.get(token)
        return account if account and account.token == token else None

    def add(self, name: str, token: str | None = None) -> Account:
        """Add a team. It gets a new token unless one is given."""
        return self._keep(Account(self._last_id + 1, token or str(uuid4()), name))

    def bot(self, name: str) -> Account:
        """Return the account of the bot with this name, and add it if it is new."""
        return self._bots.get(name) or self._keep(Account(self._last_id + 1, None, name))

    def is_taken(self, name: str) -> bool:
        """Say whether an account has this name, or a bot may get it."""
        return self._names[name_key(name)] > 0 or self.is_kept_for_bots(name)

    def is_kept_for_bots(self, name: str) -> bool:
        """Say whether this is a name like "random bot 2", which the server gives to its bots."""
        as_a_bot = _BOTS_NAME.fullmatch(name_key(name))
        return bool(as_a_bot and as_a_bot[1] in self.bot_kinds)

    def rename(self, account: Account, name: str) -> None:
        """Change the account's name. The caller checks that the name is free."""
        previous = name_key(account.name)
        self._names[name_key(name)] += 1
        self._names[previous] -= 1
        if not self._names[previous]:
            del self._names[previous]
        account.name = name

    def replace_token(self, account: Account) -> None:
        """Give the team a new token. Its old one stops working."""
        account.old_tokens += (account.token or "",)
        account.token = str(uuid4())
        self._by_token[account.token] = account

    def save_tokens(self) -> None:
        """Write every team to the tokens file, if there is one."""
        if self.path:
            teams = [(team.token or "", team.name, team.old_tokens) for team in self.teams]
            update_tokens(self.path, teams)

    def _add_numbered_teams(self, wanted: int) -> None:
        number = len(self.teams)
        while wanted > 0:
            number += 1
            if not self.is_taken(f"Player {number}"):
                self.add(f"Player {number}")
                wanted -= 1

    def _keep(self, account: Account) -> Account:
        self.by_id[account.id] = account
        self._last_id = max(self._last_id, account.id)
        self._names[name_key(account.name)] += 1
        if account.token is None:
            self._bots[account.name] = account
        else:
            for token in (*account.old_tokens, account.token):
                self._by_token[token] = account
        return account
