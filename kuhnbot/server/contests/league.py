"""What a league still has to play, and what it waits for. Every two teams play equally often."""

from collections.abc import Sequence
from enum import Enum, auto

from kuhnbot.server.results import Contest
from kuhnbot.server.storage.scoreboard import Scoreboard
from kuhnbot.server.teams.accounts import Account


class Awaits(Enum):
    """What a running league waits for while no match is in play."""

    NOTHING = auto()
    """The league is finished."""
    ABSENT_TEAMS = auto()
    """Teams that have matches left are not connected."""
    LATECOMERS = auto()
    """No match can be played now, but seats are free."""
    A_MATCH_AFTER_REOPENING = auto()
    """The teacher has reopened it, and no match has been played since."""
    TEACHER = auto()
    """Only the matches of disabled teams are left."""


def unplayed(league: Contest, scoreboard: Scoreboard) -> int:
    """Count the matches that are not played, those of disabled teams included."""
    teams = len(league.entrants)
    return max(0, teams * (teams - 1) // 2 * league.matches_per_pair - scoreboard.matches)


def with_matches_left(
    league: Contest, scoreboard: Scoreboard, teams: Sequence[Account]
) -> list[Account]:
    """Pick the teams that can still play. Matches of a disabled team cannot be played."""
    enabled = [team for team in league.entrants if not team.is_disabled]

    def has_a_match_left(team: Account) -> bool:
        others = (other for other in enabled if other is not team)
        return any(scoreboard.played(team, other) < league.matches_per_pair for other in others)

    return [team for team in teams if not team.is_disabled and has_a_match_left(team)]


def next_opponent(
    league: Contest, scoreboard: Scoreboard, team: Account, free_teams: Sequence[Account]
) -> Account | None:
    """The free team that this one has played least, or None if it is done with them all."""
    opponent = min(free_teams, key=lambda free: scoreboard.played(team, free), default=None)
    if opponent and scoreboard.played(team, opponent) < league.matches_per_pair:
        return opponent
    return None


def in_seat_order(
    league: Contest, scoreboard: Scoreboard, team: Account, opponent: Account
) -> tuple[Account, Account]:
    """Order two teams for their next match. The first one opens, and they take turns at that."""
    a, b = sorted((team, opponent), key=lambda account: account.id)
    # If a pair plays an odd number of matches, one team opens once more than the other. Adding
    # their positions among the entrants gives each team that advantage in half of its pairs.
    turn = scoreboard.played(a, b) + league.entrants.index(a) + league.entrants.index(b)
    return (b, a) if turn % 2 else (a, b)


def awaits(league: Contest, scoreboard: Scoreboard) -> Awaits:
    """Work out what a running league waits for, given that no match is in play."""
    if league.matches_when_reopened == scoreboard.matches:
        return Awaits.A_MATCH_AFTER_REOPENING
    if unplayed(league, scoreboard):
        if with_matches_left(league, scoreboard, league.entrants):
            return Awaits.ABSENT_TEAMS
        if league.is_run_by_the_teacher:
            return Awaits.TEACHER
    if len(league.entrants) < (league.plan.players or 0):
        return Awaits.LATECOMERS
    return Awaits.NOTHING


def may_give_up(league: Contest, awaited: Awaits) -> bool:
    """Whether the league finishes by itself if what it waits for does not come in time."""
    if awaited is Awaits.ABSENT_TEAMS:
        return not league.is_run_by_the_teacher
    return awaited is Awaits.LATECOMERS
