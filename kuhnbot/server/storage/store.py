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
from kuhnbot.server.teams.accounts import Account, Member
from kuhnbot.server.teams.workbook import MOST_ROWS
from kuhnbot.support.errors import InputError, quoted
from kuhnbot.support.json_values import JsonValue, parse_json

_LONGEST_BACKLOG_WITH_HANDS = 2000
_SECONDS_FOR_THE_DISK = 3.0
_MATCHES_IN_ONE_READ = 100  # The writer waits while we read, so each read is kept short.

_TEXT, _WHOLE = (str,), (int,)
_TEXT_OR_NULL, _WHOLE_OR_NULL, _IMAGE = (str, NoneType), (int, NoneType), (bytes, NoneType)
# SQLite lets any column hold any type, and people edit their databases.
_TYPES: dict[str, Sequence[tuple[type, ...]]] = {
    "players": (_WHOLE, _TEXT_OR_NULL, _TEXT, _WHOLE, _TEXT, _TEXT_OR_NULL, _TEXT),
    "contests": (
        *[_TEXT] * 3,
        *(_WHOLE_OR_NULL, _WHOLE, (float, NoneType), _WHOLE_OR_NULL, _TEXT),
        *(_WHOLE_OR_NULL, _WHOLE, _WHOLE_OR_NULL, *[_TEXT] * 4),
    ),
    "notes": (_TEXT, _TEXT),
    "matches": (_WHOLE, _TEXT, _TEXT_OR_NULL, *[_WHOLE] * 6, _TEXT_OR_NULL, _TEXT, _WHOLE),
    "hands": (*[_WHOLE] * 4, _TEXT, _TEXT, _IMAGE, _IMAGE),
}
_CHANGING_COLUMNS = (
    "state wait entrants added_seats matches_when_reopened disabled_at_end withdrawn "
    "withdrawn_at_end members"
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
        with self.database.opening():
            self._load()
            self.notes: dict[str, str] = dict(self._rows("notes"))

    def close(self) -> None:
        if lost := self.database.close():
            self._emit(LostResults(lost, self.database.name))

    async def is_stored(self, write: Future[bool]) -> bool:
        """Wait for a write to reach the disk, but never for long."""
        await asyncio.wait([asyncio.wrap_future(write)], timeout=_SECONDS_FOR_THE_DISK)
        was_slow, self._is_disk_slow = self._is_disk_slow, not write.done()
        if self._is_disk_slow and not was_slow:
            self._emit(f"Writing to {self.database.name} hangs. Playing on.")
        return write.done() and write.result()

    def save_players(self, accounts: Iterable[Account]) -> Future[bool]:
        self.edits += 1
        rows = []
        for account in accounts:
            self.players[account.id] = account
            basics = account.id, account.token, account.name, account.is_disabled
            members = json.dumps(account.members)
            rows.append((*basics, " ".join(account.old_tokens), account.roster_name, members))
        return self.database.write(_insert("players", rows, "OR REPLACE"))

    def remove_player(self, team: Account) -> Future[bool]:
        """Remove a team that has no match, from the players and from every contest."""
        del self.players[team.id]
        statements = [("DELETE FROM players WHERE id = ?", [(team.id,)])]
        for contest in self.contests.values():
            contest.members.pop(team.id, None)
            contest.entrants = [other for other in contest.entrants if other is not team]
            for teams in (contest.disabled_at_end, contest.withdrawn, contest.withdrawn_at_end):
                teams.discard(team)
        self.edits += 1
        return self.database.write(*statements, *map(_saving, self.contests.values()))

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
        has_use_for_hands = self._replays != 0 or match.contest
        if has_use_for_hands and self.database.backlog < _LONGEST_BACKLOG_WITH_HANDS:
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
        for id, token, name, is_disabled, old, roster_name, text in self._rows("players"):
            if not 0 < id < 2**32 or token == "":
                raise self.damaged(f"player {id} makes no sense")
            members = _members(parse_json(text, f"{self.database.name}, player {id}"))
            self.players[id] = Account(
                id, token, name, bool(is_disabled), tuple(old.split()), roster_name, members
            )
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
        source, most = f"{self.database.name}, contest {quoted(title)}", ServerLimits.contest_seats
        *sets_of_teams, members = (parse_json(text, source) for text in texts)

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
            and isinstance(members.value, dict)
            and all(map(str.isdecimal, members.value))
        ):
            raise self.damaged(f"contest {quoted(title)} makes no sense")
        plan = ContestPlan(seats, Deck.of(cards), wait, matches)
        contest = Contest(
            id, title, plan, ContestState(state), draw, opened, added_seats, when_reopened
        )
        contest.disabled_at_end, contest.withdrawn, contest.withdrawn_at_end = (
            set(teams_in(ids)) for ids in sets_of_teams
        )
        contest.members = {int(team): _members(members[team]) for team in members.value}
        return contest

    def _count(self, contest: str | None, winner: int, loser: int, *counts: int) -> None:
        pair = self.players[winner], self.players[loser]
        if pair[0].token and pair[1].token:
            self.scoreboards[None].add(*pair, *counts)
        if contest:
            self.scoreboards[contest].add(*pair, *counts)


def _members(rows: JsonValue) -> list[Member]:
    members = rows.items(MOST_ROWS)
    if not all(isinstance(member.value, dict) for member in members):
        raise rows.must_be("a list of objects")
    return [{title: member[title].text() for title in member.value} for member in members]


def _saving(contest: Contest) -> Statement:
    plan = contest.plan
    sets_of_teams = contest.disabled_at_end, contest.withdrawn, contest.withdrawn_at_end
    row = (
        *(contest.id, contest.title, contest.state),
        *(plan.players, len(plan.deck), plan.wait, plan.matches),
        json.dumps([team.id for team in contest.entrants]),
        *(contest.opened, contest.added_seats, contest.matches_when_reopened),
        *(json.dumps(sorted(team.id for team in teams)) for teams in sets_of_teams),
        json.dumps(contest.members),
    )
    sql, rows = _insert("contests", [row])
    # Replacing the row would move it to the end of the list.
    changes = ", ".join(f"{column} = excluded.{column}" for column in _CHANGING_COLUMNS.split())
    return f"{sql} ON CONFLICT (id) DO UPDATE SET {changes}", rows


def _insert(table: str, rows: Sequence[Sequence[object]], manner: str = "") -> Statement:
    return f"INSERT {manner} INTO {table} VALUES ({', '.join('?' * len(_TYPES[table]))})", rows
