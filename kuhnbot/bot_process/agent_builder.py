"""Build a team's agent: as its `main.py` does, or else by calling `PokerAgent` ourselves."""

from __future__ import annotations

import re
import sys
from functools import wraps
from inspect import Parameter, signature
from itertools import zip_longest
from pathlib import Path
from typing import Any, Callable, NamedTuple

from .course_client import factory_from, main_script_of
from .failures import load_failure
from .loading import import_file, literal

_DECK_SIZE = re.compile(
    r"game_?type|(n|nr|no|num|number|amount)_?(of_)?cards|cards?_?(count|num|number)|deck_?size",
    re.IGNORECASE,
)
_MAYBE_DECK_SIZE = ("cards", "deck")

WRAPPER_ADVICE = (
    "If it needs an object, write a wrapper function that builds the agent, as "
    "docs/test-your-teams-bot.md shows."
)


class OptionError(Exception):
    """The file cannot be called as it stands, or with these options."""


class Builder(NamedTuple):
    """A function that builds an agent, with the first agent that it built."""

    build: Callable[[], Any]
    first: Any
    remark: str = ""
    """What the user should know about the way in which it is built."""


def builder_for(path: Path, request: dict[str, Any]) -> Builder:
    """Load an agent's file. Each option after its name replaces one argument of `PokerAgent`."""
    name, options, failure = request["name"], request["options"], ""
    if main_script := main_script_of(path):
        calls = _replace_arguments(_agent_module(path), options) if options else [None]
        try:
            factory = factory_from(main_script, request["cards"])
        except BaseException as error:
            main_name = str(Path(name).with_name(main_script.name))
            failure = load_failure(main_name, error, request["has_own_python"]).failure
        else:
            first = factory()
            if not calls:
                raise OptionError("its main.py does not call PokerAgent, so it takes no options.")
            return Builder(factory, first)
    constructor = _agent_module(path).PokerAgent
    needed = {name.lower() for name in signature(constructor).parameters} - {
        *map(str.lower, options)
    }
    if failure and not all(_DECK_SIZE.fullmatch(n) or n in _MAYBE_DECK_SIZE for n in needed):
        raise OptionError(
            f"{name} cannot be judged: only its main.py knows what PokerAgent needs.\n{failure}"
        )
    call = ConstructorCall(constructor, options, request["cards"])
    first, remark = call.first(), ""
    if failure:
        remark = f"{name} is built as {call}, without its main.py. {failure.splitlines()[0]}"
    elif call.uses_defaults:
        remark = f"{name} is built as {call}, with the default values in its code."
    return Builder(call, first, remark)


def _agent_module(path: Path) -> Any:
    module = sys.modules.get(path.stem)  # main.py may have imported it before it failed.
    if getattr(module, "__file__", None) != str(path):
        module = import_file(path, path.stem, ["__main__"])
    if not hasattr(module, "PokerAgent"):
        raise OptionError("it must define a PokerAgent.")
    return module


def _replace_arguments(module: Any, options: dict[str, str]) -> list[None]:
    """Put the options into every call of `PokerAgent`. The list returned grows with the first."""
    values = _values_of(options, module.PokerAgent)
    calls: list[None] = []
    is_a_class = isinstance(module.PokerAgent, type)
    owner, name = (module.PokerAgent, "__init__") if is_a_class else (module, "PokerAgent")
    original = getattr(owner, name)

    @wraps(original)
    def with_options(*arguments: object, **keywords: object) -> object:
        calls[:] = [None]
        places = list(signature(original).parameters)[: len(arguments)]
        by_place = [values.get(place, value) for place, value in zip_longest(places, arguments)]
        by_name = {key: value for key, value in values.items() if key not in places}
        return original(*by_place, **{**keywords, **by_name})

    setattr(owner, name, with_options)
    return calls


def _values_of(options: dict[str, str], build: Callable[..., Any]) -> dict[str, Any]:
    """Turn the options' texts into the values of `build`'s parameters."""
    every = signature(build).parameters.values()
    by_name = {p.name.lower(): p for p in every if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    values = {}
    for key, text in options.items():
        if parameter := by_name.get(key.lower()):
            values[parameter.name] = text if _wants_text(parameter) else literal(text)
        elif any(p.kind is p.VAR_KEYWORD for p in every):
            values[key] = literal(text)
        else:
            known = ", ".join(parameter.name for parameter in by_name.values()) or "none"
            raise OptionError(f"PokerAgent has no option '{key}'. It has: {known}.")
    return values


class _TextOrNumber(str):
    """A deck's size that equals both "3" and 3.

    Most wrong uses of text raise an error, but `size == 3` would be false without a word.
    """

    def __eq__(self, other: object) -> bool:
        return str(self) == str(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return str, (str(self),)  # An agent's own pickles must load without kuhnbot.

    __hash__ = str.__hash__


class ConstructorCall:
    """Chooses the arguments of a team's `PokerAgent`. Call it to get a new agent."""

    def __init__(self, build: Callable[..., Any], options: dict[str, str], cards: int) -> None:
        self._build = build
        every = signature(build).parameters.values()
        self._parameters = [p for p in every if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        self._arguments = _values_of(options, build)
        self._add_deck_size(cards)
        unset = [p for p in self._parameters if p.name not in self._arguments]
        for parameter in unset:
            if parameter.default is parameter.empty:
                raise OptionError(
                    f"PokerAgent needs '{parameter.name}'. {WRAPPER_ADVICE} A number or a text "
                    "can follow the file's name, as in 'agent.py:key=value'."
                )
        self.uses_defaults = bool(unset)

    def _add_deck_size(self, cards: int) -> None:
        for parameter in filter(_takes_the_deck_size, self._parameters):
            if parameter.name in self._arguments:
                continue
            if _wants_number(parameter):
                self._arguments[parameter.name] = cards
            elif _wants_text(parameter):
                self._arguments[parameter.name] = str(cards)
            else:
                self._arguments[parameter.name] = _TextOrNumber(cards)

    def first(self) -> Any:
        """Build the first agent. A deck size of unknown type is tried as text, then as a number."""
        unclear = [name for name, value in self._arguments.items() if type(value) is _TextOrNumber]
        try:
            return self()
        except (TypeError, KeyError, ValueError, AssertionError):
            if not unclear:
                raise
        for name in unclear:
            self._arguments[name] = int(self._arguments[name])
        return self()

    def __call__(self) -> Any:
        named = dict(self._arguments)
        positional_only = [p for p in self._parameters if p.kind is p.POSITIONAL_ONLY]
        positional = [named.pop(p.name, p.default) for p in positional_only]
        return self._build(*positional, **named)

    def __str__(self) -> str:
        arguments = {p.name: p.default for p in self._parameters}
        arguments.update(self._arguments)
        return "PokerAgent({})".format(", ".join(f"{k}={v!r:.40}" for k, v in arguments.items()))


def required_arguments(function: Any) -> int:
    """Count the positional parameters that have no default."""
    return sum(
        parameter.default is parameter.empty and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
        for parameter in signature(function).parameters.values()
    )


def _takes_the_deck_size(parameter: Parameter) -> bool:
    """Only a parameter's name can say that, and never its place."""
    could_be_a_size = parameter.default is parameter.empty or str(parameter.default) in ("3", "4")
    is_short_name = parameter.name in _MAYBE_DECK_SIZE
    return bool(_DECK_SIZE.fullmatch(parameter.name)) or (is_short_name and could_be_a_size)


def _wants_text(parameter: Parameter) -> bool:
    is_game_type = parameter.name == "game_type" and not _wants_number(parameter)
    return (
        is_game_type or isinstance(parameter.default, str) or parameter.annotation in (str, "str")
    )


def _wants_number(parameter: Parameter) -> bool:
    """Say whether the deck size goes in as a number. If in doubt it is text, as in the course."""
    if type(parameter.default) is int or re.search(r"\bint\b", str(parameter.annotation)):
        return True
    is_bare = parameter.default is None and parameter.annotation is parameter.empty
    return is_bare and "type" not in parameter.name.lower()
