"""Put into words what a contest needs from a team, for the team's page and for `play`."""

from collections.abc import Sequence

from kuhnbot.server.contests import knock_out, league
from kuhnbot.server.contests.knock_out_organiser import KnockOutOrganiser
from kuhnbot.server.contests.league_organiser import LeagueOrganiser
from kuhnbot.server.contests.organiser import LEFT_EMPTY, Organiser
from kuhnbot.server.contests.states import Duty
from kuhnbot.server.results import ContestState, Forfeit
from kuhnbot.server.teams.accounts import Account

_MOST_NAMES = 12
_DISABLED = "The teacher has disabled this team, so ask the teacher."
_WHY_AND_WHAT = {
    Duty.ANSWER: "has stopped answering in {title}, or has not confirmed its last result. "
    "If that lasts, it must {start}",
    Duty.COME_BACK: "has matches left in {title}, but is not connected to it. It must {start}",
    Duty.BE_READY: "is not connected to {title}. It gets more matches if another team joins or "
    "comes back. To play those, it must {start}",
    Duty.JOIN: "has not joined {title}. To take part, it must {start}",
    Duty.JOIN_IF_THERE_IS_ROOM: "has no seat in {title}, which is full. If a seat becomes free, it "
    "must {start}",
}


def status_on_server(team: Account, organisers: Sequence[Organiser], is_playing: bool) -> str:
    """Give the team's status in the contest that needs it most."""
    duties = {organiser: organiser.need_of(team).duty for organiser in reversed(organisers)}
    needing = [organiser for organiser, duty in duties.items() if duty is not Duty.NOTHING]
    if needing:
        return status_in(min(needing, key=lambda organiser: duties[organiser].value), team)
    if team.is_disabled or team.left_empty_at:
        return _DISABLED if team.is_disabled else LEFT_EMPTY
    now = "No contest is waiting for this team, so it need not do anything."
    if is_playing:
        now = "This team is playing a practice match."
    latest = next((o for o in duties if team in o.contest.entrants), None)
    return f"{_why_it_is_out(latest, team) if latest else ''} {now}".strip()


def status_in(organiser: Organiser, team: Account) -> str:
    contest, need = organiser.contest, organiser.need_of(team)
    if team.is_disabled:
        return _DISABLED
    if need.duty is Duty.NOTHING:
        # When a contest ends, the server tells its players in a message of its own.
        no_match = "" if contest.is_over else f"{contest.title} has no match for this team."
        return _why_it_is_out(organiser, team) or no_match
    if organiser.is_playing(team):
        return f"This team is playing a match in {contest.title}."
    if need.duty is Duty.STAY:
        return f"{_why_it_waits(organiser, team)}. Keep the bot running."
    start = f"start its bot with --play {contest.id}"
    status = "This team " + _WHY_AND_WHAT[need.duty].format(title=contest.title, start=start)
    if not need.otherwise:
        return status
    deadline = "" if need.seconds_left is None else f" The wait ends in {need.seconds_left:.0f} s."
    return f"{status} (or else {need.otherwise}).{deadline}"


def _why_it_is_out(organiser: Organiser, team: Account) -> str:
    contest = organiser.contest
    if team in contest.withdrawn_at_end:
        return (
            f"This team was withdrawn when {contest.title} ended, because it had played under half "
            "as many matches as the median team."
        )
    if team in contest.withdrawn:
        return f"The teacher has withdrawn this team from {contest.title}."
    if isinstance(organiser, KnockOutOrganiser):
        for match in (box.match for boxes in organiser.rounds for box in boxes if box.match):
            if match.loser == team.id and match.forfeit == Forfeit.LEFT:
                return f"This team forfeited in {contest.title}, because it was not connected."
    return ""


def _why_it_waits(organiser: Organiser, team: Account) -> str:
    title = organiser.contest.title
    if organiser.contest.state is ContestState.OPEN:
        return f"This team has joined {title}, which {when_it_starts(organiser)}"
    if isinstance(organiser, LeagueOrganiser):
        return _why_it_waits_in_a_league(organiser, team)
    assert isinstance(organiser, KnockOutOrganiser)
    for box in knock_out.due_boxes(organiser.rounds):
        if team in box.sides:
            opponent = listed([side for side in box.sides if side and side is not team])
            return f"This team is waiting for {opponent} in {title}"
    has_a_bye = any(box.sides == (team,) for box in organiser.rounds[0])
    is_first_round = any(box.winner is None for box in organiser.rounds[0])
    cause = "has a bye" if has_a_bye and is_first_round else "has won its match"
    return f"This team {cause} in {title}, and plays in the next round"


def _why_it_waits_in_a_league(organiser: LeagueOrganiser, team: Account) -> str:
    title = organiser.contest.title
    if team in organiser.between_matches:
        return f"This team has just ended a match in {title}"
    left = list(league.opponents_left(organiser.contest, organiser.scoreboard, team))
    if not left:
        return f"This team has played all its matches so far in {title}"
    if any(organiser.need_of(other).duty is Duty.STAY for other in left):
        return f"This team's next opponent in {title} is still in another match"
    return f"This team's opponents in {title} are absent or do not answer ({listed(left, 3)})"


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
