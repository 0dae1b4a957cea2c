"""What the teacher can do while the server runs. Each function runs on its event loop."""

from collections.abc import Collection

from kuhnbot.protocol.wire import Refusal
from kuhnbot.server.contests.league_organiser import LeagueOrganiser
from kuhnbot.server.contests.organiser import Organiser
from kuhnbot.server.contests.states import NEXT_STATE
from kuhnbot.server.results import ContestState
from kuhnbot.server.server import Server
from kuhnbot.server.settings import ContestPlan
from kuhnbot.server.teams.accounts import Account
from kuhnbot.server.teams.names import why_not_allowed
from kuhnbot.server.teams.roster import Roster
from kuhnbot.support.errors import KuhnbotError


class UnconfirmedError(Exception):
    """The teacher has not yet seen what the button would do."""


def actions_for(organiser: Organiser) -> list[str]:
    """List the buttons that the teacher may press now."""
    actions = ["start"] if organiser.can_start else []
    steps = NEXT_STATE[organiser.contest.state]
    if isinstance(organiser, LeagueOrganiser):
        may_go_on = organiser.unplayed or organiser.has_room or organiser.contest.withdrawn_at_end
        actions += [step for step in steps if step == "finish" or (step == "reopen" and may_go_on)]
    return [*actions, "cancel"] if "cancel" in steps else actions


def can_add_seats(organiser: Organiser) -> bool:
    contest = organiser.contest
    has_no_draw = contest.is_league or contest.state is ContestState.OPEN
    return bool(contest.seats) and has_no_draw and contest.state is not ContestState.CANCELLED


async def open_contest(server: Server, plan: ContestPlan, title: str) -> str:
    """Open a contest, and return its id."""
    contest, stored = server.lobby.open_contest(plan, title)
    await server.store.is_stored(stored)
    return contest.id


async def press_button(
    server: Server, organiser: Organiser, action: str, teams: Collection[int] | None = None
) -> None:
    """Do one of `actions_for`.

    `teams` has the ids of those that the teacher lets forfeit by "start", or withdraws by "finish".
    """
    contest = organiser.contest
    if action not in actions_for(organiser):
        if action == "start" and contest.state is ContestState.OPEN:
            raise KuhnbotError(f"Too few teams have joined {contest.title} to start it.")
        raise KuhnbotError(f"That cannot be done now: {contest.title} is {contest.state}.")
    if action == "start" and any(team.id not in (teams or ()) for team in organiser.would_forfeit):
        raise UnconfirmedError
    if action == "finish" and isinstance(organiser, LeagueOrganiser):
        if teams is None and organiser.played_too_little:
            raise UnconfirmedError
        organiser.finish([team for team in contest.still_in if team.id in (teams or ())])
    else:
        getattr(organiser, action)()
    await _saved(server)


async def add_seats(server: Server, organiser: Organiser, seats: int) -> None:
    contest, most = organiser.contest, server.settings.limits.contest_seats
    if not can_add_seats(organiser):
        raise KuhnbotError(f"No seats can be added to {contest.title} now.")
    if (contest.seats or 0) + seats > most:
        raise KuhnbotError(f"A contest can have at most {most} seats.")
    organiser.add_seats(seats)
    await _saved(server)


async def set_withdrawn(server: Server, league: Organiser, team: Account, is_out: bool) -> None:
    """Withdraw a team from a league, or take it back in."""
    if not (isinstance(league, LeagueOrganiser) and team in league.contest.entrants):
        raise KuhnbotError(f"{team.shown_name} is not in that league.")
    league.set_withdrawn(team, is_out)
    await _saved(server)


async def set_disabled(server: Server, team: Account, is_disabled: bool) -> None:
    """Disable or enable a team. A disabled team is disconnected, and cannot join.

    It is withdrawn from a running league in which it has no match, until it is enabled again.
    """
    team.is_disabled = is_disabled
    if is_disabled:
        server.service.disconnect(team, f"{Refusal.BANNED}.")
    for league in list(server.lobby.organisers.values()):
        is_in = team in league.contest.entrants and not league.contest.is_over
        if isinstance(league, LeagueOrganiser) and is_in and team not in league.scoreboard.players:
            contest = league.contest
            if is_disabled and team not in contest.withdrawn:
                league.set_withdrawn(team, True, until_enabled=True)
            elif not is_disabled and team in contest.withdrawn_while_disabled:
                league.set_withdrawn(team, False)
    server.lobby.advance_contests()
    server.store.save_players([team])
    await _saved(server)


async def replace_token(server: Server, team: Account) -> None:
    server.accounts.replace_token(team)
    server.service.disconnect(team, "This token has been replaced.")
    server.store.save_players([team])
    await _saved(server)


async def import_roster(
    server: Server, roster: Roster, key: str | None, shown: str, finished_too: Collection[str] = ()
) -> None:
    """Replace the roster, if its differences still have the fingerprint that was `shown`."""
    _require_a_database(server)
    differences = server.registrar.compare(roster, key)
    if differences.fingerprint != shown:
        raise UnconfirmedError
    server.registrar.import_upload(differences, finished_too)
    for organiser in server.lobby.organisers.values():
        organiser.note_a_new_roster()
    server.lobby.advance_contests()
    await _saved(server)


async def add_team(server: Server, name: str) -> str:
    """Add one team, and return its id."""
    _require_a_database(server)
    if refusal := why_not_allowed(name):
        raise KuhnbotError(refusal)
    if server.accounts.could_pass_for_another(None, name):
        raise KuhnbotError("That name is taken.")
    team = server.registrar.add(name)
    server.lobby.advance_contests()
    await _saved(server)
    return str(team.id)


def why_it_cannot_be_removed(server: Server, team: Account) -> str | None:
    is_drawn = any(
        team in c.entrants and not c.is_league for c in list(server.store.contests.values())
    )
    if is_drawn or server.store.latest_of(team, 1, server.store.last_match_id + 1):
        return "A team that has played cannot be removed. Disable it, or withdraw it from a league."
    if team in server.service.seats:
        return "A team that is connected cannot be removed. Disable it first."
    return None


async def remove_team(server: Server, team: Account) -> None:
    await _saved(server)  # Its last match may still be on its way to the database.
    if refusal := why_it_cannot_be_removed(server, team):
        raise KuhnbotError(refusal)
    server.registrar.remove(team)
    server.lobby.advance_contests()
    await _saved(server)


def _require_a_database(server: Server) -> None:
    if server.store.path is None:
        raise KuhnbotError("The teams would be lost. Start the server again with --db class.db.")


async def _saved(server: Server) -> None:
    """Wait until all changes so far are on the disk."""
    if not await server.store.is_stored(server.store.database.write()):
        raise KuhnbotError("That is done, but could not be saved. The server's output says why.")
