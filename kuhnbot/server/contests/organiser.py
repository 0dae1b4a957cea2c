"""What a league and a knock-out share: the teams that are present, the wait, and the end."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from functools import partial
from typing import Any

from kuhnbot.game import Rules
from kuhnbot.protocol.wire import Refusal
from kuhnbot.server.events import Emit, Outcome
from kuhnbot.server.play.referee import Referee
from kuhnbot.server.play.seats import RemoteSeat
from kuhnbot.server.play.table import Game
from kuhnbot.server.results import Contest, ContestState
from kuhnbot.server.settings import ServerSettings
from kuhnbot.server.storage.store import Store
from kuhnbot.server.tasks import Tasks
from kuhnbot.server.teams.accounts import Account
from kuhnbot.support.errors import InputError, quoted


class Organiser:
    """Runs one contest. All that it needs to go on after a restart is in the store."""

    def __init__(
        self,
        contest: Contest,
        settings: ServerSettings,
        store: Store,
        referee: Referee,
        tasks: Tasks,
        emit: Emit,
    ) -> None:
        self.contest, self._settings, self._store = contest, settings, store
        self._referee, self._tasks, self._emit = referee, tasks, emit
        self.present: dict[Account, RemoteSeat] = {}
        self._capacity = self.contest.plan.players or settings.limits.contest_seats
        self._game = Game(contest.id, Rules(self.contest.plan.deck, settings.bank), contest)
        self._standings = store.standings[contest.id]
        self._rng = referee.fork()
        self._own_tasks: set[asyncio.Task[None]] = set()
        self._timer: asyncio.TimerHandle | None = None
        if not contest.is_over:
            self._require_the_same_terms()

    def join(self, seat: RemoteSeat) -> None:
        if self.contest.state is not ContestState.OPEN:
            self._join_late(seat)
        elif self._seat(seat):
            if len(self.present) == self._capacity:
                self.start()
            elif self.contest.plan.starts_itself and self._timer is None:
                self._wait(self._start_if_possible)

    @property
    def awaited(self) -> list[Account]:
        """The teams that are still in it."""
        return [team for team in self.contest.entrants if team.token and not team.is_disabled]

    @property
    def ready(self) -> list[Account]:
        return list(self.present)

    @property
    def can_start(self) -> bool:
        return self.contest.state is ContestState.OPEN and len(self.present) > 1

    def start(self) -> None:
        raise NotImplementedError

    def resume(self) -> None:
        """The server is up again, or a team has been disabled."""

    def cancel(self) -> None:
        self._end(ContestState.CANCELLED)

    def _join_late(self, seat: RemoteSeat) -> None:
        raise NotImplementedError

    def _require_the_same_terms(self) -> None:
        """A restart with other flags must not change a contest half-way."""
        contest, settings = self.contest, self._settings
        bots = {team.name.rpartition(" bot ")[0] for team in contest.entrants if not team.token}
        banks = {str(self._store.banks.get(contest.id, settings.bank))}
        for flag, used, given in (("--bot", bots, settings.bot), ("--bank", banks, settings.bank)):
            if used - {str(given)}:
                raise InputError(
                    f"{quoted(contest.title)} was started with {flag} {min(used)}, and is not "
                    "finished. Serve with that flag to go on with it, or to cancel it."
                )

    def _seat(self, seat: RemoteSeat) -> bool:
        if seat.account in self.present:
            seat.refuse(f"{Refusal.SAME_TOKEN} is already in this waiting room.")
            return False
        self.present[seat.account] = seat
        seat.on_leave = partial(self._step_out, seat)
        return True

    def _step_out(self, seat: RemoteSeat) -> None:
        del self.present[seat.account]
        seat.dismiss()
        if not self.present:  # An empty room waits for ever: bots do not play on their own.
            self._wait(None)

    def _wait(self, then: Callable[[], None] | None) -> None:
        """Call `then` after the contest's wait, in place of whatever was due."""
        if self._timer:
            self._timer.cancel()
        loop = asyncio.get_running_loop()
        self._timer = loop.call_later(self.contest.plan.wait, then) if then else None

    def _start_if_possible(self) -> None:
        self._timer = None
        if self.can_start:
            self.start()

    def _save(self, state: ContestState) -> Future[bool]:
        self.contest.state = state
        return self._store.save_contest(self.contest)

    def _spawn(self, coroutine: Coroutine[Any, Any, None]) -> None:
        self._own_tasks.add(task := self._tasks.start(coroutine))
        task.add_done_callback(self._own_tasks.discard)

    def _end(self, state: ContestState, outcome: Callable[[], Outcome] | None = None) -> None:
        """Call off what is being played, and let everyone go once the end is stored."""

        async def let_go() -> None:
            await self._store.is_stored(saved)
            if outcome:
                self._emit(outcome())
            for seat in seats:
                if outcome:
                    self._tasks.start(self._referee.release(seat))
                else:
                    seat.refuse("The teacher has cancelled this contest.")

        if self._tasks.have_stopped:
            return
        self._wait(None)
        for task in self._own_tasks:
            task.cancel()
        seats, self.present, saved = list(self.present.values()), {}, self._save(state)
        for seat in seats:
            seat.on_leave = lambda: None
        self._tasks.start(let_go())
