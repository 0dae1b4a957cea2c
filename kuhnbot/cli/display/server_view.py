"""What `kuhnbot serve` prints."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from kuhnbot.cli.display.output import Output, note, warn, with_interval
from kuhnbot.players.faults import Fault, FaultCounts
from kuhnbot.server.contests.organiser import Organiser
from kuhnbot.server.contests.states import seconds_to_wait
from kuhnbot.server.contests.status import when_it_starts
from kuhnbot.server.events import Bracket, LeagueStandings, MatchSummary, Outcome, as_record
from kuhnbot.server.results import ContestState
from kuhnbot.server.server import Server
from kuhnbot.server.teams.roster import Roster
from kuhnbot.support.errors import quoted, shortened
from kuhnbot.support.intervals import Estimate
from kuhnbot.support.plurals import count_of

if TYPE_CHECKING:
    from kuhnbot.server.pages.site import Links

_NAMES_AT_EACH_END = 4


class ServerView:
    def __init__(self, output: Output) -> None:
        self._output, self._faults = output, FaultCounts()

    def show_start(self, server: Server, links: Links | None) -> None:
        output, address, teams = self._output, server.address, server.accounts.teams
        if not address.is_loopback:
            warn(f"Others can reach {address}, and the protocol is plain text, tokens included.")
        output.say(f"Listening on {address}. Ctrl-C stops the server.")
        # A class may be looking at this screen, so the teams' own tokens are not shown.
        tokens = [team.token for team in teams if not team.roster_name]
        for token in tokens:
            output.say(f"Test player token: {token}")
        roster, token_list = server.roster, server.token_list
        if roster:
            self._show_roster(roster)
        if token_list:
            output.say(f"The tokens to hand out are in {token_list}.")
        for organiser in list(server.lobby.organisers.values()):
            if not organiser.contest.is_over:
                self._show_contest(organiser)
        if links:
            output.say(f"Pages for everyone: {links.public}")
            output.say(f"Teacher's link, to keep secret: {links.teacher}")
        output.json(
            {
                "type": "listening",
                "address": str(address),
                "tokens": tokens,
                "tournament_id": server.contest_id,
                "web": links and links.public,
                "teacher": links and links.teacher,
                "handout": token_list and str(token_list),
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
        names = [quoted(name) for name in roster.teams]
        if len(names) > 2 * _NAMES_AT_EACH_END:
            names = [*names[:_NAMES_AT_EACH_END], "...", *names[-_NAMES_AT_EACH_END:]]
        teams, rows = count_of(len(roster.teams), "team"), count_of(len(roster.sheet.rows), "row")
        column = f"the column {quoted(roster.title)} of {roster.sheet.source}"
        say(f"Read {teams} from {rows}, by {column}:")
        say(f"  {', '.join(names)}")
        # Rows are given by number and not by name, because a class may be looking at this screen.
        numbers = [str(number) for number in roster.rows_without_team]
        if len(numbers) == 1:
            say(f"Row {numbers[0]} has no team, and gets no token.")
        elif numbers:
            say(f"Rows {shortened(', '.join(numbers), 240)} have no team, and get no token.")

    def _show_contest(self, organiser: Organiser) -> None:
        contest = organiser.contest
        self._output.say(f"{'League' if contest.is_league else 'Tournament'} id: {contest.id}")
        about = "It goes on as its teams come back."
        if contest.state is ContestState.OPEN:
            about = f"It {when_it_starts(organiser)}."
            if seconds := seconds_to_wait(contest, bool(organiser.missing_from_roster)):
                about = f"{about} It waits {seconds:g} s at most after the first team has joined."
        how_to_join = f"Join with --play {contest.id}"
        self._output.say(f"{about} It has {len(contest.plan.deck)} cards. {how_to_join}")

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
            self._output.say("* means that this team is clearly better than the next one.")
        if league.unplayed:
            unplayed = count_of(league.unplayed, "match", "matches")
            warn(f"The league ended with {unplayed} unplayed. The teacher's pages can reopen it.")


def _roster_as_json(roster: Roster) -> dict[str, object]:
    return {
        "column": roster.title,
        "teams": roster.teams,
        "rows_without_team": roster.rows_without_team,
    }


def _league_row(row: dict[str, Any]) -> list[str]:
    def figure(*keys: str) -> str:
        value, low, high = (row[key] for key in keys)
        return "-" if value is None else with_interval(Estimate(value, low, high), digits=0)

    return [
        f"{row['place'] or '-'}{'*' if row['ahead_of_next'] else ''}",
        " ".join([row["name"], *(f"({mark})" for mark in ("withdrawn", "disabled") if row[mark])]),
        *(str(row[key]) for key in ("wins", "losses", "forfeits", "unplayed")),
        figure("rating", "low", "high"),
        figure("skill", "skill_low", "skill_high"),
    ]
