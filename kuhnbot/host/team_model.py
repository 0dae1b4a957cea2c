"""Watch a team's `model` module, or stand in for it.

The course's agents read their card with `from model import load_model, identify`. That is the one
place where kuhnbot can tell an agent's reading from its betting.
"""

from __future__ import annotations

import ast
import sys
import threading
import time
from contextlib import suppress
from functools import partial, wraps
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any, Callable, NoReturn


class TeamModel:
    """An import hook that sees each call of the team's `identify`.

    With `betting_only`, the team's file is not run, and `identify` answers with `true_rank`.
    """

    def __init__(self, folder: Path, betting_only: bool) -> None:
        self._folder = folder
        self.betting_only = betting_only
        self.true_rank: str | None = "J"  # An agent may try its reader before the first deal.
        self.last_answer: object = None

    def install(self) -> None:
        """Call this before the agent is imported."""
        sys.meta_path.insert(0, self)
        if self.betting_only:
            _skip_sleeps()

    def find_spec(self, name: str, path: Any, target: object = None) -> ModuleSpec | None:
        """Python calls this for each import. None leaves the import to Python."""
        if name != "model" and not name.endswith(".model"):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or not isinstance(spec.loader, SourceFileLoader):
            return None
        file = Path(spec.loader.path).resolve()
        # Libraries have modules of this name too, and a team may keep its libraries in its folder.
        is_the_teams = self._folder in file.parents and "site-packages" not in file.parts
        if name != "model" and not is_the_teams:
            return None
        spec.loader = _ModelLoader(name, spec.loader.path, self)
        return spec

    def answer_truly(self, *arguments: object, **keywords: object) -> str | None:
        """Take the place of `identify`, and return the true rank."""
        self.last_answer = self.true_rank
        return self.true_rank

    def watched(self, identify: Callable[..., object]) -> Callable[..., object]:
        """Wrap `identify`, so that its last answer is kept."""

        @wraps(identify)
        def watched_identify(*arguments: object, **keywords: object) -> object:
            self.last_answer = identify(*arguments, **keywords)
            return self.last_answer

        return watched_identify


class _ModelLoader(SourceFileLoader):
    def __init__(self, name: str, path: str, team_model: TeamModel) -> None:
        super().__init__(name, path)
        self._team_model = team_model

    def exec_module(self, module: ModuleType) -> None:
        team_model, names = self._team_model, vars(module)
        source = self.get_data(self.path)
        if team_model.betting_only and b"identify" in source:
            names.update(_constants_in(source))
            names["load_model"] = _AbsentNetwork()
            names["identify"] = team_model.answer_truly
            names["__getattr__"] = _absent_name
            return
        super().exec_module(module)
        if callable(names.get("identify")) and team_model.betting_only:
            names["identify"] = team_model.answer_truly
        elif callable(names.get("identify")):
            names["identify"] = team_model.watched(names["identify"])


class _AbsentNetwork:
    """Stands in for the network. It accepts calls such as `.summary()` and `.eval()`."""

    def __call__(self, *arguments: object, **keywords: object) -> _AbsentNetwork:
        return self

    def __getattr__(self, name: str) -> _AbsentNetwork:
        if name.startswith("__"):  # Python and NumPy ask for these to learn what an object is.
            raise AttributeError(name)
        return self


def _constants_in(source: bytes) -> dict[str, object]:
    """Read the plain values that a file defines, such as its ranks, without running it."""
    constants = {}
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
            with suppress(ValueError):
                constants[statement.targets[0].id] = ast.literal_eval(statement.value)
    return constants


def _absent_name(name: str) -> Callable[..., NoReturn]:
    """An agent may import any other name from `model`. It fails only if it uses that name."""
    if name.startswith("__"):
        raise AttributeError(name)
    return partial(_refuse_call, name)


def _refuse_call(name: str, *arguments: object, **keywords: object) -> NoReturn:
    raise RuntimeError(
        f"The agent calls model.{name}, but --betting-only stands in for load_model and identify "
        "alone. Run it without that option"
    )


def _skip_sleeps() -> None:
    real_sleep = time.sleep

    def sleep(seconds: Any) -> None:
        # A background thread that never slept would take the processor from the agent.
        if threading.current_thread() is not threading.main_thread():
            real_sleep(seconds)

    time.sleep = sleep
