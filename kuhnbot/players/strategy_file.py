"""A user's own strategy, in a Python file. It runs as ordinary code."""

import inspect
import sys
from functools import lru_cache, partial
from itertools import count
from pathlib import Path
from types import ModuleType
from typing import Any

from kuhnbot.game import (
    SPOT_AFTER,
    STARTING_BANK,
    Deck,
    HandResult,
    Reading,
    Rules,
    Standing,
    ending_of,
)
from kuhnbot.players.host.failures import load_failure
from kuhnbot.players.host.loading import classes_defined_in, import_file, literal
from kuhnbot.players.player import Deal, PlayerSettings
from kuhnbot.players.strategy_player import StrategyPlayer
from kuhnbot.strategies.base import Strategy
from kuhnbot.strategies.names import StrategyFactory, built_in_factory
from kuhnbot.strategies.syntax import StrategyName
from kuhnbot.support.errors import InputError
from kuhnbot.support.files import read_bytes

_module_numbers = count()
_folders: list[str] = []
"""Those that `make_strategy` has put on the import path."""


def make_strategy(name: str, cards: int | str = 3, bank: int = STARTING_BANK) -> Strategy:
    """The strategy for `name`, `name:key=value,key=value`, a policy file or a Python file.

    Unlike a player, it lives in the caller's process.
    """
    parsed, rules = StrategyName.parse(name), Rules(Deck.of(cards), bank)
    if not parsed.is_python_file:
        return built_in_factory(parsed, rules)()
    read_bytes(parsed.name)  # Names a missing or unreadable file plainly.
    try:
        return _factory(_import_here(Path(parsed.name).resolve()), parsed)()
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(load_failure(parsed.name, error).failure) from error


def _import_here(path: Path) -> ModuleType:
    """Two versions of a bot have siblings of the same names, and each must get its own."""
    folder = str(path.parent)
    others = [Path(other) for other in _folders if other != folder]
    for name, module in list(sys.modules.items()):
        file, top = getattr(module, "__dict__", {}).get("__file__"), name.partition(".")[0]
        if file and any(Path(file).with_suffix("").is_relative_to(o / top) for o in others):
            del sys.modules[name]
    if folder in _folders or folder not in sys.path:
        # After the libraries, which a sibling must not hide, and before the other bots' folders.
        _folders[:] = dict.fromkeys([folder, *_folders])
        sys.path[:] = [*(entry for entry in sys.path if entry not in _folders), *_folders]
    return import_file(path, f"_user_strategy_{next(_module_numbers)}")


def _factory(module: ModuleType, name: StrategyName) -> StrategyFactory:
    """For the file's one Strategy subclass, with the options as keyword arguments."""
    defined = classes_defined_in(module, Strategy)
    leaves = [kind for kind in defined if not any(kind in other.__mro__[1:] for other in defined)]
    if not leaves and hasattr(module, "PokerAgent"):
        raise InputError(f"{name.name} holds a course PokerAgent, which is not a Strategy.")
    if len(leaves) != 1:
        found = ", ".join(kind.__name__ for kind in leaves) or "none"
        raise InputError(
            f"{name.name} must define one subclass of kuhnbot.Strategy, or a PokerAgent. "
            f"It has: {found}."
        )
    (kind,) = leaves
    if kind.confidence is Strategy.confidence:
        raise InputError(f"{name.name}: {kind.__name__} has no confidence(self, turn) method.")
    parameters = inspect.signature(kind).parameters
    options = name.options
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        name.allow(parameters)
        options = {key: text for key in parameters if (text := name.text(key)) is not None}
    return partial(kind, **{key: literal(text) for key, text in options.items()})


class HostedStrategy:
    """The far end of a ProcessPlayer: it turns the pipe's plain values back into the game's."""

    remark = ""

    def __init__(self, module: ModuleType, request: dict[str, Any]) -> None:
        factory = _factory(module, StrategyName(request["path"], request["options"]))
        rules = Rules(Deck.of(request["cards"]), request["bank"])
        self._player = StrategyPlayer(
            factory, PlayerSettings(**request["settings"] | {"rules": rules})
        )
        self.prepare, self.start_match = self._player.prepare, self._player.start_match

    def deal(self, standing: tuple[int, int, int], probabilities: dict[str, float]) -> None:
        self._player.deal(_deal(standing), Reading(probabilities))

    def move(self, history: Any, offered: object) -> float:
        return self._player.move(SPOT_AFTER[history])

    def end_hand(self, *hand: Any) -> Any:
        self._player.end_hand(_hand_result(*hand))
        return self._player.state

    def end_match(self, news: object) -> None:
        """A strategy is told nothing more."""

    error = end_match


@lru_cache(4096)
def _deal(standing: tuple[int, int, int]) -> Deal:
    return Deal(Standing(*standing))


@lru_cache(4096)
def _hand_result(standing: tuple[int, int, int], moves: tuple[str, ...], *rest: Any) -> HandResult:
    return HandResult(Standing(*standing), ending_of(moves) or (), *rest)
