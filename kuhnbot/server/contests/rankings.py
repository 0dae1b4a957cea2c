"""The one source of standings, for the pages, the downloads and the log."""

from collections import Counter
from collections.abc import Mapping
from threading import Lock

from kuhnbot.server.contests.knock_out import bracket
from kuhnbot.server.contests.skill_keeper import SkillKeeper
from kuhnbot.server.contests.standings import (
    Record,
    Standings,
    by_round_reached,
    records_of,
    unplayed_by_player,
)
from kuhnbot.server.results import Contest, ContestState
from kuhnbot.server.storage.store import Store
from kuhnbot.server.teams.accounts import Account
from kuhnbot.support.intervals import Estimate


class Rankings:
    """Gives the standings of any contest, and keeps them until the results change.

    A large class takes time, so do not ask for them on the event loop.
    """

    def __init__(self, store: Store, skills: SkillKeeper) -> None:
        self._store, self._skills = store, skills
        self._kept: dict[Contest | None, tuple[object, list[Record]]] = {}
        self._lock = Lock()

    def of_contest(self, contest: Contest, seconds_for_skills: float = 0) -> Standings:
        """A contest's standings. If a league's skills are not ready, it waits this long."""
        skills: Mapping[int, Estimate] = {}
        if contest.is_league:
            skills = self._skills.of(contest, seconds_for_skills)
        records, entrants = self._records(contest), list(contest.entrants)
        if not contest.is_league:
            rounds = bracket(entrants, list(self._store.knock_out_matches[contest.id]))
            records = by_round_reached(records, rounds)
        disabled = {player for player in entrants if contest.counts_as_disabled(player)}
        unplayed = unplayed_by_player(contest, records)
        standings = Standings(contest, records, unplayed, disabled, skills).including(entrants)
        if contest.is_league:
            return standings
        # A team that has not played yet is still in, so it stands above those that have lost.
        return standings._replace(records=sorted(standings.records, key=lambda row: row.losses))

    def over_all_matches(self) -> Standings:
        """The standings over all matches between teams, in contests and outside them.

        A team's unplayed matches here are those of all its leagues that were not cancelled.
        """
        teams = [player for player in list(self._store.players.values()) if player.token]
        unplayed: Counter[Account] = Counter()
        for contest in list(self._store.contests.values()):
            if contest.is_league and contest.state is not ContestState.CANCELLED:
                unplayed.update(unplayed_by_player(contest, self._records(contest)))
        disabled = {team for team in teams if team.is_disabled}
        return Standings(None, self._records(None), unplayed, disabled, {}).including(teams)

    def _records(self, contest: Contest | None) -> list[Record]:
        """The records of those who have a match in the contest, or with None, in any."""
        scoreboard = self._store.scoreboards[contest.id if contest else None]
        with self._lock:
            progress = scoreboard.matches, set(contest.withdrawn) if contest else None
            if contest not in self._kept or self._kept[contest][0] != progress:
                self._kept[contest] = progress, records_of(scoreboard, contest)
            return self._kept[contest][1]
