"""Sum up a player's logs: the wins, the card reader's accuracy, the noise and the opponents.

Only counts are kept, so long logs need little memory.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Self

from PIL import Image

from kuhnbot.client.log_reader import LoggedMatch
from kuhnbot.client.match_log import PRACTICE, LogHeader
from kuhnbot.data_sets.drawing import estimate_noise
from kuhnbot.data_sets.pictures.image_files import from_wire
from kuhnbot.game import Deck
from kuhnbot.policy import Policy, Table
from kuhnbot.protocol.wire import BOT
from kuhnbot.solver.evidence import Sighting, fit_grid
from kuhnbot.solver.sequences import table_of
from kuhnbot.support.errors import InputError
from kuhnbot.support.files import replacing
from kuhnbot.support.intervals import Estimate, proportion


@dataclass
class Mean:
    """The total and the count of the values that were added."""

    total: float = 0.0
    count: int = 0

    def add(self, value: float) -> None:
        self.total += value
        self.count += 1

    @property
    def rate(self) -> Estimate:
        """The share of successes, where each value was 1 for a success and otherwise 0."""
        return proportion(self.total, self.count)


def pooled(means: Collection[Mean]) -> Mean:
    return Mean(sum(mean.total for mean in means), sum(mean.count for mean in means))


@dataclass
class WinCounts:
    """One strategy's wins. Forfeits are kept apart, as they do not show its skill."""

    played_out: Mean = field(default_factory=Mean)
    forfeits: Mean = field(default_factory=Mean)

    @property
    def overall(self) -> Mean:
        return pooled([self.played_out, self.forfeits])


class Misread(NamedTuple):
    """The image of a card that was read wrongly, with a name that says how and where."""

    name: str
    image: bytes

    def save(self, folder: Path) -> None:
        with replacing(folder / f"{self.name.replace(' ', '_')}.png") as draft:
            Image.fromarray(from_wire(self.image)).save(draft)


class Venue(NamedTuple):
    """The teams on a server, that server's bot, or practice, with one deck."""

    server: str
    deck: Deck
    is_servers_bot: bool

    @classmethod
    def of(cls, header: LogHeader) -> Self:
        is_servers_bot = header.game == BOT and header.server != PRACTICE
        return cls(header.server, header.rules.deck, is_servers_bot)

    @property
    def name(self) -> str:
        return f"{self.server} (its bot)" if self.is_servers_bot else self.server


@dataclass
class Review:
    """A review sums up the matches that are added to it."""

    matches: int = 0
    hands: int = 0
    records: dict[tuple[Venue, str], WinCounts] = field(
        default_factory=lambda: defaultdict(WinCounts)
    )
    """The wins are counted for each venue and strategy."""
    reads: dict[str, Mean] = field(default_factory=lambda: defaultdict(Mean))
    """For each card reader, its right readings among the cards that the server showed."""
    network_reads: dict[str, Mean] = field(default_factory=lambda: defaultdict(Mean))
    """The same for the network alone, where the reader had the second opinion."""
    noise: dict[str, Mean] = field(default_factory=lambda: defaultdict(Mean))
    """The noise is measured for each server."""
    sightings: dict[Venue, Counter[Sighting]] = field(default_factory=dict)
    """What we saw each venue's opponents do. The venue that was played last comes last."""

    def add(self, match: LoggedMatch) -> list[Misread]:
        """Count a match, and return its misread cards. The review does not keep their images."""
        venue, misreads = Venue.of(match.header), []
        self.matches += 1
        self.hands += len(match.hands)
        wins = self.records[venue, match.header.strategy]
        sightings = self.sightings[venue] = self.sightings.pop(venue, Counter())
        if match.is_forfeit:
            wins.forfeits.add(match.won)
        else:
            wins.played_out.add(match.won)
        reader = match.header.model or match.header.strategy  # An agent has its own reader.
        for record in match.hands:
            hand, reading = record.hand, record.reading
            if reading and hand.card:
                self.reads[reader].add(not record.is_misread)
                if reading.network_rank:
                    self.network_reads[reader].add(reading.network_rank == hand.card)
            elif reading:
                hand = hand._replace(card=reading.sure_rank)
            if record.image:
                self.noise[match.header.server].add(estimate_noise(from_wire(record.image)))
            if hand.moves:
                sightings[Sighting.of(hand, venue.deck)] += 1
            if reading and record.image and record.is_misread:
                place = f"match {self.matches} hand {record.number}"
                name = f"{hand.card} read as {reading.rank} in {place}"
                misreads.append(Misread(name, record.image))
        return misreads

    def opponent(self, venue: Venue) -> tuple[Table, Table]:
        """Estimate one table for a venue's opponents, and count the decisions behind each entry."""
        grid, seen = fit_grid(venue.deck, self.sightings[venue])
        return table_of(grid.round(6), venue.deck), table_of(seen, venue.deck)

    def rivals(self) -> list[Venue]:
        """List the venues of other teams, or else of servers' bots, or else of practice."""
        venues = [venue for venue, sightings in self.sightings.items() if sightings]
        on_servers = [venue for venue in venues if venue.server != PRACTICE]
        teams = [venue for venue in on_servers if not venue.is_servers_bot]
        return teams or on_servers or venues

    def export(self, path: Path) -> Venue:
        """Save the table of the one venue of rivals as a policy file, and return that venue."""
        venues = self.rivals()
        if not venues:
            raise InputError("The logs hold no finished match, so there is nothing to export.")
        if len(servers := sorted({venue.server for venue in venues})) > 1:
            raise InputError(f"Choose one server to export with --server: {', '.join(servers)}.")
        if len(venues) > 1:
            raise InputError("The logs hold both decks. Choose one to export with --cards.")
        (venue,) = venues
        hands = f"{self.sightings[venue].total():,} hands"
        policy = Policy(venue.deck, self.opponent(venue)[0], estimated_from=hands)
        policy.save(path, about=f"The opponents on {venue.name}, by 'kuhnbot review'.")
        return venue


def played_on(server: str | None, matches: Iterable[LoggedMatch]) -> Iterator[LoggedMatch]:
    """Yield the matches that were played on `server`, or all matches if it is None.

    Logs may call one server both localhost and 127.0.0.1. Its matches all get the name seen first.
    """

    def address_of(name: str) -> str:
        host, _, port = name.rpartition(":")
        return f"127.0.0.1:{port}" if host == "localhost" else name

    first_names: dict[str, str] = {}
    for match in matches:
        address = address_of(match.header.server)
        name = first_names.setdefault(address, match.header.server)
        if server is None or address_of(server) == address:
            yield match._replace(header=replace(match.header, server=name))


class NumberedMatch(NamedTuple):
    number: int
    match: LoggedMatch


def review_matches(
    matches: Iterable[LoggedMatch],
    wanted: int | None,
    on_misread: Callable[[Misread], None],
) -> tuple[Review, NumberedMatch | None]:
    """Sum up the matches.

    Also return the match with the `wanted` number, if there is one. Matches are numbered from 1,
    and both -1 and None mean the last.
    """
    review, chosen = Review(), None
    for match in matches:
        for misread in review.add(match):
            on_misread(misread)
        if wanted in (None, -1, review.matches):
            chosen = NumberedMatch(review.matches, match)
    return review, chosen
