"""Play a user's strategy file or course agent from a process of its own.

Calls to the bot are queued and sent together as a batch, so a move costs one round trip. A batch is
sent only after the last one was answered. So the bot is reading whenever kuhnbot writes, and a
stuck bot never blocks kuhnbot. `host/serving.py` is the other end of the pipe.
"""

import logging
import os
import sys
from contextlib import suppress
from dataclasses import asdict
from functools import lru_cache
from math import inf
from pathlib import Path
from random import Random
from time import monotonic
from typing import Any

from kuhnbot.game import RANKS, SPOTS, HandResult, Move, Reading, Result, Spot
from kuhnbot.host.failures import IN_DEBUGGER, Loaded
from kuhnbot.players.child_process import HostProcess, describe_ending
from kuhnbot.players.faults import Fault, FaultKind
from kuhnbot.players.player import Deal, Player, PlayerSettings
from kuhnbot.players.pythons import take_python
from kuhnbot.protocol.wire import OFFERS
from kuhnbot.strategies.syntax import StrategyName
from kuhnbot.support.errors import InputError
from kuhnbot.support.files import read_bytes

_log = logging.getLogger(__name__)

SECONDS_UNTIL_STUCK = 10.0
SECONDS_TO_LOAD = 120.0
_SECONDS_FOR_AN_INTERRUPTED_MOVE = 1.0
_SECONDS_BETWEEN_CHECKS = 0.1
_SECONDS_OF_A_QUICK_START = 0.001

# Only plain strings may cross the pipe. These are the moves so far, and the moves on offer.
_TURNS = {spot: (tuple(map(str, spot.history)), tuple(map(str, OFFERS[spot]))) for spot in SPOTS}
_MOVES = {move.value: move for move in Move}
_READINGS = {rank: Reading.certain(rank) for rank in RANKS}


class ProcessPlayer(Player):
    """A user's bot in its own process.

    A bot that crashes or hangs misses the rest of its match, and is started again for the next one.
    """

    _queue: list[tuple[str, tuple[Any, ...]]]
    _is_slow_to_start: bool
    _sent_at: float
    _stuck_at: float
    """When to give up on the batch that was sent, or 0 if no batch is waiting for its answer."""

    def __init__(self, name: StrategyName, settings: PlayerSettings, prefers_agent: bool) -> None:
        source = read_bytes(name.name)
        self._path = name.name
        self._settings = settings
        self._options = dict(name.options)
        self._python = take_python(self._options)
        self._prefers_agent = prefers_agent
        self._is_closed = False
        self._seconds_until_stuck = max(SECONDS_UNTIL_STUCK, settings.move_limit or 0)
        self._extra_time = 0.0  # The next batch may take this much longer than usual.
        self._time_to_build = 0.0
        self._is_in_a_move = False
        self.on_fault = lambda fault: None
        looks_like_an_agent = Path(name.name).stem.lower() == "agent" or (
            b"PokerAgent" in source and b"Strategy" not in source
        )
        try:
            self._load(prefers_agent or bool(self._python) or looks_like_an_agent)
        except BaseException:
            if hasattr(self, "_process"):
                self._process.end()
            raise

    def prepare(self, matches: int) -> None:
        self._restart_if_ended()
        self._tell("prepare", matches)
        self._extra_time += self._time_to_build

    def start_match(self, game_id: str, rng: Random) -> None:
        self._restart_if_ended()
        seed = None if self._settings.seed is None else rng.getrandbits(32)
        self._tell("seed", seed)
        self._tell("start_match", game_id)
        self._extra_time += self._time_to_build
        if self._is_slow_to_start:  # Wait now, or building the bot would make its first move late.
            started = monotonic()
            self.catch_up(None)
            was_quick = monotonic() - started <= _SECONDS_OF_A_QUICK_START
            self._is_slow_to_start = self.reads_images or not was_quick

    def deal(self, deal: Deal, belief: Reading) -> None:
        self.reading, self.state = None, {}
        card = (deal.image, deal.rank) if self.reads_images else (belief.probabilities,)
        self._tell("deal", tuple(deal.standing), *card)

    def move(self, spot: Spot, seconds: float | None) -> Move | float | None:
        if self._is_closed:
            return None
        if self._ending:
            self.on_fault(self._ending._replace(is_fatal=False))
            return None
        self._tell("move", *_TURNS[spot])
        self._is_in_a_move = True
        self.catch_up(seconds)
        self._is_in_a_move = False
        if self._stuck_at:
            self._queue = [call for call in self._queue if call[0] != "move"]
            raise TimeoutError
        answer = None if self._ending else self._answers.get("move")
        return _MOVES[answer] if isinstance(answer, str) else answer

    def end_hand(self, hand: HandResult) -> None:
        self._tell("end_hand", *_as_plain_values(hand))

    def end_match(self, result: Result) -> None:
        self._tell("end_match", result.value)

    def error(self, message: str) -> None:
        self._tell("error", message)

    def send_ahead(self) -> None:
        if self._queue and not self._stuck_at:
            with suppress(OSError):  # The next wait finds that the process has ended.
                self._send(monotonic())

    def catch_up(self, seconds: float | None) -> None:
        now = monotonic()
        until = inf if seconds is None else now + seconds
        try:
            while self._queue or self._stuck_at:
                if not self._stuck_at:
                    self._send(now)
                reply = self._process.receive(min(_SECONDS_BETWEEN_CHECKS, max(0, until - now)))
                now = monotonic()
                if reply == IN_DEBUGGER:
                    if not self._settings.has_server_clock:
                        self._stuck_at = until = inf
                        self.is_timed = False
                elif reply:
                    self._take(*reply)
                elif now > self._stuck_at:
                    self._process.end(seconds=0)
                    waited = f"{self._stuck_at - self._sent_at:.0f} s"
                    self._end(FaultKind.LATE, f"did not answer for {waited}, and was stopped")
                elif now >= until:
                    return
        except (EOFError, OSError):
            exit_code = None if self._is_closed else self._process.end()
            self._end(FaultKind.EXCEPTION, describe_ending(exit_code))

    def memory(self) -> int:
        return self._process.memory()

    def close(self) -> None:
        was_closed = self._is_closed
        self._is_closed = True
        if was_closed or self._ending:
            return
        # The bot still hears how its last match ended, which is when many bots save their work.
        last_calls = [call for call in self._queue if call[0] not in ("prepare", "move")]
        self._queue = []
        # Only Ctrl-C or a failure closes a bot in a move. It may be stuck, so do not wait long.
        seconds = (
            _SECONDS_FOR_AN_INTERRUPTED_MOVE if self._is_in_a_move else self._seconds_until_stuck
        )
        self._process.finish(seconds, last_calls)

    def _load(self, guess: bool) -> None:
        """Load the file as the kind of bot that is guessed, and if that fails, as the other kind.

        Only running a file shows whether it holds an agent or a strategy. But the two kinds run in
        different working folders, so a wrong guess needs a new process.
        """
        failures = []
        for as_agent in (guess, not guess):
            self.reads_images = as_agent
            started = monotonic()
            self._start()
            self.catch_up(None)
            if "load" not in self._answers and self._ending:
                message = f"Cannot load {self._path}. {self._ending.message}."
                for variable in ("PYTHONPATH", "PYTHONHOME"):
                    if self._python and os.environ.get(variable):
                        message += f"\n{variable} is set, and may not suit that Python. Unset it."
                raise InputError(message)
            loaded = Loaded(*self._answers["load"])
            if not loaded.failure:
                break
            self._process.end()
            failures.append(loaded)
            if loaded.is_final or len(failures) == 2:
                furthest = max(failures, key=lambda failure: (failure.is_final, failure.line))
                _log.debug("%s", furthest.traceback)
                raise InputError(furthest.failure)
        if loaded.remark:
            _log.warning("%s", loaded.remark)
        # The load included building the bot once, and a batch builds it three times at the most.
        self._time_to_build = 3 * (monotonic() - started)

    def _start(self) -> None:
        self._process = HostProcess(self._path, self._python)
        self._queue, self._stuck_at = [], 0.0
        self._answers: dict[str, Any] = {}
        self._ending: Fault | None = None  # How the process ended, once it has.
        self._is_slow_to_start = self._settings.move_limit is None
        rules = self._settings.rules
        request = {
            "path": self._path,
            "options": self._options,
            "as_agent": self.reads_images,
            "prefers_agent": self._prefers_agent,
            "is_quiet": not (self._settings.is_live or _log.isEnabledFor(logging.DEBUG)),
            "has_own_python": self._python is not None,
            "import_path": [] if self._python else sys.path,
            "cards": len(rules.deck),
            "bank": rules.bank,
            "settings": asdict(self._settings) | {"rules": None, "model": None},
        }
        self._tell("load", request)
        self._extra_time = SECONDS_TO_LOAD

    def _restart_if_ended(self) -> None:
        if self._ending and not self._is_closed:
            self._start()

    def _tell(self, call: str, *arguments: Any) -> None:
        if not self._ending and not self._is_closed:
            self._queue.append((call, arguments))

    def _send(self, now: float) -> None:
        batch, self._queue = self._queue, []
        self._sent_at = now
        self._stuck_at = now + self._seconds_until_stuck + self._extra_time
        self._extra_time = 0.0
        self.is_timed = True
        self._process.send(batch)

    def _take(self, answers: dict[str, Any], faults: list[tuple[str, str, str]]) -> None:
        self._stuck_at = 0.0
        for call, _ in self._queue:  # If a newer call is queued, this answer came too late.
            answers.pop("reading" if call == "deal" else call, None)
        self._answers = answers
        if "reading" in answers:
            rank, is_through_model = answers["reading"]
            self.reads_through_model |= is_through_model
            self.reading = _READINGS.get(rank)
        self.state = answers.get("end_hand") or {}
        for kind, message, traceback in faults:
            self.on_fault(Fault(FaultKind(kind), message, traceback))

    def _end(self, kind: FaultKind, how: str) -> None:
        self._queue, self._stuck_at = [], 0.0
        self._ending = Fault(kind, f"The process of {self._path} {how}", is_fatal=True)
        if not self._is_closed:
            self.on_fault(self._ending)


@lru_cache(4096)
def _as_plain_values(hand: HandResult) -> tuple[Any, ...]:
    return tuple(hand.standing), tuple(map(str, hand.moves)), *hand[2:]
