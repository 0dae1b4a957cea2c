"""Whatever the teams and the teacher do, in any order, a contest stays right and can finish.

The teams here sit inside the server, with no network between, so that a run is quick.
"""

import asyncio
from collections import Counter
from contextlib import ExitStack
from random import Random

import pytest

from kuhnbot.protocol import game_pb2 as messages
from kuhnbot.server import controls
from kuhnbot.server.contests.status import status_on_server
from kuhnbot.server.play.seats import RefusedError, RemoteSeat
from kuhnbot.server.results import ContestState
from kuhnbot.server.settings import ContestPlan
from tests.helpers import THREE, write
from tests.served import Visitor, hosting

TEAMS, MATCHES, WAIT, MOVE_TIMEOUT, STEPS = 5, 3, 10_000, 1000, 60
ANSWERS = {
    messages.GameStart: "ROUND",
    messages.RoundResult: "ROUND",
    messages.GameResult: "CONFIRM_END_GAME",
}


class Classroom:
    """One contest, its teams and its teacher. Each step runs on the server's event loop."""

    def __init__(self, plan, rng):
        self.plan, self.rng, self.stack = plan, rng, ExitStack()
        self.told_wins, self.may_forfeit = Counter(), set()
        self.told_to_do_nothing, self.warned, self.were_disabled = set(), set(), set()
        self.was_finished_by_the_teacher = self.has_taken_a_team_back = False
        self.serve()
        self.game = self.server.run(controls.open_contest(self.server, plan, "Test"))

    def serve(self):
        settings = {"bank": 1, "move_timeout": MOVE_TIMEOUT, "seed": self.rng.randrange(1000)}
        roster = write("teams.csv", "\n".join(["team", *"ABCDEFGH"[:TEAMS]]))
        hosted = hosting(0, "class.db", roster=roster, web=True, **settings)
        self.server = self.stack.enter_context(hosted)
        self.teacher = Visitor(self.server.links.public, self.server.links.teacher)
        self.streams, self.stalling = [], set()

    @property
    def organiser(self):
        return self.server.lobby.organisers[self.game]

    @property
    def teams(self):
        return self.server.accounts.teams

    async def join(self, team=None):
        team = team or self.rng.choice(self.teams)
        if team.is_disabled:
            return
        seat = RemoteSeat(team, self.server.settings.limits)
        try:
            self.server.lobby.join(seat, self.game, THREE.deck)
        except RefusedError:
            return
        self.streams.append(seat)
        self.server.service.seats.setdefault(team, set()).add(seat)

    async def leave(self):
        if self.streams:
            seat = self.rng.choice(self.streams)
            self.may_forfeit.add(seat.account.id)
            self.hang_up(seat)

    async def stall(self):
        if self.streams:
            self.stalling.add(seat := self.rng.choice(self.streams))
            self.may_forfeit.add(seat.account.id)

    async def wake_up(self):
        self.stalling.clear()

    async def disable(self):
        team = self.rng.choice(self.teams)
        self.were_disabled.add(team.id)
        if self.plan.matches is None:  # A knock-out cannot go on unless the team forfeits.
            self.may_forfeit.add(team.id)
        await controls.set_disabled(self.server, team, True)

    async def withdraw(self):
        contest = self.organiser.contest
        if contest.is_league and contest.entrants:
            team = self.rng.choice(contest.entrants)
            await controls.set_withdrawn(self.server, self.organiser, team, True)

    async def enable_all(self):
        for team in self.teams:
            if team.is_disabled:
                self.told_to_do_nothing.discard(team.id)
                await controls.set_disabled(self.server, team, False)

    async def new_token(self):
        team = self.rng.choice(self.teams)
        await controls.replace_token(self.server, team)

    async def press_a_button(self):
        actions = controls.actions_for(self.organiser)
        if "cancel" in actions and self.rng.random() < 0.95:  # It would end most runs early.
            actions.remove("cancel")
        if actions:
            await self.press(self.rng.choice(actions))

    async def press(self, action):
        absent = [team.id for team in self.organiser.would_forfeit] if action == "start" else []
        if absent:
            with pytest.raises(controls.UnconfirmedError):
                await controls.press_button(self.server, self.organiser, action, absent[1:])
        self.may_forfeit.update(absent)
        self.was_finished_by_the_teacher = action == "finish"
        if action == "reopen":
            self.told_to_do_nothing.clear()
        await controls.press_button(self.server, self.organiser, action, absent)

    async def play_a_little(self):
        for _ in range(self.rng.randrange(30)):
            self.answer()
            await asyncio.sleep(0)

    async def play_until_quiet(self):
        quiet_turns = 0
        while quiet_turns < 8:
            quiet_turns = 0 if self.answer() else quiet_turns + 1
            await self.server.store.is_stored(self.server.store.database.write())
            await asyncio.sleep(0)
            # After a cut, a match waits a moment to see whether the other link was cut too.
            if self.server.referee.live_matches and not self.stalling:
                quiet_turns = 0

    async def let_every_wait_end(self):
        await self.play_until_quiet()
        self.check_what_teams_are_told()
        self.may_forfeit.update(team.id for team in self.organiser.absent)
        loop = asyncio.get_running_loop()
        earlier_time = loop.time
        loop.time = lambda: earlier_time() + 2 * WAIT
        if self.stalling:
            self.server.referee.clock.now += 2 * MOVE_TIMEOUT
        await asyncio.sleep(0.001)

    def answer(self):
        """Let each team answer its messages. Returns whether there were any."""
        had_messages = False
        for seat in [seat for seat in self.streams if seat not in self.stalling]:
            while seat in self.streams and not seat.outbox.empty():
                message, had_messages = seat.outbox.get_nowait(), True
                self.told_wins[seat.account.id] += message.game_result == "WIN"
                if message.event in (messages.Close, messages.Error):
                    self.hang_up(seat)
                elif message.event in ANSWERS or message.available_actions:
                    seat.hear(ANSWERS.get(message.event) or min(message.available_actions))
        return had_messages

    def hang_up(self, seat):
        self.streams.remove(seat)
        self.server.service.seats[seat.account].remove(seat)
        seat.leave()

    def restart(self):
        self.stack.close()
        before = self.server.store.scoreboards[self.game].matches
        state = self.organiser.contest.state
        self.serve()
        assert self.server.store.scoreboards[self.game].matches == before
        assert state in (self.organiser.contest.state, ContestState.RUNNING)

    async def check(self):
        contest, store = self.organiser.contest, self.server.store
        playing = [s.account for match in self.server.referee.live_matches for s in match.sides]
        assert len(playing) == len(set(playing))
        await store.is_stored(store.database.write())
        matches = store.of_contest(contest)
        pairs = Counter(frozenset((match.winner, match.loser)) for match in matches)
        assert max(pairs.values(), default=0) <= contest.matches_per_pair
        assert {match.loser for match in matches if match.forfeit} <= self.may_forfeit
        assert self.told_wins <= Counter(match.winner for match in matches)
        if not contest.is_league:
            assert len({match.loser for match in matches}) == len(matches)
        elif contest.plan.wait is None and contest.state is ContestState.FINISHED:
            assert self.was_finished_by_the_teacher or self.has_ended_whole()
        self.check_what_teams_are_told()

    def check_what_teams_are_told(self):
        """Only the teacher's Reopen and Take back can need a team that was told to do nothing."""
        organiser, contest = self.organiser, self.organiser.contest
        awaited = [] if contest.is_over else [*organiser.absent, *organiser.missing_from_roster]
        assert self.told_to_do_nothing.isdisjoint(team.id for team in awaited)
        matches = self.server.store.of_contest(contest)
        forfeited = {m.loser for m in matches if "was due" in m.evidence or "restart" in m.evidence}
        for team in [team for team in self.teams if not team.is_disabled]:
            status = status_on_server(team, [organiser], is_playing=False)
            if team in contest.withdrawn_at_end:
                assert (team.id in self.warned, "was withdrawn when" in status) == (True, True)
            if team.id in forfeited - self.were_disabled:
                assert (team.id in self.warned, "forfeited in" in status) == (True, True)
            if "need not do anything" in status:
                self.told_to_do_nothing.add(team.id)
            if "or else" in status:
                self.warned.add(team.id)

    def has_ended_whole(self):
        """A team that is taken back in after the end may have matches left."""
        return self.organiser.unplayed == 0 or self.has_taken_a_team_back

    async def everyone_comes_back(self):
        await self.wake_up()
        await self.enable_all()
        await self.play_until_quiet()
        for team in list(self.organiser.contest.withdrawn):
            self.has_taken_a_team_back = True
            self.told_to_do_nothing.discard(team.id)
            await controls.set_withdrawn(self.server, self.organiser, team, False)
        if "reopen" in controls.actions_for(self.organiser):
            await self.press("reopen")
        for team in self.teams:
            await self.join(team)
        if self.organiser.contest.state is ContestState.OPEN:
            await self.press("start")
        await self.play_until_quiet()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(16))
def test_a_contest_stays_right_whatever_happens_and_finishes_when_all_are_back(seed, caplog):
    rng, is_league, wait = Random(seed), seed % 2, WAIT if seed % 4 > 1 else None
    plan = ContestPlan(TEAMS, THREE.deck, wait, MATCHES if is_league else None)
    room = Classroom(plan, rng)
    steps = [room.join] * 8 + [room.play_a_little] * 4 + [room.leave, room.press_a_button] * 2
    steps += [room.stall, room.wake_up, room.disable, room.enable_all, room.new_token]
    steps += [room.withdraw, room.let_every_wait_end, room.restart]
    with room.stack:
        for number, step in enumerate(rng.choices(steps, k=STEPS)):
            if step == room.restart:
                room.restart()
            else:
                room.server.run(step())
            room.server.run(room.check())
            if number % 5 == 0:
                room.teacher.get(f"/teacher/contests/{room.game}")
                assert room.teacher.status == 200
        room.server.run(room.everyone_comes_back())
        room.server.run(room.check())
        contest = room.organiser.contest
        if contest.state is not ContestState.CANCELLED:
            assert contest.state is ContestState.FINISHED
            played = room.server.store.scoreboards[room.game].matches
            assert played == (MATCHES * TEAMS * (TEAMS - 1) // 2 if is_league else TEAMS - 1)
    assert [record.getMessage() for record in caplog.records] == []
