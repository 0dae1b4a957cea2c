"""The players that a server knows: teams, who have a token, and its own bots."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from uuid import uuid4

from kuhnbot.server.teams.names import look_of, name_key, shown_name
from kuhnbot.strategies.names import BUILT_IN

_BOTS_NAME = re.compile(r"(.*) bot( \d+)?")


@dataclass(eq=False)
class Account:
    """A team, or one of the server's bots."""

    id: int
    token: str | None
    """The secret with which a team joins. A bot has None."""
    name: str
    is_disabled: bool = False
    old_tokens: tuple[str, ...] = ()
    """Replaced tokens are kept, so that a tokens file that still has one cannot bring it back."""
    roster_name: str | None = None
    """The team's name on the roster. It stays the same when the team renames itself."""
    notes: dict[str, str] = field(default_factory=dict)
    """What a tokens file said about the team."""
    left_empty_at: float | None = None
    """When the roster stopped listing it. Until it is listed again, it can enter no contest."""

    @property
    def is_on_roster(self) -> bool:
        return bool(self.roster_name) and not self.left_empty_at

    @property
    def shown_name(self) -> str:
        """The name as the pages and the server's output show it."""
        return shown_name(self.name)

    @property
    def strategy(self) -> str | None:
        """The --bot that one of the server's bots plays by. A team has None."""
        as_a_bot = _BOTS_NAME.fullmatch(self.name)
        return as_a_bot[1] if as_a_bot and self.token is None else None


def bot_name(strategy: str, number: int | None = None) -> str:
    """Name one of the server's bots. The database keeps a bot's strategy only in this name."""
    return f"{strategy} bot {number}" if number else f"{strategy} bot"


class Accounts:
    """All accounts, to be found by id, token or name."""

    def __init__(self, stored: Iterable[Account] = ()) -> None:
        self.by_id: dict[int, Account] = {}
        self._by_token: dict[str, Account] = {}
        self._bots: dict[str, Account] = {}
        self._names: Counter[str] = Counter()
        self.bot_kinds = set(BUILT_IN)
        self._last_id = 0
        for account in stored:
            self._keep(account)

    @property
    def teams(self) -> list[Account]:
        """All accounts but the bots."""
        accounts = list(self.by_id.values())  # A copy, because another thread may add a bot.
        return [account for account in accounts if account.token]

    @property
    def on_roster(self) -> list[Account]:
        """The teams that the roster lists now."""
        return [team for team in self.teams if team.is_on_roster]

    def find(self, token: str) -> Account | None:
        """Return the team that has this token now. A token that was replaced finds nobody."""
        token = token.strip().lower()
        account = self._by_token.get(token)
        return account if account and account.token == token else None

    def owner_of(self, token: str) -> Account | None:
        """Return the team that has this token, or once had it."""
        return self._by_token.get(token)

    def remove(self, team: Account) -> None:
        del self.by_id[team.id]
        self._names -= Counter([name_key(team.name)])
        self._by_token = {token: its for token, its in self._by_token.items() if its is not team}

    def add(self, name: str, token: str | None = None) -> Account:
        """Add a team. It gets a new token unless one is given."""
        return self._keep(Account(self._last_id + 1, token or str(uuid4()), name))

    def bot(self, name: str) -> Account:
        """Return the account of the bot with this name, and add it if it is new."""
        return self._bots.get(name) or self._keep(Account(self._last_id + 1, None, name))

    def is_taken(self, name: str) -> bool:
        """Say whether an account has this name, or a bot may get it."""
        return self._names[name_key(name)] > 0 or self.is_kept_for_bots(name)

    def could_pass_for_another(self, team: Account | None, name: str) -> bool:
        """Say whether the name looks like another team's, on the pages or on the roster."""
        others = (other for other in self.teams if other is not team)
        names = (its for other in others for its in (other.name, other.roster_name) if its)
        return self.is_kept_for_bots(look_of(name)) or look_of(name) in map(look_of, names)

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

    def add_test_players(self, until: int) -> None:
        """Add numbered teams until there are at least this many teams."""
        number = len(self.teams)
        wanted = until - number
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
