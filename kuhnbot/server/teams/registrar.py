"""Add, change and remove teams, and store each change."""

import asyncio
from collections import defaultdict
from hashlib import sha256
from pathlib import Path

from kuhnbot.protocol.wire import RENAMED
from kuhnbot.server.events import Emit
from kuhnbot.server.settings import ServerSettings
from kuhnbot.server.storage.store import Store
from kuhnbot.server.teams.accounts import Account, Accounts
from kuhnbot.server.teams.enrolment import enrol
from kuhnbot.server.teams.names import name_key, why_not_allowed
from kuhnbot.server.teams.roster import Roster
from kuhnbot.server.teams.token_list import token_list, write_new_list
from kuhnbot.server.teams.tokens_file import ListedPlayer
from kuhnbot.support.errors import quoted


class Registrar:
    """The registrar is used before the event loop starts, and after that only on that loop."""

    def __init__(
        self, settings: ServerSettings, accounts: Accounts, store: Store, emit: Emit
    ) -> None:
        self._accounts, self._store, self._emit = accounts, store, emit
        self._limits = settings.limits
        self._renaming: dict[Account, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._vacated_names: set[str] = set()
        accounts.bot_kinds.add(name_key(settings.bot))

    def import_players(self, players: list[ListedPlayer]) -> None:
        """Add the teams of a tokens file. Each is added once, even if it is later removed."""
        for token, name, notes in players:
            mark = f"imported {sha256(token.encode()).hexdigest()}"
            if mark in self._store.notes:
                continue
            team = self._accounts.owner_of(token) or self._accounts.add(name, token)
            team.members = team.members or ([notes] if notes else [])
            self._store.save_players([team])
            self._store.save_note(mark, "")

    def import_roster(self, roster: Roster) -> None:
        """Enrol the roster's teams, and warn of enrolled teams that it does not list."""
        enrolled = set(enrol(roster, self._accounts, self._emit))
        self._store.save_players(self._accounts.teams)
        gone = [t for t in self._accounts.on_roster if t not in enrolled and not t.is_disabled]
        if gone:
            names = ", ".join(quoted(team.roster_name) for team in gone[:5])
            more = " and others" if len(gone) > 5 else ""
            self._emit(
                f"{roster.sheet.source} does not list {names}{more}. A token works until you "
                "remove or disable its team."
            )

    def export_tokens(self, database: Path, delimiter: str) -> Path:
        """Return the current list of tokens. It is a new file if the teams have changed."""
        teams, notes = self._accounts.on_roster, self._store.notes
        fingerprint = sha256(token_list(teams)).hexdigest()
        earlier = database.with_name(notes.get("token list", f"{database.stem}-tokens.csv"))
        content = token_list(teams, delimiter)
        if earlier.is_file() and (
            notes.get("teams in the token list") == fingerprint or earlier.read_bytes() == content
        ):
            return earlier
        path = write_new_list(database, content)
        self._store.save_note("token list", path.name)
        self._store.save_note("teams in the token list", fingerprint)
        if path != earlier:
            self._emit(f"{earlier} is out of date, and stays as it is. The new list is {path}.")
        return path

    async def rename(self, account: Account, name: str) -> str:
        """Give a team the name that it asks for, if it may have it. Return the answer for it."""
        if refusal := why_not_allowed(name):
            return refusal
        async with self._renaming[account]:
            await asyncio.sleep(self._limits.seconds_between_renames)
            previous, key = account.name, name_key(name)
            is_taken = self._accounts.is_taken(name) or key in self._vacated_names
            if is_taken and key != name_key(previous):
                return "That name is taken."
            self._accounts.rename(account, name)
            # Nobody may take the old name yet, because the team gets it back if the disk refuses.
            self._vacated_names.add(name_key(previous))
            try:
                if await self.save(account):
                    return RENAMED
                self._accounts.rename(account, previous)
                await self.save(account)
                return "The server could not save the name."
            finally:
                self._vacated_names.discard(name_key(previous))

    async def save(self, account: Account) -> bool:
        """Store an account, unless it was removed. Say whether that reached the disk."""
        is_known = self._accounts.by_id.get(account.id) is account
        return is_known and await self._store.is_stored(self._store.save_players([account]))
