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
    """A PokerAgent that is merely imported gives way to a Strategy that the file defines."""
    if not hasattr(module, "PokerAgent"):
        return False
    agent, base = module.PokerAgent, getattr(sys.modules.get("kuhnbot"), "Strategy", None)
    if not (strategies := classes_defined_in(module, base) if base else []):
        return True
    is_named = inspect.isclass(agent) or inspect.isfunction(agent)
    is_imported = is_named and agent.__module__ != module.__name__
    return agent not in strategies and (prefers_agent or not is_imported)


def provide_client_state() -> None:
    """Agents import `client.state` for type hints. It may be absent, or sit behind stale stubs."""
    with suppress(Exception):
        import_module("client.state")
        return
    spec = find_spec("client")
    if spec and not spec.submodule_search_locations:  # A plain module, so not the course's.
        return
    # The package without its __init__.py: a module in it that needs the stubs still fails.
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
    """An option's value: a Python literal, or else the text itself."""
    with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return ast.literal_eval(text.title() if text in ("true", "false") else text)
    return text
