"""What running a league and running a knock-out share: who is present, the wait, and the end."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from time import monotonic
from typing import Any

from kuhnbot.game import Rules
from kuhnbot.protocol.wire import Refusal
from kuhnbot.server.contests.states import NEXT_STATE, Duty, Need, seconds_to_wait
from kuhnbot.server.events import Emit
from kuhnbot.server.play.live_match import Game
from kuhnbot.server.play.referee import Referee
from kuhnbot.server.play.seats import RefusedError, RemoteSeat, Seat
from kuhnbot.server.results import Contest, ContestState
from kuhnbot.server.settings import ServerSettings
from kuhnbot.server.storage.store import Store
from kuhnbot.server.tasks import Tasks
from kuhnbot.server.teams.accounts import Account
from kuhnbot.support.errors import InputError, quoted

_REPLACED = "This team has joined again, and its newer stream has taken the seat."
LEFT_EMPTY = "The roster no longer lists this team. Ask the teacher for your new team's token."
_CANCELLED = f"The teacher has {Refusal.CANCELLED}."


@dataclass(eq=False)
class Organiser:
    """An organiser runs one contest.

    It remembers who is connected, who is playing, and how long it has waited. What is left to play
    follows from what is stored, so a new organiser can go on after a restart.
    """

    contest: Contest
    settings: ServerSettings
    _store: Store
    _referee: Referee
    _tasks: Tasks
    _emit: Emit

    def __post_init__(self) -> None:
        contest = self.contest
        self.present: dict[Account, RemoteSeat] = {}
        """The newest stream of each team that is connected."""
        self._in_play: dict[Account, Seat] = {}
        self._not_back_since_restart = {team for team in contest.entrants if team.token}
        self._game = Game(contest.id, Rules(contest.plan.deck, self.settings.bank), contest)
        self.scoreboard = self._store.scoreboards[contest.id]
        self._rng = self._referee.fork()
        self._matches_in_play: set[asyncio.Task[None]] = set()
        self._timer: asyncio.TimerHandle | None = None
        if not contest.is_over:
            self._require_the_same_terms()

    def join(self, seat: RemoteSeat) -> None:
        """Take in a team's stream, or raise RefusedError with the reason."""
        if self.contest.is_over:
            was_cancelled = self.contest.state is ContestState.CANCELLED
            why = _CANCELLED if was_cancelled else self._how_it_ended()
            raise RefusedError(f"The game {Refusal.FINISHED}. {why}")
        if seat.account.left_empty_at and seat.account not in self.contest.entrants:
            raise RefusedError(LEFT_EMPTY)
        if self.contest.state is ContestState.RUNNING:
            self._join_running(seat)
            return
        self._seat(seat)
        self.advance()

    def advance(self) -> None:
        """Do what is now due: start, play a match, wait, or finish. Call this after any change."""
        if self._is_running():
            self._advance_play()
        elif self.contest.state is ContestState.OPEN:
            seconds = seconds_to_wait(self.contest, bool(self.missing_from_roster))
            if len(self.present) >= self._capacity:
                self.start()
            elif self.present and seconds is not None:
                self._start_timer(seconds, self._start_if_possible)
            else:  # An empty room waits for ever: bots do not play on their own.
                self._stop_timer()

    def need_of(self, team: Account) -> Need:
        """This decides whom the contest waits for, and what the team is told."""
        contest = self.contest
        may_enter = team in contest.entrants or not team.left_empty_at
        if contest.is_over or team.is_disabled or team in contest.withdrawn or not may_enter:
            return Need(Duty.NOTHING)
        if contest.state is ContestState.RUNNING:
            return self._need_while_running(team)
        if team in self.present:
            return Need(Duty.STAY)
        return Need(Duty.JOIN, self.seconds_left, "the contest may start without it")

    def entrants_that_must(self, *duties: Duty) -> list[Account]:
        teams = [team for team in list(self.contest.entrants) if team.token]
        return [team for team in teams if self.need_of(team).duty in duties]

    def note_a_new_roster(self) -> None:
        """Send away the teams that it no longer lists, unless they have entered already."""
        for team, seat in list(self.present.items()):
            if team.left_empty_at and team not in self.contest.entrants:
                seat.refuse(LEFT_EMPTY)

    def is_playing(self, team: Account) -> bool:
        return team in self._in_play

    @property
    def missing_from_roster(self) -> list[Account]:
        """The teams of the roster that could still join, and have not."""
        teams = (team for team in list(self._store.players.values()) if team.is_on_roster)
        return [team for team in teams if self.need_of(team).duty is Duty.JOIN]

    @property
    def _capacity(self) -> int:
        return self.contest.seats or self.settings.limits.contest_seats

    @property
    def ready(self) -> list[Account]:
        """The teams that could play now."""
        return list(self.present)

    @property
    def absent(self) -> list[Account]:
        """The teams that are not ready, and that still have a match to play."""
        raise NotImplementedError

    @property
    def has_room(self) -> bool:
        """Whether a team that has not joined yet may still do so."""
        return self.contest.state is ContestState.OPEN

    @property
    def seconds_left(self) -> float | None:
        """The time until it stops waiting, or None if it has no such deadline now."""
        timer = self._timer
        return max(0, timer.when() - monotonic()) if timer else None

    @property
    def can_start(self) -> bool:
        return self.contest.state is ContestState.OPEN and len(self.present) > 1

    @property
    def would_forfeit(self) -> list[Account]:
        """The teams that `start` would now make forfeit."""
        return []

    def start(self) -> None:
        """Start with the teams that are present. Call this only if `can_start`."""
        raise NotImplementedError

    def add_seats(self, seats: int) -> None:
        self.contest.added_seats += seats
        self._store.save_contest(self.contest)
        self.advance()

    def cancel(self) -> None:
        """End the contest with no winner. The matches in play count for nobody."""

        async def let_go() -> None:
            await self._store.is_stored(saved)
            for seat in seats:
                seat.refuse(_CANCELLED)

        seats, saved = self._stop_play("cancel")
        self._tasks.start(let_go())

    def _advance_play(self) -> None:
        raise NotImplementedError

    def _need_while_running(self, team: Account) -> Need:
        raise NotImplementedError

    def _join_running(self, seat: RemoteSeat) -> None:
        raise NotImplementedError

    def _how_it_ended(self) -> str:
        """A sentence about a finished contest, for its players."""
        raise NotImplementedError

    def _require_the_same_terms(self) -> None:
        """Refuse a restart with another --bot or --bank, which would change the contest."""
        contest, settings = self.contest, self.settings
        bots = {player.strategy for player in contest.entrants if player.strategy}
        banks = {str(self._store.banks.get(contest.id, settings.bank))}
        for flag, used, given in (("--bot", bots, settings.bot), ("--bank", banks, settings.bank)):
            if used - {str(given)}:
                raise InputError(
                    f"{quoted(contest.title)} was started with {flag} {min(used)}, and is not "
                    "finished. Serve with that flag to go on with it, or to cancel it."
                )

    def _seat(self, seat: RemoteSeat) -> None:
        """Give the team's seat to this stream, because its earlier one may be dead.

        If the earlier stream is in a match, it may finish that match first.
        """
        team = seat.account
        if earlier := self.present.get(team):
            earlier.on_leave = lambda: None
            if earlier is not self._in_play.get(team):
                earlier.refuse(_REPLACED)
        self.present[team] = seat
        self._not_back_since_restart.discard(team)
        seat.on_leave = partial(self._step_out, seat)

    def _step_out(self, seat: RemoteSeat) -> None:
        del self.present[seat.account]
        seat.dismiss()
        earlier = self._in_play.get(seat.account)
        if isinstance(earlier, RemoteSeat) and not earlier.has_left:
            self._seat(earlier)  # The team started a second copy, and has stopped it again.
        self.advance()

    def _start_match(self, sides: tuple[Seat, Seat], play: Coroutine[Any, Any, None]) -> None:
        self._in_play |= {seat.account: seat for seat in sides}
        task = self._tasks.start(play)
        self._matches_in_play.add(task)
        task.add_done_callback(self._matches_in_play.discard)

    def _take_out_of_play(self, seat: Seat) -> None:
        del self._in_play[seat.account]
        is_replaced = self.present.get(seat.account) is not seat and not seat.has_left
        if isinstance(seat, RemoteSeat) and is_replaced:
            seat.refuse(_REPLACED)

    def _seconds_for(self, teams: list[Account]) -> float | None:
        """Say how long to wait for these teams, or None for no limit."""
        return seconds_to_wait(self.contest, any(team.roster_name for team in teams))

    def _start_timer(self, seconds: float, then: Callable[[], None]) -> None:
        """Start the timer unless it is running, so that a team gains no time by rejoining."""

        def ring() -> None:
            self._timer = None
            then()

        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(seconds, ring)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None

    def _start_if_possible(self) -> None:
        if self.can_start:
            self.start()

    def _take_step(self, step: str) -> Future[bool]:
        self.contest.state = NEXT_STATE[self.contest.state][step]
        return self._store.save_contest(self.contest)

    def _is_running(self) -> bool:
        return self.contest.state is ContestState.RUNNING and not self._tasks.have_stopped

    def _finish(self, report: Callable[[], Awaitable[None]], cause: str = "") -> None:
        """Store the end, `report` it, and then let each player go with the reason."""

        async def let_go() -> None:
            await self._store.is_stored(saved)
            await report()
            for seat in seats:
                self._tasks.start(self._referee.release(seat, why))

        seats, saved = self._stop_play("finish")
        why = f"{cause} {self._how_it_ended()}".strip()
        self._tasks.start(let_go())

    def _stop_play(self, step: str) -> tuple[list[RemoteSeat], Future[bool]]:
        """Call off the matches in play. Returns the streams that are left, and the saving."""
        self._stop_timer()
        for task in self._matches_in_play:
            task.cancel()
        everyone = dict.fromkeys([*self.present.values(), *self._in_play.values()])
        seats = [seat for seat in everyone if isinstance(seat, RemoteSeat)]
        for seat in seats:
            seat.on_leave = lambda: None
        self.present, self._in_play = {}, {}
        contest = self.contest
        if not contest.is_over:
            contest.disabled_at_end = {team for team in contest.entrants if team.is_disabled}
            contest.groups = self._store.groups_in(contest)
        return seats, self._take_step(step)
