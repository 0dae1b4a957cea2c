"""Rank players by their mean win rate over their opponents: the arena's entrants, or a class."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from itertools import zip_longest
from math import hypot, sqrt
from statistics import fmean
from typing import Generic, NamedTuple, TypeVar

from kuhnbot.support.intervals import Estimate, around, mean_of

_Player = TypeVar("_Player", bound=Hashable)

_EVEN_MATCHES = 4
_MARGIN_OF_ONE_MATCH = 0.98
"""Half the width of the 95% interval of a toss, which no other win rate exceeds."""


class Meeting(NamedTuple):
    """One player's win rate against one opponent, and half the width of its 95% interval."""

    win_rate: float
    margin: float


class Place(NamedTuple, Generic[_Player]):
    player: _Player
    rating: Estimate
    is_ahead: bool
    """Of the next place, by more than chance explains."""


def rank(meetings: Mapping[_Player, Mapping[_Player, Meeting | None]]) -> list[Place[_Player]]:
    """The places, best first. A player that has met nobody is left out.

    `meetings[a][b]` is how a did against b, or None if they were to meet and did not.
    """
    met = {a: {b: m for b, m in row.items() if m is not None} for a, row in meetings.items()}

    def part(a: _Player, b: _Player) -> float:
        return met[a][b].margin / len(met[a]) if b in met[a] else 0

    means = {}
    for player, row in met.items():
        if not row:
            continue
        rates = [meeting.win_rate for meeting in row.values()]
        # The interval is for the mean over all its opponents, and two margins are safe for that.
        # One allows for any result against those not met. The other takes those met as a sample.
        share_not_met = 1 - len(row) / len(meetings[player])
        for_any_result = hypot(*(part(player, opponent) for opponent in row)) + share_not_met
        as_a_sample = mean_of(rates)[1]
        means[player] = Meeting(fmean(rates), min(for_any_result, as_a_sample))
    return _places(means, part)


def _places(
    means: Mapping[_Player, Meeting], part: Callable[[_Player, _Player], float]
) -> list[Place[_Player]]:
    """`part(a, b)` is what a's matches against b add, in quadrature, to the margin of its mean."""

    def is_ahead(a: _Player, b: _Player) -> bool:
        shared = 2 * part(a, b) * part(b, a)  # One's luck against the other counts twice.
        margin = sqrt(means[a].margin ** 2 + means[b].margin ** 2 + shared)
        return means[a].win_rate - means[b].win_rate > margin + 1e-6

    order = sorted(means, key=lambda player: -means[player].win_rate)
    return [
        Place(a, around(*means[a]), b is not None and is_ahead(a, b))
        for a, b in zip_longest(order, order[1:])
    ]


@dataclass
class Record(Generic[_Player]):
    beat: dict[_Player, int] = field(default_factory=dict)
    """Its wins against each opponent that it has met."""
    wins: int = 0
    losses: int = 0
    sum_of_rates: float = 0
    sum_of_inverses: float = 0
    """Of the number of matches against each opponent."""

    @property
    def worth(self) -> float:
        """How many matches, spread evenly over its opponents, would say as much as its own."""
        return len(self.beat) ** 2 / self.sum_of_inverses


class Scoreboard(Generic[_Player]):
    """Ranks by counted wins. A win is added in constant time, and a ranking never visits pairs.

    Everyone starts with two wins and two losses, so one lucky match does not top the table. With
    an even schedule that is Agresti and Coull's interval, at its widest.
    """

    def __init__(self) -> None:
        self.records: dict[_Player, Record[_Player]] = defaultdict(Record)

    def wins(self, player: _Player, opponent: _Player) -> int:
        return self.records[player].beat.get(opponent, 0) if player in self.records else 0

    def add(self, winner: _Player, loser: _Player, matches: int = 1) -> None:
        before = self.wins(winner, loser) + self.wins(loser, winner)
        for player, opponent, won in ((winner, loser, matches), (loser, winner, 0)):
            record = self.records[player]
            earlier = record.beat.get(opponent, 0)
            record.beat[opponent] = earlier + won
            record.wins += won
            record.losses += matches - won
            record.sum_of_rates += (earlier + won) / (before + matches) - earlier / (before or 1)
            record.sum_of_inverses += 1 / (before + matches) - (before and 1 / before)

    def rank(self) -> list[Place[_Player]]:
        def mean(record: Record[_Player]) -> Meeting:
            worth, rate = record.worth, record.sum_of_rates / len(record.beat)
            matches = worth + _EVEN_MATCHES
            rating = round((rate * worth + _EVEN_MATCHES / 2) / matches, 9)  # So that ties are.
            return Meeting(rating, _MARGIN_OF_ONE_MATCH / sqrt(matches))

        def part(a: _Player, b: _Player) -> float:
            matches = self.wins(a, b) + self.wins(b, a)
            return matches and means[a].margin / sqrt(matches * self.records[a].sum_of_inverses)

        means = {player: mean(record) for player, record in self.records.items()}
        return _places(means, part)
