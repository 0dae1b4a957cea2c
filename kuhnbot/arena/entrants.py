"""Expand the names that stand for several entrants: `field`, a wildcard, and `--vary`."""

from collections.abc import Sequence
from glob import glob
from itertools import product
from math import prod
from os.path import exists, expanduser
from typing import NamedTuple

from kuhnbot.strategies.syntax import StrategyName
from kuhnbot.support.errors import InputError, quoted

FIELD = "field"
_FIELD = ("random", "always-bet", "always-call", "top-card", "frozen-confidence", "textbook")
_MOST_VARIANTS = 100


def with_the_field(opponents: Sequence[str]) -> list[str]:
    """Replace `field` by the six test bots, and drop any name that is repeated."""
    names: list[str] = []
    for name in opponents:
        names += _FIELD if name.lower() == FIELD else [name]
    return list(dict.fromkeys(names))


def with_wildcards_expanded(names: Sequence[str]) -> list[str]:
    """Replace a pattern such as `teams/*/agent.py:python=venv` by the files that it matches.

    No shell expands a pattern that has options after it, and Windows expands none at all.
    """
    expanded = []
    for name in names:
        parsed = StrategyName.parse(name) if _has_wildcard(name) else None
        if parsed is None or not _has_wildcard(parsed.name) or exists(parsed.name):
            expanded.append(name)
            continue
        pattern = expanduser(parsed.name).replace("[", "[[]")  # Match a "[" literally.
        files = sorted(glob(pattern, recursive=True))
        if not files:
            raise InputError(f"No file matches {quoted(parsed.name)}.")
        expanded += [_with_options(file, parsed.options) for file in files]
    return expanded


def _has_wildcard(text: str) -> bool:
    return "*" in text or "?" in text


class Variation(NamedTuple):
    """One option of a strategy, and the values to try for it."""

    key: str
    values: tuple[str, ...]

    @staticmethod
    def parse(text: str) -> "Variation":
        """Read text such as `bluff=0,0.1,0.2`. A repeated value counts once."""
        key, _, rest = (part.strip() for part in text.partition("="))
        listed = [value.strip() for value in rest.split(",") if value.strip()]
        values = tuple(dict.fromkeys(listed))
        if not key or not values or "=" in rest:
            raise InputError("--vary takes one option and its values, as in bluff=0,0.1,0.2.")
        return Variation(key, values)


def variants_of(name: str, variations: Sequence[Variation]) -> list[str]:
    """Return the strategy's name once for each combination of the values."""
    varied_keys = [variation.key.lower() for variation in variations]
    if len(set(varied_keys)) < len(varied_keys):
        raise InputError("--vary names the same option twice. Give all its values at once.")
    if (count := prod(len(variation.values) for variation in variations)) > _MOST_VARIANTS:
        raise InputError(f"--vary takes up to {_MOST_VARIANTS} combinations, not {count:,}.")
    parsed = StrategyName.parse(name)
    kept = {key: text for key, text in parsed.options.items() if key.lower() not in varied_keys}
    keys = [variation.key for variation in variations]
    return [
        _with_options(parsed.name, kept | dict(zip(keys, values, strict=True)))
        for values in product(*(variation.values for variation in variations))
    ]


def _with_options(name: str, options: dict[str, str]) -> str:
    listed = ",".join(f"{key}={text}" for key, text in options.items())
    return f"{name}:{listed}" if listed else name
