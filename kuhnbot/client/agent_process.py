"""Run a course team's `agent.py` in a process of its own.

Such a file imports siblings named `model` or `client`, opens files by relative path and prints.
A process gives each agent its own modules, working directory and output.
"""

import os
import pickle
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from inspect import signature
from pathlib import Path
from threading import Thread
from typing import IO, Any, cast

from kuhnbot.client.host import AgentHost, required_arguments
from kuhnbot.game import Deck, HandResult, Reading, Result, Rules, Spot
from kuhnbot.players.faults import Fault, Kind, RemoteFaultError
from kuhnbot.players.player import Deal, Player
from kuhnbot.strategies.user_file import import_file, load_failure, seed_shared_generators
from kuhnbot.support.errors import InputError
from kuhnbot.support.files import read_bytes
from kuhnbot.support.streams import forgiving


class AgentProcess(Player):
    """Forwards each call to the agent's process, and starts another if that one has died.

    In a `simulation`, what the agent prints is dropped, and each game id seeds its randomness.
    """

    def __init__(self, path: Path, rules: Rules, simulation: bool = False) -> None:
        read_bytes(path)  # Names a missing or unreadable file plainly.
        self._path, self._rules, self._simulation = path, rules, simulation
        self._start()

    def _start(self) -> None:
        # -P keeps our working directory off the agent's import path.
        command = [sys.executable, "-P", "-m", __name__, str(self._path)]
        self._process = subprocess.Popen(
            [*command, str(len(self._rules.deck)), str(self._rules.bank)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if self._simulation else None,
            env={**os.environ, "PYTHONIOENCODING": "utf-8", "KUHNBOT_TOKEN": ""},
        )
        self._requests = cast("IO[bytes]", self._process.stdin)
        self._replies = cast("IO[bytes]", self._process.stdout)
        try:
            self._call("load")
        except BaseException as error:
            self.close()
            if isinstance(error, RemoteFaultError):
                raise InputError(error.fault.message) from error
            raise

    def seed(self, seed: str) -> None:
        self._call("seed", seed)

    def prepare(self, matches: int) -> None:
        self._restart_if_dead()
        self._call("prepare", matches)

    def start_match(self, game_id: str) -> None:
        self._restart_if_dead()
        if self._simulation:
            self.seed(game_id)
        self._call("start_match", game_id)

    def deal(self, deal: Deal) -> Reading | None:
        return cast("Reading | None", self._call("deal", deal))

    def move(self, spot: Spot) -> object:
        return self._call("move", spot)

    def end_hand(self, hand: HandResult) -> dict[str, Any]:
        self._call("end_hand", hand)
        return {}

    def end_match(self, result: Result) -> None:
        self._call("end_match", result)

    def error(self, message: str) -> None:
        self._call("error", message)

    def close(self) -> None:
        # End of input lets the agent exit by itself and flush its files.
        with suppress(OSError, subprocess.TimeoutExpired):
            self._requests.close()
            self._process.wait(timeout=0.5)
        self.interrupt()

    def interrupt(self) -> None:
        self._process.kill()
        self._process.wait()

    def _restart_if_dead(self) -> None:
        if self._process.poll() is not None:
            self._start()

    def _call(self, method: str, *arguments: object) -> object:
        process = self._process  # After an interrupt, another may have taken its place.
        try:
            _send(self._requests, (method, arguments))
            reply = pickle.load(self._replies)
        except (OSError, EOFError, ValueError):
            message = f"The process of {self._path} ended with code {process.wait()}"
            reply = Fault(Kind.EXCEPTION, message)
        if isinstance(reply, Fault):
            raise RemoteFaultError(reply)
        return reply


def _send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


class _LoadedAgent(AgentHost):
    """The other end of an AgentProcess."""

    def __init__(self, path: Path, rules: Rules) -> None:
        super().__init__(lambda: None, rules)
        self._path, self.seed = path, seed_shared_generators

    def load(self) -> None:
        try:
            kind = _import_beside_siblings(self._path.resolve()).PokerAgent
            takes_deck = (
                required_arguments(kind) or "game_type" in list(signature(kind).parameters)[:1]
            )
            self._make_agent = partial(kind, str(len(self._rules.deck))) if takes_deck else kind
            self.prepare(1)
        except (Exception, SystemExit) as error:
            message = str(load_failure(self._path, error))
            raise RemoteFaultError(Fault(Kind.EXCEPTION, message)) from error

    def move(self, spot: Spot) -> object:
        # Only plain text crosses the pipe: the agent's own classes do not exist on the other side.
        answer = super().move(spot)
        return "".join(answer) if isinstance(answer, str) else repr(answer)


def _import_beside_siblings(path: Path) -> Any:
    os.chdir(path.parent)
    sys.path.insert(0, str(path.parent))
    if find_spec("client") is None:  # The file came without the course's `client` package.
        sys.modules["client"] = import_module("kuhnbot.client")
        sys.modules["client.state"] = import_module("kuhnbot.client.state")
    if (module := import_file(path, path.stem)) is None:
        raise ImportError("it is not a Python file")
    if not hasattr(module, "PokerAgent"):
        raise ImportError("it has no class PokerAgent. For a Strategy, use --strategy")
    return module


def _end_with(parent: int) -> None:
    """An agent in an endless loop would never see that its input has ended."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def _serve(path: str, cards: str, bank: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then ends us.
    Thread(target=_end_with, args=[os.getppid()], daemon=True).start()
    # The pipes move to private descriptors, out of reach of the agent's print() and input().
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr = forgiving(sys.stderr)
    sys.argv = [path]
    host = _LoadedAgent(Path(path), Rules(Deck.of(cards), int(bank)))
    with suppress(EOFError, BrokenPipeError):
        while True:
            method, arguments = pickle.load(requests)
            try:
                reply = getattr(host, method)(*arguments)
            except BaseException as error:
                reply = Fault.of(error)
            _send(replies, reply)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
