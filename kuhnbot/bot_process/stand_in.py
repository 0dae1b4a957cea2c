"""Answer for a team's `identify` with the true rank, in the form that this team's agent expects.

A *form* is a way to write a rank, such as "K", ["K"] or 2. `arena/card_check.py` tries the forms in
turn, and looks at the agent's play to see which one it understands.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib import import_module
from numbers import Integral
from pathlib import Path
from typing import Any, Callable, NamedTuple

RANKS = ("J", "Q", "K", "A")

# These forms hold the rank itself, so an agent that understands one cannot mistake the rank.
_TEXT_FORMS: dict[str, Callable[[str], object]] = {
    "text": lambda rank: rank,
    "list": lambda rank: [rank],
    "tuple": lambda rank: (rank,),
    "with certainty": lambda rank: (rank, 1.0),
    "small letter": lambda rank: rank.lower(),
    "array": lambda rank: import_module("numpy").array([rank]),
}
_INDEX_FORMS: dict[str, Callable[[int], object]] = {
    "index": lambda index: index,
    "list of an index": lambda index: [index],
}
PLAIN, OWN, SPY = "text", "own", "spy"
"""OWN repeats the answers of the team's real reader. SPY only notes whether it is examined."""
FORMS = (*_TEXT_FORMS, OWN, *_INDEX_FORMS)


class CardUse(NamedTuple):
    """What the agent has done with its card since a form was chosen."""

    has_asked: bool
    """It called `identify`."""
    has_recognized: bool
    """It found an answer to be equal to a rank of its own."""
    has_examined: bool
    """It did more with the spy than keep it or print it."""
    has_looked: bool
    """It read the pixels of an image."""


_seen: set[str] = set()
"""The fields of CardUse that are true so far."""


def note(field: str) -> None:
    _seen.add(field)


class _WatchedRank(str):
    def __eq__(self, other: object) -> bool:
        is_equal = str.__eq__(self, other) is True
        if is_equal:
            note("has_recognized")
        return is_equal

    def __getitem__(self, key: Any) -> str:
        return _WatchedRank(str.__getitem__(self, key))

    __hash__ = str.__hash__


class _Spy:
    def _examine(self, *arguments: object) -> Any:
        note("has_examined")
        raise TypeError("kuhnbot is testing how this agent uses its card")

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __hash__ = _examine
    __getattr__ = __getitem__ = __iter__ = __contains__ = __len__ = _examine
    __index__ = __float__ = __add__ = __radd__ = __sub__ = __mul__ = _examine


class StandIn:
    """Takes the place of `identify`.

    `own_reader` loads the team's real reader, and returns a function that reads the given pixels.
    `source_files` lists the team's files in which its order of the ranks may be written.
    """

    def __init__(
        self,
        own_reader: Callable[[], Callable[[bytes], object]],
        source_files: Callable[[], Iterable[Path]],
    ) -> None:
        self._own_reader, self._source_files = own_reader, source_files
        self._own_answers: dict[str, object] = {}
        self._write: Callable[[str], object] = str
        self.true_rank = "J"  # An agent may try its reader before the first deal.

    def __call__(self, *arguments: object, **keywords: object) -> object:
        note("has_asked")
        return self._write(self.true_rank)

    def card_use(self) -> tuple[bool, ...]:
        return tuple(field in _seen for field in CardUse._fields)

    def use_form(self, form: str, images: dict[str, bytes], is_a_trial: bool) -> bool:
        """Answer in this form from now on. `images` has a clean card of each rank in the deck.

        Return False if it is not known which answer stands for which rank.
        """
        _seen.clear()
        if form == SPY:
            self._write = lambda rank: _Spy()
            return True
        if form in _TEXT_FORMS:
            kind = _WatchedRank if is_a_trial else str
            self._write = lambda rank: _TEXT_FORMS[form](kind(rank))
            return True
        order = _order_of_ranks(self._source_files(), list(images))
        if form in _INDEX_FORMS:
            self._write = lambda rank: _INDEX_FORMS[form]((order or RANKS).index(rank))
            return order is not None
        if not self._own_answers:
            read = self._own_reader()
            self._own_answers = {rank: read(pixels) for rank, pixels in images.items()}
        self._write = self._own_answers.__getitem__
        return _are_right(self._own_answers, order)


def _are_right(answers: dict[str, object], order: Sequence[str] | None) -> bool:
    """Say whether a reader told the ranks apart, as far as its answers show that."""
    for rank, answer in answers.items():
        named = re.findall(r"'([JQKA])'", repr(answer))
        if named and rank not in named:
            return False
    if order and all(isinstance(a, Integral) and a in range(len(order)) for a in answers.values()):
        return all(answer == order.index(rank) for rank, answer in answers.items())
    return len(set(map(repr, answers.values()))) == len(answers)


def _order_of_ranks(files: Iterable[Path], deck: list[str]) -> Sequence[str] | None:
    """Return the order in the first file that lists the ranks, or None if that file has two."""
    for file in filter(Path.is_file, files):
        lists = map(_ranks_listed, ast.walk(ast.parse(file.read_bytes())))
        orders = [ranks for ranks in lists if set(deck) <= set(ranks)]
        if orders:
            places = {tuple(map(order.index, deck)) for order in orders}
            return orders[0] if len(places) == 1 else None
    return None


def _ranks_listed(node: Any) -> list[str]:
    """Read "JQK", ["J", "Q", "K"], {0: "J", ...} or {"J": 0, ...}. Anything else lists no ranks."""
    with suppress(ValueError, TypeError, KeyError):
        value = ast.literal_eval(node)
        if isinstance(value, dict):
            by_index = value if 0 in value else {index: rank for rank, index in value.items()}
            value = [by_index[index] for index in range(len(value))]
        is_ordered = isinstance(value, (str, list, tuple))
        if is_ordered and set(value) <= set(RANKS) and len(set(value)) == len(value):
            return list(value)
    return []
