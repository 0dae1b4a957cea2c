"""Add, change and remove teams, and store each change."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Collection
from hashlib import sha256
from itertools import count
from pathlib import Path
from time import time

from kuhnbot.protocol.wire import RENAMED
from kuhnbot.server.events import Emit
from kuhnbot.server.settings import ServerSettings
from kuhnbot.server.storage.store import Store
from kuhnbot.server.teams.accounts import Account, Accounts
from kuhnbot.server.teams.differences import Difference, Differences
from kuhnbot.server.teams.names import name_key, why_not_allowed
from kuhnbot.server.teams.roster import Roster
from kuhnbot.server.teams.students import NO_TEAM
from kuhnbot.server.teams.token_list import token_list, write_new_list
from kuhnbot.server.teams.tokens_file import ListedPlayer
from kuhnbot.support.errors import InputError, quoted, shortened

_FILE_READ, _EDITED_SINCE = "roster file that was read", "roster edited on the pages"
_ADDITIONS = (Difference.NEW_STUDENT, Difference.NEW_TEAM, Difference.LISTED_TWICE)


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
            team.notes = team.notes or notes
            self._store.save_players([team])
            self._store.save_note(mark, "")

    def compare(self, roster: Roster, key: str | None) -> Differences:
        """Find what the roster would change. Any thread may ask this."""
        of_contests = [c.groups for c in list(self._store.contests.values()) if c.groups]
        return Differences(roster, key, self._accounts, self._store.class_list, of_contests)

    def import_file(self, roster: Roster) -> None:
        """Import the file of --roster. Nobody can confirm it, so it may lose and undo nothing."""
        source, notes = roster.sheet.source, self._store.notes
        file = sha256(ascii(roster.rows).encode()).hexdigest()
        if notes.get(_FILE_READ) == file:
            if notes.get(_EDITED_SINCE):
                self._emit(f"{source} has not changed, so your changes on the pages stay.")
            return
        differences = self.compare(roster, None)
        problems = [f"lists a student in {places}" for places in differences.in_two_teams]
        for kind in filter(differences.found.get, self._refused_in_a_file(differences)):
            example = quoted(shortened(differences.found[kind][0]))
            problems.append(f"would change the stored roster. {kind.partition('.')[0]}: {example}")
        if problems:
            raise InputError(
                f"{source} {problems[0]}. Leave out --roster, add --web 8000, and upload it on the "
                "teacher's pages, which show all the differences first."
            )
        self._replace(differences, (), {_FILE_READ: file, _EDITED_SINCE: ""})

    def _refused_in_a_file(self, differences: Differences) -> list[Difference]:
        """List the kinds of difference that could lose a student, or undo the teacher's work."""
        if self._store.notes.get(_EDITED_SINCE):
            return [kind for kind in Difference if kind not in _ADDITIONS]
        # An older kuhnbot did not note its uploads, so a move may undo one.
        is_from_an_older_release = _FILE_READ not in self._store.notes
        refused = [Difference.MOVED] if is_from_an_older_release else []
        if not (is_from_an_older_release and differences.only_splits_rows):
            refused.append(Difference.GONE)
        if not differences.students:  # On a roster of teams alone, a team is all that can be lost.
            refused.append(Difference.LEFT_EMPTY)
        return refused

    def import_upload(self, differences: Differences, finished_too: Collection[str]) -> None:
        """Store a roster that the teacher has confirmed, also for these finished contests."""
        self._replace(differences, finished_too, {_EDITED_SINCE: "yes"})

    def add(self, name: str) -> Account:
        team, class_list = self._accounts.add(name), self._store.class_list
        team.roster_name, class_list.groups = name, class_list.groups | {team.id: []}
        self._store.save_class([team], {_EDITED_SINCE: "yes"})
        return team

    def remove(self, team: Account) -> None:
        self._accounts.remove(team)
        self._store.remove_player(team, {_EDITED_SINCE: "yes"} if team.is_on_roster else {})

    def _replace(
        self, differences: Differences, finished_too: Collection[str], notes: dict[str, str]
    ) -> None:
        for team in differences.left_empty:
            team.left_empty_at = time()
        groups = {NO_TEAM: differences.members[None]}
        for name, team in self._enrol(differences.accounts).items():
            groups[team.id] = differences.members[name]
        class_list = self._store.class_list
        class_list.students = class_list.students | differences.students
        class_list.groups = groups
        for contest in self._store.contests.values():
            if not contest.is_over:
                contest.groups = None
            elif contest.id in finished_too:
                contest.groups = groups
            elif contest.groups:
                contest.groups = differences.with_merged_students(contest.groups)
        students = class_list.students.items()
        class_list.students = {id: cells for id, cells in students if id not in differences.merged}
        self._store.save_class(self._accounts.teams, notes)

    def _enrol(self, found: dict[str, Account | None]) -> dict[str, Account]:
        """Give each listed team its name from the roster, unless it has chosen one of its own."""
        accounts = self._accounts
        teams = {name: team or accounts.add(name) for name, team in found.items()}
        named = {name_key(name): team for name, team in teams.items() if not _chose_a_name(team)}
        for name, team in teams.items():
            if name_key(name) in named:
                accounts.rename(team, name)
            team.roster_name, team.left_empty_at = name, None
        for team in accounts.teams:
            if named.get(name_key(team.name), team) is not team:
                earlier, base = team.name, team.roster_name or team.name
                names = (f"{base[:100]} {number}" if number > 1 else base for number in count(1))
                accounts.rename(team, next(n for n in names if not accounts.is_taken(n)))
                if team.is_on_roster:
                    self._emit(
                        f"{quoted(team.name)} had renamed itself {quoted(earlier)}, "
                        "which is on the roster now."
                    )
        return teams

    def export_tokens(self, database: Path, delimiter: str) -> Path:
        """Return the current list of tokens. It is a new file if the teams have changed."""
        teams, notes = self._accounts.on_roster, self._store.notes
        fingerprint = sha256(token_list(teams, self._store.class_list)).hexdigest()
        earlier = database.with_name(notes.get("token list", f"{database.stem}-tokens.csv"))
        content = token_list(teams, self._store.class_list, delimiter)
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
            is_taken = is_taken or self._accounts.could_pass_for_another(account, name)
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


def _chose_a_name(team: Account) -> bool:
    """A number after the roster's name was added here, while another team had that name."""
    roster_name = re.escape(team.roster_name or team.name)
    return not re.fullmatch(rf"{roster_name}( \d+)?", team.name)
