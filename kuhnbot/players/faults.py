"""A bot may raise, answer late or answer nonsense. The match goes on, and the fault is counted."""

import reprlib
import traceback
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple, TypeAlias, TypeVar, TypeVarTuple

from kuhnbot.game import Deck, Move, Spot, Standing
from kuhnbot.players.player import LeaveMatch, Player
from kuhnbot.strategies.base import IllegalAnswerError
from kuhnbot.support.errors import describe

DEFAULT_MOVE_LIMIT = 3.0

_PACKAGE = Path(__file__).parent.parent
_Arguments = TypeVarTuple("_Arguments")
_Value = TypeVar("_Value")


class Kind(StrEnum):
    EXCEPTION = "exceptions"
    ILLEGAL = "illegal_moves"
    LATE = "late_moves"


class Fault(NamedTuple):
    kind: Kind
    message: str
    traceback: str = ""

    @staticmethod
    def of(error: BaseException) -> "Fault":
        if isinstance(error, RemoteFaultError):
            return error.fault
        if isinstance(error, IllegalAnswerError):
            return Fault(Kind.ILLEGAL, str(error))
        message = f"The bot raised {describe(error)}"
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [frame for frame in frames if not Path(frame.filename).is_relative_to(_PACKAGE)]
        lines = "".join(traceback.format_list(theirs or frames[-1:]))
        return Fault(Kind.EXCEPTION, message, f"Traceback:\n{lines}{describe(error)}")

    @staticmethod
    def late(limit: float) -> "Fault":
        return Fault(Kind.LATE, f"The bot took more than {limit:g} s to move")


class RemoteFaultError(Exception):
    """Carries a fault out of the process in which it happened."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault.message)
        self.fault = fault


OnFault: TypeAlias = Callable[[Fault], None]


@dataclass
class Tally:
    counts: Counter[Kind] = field(default_factory=Counter)
    first: dict[Kind, Fault] = field(default_factory=dict)

    def add(self, fault: Fault) -> None:
        self.counts[fault.kind] += 1
        self.first.setdefault(fault.kind, fault)

    def merge(self, later: "Tally") -> None:
        self.counts += later.counts
        self.first = later.first | self.first

    def as_json(self) -> dict[str, int]:
        return {kind: self.counts[kind] for kind in Kind}


def attempt(
    on_fault: OnFault, call: Callable[[*_Arguments], _Value], *arguments: *_Arguments
) -> _Value | None:
    try:
        return call(*arguments)
    except (KeyboardInterrupt, LeaveMatch):
        raise
    except BaseException as error:
        on_fault(Fault.of(error))
        return None


def legal_move(player: Player, spot: Spot) -> Move:
    answer = player.move(spot)
    if isinstance(answer, str):
        for move in spot.moves:
            if answer == move:
                return move
    offered = " or ".join(spot.moves)
    raise IllegalAnswerError(f"The bot answered {reprlib.repr(answer)}, not {offered}")


def safe_move(deck: Deck, standing: Standing, spot: Spot, rank: str | None) -> Move:
    """Risk no chips, except to call with the highest card, or when a fold would lose the match."""
    calls = spot.facing_a_bet and (rank == deck.highest or standing.bank == 1)
    return spot.aggressive if calls else spot.passive
