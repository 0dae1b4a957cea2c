"""This module enrols the roster, changes accounts, and keeps every file of them up to date."""

import asyncio
from collections import defaultdict

from kuhnbot.protocol.wire import RENAMED
from kuhnbot.server.events import Emit
from kuhnbot.server.settings import ServerSettings
from kuhnbot.server.storage.store import Store
from kuhnbot.server.teams.accounts import Account, Accounts
from kuhnbot.server.teams.enrolment import Enrolment, enrol
from kuhnbot.server.teams.names import name_key, why_not_allowed
from kuhnbot.server.teams.roster import Roster
from kuhnbot.server.teams.sheet import first_few
from kuhnbot.server.teams.token_list import TokenList
from kuhnbot.support.errors import KuhnbotError, quoted

_SECONDS_BETWEEN_TRIES = 1.0


class Registrar:
    """The registrar saves each change to an account.

    It is made before the event loop starts, and after that it is used only on that loop.
    """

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
        self._vacated_names: set[str] = set()
        self._writing_tokens_file = asyncio.Lock()
        self._next_write: asyncio.Task[bool] | None = None
        self._has_tokens_file_failed = False
        self._writing_token_list = asyncio.Lock()
        self._enrolments: list[Enrolment] = []
        self.roster = roster
        self.token_list: TokenList | None = None
        self.token_list_problem: str | None = None
        """This says why the list of tokens is out of date, for as long as it is."""
        accounts.bot_kinds.add(name_key(settings.bot))
        if store.path:
            path = store.path.with_name(f"{store.path.stem}-tokens.csv")
            self.token_list = TokenList(path, accounts)
        if roster:
            self._enrol(roster)
        store.save_players(accounts.by_id.values())
        store.database.flush()  # No token is handed out before it is safe on the disk.
        if roster:
            accounts.save_tokens()
        self._write_token_list()
        if roster:
            self._warn_of_members_who_left()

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
        """Save to the database and the tokens file. Say whether the change outlasts a restart."""
        if not await self._store.is_stored(self._store.save_players([account])):
            return False
        if not self._accounts.path:
            return True
        if self._next_write is None:
            self._next_write = asyncio.create_task(self._write_tokens_file_soon())
        return await asyncio.shield(self._next_write)

    async def update_token_list(self) -> str | None:
        """Bring the list of tokens up to date. If that fails, return what to tell the teacher."""
        async with self._writing_token_list:
            await asyncio.to_thread(self._write_token_list)
            return self.token_list_problem

    async def keep_token_list_up_to_date(self) -> None:
        """Try again whenever the list of tokens is out of date, until the server stops."""
        while self.token_list:
            await asyncio.sleep(_SECONDS_BETWEEN_TRIES)
            if self.token_list_problem:
                await self.update_token_list()

    def _enrol(self, roster: Roster) -> None:
        if self.token_list:
            self.token_list.check_nothing_is_in_the_way()
        self._enrolments = enrol(roster, self._accounts, self._emit)
        for warning in roster.sheet.warnings:
            self._emit(warning)

    def _warn_of_members_who_left(self) -> None:
        """kuhnbot removes no row from the list of tokens, so the teacher has to."""
        if self.token_list and (names := self.token_list.teams_with_extra_rows(self._enrolments)):
            self._emit(
                f"{self.token_list.path} has more rows than the roster for "
                f"{first_few([quoted(name) for name in names])}. If a member has left, remove "
                "that row, and give the team a new token."
            )

    async def _write_tokens_file_soon(self) -> bool:
        """One write serves all the changes that come before it starts."""
        async with self._writing_tokens_file:
            await asyncio.sleep(self._limits.seconds_between_renames)
            self._next_write = None
            try:
                await asyncio.to_thread(self._accounts.save_tokens)
            except KuhnbotError as error:
                if not self._has_tokens_file_failed:
                    self._emit(str(error))
                self._has_tokens_file_failed = True
                return False
            self._has_tokens_file_failed = False
            return True

    def _write_token_list(self) -> None:
        """Try once, and report when the list falls behind and when it has caught up."""
        if self.token_list is None:
            return
        path, earlier_problem = self.token_list.path, self.token_list_problem
        try:
            self.token_list.update(self.roster, self._enrolments)
        except KuhnbotError as error:
            self.token_list_problem = (
                f"{error} So the list of tokens is out of date. kuhnbot updates it as soon as it "
                "can. If Excel has it open, close it there."
            )
            if self.token_list_problem != earlier_problem:
                self._emit(self.token_list_problem)
        else:
            self.token_list_problem = None
            if earlier_problem:
                self._emit(f"{path} is up to date again.")
