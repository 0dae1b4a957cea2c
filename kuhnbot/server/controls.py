"""What the teacher can do while the server runs. Each function runs on its event loop."""

from collections.abc import Collection

from kuhnbot.protocol.wire import Refusal
from kuhnbot.server.contests.league_organiser import LeagueOrganiser
from kuhnbot.server.contests.organiser import Organiser
from kuhnbot.server.results import ContestState
from kuhnbot.server.server import Server
from kuhnbot.server.settings import ContestPlan
from kuhnbot.server.teams.accounts import Account
from kuhnbot.support.errors import KuhnbotError


class UnconfirmedForfeitsError(Exception):
    """Teams would forfeit, and the teacher has not agreed to that for each of them."""


def actions_for(organiser: Organiser) -> list[str]:
    """List the buttons that the teacher may press now. Each is a method of the organiser."""
    state = organiser.contest.state
    actions = ["start"] if organiser.can_start else []
    if isinstance(organiser, LeagueOrganiser):
        if state is ContestState.RUNNING:
            actions.append("finish")
        elif state is ContestState.FINISHED and (organiser.unplayed or organiser.has_room):
            actions.append("reopen")
    return actions if organiser.contest.is_over else [*actions, "cancel"]


async def open_contest(server: Server, plan: ContestPlan, title: str) -> str:
    """Open a contest, and return its id."""
    contest, stored = server.lobby.open_contest(plan, title)
    await server.store.is_stored(stored)
    return contest.id


async def press_button(
    server: Server, organiser: Organiser, action: str, may_forfeit: Collection[int] = ()
) -> None:
    """Do one of `actions_for`. `may_forfeit` has the ids of the teams that may lose by it."""
    if action not in actions_for(organiser):
        contest = organiser.contest
        if action == "start" and contest.state is ContestState.OPEN:
            raise KuhnbotError(f"Too few teams have joined {contest.title} to start it.")
        raise KuhnbotError(f"That cannot be done now: {contest.title} is {contest.state}.")
    if action == "start" and any(team.id not in may_forfeit for team in organiser.would_forfeit):
        raise UnconfirmedForfeitsError
    getattr(organiser, action)()
    _check_saved(await server.store.is_stored(server.store.database.write()))


async def set_disabled(server: Server, team: Account, is_disabled: bool) -> None:
    """Disable or enable a team. A disabled team is disconnected, and cannot join."""
    team.is_disabled = is_disabled
    if is_disabled:
        server.service.disconnect(team, f"{Refusal.BANNED}.")
    server.lobby.advance_contests()
    _check_saved(await server.registrar.save(team))


async def replace_token(server: Server, team: Account) -> None:
    """Give the team a new token. It works even if an error then says that a file lacks it."""
    server.accounts.replace_token(team)
    server.service.disconnect(team, "This token has been replaced.")
    is_saved = await server.registrar.save(team)
    problem = await server.registrar.update_token_list()
    _check_saved(is_saved)
    if problem:
        raise KuhnbotError(f"The new token works, and is saved. {problem}")


def _check_saved(is_saved: bool) -> None:
    if not is_saved:
        raise KuhnbotError("That is done, but could not be saved. The server's output says why.")
