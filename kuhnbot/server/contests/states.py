"""The states of a contest, what it can need from a team, and how long it waits for that."""

from enum import Enum, auto
from typing import NamedTuple

from kuhnbot.server.results import Contest, ContestState

DEFAULT_WAIT = 60.0

NEXT_STATE = {
    ContestState.OPEN: {"start": ContestState.RUNNING, "cancel": ContestState.CANCELLED},
    ContestState.RUNNING: {"finish": ContestState.FINISHED, "cancel": ContestState.CANCELLED},
    ContestState.FINISHED: {"reopen": ContestState.RUNNING, "cancel": ContestState.CANCELLED},
    ContestState.CANCELLED: {},
}
"""The steps that a contest can take from each state, and where each leads."""


class Duty(Enum):
    """What a contest needs from a team. The most urgent comes first."""

    ANSWER = auto()
    """It is connected, but has stalled, or has not confirmed its last result."""
    COME_BACK = auto()
    """It is not connected, and has matches left."""
    STAY = auto()
    """It is connected, and all is well."""
    BE_READY = auto()
    """It is not connected, and has no match left now, but it may get more."""
    JOIN = auto()
    JOIN_IF_THERE_IS_ROOM = auto()
    NOTHING = auto()


class Need(NamedTuple):
    """What a contest needs from one team, by when, and what happens otherwise."""

    duty: Duty
    seconds_left: float | None = None
    """None means that no clock is running for it now."""
    otherwise: str = ""


def seconds_to_wait(contest: Contest, misses_a_roster_team: bool) -> float | None:
    """Say how long a contest waits before it goes on without some teams, or None for no limit.

    Only a wait that the teacher chose may cost a team of the roster its place.
    """
    if contest.plan.wait is not None:
        return contest.plan.wait
    if misses_a_roster_team or contest.seats is None:
        return None
    return DEFAULT_WAIT
