"""A policy, which holds the probabilities to bet or call, and how to read and write its file."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, TypeAlias

from kuhnbot.game import SPOTS, STARTING_BANK, Deck, Move, Rules, Spot
from kuhnbot.support.errors import InputError, shortened
from kuhnbot.support.files import MIB, StrPath, read_text, write_text
from kuhnbot.support.json_values import JsonValue, parse_json

FORMAT = "kuhnbot-policy"
VERSION = 1
_LARGEST_FILE = 4 * MIB
_ROUNDING = 1e-6  # This covers the error of a 32-bit float.
_PRINTED_ROUNDING = 0.011  # This covers the sum of two numbers with two decimals each.
# A stored file that lacks the key `estimated_from` may mark an estimate by such a sentence.
_ESTIMATE = re.compile(
    r"(?:This is an estimate(?:, with 95% intervals,)?|Estimated by 'kuhnbot review') "
    r"from (\d[\d,]{0,20} (?:hands|answers))"
)

Table: TypeAlias = Mapping[Spot, Mapping[str, float]]
"""The probability to bet or call, for each spot and rank."""


def as_probability(value: object) -> float | None:
    """Return the value as a number from 0 to 1, or None if it is not one. Rounding is forgiven."""
    if isinstance(value, Real) and -_ROUNDING <= value <= 1 + _ROUNDING:  # type: ignore[operator]
        return min(1.0, max(0.0, float(value)))
    return None


def tabulate(deck: Deck, confidence: Callable[[Spot, str], float]) -> Table:
    """Build a table by calling `confidence` for each spot and rank."""
    return {spot: {rank: float(confidence(spot, rank)) for rank in deck} for spot in SPOTS}


@dataclass(frozen=True)
class Policy:
    """A way of playing with no memory: one table, and others that replace it at certain banks."""

    deck: Deck
    table: Table
    by_bank: Mapping[int, Table] = field(default_factory=dict)
    bank: int = STARTING_BANK
    """The starting bank that `by_bank` was made for."""
    estimated_from: str | None = field(default=None, compare=False)
    """If the tables were estimated from a bot's play, this says how much: "1,200 hands"."""

    @staticmethod
    def of_banks(rules: Rules, table_at: Callable[[int], Table]) -> Policy:
        """Build a policy with its own table for each bank."""
        by_bank = {bank: table_at(bank) for bank in rules.banks}
        return Policy(rules.deck, by_bank[rules.bank], by_bank, rules.bank)

    def table_at(self, bank: int) -> Table:
        return self.by_bank.get(bank, self.table)

    def as_json(self) -> dict[str, Any]:
        content = {"format": FORMAT, "version": VERSION, "cards": len(self.deck)}
        by_bank = {"bank": self.bank, "by_bank": self.by_bank} if self.by_bank else {}
        estimate = {"estimated_from": self.estimated_from} if self.estimated_from else {}
        return {**content, **estimate, "table": self.table, **by_bank}

    def save(self, path: StrPath, about: str = "") -> None:
        content = self.as_json() | ({"about": about} if about else {})
        write_text(path, json.dumps(content, indent=1) + "\n")

    @staticmethod
    def load(path: StrPath, rules: Rules | None = None) -> Policy:
        """Read a policy file. With `rules`, refuse one made for another deck or starting bank."""
        content = _read(path)
        is_open_spiel = isinstance(content.value, dict) and "0" in content.value
        policy = _parse_open_spiel(content) if is_open_spiel else _parse(content)
        if rules:
            policy._check_fits(rules, path)
        return policy

    def _check_fits(self, rules: Rules, path: StrPath) -> None:
        if self.deck != rules.deck:
            cards = len(self.deck)
            raise InputError(
                f"{path}: 'cards' is {cards}, but this match has {len(rules.deck)}. "
                f"Add '--cards {cards}'."
            )
        if self.by_bank and self.bank != rules.bank:
            raise InputError(
                f"{path}: 'bank' is {self.bank}, but this match starts with {rules.bank}. "
                f"Add '--bank {self.bank}'."
            )


def is_policy_file(path: StrPath) -> bool:
    """Say whether a file is in kuhnbot's policy format, even if it has a wrong entry."""
    with suppress(InputError):
        return _read(path).has_format(FORMAT)
    return False


def _read(path: StrPath) -> JsonValue:
    return parse_json(read_text(path, _LARGEST_FILE), path, any_case=True)


def _parse(content: JsonValue) -> Policy:
    content.check_format(FORMAT, VERSION, "a policy file")
    content.entries(
        ("format", "version", "about", "estimated_from", "cards", "table", "bank", "by_bank")
    )
    cards = content["cards"]
    deck = Deck.of(cards.value if cards.value in ("3", "4") else cards.one_of(3, 4))
    bank = content.get("bank", STARTING_BANK).whole(1, 10_000)
    tables = content.get("by_bank", {}).entries([str(own) for own in Rules(deck, bank).banks])
    by_bank = {int(own): _parse_table(table, deck) for own, table in tables.items()}
    about = content.get("about").value
    estimate = _ESTIMATE.search(about) if isinstance(about, str) else None
    source = content.get("estimated_from", estimate and estimate[1])
    table = _parse_table(content["table"], deck)
    return Policy(deck, table, by_bank, bank, shortened(source.text()) if source else None)


def _parse_table(content: JsonValue, deck: Deck) -> Table:
    rows = content.entries(SPOTS, required=SPOTS)
    cells = {spot: rows[spot].entries(deck.ranks, required=deck.ranks) for spot in SPOTS}
    return tabulate(deck, lambda spot, rank: _probability(cells[spot][rank]))


def _probability(entry: JsonValue) -> float:
    if isinstance(entry.value, bool) or (number := as_probability(entry.value)) is None:
        raise entry.must_be("a number from 0 to 1")
    return number


def _parse_open_spiel(content: JsonValue) -> Policy:
    """Read OpenSpiel's format. A key such as `1pb` is card 1, after a pass and a bet."""
    deck = Deck.of(4 if "3" in content.value else 3)
    names = {}
    for number, rank in enumerate(deck):
        for spot in SPOTS:
            moves = "".join("b" if move is Move.BET else "p" for move in spot.history)
            names[spot, rank] = f"{number}{moves}"
    states = content.entries(names.values(), required=names.values())
    return Policy(
        deck, tabulate(deck, lambda spot, rank: _chance_to_bet(states[names[spot, rank]]))
    )


def _chance_to_bet(state: JsonValue) -> float:
    """Read `[pass, bet]`, or the `[action, probability]` pairs of OpenSpiel's `to_dict`."""
    chances = [0.0, 0.0]
    for action, entry in enumerate(state.items(2)):
        if isinstance(entry.value, list):
            stated, entry = entry.items(2, fewest=2)
            action = stated.whole(0, 1)
        chances[action] = _probability(entry)
    if abs(sum(chances) - 1) > _PRINTED_ROUNDING:
        raise state.must_be("the probabilities to pass and to bet, which add up to 1")
    return chances[1] / sum(chances)
