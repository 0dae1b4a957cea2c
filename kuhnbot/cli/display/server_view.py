"""What `kuhnbot serve` prints."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from kuhnbot.cli.display.output import Output, note, warn, with_interval
from kuhnbot.players.faults import Fault, FaultCounts
from kuhnbot.server.events import Bracket, LeagueStandings, MatchSummary, Outcome, as_record
from kuhnbot.server.results import Contest, ContestState
from kuhnbot.server.server import Server
from kuhnbot.server.teams.roster import Roster
from kuhnbot.server.teams.sheet import first_few
from kuhnbot.support.errors import quoted
from kuhnbot.support.intervals import Estimate
from kuhnbot.support.plurals import count_of

if TYPE_CHECKING:
    from kuhnbot.pages.site import Links

_NAMES_AT_EACH_END = 4
_MOST_ROW_NUMBERS = 50


class ServerView:
    def __init__(self, output: Output) -> None:
        self._output, self._faults = output, FaultCounts()

    def show_start(self, server: Server, links: Links | None) -> None:
        output, address, teams = self._output, server.address, server.accounts.teams
        if not address.is_loopback:
            warn(f"Others can reach {address}, and the protocol is plain text, tokens included.")
        output.say(f"Listening on {address}. Ctrl-C stops the server.")
        for team in teams:
            if not team.roster_name:  # A class may be looking at this screen.
                output.say(f"Test player token: {team.token}")
        roster = server.registrar.roster
        token_list = server.registrar.token_list if roster else None
        if roster:
            self._show_roster(roster)
        if token_list:
            verb = "will be" if server.registrar.token_list_problem else "are"
            output.say(f"The tokens to hand out {verb} in {token_list.path}.")
        for contest in list(server.store.contests.values()):
            if not contest.is_over:
                self._show_contest(contest, server.settings.restart_wait)
        if links:
            output.say(f"Pages for everyone: {links.public}")
            output.say(f"Teacher's link, to keep secret: {links.teacher}")
        output.json(
            {
                "type": "listening",
                "address": str(address),
                "tokens": [team.token for team in teams],
                "tournament_id": server.contest_id,
                "web": links and links.public,
                "teacher": links and links.teacher,
                "handout": token_list and str(token_list.path),
                "roster": roster and _roster_as_json(roster),
            }
        )

    def show(self, event: Outcome | Fault | str) -> None:
        if isinstance(event, str):
            warn(event)
        elif isinstance(event, Fault):
            warn(event.message)
            if event.traceback and not self._faults.counts[event.kind]:
                note(event.traceback)
            self._faults.add(event)
        elif self._output.as_json:
            self._output.json(as_record(event))
        elif isinstance(event, MatchSummary):
            self._output.say(str(event))
        elif isinstance(event, Bracket):
            self._show_bracket(event)
        else:
            self._show_league(event)

    def _show_roster(self, roster: Roster) -> None:
        """Say how the roster was read, so that the teacher sees a wrong column or a stray row."""
        say = note if self._output.as_json else self._output.say
        names = [quoted(team.name) for team in roster.teams]
        if len(names) > 2 * _NAMES_AT_EACH_END:
            names = [*names[:_NAMES_AT_EACH_END], "...", *names[-_NAMES_AT_EACH_END:]]
        teams, rows = count_of(len(roster.teams), "team"), count_of(len(roster.sheet.rows), "row")
        column = f"the column {quoted(roster.title)} of {roster.sheet.source}"
        say(f"Read {teams} from {rows}, by {column}:")
        say(f"  {', '.join(names)}")
        # Rows are given by number and not by name, because a class may be looking at this screen.
        numbers = [str(row.number) for row in roster.rows_without_team]
        if len(numbers) == 1:
            say(f"Row {numbers[0]} has no team, and gets no token.")
        elif numbers:
            say(f"Rows {first_few(numbers, _MOST_ROW_NUMBERS)} have no team, and get no token.")

    def _show_contest(self, contest: Contest, restart_wait: float) -> None:
        plan = contest.plan
        self._output.say(f"{'League' if plan.matches else 'Tournament'} id: {contest.id}")
        about = f"It has {plan.players} seats." if plan.players else "It is open."
        if contest.state is ContestState.RUNNING:
            wait = plan.wait if contest.is_run_by_the_teacher else max(plan.wait, restart_wait)
            about = f"It goes on as its teams come back, and waits {wait:g} s for the absent."
            if contest.is_league and contest.is_run_by_the_teacher:
                about = "It goes on as its teams come back."
        self._output.say(f"{about} Join with --cards {len(plan.deck)} and --play ID.")

    def _show_bracket(self, bracket: Bracket) -> None:
        for number, matches in enumerate(bracket.rounds, start=1):
            self._output.say("Final" if number == len(bracket.rounds) else f"Round {number}")
            for match in matches:
                self._output.say(f"  {match}")
        self._output.say(f"Tournament winner: {bracket.winner}", colour="green")

    def _show_league(self, league: LeagueStandings) -> None:
        header = "Place", "Team", "Won", "Lost", "Forfeited", "Unplayed", "Rating", "Skill"
        self._output.say("Provisional standings:" if league.provisional else "Final standings:")
        self._output.columns(header, [_league_row(row) for row in league.standings], left=2)
        if any(row["ahead_of_next"] for row in league.standings):
            self._output.say("* marks a place that luck alone cannot have put ahead of the next.")
        if league.unplayed:
            unplayed = count_of(league.unplayed, "match", "matches")
            warn(f"The league ended with {unplayed} unplayed. The teacher's pages can reopen it.")


def _roster_as_json(roster: Roster) -> dict[str, object]:
    return {
        "column": roster.title,
        "teams": [team.name for team in roster.teams],
        "rows_without_team": [row.number for row in roster.rows_without_team],
    }


def _league_row(row: dict[str, Any]) -> list[str]:
    def figure(*keys: str) -> str:
        value, low, high = (row[key] for key in keys)
        return "-" if value is None else with_interval(Estimate(value, low, high), digits=0)

    return [
        f"{row['place'] or '-'}{'*' if row['ahead_of_next'] else ''}",
        f"{row['name']} (disabled)" if row["disabled"] else row["name"],
        *(str(row[key]) for key in ("wins", "losses", "forfeits", "unplayed")),
        figure("rating", "low", "high"),
        figure("skill", "skill_low", "skill_high"),
    ]
