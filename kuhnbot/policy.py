"""The one probability table, and its file format."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, TypeAlias

from kuhnbot.game import SPOTS, STARTING_BANK, Deck, Rules, Spot
from kuhnbot.support.errors import InputError, suggest
from kuhnbot.support.files import StrPath, check_version, read_text, write_text

FORMAT = "kuhnbot-policy"
VERSION = 1
_ROUNDING = 1e-6  # Enough for 32-bit floats.

Table: TypeAlias = Mapping[Spot, Mapping[str, float]]
"""The probability to bet or call, for each spot and rank."""


def as_probability(value: object) -> float | None:
    """A number from 0 to 1, or outside that range by rounding alone. Anything else gives None."""
    if isinstance(value, Real) and -_ROUNDING <= value <= 1 + _ROUNDING:  # type: ignore[operator]
        return min(1.0, max(0.0, float(value)))
    return None


def tabulate(deck: Deck, confidence: Callable[[Spot, str], float]) -> Table:
    return {spot: {rank: float(confidence(spot, rank)) for rank in deck} for spot in SPOTS}


@dataclass(frozen=True)
class Policy:
    """A way of playing with no memory: one table, and others that replace it at certain banks."""

    deck: Deck
    table: Table
    by_bank: Mapping[int, Table] = field(default_factory=dict)
    bank: int = STARTING_BANK
    """The starting bank that `by_bank` was made for."""

    @staticmethod
    def of_banks(rules: Rules, table_at: Callable[[int], Table]) -> Policy:
        by_bank = {bank: table_at(bank) for bank in rules.banks}
        return Policy(rules.deck, by_bank[rules.bank], by_bank, rules.bank)

    def table_at(self, bank: int) -> Table:
        return self.by_bank.get(bank, self.table)

    def as_json(self) -> dict[str, Any]:
        content = {"format": FORMAT, "version": VERSION, "cards": len(self.deck)}
        by_bank = {"bank": self.bank, "by_bank": self.by_bank} if self.by_bank else {}
        return {**content, "table": self.table, **by_bank}

    def save(self, path: StrPath, about: str = "") -> None:
        content = self.as_json() | ({"about": about} if about else {})
        write_text(path, json.dumps(content, indent=1) + "\n")

    @staticmethod
    def load(path: StrPath, rules: Rules | None = None) -> Policy:
        """Read a policy file. With `rules`, refuse one made for another deck or starting bank."""
        text = read_text(path)
        try:
            content = json.loads(text, object_pairs_hook=_without_repeats)
            if not isinstance(content, dict) or content.get("format") != FORMAT:
                raise InputError(f"it is not a policy file: 'format' must be '{FORMAT}'.")
        except json.JSONDecodeError as error:
            raise InputError(f"{path}, line {error.lineno}: not JSON ({error.msg}).") from error
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        check_version(path, content.get("version"), VERSION)
        try:
            policy = _parse(content)
            if rules:
                policy._check_fits(rules)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        return policy

    def _check_fits(self, rules: Rules) -> None:
        if self.deck != rules.deck:
            cards = len(self.deck)
            raise InputError(
                f"'cards' is {cards}, but this game has {len(rules.deck)}. Add '--cards {cards}'."
            )
        if self.by_bank and self.bank != rules.bank:
            raise InputError(
                f"'bank' is {self.bank}, but this game starts with {rules.bank}. "
                f"Add '--bank {self.bank}'."
            )


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Keys in lower case. A key given twice is an error, where JSON readers keep the last."""
    content: dict[str, Any] = {}
    for key, value in pairs:
        if key.strip().lower() in content:
            raise InputError(f"'{key}' is given twice.")
        content[key.strip().lower()] = value
    return content


def _parse(content: dict[str, Any]) -> Policy:
    known = ("format", "version", "about", "cards", "table", "bank", "by_bank")
    _entries(content, "the file", known, required=("cards", "table"))
    if str(content["cards"]) not in ("3", "4"):
        raise InputError(f"'cards' must be 3 or 4, not {content['cards']!r}.")
    deck, bank = Deck.of(content["cards"]), content.get("bank", STARTING_BANK)
    if type(bank) is not int or not 1 <= bank <= 10_000:
        raise InputError(f"'bank' must be a whole number from 1 to 10000, not {bank!r}.")
    banks = [str(number) for number in Rules(deck, bank).banks]
    by_bank = {
        int(number): _parse_table(table, deck, f"by_bank.{number}")
        for number, table in _entries(content.get("by_bank", {}), "by_bank", banks, ()).items()
    }
    return Policy(deck, _parse_table(content["table"], deck, "table"), by_bank, bank)


def _parse_table(content: object, deck: Deck, where: str) -> Table:
    rows = _entries(content, where, SPOTS, required=SPOTS)

    def probability(spot: Spot, rank: str) -> float:
        value = _entries(rows[spot], f"{where}.{spot}", deck.ranks, required=deck.ranks)[rank]
        if isinstance(value, bool) or (number := as_probability(value)) is None:
            raise InputError(f"{where}.{spot}.{rank} must be a number from 0 to 1, not {value!r}.")
        return number

    return tabulate(deck, probability)


def _entries(
    content: object, where: str, known: Sequence[str], required: Sequence[str]
) -> dict[str, Any]:
    """An object's entries under their proper names, with none unknown and none missing."""
    if not isinstance(content, dict):
        raise InputError(f"{where} must be an object, not {content!r}.")
    proper = {name.lower(): name for name in known}
    for key in content:
        if key not in proper:
            raise InputError(f"{where} has an unknown entry '{key}'. {suggest(key, known)}")
    for name in required:
        if name.lower() not in content:
            raise InputError(f"{where} has no entry '{name}'.")
    return {proper[key]: value for key, value in content.items()}
