"""Run a knock-out: each match of a round starts as soon as both of its players are there."""

import asyncio
from functools import partial
from time import monotonic

from kuhnbot.protocol.wire import Refusal
from kuhnbot.server.contests import knock_out
from kuhnbot.server.contests.knock_out import Box
from kuhnbot.server.contests.organiser import Organiser
from kuhnbot.server.contests.states import Duty, Need
from kuhnbot.server.events import Bracket, MatchSummary
from kuhnbot.server.play.seats import AbsentSeat, RefusedError, RemoteSeat, Seat
from kuhnbot.server.results import ContestState
from kuhnbot.server.teams.accounts import Account, bot_name

_SECONDS_TO_ANSWER_AGAIN = 30  # After a failure of the network, a dead link is noticed within this.
_KNOCKED_OUT = "This team has lost a match, and is out of the knock-out."


class KnockOutOrganiser(Organiser):
    """Plays the matches of a bracket, and decides when the absent forfeit."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._matches = self._store.knock_out_matches[self.contest.id]
        self._given_up_on: set[Account] = set()
        """The teams that forfeit their next match, unless they are back before it starts."""
        self._wait_ends_at: dict[Account, float] = {}

    @property
    def rounds(self) -> list[list[Box]]:
        return knock_out.bracket(self.contest.entrants, list(self._matches))

    @property
    def absent(self) -> list[Account]:
        return [
            team
            for team in knock_out.still_in(self.contest.entrants, list(self._matches))
            if team.token and team not in self.present
        ]

    @property
    def awaited_teams(self) -> list[Account]:
        """The absent teams for which a match is waiting."""
        due = {side for box in knock_out.due_boxes(self.rounds) for side in box.sides}
        awaited = due - self._given_up_on - set(self._in_play)
        return [team for team in self.absent if team in awaited]

    @property
    def can_start(self) -> bool:
        if self.contest.state is ContestState.RUNNING:
            return bool(self.awaited_teams)
        if self.contest.state is ContestState.OPEN and self.contest.seats:
            return bool(self.present)  # One team is enough, because bots take the empty seats.
        return super().can_start

    @property
    def would_forfeit(self) -> list[Account]:
        return self.absent if self.contest.state is ContestState.RUNNING else []

    def start(self) -> None:
        """Make the draw, with bots in the empty seats.

        If the knock-out is running already, stop waiting for the absent teams.
        """
        self._stop_timer()
        self._given_up_on.update(self.would_forfeit)
        if self.contest.state is ContestState.OPEN:
            empty_seats = (self.contest.seats or 0) - len(self.present)
            names = [bot_name(self.settings.bot, number + 1) for number in range(empty_seats)]
            players = [*self.present, *map(self._referee.bot_account, names)]
            self.contest.entrants = self._rng.sample(players, len(players))
            self._take_step("start")
        self.advance()

    def _need_while_running(self, team: Account) -> Need:
        if team in self.present:
            return Need(Duty.STAY)
        if team not in self.absent:
            return Need(Duty.NOTHING)
        ends_at = self._wait_ends_at.get(team)
        seconds = None if ends_at is None else max(0, ends_at - monotonic())
        return Need(Duty.COME_BACK, seconds, "it may forfeit when its match is due")

    def _advance_play(self) -> None:
        due_boxes, awaited_teams = knock_out.due_boxes(self.rounds), self.awaited_teams
        if not due_boxes and not self._in_play:
            self._finish(self._report)
            return
        for box in due_boxes:
            players = [side for side in box.sides if side]
            if not any(player in self._in_play or player in awaited_teams for player in players):
                players = self._rng.sample(players, 2)
                # If both are away, the first one forfeits. That must be the disabled one, if any.
                players.sort(key=lambda player: not player.is_disabled)
                a, b = map(self._seat_of, players)
                self._start_match((a, b), self._play((a, b)))
        # When every team is away, the fault is probably the server's own network. So the waits
        # begin only when the first team is back.
        self._wait_for(awaited_teams if self.present else [])

    def _wait_for(self, teams: list[Account]) -> None:
        """Give each of these teams a wait of its own, and set the timer for the first to end."""
        now = asyncio.get_running_loop().time()
        self._wait_ends_at = {
            team: self._wait_ends_at.get(team) or now + seconds
            for team in teams
            if (seconds := self._seconds_for([team])) is not None
        }
        self._stop_timer()
        if self._wait_ends_at:
            first = min(self._wait_ends_at, key=lambda team: self._wait_ends_at[team])
            self._start_timer(self._wait_ends_at[first] - now, partial(self._give_up_on, first))

    def _give_up_on(self, team: Account) -> None:
        self._given_up_on.add(team)
        if team in self._not_back_since_restart:  # The others have had the same time to return.
            timed = (t for t in self._not_back_since_restart if self._seconds_for([t]) is not None)
            self._given_up_on.update(timed)
        self.advance()

    def _seat_of(self, player: Account) -> Seat:
        if player.token is None:
            return self._referee.bot_seat(player, self._rng)
        if player in self.present:
            return self.present[player]
        if player.is_disabled:
            return AbsentSeat(player, "It was disabled when its match was due.")
        if player in self._not_back_since_restart:
            return AbsentSeat(player, "It did not come back after the server was restarted.")
        return AbsentSeat(player, "It was not connected when its match was due.")

    def _join_running(self, seat: RemoteSeat) -> None:
        team = seat.account
        if team not in self.contest.entrants:
            raise RefusedError(f"The game {Refusal.STARTED}.")
        if team not in knock_out.still_in(self.contest.entrants, self._matches):
            seat.dismiss(_KNOCKED_OUT)  # It has done nothing wrong by joining again.
            return
        self._seat(seat)
        self._given_up_on.discard(team)
        self.advance()

    async def _play(self, sides: tuple[Seat, Seat]) -> None:
        match = await self._referee.play(self._game, sides, self._rng)
        if match is None:
            await asyncio.gather(*map(self._wait_for_a_sign, sides))
            for seat in sides:
                self._take_out_of_play(seat)
            self.advance()
            return
        winner, loser = sides if sides[0].account.id == match.winner else reversed(sides)
        self._take_out_of_play(loser)
        if newest := self.present.pop(loser.account, None):
            newest.on_leave = lambda: None
            self._tasks.start(self._referee.release(newest, _KNOCKED_OUT))
        await self._referee.wait_until_idle(winner)
        self._take_out_of_play(winner)
        self.advance()

    async def _wait_for_a_sign(self, seat: Seat) -> None:
        """Before a match is played again, each player must answer, or else it counts as absent."""
        try:
            async with self._referee.clock.alarm(_SECONDS_TO_ANSWER_AGAIN):
                await seat.wait_until_idle()
        except TimeoutError:
            if isinstance(seat, RemoteSeat):
                seat.refuse("This bot has stopped answering. Start it again.")

    def _how_it_ended(self) -> str:
        winner = self.rounds[-1][0].winner
        if winner is None:
            return "The knock-out is finished."
        return f"The knock-out is finished. {winner.shown_name} has won it."

    async def _report(self) -> None:
        rounds = [
            [MatchSummary.of(box.match, self._store.players) for box in boxes if box.match]
            for boxes in self.rounds
        ]
        self._emit(Bracket(self.contest.id, rounds, rounds[-1][0].winner))
