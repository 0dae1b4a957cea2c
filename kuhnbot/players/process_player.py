"""Play a user's strategy file or course agent from a process of its own.

Calls to the bot are queued and sent together, so a move costs one round trip.
"""

import os
import sys
from contextlib import ExitStack
from functools import lru_cache
from math import inf
from random import Random
from time import monotonic
from typing import Any

from kuhnbot.agent import Hand
from kuhnbot.game import RANKS, SPOTS, HandResult, Move, Reading, Result, Spot
from kuhnbot.players.bot_files import BotFile, is_agent_file
from kuhnbot.players.bot_link import (
    SECONDS_TO_LOAD,
    SECONDS_UNTIL_STUCK,
    BotLink,
    Calls,
    ProcessLostError,
    ProcessState,
)
from kuhnbot.players.faults import Fault, late_fault
from kuhnbot.players.player import DEFAULT_MOVE_LIMIT, Occasion, Player, PlayerSettings
from kuhnbot.protocol.wire import OFFERS
from kuhnbot.strategies.syntax import StrategyName
from kuhnbot.support.errors import InputError

_SECONDS_FOR_AN_INTERRUPTED_MOVE = 1.0
_SECONDS_OF_A_QUICK_START = 0.001

# Only plain strings may cross the pipe. These are the moves so far, and the moves on offer.
_TURNS = {spot: (tuple(map(str, spot.history)), tuple(map(str, OFFERS[spot]))) for spot in SPOTS}
_MOVES = {move.value: move for move in Move}
_READINGS = {rank: Reading.certain(rank) for rank in RANKS}


class ProcessPlayer(Player):
    """A user's bot in its own process.

    A bot that crashes or hangs misses the rest of its match, and is started again for the next one.
    `file` is given for an agent that was found in a hand-in.
    """

    _queue: Calls
    _answers: dict[str, Any]
    _is_slow_to_start: bool
    _loss: Fault | None
    """How the process was lost, until it is started again."""

    def __init__(
        self,
        name: StrategyName,
        settings: PlayerSettings,
        prefers_agent: bool = False,
        file: BotFile | None = None,
    ) -> None:
        self._file = file or BotFile.named(name.name)
        self._settings, self._options = settings, dict(name.options)
        self._python = self._file.python_for(self._options)
        self.reads_images = is_agent_file(self._file, bool(self._python), prefers_agent)
        self._is_closed = self._is_in_a_move = False
        self._seconds_until_stuck = max(SECONDS_UNTIL_STUCK, settings.move_limit or 0)
        self._time_to_build = 0.0
        self._setting: Calls = []
        """The call to make again whenever the bot is started again."""
        self.on_fault = lambda fault: None
        with ExitStack() as stack:
            if (
                self.reads_images
                and settings.occasion is Occasion.SIMULATION
                and not settings.in_place
            ):
                self._file = self._file.in_a_copy(stack)
            self._start()
            stack.callback(lambda: self._process.end())
            self._finish_loading()
            self._cleanup = stack.pop_all()

    def prepare(self, matches: int) -> None:
        self._restart_if_lost()
        self._tell("prepare", matches)
        self._extra_time += self._time_to_build

    def start_match(self, game_id: str, rng: Random) -> None:
        self._restart_if_lost()
        seed = None if self._settings.seed is None else rng.getrandbits(32)
        self._tell("seed", seed)
        self._tell("start_match", game_id)
        self._extra_time += self._time_to_build
        if self._is_slow_to_start:  # Wait now, or building the bot would make its first move late.
            started = monotonic()
            self.catch_up(None)
            was_quick = monotonic() - started <= _SECONDS_OF_A_QUICK_START
            self._is_slow_to_start = self.reads_images or not was_quick

    def deal(self, hand: Hand) -> None:
        self.reading, self.state, deal = None, {}, hand.deal
        card = (deal.image, deal.rank) if self.reads_images else (hand.belief.probabilities,)
        self._tell("deal", tuple(deal.situation), *card)

    def move(self, spot: Spot, seconds: float | None) -> Move | float | None:
        if self._is_closed:
            return None
        if self._loss:
            self.on_fault(self._loss._replace(is_fatal=False))
            return None
        self._tell("move", *_TURNS[spot])
        self._is_in_a_move = True
        self.catch_up(seconds)
        self._is_in_a_move = False
        if self._process.state is ProcessState.ENDED:
            return None
        if self._process.state is not ProcessState.IDLE:
            self._queue = [call for call in self._queue if call[0] != "move"]
            raise TimeoutError(late_fault(seconds or DEFAULT_MOVE_LIMIT).message)
        answer = self._answers.get("move")
        is_slow = seconds is None and self._process.seconds_waited > DEFAULT_MOVE_LIMIT
        if is_slow and answer is not None:  # It is still played, so that a seed repeats its result.
            self.on_fault(late_fault(DEFAULT_MOVE_LIMIT))
        return _MOVES[answer] if isinstance(answer, str) else answer

    def end_hand(self, hand: HandResult) -> None:
        self._tell("end_hand", *_as_plain_values(hand))

    def end_match(self, result: Result) -> None:
        self._tell("end_match", result.value)

    def error(self, message: str) -> None:
        self._tell("error", message)

    def ask(self, call: str, arguments: tuple[object, ...], is_a_setting: bool) -> Any:
        self._restart_if_lost()
        self.catch_up(None)
        self._tell(call, *arguments)
        self._answers, self._extra_time = {}, SECONDS_TO_LOAD
        self.catch_up(None)
        answer = self._answers.get(call)
        if is_a_setting and answer is not None:
            self._setting = [(call, arguments)]
        return answer

    def send_ahead(self) -> None:
        if self._queue and self._process.state is ProcessState.IDLE:
            batch, self._queue = self._queue, []
            self._process.send(batch, self._seconds_until_stuck + self._extra_time)
            self._extra_time = 0.0

    def catch_up(self, seconds: float | None) -> None:
        until = inf if seconds is None else monotonic() + seconds
        try:
            self.send_ahead()
            while self._process.state in (ProcessState.BUSY, ProcessState.DEBUGGING):
                if (reply := self._process.receive(until)) is None:
                    return
                self._take(*reply)
                self.send_ahead()
        except ProcessLostError as lost:
            self._queue, self._loss = [], lost.fault
            if not self._is_closed:
                self.on_fault(lost.fault)

    def memory(self) -> int:
        return self._process.memory()

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        # The bot still hears how its last match ended, which is when many bots save their work.
        last_calls = [call for call in self._queue if call[0] not in ("prepare", "move")]
        self._queue = []
        # Only Ctrl-C or a failure closes a bot in a move. It may be stuck, so do not wait long.
        seconds = (
            _SECONDS_FOR_AN_INTERRUPTED_MOVE if self._is_in_a_move else self._seconds_until_stuck
        )
        with self._cleanup:
            self._process.finish(seconds, last_calls)

    def _start(self) -> None:
        settings = self._settings
        is_live = settings.occasion is not Occasion.SIMULATION
        has_server_clock = is_live and settings.occasion is not Occasion.PRACTICE
        self._process = BotLink(self._file, self._python, has_server_clock)
        self._answers, self._loss = {}, None
        self._is_slow_to_start = settings.move_limit is None
        kind = "agent" if self.reads_images else "strategy"
        request = self._process.load_request(kind, settings.seed, shows_prints=is_live) | {
            "options": self._options,
            "import_path": [] if self._python else sys.path,
            "cards": len(settings.rules.deck),
            "bank": settings.rules.bank,
            "occasion": settings.occasion.name,
            "betting_only": settings.betting_only,
            "strategy_runner": "kuhnbot.players.strategy_file",
        }
        self._queue = [("load", (request,)), *self._setting]
        self._extra_time = SECONDS_TO_LOAD  # The next batch may take this much longer than usual.

    def _finish_loading(self) -> None:
        started = monotonic()
        self.catch_up(None)
        if self._loss:
            message = f"Cannot load {self._file.name}. {self._loss.message}."
            for variable in ("PYTHONPATH", "PYTHONHOME"):
                if self._python and os.environ.get(variable):
                    message += f"\n{variable} is set, and may not suit that Python. Unset it."
            raise InputError(message)
        self._process.check_loaded(self._answers["load"])
        # The load included building the bot once, and a batch builds it three times at the most.
        self._time_to_build = 3 * (monotonic() - started)

    def _restart_if_lost(self) -> None:
        if self._loss and not self._is_closed:
            self._start()

    def _tell(self, call: str, *arguments: Any) -> None:
        if not self._loss and not self._is_closed:
            self._queue.append((call, arguments))

    def _take(self, answers: dict[str, Any], faults: list[Fault]) -> None:
        for call, _ in self._queue:  # If a newer call is queued, this answer came too late.
            answers.pop("reading" if call == "deal" else call, None)
        self._answers = answers
        if "reading" in answers:
            self.reading = _READINGS.get(answers["reading"])
        self.state = answers.get("end_hand") or {}
        for fault in faults:
            self.on_fault(fault)


@lru_cache(4096)
def _as_plain_values(hand: HandResult) -> tuple[Any, ...]:
    return tuple(hand.standing), tuple(map(str, hand.moves)), *hand[2:]
