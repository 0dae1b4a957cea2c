"""The standings, worked out from a contest's plan and its stored results."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from kuhnbot.server.contests.knock_out import Box, rounds_lost_in
from kuhnbot.server.results import Contest, ContestState
from kuhnbot.server.storage.scoreboard import Scoreboard
from kuhnbot.server.teams.accounts import Account
from kuhnbot.support.intervals import Estimate
from kuhnbot.support.ranking import rank_by_wins

_FIRST_COLUMNS = (
    "place",
    "name",
    "matches",
    "wins",
    "losses",
    "forfeits",
    "opponents",
    "rating",
    "low",
    "high",
    "ahead_of_next",
    "id",
)


class Record(NamedTuple):
    """What one player's results say. A player with no match has no place and no rating."""

    player: Account
    place: int | None = None
    wins: int = 0
    losses: int = 0
    forfeits: int = 0
    """The forfeits are also counted as losses."""
    opponents: int = 0
    rating: Estimate | None = None
    is_ahead: bool = False
    """True if it is ahead of the next place by more than chance explains."""

    @property
    def matches(self) -> int:
        return self.wins + self.losses


def records_of(scoreboard: Scoreboard, contest: Contest | None) -> list[Record]:
    """The record of each player that has a match, best first. Equal ratings share a place."""
    withdrawn = set(contest.withdrawn) if contest else set()
    players, pairs = scoreboard.pairs(left_out=withdrawn)
    losses_of_first = pairs.matches - pairs.wins
    wins = pairs.sum_by_player(pairs.wins, losses_of_first)
    losses = pairs.sum_by_player(losses_of_first, pairs.wins)
    opponents = pairs.opponents()

    records: list[Record] = []
    for index, place, rating, is_ahead in rank_by_wins(pairs):
        player = players[index]
        counts = int(wins[index]), int(losses[index]), scoreboard.forfeits_of(player, withdrawn)
        records.append(Record(player, place, *counts, int(opponents[index]), rating, is_ahead))
    return records


def by_round_reached(records: Sequence[Record], rounds: Sequence[Sequence[Box]]) -> list[Record]:
    """Place a knock-out's players by how far they came. Those who are still in share place 1."""
    lost_in = rounds_lost_in(rounds)
    placed = []
    for record in records:
        # Each box of a round has one winner, and all those winners are placed higher.
        ahead = len(rounds[lost_in[record.player]]) if record.player in lost_in else 0
        placed.append(record._replace(place=ahead + 1, is_ahead=False))
    return sorted(placed, key=lambda record: record.place or 0)


def unplayed_by_player(contest: Contest, records: Sequence[Record]) -> dict[Account, int]:
    """The matches that each entrant has left. In a knock-out, only its next one is certain."""
    entrants = list(contest.entrants)
    if contest.is_league:
        played = {record.player: record.matches for record in records}
        planned = (len(contest.still_in) - 1) * contest.matches_per_pair
        left = {team: max(0, planned - played.get(team, 0)) for team in contest.still_in}
        return dict.fromkeys(entrants, 0) | left
    losers = {record.player for record in records if record.losses}
    has_a_winner = len(losers) == len(entrants) - 1
    return {player: int(not has_a_winner and player not in losers) for player in entrants}


class Standings(NamedTuple):
    """A contest's standings or, with no contest, those over all matches between teams."""

    contest: Contest | None
    records: Sequence[Record]
    """Every entrant has a record, also if it has no match. The best comes first."""
    unplayed: Mapping[Account, int]
    """The number of matches that each entrant has not played."""
    disabled: Collection[Account]
    skills: Mapping[int, Estimate]
    """They are listed by the team's id. Only a finished league has them, once they are ready."""

    @property
    def is_provisional(self) -> bool:
        """True if matches are left, or if a league is still open to a team that joins late."""
        is_running = self.contest is not None and self.contest.state is ContestState.RUNNING
        return is_running or any(self.unplayed.values())

    @property
    def has_skills(self) -> bool:
        return self.contest is not None and self.contest.is_league

    @property
    def leaders(self) -> list[Account]:
        """The players that share the best place among those that are not disabled."""
        placed = [r for r in self.records if r.place and r.player not in self.disabled]
        return [record.player for record in placed if record.place == placed[0].place]

    def including(self, players: Iterable[Account]) -> "Standings":
        """These standings, with an empty record for each of these players that has none."""
        listed = {record.player for record in self.records}
        missing = [Record(player) for player in players if player not in listed]
        return self._replace(records=[*self.records, *missing])

    def is_withdrawn(self, player: Account) -> bool:
        return self.contest is not None and player in self.contest.withdrawn

    def has_joined(self, player: Account) -> bool:
        return self.contest is None or player in self.unplayed

    def grade_of(self, record: Record) -> float | int | str:
        """Return a league's rating or a knock-out's place, or else the reason for no grade."""
        if not self.has_joined(record.player):
            return "never joined"
        if record.player in self.disabled:
            return "disabled"
        if self.is_withdrawn(record.player):
            return "withdrawn"
        if not (record.rating and record.place):
            return "no match"
        is_a_knock_out = self.contest and not self.contest.is_league
        return record.place if is_a_knock_out else round(record.rating.value, 4)

    def columns(self, for_teacher: bool) -> list[str]:
        """List the columns. A new one goes at the end, because scripts may count the others."""
        columns = list(_FIRST_COLUMNS)
        if for_teacher:
            columns.append("roster_name")
        columns += ["unplayed", "disabled", "provisional"]
        if self.has_skills:
            columns += ["skill", "skill_low", "skill_high", "withdrawn"]
        return columns

    def as_json(self, for_teacher: bool) -> list[dict[str, Any]]:
        """Make a row for each record, as the log and the downloads have them."""
        columns, is_provisional = self.columns(for_teacher), self.is_provisional
        rows = []
        for record in self.records:
            player = record.player
            rating, low, high = _rounded(record.rating)
            skill, skill_low, skill_high = _rounded(self.skills.get(player.id))
            values = {
                "place": record.place,
                "name": player.shown_name,
                "matches": record.matches,
                "wins": record.wins,
                "losses": record.losses,
                "forfeits": record.forfeits,
                "opponents": record.opponents,
                "rating": rating,
                "low": low,
                "high": high,
                "ahead_of_next": record.is_ahead,
                "id": player.id,
                "roster_name": player.roster_name,
                "unplayed": self.unplayed.get(player, 0),
                "disabled": player in self.disabled,
                "provisional": is_provisional,
                "skill": skill,
                "skill_low": skill_low,
                "skill_high": skill_high,
                "withdrawn": self.is_withdrawn(player),
            }
            rows.append({column: values[column] for column in columns})
        return rows


def _rounded(estimate: Estimate | None) -> list[float] | list[None]:
    return [round(number, 4) for number in estimate] if estimate else [None] * 3
