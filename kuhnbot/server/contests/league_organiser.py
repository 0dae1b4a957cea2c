"""Run a league: the teams that are present play each other in rounds."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass
from time import monotonic

import numpy as np

from kuhnbot.protocol.wire import Refusal
from kuhnbot.server.contests import league
from kuhnbot.server.contests.league import Awaits
from kuhnbot.server.contests.organiser import Organiser
from kuhnbot.server.contests.rankings import Rankings
from kuhnbot.server.contests.states import Duty, Need
from kuhnbot.server.events import LeagueStandings
from kuhnbot.server.play.seats import RefusedError, RemoteSeat
from kuhnbot.server.teams.accounts import Account

_SECONDS_FOR_SKILLS = 20
_SECONDS_BETWEEN_MATCHES = 1
_SECONDS_TO_CONFIRM = 10  # After this long, the other teams stop waiting for a team's round.
_WITHDRAWN = "The teacher has withdrawn this team from the league."


@dataclass(eq=False)
class LeagueOrganiser(Organiser):
    """Pairs the free teams of a league, and decides when the league ends."""

    _rankings: Rankings

    def __post_init__(self) -> None:
        super().__post_init__()
        self._free: list[Account] = []
        """The teams that are present and have no opponent. The first has waited longest."""
        self._confirming: dict[Account, float] = {}
        """The teams that are expected back at once, with the time at which their match ended."""
        self._count_pairs()

    @property
    def unplayed(self) -> int:
        return league.unplayed(self.contest, self.scoreboard)

    @property
    def ready(self) -> list[Account]:
        """The teams that could play now. One that stalled in its last match counts as absent."""
        return [team for team, seat in list(self.present.items()) if not seat.has_stalled]

    @property
    def late(self) -> list[Account]:
        """The teams that have matches left, and must first answer or come back."""
        teams = self.entrants_that_must(Duty.ANSWER, Duty.COME_BACK)
        return league.with_matches_left(self.contest, self.scoreboard, teams)

    @property
    def absent(self) -> list[Account]:
        ready = set(self.ready)
        return [team for team in self.late if team not in ready]

    @property
    def unconfirmed(self) -> list[Account]:
        """The teams that get no next match because they have not confirmed their last result."""
        ready = set(self.ready)
        return [team for team in self.late if team in ready]

    @property
    def between_matches(self) -> list[Account]:
        """The teams whose match ended too short a time ago to call them slow."""
        just_now = monotonic() - _SECONDS_BETWEEN_MATCHES
        return [team for team, ended in list(self._confirming.items()) if ended > just_now]

    @property
    def has_room(self) -> bool:
        contest = self.contest
        is_full = len(contest.entrants) >= self.settings.limits.contest_seats
        return len(contest.still_in) < self._capacity and not is_full

    @property
    def awaited(self) -> Awaits | None:
        """What the running league waits for, or None while a match is in play."""
        if self._in_play:
            return None
        contest = self.contest
        # A seat that a withdrawn team has left is free, but the league does not wait to fill it.
        has_unused_seats = len(contest.entrants) < (contest.seats or 0)
        expects_more = has_unused_seats or bool(self.missing_from_roster)
        return league.awaits(contest, self.scoreboard, expects_more)

    @property
    def played_too_little(self) -> list[Account]:
        return league.played_too_little(self.contest, self.scoreboard)

    def start(self) -> None:
        self._stop_timer()
        self.contest.entrants = list(self.present)
        self._take_step("start")
        self._count_pairs()
        self._free = list(self.present)
        self.advance()

    def finish(self, withdrawing: Collection[Account]) -> None:
        """End the league now, for the teacher. The unplayed matches count for nobody."""
        in_play = [
            seat for seat in self._in_play.values() if isinstance(seat, RemoteSeat) and seat.inbox
        ]
        self._end(withdrawing, "The teacher has ended this league.")
        for seat in in_play:  # A match that is cut short has no result for its players to confirm.
            seat.dismiss("The teacher has ended this league. This match counts for nobody.")

    def reopen(self) -> None:
        """Let a finished league go on. It then stays open until another match is played."""
        self._require_the_same_terms()
        contest = self.contest
        self._free.clear()
        self._confirming.clear()
        contest.withdrawn = contest.withdrawn - contest.withdrawn_at_end
        contest.withdrawn_at_end = set()
        contest.matches_when_reopened = self.scoreboard.matches
        self._count_pairs()
        self._take_step("reopen")

    def note_a_new_roster(self) -> None:
        """A wrong file must not end the league, or the right one could not undo it."""
        contest = self.contest
        if self._is_running() and self.awaited is Awaits.NOTHING:
            contest.matches_when_reopened = self.scoreboard.matches
            self._store.save_contest(contest)
        super().note_a_new_roster()

    def set_withdrawn(self, team: Account, is_withdrawn: bool, until_enabled: bool = False) -> None:
        """Take a team out of the league, so that its matches count for nobody, or undo that."""
        contest = self.contest
        contest.withdrawn = (
            contest.withdrawn | {team} if is_withdrawn else contest.withdrawn - {team}
        )
        contest.withdrawn_at_end.discard(team)
        contest.withdrawn_while_disabled.discard(team)
        if until_enabled:
            contest.withdrawn_while_disabled.add(team)
        self._store.save_contest(contest)
        seats = {self.present.get(team), self._in_play.get(team)} if is_withdrawn else ()
        for seat in seats:
            if isinstance(seat, RemoteSeat):
                seat.is_blameless = True
                seat.refuse(_WITHDRAWN)
        self.advance()

    def _need_while_running(self, team: Account) -> Need:
        contest = self.contest
        if team not in contest.entrants:
            if not self.has_room:
                return Need(Duty.JOIN_IF_THERE_IS_ROOM)
            return Need(Duty.JOIN, self.seconds_left, "the league may end without it")
        if not (seat := self.present.get(team)):
            if not league.with_matches_left(contest, self.scoreboard, [team]):
                return Need(Duty.BE_READY)
            duty = Duty.COME_BACK
        else:
            is_idle = team not in self._in_play and team not in self._free
            is_slow = seat.has_stalled or (is_idle and team not in self.between_matches)
            duty = Duty.ANSWER if is_slow else Duty.STAY
        otherwise = "the league may end without it, and withdraw it if it has played too little"
        return Need(duty, self.seconds_left, otherwise)

    def _advance_play(self) -> None:
        self._pair_free_teams()
        awaited, seconds = self.awaited, None
        if awaited is Awaits.NOTHING:
            self._end([], "")
            return
        if awaited in (Awaits.ABSENT_TEAMS, Awaits.LATECOMERS) and self.present:
            seconds = self._seconds_for([*self.late, *self._confirming, *self.missing_from_roster])
        if seconds is None:
            self._stop_timer()
        else:
            self._start_timer(seconds, self._give_up)

    def _end(self, withdrawing: Collection[Account], cause: str) -> None:
        self.contest.withdrawn_at_end = set(withdrawing)
        self.contest.withdrawn = self.contest.withdrawn | set(withdrawing)
        self._finish(self._report, cause)

    def _give_up(self) -> None:
        if self.awaited is Awaits.LATECOMERS:
            self._end([], "No more teams joined in time.")
        else:
            self._end(self.played_too_little, "The absent teams did not come back in time.")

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
        if team in self.contest.withdrawn:
            raise RefusedError(_WITHDRAWN)
        if team not in self.contest.entrants:
            if not self.has_room:
                raise RefusedError(f"The game {Refusal.STARTED}.")
            self.contest.entrants.append(team)
            self._store.save_contest(self.contest)
            self._count_pairs()
        self._seat(seat)
        if team not in self._in_play and team not in self._free:
            self._free.append(team)
        self.advance()

    def _seat(self, seat: RemoteSeat) -> None:
        seat.league_id = self.contest.id
        super()._seat(seat)

    def _step_out(self, seat: RemoteSeat) -> None:
        if seat.account in self._free:
            self._free.remove(seat.account)
        self._confirming.pop(seat.account, None)
        super()._step_out(seat)

    def _count_pairs(self) -> None:
        """Copy the numbers of matches into a table, in which the next pairs are quick to find."""
        self._teams = teams = list(self.contest.entrants)
        self._index = {team: index for index, team in enumerate(teams)}
        counts = [[self.scoreboard.played(a, b) for b in teams] for a in teams]
        self._played = np.array(counts, int).reshape(len(teams), len(teams))
        np.fill_diagonal(self._played, self.contest.matches_per_pair)

    def _pair_free_teams(self) -> None:
        contest = self.contest
        staying = [team for team in self._in_play if team in self.present]
        present = [self._index[team] for team in (*self._free, *staying, *self._confirming)]
        free = present[: len(self._free)]
        for indices in league.next_pairs(self._played, present, free, contest.matches_per_pair):
            teams = [self._teams[index] for index in indices]
            self._free = [team for team in self._free if team not in teams]
            opener, other = league.in_seat_order(contest, self.scoreboard, *teams)
            sides = self.present[opener], self.present[other]
            self._start_match(sides, self._play(sides))

    async def _play(self, sides: tuple[RemoteSeat, RemoteSeat]) -> None:
        await self._referee.play(self._game, sides, self._rng)
        a, b = (seat.account for seat in sides)
        if a in self._index and b in self._index:  # The teacher may have removed one meanwhile.
            played = self.scoreboard.played(a, b)
            self._played[self._index[a], self._index[b]] = played
            self._played[self._index[b], self._index[a]] = played
        for seat in sides:
            self._take_out_of_play(seat)
            if newest := self.present.get(seat.account):
                self._confirming[seat.account] = monotonic()
                self._tasks.start(self._come_back(newest))
        self.advance()

    async def _come_back(self, seat: RemoteSeat) -> None:
        """Pair a team again once it has confirmed its result. If it hangs, nobody waits for it."""
        team = seat.account
        try:
            async with self._referee.clock.alarm(0 if seat.has_stalled else _SECONDS_TO_CONFIRM):
                await seat.wait_until_idle()
        except TimeoutError:
            self._confirming.pop(team, None)
            self.advance()
            await seat.wait_until_idle()
        self._confirming.pop(team, None)
        if self.present.get(team) is seat and self._is_running():
            self._free.append(team)
        self.advance()
