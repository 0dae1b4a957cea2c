"""Work out what would change if a roster replaced the stored one. Nothing here changes anything."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import StrEnum
from hashlib import sha256
from itertools import count
from math import inf

from kuhnbot.server.teams.accounts import Account, Accounts
from kuhnbot.server.teams.names import name_key
from kuhnbot.server.teams.roster import Roster
from kuhnbot.server.teams.students import (
    NO_TEAM,
    Cells,
    ClassList,
    Groups,
    Identity,
    described,
    identity_of,
    team_ids_by_student,
    titles_of,
)
from kuhnbot.support.errors import InputError, quoted


class Difference(StrEnum):
    """Each value is a heading on the page that the teacher confirms."""

    LISTED_TWICE = "Listed twice. The first row counts"
    GONE = "Students who are gone"
    LEFT_EMPTY = "Teams that are left empty. They keep their results, and enter no more contests"
    MOVED = "Students who move"
    RENAMED = "Renamed teams. They keep their tokens and results"
    CORRECTED = "Students whose other cells change"
    TEAM_IS_BACK = "Teams that are back, with their old tokens"
    STUDENT_IS_BACK = "Students who are back"
    NEW_TEAM = "New teams"
    NEW_STUDENT = "New students"


class Differences:
    """The differences between a `roster` and what is stored.

    A student is known by the column `key`, or with None, by all of their cells but the team.
    """

    def __init__(
        self,
        roster: Roster,
        key: str | None,
        accounts: Accounts,
        stored: ClassList,
        groups_of_contests: Sequence[Groups],
    ) -> None:
        self.roster, self._stored = roster, stored
        self.found: dict[Difference, list[str]] = {kind: [] for kind in Difference}
        self.students: dict[int, Cells] = {}
        """The cells of the roster's students, by their ids."""
        self.members: dict[str | None, list[int]] = {name: [] for name in (*roster.teams, None)}
        self.merged: dict[int, int] = {}
        """Stored students who turn out to be one person, each with the id that stays."""
        self.in_two_teams: list[str] = []
        self._find_students(key, [stored.groups, *groups_of_contests])
        self.accounts = self._find_teams(accounts)
        """The account of each of the roster's teams, or None for a new team."""
        kept = set(self.accounts.values())
        self.left_empty = [team for team in accounts.on_roster if team not in kept]
        self._describe(accounts)

    @property
    def fingerprint(self) -> str:
        """This changes whenever something else would be stored."""
        teams = {name: account and account.id for name, account in self.accounts.items()}
        return sha256(ascii((self.found, self.students, self.members, teams)).encode()).hexdigest()

    @property
    def only_splits_rows(self) -> bool:
        """True if those who are gone are whole teams, which version 1 kept as one row each."""

        def parts(rows: Iterable[Cells]) -> set[str]:
            return {
                part for row in rows for _, cell in identity_of(row) for part in cell.split(", ")
            }

        return parts(self._gone) <= parts(self.students.values())

    def with_merged_students(self, groups: Groups) -> Groups:
        return {team: [self.merged.get(id, id) for id in ids] for team, ids in groups.items()}

    def _find_students(self, key: str | None, all_groups: Sequence[Groups]) -> None:
        stored = self._stored.students
        stored_key, namesakes = key and self._stored_title_for(key), defaultdict(list)
        for id, cells in stored.items():
            namesakes[_known_as(cells, stored_key)].append(id)
        rosters = [team_ids_by_student(groups) for groups in all_groups]
        new_ids = count(max(stored, default=0) + 1)
        firsts: dict[object, tuple[int, str | None]] = {}
        for number, team, cells in self.roster.rows:
            if not identity_of(cells):
                continue  # The row lists a team, and no student.
            if not (known_as := _known_as(cells, key)):
                source = self.roster.sheet.source
                raise InputError(f"{source}, row {number}: there is nothing under {quoted(key)}.")
            first_number, first_team = firsts.setdefault(known_as, (number, team))
            if first_number != number:
                places = f"row {first_number} ({_in(first_team)}) and row {number} ({_in(team)})"
                self.found[Difference.LISTED_TWICE].append(f"{described(cells)}: {places}")
                if team != first_team:
                    self.in_two_teams.append(places)
                continue
            ids = sorted(namesakes[known_as], key=lambda id: id not in rosters[0])
            if len(ids) > 1 and any(len(roster.keys() & ids) > 1 for roster in rosters):
                # They were once listed side by side, so this column does not tell them apart.
                ids = [id for id in ids if identity_of(stored[id]) == identity_of(cells)][:1]
            id = ids[0] if ids else next(new_ids)
            self.merged |= dict.fromkeys(ids[1:], id)
            self.students[id] = cells
            self.members[team].append(id)

    def _stored_title_for(self, key: str) -> str:
        """Another export may call the column something else, so its cells are compared."""
        rows = self._stored.students.values()
        wanted = {_known_as(row.cells, key) for row in self.roster.rows} - {""}

        def shared_cells(title: str) -> int:
            return len(wanted.intersection(_known_as(cells, title) for cells in rows))

        titles = titles_of(rows)
        return key if key in titles else max(titles, key=shared_cells, default=key)

    def _find_teams(self, accounts: Accounts) -> dict[str, Account | None]:
        """A team is known by its students, and otherwise by its name."""
        groups = self.with_merged_students(self._stored.groups)
        by_students = {frozenset(groups.get(t.id, ())): t for t in accounts.on_roster}
        by_students.pop(frozenset(), None)
        found = {name: by_students.get(frozenset(self.members[name])) for name in self.roster.teams}
        taken = set(found.values())
        # Among namesakes, the one that was on the roster most lately comes last, and so it counts.
        others = sorted(
            (team for team in reversed(accounts.teams) if team not in taken),
            key=lambda team: (team.left_empty_at or inf) if team.roster_name else 0,
        )
        by_name = {name_key(team.roster_name or team.name): team for team in others}
        for name, account in found.items():
            key = name_key(name)
            # Stored teams may have kept the quotation marks of a CSV cell that follows a space.
            found[name] = team = account or by_name.get(key) or by_name.get(f'"{key}"')
            if accounts.is_kept_for_bots(name) and not (team and team.roster_name == name):
                raise InputError(f"{self.roster.sheet.source}: {quoted(name)} is a bot's name.")
        return found

    def _describe(self, accounts: Accounts) -> None:
        found, stored = self.found, self._stored.students
        before = team_ids_by_student(self.with_merged_students(self._stored.groups))
        names = {NO_TEAM: None} | {team.id: team.roster_name for team in accounts.teams}
        for name, account in self.accounts.items():
            if account is None or account.roster_name is None:
                found[Difference.NEW_TEAM].append(name)
            elif account.left_empty_at:
                found[Difference.TEAM_IS_BACK].append(name)
            elif account.roster_name != name:
                found[Difference.RENAMED].append(f"{account.roster_name} → {name}")
        found[Difference.LEFT_EMPTY] = [str(team.roster_name) for team in self.left_empty]
        for team, ids in self.members.items():
            account = self.accounts[team] if team else None
            team_id = account and account.id if team else NO_TEAM
            for id in ids:
                student = described(self.students[id])
                if id not in before:
                    kind = Difference.STUDENT_IS_BACK if id in stored else Difference.NEW_STUDENT
                    found[kind].append(f"{student}: {_in(team)}")
                elif before[id] != team_id:
                    move = f"{_in(names[before[id]])} → {_in(team)}"
                    found[Difference.MOVED].append(f"{student}: {move}")
                if id in stored and described(stored[id]) != student:
                    found[Difference.CORRECTED].append(f"{described(stored[id])} → {student}")
        self._gone = [stored[id] for id in before if id not in self.students]
        found[Difference.GONE] = [
            f"{described(stored[id])}: {_in(names[team_id])}"
            for id, team_id in before.items()
            if id not in self.students
        ]


def _known_as(cells: Cells, key: str | None) -> Identity | str:
    if key is None:
        return identity_of(cells)
    cell = cells.get(key)
    return "" if cell is None else name_key(str(cell))


def _in(team: str | None) -> str:
    return team or "no team"
