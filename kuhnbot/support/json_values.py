"""Read the JSON in a stored file. If a value is wrong, the error says which one it is."""

from __future__ import annotations

import json
from collections.abc import Collection
from math import inf
from sys import float_info
from typing import Any, TypeVar

from kuhnbot.support.errors import InputError, quoted, shortened, suggest
from kuhnbot.support.files import StrPath, as_whole, check_version

_DEEPEST, _MOST_PARTS = 100, 150_000
_Choice = TypeVar("_Choice")


def parse_json(text: str, source: StrPath, *, any_case: bool = False) -> JsonValue:
    """Parse JSON, or raise an InputError that names the `source`.

    `any_case` is for files that people write. It puts keys in lower case, and refuses repeats.
    """
    # Lists and objects are counted before parsing, because an empty list takes twenty times more
    # room in memory than in a file.
    parts = text.count("[") + text.count("{")
    if parts > _MOST_PARTS:
        raise InputError(f"{source}: it holds more than {_MOST_PARTS:,} lists and objects.")
    try:
        value = json.loads(text, object_pairs_hook=_in_lower_case if any_case else None)
        if parts > _DEEPEST and _is_too_deep(value):
            raise RecursionError
    except json.JSONDecodeError as error:
        raise InputError(f"{source}, line {error.lineno}: not JSON ({error.msg}).") from None
    except RecursionError:
        raise InputError(f"{source}: it is nested more than {_DEEPEST} deep.") from None
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    except ValueError:
        raise InputError(f"{source}: it holds a number with thousands of digits.") from None
    return JsonValue(value, source)


class JsonValue:
    """A value from a JSON file, with the keys that lead to it from the top of the file.

    A method such as `whole` or `text` returns the plain value if it is of that kind. Otherwise it
    raises an InputError that names the file and the keys.
    """

    __slots__ = ("_keys", "source", "value")

    def __init__(self, value: Any, source: StrPath, keys: tuple[str | int, ...] = ()) -> None:
        self.value, self.source, self._keys = value, source, keys

    def has_format(self, format: str) -> bool:
        return isinstance(self.value, dict) and self.value.get("format") == format

    def check_format(self, format: str, newest: int, kind: str) -> None:
        """Refuse a file of another format or a newer version. `kind` describes it to the user."""
        if not self.has_format(format):
            raise InputError(f"{self.source}: it is not {kind}: 'format' must be '{format}'.")
        check_version(self.source, self.value.get("version"), newest)

    def __bool__(self) -> bool:
        return bool(self.value)

    def __getitem__(self, key: str) -> JsonValue:
        try:
            return JsonValue(self.value[key], self.source, (*self._keys, key))
        except KeyError:
            raise self.error(f"has no entry '{key}'.") from None
        except TypeError:
            raise self.must_be("an object") from None

    def get(self, key: str, default: object = None) -> JsonValue:
        return JsonValue(self._object().get(key, default), self.source, (*self._keys, key))

    def entries(
        self, known: Collection[str], required: Collection[str] = ()
    ) -> dict[str, JsonValue]:
        """Return an object's entries under their spelling in `known`.

        An unknown entry is refused, and so is an object that lacks a `required` one.
        """
        proper, found = {name.lower(): name for name in known}, {}
        for key, value in self._object().items():
            if (name := proper.get(key.lower())) is None:
                raise self.error(f"has an unknown entry {quoted(key)}. {suggest(key, known)}")
            found[name] = JsonValue(value, self.source, (*self._keys, name))
        for name in required:
            if name not in found:
                raise self.error(f"has no entry '{name}'.")
        return found

    def items(self, most: int, fewest: int = 0) -> list[JsonValue]:
        """Return the items of a list, which must have from `fewest` to `most` of them."""
        if not (isinstance(self.value, list) and fewest <= len(self.value) <= most):
            length = str(most) if fewest == most else f"up to {most}"
            raise self.must_be(f"a list of {length} items")
        return [JsonValue(item, self.source, (*self._keys, n)) for n, item in enumerate(self.value)]

    def whole(self, low: int, high: float = inf) -> int:
        """Return a whole number, which must lie from `low` to `high`."""
        number = as_whole(self.value)
        if number is None or not low <= number <= high:
            upper_limit = f" to {high}" if high < inf else ""
            raise self.must_be(f"a whole number from {low}{upper_limit}")
        return number

    def number(self, low: float = -float_info.max, high: float = float_info.max) -> float:
        if type(self.value) not in (int, float) or not low <= self.value <= high:
            raise self.must_be(f"a number from {low:g} to {high:g}")
        return float(self.value)

    def text(self) -> str:
        if not isinstance(self.value, str):
            raise self.must_be("text")
        return self.value

    def one_of(self, *choices: _Choice) -> _Choice:
        if self.value not in choices:
            raise self.must_be(" or ".join(map(json.dumps, choices)))
        return choices[choices.index(self.value)]

    def must_be(self, what: str) -> InputError:
        """Make the error that says what this value should have been."""
        return self.error(f"must be {what}, not {quoted(self.value)}.")

    def error(self, complaint: str) -> InputError:
        """Make an error that names the file and this value's place in it."""
        place = shortened(".".join(map(str, self._keys))) or "the file"
        if len(self._keys) == 1 and not isinstance(self.value, dict):
            place = f"'{place}'"
        return InputError(f"{self.source}: {place} {complaint}")

    def _object(self) -> dict[str, Any]:
        if not isinstance(self.value, dict):
            raise self.must_be("an object")
        return self.value


def _in_lower_case(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content: dict[str, Any] = {}
    for key, value in pairs:
        if key.strip().lower() in content:
            raise InputError(f"{quoted(key)} is given twice.")
        content[key.strip().lower()] = value
    return content


def _is_too_deep(value: object) -> bool:
    """Say whether a value is nested too deeply.

    Python may just manage to read a very deep value, and then overflow its stack when writing it.
    """
    level = [value] if isinstance(value, (dict, list)) else []
    for _ in range(_DEEPEST):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if isinstance(inner, (dict, list))
        ]
        if not level:
            return False
    return True
