"""Say in words what a contest is waiting for, how it ended, and what a button will do."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from kuhnbot.server.contests.knock_out_organiser import KnockOutOrganiser
from kuhnbot.server.contests.league import Awaits
from kuhnbot.server.contests.league_organiser import LeagueOrganiser
from kuhnbot.server.contests.organiser import Organiser
from kuhnbot.server.contests.standings import Standings
from kuhnbot.server.contests.status import listed, when_it_starts
from kuhnbot.server.results import Contest, ContestState
from kuhnbot.server.teams.accounts import Account
from kuhnbot.support.plurals import count_of

_MAY_END = "If the league then has no match left, it ends, and all its teams are sent away."
_MATCH_IS_PLAYED_AGAIN = "If it is playing a contest's match, that is stopped, to be played again."


def state_of(organiser: Organiser, standings: Standings) -> str:
    """What the contest is waiting for and until when, or how it ended."""
    match organiser.contest.state:
        case ContestState.OPEN:
            joined = count_of(len(organiser.present), "team has", "teams have")
            return f"It is waiting for teams, and {joined} joined. It {when_it_starts(organiser)}."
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
    if action == "cancel" and contest.is_over:
        return f"Cancel {contest.title}? It will have no winner. This cannot be undone."
    if action == "cancel":
        return (
            f"Cancel {contest.title}? It ends now with no winner, and its teams are sent away. "
            "The matches in play count for nobody, and the results so far are kept. "
            "This cannot be undone."
        )
    if action == "finish" and isinstance(organiser, LeagueOrganiser):
        if not organiser.unplayed:
            return f"Finish {contest.title}? The teams are sent away. You can reopen it later."
        unplayed = count_of(organiser.unplayed, "match", "matches")
        return (
            f"Finish {contest.title} now, with {unplayed} unplayed? Unplayed matches count for "
            "nobody, and the teams are sent away. You can reopen the league later."
        )
    if action == "start" and (absent := organiser.would_forfeit):
        return (
            f"Go on without {', '.join(map(with_roster_name, absent))}? "
            "A team that is absent when its match "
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
        f"Disable {with_roster_name(team)}? It cannot join anything until you enable it.",
        _MATCH_IS_PLAYED_AGAIN,
    ]
    for contest in list(contests.values()):
        if contest.state is not ContestState.RUNNING or team not in contest.entrants:
            continue
        if not contest.is_league:
            sentences.append(f"In {contest.title}, it counts as absent.")
        else:
            sentences.append(
                f"If it has a match in {contest.title}, that league waits until you enable or "
                f"withdraw it. Otherwise it is withdrawn now. {_MAY_END}"
            )
    return " ".join(sentences)


def question_before_withdrawing(team: Account, league: Contest) -> str:
    return (
        f"Withdraw {with_roster_name(team)}? Its matches in {league.title} then count for nobody. "
        f"You can take it back in. {'' if league.is_over else _MAY_END}"
    )


def question_before_a_new_token(team: Account) -> str:
    return (
        f"Give {with_roster_name(team)} a new token? The old token stops working at once, and "
        f"the team must join again with the new one. {_MATCH_IS_PLAYED_AGAIN}"
    )


def _what_a_league_awaits(organiser: LeagueOrganiser) -> str:
    left, deadline = count_of(organiser.unplayed, "match", "matches"), _deadline(organiser)
    match organiser.awaited:
        case Awaits.ABSENT_TEAMS if not organiser.between_matches:
            unconfirmed = organiser.unconfirmed
            awaited_teams = listed([*organiser.absent, *unconfirmed]) or "teams"
            waits = f"It has {left} left, and is waiting for {awaited_teams}."
            if unconfirmed:
                waits += f" The last result has not been confirmed by {listed(unconfirmed)}."
            if deadline:
                return f"{waits} If nobody comes, it finishes {deadline}."
        case Awaits.LATECOMERS:
            missing = listed(organiser.missing_from_roster) or "teams"
            waits = f"The teams that joined have played each other. It waits for {missing} to join."
            if deadline:
                return f"{waits} If nobody comes, it finishes {deadline}."
        case Awaits.ONE_MORE_MATCH:
            waits = "The teacher has reopened it or changed the roster, so it waits for teams."
        case Awaits.TEACHER if organiser.unplayed:
            waits = f"It has {left} left, which only disabled teams can play."
        case Awaits.TEACHER:
            waits = "Fewer than two teams are still in it."
        case _:
            return f"It is being played, and has {left} left."
    return f"{waits} There is no time limit, but the teacher can finish it."


def _what_a_knock_out_awaits(organiser: KnockOutOrganiser) -> str:
    if not (absent := organiser.awaited_teams):
        return "It is being played. The loser of each match is out."
    if deadline := _deadline(organiser):
        return (
            f"It is waiting for {listed(absent)}. A team forfeits if it is not back when its wait "
            f"ends. The next wait ends {deadline}."
        )
    return f"It is waiting for {listed(absent)}. There is no time limit, but the teacher can go on."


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
        result = f"All matches are played. The winners are {listed(leaders)}, with equal ratings."
    else:
        result = f"All matches are played. The winner is {listed(leaders)}."
    if withdrawn := [team for team in organiser.contest.entrants if standings.is_withdrawn(team)]:
        result += f" The matches of {listed(withdrawn)} do not count, after a withdrawal."
    first_place = [record.player for record in standings.records if record.place == 1]
    if passed_over := [team for team in first_place if team not in leaders]:
        result += f" {listed(passed_over)} would be first, but a disabled team cannot win."
    return result


def _deadline(organiser: Organiser) -> str:
    """When its wait ends, as in "in 42 s (at 14:03:10)", or "" if it has no deadline."""
    if (seconds := organiser.seconds_left) is None:
        return ""
    return f"in {seconds:.0f} s (at {datetime.now() + timedelta(seconds=seconds):%H:%M:%S})"


def with_roster_name(team: Account) -> str:
    if team.roster_name in (None, team.shown_name):
        return team.shown_name
    return f"{team.shown_name} (on the roster as {team.roster_name})"
