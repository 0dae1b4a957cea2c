"""The one source of standings, for the pages, the downloads and the log."""

from collections import Counter
from threading import Lock

from kuhnbot.server.contests.skill_keeper import SkillKeeper
from kuhnbot.server.contests.standings import Record, Standings, records_of, unplayed_by_player
from kuhnbot.server.results import Contest, ContestState
from kuhnbot.server.storage.store import Store
from kuhnbot.server.teams.accounts import Account


class Rankings:
    """Ratings take time to fit, so they are kept until the results change.

    Any thread but the event loop's may ask for them.
    """

    def __init__(self, store: Store, skills: SkillKeeper) -> None:
        self._store, self._skills = store, skills
        self._kept: dict[Contest | None, tuple[tuple[int, int], list[Record]]] = {}
        self._lock = Lock()

    def of_contest(self, contest: Contest, seconds_for_skills: float = 0) -> Standings:
        """If a league's skills are not ready, it waits this long for them."""
        skills = self._skills.of(contest, seconds_for_skills) if contest.is_league else {}
        records, entrants = self.records(contest), list(contest.entrants)
        disabled = {player for player in entrants if contest.counts_as_disabled(player)}
        unplayed = unplayed_by_player(contest, records)
        return Standings(contest, _with_everyone(records, entrants), unplayed, disabled, skills)

    def over_all_matches(self) -> Standings:
        """A team's unplayed matches here are those of all its leagues that were not cancelled."""
        teams = [player for player in list(self._store.players.values()) if player.token]
        unplayed: Counter[Account] = Counter()
        for contest in list(self._store.contests.values()):
            if contest.is_league and contest.state is not ContestState.CANCELLED:
                unplayed.update(unplayed_by_player(contest, self.records(contest)))
        disabled = {team for team in teams if team.is_disabled}
        return Standings(None, _with_everyone(self.records(None), teams), unplayed, disabled, {})

    def records(self, contest: Contest | None) -> list[Record]:
        """The records of those who have a match in the contest, or with None, in any."""
        scoreboard = self._store.scoreboards[contest.id if contest else None]
        with self._lock:
            progress = scoreboard.matches, len(contest.entrants) if contest else 0
            if contest not in self._kept or self._kept[contest][0] != progress:
                self._kept[contest] = progress, records_of(scoreboard, contest)
            return self._kept[contest][1]


def _with_everyone(records: list[Record], everyone: list[Account]) -> list[Record]:
    have_played = {record.player for record in records}
    return [*records, *(Record(player) for player in everyone if player not in have_played)]
