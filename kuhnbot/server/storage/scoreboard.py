"""Who beat whom in the stored matches, kept up to date so that nobody has to count them."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Collection
from threading import Lock

import numpy as np

from kuhnbot.server.teams.accounts import Account
from kuhnbot.support.strengths import Pairs


class Scoreboard:
    """The wins of each pair of players. The event loop adds to it, and any thread may read it."""

    def __init__(self) -> None:
        self.matches = 0
        self.forfeits: dict[Account, Counter[Account]] = defaultdict(Counter)
        """How often each player has forfeited against each other player."""
        self.players: dict[Account, None] = {}
        """The keys are the players that have a match, in the order of their first match."""
        self._lock = Lock()
        # Each pair has a row of four numbers: the lower id, the higher, and the wins of each.
        self._rows = array("q")
        self._row_starts: dict[tuple[int, int], int] = {}

    def add(self, winner: Account, loser: Account, matches: int, forfeits: int) -> None:
        ids = min(winner.id, loser.id), max(winner.id, loser.id)
        with self._lock:
            if ids not in self._row_starts:
                self._rows.extend((*ids, 0, 0))
                self._row_starts[ids] = len(self._rows) - 4
                self.players.update({winner: None, loser: None})
            self._rows[self._row_starts[ids] + 2 + ids.index(winner.id)] += matches
            self.forfeits[loser][winner] += forfeits
            self.matches += matches

    def wins_and_losses(self, player: Account, opponent: Account) -> tuple[int, int]:
        """The player's wins and losses against this opponent."""
        is_first = player.id < opponent.id
        ids = (player.id, opponent.id) if is_first else (opponent.id, player.id)
        if (start := self._row_starts.get(ids)) is None:
            return 0, 0
        first_wins, second_wins = self._rows[start + 2], self._rows[start + 3]
        return (first_wins, second_wins) if is_first else (second_wins, first_wins)

    def played(self, player: Account, opponent: Account) -> int:
        return sum(self.wins_and_losses(player, opponent))

    def pairs(self, left_out: Collection[Account] = ()) -> tuple[list[Account], Pairs]:
        """All players, and their results by their index in that list, except those `left_out`."""
        with self._lock:
            players, rows = list(self.players), np.array(self._rows).reshape(-1, 4)
        is_counted = ~np.isin(rows[:, :2], [player.id for player in left_out]).any(axis=1)
        first_ids, second_ids, first_wins, second_wins = rows[is_counted].T
        ids = np.array([player.id for player in players], int)
        order = np.argsort(ids)
        first, second = order[np.searchsorted(ids[order], [first_ids, second_ids])]
        matches = (first_wins + second_wins).astype(float)
        return players, Pairs(len(players), first, second, matches, first_wins.astype(float))

    def forfeits_of(self, player: Account, left_out: Collection[Account]) -> int:
        with self._lock:
            return sum(n for other, n in self.forfeits[player].items() if other not in left_out)
