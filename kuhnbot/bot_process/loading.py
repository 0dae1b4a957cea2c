"""Run a user's file, and see what it holds."""

from __future__ import annotations

import ast
import inspect
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

SCRIPT_NAME = "__mp_main__"
"""The name under which `multiprocessing` runs a script without its `__main__` block."""


def import_file(path: Path, name: str, other_names: Sequence[str] = ()) -> ModuleType:
    """Run a file as the module `name`. A pickle finds its classes by `other_names` too."""
    loader = SourceFileLoader(name, str(path))
    spec: Any = spec_from_file_location(name, path, loader=loader)
    module = module_from_spec(spec)
    sys.modules.update(dict.fromkeys([name, *other_names], module))
    if name in (SCRIPT_NAME, "__main__"):
        module.__spec__ = None  # As in a script. A new process then finds the file by its path.
    loader.exec_module(module)
    return module


def classes_defined_in(module: ModuleType, base: type) -> list[Any]:
    classes = dict.fromkeys(value for value in vars(module).values() if inspect.isclass(value))
    return [c for c in classes if issubclass(c, base) and c.__module__ == module.__name__]


def constants_in(source: bytes) -> dict[str, object]:
    """Read the plain values that a file defines, such as its ranks, without running it."""
    constants = {}
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
            with suppress(ValueError, TypeError):
                constants[statement.targets[0].id] = ast.literal_eval(statement.value)
    return constants


def literal(text: str) -> Any:
    """Read an option's value as a Python literal. If it is none, return the text itself."""
    with suppress(ValueError, SyntaxError, TypeError):
        return ast.literal_eval(text.title() if text in ("true", "false") else text)
    return text
