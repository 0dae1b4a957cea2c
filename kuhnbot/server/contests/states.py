"""The states of a contest, and how long it waits for teams. Both are the same for every contest."""

from kuhnbot.server.results import Contest, ContestState

DEFAULT_WAIT, DEFAULT_WAIT_AFTER_A_RESTART = 60.0, 600.0

NEXT_STATE = {
    ContestState.OPEN: {"start": ContestState.RUNNING, "cancel": ContestState.CANCELLED},
    ContestState.RUNNING: {"finish": ContestState.FINISHED, "cancel": ContestState.CANCELLED},
    ContestState.FINISHED: {"reopen": ContestState.RUNNING, "cancel": ContestState.CANCELLED},
    ContestState.CANCELLED: {},
}
"""The steps that a contest can take from each state, and where each leads."""


def seconds_to_wait(
    contest: Contest, misses_a_roster_team: bool, is_after_a_restart: bool = False
) -> float | None:
    """Say how long a contest waits before it goes on without some teams, or None for no limit.

    Only a wait that the teacher chose may cost a team of the roster its place.
    """
    if contest.plan.wait is not None:
        return contest.plan.wait
    if misses_a_roster_team or contest.seats is None:
        return None
    return DEFAULT_WAIT_AFTER_A_RESTART if is_after_a_restart else DEFAULT_WAIT
