"""Give an agent the course's `client` package, and let its team's `main.py` build it.

A team's `main.py` makes a `Controller`, and calls its `play` with a function that builds the agent.
So it runs here with a controller that connects to nothing, and that only takes this function.
"""

from __future__ import annotations

import argparse
import ast
import sys
from contextlib import suppress
from enum import Enum
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any, Callable, NoReturn

from . import state
from .loading import constants_in, import_file

STAND_IN_TOKEN = "00000000-0000-4000-8000-000000000000"
"""An agent has no use for the real token, and might print it."""


class _PlayWasCalled(BaseException):
    """Stops `main.py`, which would otherwise go on as if a match had been played."""

    def __init__(self, factory: Callable[[], Any]) -> None:
        self.factory = factory


class Controller:
    """Stands in for the course's controller, whose generated gRPC files are often out of date."""

    def __init__(self, *arguments: object, **keywords: object) -> None:
        pass

    def play(self, *arguments: Any, **keywords: Any) -> NoReturn:
        given = [*arguments, *keywords.values()]
        factory = next(filter(callable, given), None)
        if factory is None:  # Some teams changed their controller to take a finished agent.
            agent = next((value for value in given if hasattr(value, "make_action")), None)
            if agent is None:
                raise TypeError("play() was given no agent")
            raise _PlayWasCalled(lambda: agent)
        raise _PlayWasCalled(factory)


class ControllerActions(str, Enum):
    """The course fixes these names."""

    Connect = "CONNECT"
    NewRound = "ROUND"
    AvailableActions = "AVAILABLE_ACTIONS"
    Wait = "WAIT"
    IsAlive = "IS_ALIVE"
    ConfirmEndGame = "CONFIRM_END_GAME"


def provide_client() -> None:
    """Make `client.controller` our stand-in, and `client.state` the team's own or else ours."""
    spec = find_spec("client")
    if spec and not spec.submodule_search_locations:  # The course's `client` is a package.
        return
    folders = list(spec.submodule_search_locations or []) if spec else []
    controller = sys.modules["client.controller"] = ModuleType("client.controller")
    for folder in folders:
        with suppress(OSError, SyntaxError):
            vars(controller).update(constants_in(Path(folder, "controller.py").read_bytes()))
    vars(controller).update(Controller=Controller, ControllerActions=ControllerActions)
    try:
        package: Any = import_module("client")
    except Exception:  # It is missing, or its __init__.py imports the generated files.
        package = sys.modules["client"] = ModuleType("client")
        package.__path__ = folders
    package.controller = controller
    try:
        import_module("client.state")
    except Exception:
        package.state = sys.modules["client.state"] = state
    for name in ("ClientGameState", "ClientGameRoundState"):
        vars(package).setdefault(name, getattr(package.state, name, None))


def game_state_class() -> Any:
    """Return the team's own `ClientGameState`, which may have methods that the team added."""
    theirs = getattr(sys.modules.get("client.state"), "ClientGameState", None)
    return theirs if hasattr(theirs, "start_new_round") else state.ClientGameState


def main_script_of(agent_file: Path) -> Path | None:
    """Return the `main.py` beside an agent, if it starts this agent in the course's way."""
    for path in sorted(agent_file.parent.iterdir()):
        if path.name.lower() == "main.py" and path != agent_file:
            try:
                imported = _modules_imported(ast.parse(path.read_bytes()))
            except (SyntaxError, ValueError):
                return path  # Running it gives the error, with its line.
            starts_it = agent_file.stem.lower() == "agent" or agent_file.stem in imported
            if starts_it and imported & {"client.controller", "client.Controller"}:
                return path
    return None


def _modules_imported(tree: ast.Module) -> set[str]:
    modules: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            modules.update([node.module], (f"{node.module}.{alias.name}" for alias in node.names))
    return modules


def factory_from(main_script: Path, cards: int) -> Callable[[], Any]:
    """Run `main.py` as for a match, and return the function with which it builds its agent."""
    flags = ["--token", STAND_IN_TOKEN, "--play", "bot", "--cards", str(cards), "--local"]
    sys.argv = [str(main_script), *flags]
    # A team may have removed one of these options from its program.
    parser: Any = argparse.ArgumentParser
    parser.parse_args = lambda *given, **named: parser.parse_known_args(*given, **named)[0]
    try:
        import_file(main_script, "__main__")
    except _PlayWasCalled as called:
        return called.factory
    raise RuntimeError("it ended without calling play() on a Controller")
