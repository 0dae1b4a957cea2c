"""What a player's logs say: the record, the reader's accuracy, the noise and the opponents.

Only counts are kept, so memory does not grow with the logs.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from stat import S_ISDIR

from kuhnbot.cards.render import estimate_noise, from_wire
from kuhnbot.game import Deck
from kuhnbot.policy import Table
from kuhnbot.records.match_log import LoggedMatch, read_log
from kuhnbot.solver.evidence import Sighting, fit_grid
from kuhnbot.solver.sequences import table_of
from kuhnbot.support.errors import InputError, reason
from kuhnbot.support.intervals import Estimate, proportion


@dataclass
class Mean:
    total: float = 0.0
    count: int = 0

    def add(self, value: float) -> None:
        self.total += value
        self.count += 1

    @property
    def rate(self) -> Estimate:
        return proportion(self.total, self.count)


@dataclass
class Review:
    hands: int = 0
    wins: Mean = field(default_factory=Mean)
    records: dict[tuple[str, int], Mean] = field(default_factory=lambda: defaultdict(Mean))
    """Wins by strategy and deck size."""
    reads: Mean = field(default_factory=Mean)
    """Right readings among the cards that the server showed."""
    noise: dict[str, Mean] = field(default_factory=lambda: defaultdict(Mean))
    """By server."""
    sightings: dict[Deck, Counter[Sighting]] = field(default_factory=lambda: defaultdict(Counter))

    def add(self, match: LoggedMatch) -> None:
        deck = match.run.rules.deck
        self.hands += len(match.hands)
        self.wins.add(match.won)
        self.records[match.run.strategy, len(deck)].add(match.won)
        for record in match.hands:
            hand, reading = record.hand, record.reading
            if reading and hand.card:
                self.reads.add(not record.is_misread)
            elif reading:
                hand = hand._replace(card=reading.sure_rank)
            if record.image:
                self.noise[match.run.server].add(estimate_noise(from_wire(record.image)))
            if hand.moves:
                self.sightings[deck][Sighting.of(hand, deck)] += 1

    def opponent(self, deck: Deck) -> tuple[Table, Table]:
        """All opponents as one table, and the number of decisions behind each entry."""
        grid, seen = fit_grid(deck, self.sightings[deck])
        return table_of(grid.round(6), deck), table_of(seen, deck)


def logged_matches(paths: Sequence[Path], warn: Callable[[str], None]) -> Iterator[LoggedMatch]:
    """The finished matches in these files and folders. A file that is named twice counts once."""
    files = {file.resolve(): file for path in paths for file in _files_in(path)}
    for file in files.values():
        yield from read_log(file, warn)


def _files_in(path: Path) -> list[Path]:
    try:
        if not S_ISDIR(path.stat().st_mode):
            return [path]
        return sorted(f for f in path.iterdir() if f.is_file() and not f.name.startswith("."))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {reason(error)}.") from error
