"""Load a user's own strategy from a Python file. It runs as ordinary code."""

import ast
import inspect
import random
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib.util import module_from_spec, spec_from_file_location
from itertools import count
from pathlib import Path
from types import ModuleType
from typing import Any

from kuhnbot.strategies.base import Strategy
from kuhnbot.strategies.spec import Spec
from kuhnbot.support.errors import InputError, describe
from kuhnbot.support.files import read_bytes

_module_numbers = count()


def load_user_strategy(spec: Spec) -> Callable[[], Strategy]:
    """A factory for the file's one Strategy subclass, with the options as keyword arguments."""
    path = Path(spec.name)
    read_bytes(path)  # Names a missing or unreadable file plainly.
    try:
        kind = _strategy_class(_import(path), path)
        parameters = inspect.signature(kind).parameters
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
            spec.allow(list(parameters))
        options = {key: _literal(value) for key, value in spec.options.items()}
        kind(**options)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise load_failure(path, error) from error
    return lambda: kind(**options)


def seed_shared_generators(seed: str) -> None:
    """A user's bot draws from `random` or `numpy.random`, and a seeded run must repeat."""
    random.seed(seed)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(random.getrandbits(32))


def load_failure(path: Path, error: BaseException) -> InputError:
    """One line on why a user's file did not load, with the last line of it that ran."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if Path(frame.filename).name == path.name]
    where = f"{path}, line {lines[-1]}" if lines else str(path)
    return InputError(f"Cannot load {where}: {describe(error)}")


def is_course_agent(name: str) -> bool:
    """Whether `name` is a file that holds a PokerAgent. It is not run to find out."""
    if not Spec.parse(name).is_python_file:
        return False
    try:
        tree = ast.parse(Path(name).read_bytes())
    except (OSError, SyntaxError, ValueError):
        return False
    return any(
        (isinstance(node, ast.ClassDef) and node.name == "PokerAgent")
        or (isinstance(node, ast.alias) and (node.asname or node.name) == "PokerAgent")
        for node in ast.walk(tree)
    )


def import_file(path: Path, name: str) -> ModuleType | None:
    """Run a file as the module `name`, or return None if its suffix is not Python's."""
    spec = spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        return None
    module = sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _import(path: Path) -> ModuleType:
    if is_course_agent(str(path)):
        raise InputError(
            f"{path} holds a course PokerAgent, not a Strategy. "
            "It works in 'play --agent', 'arena' and 'analyze'."
        )
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)  # Last, so that a sibling file cannot hide a library.
    if (module := import_file(path.resolve(), f"_user_strategy_{next(_module_numbers)}")) is None:
        raise InputError(f"{path} is not a Python file.")
    return module


def _strategy_class(module: ModuleType, path: Path) -> type[Strategy]:
    defined = [
        value
        for value in dict.fromkeys(v for v in vars(module).values() if inspect.isclass(v))
        if issubclass(value, Strategy) and value.__module__ == module.__name__
    ]
    leaves = [kind for kind in defined if not any(kind in other.__mro__[1:] for other in defined)]
    if len(leaves) != 1:
        found = ", ".join(kind.__name__ for kind in leaves) or "none"
        raise InputError(f"{path} must define one subclass of kuhnbot.Strategy. It has: {found}.")
    if leaves[0].confidence is Strategy.confidence:
        raise InputError(f"{path}: {leaves[0].__name__} has no confidence(self, turn) method.")
    return leaves[0]


def _literal(text: str) -> Any:
    with suppress(ValueError, SyntaxError):
        return ast.literal_eval(text.title() if text in ("true", "false") else text)
    return text
