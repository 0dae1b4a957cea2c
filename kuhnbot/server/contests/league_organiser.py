"""Run a league: two teams play whenever both are present and free."""

import asyncio

from kuhnbot.protocol.wire import Refusal
from kuhnbot.server.contests import league
from kuhnbot.server.contests.league import Awaits
from kuhnbot.server.contests.organiser import Organiser
from kuhnbot.server.contests.rankings import Rankings
from kuhnbot.server.events import Emit, LeagueStandings
from kuhnbot.server.play.referee import Referee
from kuhnbot.server.play.seats import RefusedError, RemoteSeat
from kuhnbot.server.results import Contest, ContestState
from kuhnbot.server.settings import ServerSettings
from kuhnbot.server.storage.store import Store
from kuhnbot.server.tasks import Tasks
from kuhnbot.server.teams.accounts import Account

_SECONDS_FOR_SKILLS = 20


class LeagueOrganiser(Organiser):
    """This organiser pairs the free teams of a league, and decides when the league ends."""

    def __init__(
        self,
        contest: Contest,
        settings: ServerSettings,
        store: Store,
        referee: Referee,
        tasks: Tasks,
        emit: Emit,
        rankings: Rankings,
    ) -> None:
        super().__init__(contest, settings, store, referee, tasks, emit)
        self._rankings = rankings
        self._free: list[Account] = []
        """These teams are present and have no opponent. The first has waited longest."""

    @property
    def unplayed(self) -> int:
        return league.unplayed(self.contest, self._scoreboard)

    @property
    def ready(self) -> list[Account]:
        """The teams that could play now. One that stalled in its last match counts as absent."""
        return [team for team, seat in list(self.present.items()) if not seat.has_stalled]

    @property
    def absent(self) -> list[Account]:
        ready = set(self.ready)
        away = [team for team in self.contest.entrants if team not in ready]
        return league.with_matches_left(self.contest, self._scoreboard, away)

    @property
    def unconfirmed(self) -> list[Account]:
        """The teams that get no next match because they have not confirmed their last result."""
        busy_or_free = {*self._in_play, *self._free}
        others = [team for team in self.ready if team not in busy_or_free]
        return league.with_matches_left(self.contest, self._scoreboard, others)

    @property
    def has_room(self) -> bool:
        return len(self.contest.entrants) < self._capacity

    @property
    def awaited(self) -> Awaits | None:
        """What the running league waits for, or None while a match is in play."""
        return None if self._in_play else league.awaits(self.contest, self._scoreboard)

    def start(self) -> None:
        self._stop_timer()
        self.contest.entrants = list(self.present)
        self._save(ContestState.RUNNING)
        for team in list(self.present):
            self._find_an_opponent(team)
        self.advance()

    def advance(self) -> None:
        if not self._is_running():
            return
        awaited = self.awaited
        if awaited is Awaits.NOTHING:
            cause = "Only the matches of disabled teams were left." if self.unplayed else ""
            self._finish(self._report, cause)
        elif awaited and self.present and league.may_give_up(self.contest, awaited):
            self._start_timer(self._seconds_for_the_absent(), self._give_up)
        else:
            self._stop_timer()

    def finish(self) -> None:
        """End the league now, for the teacher. The unplayed matches count for nobody."""
        in_play = [
            seat for seat in self._in_play.values() if isinstance(seat, RemoteSeat) and seat.inbox
        ]
        self._finish(self._report, "The teacher has ended this league.")
        for seat in in_play:
            seat.refuse("The teacher has ended this league. This match counts for nobody.")

    def reopen(self) -> None:
        """Let a finished league go on. It then stays open until another match is played."""
        self._require_the_same_terms()
        self._free.clear()
        self.contest.matches_when_reopened = self._scoreboard.matches
        self._save(ContestState.RUNNING)

    def _give_up(self) -> None:
        if self.awaited is Awaits.LATECOMERS:
            self._finish(self._report, "No more teams joined in time.")
        else:
            self._finish(self._report, "The absent teams did not come back in time.")

    def _how_it_ended(self) -> str:
        if not self.unplayed:
            return "The league is finished, and all its matches were played."
        return f"The league is finished, with {self.unplayed:,} of its matches unplayed."

    async def _report(self) -> None:
        """Log the standings. If the server stops meanwhile, they are logged without skills."""
        standings = None
        try:
            standings = await asyncio.to_thread(
                self._rankings.of_contest, self.contest, _SECONDS_FOR_SKILLS
            )
        finally:
            standings = standings or self._rankings.of_contest(self.contest)
            rows = standings.as_json(for_teacher=True)
            self._emit(
                LeagueStandings(self.contest.id, rows, self.unplayed, standings.is_provisional)
            )

    def _join_running(self, seat: RemoteSeat) -> None:
        team = seat.account
        if team not in self.contest.entrants:
            if not self.has_room:
                raise RefusedError(f"The game {Refusal.STARTED}.")
            self.contest.entrants.append(team)
            self._save(ContestState.RUNNING)
        self._seat(seat)
        if team not in self._in_play and team not in self._free:
            self._find_an_opponent(team)
        self.advance()

    def _seat(self, seat: RemoteSeat) -> None:
        seat.league_id = self.contest.id
        super()._seat(seat)

    def _step_out(self, seat: RemoteSeat) -> None:
        if seat.account in self._free:
            self._free.remove(seat.account)
        super()._step_out(seat)

    def _find_an_opponent(self, team: Account) -> None:
        opponent = league.next_opponent(self.contest, self._scoreboard, team, self._free)
        if opponent is None:
            self._free.append(team)
            return
        self._free.remove(opponent)
        opener, other = league.in_seat_order(self.contest, self._scoreboard, team, opponent)
        sides = self.present[opener], self.present[other]
        self._start_match(sides, self._play(sides))

    async def _play(self, sides: tuple[RemoteSeat, RemoteSeat]) -> None:
        await self._referee.play(self._game, sides, self._rng)
        for seat in sides:
            self._take_out_of_play(seat)
            if newest := self.present.get(seat.account):
                self._tasks.start(self._come_back(newest))
        self.advance()

    async def _come_back(self, seat: RemoteSeat) -> None:
        """Pair a team again once it has confirmed its result. If it hangs, nobody waits for it."""
        await seat.wait_until_idle()
        team = seat.account
        if self.present.get(team) is seat and self._is_running():
            self._find_an_opponent(team)
            self.advance()
