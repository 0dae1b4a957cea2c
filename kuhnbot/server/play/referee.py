"""Run matches: seat the bots, store each result, and only then tell the players."""

from collections import Counter
from contextlib import suppress
from random import Random, SystemRandom
from time import time

from kuhnbot.game import Result
from kuhnbot.server.events import Emit, MatchSummary
from kuhnbot.server.play.bots import BotPool, BotSeat
from kuhnbot.server.play.live_match import Game, LiveMatch, Verdict
from kuhnbot.server.play.seats import Seat
from kuhnbot.server.play.timing import Clock, Pacer
from kuhnbot.server.results import MatchRow
from kuhnbot.server.settings import ServerSettings
from kuhnbot.server.storage.store import Store
from kuhnbot.server.teams.accounts import Account, Accounts

# Two bots that both keep hanging look like a failing network, and must not play for ever.
_MOST_FAILURES_IN_A_ROW = 5


class Referee:
    """The referee runs all matches, in contests and outside them."""

    def __init__(
        self, settings: ServerSettings, accounts: Accounts, store: Store, bots: BotPool, emit: Emit
    ) -> None:
        self._settings, self._accounts, self._store = settings, accounts, store
        self._bots, self._emit = bots, emit
        self._rng = SystemRandom() if settings.seed is None else Random(settings.seed)
        self._failures_in_a_row: Counter[tuple[str, frozenset[int]]] = Counter()
        self.clock, self.pacer = Clock(), Pacer()
        self.live_matches: dict[LiveMatch, None] = {}
        """The keys are the matches in play, oldest first."""

    async def play(self, game: Game, sides: tuple[Seat, Seat], rng: Random) -> MatchRow | None:
        """Play one match, in which the first of `sides` opens. Return None if it was called off.

        Neither seat can play again before `wait_until_idle`.
        """
        if self._store.is_behind:  # A result could not be stored, so no more are made.
            waiting = [seat for seat in sides if not seat.has_left]
            await self._store.catch_up()
            for seat in waiting:
                seat.is_blameless |= seat.has_left
        live_match = LiveMatch(game, sides, self._settings, self.fork(rng))
        pair = game.id, frozenset(seat.account.id for seat in sides)
        async with self._bots.seated(sides, game.rules.deck):
            self.live_matches[live_match] = None
            try:
                may_be_played_again = self._failures_in_a_row[pair] < _MOST_FAILURES_IN_A_ROW
                verdict = await live_match.play(self.clock, self.pacer, may_be_played_again)
            finally:
                del self.live_matches[live_match]
            if verdict is None:
                self._failures_in_a_row[pair] += 1
                for seat in sides:
                    seat.call_off()
                a, b = (seat.account.shown_name for seat in sides)
                self._emit(f"The match of {a} and {b} was cut short, and must be played again.")
                return None
            del self._failures_in_a_row[pair]
            match, is_stored = _record(live_match, verdict), False
            try:
                if not await self._store.is_stored(self._store.add_match(match, live_match.hands)):
                    await self._store.catch_up()
                is_stored = True
            finally:  # It counts now, even if its contest is cancelled meanwhile.
                if is_stored or not self._store.is_behind:
                    sides[verdict.winner].end_match(Result.WIN, verdict.forfeit)
                    sides[1 - verdict.winner].end_match(Result.DEFEAT, verdict.forfeit)
                self._emit(MatchSummary.of(match, self._store.players))
        return match

    async def release(self, seat: Seat, why: str = "") -> None:
        """Let a player go once it has confirmed its last result."""
        await self.wait_until_idle(seat)
        seat.dismiss(why)

    async def wait_until_idle(self, seat: Seat) -> None:
        """Wait until the player has confirmed its result, but no longer than for a move."""
        with suppress(TimeoutError):
            async with self.clock.alarm(self._settings.move_timeout):
                await seat.wait_until_idle()

    def bot_account(self, name: str) -> Account:
        account = self._accounts.bot(name)
        if account.id not in self._store.players:
            self._store.save_players([account])
        return account

    def bot_seat(self, account: Account, rng: Random) -> BotSeat:
        return BotSeat(account, self.fork(rng))

    def fork(self, rng: Random | None = None) -> Random:
        """Make a random generator for one match or contest.

        With a seed, each gets its own, so that the timing of other matches cannot change a deal.
        """
        rng = rng or self._rng
        return rng if self._settings.seed is None else Random(rng.getrandbits(64))


def _record(live_match: LiveMatch, verdict: Verdict) -> MatchRow:
    game, side = live_match.game, verdict.winner
    return MatchRow(
        id=0,
        game_id=game.id,
        contest=game.contest.id if game.contest else None,
        cards=len(game.rules.deck),
        bank=game.rules.bank,
        winner=live_match.sides[side].account.id,
        loser=live_match.sides[1 - side].account.id,
        winner_bank=live_match.match.situation_of[side].bank,
        hands=live_match.match.hands,
        forfeit=verdict.forfeit,
        evidence=verdict.evidence,
        ended=int(time()),
    )
