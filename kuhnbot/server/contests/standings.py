"""Who beat whom, kept up to date so that no page has to count the stored matches."""

from collections import Counter
from collections.abc import Iterable, Sequence
from threading import Lock
from typing import Any, NamedTuple

from kuhnbot.server.teams.accounts import Account
from kuhnbot.support.intervals import Estimate
from kuhnbot.support.ranking import Scoreboard

COLUMNS = (
    *("place", "name", "matches", "wins", "losses", "forfeits", "opponents"),
    *("rating", "low", "high", "ahead_of_next", "id"),
)
TEACHERS_COLUMNS = (*COLUMNS, "roster_name")


class StandingsRow(NamedTuple):
    place: int
    player: Account
    wins: int
    losses: int
    forfeits: int
    """They are among the losses."""
    opponents: int
    rating: Estimate
    is_ahead: bool
    """Of the next place, by more than chance explains."""


def as_json(
    rows: Iterable[StandingsRow], everyone: Iterable[Account], columns: Sequence[str]
) -> list[dict[str, Any]]:
    """Those of `everyone` who have not played come last, with no place and no rating."""
    values: dict[Account, tuple[object, ...]] = {}
    for place, player, wins, losses, forfeits, opponents, rating, is_ahead in rows:
        counts = wins + losses, wins, losses, forfeits, opponents
        values[player] = place, player.shown_name, *counts, *(round(r, 4) for r in rating), is_ahead
    for player in everyone:
        values.setdefault(player, (None, player.shown_name, *[0] * 5, None, None, None, False))
    rows_in_full = ((*row, player.id, player.roster_name) for player, row in values.items())
    return [dict(zip(columns, row, strict=False)) for row in rows_in_full]


class Standings:
    """The event loop adds to it, and any thread may read it."""

    def __init__(self) -> None:
        self._scoreboard: Scoreboard[Account] = Scoreboard()
        self._forfeits: Counter[Account] = Counter()
        self._lock = Lock()
        self.wins = self._scoreboard.wins
        self.matches = 0

    def add(self, winner: Account, loser: Account, matches: int, forfeits: int) -> None:
        with self._lock:
            self._scoreboard.add(winner, loser, matches)
            self._forfeits[loser] += forfeits
            self.matches += matches

    def played(self, a: Account, b: Account) -> int:
        return self.wins(a, b) + self.wins(b, a)

    def rows(self) -> list[StandingsRow]:
        """Best first. Equal ratings share a place."""
        rows: list[StandingsRow] = []
        with self._lock:
            for number, (player, rating, is_ahead) in enumerate(self._scoreboard.rank(), start=1):
                record = self._scoreboard.records[player]
                place = rows[-1].place if rows and rows[-1].rating[0] == rating[0] else number
                counts = record.wins, record.losses, self._forfeits[player], len(record.beat)
                rows.append(StandingsRow(place, player, *counts, rating, is_ahead))
        return rows
