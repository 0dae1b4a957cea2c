"""Change an account while the server runs, and keep every file that holds it up to date."""

import asyncio
from collections import defaultdict

from kuhnbot.protocol.wire import RENAMED
from kuhnbot.server.events import Emit
from kuhnbot.server.settings import ServerSettings
from kuhnbot.server.storage.store import Store
from kuhnbot.server.teams.accounts import Account, Accounts
from kuhnbot.server.teams.names import name_key
from kuhnbot.server.teams.roster import Roster
from kuhnbot.server.teams.token_list import TokenList
from kuhnbot.support.errors import KuhnbotError


class Registrar:
    """Made before the event loop starts, and then used only on it."""

    def __init__(
        self,
        settings: ServerSettings,
        accounts: Accounts,
        store: Store,
        roster: Roster | None,
        emit: Emit,
    ) -> None:
        self._accounts, self._store, self._emit = accounts, store, emit
        self._limits = settings.limits
        self._renaming: dict[Account, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._vacated: set[str] = set()
        self._writing = asyncio.Lock()
        self._next_write: asyncio.Task[bool] | None = None
        self._has_failed = False
        self.token_list: TokenList | None = None
        accounts.bot_kinds.add(name_key(settings.bot))
        if roster and store.path:
            self.token_list = TokenList(
                store.path.with_name(f"{store.path.stem}-tokens.csv"), roster
            )
            self._enrolled = roster.enrol(accounts, emit)
        self._handed_out: list[str | None] = []
        store.save_players(accounts.by_id.values())
        store.database.flush()
        if roster:
            self._write_files()

    async def rename(self, account: Account, name: str) -> str:
        """The answer for the player."""
        if len(name) > self._limits.name_length:
            return f"A name can have at most {self._limits.name_length} characters."
        async with self._renaming[account]:
            await asyncio.sleep(self._limits.seconds_between_renames)
            previous, key = account.name, name_key(name)
            if key != name_key(previous) and (
                self._accounts.is_taken(name) or key in self._vacated
            ):
                return "That name is taken."
            self._accounts.rename(account, name)
            self._vacated.add(name_key(previous))  # It gets this back if the disk refuses.
            try:
                if await self.save(account):
                    return RENAMED
                self._accounts.rename(account, previous)
                await self.save(account)
                return "The server could not save the name."
            finally:
                self._vacated.discard(name_key(previous))

    async def save(self, account: Account) -> bool:
        """The result is whether the change will outlast a restart."""
        if not await self._store.is_stored(self._store.save_players([account])):
            return False
        if not (self._accounts.path or self.token_list):
            return True
        self._next_write = self._next_write or asyncio.create_task(self._write_soon())
        return await asyncio.shield(self._next_write)

    async def _write_soon(self) -> bool:
        """One write serves all the changes that come before it starts."""
        async with self._writing:
            await asyncio.sleep(self._limits.seconds_between_renames)
            self._next_write, has_failed, self._has_failed = None, self._has_failed, False
            try:
                await asyncio.to_thread(self._write_files)
            except KuhnbotError as error:
                self._has_failed = True
                if not has_failed:
                    self._emit(str(error))
            return not self._has_failed

    def _write_files(self) -> None:
        self._accounts.save_tokens()
        if self.token_list and (tokens := [t.token for t in self._enrolled]) != self._handed_out:
            self.token_list.write(self._enrolled)
            self._handed_out = tokens
