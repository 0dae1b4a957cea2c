"""Players, contests, matches and hands, in and out of the database."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from pathlib import Path
from types import NoneType
from typing import Any

from kuhnbot.game import Deck
from kuhnbot.server.events import Emit, LostResults
from kuhnbot.server.results import Contest, ContestState, Forfeit, HandRow, MatchRow
from kuhnbot.server.settings import ContestPlan, ServerLimits
from kuhnbot.server.storage.database import Database, Statement
from kuhnbot.server.storage.scoreboard import Scoreboard
from kuhnbot.server.teams.accounts import Account
from kuhnbot.server.teams.students import NO_TEAM, ClassList, Groups
from kuhnbot.support.errors import InputError, quoted
from kuhnbot.support.json_values import JsonValue, parse_json

_SECONDS_FOR_THE_DISK, _SECONDS_BETWEEN_QUESTIONS = 3.0, 0.2
_MOST_IN_A_TEAM = 100_000
_MATCHES_IN_ONE_READ = 100  # The writer waits while we read, so each read is kept short.

_TEXT, _WHOLE, _REAL_OR_NULL = (str,), (int,), (float, NoneType)
_TEXT_OR_NULL, _WHOLE_OR_NULL, _IMAGE = (str, NoneType), (int, NoneType), (bytes, NoneType)
# SQLite lets any column hold any type, and people edit their databases.
_TYPES: dict[str, Sequence[tuple[type, ...]]] = {
    "players": (_WHOLE, _TEXT_OR_NULL, _TEXT, _WHOLE, _TEXT, _TEXT_OR_NULL, _TEXT, _REAL_OR_NULL),
    "students": (_WHOLE, _TEXT),
    "contests": (
        *[_TEXT] * 3,
        *(_WHOLE_OR_NULL, _WHOLE, _REAL_OR_NULL, _WHOLE_OR_NULL, _TEXT),
        *(_WHOLE_OR_NULL, _WHOLE, _WHOLE_OR_NULL, *[_TEXT] * 5),
    ),
    "notes": (_TEXT, _TEXT),
    "matches": (_WHOLE, _TEXT, _TEXT_OR_NULL, *[_WHOLE] * 6, _TEXT_OR_NULL, _TEXT, _WHOLE),
    "hands": (*[_WHOLE] * 4, _TEXT, _TEXT, _IMAGE, _IMAGE),
}
_CHANGING_COLUMNS = (
    "state wait entrants added_seats matches_when_reopened disabled_at_end withdrawn "
    "withdrawn_at_end groups withdrawn_while_disabled"
)

# A contest's hands stay without their images, because a league's skills are computed from them.
_DROP_A_REPLAY = (
    "DELETE FROM matches WHERE id = ? AND contest IS NULL",
    "DELETE FROM hands WHERE match = ?1 AND NOT EXISTS (SELECT * FROM matches WHERE id = ?1)",
    "UPDATE hands SET first_image = NULL, second_image = NULL WHERE match = ?",
)


class Store:
    """The store saves and finds players, contests and matches.

    With no `path` it is in memory, and only the latest `replays` matches keep their images. Only
    the event loop writes, and a write returns at once. Any thread may read, and a read may wait.
    """

    def __init__(self, path: Path | None, emit: Emit, replays: int = 0) -> None:
        self.database, self.path = Database(path, emit), path
        self._emit, self._is_disk_slow = emit, False
        self._replays = None if path else replays
        self.players: dict[int, Account] = {}
        self.contests: dict[str, Contest] = {}
        self.scoreboards: dict[str | None, Scoreboard] = {None: Scoreboard()}
        """Each contest's id has one. The one under None counts all matches between teams."""
        self.knock_out_matches: dict[str, list[MatchRow]] = defaultdict(list)
        self.edits = 0
        """How often a player or a contest has been saved."""
        self.banks: dict[str | None, int] = {}
        """The starting bank of each contest that has a match."""
        self.last_match_id = 0
        self.class_list = ClassList()
        with self.database.opening():
            self.notes: dict[str, str] = dict(self._rows("notes"))
            self._load()

    def close(self) -> None:
        if lost := self.database.close():
            self._emit(LostResults(lost, self.database.name))

    async def is_stored(self, write: Future[bool]) -> bool:
        """Wait for a write to reach the disk, but never for long."""
        await asyncio.wait([asyncio.wrap_future(write)], timeout=_SECONDS_FOR_THE_DISK)
        was_slow, self._is_disk_slow = self._is_disk_slow, not write.done()
        if self._is_disk_slow and not was_slow:
            self._emit(f"Writing to {self.database.name} hangs. Play waits for it.")
        return write.done() and write.result()

    @property
    def is_behind(self) -> bool:
        """True while the disk refuses a write, or hangs."""
        return self.database.is_failing or self._is_disk_slow

    async def catch_up(self) -> None:
        """Wait, however long it takes, until no write is waiting for the disk."""
        while not await self.is_stored(self.database.write()):
            await asyncio.sleep(_SECONDS_BETWEEN_QUESTIONS)

    def save_players(self, accounts: Iterable[Account]) -> Future[bool]:
        return self.database.write(self._saving_players(accounts))

    def save_class(
        self, teams: Iterable[Account], notes: dict[str, str], removed: Iterable[int] = ()
    ) -> None:
        """Store these teams and notes, the students and all groups, as one change."""
        notes = notes | {"groups": json.dumps(self.class_list.groups)}
        self.notes |= notes
        students = [(id, json.dumps(cells)) for id, cells in self.class_list.students.items()]
        self.database.write(
            self._saving_players(teams),
            ("DELETE FROM players WHERE id = ?", [(id,) for id in removed]),
            ("DELETE FROM students", [()]),
            _insert("students", students),
            _insert("notes", list(notes.items()), "OR REPLACE"),
            *map(_saving, self.contests.values()),
        )

    def remove_player(self, team: Account, notes: dict[str, str]) -> None:
        """Remove a team that has no match. Its students stay, with no team."""

        def without_it(groups: Groups) -> Groups:
            others = {id: students for id, students in groups.items() if id != team.id}
            return others | {NO_TEAM: groups.get(NO_TEAM, []) + groups.get(team.id, [])}

        del self.players[team.id]
        self.class_list.groups = without_it(self.class_list.groups)
        for contest in self.contests.values():
            contest.groups = contest.groups and without_it(contest.groups)
            contest.entrants = [other for other in contest.entrants if other is not team]
            for teams in contest.sets_of_teams:
                teams.discard(team)
        self.save_class([], notes, removed=[team.id])

    def groups_in(self, contest: Contest | None) -> Groups:
        if contest is None or contest.groups is None:
            return self.class_list.groups
        return contest.groups

    def save_note(self, name: str, text: str) -> None:
        self.notes[name] = text
        self.database.write(_insert("notes", [(name, text)], "OR REPLACE"))

    def save_contest(self, contest: Contest) -> Future[bool]:
        self.scoreboards.setdefault(contest.id, Scoreboard())
        self.contests[contest.id] = contest
        self.edits += 1
        return self.database.write(_saving(contest))

    def add_match(self, match: MatchRow, hands: Iterable[HandRow]) -> Future[bool]:
        """Store a match under the next id. The future tells whether it reached the disk."""
        self.last_match_id += 1
        match = match._replace(id=self.last_match_id)
        if match.contest:
            self.banks[match.contest] = match.bank
            if not self.contests[match.contest].is_league:
                self.knock_out_matches[match.contest].append(match)
        statements = [_insert("matches", [match])]
        if self._replays != 0 or match.contest:
            statements.append(_insert("hands", [(match.id, *hand) for hand in hands]))
        if self._replays is not None:
            statements += [(sql, [(match.id - self._replays,)]) for sql in _DROP_A_REPLAY]
        stored = self.database.write(*statements, is_a_match=True)
        # It is counted last, so that another thread that sees the count can wait for the write.
        self._count(match.contest, match.winner, match.loser, 1, bool(match.forfeit))
        return stored

    def match(self, id: int) -> MatchRow | None:
        return next(iter(self._matches("WHERE id = ?", id)), None)

    def hands(self, match: int, most: int = -1, skipped: int = 0) -> list[HandRow]:
        clauses = "WHERE match = ? ORDER BY number LIMIT ? OFFSET ?"
        return [HandRow(*row[1:]) for row in self._rows("hands", clauses, match, most, skipped)]

    def winners_banks(self, match: MatchRow) -> dict[int, int]:
        """The winner's bank before each hand that was kept, by the hand's number."""
        bank = "CASE opener WHEN ? THEN opener_bank ELSE ? - opener_bank END"
        query = f"SELECT number, {bank} FROM hands WHERE match = ? ORDER BY number"
        return dict(self.database.read(query, match.winner, 2 * match.bank, match.id))

    def latest(self, most: int, before: int, contest: Contest | None = None) -> list[MatchRow]:
        """The last matches with an id below `before`, newest first."""
        where, values = ("AND contest = ?", [contest.id]) if contest else ("", [])
        return self._matches(
            f"WHERE id < ? {where} ORDER BY id DESC LIMIT ?", before, *values, most
        )

    def latest_of(self, player: Account, most: int, before: int) -> list[MatchRow]:
        # Merged like this, the two indexes give the newest without sorting the rest.
        return self._matches(
            "WHERE winner = ?1 AND id < ?2 UNION ALL SELECT * FROM matches"
            " WHERE loser = ?1 AND id < ?2 ORDER BY id DESC LIMIT ?3",
            player.id,
            before,
            most,
        )

    def of_contest(self, contest: Contest) -> list[MatchRow]:
        return self._matches("WHERE contest = ? ORDER BY id", contest.id)

    def matches_with_hands(self, contest: Contest) -> list[tuple[int, int, int, str]]:
        """Each match's winner, loser and number of hands, and its hands as one text."""
        query = (
            "SELECT id, winner, loser, hands, (SELECT ifnull(group_concat("
            "opener || ' ' || opener_bank || ' ' || cards || ' ' || moves), '')"
            " FROM hands WHERE match = matches.id)"
            " FROM matches WHERE contest = ? AND id > ? ORDER BY id LIMIT ?"
        )
        self.database.write().result()  # The latest matches may still be in the queue.
        matches, last_id = [], 0
        while rows := self.database.read(query, contest.id, last_id, _MATCHES_IN_ONE_READ):
            matches += [row[1:] for row in rows]
            last_id = rows[-1][0]
        return matches

    def damaged(self, what: str) -> InputError:
        return InputError(f"{self.database.name} is damaged: {what}. Restore it from a copy.")

    def _saving_players(self, accounts: Iterable[Account]) -> Statement:
        self.edits += 1
        rows = []
        for account in accounts:
            self.players[account.id] = account
            tokens, notes = " ".join(account.old_tokens), json.dumps(account.notes)
            basics = account.id, account.token, account.name, account.is_disabled, tokens
            rows.append((*basics, account.roster_name, notes, account.left_empty_at))
        return _insert("players", rows, "OR REPLACE")

    def _matches(self, clauses: str, *values: object) -> list[MatchRow]:
        matches = [MatchRow(*row) for row in self._rows("matches", clauses, *values)]
        for match in matches:
            is_known = match.winner in self.players and match.loser in self.players
            if not is_known or match.forfeit not in (None, *Forfeit):
                raise self.damaged(f"match {match.id} makes no sense")
        return matches

    def _rows(self, table: str, clauses: str = "", *values: object) -> list[Any]:
        rows = self.database.read(f"SELECT * FROM {table} {clauses}", *values)
        types = _TYPES[table]
        for row in rows:
            if len(row) != len(types) or not all(map(isinstance, row, types)):
                raise self.damaged(f"row {quoted(row[0])} of '{table}' has a wrong value")
        return rows

    def _load(self) -> None:
        for id, token, name, is_disabled, old, roster_name, text, emptied in self._rows("players"):
            if not 0 < id < 2**32 or token == "":
                raise self.damaged(f"player {id} makes no sense")
            notes, old_tokens = self._cells(text, f"player {id}"), tuple(old.split())
            self.players[id] = Account(
                id, token, name, bool(is_disabled), old_tokens, roster_name, notes, emptied
            )
        students = {id: self._cells(text, f"student {id}") for id, text in self._rows("students")}
        self.class_list.students = students
        self.class_list.groups = self._groups(self.notes.get("groups", "{}"), "the roster") or {}
        for row in self._rows("contests", "ORDER BY rowid"):
            self.contests[row[0]] = self._contest(*row)
            self.scoreboards[row[0]] = Scoreboard()
        for contest, winner, loser, bank, *counts in self.database.read(
            "SELECT contest, winner, loser, bank, count(*), count(forfeit) FROM matches"
            " NOT INDEXED GROUP BY contest, winner, loser"
        ):
            is_known = winner in self.players and loser in self.players
            if not is_known or winner == loser or contest not in self.scoreboards:
                raise self.damaged("a match names a player or a contest that is not there")
            self._count(contest, winner, loser, *counts)
            self.banks[contest] = bank
        # Hands count too, so that those of a match that was deleted never join a new one.
        last = [*self._rows("hands", "ORDER BY match DESC LIMIT 1"), *self.latest(1, 2**63 - 1)]
        self.last_match_id = max((row[0] for row in last), default=0)
        for contest in self.contests.values():
            if not contest.is_league:
                self.knock_out_matches[contest.id] = self.of_contest(contest)

    def _contest(self, id: str, title: str, state: str, *terms: Any) -> Contest:
        seats, cards, wait, matches, entrants, opened, added_seats, when_reopened, *texts = terms
        groups = self._groups(texts.pop(3), f"contest {quoted(title)}")
        source, most = f"{self.database.name}, contest {quoted(title)}", ServerLimits.contest_seats

        def teams_in(ids: JsonValue) -> list[Account]:
            known = [self.players.get(id.whole(1)) for id in ids.items(most)]
            if None in known or len(set(known)) < len(known):
                raise self.damaged(f"contest {quoted(title)} names a player that is not there")
            return list(filter(None, known))

        draw = teams_in(parse_json(entrants, source))
        if not (
            state in tuple(ContestState)
            and cards in (3, 4)
            and (seats is None or 2 <= seats <= seats + added_seats <= most)
            and (matches is None or matches > 0)
            and (wait is None or 0 < wait <= 10**6)
            and (opened is None or 0 <= opened < 2**34)
            and (matches or len(draw) > 1 or state in (ContestState.OPEN, ContestState.CANCELLED))
        ):
            raise self.damaged(f"contest {quoted(title)} makes no sense")
        plan = ContestPlan(seats, Deck.of(cards), wait, matches)
        contest = Contest(
            id, title, plan, ContestState(state), draw, opened, added_seats, when_reopened
        )
        for teams, text in zip(contest.sets_of_teams, texts, strict=True):
            teams.update(teams_in(parse_json(text, source)))
        contest.groups = groups
        return contest

    def _cells(self, text: str, whose: str) -> dict[str, Any]:
        cells = parse_json(text, f"{self.database.name}, {whose}").value
        if not isinstance(cells, dict) or {list, dict} & set(map(type, cells.values())):
            raise self.damaged(f"{whose} makes no sense")
        return cells

    def _groups(self, text: str, whose: str) -> Groups | None:
        listed = parse_json(text, f"{self.database.name}, {whose}")
        if listed.value is None:
            return None
        teams = {str(id): id for id in (NO_TEAM, *self.players)}
        if isinstance(listed.value, dict) and listed.value.keys() <= teams.keys():
            groups = {
                teams[team]: [id.whole(1) for id in listed[team].items(_MOST_IN_A_TEAM)]
                for team in listed.value
            }
            if all(id in self.class_list.students for ids in groups.values() for id in ids):
                return groups
        raise self.damaged(f"{whose} names a team or a student that is not there")

    def _count(self, contest: str | None, winner: int, loser: int, *counts: int) -> None:
        pair = self.players[winner], self.players[loser]
        if pair[0].token and pair[1].token:
            self.scoreboards[None].add(*pair, *counts)
        if contest:
            self.scoreboards[contest].add(*pair, *counts)


def _saving(contest: Contest) -> Statement:
    plan = contest.plan
    lists = [json.dumps(sorted(team.id for team in teams)) for teams in contest.sets_of_teams]
    row = (
        *(contest.id, contest.title, contest.state),
        *(plan.players, len(plan.deck), plan.wait, plan.matches),
        json.dumps([team.id for team in contest.entrants]),
        *(contest.opened, contest.added_seats, contest.matches_when_reopened),
        *(*lists[:3], json.dumps(contest.groups), lists[3]),
    )
    sql, rows = _insert("contests", [row])
    # Replacing the row would move it to the end of the list.
    changes = ", ".join(f"{column} = excluded.{column}" for column in _CHANGING_COLUMNS.split())
    return f"{sql} ON CONFLICT (id) DO UPDATE SET {changes}", rows


def _insert(table: str, rows: Sequence[Sequence[object]], manner: str = "") -> Statement:
    return f"INSERT {manner} INTO {table} VALUES ({', '.join('?' * len(_TYPES[table]))})", rows
