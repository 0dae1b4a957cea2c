"""A bot may raise, answer late or answer nonsense. The match goes on, and the fault is counted."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, TypeAlias

MOST_FAULTS_PER_MOVE = 0.03


class FaultKind(StrEnum):
    """The kinds of fault. The values are the keys of their counts in JSON."""

    EXCEPTION = "exceptions"
    ILLEGAL = "illegal_moves"
    LATE = "late_moves"


class Fault(NamedTuple):
    """One thing that a bot did wrong."""

    kind: FaultKind
    message: str
    traceback: str = ""
    is_fatal: bool = False
    """True if the bot's process crashed, or was ended for not answering."""


def late_fault(limit: float) -> Fault:
    return Fault(FaultKind.LATE, f"The bot took more than {limit:g} s to move")


OnFault: TypeAlias = Callable[[Fault], None]


@dataclass
class FaultCounts:
    """How many moves a bot was asked for, and how many faults of each kind it made."""

    moves: int = 0
    counts: Counter[FaultKind] = field(default_factory=Counter)
    fatal: Counter[FaultKind] = field(default_factory=Counter)
    first: dict[tuple[FaultKind, bool], Fault] = field(default_factory=dict)
    """The first fault of each kind, by its kind and by whether it was fatal."""

    def add(self, fault: Fault) -> None:
        self.counts[fault.kind] += 1
        if fault.is_fatal:
            self.fatal[fault.kind] += 1
        # The faults after a fatal one are only the moves that the bot missed, and tell nothing new.
        if (fault.kind, True) not in self.first:
            self.first.setdefault((fault.kind, fault.is_fatal), fault)

    def merge(self, later: "FaultCounts") -> None:
        """Add the counts of later play to these."""
        self.moves += later.moves
        self.counts += later.counts
        self.fatal += later.fatal
        self.first = later.first | self.first

    @property
    def is_beyond_help(self) -> bool:
        """True if the bot hung or keeps crashing. A simulation then stops waiting for it."""
        keeps_crashing = self.fatal[FaultKind.EXCEPTION] > 2 and self._has_many
        return keeps_crashing or self.fatal[FaultKind.LATE] > 0

    @property
    def spoils_the_score(self) -> bool:
        """True if safe moves stood in so often that the score says little about the bot."""
        return self.is_beyond_help or self._has_many

    @property
    def _has_many(self) -> bool:
        return self.counts.total() > MOST_FAULTS_PER_MOVE * self.moves

    def as_json(self) -> dict[str, int]:
        return {kind: self.counts[kind] for kind in FaultKind}
