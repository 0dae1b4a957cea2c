"""Build a team's agent: as its `main.py` does, or else by calling `PokerAgent` ourselves."""

from __future__ import annotations

import re
import sys
from inspect import Parameter, signature
from pathlib import Path
from typing import Any, Callable, NamedTuple

from .course_client import factory_from, main_script_of
from .failures import describe, load_failure
from .loading import import_file, literal

_DECK_SIZE = re.compile(
    r"game_?type|(n|nr|no|num|number|amount)_?(of_)?cards|cards?_?(count|num|number)|deck_?size",
    re.IGNORECASE,
)
_HINTS_AT_A_DECK = re.compile("card|deck|game|type|size", re.IGNORECASE)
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
    """Load an agent's file. Options after the file's name take the place of its `main.py`."""
    name, options = request["name"], request["options"]
    main_script = None if options else main_script_of(path)
    failure = ""
    if main_script:
        main_name = str(Path(name).with_name(main_script.name))
        try:
            factory = factory_from(main_script, request["cards"])
        except BaseException as error:
            failure = load_failure(main_name, error, request["has_own_python"]).failure
        else:
            return Builder(factory, factory())
    module: Any = sys.modules.get(path.stem)  # main.py may have imported it before it failed.
    if getattr(module, "__file__", None) != str(path):
        module = import_file(path, path.stem, ["__main__"])
    if not hasattr(module, "PokerAgent"):
        raise OptionError("it must define a PokerAgent.")
    if failure and _takes_more_than_the_deck(module.PokerAgent):
        raise OptionError(
            f"{name} cannot be judged: only its main.py knows what PokerAgent needs.\n{failure}"
        )
    call = ConstructorCall(module.PokerAgent, options, request["cards"])
    first, remark = call.first(), ""
    if failure:
        remark = f"{name} is built as {call}, without its main.py. {failure.splitlines()[0]}"
    elif call.is_deck_size_a_guess:
        remark = (
            f"{name} is built as {call}: kuhnbot takes that argument for the deck size. "
            f"{WRAPPER_ADVICE}"
        )
    elif call.uses_defaults:
        remark = f"{name} is built as {call}, with the default values in its code."
    return Builder(call, first, remark)


def _takes_more_than_the_deck(constructor: Callable[..., Any]) -> bool:
    names = signature(constructor).parameters
    return not all(_DECK_SIZE.fullmatch(name) or name in _MAYBE_DECK_SIZE for name in names)


class ConstructorCall:
    """Chooses the arguments of a team's `PokerAgent`. Call it to get a new agent."""

    def __init__(self, build: Callable[..., Any], options: dict[str, str], cards: int) -> None:
        self._build = build
        every = signature(build).parameters.values()
        self._parameters = [p for p in every if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        self._arguments: dict[str, Any] = {}
        self._of_unknown_type: list[str] = []
        self.is_deck_size_a_guess = False
        self._add_options(options, takes_any_option=any(p.kind is p.VAR_KEYWORD for p in every))
        self._add_deck_size(cards)
        unset = [p for p in self._parameters if p.name not in self._arguments]
        for parameter in unset:
            if parameter.default is parameter.empty:
                raise OptionError(
                    f"PokerAgent needs '{parameter.name}'. {WRAPPER_ADVICE} A number or a text "
                    "can follow the file's name, as in 'agent.py:key=value'."
                )
        self.uses_defaults = bool(unset)

    def _add_options(self, options: dict[str, str], takes_any_option: bool) -> None:
        by_name = {parameter.name.lower(): parameter for parameter in self._parameters}
        for key, text in options.items():
            if parameter := by_name.get(key.lower()):
                self._arguments[parameter.name] = text if _wants_text(parameter) else literal(text)
            elif takes_any_option:
                self._arguments[key] = literal(text)
            else:
                known = ", ".join(parameter.name for parameter in self._parameters) or "none"
                raise OptionError(f"PokerAgent has no option '{key}'. It has: {known}.")

    def _add_deck_size(self, cards: int) -> None:
        for parameter in _deck_parameters(self._parameters):
            if parameter.name in self._arguments:
                continue
            self.is_deck_size_a_guess = not _HINTS_AT_A_DECK.search(parameter.name)
            self._arguments[parameter.name] = cards if _wants_number(parameter) else str(cards)
            if not _wants_text(parameter) and not _wants_number(parameter):
                self._of_unknown_type.append(parameter.name)

    def first(self) -> Any:
        """Build the first agent, which shows whether the arguments are right."""
        try:
            return self._with_text_or_number()
        except (AttributeError, TypeError) as error:
            if not self.is_deck_size_a_guess:
                raise
            raise OptionError(
                f"{self} raised {describe(error)}.\n"
                f"kuhnbot took that argument for the deck size. {WRAPPER_ADVICE}"
            ) from error

    def _with_text_or_number(self) -> Any:
        """Build an agent. A deck size of unknown type is tried as text, and then as a number."""
        try:
            return self()
        except (TypeError, KeyError, ValueError, AssertionError):
            if not self._of_unknown_type:
                raise
        for name in self._of_unknown_type:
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


def _deck_parameters(parameters: list[Parameter]) -> list[Parameter]:
    """Find the parameters that take the deck size, by their names.

    If no name says so, take the first parameter that has no default, as the course's agents do.
    """
    named = [
        parameter
        for parameter in parameters
        if _DECK_SIZE.fullmatch(parameter.name)
        or (parameter.name in _MAYBE_DECK_SIZE and str(parameter.default) in ("3", "4"))
    ]
    required = [parameter for parameter in parameters if parameter.default is parameter.empty]
    return named or [p for p in required if p.name in _MAYBE_DECK_SIZE] or required[:1]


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
