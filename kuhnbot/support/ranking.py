"""Rank players by their mean win rate over their opponents: the arena's entrants, or a class."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import zip_longest
from math import hypot
from statistics import fmean
from typing import Generic, NamedTuple, TypeVar

from kuhnbot.support.intervals import Estimate, around

_Player = TypeVar("_Player", bound=Hashable)


class Meeting(NamedTuple):
    """One player's win rate against one opponent, and half the width of its 95% interval."""

    win_rate: float
    margin: float


class Place(NamedTuple, Generic[_Player]):
    player: _Player
    rating: Estimate
    is_ahead: bool
    """Of the next place, by more than chance explains."""


def rank(meetings: Mapping[_Player, Mapping[_Player, Meeting]]) -> list[Place[_Player]]:
    """Best first. `meetings[a][b]` is how a did against b. A player with none is left out."""
    means = {a: fmean(m.win_rate for m in row.values()) for a, row in meetings.items() if row}

    def margins(a: _Player) -> dict[_Player, float]:
        return {b: meeting.margin / len(meetings[a]) for b, meeting in meetings[a].items()}

    def is_ahead(a: _Player, b: _Player) -> bool:
        ours, theirs = margins(a), margins(b)
        shared = ours.pop(b, 0) + theirs.pop(a, 0)  # One's luck against the other counts twice.
        return means[a] - means[b] > hypot(shared, *ours.values(), *theirs.values()) + 1e-6

    order: Sequence[_Player] = sorted(means, key=lambda player: -means[player])
    return [
        Place(a, around(means[a], hypot(*margins(a).values())), b is not None and is_ahead(a, b))
        for a, b in zip_longest(order, order[1:])
    ]
