"""A league: every two teams play a number of matches, whenever both are present and free."""

from itertools import combinations
from typing import Any

from kuhnbot.protocol.wire import Refusal
from kuhnbot.server.contests.organiser import Organiser
from kuhnbot.server.contests.standings import TEACHERS_COLUMNS, as_json
from kuhnbot.server.events import LeagueTable
from kuhnbot.server.play.seats import RefusedError, RemoteSeat
from kuhnbot.server.results import ContestState
from kuhnbot.server.teams.accounts import Account


class LeagueOrganiser(Organiser):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._free: list[RemoteSeat] = []
        self._playing: set[Account] = set()

    @property
    def unplayed(self) -> int:
        pairs, matches = combinations(self.awaited, 2), self.contest.plan.matches or 0
        return sum(max(0, matches - self._standings.played(*pair)) for pair in pairs)

    @property
    def ready(self) -> list[Account]:
        """A team that hung in its last match keeps its stream, but is as good as absent."""
        seats = list(self.present.items())
        return [team for team, seat in seats if not seat.has_stalled]

    @property
    def has_room(self) -> bool:
        return len(self.contest.entrants) < self._capacity

    def start(self) -> None:
        self._wait(None)
        self.contest.entrants = list(self.present)
        self._save(ContestState.RUNNING)
        for seat in list(self.present.values()):
            self._offer(seat)

    def resume(self) -> None:
        self._review()

    def finish(self) -> None:
        """Matches that are still to play count for nobody."""

        def table() -> LeagueTable:
            standings = as_json(self._standings.rows(), (), TEACHERS_COLUMNS)
            return LeagueTable(self.contest.id, standings, self.unplayed)

        for seat in list(self.present.values()):
            if seat.inbox:
                seat.refuse("The teacher has ended this league. This match counts for nobody.")
        self._end(ContestState.FINISHED, table)

    def reopen(self) -> None:
        self._require_the_same_terms()
        self._free.clear()
        self._save(ContestState.RUNNING)

    def _join_late(self, seat: RemoteSeat) -> None:
        account, entrants = seat.account, self.contest.entrants
        if account not in entrants:
            if not self.has_room:
                raise RefusedError(f"The game {Refusal.STARTED}.")
            entrants.append(account)
            self._save(ContestState.RUNNING)
        earlier = self.present.get(account)
        if earlier and earlier not in self._free and account not in self._playing:
            earlier.refuse("This team has joined again.")  # That stream is hung, or dead.
        if self._seat(seat) and account not in self._playing:
            self._offer(seat)

    def _seat(self, seat: RemoteSeat) -> bool:
        seat.league_id = self.contest.id
        return super()._seat(seat)

    def _step_out(self, seat: RemoteSeat) -> None:
        if seat in self._free:
            self._free.remove(seat)
        super()._step_out(seat)

    def _offer(self, seat: RemoteSeat) -> None:
        """Pair it with the free team that it has played least."""

        def played(rival: RemoteSeat) -> int:
            return self._standings.played(seat.account, rival.account)

        rival = min(self._free, key=played, default=None)
        if rival and not self._is_done(seat.account, rival.account):
            self._free.remove(rival)
            a, b = sorted((seat, rival), key=lambda side: side.account.id)
            # With an odd number of matches, each team has the extra first seat in half its pairs.
            draw = sum(self.contest.entrants.index(side.account) for side in (a, b))
            self._playing |= {a.account, b.account}
            self._spawn(self._play((b, a) if (played(rival) + draw) % 2 else (a, b)))
        else:
            self._free.append(seat)
        self._review()

    async def _play(self, sides: tuple[RemoteSeat, RemoteSeat]) -> None:
        try:
            await self._referee.play(self._game, sides, self._rng)
        finally:
            self._playing -= {seat.account for seat in sides}
        for account in (seat.account for seat in sides):
            if seat := self.present.get(account):  # It may be on a new stream by now.
                self._spawn(self._come_back(seat))
        self._review()

    async def _come_back(self, seat: RemoteSeat) -> None:
        """A team that hangs is as good as absent, and holds nobody up until it answers again."""
        await seat.wait_until_idle()
        if not seat.has_left:
            self._offer(seat)

    def _review(self) -> None:
        """Finish if all is played, or else once nobody has come for the length of the wait."""
        if self.contest.state is not ContestState.RUNNING:
            return
        self._wait(None)
        if self._playing:
            return
        expects_latecomers = self.contest.plan.players and self.has_room
        if not (self.unplayed or expects_latecomers):
            self.finish()
        elif self.present:
            self._wait(self.finish)

    def _is_done(self, a: Account, b: Account) -> bool:
        return self._standings.played(a, b) >= (self.contest.plan.matches or 0)
