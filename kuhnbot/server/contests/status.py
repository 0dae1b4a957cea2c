"""Tell a team, in one sentence, why it is not playing and whether it must do something."""

from collections.abc import Sequence

from kuhnbot.server.contests import knock_out, league
from kuhnbot.server.contests.knock_out_organiser import KnockOutOrganiser
from kuhnbot.server.contests.league_organiser import LeagueOrganiser
from kuhnbot.server.contests.organiser import Organiser
from kuhnbot.server.results import ContestState
from kuhnbot.server.teams.accounts import Account

_MOST_NAMES = 12
_JUST_WAIT = "so it only has to stay connected."
_DISABLED = "The teacher has disabled this team, so ask the teacher."


def status_on_server(
    team: Account, organisers: Sequence[Organiser], is_connected: bool, is_playing: bool
) -> str:
    """Give the team's status in the contest that matters most to it now."""
    if team.is_disabled:
        return _DISABLED
    going_on = [organiser for organiser in reversed(organisers) if not organiser.contest.is_over]
    joined = [organiser for organiser in going_on if team in organiser.present]
    wanting = [organiser for organiser in going_on if team in organiser.absent]
    with_room = [o for o in going_on if o.has_room and team not in o.contest.entrants]
    if not joined and is_connected and (missed := wanting + with_room):
        contest = missed[0].contest
        return (
            f"This team is connected, but not to {contest.title}, so it must start its bot again "
            f"with --play {contest.id}"
        )
    entered = [organiser for organiser in going_on if team in organiser.contest.entrants]
    if matters := joined + wanting + with_room + entered:
        return status_in(matters[0], team)
    if is_playing:
        return "This team is playing a practice match."
    return "No contest is waiting for this team, so it need not do anything."


def status_in(organiser: Organiser, team: Account) -> str:
    contest = organiser.contest
    title = contest.title
    if team.is_disabled:
        return _DISABLED
    if contest.is_over:
        return f"{title} is {contest.state}."
    if team in contest.withdrawn:
        return f"The teacher has withdrawn this team from {title}, so ask the teacher."
    if organiser.is_playing(team):
        return f"This team is playing a match in {title}."
    if team not in organiser.present:
        return _when_absent(organiser, team)
    if contest.state is ContestState.OPEN:
        return f"This team has joined {title}, which {when_it_starts(organiser)}, {_JUST_WAIT}"
    if isinstance(organiser, LeagueOrganiser):
        return _in_a_league(organiser, team)
    assert isinstance(organiser, KnockOutOrganiser)
    for box in knock_out.due_boxes(organiser.rounds):
        if team in box.sides:
            opponent = listed([side for side in box.sides if side and side is not team])
            return f"This team is waiting for {opponent} in {title}, {_JUST_WAIT}"
    has_a_bye = any(box.sides == (team,) for box in organiser.rounds[0])
    is_first_round = any(box.winner is None for box in organiser.rounds[0])
    cause = "has a bye" if has_a_bye and is_first_round else "has won its match"
    return f"This team {cause} in {title}, and plays in the next round, {_JUST_WAIT}"


def _when_absent(organiser: Organiser, team: Account) -> str:
    contest = organiser.contest
    how = f"start its bot with --play {contest.id}"
    if isinstance(organiser, KnockOutOrganiser) and team in organiser.awaited_teams:
        seconds = organiser.seconds_left_for(team)
        when = "if the teacher goes on without it" if seconds is None else f"in {seconds:.0f} s"
        return (
            f"This team is not connected, and forfeits in {contest.title} {when}, so it must {how}"
        )
    if team in organiser.absent:
        return (
            f"This team has matches left in {contest.title}, but is not connected, so it must {how}"
        )
    if team not in contest.entrants and organiser.has_room:
        return f"This team has not joined {contest.title}, so to take part it must {how}"
    return f"This team has no match left in {contest.title}, so it need not do anything."


def _in_a_league(organiser: LeagueOrganiser, team: Account) -> str:
    title = organiser.contest.title
    if team not in organiser.ready:
        return f"This team's bot has stopped answering in {title}, so it must be started again."
    if team in organiser.between_matches:
        return f"This team has just ended a match in {title}, {_JUST_WAIT}"
    if team in organiser.unconfirmed:
        return (
            f"This team has not confirmed its last result in {title}, so if that lasts, its bot "
            "must be started again."
        )
    left = list(league.opponents_left(organiser.contest, organiser.scoreboard, team))
    if not left:
        return f"This team has played all its matches so far in {title}, {_JUST_WAIT}"
    if set(organiser.ready).isdisjoint(left):
        return f"This team's opponents in {title} are absent ({listed(left, 3)}), {_JUST_WAIT}"
    return f"This team's next opponent in {title} is still in another match, {_JUST_WAIT}"


def when_it_starts(organiser: Organiser) -> str:
    """Say what starts an open contest, as in "starts in 42 s"."""
    causes = ["when the teacher presses Start"] if organiser.settings.has_pages else []
    if seats := organiser.contest.seats:
        causes.insert(0, f"when all {seats} seats are taken")
    if (seconds := organiser.seconds_left) is not None:
        causes.insert(0, f"in {seconds:.0f} s")
    return f"starts {' or '.join(causes)}"


def listed(players: Sequence[Account], most: int = _MOST_NAMES) -> str:
    """Their names, as in "A, B and C"."""
    names = [player.shown_name for player in players[:most]]
    if len(players) > most:
        names.append(f"{len(players) - most:,} more")
    return " and ".join([", ".join(names[:-1]), names[-1]]) if len(names) > 1 else "".join(names)
