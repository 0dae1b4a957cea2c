"""Names that stand for several entrants: the field, and one strategy with an option varied."""

from collections.abc import Sequence
from typing import NamedTuple

from kuhnbot.strategies.syntax import StrategyName
from kuhnbot.support.errors import InputError

FIELD = "field"
_FIELD = ("random", "always-bet", "always-call", "top-card", "frozen-confidence", "textbook")
_MOST_VALUES = 100


def with_the_field(opponents: Sequence[str]) -> list[str]:
    """Each opponent once, with `field` spelt out."""
    names = (n for name in opponents for n in (_FIELD if name.lower() == FIELD else [name]))
    return list(dict.fromkeys(names))


class Variation(NamedTuple):
    key: str
    values: tuple[str, ...]

    @staticmethod
    def parse(text: str) -> "Variation":
        key, _, rest = (part.strip() for part in text.partition("="))
        values = tuple(dict.fromkeys(filter(None, map(str.strip, rest.split(",")))))
        if not key or not values or "=" in rest or len(values) > _MOST_VALUES:
            raise InputError(
                f"--vary takes one option and up to {_MOST_VALUES} values, as in bluff=0,0.1,0.2."
            )
        return Variation(key, values)

    def of(self, name: str) -> list[str]:
        parsed = StrategyName.parse(name)
        kept = [f"{k}={v}" for k, v in parsed.options.items() if k.lower() != self.key.lower()]
        return [f"{parsed.name}:{','.join([*kept, f'{self.key}={v}'])}" for v in self.values]
