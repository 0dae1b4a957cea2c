"""Workers play batches of matches: one in this process, and one more for each spare core."""

import logging
import sys
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from math import inf
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any, NamedTuple

from kuhnbot.arena.card_check import tell_true_cards
from kuhnbot.arena.card_pool import deal_from_pool
from kuhnbot.arena.entrants import Entrant
from kuhnbot.arena.simulation import play
from kuhnbot.players.bot_link import SECONDS_UNTIL_STUCK
from kuhnbot.players.child_process import ChildProcess, close_together
from kuhnbot.players.dealer import Conditions
from kuhnbot.players.faults import FaultCounts
from kuhnbot.players.guard import Guard
from kuhnbot.players.opening import open_player
from kuhnbot.players.player import PlayerSettings
from kuhnbot.players.process_player import ProcessPlayer
from kuhnbot.solver.luck import MirroredPair
from kuhnbot.strategies.syntax import StrategyName
from kuhnbot.support.errors import InputError, KuhnbotError

_log = logging.getLogger("kuhnbot")


class Batch(NamedTuple):
    """Some matches for one pair to play."""

    sides: tuple[int, int]
    """The two entrants, by their index."""
    seed: str
    numbers: range
    """Each number stands for one mirrored pair, which is two matches with the same deals."""


class Played(NamedTuple):
    """The result of a batch."""

    batch: Batch
    mirrored_pairs: list[MirroredPair]
    """There are fewer than the batch asked for if time ran out, or if a bot was given up on."""
    faults: tuple[FaultCounts, FaultCounts]
    seconds: float
    readings: tuple[Counter[bool | None], ...]
    """Each side's `Guard.readings`."""


class Setup(NamedTuple):
    """All that a worker needs to open the entrants."""

    entrants: Sequence[Entrant]
    conditions: Conditions
    seed: int
    pool_sizes: dict[int, int]
    """How many cards of the pool each agent is dealt from, once the first worker has found out."""


class Worker:
    """Plays batches in this process. `worker[index]` is an entrant, opened on first use."""

    def __init__(self, setup: Setup) -> None:
        self._setup, self._conditions = setup, setup.conditions
        self._guards: dict[int, Guard] = {}

    def __getitem__(self, index: int) -> Guard:
        if index not in self._guards:
            entrant, conditions = self._setup.entrants[index], self._conditions
            with ExitStack() as stack:
                guard = stack.enter_context(_open(entrant, conditions.player_settings()))
                if conditions.uses_images and not guard.reads_images:
                    guard.load_reader()  # During a hand, a failure to load would count as a fault.
                tell_true_cards(guard, entrant.name)
                if cards := self._setup.pool_sizes.get(index):
                    deal_from_pool(guard, conditions, self._setup.seed, cards)
                self._guards[index] = guard
                stack.pop_all()
        return self._guards[index]

    def close(self) -> None:
        close_together(guard.close for guard in self._guards.values())

    def play(self, batch: Batch, until: float = inf) -> Played:
        """Play the batch, or as much of it as fits before the monotonic clock reaches `until`."""
        sides = [self[index] for index in batch.sides]
        faults = FaultCounts(), FaultCounts()
        sides[0].faults, sides[1].faults = faults
        for guard in sides:
            guard.readings = Counter()
        mirrored_pairs = []
        started = monotonic()
        with suppress(TimeoutError):
            for number in batch.numbers:
                mirrored_pairs.append(
                    play(sides, self._conditions, f"{batch.seed}-{number}", until)
                )
            for guard in sides:
                guard.catch_up()
        readings = tuple(guard.readings for guard in sides)
        return Played(batch, mirrored_pairs, faults, monotonic() - started, readings)


def _open(entrant: Entrant, settings: PlayerSettings) -> Guard:
    if entrant.problem:
        raise InputError(f"{entrant.name} cannot be judged. {entrant.problem}")
    if entrant.file is None:
        return open_player(entrant.name, settings)
    name = StrategyName(entrant.file.name, entrant.options or {})
    return Guard(ProcessPlayer(name, settings, file=entrant.file), settings)


class WorkerProcess:
    """Runs a Worker in another process. A thread carries its batches there and back."""

    def __init__(self, setup: Setup, has_bots: bool) -> None:
        # It first ends its batch, and then lets its bots save their work.
        self._seconds_to_end = 2 * SECONDS_UNTIL_STUCK if has_bots else 0
        # Its copies of the bots go here, so that they are removed even if it has to be killed.
        self._folder = TemporaryDirectory(prefix="kuhnbot-", ignore_cleanup_errors=True)
        self._child = ChildProcess(
            f"import tempfile; tempfile.tempdir = {self._folder.name!a};"
            f"sys.path[:] = {sys.path!a}; from {__name__} import serve"
        )
        self._thread = ThreadPoolExecutor(1)
        self._ready = self._thread.submit(self._ask, (setup, _log.isEnabledFor(logging.DEBUG)))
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
        with self._folder:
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
    setup, is_verbose = requests.recv()
    logging.basicConfig(format="%(message)s")
    _log.setLevel(logging.DEBUG if is_verbose else logging.ERROR)  # Warnings were given already.
    with closing(Worker(setup)) as worker, suppress(EOFError, OSError, KuhnbotError):
        replies.send("ready")
        while batch := requests.recv():
            replies.send(worker.play(batch))
