"""What the arena says while it plays: a running score, and early on, how long it would need."""

from collections.abc import Callable
from time import monotonic

from kuhnbot.arena.contest import Contest
from kuhnbot.cli.display.output import QUICK_WAY, note, with_interval

_SECONDS_BETWEEN_SCORES = 0.5
_SECONDS_UNTIL_FORECAST = 5


class ArenaProgress:
    def __init__(self, contest: Contest, update_bar: Callable[[float, str], None]) -> None:
        self._contest, self._update_bar = contest, update_bar
        self._started = self._scored_at = monotonic()
        self._score = ""
        self._has_forecast = False

    def show(self, share: float) -> None:
        if monotonic() - self._scored_at > _SECONDS_BETWEEN_SCORES:
            self._scored_at, pair = monotonic(), self._contest.running_pairing()
            if pair and pair.matches:
                rate = with_interval(pair.win_rate)
                self._score = f"{rate} after {pair.matches:,}, {pair.verdict}: {pair.a} v {pair.b}"
        self._update_bar(share, self._score if share < 1 else "")
        is_due = monotonic() - self._started > _SECONDS_UNTIL_FORECAST and not self._has_forecast
        if is_due and share < 1 and (seconds := self._contest.seconds_for_a_full_answer()):
            self._has_forecast = True
            note(self._forecast(seconds))

    def _forecast(self, seconds: float) -> str:
        contest, limit = self._contest, self._contest.rule.seconds
        text = f"At this pace, a full answer for every pair will take roughly {_duration(seconds)}."
        if limit and seconds > limit:
            text += f" This run stops within {limit:g} s, with wider intervals."
        if seconds > 60 and contest.agents and not contest.conditions.betting_only:
            text += f" {QUICK_WAY}"
        return text


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.0f} s"
