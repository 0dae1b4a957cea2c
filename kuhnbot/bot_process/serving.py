"""The main loop of a bot's process: load the bot, and then answer batches of calls."""

from __future__ import annotations

import os
import pickle
import random
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from .failures import IN_DEBUGGER, Loaded, fault_of, load_failure
from .loading import SCRIPT_NAME, import_file
from .waiting import Waiter


class _ForgivingOutput:
    """Writes to standard error and ignores failures, so a closed pipe costs the bot no move."""

    _stream: Any = sys.__stderr__

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with suppress(OSError):
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._stream.flush()


class _CallRunner:
    """Runs each call that kuhnbot sends. The first call loads the user's file."""

    def __init__(self, requests: Any, replies: Any) -> None:
        self._requests, self._replies = requests, replies
        self._was_debugged = self._is_loaded = False
        self._agent: Any = None
        self._calls: dict[str, Any] = {"load": self._load, "seed": _seed}
        self._terminal = [os.dup(descriptor) for descriptor in (0, 1, 2)]
        _disconnect(0)  # The keyboard is kuhnbot's, until a debugger starts.
        sys.stdout = sys.stderr = _ForgivingOutput()
        sys.addaudithook(self._notice_debugger)

    def run(self) -> None:
        waiter = Waiter(self._requests)
        while batch := pickle.loads(self._requests.recv_bytes()):
            if self._was_debugged and sys.gettrace():  # It has breakpoints left.
                self._send(IN_DEBUGGER)
            answers, faults = {}, []
            for call, arguments in batch:
                try:
                    answers[call] = self._calls[call](*arguments)
                except BaseException as error:
                    answers[call] = None
                    faults.append(fault_of(error))
                if not self._is_loaded:  # The load failed, so the process ends.
                    self._send((answers, faults))
                    return
            if self._agent:  # An agent may read its card in any of its methods.
                answers["reading"] = self._agent.reading()
            self._send((answers, faults))
            waiter.stay_awake()

    def _send(self, message: object) -> None:
        self._replies.send_bytes(pickle.dumps(message, 4))

    def _notice_debugger(self, event: str, arguments: object) -> None:
        if event == "pdb.Pdb":
            self._was_debugged = True
            for descriptor, saved in enumerate(self._terminal):
                os.dup2(saved, descriptor)
            sys.stdout = sys.stderr
            self._send(IN_DEBUGGER)

    def _load(self, request: dict[str, Any]) -> tuple[Any, ...]:
        """Load the user's file, and let kuhnbot call the public methods of what runs it."""
        loaders = {"agent": self._load_agent, "strategy": _load_strategy, "reader": _load_reader}
        _seed(request["seed"])
        try:
            loaded = loaders[request["kind"]](request)
        except BaseException as error:
            return tuple(load_failure(request["name"], error, request["has_own_python"]))
        for name in dir(loaded):
            if not name.startswith("_"):
                self._calls[name] = getattr(loaded, name)
        self._is_loaded = True
        return tuple(Loaded(loaded.remark))

    def _load_agent(self, request: dict[str, Any]) -> Any:
        from .agent_builder import builder_for
        from .course_agent import LoadedAgent
        from .team_model import TeamModel

        path = _enter_folder_of_team(request)
        team_model = TeamModel(path, request["betting_only"])
        team_model.install()
        self._agent = LoadedAgent(builder_for(path, request), request, team_model)
        team_model.stand_in_for_kuhnbots_reader()
        return self._agent


def _load_strategy(request: dict[str, Any]) -> Any:
    """Load a strategy file. Its folder comes last on the path, so that it hides no library."""
    path = Path(request["path"]).resolve()
    sys.argv = [str(path)]
    sys.path += [str(path.parent), *request["import_path"]]
    # A pickle that the file saved as a script names its classes' module "__main__".
    module = import_file(path, SCRIPT_NAME, ["__main__"])
    _seed(request["seed"])  # NumPy may have been imported since.
    # A strategy file imports kuhnbot anyway, so kuhnbot may name the module that plays it.
    return import_module(request["strategy_runner"]).LoadedStrategy(module, request)


def _load_reader(request: dict[str, Any]) -> Any:
    from .course_reader import LoadedReader

    path = _enter_folder_of_team(request)
    return LoadedReader(import_file(path, path.stem, ["__main__"]))


def _enter_folder_of_team(request: dict[str, Any]) -> Path:
    """Work in the team's folder, as its main.py does. Return the path of the file to load."""
    from .course_client import provide_client

    path = Path(request["path"]).resolve()
    sys.argv = [str(path)]
    os.chdir(path.parent)
    sys.path.insert(0, str(path.parent))
    if request["is_quiet"]:  # Keras prints a bar for each card, and printing is slow.
        _disconnect(1, 2)
        sys.stdout = open(os.devnull, "w", encoding="utf-8", errors="replace")  # noqa: SIM115
    provide_client()
    return path


def _seed(seed: int | None) -> None:
    if seed is not None:
        random.seed(seed)
        if numpy := sys.modules.get("numpy"):
            numpy.random.seed(random.getrandbits(32))


def _disconnect(*descriptors: int) -> None:
    with open(os.devnull, "r+b") as nowhere:
        for descriptor in descriptors:
            os.dup2(nowhere.fileno(), descriptor)


def serve(requests: Any, replies: Any) -> None:
    """Answer kuhnbot's calls until it says to stop, or until a pipe closes."""
    with suppress(EOFError, OSError):
        _CallRunner(requests, replies).run()
