"""Parse a strategy's name: `name`, `name:key=value,key=value` or a file's path."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from math import nan

from kuhnbot.support.errors import InputError, quoted, suggest

_PYTHON_FILE = re.compile(r"([^=]+?\.py)(?::(.*))?", re.IGNORECASE)
_LONGEST = 4096


def parse_number(text: str) -> float:
    """Read a decimal or a fraction. Return NaN for any other text."""
    above, is_fraction, below = text.partition("/")
    try:
        return float(above) / float(below if is_fraction else 1)
    except (ValueError, ZeroDivisionError):
        return nan


def _is_only_a_path(text: str) -> bool:
    """Say whether the whole text is a file's path, so that a colon in it starts no options."""
    lowered = text.lower()
    if lowered.endswith(".py"):
        return os.path.isfile(text)
    if lowered.endswith(".json") and ".py:" not in lowered:
        has_drive_letter = text[1:3] in (":\\", ":/")
        return has_drive_letter or os.path.isfile(text)
    return False


@dataclass(frozen=True)
class StrategyName:
    """A built-in strategy's name or a file's path, and the options that follow it."""

    name: str
    options: dict[str, str]

    @staticmethod
    def parse(text: str) -> "StrategyName":
        text = text.strip()
        if len(text) > _LONGEST or "\n" in text or "\0" in text:
            raise InputError(
                f"A strategy's name is one line of up to {_LONGEST} characters, not {quoted(text)}."
            )
        if _is_only_a_path(text):
            return StrategyName(text, {})
        name, _, options = text.partition(":")
        if python_file := _PYTHON_FILE.fullmatch(text):
            name, options = python_file[1], python_file[2] or ""
        parsed = StrategyName(name.strip(), {})
        for option in filter(str.strip, options.split(",")):
            key, equals, value = (part.strip() for part in option.partition("="))
            if not (key and equals and value):
                example = quoted(f"{parsed.name}:key=0.5")
                raise InputError(f"Write {quoted(option)} as key=value, as in {example}.")
            if key.lower() in map(str.lower, parsed.options):
                raise InputError(f"The option {quoted(key)} is given twice.")
            parsed.options[key] = value
        return parsed

    @property
    def is_python_file(self) -> bool:
        return self.name.lower().endswith(".py")

    @property
    def is_policy_file(self) -> bool:
        return self.name.lower().endswith(".json")

    def allow(self, keys: Collection[str]) -> None:
        """Raise InputError if there is an option that is not one of these."""
        for key in self.options:
            if key.lower() not in map(str.lower, keys):
                raise InputError(f"'{self.name}' has no option {quoted(key)}. {suggest(key, keys)}")

    def text(self, key: str) -> str | None:
        """Return an option's text, or None if it was not given. The key's case is ignored."""
        return next((v for k, v in self.options.items() if k.lower() == key.lower()), None)

    def number(self, key: str, highest: str = "1") -> float | None:
        """Return an option as a number from 0 to `highest`, or None if it was not given."""
        if (text := self.text(key)) is None:
            return None
        number, most = parse_number(text), parse_number(highest)
        if 0 <= number <= most + 1e-6:  # The margin lets 0.3333334 stand for 1/3.
            return min(abs(number), most)
        raise InputError(
            f"{self.name}: {key} must be a number from 0 to {highest}, not {quoted(text)}."
        )
