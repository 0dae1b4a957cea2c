"""Show the matches of one `kuhnbot play`."""

import re
from collections import Counter
from pathlib import Path

from kuhnbot.cli.display.card_art import draw
from kuhnbot.cli.display.hands_and_tables import HAND_HEADER, describe_hand
from kuhnbot.cli.display.output import Output, note, report_faults, warn, with_interval
from kuhnbot.client.match_log import HandRecord, MatchRecord
from kuhnbot.client.reports import Observer
from kuhnbot.data_sets.pictures.image_files import from_wire
from kuhnbot.game import Result, Rules
from kuhnbot.players.faults import Fault, FaultCounts
from kuhnbot.protocol.secrecy import without_tokens
from kuhnbot.support.errors import shortened
from kuhnbot.support.intervals import proportion
from kuhnbot.support.plurals import count_of

_COLOURS = {Result.WIN: "green", Result.DEFEAT: "red", Result.UNFINISHED: "yellow"}
_REMINDER_GAP = 30.0  # In seconds.
_MOST_WARNINGS_OF_A_KIND = 3
_LONGEST_NOTE = 500


class MatchView(Observer):
    """Prints each hand, result and fault as it happens, and a summary at the end."""

    def __init__(
        self, output: Output, name: str, rules: Rules, draws_cards: bool, lists_hands: bool
    ) -> None:
        self._rules = rules
        self._output = output
        self._name = name
        self._draws_cards = draws_cards
        self._lists_hands = lists_hands
        self._results: Counter[Result] = Counter()
        self._faults = FaultCounts()
        self._last_fatal = self._last_news = ""
        self._next_reminder = 0.0

    def show_summary(self, log: Path | None) -> None:
        report_faults(self._name, self._faults)
        wins = self._results[Result.WIN]
        decided = wins + self._results[Result.DEFEAT]
        if decided > 1:
            rate = with_interval(proportion(wins, decided), digits=0)
            self._output.say(f"\nWon {wins} of {decided} matches: {rate}.")
        if self._results and log:
            self._output.explain(f"Log: {log}")

    def waiting(self, seconds: float, why: str) -> None:
        # A countdown is no news, so the numbers are left out of the comparison.
        news = re.sub(r"\d+", "", why)
        if seconds >= self._next_reminder or (news and news != self._last_news):
            self._next_reminder, self._last_news = seconds + _REMINDER_GAP, news
            why = shortened(without_tokens(why), _LONGEST_NOTE)
            waiting = "Waiting" if why else "Waiting for the next match to start"
            note(f"{waiting} ({seconds:.0f} s so far). {why}".strip())

    def match_started(self) -> None:
        if self._lists_hands:
            self._output.say(f"\n{HAND_HEADER}")

    def hand_ended(self, record: HandRecord) -> None:
        if self._lists_hands:
            if self._draws_cards and record.image:
                draw(self._output, from_wire(record.image))
            self._output.say(describe_hand(record))

    def match_ended(self, record: MatchRecord) -> None:
        self._results[record.result] += 1
        self._next_reminder = 0.0
        self._output.json(record.as_json())
        bank, _ = self._rules.situation(record.bank, seat=0).shown_banks
        hands, chips = count_of(record.hands, "hand"), count_of(bank, "chip")
        self._output.say(f"{record.result} after {hands}, with {chips}.", _COLOURS[record.result])

    def fault(self, fault: Fault) -> None:
        self._faults.add(fault)
        # Each move that a crashed bot misses repeats the message of the crash.
        is_news = fault.message != self._last_fatal
        if fault.is_fatal:
            self._last_fatal = fault.message
            warn(f"{fault.message}. It gets safe moves, and restarts for the next match.")
        elif is_news and self._faults.counts[fault.kind] <= _MOST_WARNINGS_OF_A_KIND:
            warn(f"{fault.message}. Playing on, with a safe move where one is needed.")

    def warn(self, message: str) -> None:
        warn(message)

    def note(self, message: str) -> None:
        note(shortened(message, _LONGEST_NOTE))
