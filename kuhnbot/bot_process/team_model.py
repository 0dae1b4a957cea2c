"""Watch a team's `model` module, or stand in for it.

The course's agents read their card with `from model import load_model, identify`. That is the one
place where kuhnbot can tell an agent's reading from its betting.
"""

from __future__ import annotations

import sys
import time
from functools import partial, wraps
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from inspect import isfunction
from pathlib import Path
from types import ModuleType
from typing import Any, Callable, NoReturn

from .loading import constants_in
from .reader_memory import ReaderMemory, image_of
from .stand_in import StandIn


class TeamModel:
    """An import hook that sees each call of the team's `identify`.

    With `betting_only`, the team's file is not run, and `stand_in` takes the place of `identify`.
    """

    def __init__(self, agent_file: Path, betting_only: bool) -> None:
        self._agent_file, self._folder = agent_file, agent_file.parent
        self.betting_only = betting_only
        self.stand_in = StandIn(self._load_own_reader, self._source_files)
        self.memory = ReaderMemory(is_on=betting_only)
        self.file = self._folder / "model.py"
        self.last_answer: object = None

    def install(self) -> None:
        """Call this before the agent is imported."""
        sys.meta_path.insert(0, self)
        time.sleep = self.memory.sleep  # type: ignore[assignment]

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

    def stand_in_for_kuhnbots_reader(self) -> None:
        """An agent that is built on kuhnbot's own `PokerAgent` calls no `model.identify`."""
        if self.betting_only and (agent := sys.modules.get("kuhnbot.agent")):

            def read(hand: Any, image: object, reader: object) -> None:
                hand.reading = agent.Reading.certain(self.stand_in.true_rank)

            agent.Hand.read = read

    def _load_own_reader(self) -> Callable[[bytes], object]:
        real: Any = ModuleType("model")
        real.__file__ = str(self.file)
        exec(compile(self.file.read_bytes(), real.__file__, "exec", dont_inherit=True), vars(real))
        network = real.load_model()
        return lambda pixels: real.identify(image_of(pixels), network)

    def _source_files(self) -> list[Path]:
        return [self.file, self.file.with_name("data_sets.py"), self._agent_file]

    def watched(self, identify: Callable[..., object]) -> Callable[..., object]:
        """Wrap `identify`, so that its last answer is kept."""

        @wraps(identify)
        def watched_identify(*arguments: object, **keywords: object) -> object:
            self.last_answer = self.memory.answer(identify, arguments, keywords)
            return self.last_answer

        return watched_identify


class _ModelLoader(SourceFileLoader):
    def __init__(self, name: str, path: str, team_model: TeamModel) -> None:
        super().__init__(name, path)
        self._team_model = team_model

    def exec_module(self, module: ModuleType) -> None:
        team_model, names = self._team_model, vars(module)
        source = self.get_data(self.path)
        team_model.file = Path(self.path)
        if team_model.betting_only and b"identify" in source:
            names.update(constants_in(source))
            names["load_model"] = _AbsentNetwork()
            names["identify"] = team_model.stand_in
            names["__getattr__"] = _absent_name
            return
        super().exec_module(module)
        if callable(names.get("identify")) and team_model.betting_only:
            names["identify"] = team_model.stand_in
        elif callable(names.get("identify")):
            names["identify"] = team_model.watched(names["identify"])
            if isfunction(names.get("load_model")):
                names["load_model"] = team_model.memory.loading_once(names["load_model"])


class _AbsentNetwork:
    """Stands in for the network. It accepts calls such as `.summary()` and `.eval()`."""

    def __call__(self, *arguments: object, **keywords: object) -> _AbsentNetwork:
        return self

    def __getattr__(self, name: str) -> _AbsentNetwork:
        if name.startswith("__"):  # Python and NumPy ask for these to learn what an object is.
            raise AttributeError(name)
        return self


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
