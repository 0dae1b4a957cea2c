"""Keep a player on the clock: its calls run on a worker, and only its moves are waited for."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any, TypeVar, TypeVarTuple

from kuhnbot.client.session import Decide
from kuhnbot.game import Deck, HandResult, Move, Reading
from kuhnbot.players.faults import Fault, attempt, legal_move, safe_move
from kuhnbot.players.player import Deal, Player
from kuhnbot.players.worker import Worker

_Arguments = TypeVarTuple("_Arguments")
_Value = TypeVar("_Value")

_SECONDS_TO_PREPARE = 120


@dataclass
class Notes:
    """What the player has to say about one hand. The worker fills it in when it gets there."""

    deal: Deal | None = None
    reading: Reading | None = None
    state: dict[str, Any] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    last_call: Future[Any] | None = None


class ClockedPlayer:
    """With a `move_limit` of None, the player may think for as long as it likes."""

    def __init__(self, player: Player, deck: Deck, move_limit: float | None) -> None:
        self.player, self._deck, self._move_limit = player, deck, move_limit
        self._worker = Worker()
        self.notes = Notes()

    def tell(
        self, call: Callable[[*_Arguments], _Value], *arguments: *_Arguments
    ) -> Future[_Value | None]:
        notes = self.notes
        future = self._worker.submit(lambda: attempt(notes.faults.append, call, *arguments))
        notes.last_call = future
        return future

    def prepare(self, matches: int, patience: float) -> None:
        """A call from the last game that is still stuck after `patience` seconds is given up."""
        if wait([self._worker.submit(lambda: None)], patience).not_done:
            self._worker.abandon()
            self.player.interrupt()
            self._worker = Worker()
        wait([self.tell(self.player.prepare, matches)], _SECONDS_TO_PREPARE)

    def deal(self, deal: Deal) -> None:
        notes = self.notes
        notes.deal = deal

        def read() -> None:
            notes.reading = self.player.deal(deal)

        self.tell(read)

    def move(self, decide: Decide) -> Move:
        future = self.tell(legal_move, self.player, decide.spot)
        try:
            move = future.result(self._move_limit)
        except TimeoutError:
            future.cancel()
            self.notes.faults.append(Fault.late(self._move_limit or 0))
            move = None
        rank = decide.deal.rank or (self.notes.reading.rank if self.notes.reading else None)
        return move or safe_move(self._deck, decide.deal.standing, decide.spot, rank)

    def end_hand(self, hand: HandResult) -> Notes:
        notes = self.notes

        def conclude() -> None:
            notes.state = self.player.end_hand(hand)

        self.tell(conclude)
        return self.take_notes()

    def take_notes(self) -> Notes:
        notes, self.notes = self.notes, Notes()
        return notes

    def close(self) -> None:
        self._worker.close()
