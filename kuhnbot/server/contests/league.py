"""What a league still has to play, and what it waits for. Every two teams play equally often."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import combinations
from statistics import median

import numpy as np
from numpy.typing import NDArray

from kuhnbot.server.results import Contest
from kuhnbot.server.storage.scoreboard import Scoreboard
from kuhnbot.server.teams.accounts import Account

# A pair may be this many matches ahead of the pair that has played least. With 1, the whole league
# would wait for the longest match of each round.
_MOST_ROUNDS_AHEAD = 3


class Awaits(Enum):
    """What a running league waits for while no match is in play."""

    NOTHING = auto()
    """The league is finished."""
    ABSENT_TEAMS = auto()
    """Teams that have matches left are not connected."""
    LATECOMERS = auto()
    """All matches are played, but more teams are expected."""
    ONE_MORE_MATCH = auto()
    """The teacher has reopened it or changed its roster, and no match has been played since."""
    TEACHER = auto()
    """Only the matches of disabled teams are left, or fewer than two teams are still in."""


def unplayed(league: Contest, scoreboard: Scoreboard) -> int:
    """Count the matches that the teams that are still in have left."""
    teams, withdrawn = league.still_in, list(league.withdrawn)
    uncounted = sum(scoreboard.played(gone, team) for gone in withdrawn for team in teams)
    uncounted += sum(scoreboard.played(a, b) for a, b in combinations(withdrawn, 2))
    planned = len(teams) * (len(teams) - 1) // 2 * league.matches_per_pair
    return max(0, planned - scoreboard.matches + uncounted)


def opponents_left(league: Contest, scoreboard: Scoreboard, team: Account) -> Iterator[Account]:
    """Yield the teams that this one has still to play."""
    for other in league.still_in:
        if other is not team and scoreboard.played(team, other) < league.matches_per_pair:
            yield other


def with_matches_left(
    league: Contest, scoreboard: Scoreboard, teams: Sequence[Account]
) -> list[Account]:
    """Pick the teams that can still play. Matches of a disabled team cannot be played."""
    return [
        team
        for team in teams
        if not (team.is_disabled or team in league.withdrawn)
        and any(not other.is_disabled for other in opponents_left(league, scoreboard, team))
    ]


def played_too_little(league: Contest, scoreboard: Scoreboard) -> list[Account]:
    """List the teams that have played under half as many matches as the median team."""
    teams = league.still_in
    played = {team: sum(scoreboard.played(team, other) for other in teams) for team in teams}
    least = median(played.values()) / 2 if played else 0
    return [team for team in teams if played[team] < least]


def next_pairs(
    played: NDArray[np.int_], present: list[int], free: list[int], matches_per_pair: int
) -> Iterator[tuple[int, int]]:
    """Pair the `free` teams, in rounds among the `present` ones. Pairs that are behind go first.

    Teams are given by their index in `played`, which counts the matches of each pair, and which has
    `matches_per_pair` on its diagonal. Among equal pairs, the teams early in `free` go first.
    """
    if len(free) < 2:
        return
    limit = min(matches_per_pair, played[np.ix_(present, present)].min() + _MOST_ROUNDS_AHEAD)
    among_free = played[np.ix_(free, free)]
    while among_free.min() < limit:
        pair = list(np.unravel_index(among_free.argmin(), among_free.shape))
        among_free[pair, :] = among_free[:, pair] = limit
        yield free[pair[0]], free[pair[1]]


def in_seat_order(
    league: Contest, scoreboard: Scoreboard, team: Account, opponent: Account
) -> tuple[Account, Account]:
    """Order two teams for their next match. The first one opens, and they take turns at that."""
    a, b = sorted((team, opponent), key=lambda account: account.id)
    # If a pair plays an odd number of matches, one team opens once more than the other. Adding
    # their positions among the entrants gives each team that advantage in half of its pairs.
    turn = scoreboard.played(a, b) + league.entrants.index(a) + league.entrants.index(b)
    return (b, a) if turn % 2 else (a, b)


def awaits(league: Contest, scoreboard: Scoreboard, expects_latecomers: bool) -> Awaits:
    """Work out what a running league waits for, given that no match is in play."""
    if league.matches_when_reopened == scoreboard.matches:
        return Awaits.ONE_MORE_MATCH
    if unplayed(league, scoreboard):
        can_go_on = with_matches_left(league, scoreboard, league.entrants)
        return Awaits.ABSENT_TEAMS if can_go_on else Awaits.TEACHER
    if expects_latecomers:
        return Awaits.LATECOMERS
    return Awaits.NOTHING if len(league.still_in) > 1 else Awaits.TEACHER
