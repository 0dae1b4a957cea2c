"""What a player's logs say: the record, the reader's accuracy, the noise and the opponents.

Only counts are kept, so memory does not grow with the logs.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from kuhnbot.cards.render import estimate_noise, from_wire
from kuhnbot.game import Deck
from kuhnbot.policy import Policy, Table
from kuhnbot.records.log_reader import LoggedMatch
from kuhnbot.solver.evidence import Sighting, fit_grid
from kuhnbot.solver.sequences import table_of
from kuhnbot.support.errors import InputError
from kuhnbot.support.files import replacing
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
class WinCounts:
    """Wins. A forfeit says nothing of the play, so those are kept apart."""

    played_out: Mean = field(default_factory=Mean)
    forfeits: Mean = field(default_factory=Mean)

    @property
    def overall(self) -> Mean:
        played, forfeits = self.played_out, self.forfeits
        return Mean(played.total + forfeits.total, played.count + forfeits.count)


class Misread(NamedTuple):
    name: str
    image: bytes

    def save(self, folder: Path) -> None:
        with replacing(folder / f"{self.name.replace(' ', '_')}.png") as draft:
            Image.fromarray(from_wire(self.image)).save(draft)


@dataclass
class Review:
    matches: int = 0
    hands: int = 0
    records: dict[tuple[str, int], WinCounts] = field(
        default_factory=lambda: defaultdict(WinCounts)
    )
    """By strategy and deck size."""
    reads: Mean = field(default_factory=Mean)
    """Right readings among the cards that the server showed."""
    noise: dict[str, Mean] = field(default_factory=lambda: defaultdict(Mean))
    """By server."""
    sightings: dict[Deck, Counter[Sighting]] = field(default_factory=lambda: defaultdict(Counter))

    def add(self, match: LoggedMatch) -> list[Misread]:
        """Returns the match's misread cards, which are not kept."""
        deck, misreads = match.run.rules.deck, []
        self.matches += 1
        self.hands += len(match.hands)
        wins = self.records[match.run.strategy, len(deck)]
        (wins.forfeits if match.is_forfeit else wins.played_out).add(match.won)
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
            if reading and record.image and record.is_misread:
                place = f"match {self.matches} hand {record.number}"
                name = f"{hand.card} read as {reading.rank} in {place}"
                misreads.append(Misread(name, record.image))
        return misreads

    def opponent(self, deck: Deck) -> tuple[Table, Table]:
        """All opponents as one table, and the number of decisions behind each entry."""
        grid, seen = fit_grid(deck, self.sightings[deck])
        return table_of(grid.round(6), deck), table_of(seen, deck)

    def export(self, path: Path) -> None:
        """Save the opponents' table as a policy file."""
        if not self.sightings:
            raise InputError("The logs hold no finished match, so there is nothing to export.")
        if len(self.sightings) > 1:
            raise InputError("The logs hold both decks. Choose one to export with --cards.")
        (deck,) = self.sightings
        about = f"Estimated by 'kuhnbot review' from {self.hands} hands."
        Policy(deck, self.opponent(deck)[0]).save(path, about)
