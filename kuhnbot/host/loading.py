"""Run a user's file, and see what it holds."""

from __future__ import annotations

import ast
import inspect
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from . import state

SCRIPT_NAME = "__mp_main__"
"""The name under which `multiprocessing` runs a script without its `__main__` block."""


def import_file(path: Path, name: str, other_names: Sequence[str] = ()) -> ModuleType:
    """Run a file as the module `name`. A pickle finds its classes by `other_names` too."""
    loader = SourceFileLoader(name, str(path))
    spec: Any = spec_from_file_location(name, path, loader=loader)
    module = module_from_spec(spec)
    sys.modules.update(dict.fromkeys([name, *other_names], module))
    if name == SCRIPT_NAME:
        module.__spec__ = None  # As in a script. A new process then finds the file by its path.
    loader.exec_module(module)
    return module


def classes_defined_in(module: ModuleType, base: type) -> list[Any]:
    classes = dict.fromkeys(value for value in vars(module).values() if inspect.isclass(value))
    return [c for c in classes if issubclass(c, base) and c.__module__ == module.__name__]


def holds_an_agent(module: ModuleType, prefers_agent: bool) -> bool:
    """Say whether the file holds a course agent, and not a strategy.

    If it has both, a Strategy that the file defines wins over a PokerAgent that it only imports.
    """
    if not hasattr(module, "PokerAgent"):
        return False
    agent = module.PokerAgent
    base = getattr(sys.modules.get("kuhnbot"), "Strategy", None)
    strategies = classes_defined_in(module, base) if base else []
    if not strategies:
        return True
    is_named = inspect.isclass(agent) or inspect.isfunction(agent)
    is_imported = is_named and agent.__module__ != module.__name__
    return agent not in strategies and (prefers_agent or not is_imported)


def provide_client_state() -> None:
    """Make `import client.state` work, which agents do for their type hints.

    A team's `client` package may be missing, or may fail on gRPC stubs that are out of date.
    """
    with suppress(Exception):
        import_module("client.state")
        return
    spec = find_spec("client")
    if spec and not spec.submodule_search_locations:  # The course's `client` is a package.
        return
    # Use the package without running its __init__.py, which is what imports the stubs.
    package: Any = ModuleType("client")
    package.__path__ = list(spec.submodule_search_locations or []) if spec else []
    sys.modules["client"] = package
    try:
        import_module("client.state")
    except Exception:
        package.state = sys.modules["client.state"] = state
    package.ClientGameState = state.ClientGameState
    package.ClientGameRoundState = state.ClientGameRoundState


def literal(text: str) -> Any:
    """Read an option's value as a Python literal. If it is none, return the text itself."""
    with suppress(ValueError, SyntaxError, TypeError):
        return ast.literal_eval(text.title() if text in ("true", "false") else text)
    return text
