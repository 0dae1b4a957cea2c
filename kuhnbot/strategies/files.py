"""Load a user's own strategy from a Python file, which runs as ordinary code."""

import inspect
import sys
from functools import partial
from itertools import count
from pathlib import Path
from types import ModuleType

from kuhnbot.bot_process.failures import load_failure
from kuhnbot.bot_process.loading import classes_defined_in, import_file, literal
from kuhnbot.game import STARTING_BANK, Deck, Rules
from kuhnbot.strategies.base import Strategy
from kuhnbot.strategies.names import StrategyFactory, built_in_factory
from kuhnbot.strategies.syntax import StrategyName
from kuhnbot.support.errors import InputError
from kuhnbot.support.files import read_bytes

_module_numbers = count()
_folders: list[str] = []
"""The folders that `make_strategy` has put on the import path."""


def make_strategy(name: str, cards: int | str = 3, bank: int = STARTING_BANK) -> Strategy:
    """Build the strategy for `name`, `name:key=value,key=value`, a policy file or a Python file.

    Unlike a player from `open_player`, it always runs in the caller's process.
    """
    parsed, rules = StrategyName.parse(name), Rules(Deck.of(cards), bank)
    if not parsed.is_python_file:
        return built_in_factory(parsed, rules)()
    read_bytes(parsed.name)  # This raises a clear error if the file is missing or unreadable.
    try:
        return factory_in(_import_here(Path(parsed.name).resolve()), parsed)()
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(load_failure(parsed.name, error).failure) from error


def _import_here(path: Path) -> ModuleType:
    """Import a strategy file into this process.

    Two versions of a bot may each have a helper module of the same name, and each must get its own.
    So the modules that came from other bots' folders are forgotten first.
    """
    folder = str(path.parent)
    others = [Path(other) for other in _folders if other != folder]
    for name, module in list(sys.modules.items()):
        if any(_was_imported_from(other, name, module) for other in others):
            del sys.modules[name]
    if folder in _folders or folder not in sys.path:
        # The folder goes after the libraries, so that it hides none, and before other bots.
        _folders[:] = dict.fromkeys([folder, *_folders])
        sys.path[:] = [*(entry for entry in sys.path if entry not in _folders), *_folders]
    return import_file(path, f"_user_strategy_{next(_module_numbers)}")


def _was_imported_from(folder: Path, name: str, module: object) -> bool:
    file = getattr(module, "__dict__", {}).get("__file__")  # A lazy module must not be woken.
    if not file:
        return False
    package = name.partition(".")[0]
    return Path(file).with_suffix("").is_relative_to(folder / package)


def factory_in(module: ModuleType, name: StrategyName) -> StrategyFactory:
    """Return a function that builds the file's one Strategy subclass with the given options."""
    defined = classes_defined_in(module, Strategy)
    # A class that another one in the file extends is only a base class.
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
