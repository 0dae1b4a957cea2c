"""Workers play batches of matches: one in this process, and one more for each spare core."""

import logging
import sys
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from math import inf
from time import monotonic
from typing import Any, NamedTuple

from kuhnbot.arena.simulation import play
from kuhnbot.players.child_process import ChildProcess
from kuhnbot.players.dealer import Conditions
from kuhnbot.players.faults import FaultCounts
from kuhnbot.players.guard import Guard
from kuhnbot.players.opening import open_player
from kuhnbot.players.player import PlayerSettings
from kuhnbot.players.process_player import SECONDS_UNTIL_STUCK
from kuhnbot.solver.luck import Trace
from kuhnbot.support.errors import KuhnbotError

_log = logging.getLogger("kuhnbot")


class Batch(NamedTuple):
    """Some matches for one pair to play."""

    sides: tuple[int, int]
    """The two entrants, by their index."""
    seed: str
    numbers: range
    """Each number stands for one trace, which is two matches with the same deals."""


class Played(NamedTuple):
    """The result of a batch."""

    batch: Batch
    traces: list[Trace]
    """There are fewer than the batch asked for if time ran out, or if a bot was given up on."""
    faults: tuple[FaultCounts, FaultCounts]
    seconds: float
    reading_through_model: set[int]
    """The sides that were seen to read a card with their `model.identify`."""


class Worker(ExitStack):
    """Plays batches in this process. `worker[index]` is an entrant, opened on first use."""

    def __init__(self, names: Sequence[str], conditions: Conditions) -> None:
        super().__init__()
        self._names, self._conditions = names, conditions
        self._guards: dict[int, Guard] = {}

    def __getitem__(self, index: int) -> Guard:
        if index not in self._guards:
            conditions = self._conditions
            settings = PlayerSettings(
                conditions.rules, conditions.model, betting_only=conditions.betting_only
            )
            guard = self.enter_context(open_player(self._names[index], settings))
            if conditions.uses_images and not guard.player.reads_images:
                guard.load_reader()  # During a hand, a failure to load would count as a fault.
            self._guards[index] = guard
        return self._guards[index]

    def play(self, batch: Batch, until: float = inf) -> Played:
        """Play the batch, or as much of it as fits before the monotonic clock reaches `until`."""
        sides = [self[index] for index in batch.sides]
        faults = FaultCounts(), FaultCounts()
        sides[0].faults, sides[1].faults = faults
        traces = []
        started = monotonic()
        with suppress(TimeoutError):
            for number in batch.numbers:
                traces.append(play(sides, self._conditions, f"{batch.seed}-{number}", until))
            for guard in sides:
                guard.player.catch_up(None)
        through_model = {index for index in batch.sides if self[index].player.reads_through_model}
        return Played(batch, traces, faults, monotonic() - started, through_model)


class WorkerProcess:
    """Runs a Worker in another process. A thread carries its batches there and back."""

    def __init__(self, names: Sequence[str], conditions: Conditions, users_bots: int) -> None:
        # It first ends its batch, and then lets each of its bots save its work.
        self._seconds_to_end = (1 + users_bots) * SECONDS_UNTIL_STUCK if users_bots else 0
        self._child = ChildProcess(f"sys.path[:] = {sys.path!a}; from {__name__} import serve")
        self._thread = ThreadPoolExecutor(1)
        self._ready = self._thread.submit(
            self._ask, (names, conditions, _log.isEnabledFor(logging.DEBUG))
        )
        self._has_failed = False
        self.pending: dict[Future[Played | None], Batch] = {}
        """The unfinished batches. A result is None if the process could not play the batch."""

    @property
    def has_room(self) -> bool:
        """True if it can take a batch. It holds two, so that it does not wait for the next one."""
        return self._ready.done() and not self._has_failed and len(self.pending) < 2

    def submit(self, batch: Batch) -> None:
        self.pending[self._thread.submit(self._ask, batch)] = batch

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
        self._child.end(self._seconds_to_end)

    def _ask(self, request: object) -> Any:
        try:
            self._child.send(request)
            while (reply := self._child.receive(1)) is None:
                pass
        except (EOFError, OSError):
            self._has_failed = True
            return None
        return reply


def serve(requests: Any, replies: Any) -> None:
    """Run inside a WorkerProcess, and play each batch that arrives."""
    names, conditions, is_verbose = requests.recv()
    logging.basicConfig(format="%(message)s")
    _log.setLevel(logging.DEBUG if is_verbose else logging.ERROR)  # Warnings were given already.
    with Worker(names, conditions) as worker, suppress(EOFError, OSError, KuhnbotError):
        replies.send("ready")
        while batch := requests.recv():
            replies.send(worker.play(batch))
