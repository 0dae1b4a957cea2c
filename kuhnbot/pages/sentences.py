"""Say in words what a contest is waiting for, how it ended, and what a button will do."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from kuhnbot.server.contests.knock_out_organiser import KnockOutOrganiser
from kuhnbot.server.contests.league import Awaits
from kuhnbot.server.contests.league_organiser import LeagueOrganiser
from kuhnbot.server.contests.organiser import Organiser
from kuhnbot.server.contests.standings import Standings
from kuhnbot.server.results import Contest, ContestState
from kuhnbot.server.teams.accounts import Account
from kuhnbot.support.plurals import count_of

_MOST_NAMES = 12
_FORFEITS_ITS_MATCH = "It forfeits any match that it is playing."


def state_of(organiser: Organiser, standings: Standings) -> str:
    """What the contest is waiting for and until when, or how it ended."""
    match organiser.contest.state:
        case ContestState.OPEN:
            return _when_it_starts(organiser)
        case ContestState.CANCELLED:
            return "The teacher cancelled it, so it has no winner."
        case ContestState.FINISHED:
            return _who_won(organiser, standings)
    if isinstance(organiser, KnockOutOrganiser):
        return _what_a_knock_out_awaits(organiser)
    assert isinstance(organiser, LeagueOrganiser)
    return _what_a_league_awaits(organiser)


def question_before(action: str, organiser: Organiser) -> str:
    """What to ask the teacher before an action that ends or forfeits something. Otherwise, ""."""
    contest = organiser.contest
    if action == "cancel":
        return (
            f"Cancel {contest.title}? It ends now with no winner, and its teams are sent away. "
            "The matches in play count for nobody, and the results so far are kept. "
            "This cannot be undone."
        )
    if action == "finish" and isinstance(organiser, LeagueOrganiser):
        unplayed = count_of(organiser.unplayed, "match", "matches")
        return (
            f"Finish {contest.title} now, with {unplayed} unplayed? Unplayed matches count for "
            "nobody, and the teams are sent away. You can reopen the league later."
        )
    if action == "start" and (absent := organiser.would_forfeit):
        return (
            f"Go on without {listed(absent, len(absent))}? A team that is absent when its match "
            "is due forfeits it, and is out of the knock-out. This cannot be undone."
        )
    if action == "start" and not contest.is_league:
        return (
            f"Start {contest.title} with {listed(organiser.ready)}? "
            "No other team can join a knock-out after it has started."
        )
    return ""


def question_before_disabling(team: Account, contests: Mapping[str, Contest]) -> str:
    sentences = [
        f"Disable {_with_roster_name(team)}? It cannot join anything until you enable it.",
        _FORFEITS_ITS_MATCH,
    ]
    for contest in list(contests.values()):
        if contest.state is not ContestState.RUNNING or team not in contest.entrants:
            continue
        if not contest.is_league:
            sentences.append(f"It forfeits any match that it has left in {contest.title}.")
        elif contest.is_run_by_the_teacher:
            sentences.append(f"Its remaining matches in {contest.title} stay unplayed.")
        else:
            sentences.append(f"{contest.title} will finish without its remaining matches.")
    return " ".join(sentences)


def question_before_a_new_token(team: Account) -> str:
    return (
        f"Give {_with_roster_name(team)} a new token? The old token stops working at once, and "
        f"the team must join again with the new one. {_FORFEITS_ITS_MATCH}"
    )


def listed(players: Sequence[Account], most: int = _MOST_NAMES) -> str:
    """Their names, as in "A, B and C"."""
    names = [player.shown_name for player in players[:most]]
    if len(players) > most:
        names.append(f"{len(players) - most:,} more")
    return " and ".join([", ".join(names[:-1]), names[-1]]) if len(names) > 1 else "".join(names)


def _when_it_starts(organiser: Organiser) -> str:
    plan = organiser.contest.plan
    joined = count_of(len(organiser.present), "team has", "teams have")
    if not plan.starts_itself:
        when = "when the teacher presses Start"
    elif (deadline := _deadline(organiser)) and (organiser.can_start or not plan.matches):
        when = f"by itself {deadline}"
    else:
        when = f"at most {plan.wait:g} s after the {'second' if plan.matches else 'first'} arrival"
    when_full = f", or as soon as all {plan.players} seats are taken" if plan.players else ""
    return f"It is waiting for teams, and {joined} joined. It starts {when}{when_full}."


def _what_a_league_awaits(organiser: LeagueOrganiser) -> str:
    left, deadline = count_of(organiser.unplayed, "match", "matches"), _deadline(organiser)
    only_disabled_teams_can_play = f"It has {left} left, which only disabled teams can play."
    match organiser.awaited:
        case Awaits.ABSENT_TEAMS:
            unconfirmed = organiser.unconfirmed
            awaited_teams = listed([*organiser.absent, *unconfirmed]) or "teams"
            waits = f"It has {left} left, and is waiting for {awaited_teams}."
            if unconfirmed:
                waits += f" The last result has not been confirmed by {listed(unconfirmed)}."
            if deadline:
                return f"{waits} If nobody comes, it finishes {deadline}."
        case Awaits.LATECOMERS:
            waits = (
                only_disabled_teams_can_play if organiser.unplayed else "All matches are played."
            )
            waits += " It is waiting for teams to take its free seats."
            if deadline:
                return f"{waits} If nobody comes, it finishes {deadline}."
        case Awaits.A_MATCH_AFTER_REOPENING:
            waits = "The teacher has reopened it, and it is waiting for the teams to join again."
        case Awaits.TEACHER:
            waits = only_disabled_teams_can_play
        case _:
            return f"It is being played, and has {left} left."
    return f"{waits} It has no deadline now, but the teacher can finish it."


def _what_a_knock_out_awaits(organiser: KnockOutOrganiser) -> str:
    if not (absent := organiser.awaited_teams):
        return "It is being played. The loser of each match is out."
    if deadline := _deadline(organiser):
        return (
            f"It is waiting for {listed(absent)}. A team forfeits if it is not back when its wait "
            f"ends. The next wait ends {deadline}."
        )
    return f"It is waiting for {listed(absent)}. The wait begins when the first team is back."


def _who_won(organiser: Organiser, standings: Standings) -> str:
    if isinstance(organiser, KnockOutOrganiser):
        winner = organiser.rounds[-1][0].winner
        return f"The winner is {winner.shown_name}." if winner else "It has no winner."
    assert isinstance(organiser, LeagueOrganiser)
    leaders = standings.leaders
    if not leaders:
        return f"It finished with {count_of(organiser.unplayed, 'match', 'matches')} unplayed."
    if standings.is_provisional:
        result = (
            f"It finished with {count_of(organiser.unplayed, 'match', 'matches')} unplayed. "
            f"The provisional first place goes to {listed(leaders)}."
        )
    elif len(leaders) > 1:
        result = f"All matches are played. The winners are {listed(leaders)}, with equal wins."
    else:
        result = f"All matches are played. The winner is {listed(leaders)}."
    first_place = [record.player for record in standings.records if record.place == 1]
    if passed_over := [team for team in first_place if team not in leaders]:
        result += f" {listed(passed_over)} would be first, but a disabled team cannot win."
    return result


def _deadline(organiser: Organiser) -> str:
    """When its wait ends, as in "in 42 s (at 14:03:10)", or "" if it has no deadline."""
    if (seconds := organiser.seconds_left) is None:
        return ""
    return f"in {seconds:.0f} s (at {datetime.now() + timedelta(seconds=seconds):%H:%M:%S})"


def _with_roster_name(team: Account) -> str:
    if team.roster_name in (None, team.shown_name):
        return team.shown_name
    return f"{team.shown_name} (on the roster as {team.roster_name})"
