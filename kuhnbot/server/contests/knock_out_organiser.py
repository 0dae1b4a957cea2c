"""A knock-out. Its bracket follows from the draw and the results, so it can go on at any point."""

import asyncio
from typing import Any

from kuhnbot.protocol.wire import Refusal
from kuhnbot.server.contests.knock_out import Tie, bracket
from kuhnbot.server.contests.organiser import Organiser
from kuhnbot.server.events import Bracket, MatchSummary
from kuhnbot.server.play.seats import AbsentSeat, RefusedError, RemoteSeat, Seat
from kuhnbot.server.results import ContestState
from kuhnbot.server.teams.accounts import Account


class KnockOutOrganiser(Organiser):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        is_resumed = self.contest.state is ContestState.RUNNING
        self._matches = self._store.of_contest(self.contest) if is_resumed else []
        self._is_in_play = False

    @property
    def awaited(self) -> list[Account]:
        return list(filter(self._survivors.__contains__, super().awaited))

    @property
    def can_start(self) -> bool:
        if self.contest.state is ContestState.RUNNING:
            return not self._is_in_play
        return super().can_start or bool(self.present and self.contest.plan.players)

    def start(self) -> None:
        """Bots take the empty seats. After a restart, whoever is still absent forfeits."""
        self._wait(None)
        self._is_in_play = True
        seats: dict[Account, Seat] = dict(self.present.items())
        if self.contest.state is ContestState.OPEN:
            for number in range(1, (self.contest.plan.players or 0) - len(seats) + 1):
                bot = self._referee.bot_seat(f"{self._settings.bot} bot {number}", self._rng)
                seats[bot.account] = bot
            self.contest.entrants = self._rng.sample(list(seats), len(seats))
            self._save(ContestState.RUNNING)
        for account in self._survivors - seats.keys():
            is_a_bot = account.token is None
            seats[account] = (
                self._referee.bot_seat(account.name, self._rng) if is_a_bot else AbsentSeat(account)
            )
        self._spawn(self._play(seats))

    def resume(self) -> None:
        if self.contest.state is ContestState.RUNNING and not self._is_in_play:
            if set(self.awaited) <= self.present.keys():
                self.start()
            elif self.present:
                self._wait(self.start)

    @property
    def _survivors(self) -> set[Account]:
        losers = {match.loser for match in self._matches}
        return {account for account in self.contest.entrants if account.id not in losers}

    def _join_late(self, seat: RemoteSeat) -> None:
        if seat.account in set(self.contest.entrants) - self._survivors:
            seat.dismiss()  # Told to join again with the others, it has done nothing wrong.
        elif self._is_in_play or seat.account not in self.contest.entrants:
            raise RefusedError(f"The game {Refusal.STARTED}.")
        elif self._seat(seat):
            self.resume()

    async def _play(self, seats: dict[Account, Seat]) -> None:
        async def duel(tie: Tie) -> None:
            a, b = self._rng.sample([seats[side] for side in tie.sides if side], 2)
            self._matches.append(match := await self._referee.play(self._game, (a, b), self._rng))
            winner, loser = (a, b) if a.account.id == match.winner else (b, a)
            self._tasks.start(self._referee.release(loser))
            await self._referee.wait_until_idle(winner)

        for number in range(len(self._rounds)):
            ties = [tie for tie in self._rounds[number] if not tie.winner]
            await asyncio.gather(*map(duel, ties))
        self._end(ContestState.FINISHED, self._outcome)

    @property
    def _rounds(self) -> list[list[Tie]]:
        return bracket(self.contest.entrants, self._matches)

    def _outcome(self) -> Bracket:
        players = self._store.players
        rounds = [
            [MatchSummary.of(t.match, players) for t in ties if t.match] for ties in self._rounds
        ]
        return Bracket(self.contest.id, rounds, rounds[-1][0].winner)
