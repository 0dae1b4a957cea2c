"""Read match logs, even damaged ones. Each file gives at most one warning about what it lacks."""

from base64 import b64decode
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from io import TextIOWrapper
from json import detect_encoding
from pathlib import Path
from stat import S_ISDIR
from typing import NamedTuple, TextIO

from kuhnbot.client.match_log import FORMAT, VERSION, WE_LEFT, HandRecord, LogHeader
from kuhnbot.game import RANKS, Deck, HandResult, Reading, Result, Rules, ending_of
from kuhnbot.protocol.wire import is_card_image
from kuhnbot.support.errors import InputError, reason, shortened
from kuhnbot.support.files import MIB, check_version
from kuhnbot.support.json_values import JsonValue, parse_json

_LONGEST_LINE = MIB
_PADDING = "\ufeff \t\n"
_LONGEST_NAME = 300
_LARGEST_COUNT = 10**9
_MOST_DAMAGED = 250_000
_MOST_WARNINGS = 8
# A log that lacks the key "server_bank_seems_smaller" has a warning that starts with these words.
_SMALLER_BANK_IN_OLD_LOGS = "The server's starting bank seems smaller"
_DAMAGED, _UNFINISHED = "torn or damaged line", "unfinished match"
_PLURALS = {_DAMAGED: "torn or damaged lines", _UNFINISHED: "unfinished matches"}


class LoggedMatch(NamedTuple):
    """One finished match, as it was read from the log at `path`."""

    path: Path
    header: LogHeader
    won: bool
    is_forfeit: bool
    is_by_lot: bool
    """The match reached the hand limit, so the server chose the winner at random."""
    length: int
    """The number of hands, including any whose line is damaged."""
    hands: list[HandRecord]


def logged_matches(paths: Sequence[Path], warn: Callable[[str], None]) -> Iterator[LoggedMatch]:
    """Yield the finished matches in these files and folders.

    A match counts once, even if a synced folder holds a second copy of its log. Damage gives only a
    warning, unless no match at all can be read.
    """
    files = {file.resolve(): file for path in paths for file in _files_in(path)}
    logs = [_Log(file) for file in files.values()]
    found: set[int] = set()
    for log in logs:
        for fingerprint, match in log.matches():
            if fingerprint not in found:
                found.add(fingerprint)
                yield match
    # Damaged logs come first, because only a few warnings are shown.
    flawed = sorted((log for log in logs if log.complaint), key=lambda log: not log.is_damaged)
    if flawed and flawed[0].is_damaged and not found:
        raise InputError(f"No finished match could be read. {' '.join(_complaints(flawed, 1))}")
    for complaint in _complaints(flawed, _MOST_WARNINGS):
        warn(complaint)


def _complaints(flawed: Sequence["_Log"], most: int) -> Iterator[str]:
    yield from (log.complaint for log in flawed[:most])
    if len(flawed) > most:
        yield f"Skipped all or part of {len(flawed) - most:,} more of the files."


def _files_in(path: Path) -> list[Path]:
    try:
        if not S_ISDIR(path.stat().st_mode):
            return [path]
        return sorted(f for f in path.iterdir() if f.is_file() and not f.name.startswith("."))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {reason(error)}.") from error


class _Log:
    """Reads one log file, and remembers what it had to skip."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._refusal = ""
        self._skipped = {_DAMAGED: 0, _UNFINISHED: 0}
        self._first_lines: dict[str, int] = {}

    @property
    def is_damaged(self) -> bool:
        return bool(self._refusal or self._skipped[_DAMAGED])

    @property
    def complaint(self) -> str:
        """A sentence about what was skipped. It is empty if nothing was."""
        if self._refusal:
            return f"Skipped {self._refusal}"
        parts = []
        for what, line in self._first_lines.items():
            count = self._skipped[what]
            if count == 1:
                parts.append(f"1 {what} (line {line})")
            else:
                parts.append(f"{count:,} {_PLURALS[what]} (from line {line})")
        return f"Skipped {' and '.join(parts)} in {self._path}." if parts else ""

    def matches(self) -> Iterator[tuple[int, LoggedMatch]]:
        """Yield each match after its fingerprint, which is the same in every copy of the log."""
        try:
            with self._path.open("rb") as data:
                file = TextIOWrapper(data, detect_encoding(data.peek()), errors="replace")
                yield from self._read(file)
        except OSError as error:
            self._refusal = f"{self._path}: {reason(error)}."
        except InputError as error:
            self._refusal = str(error)

    def _read(self, file: TextIO) -> Iterator[tuple[int, LoggedMatch]]:
        header_line = file.readline(_LONGEST_LINE).strip(_PADDING)
        header: LogHeader | None = _parse_header(header_line, self._path)
        hands: list[HandRecord] = []
        for number, line in enumerate(_lines(file), start=2):
            if self._skipped[_DAMAGED] > _MOST_DAMAGED:
                raise InputError(
                    f"{self._path} from line {number}: over {_MOST_DAMAGED:,} lines are damaged."
                )
            # This test rejects a line of junk much more quickly than the JSON parser does.
            if not (line.endswith("}") and ('"type"' in line or FORMAT in line)):
                if line:
                    self._skip(_DAMAGED, number)
                continue
            try:
                entry = parse_json(line, self._path)
                kind = entry.get("type").value
                if entry.has_format(FORMAT):
                    # Another log was joined to this one. If its header turns out to be damaged,
                    # its matches must not be counted under the previous header.
                    header = None
                    header, header_line = _parse_header(line, self._path), line
                elif header is None or not isinstance(kind, str):
                    self._skip(_DAMAGED, number)
                elif kind == "hand":
                    record = _parse_hand(entry, header.rules)
                    if hands and record.number <= hands[-1].number:
                        self._skip(_UNFINISHED, number - 1)
                        hands = []
                    hands.append(record)
                elif kind == "match":
                    is_unfinished = entry["result"].one_of(*Result) is Result.UNFINISHED
                    if is_unfinished and WE_LEFT not in _errors(entry):
                        self._skip(_UNFINISHED, number)
                    else:
                        # Two commands may start in the same second, but their images differ.
                        fingerprint = hash((header_line, line, hands[-1].image if hands else None))
                        yield fingerprint, _parse_match(entry, self._path, header, hands)
                    hands = []
            except InputError:
                self._skip(_DAMAGED, number)
        if hands:
            self._skip(_UNFINISHED, number)

    def _skip(self, what: str, line: int) -> None:
        self._skipped[what] += 1
        self._first_lines.setdefault(what, line)


def _lines(file: TextIO) -> Iterator[str]:
    """Yield each line. Of a line that is too long, yield only the start, which counts as torn."""
    while line := file.readline(_LONGEST_LINE):
        rest = line
        while rest and not rest.endswith("\n"):
            rest = file.readline(_LONGEST_LINE)
        yield line.strip(_PADDING)


def _parse_header(line: str, path: Path) -> LogHeader:
    foreign = InputError(f"{path}: it is not a kuhnbot match log.")
    try:
        header = parse_json(line, path)
    except InputError:
        raise foreign from None
    if not header.has_format(FORMAT):
        raise foreign
    check_version(path, header.get("version").value, VERSION)
    deck = Deck.of(header["cards"].one_of(3, 4))
    rules = Rules(deck, header["starting_bank"].whole(1, _LARGEST_COUNT))
    names = (str(header[key].value) for key in ("strategy", "server", "game"))
    strategy, server, game = (shortened(name, _LONGEST_NAME) for name in names)
    model = header["model"]
    return LogHeader(rules, strategy, server, game, model.text() if model else None)


def _parse_hand(entry: JsonValue, rules: Rules) -> HandRecord:
    chips = entry["outcome"].whole(-2, 2)
    seat = entry["seat"].whole(1, 2) - 1
    situation = rules.situation(_bank(entry) - chips, seat)
    moves = ending_of([move.text() for move in entry["moves"].items(3)]) or ()
    card = entry["card"].one_of(None, *rules.deck.ranks)
    opponent_card = entry["opponent_card"].one_of(None, *rules.deck.ranks)
    image, reading = entry["image"], entry["reading"]
    return HandRecord(
        entry["hand"].whole(1, _LARGEST_COUNT),
        HandResult(situation, moves, card, opponent_card, chips),
        _parse_image(image) if image else None,
        _parse_reading(reading) if reading else None,
        entry["strategy_state"].value,
        _errors(entry),
    )


def _parse_image(image: JsonValue) -> bytes:
    with suppress(ValueError):
        pixels = b64decode(image.text(), validate=True)
        if is_card_image(pixels):
            return pixels
    raise image.must_be("a card in base64")


def _parse_reading(reading: JsonValue) -> Reading | None:
    entries = reading["probabilities"].entries(RANKS)
    probabilities = {rank: probability.number(0, 1) for rank, probability in entries.items()}
    network_rank = reading.get("network_rank").one_of(None, *RANKS)
    return Reading(probabilities, network_rank) if entries else None


def _parse_match(
    entry: JsonValue, path: Path, header: LogHeader, hands: list[HandRecord]
) -> LoggedMatch:
    """Read a match's result, and work out how it ended, which the protocol does not say.

    If both sides still had chips, then the match reached the hand limit, or --bank was wrong, or
    one side forfeited.
    """
    won = entry["result"].value == Result.WIN
    length = entry["hands"].whole(0, _LARGEST_COUNT)
    situation = header.rules.situation(_bank(entry), seat=0)
    has_chips = not situation.is_over
    if entry["result"].value == Result.UNFINISHED:  # We left, which loses unless the chips decided.
        return LoggedMatch(path, header, situation.is_won, has_chips, False, length, hands)
    is_bank_wrong = _server_bank_seems_smaller(entry)
    # A longer match was on a course server, which has no hand limit and draws no lots.
    is_by_lot = has_chips and length == header.rules.hand_limit
    is_forfeit = has_chips and not is_by_lot and not is_bank_wrong
    return LoggedMatch(path, header, won, is_forfeit, is_by_lot, length, hands)


def _server_bank_seems_smaller(entry: JsonValue) -> bool:
    in_old_words = any(text.startswith(_SMALLER_BANK_IN_OLD_LOGS) for text in _errors(entry))
    return entry.get("server_bank_seems_smaller", default=in_old_words).one_of(False, True)


def _bank(entry: JsonValue) -> int:
    return entry["bank"].whole(-_LARGEST_COUNT, _LARGEST_COUNT)


def _errors(entry: JsonValue) -> list[str]:
    return [error.text() for error in entry["errors"].items(10_000)]
