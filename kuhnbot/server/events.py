"""What the server reports to its log and its screen. No token is in any of it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any, TypeAlias

from kuhnbot.game import Situation
from kuhnbot.players.faults import Fault
from kuhnbot.server.results import Forfeit, MatchRow
from kuhnbot.server.teams.accounts import Account
from kuhnbot.support.errors import reason
from kuhnbot.support.plurals import count_of

_SECONDS_TO_FINISH = 3.0


@dataclass(frozen=True)
class MatchSummary:
    """A finished match, as it is printed and logged."""

    game_id: str
    cards: int
    winner: str
    loser: str
    banks: tuple[int, int]
    """The winner's bank and the loser's."""
    hands: int
    forfeit: Forfeit | None

    @staticmethod
    def of(match: MatchRow, players: dict[int, Account]) -> "MatchSummary":
        names = players[match.winner].shown_name, players[match.loser].shown_name
        return MatchSummary(
            match.game_id, match.cards, *names, match.banks, match.hands, match.forfeit
        )

    def __str__(self) -> str:
        result = f"{self.winner} beat {self.loser}"
        length = f"after {count_of(self.hands, 'hand')}"
        if self.forfeit:
            return f"{result}, who {self.forfeit}, {length}."
        by_lot = ", by lot" if min(self.banks) > 0 else ""
        winners, losers = Situation(*self.banks, seat=0).shown_banks
        return f"{result} {winners}:{losers} {length}{by_lot}."


@dataclass(frozen=True)
class Bracket:
    """A knock-out has finished."""

    game_id: str
    rounds: list[list[MatchSummary]]
    winner: str


@dataclass(frozen=True)
class LeagueStandings:
    """A league has finished."""

    game_id: str
    standings: list[dict[str, Any]]
    unplayed: int
    provisional: bool


@dataclass(frozen=True)
class LostResults:
    """The server has stopped, and the database does not have these matches."""

    matches: int
    database: str


Outcome: TypeAlias = MatchSummary | Bracket | LeagueStandings
ServerEvent: TypeAlias = Outcome | LostResults | Fault | str
"""An event that is just text is a warning."""
Emit: TypeAlias = Callable[[ServerEvent], None]

_TYPES = {MatchSummary: "match", Bracket: "tournament", LeagueStandings: "league"}


def as_record(outcome: Outcome) -> dict[str, object]:
    """Make a line for the log, or for `--json`."""
    return {"type": _TYPES[type(outcome)], **asdict(outcome)}


class Emitter:
    """Passes events on from its own thread, because the receiver may write to a disk."""

    def __init__(self, receive: Emit) -> None:
        self._receive, self._thread = receive, ThreadPoolExecutor(1, "emitter")

    def emit(self, event: ServerEvent) -> None:
        with suppress(RuntimeError):  # The server has stopped.
            self._thread.submit(self._pass_on, event)

    def close(self) -> None:
        with suppress(TimeoutError):
            self._thread.submit(lambda: None).result(_SECONDS_TO_FINISH)
        self._thread.shutdown(wait=False)

    def _pass_on(self, event: ServerEvent) -> None:
        try:
            self._receive(event)
        except Exception as error:
            self._receive(f"Cannot report a result: {reason(error)}. Playing on.")
