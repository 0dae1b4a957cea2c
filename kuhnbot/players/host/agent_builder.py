"""Work out how to call a team's `PokerAgent`, which its own `main.py` would have done."""

from __future__ import annotations

import re
from inspect import Parameter, signature
from typing import Any, Callable

from .failures import describe
from .loading import literal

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


class AgentBuilder:
    def __init__(self, build: Callable[..., Any], options: dict[str, str], cards: int) -> None:
        every = signature(build).parameters.values()
        self._parameters = [p for p in every if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        self._build, self._arguments = build, {}
        self._guessed: list[str] = []
        by_name = {parameter.name.lower(): parameter for parameter in self._parameters}
        for key, text in options.items():
            if parameter := by_name.get(key.lower()):
                self._arguments[parameter.name] = text if _wants_text(parameter) else literal(text)
            elif any(parameter.kind is parameter.VAR_KEYWORD for parameter in every):
                self._arguments[key] = literal(text)
            else:
                known = ", ".join(parameter.name for parameter in self._parameters) or "none"
                raise OptionError(f"PokerAgent has no option '{key}'. It has: {known}.")
        unset = [p for p in self._parameters if p.name not in self._arguments]
        self.is_deck_size_a_guess = False
        for parameter in _deck_parameters(self._parameters):
            if parameter in unset:
                self.is_deck_size_a_guess = not _HINTS_AT_A_DECK.search(parameter.name)
                unset.remove(parameter)
                self._arguments[parameter.name] = cards if _wants_number(parameter) else str(cards)
                if not _wants_text(parameter) and not _wants_number(parameter):
                    self._guessed.append(parameter.name)
        for parameter in unset:
            if parameter.default is parameter.empty:
                raise OptionError(
                    f"PokerAgent needs '{parameter.name}'. {WRAPPER_ADVICE} A number or a text "
                    "can follow the file's name, as in 'agent.py:key=value'."
                )
        self.defaults = [parameter.name for parameter in unset]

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
        """A deck size with no default and no type is tried as text, and then as a number."""
        try:
            return self()
        except (TypeError, KeyError, ValueError, AssertionError):
            if not self._guessed:
                raise
        self._arguments.update({name: int(self._arguments[name]) for name in self._guessed})
        return self()

    def __call__(self) -> Any:
        named = dict(self._arguments)
        only_by_place = [p for p in self._parameters if p.kind is p.POSITIONAL_ONLY]
        return self._build(*[named.pop(p.name, p.default) for p in only_by_place], **named)

    def __str__(self) -> str:
        arguments = {p.name: p.default for p in self._parameters}
        arguments.update(self._arguments)
        return "PokerAgent({})".format(", ".join(f"{k}={v!r:.40}" for k, v in arguments.items()))


def required_arguments(function: Any) -> int:
    return sum(
        parameter.default is parameter.empty and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
        for parameter in signature(function).parameters.values()
    )


def _deck_parameters(parameters: list[Parameter]) -> list[Parameter]:
    """Those named for it. Failing that, the course's habit: a first one that has no default."""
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
    """The course passes the deck size as text, so that is the rule where nothing says otherwise."""
    if type(parameter.default) is int or re.search(r"\bint\b", str(parameter.annotation)):
        return True
    is_bare = parameter.default is None and parameter.annotation is parameter.empty
    return is_bare and "type" not in parameter.name.lower()
