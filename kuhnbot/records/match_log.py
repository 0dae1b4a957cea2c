"""The match log: one JSON line for the run, and one for each hand, result and error."""

import json
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from kuhnbot.game import Deck, HandResult, Reading, Result, Rules, ending_of
from kuhnbot.players.faults import Tally
from kuhnbot.protocol.wire import CARD_SIDE
from kuhnbot.records.journal import Journal
from kuhnbot.support.errors import InputError, reason
from kuhnbot.support.files import check_version

FORMAT = "kuhnbot-log"
VERSION = 1
PRACTICE = "practice"

_LONGEST_LINE = 2**20
_MALFORMED = (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError)


@dataclass(frozen=True)
class LogHeader:
    """What all the matches in one log share."""

    rules: Rules
    strategy: str
    server: str
    game: str
    model: str | None = None


@dataclass(frozen=True)
class HandRecord:
    number: int
    hand: HandResult
    """Its card is what the server showed, never what was read."""
    image: bytes | None
    reading: Reading | None
    strategy_state: dict[str, Any]
    errors: list[str]

    @property
    def is_misread(self) -> bool:
        return bool(self.reading and self.hand.card and self.reading.rank != self.hand.card)

    @property
    def bank(self) -> int:
        """After the hand."""
        return self.hand.standing.bank + self.hand.chips

    def as_json(self) -> dict[str, Any]:
        hand, reading = self.hand, self.reading
        return {
            "hand": self.number,
            "seat": hand.standing.seat + 1,
            "reading": reading and {"rank": reading.rank, "probabilities": reading.probabilities},
            "moves": hand.moves,
            "card": hand.card,
            "opponent_card": hand.opponent_card,
            "outcome": hand.chips,
            "bank": self.bank,
            "strategy_state": self.strategy_state,
            "errors": self.errors,
            "image": self.image and b64encode(self.image).decode(),
        }


@dataclass
class MatchRecord:
    game_id: str
    result: Result
    hands: int
    bank: int
    faults: Tally
    errors: list[str] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        summary = {"result": self.result, "hands": self.hands, "bank": self.bank}
        return {**summary, "game_id": self.game_id, **self.faults.as_json(), "errors": self.errors}


class MatchLog:
    def __init__(self, folder: Path, run: LogHeader, warn: Callable[[str], None]) -> None:
        header = {
            "format": FORMAT,
            "version": VERSION,
            "cards": len(run.rules.deck),
            "starting_bank": run.rules.bank,
            **{key: getattr(run, key) for key in ("strategy", "server", "game", "model")},
        }
        self.journal = Journal(folder, header, warn)
        self._match = 1

    def add_hand(self, record: HandRecord) -> None:
        self.journal.write({"type": "hand", "match": self._match, **record.as_json()})

    def add_match(self, record: MatchRecord) -> None:
        self.journal.write({"type": "match", "match": self._match, **record.as_json()})
        self._match += 1

    def add_error(self, message: str) -> None:
        self.journal.write({"type": "error", "message": message})


class LoggedMatch(NamedTuple):
    path: Path
    run: LogHeader
    won: bool
    hands: list[HandRecord]


def read_log(path: Path, warn: Callable[[str], None]) -> Iterator[LoggedMatch]:
    """Stream the finished matches of one log. Whatever is skipped is passed to `warn`."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            lines = iter(lambda: file.readline(_LONGEST_LINE), "")
            yield from _matches(path, _parse_run(path, next(lines, "")), lines, warn)
    except OSError as error:
        warn(f"Skipped {path}: {reason(error)}.")
    except InputError as error:
        warn(f"Skipped {error}")


def _matches(
    path: Path, run: LogHeader, lines: Iterator[str], warn: Callable[[str], None]
) -> Iterator[LoggedMatch]:
    hands: list[HandRecord] = []
    for number, line in enumerate(lines, start=2):
        if not line.strip():
            continue
        try:
            entry = json.loads(line)
            if entry.get("format") == FORMAT:  # Logs that were joined end to end.
                run = _parse_run(path, line)
            if entry.get("type") == "hand":
                record = _parse_hand(entry, run.rules)
                if hands and record.number <= hands[-1].number:
                    warn(f"Skipped an unfinished match in {path}, before line {number}.")
                    hands = []
                hands.append(record)
            result = Result(entry["result"]) if entry.get("type") == "match" else None
        except _MALFORMED:
            warn(f"Skipped line {number} of {path}: it is torn or damaged.")
            continue
        if result is Result.UNFINISHED:
            warn(f"Skipped an unfinished match in {path}, at line {number}.")
        elif result:
            yield LoggedMatch(path, run, result is Result.WIN, hands)
        if result:
            hands = []
    if hands:
        warn(f"Skipped an unfinished match at the end of {path}.")


def _parse_run(path: Path, line: str) -> LogHeader:
    foreign = InputError(f"{path}: it is not a kuhnbot match log.")
    try:
        header = json.loads(line)
        is_ours = header["format"] == FORMAT
    except _MALFORMED:
        raise foreign from None
    if not is_ours:
        raise foreign
    check_version(path, header.get("version"), VERSION)
    try:
        rules = Rules(Deck.of(header["cards"]), int(header["starting_bank"]))
        strategy, server, game = (str(header[key]) for key in ("strategy", "server", "game"))
        return LogHeader(rules, strategy, server, game, header["model"])
    except _MALFORMED:
        raise InputError(f"{path}: its first line is damaged.") from None


def _parse_hand(entry: dict[str, Any], rules: Rules) -> HandRecord:
    chips, seat = int(entry["outcome"]), (1, 2).index(entry["seat"])
    cards = entry["card"], entry["opponent_card"]
    image = b64decode(entry["image"], validate=True) if entry["image"] else None
    if (image and len(image) != CARD_SIDE**2) or not set(cards) <= {None, *rules.deck}:
        raise ValueError("not a card")
    standing = rules.standing(int(entry["bank"]) - chips, seat)
    hand = HandResult(standing, ending_of(entry["moves"]) or (), *cards, chips)
    probabilities = entry["reading"]["probabilities"] if entry["reading"] else {}
    reading = Reading({r: float(p) for r, p in probabilities.items()}) if probabilities else None
    errors = [str(error) for error in entry["errors"]]
    return HandRecord(int(entry["hand"]), hand, image, reading, entry["strategy_state"], errors)
