"""Show a comparison: its progress, and then its results as text, as JSON and as a plot."""

from collections.abc import Callable, Sequence
from pathlib import Path
from string import ascii_lowercase
from time import monotonic

from kuhnbot.arena.comparison import Comparison
from kuhnbot.arena.entrants import Variation
from kuhnbot.arena.grades import BETTING_ALONE, CUT_SHORT, grades
from kuhnbot.arena.pairing import NO_VERDICT, Pairing
from kuhnbot.arena.standings import counted_meetings, places_in
from kuhnbot.cli.display.output import (
    Output,
    note,
    report_faults,
    warn,
    with_interval,
)

_MOST_PAIRS_LISTED = 6
_MOST_COLUMNS = 10
# The result names each reader with a lower accuracy, because misreads may explain a low place.
_GOOD_READER_ACCURACY = 0.99
_SECONDS_BETWEEN_SCORES = 0.5
SECONDS_UNTIL_FORECAST = 5
_NOT_PLAYED = "not played"


class ArenaView:
    """Shows the results of a comparison that has stopped."""

    def __init__(self, output: Output, comparison: Comparison, seed: int) -> None:
        self._output = output
        self._comparison = comparison
        self._seed = seed
        self._names = comparison.names
        self._pairings = comparison.pairings()
        self._meetings = counted_meetings(comparison, self._pairings)
        self._places = places_in(comparison, self._meetings)
        self._to_play = [
            pairing
            for sides, pairing in self._pairings.items()
            if comparison.failures.keys().isdisjoint(sides)
        ]
        self.grades = grades(comparison)
        self._without_place = [grade for grade in self.grades if grade.place is None]

    def show(self, has_download: bool) -> None:
        comparison, output, pairings = self._comparison, self._output, self._pairings
        for name, faults in zip(self._names, comparison.faults, strict=True):
            report_faults(name, faults)
            if faults.is_beyond_help:
                warn(f"The arena stopped waiting for {name}. Its unfinished pairs get no verdict.")
        for sides in pairings:
            output.json(self._pair_as_json(sides))
        if 0 < len(pairings) <= _MOST_PAIRS_LISTED:
            rows = [[p.a, p.b, _win_rate(p), p.verdict] for p in pairings.values()]
            b_title = "B, the opponent" if comparison.opponents else "B"
            output.columns(["A", b_title, "A wins (95% interval)", "Verdict"], rows, left=4)
            output.say()
        if len(pairings) > 1 or has_download:
            self._show_standings()
        if (comparison.opponents and self._places) or has_download:
            output.json(self._standings_as_json())
        self._show_what_was_measured()

    def plot(self, path: Path, variations: Sequence[Variation]) -> None:
        """Save a curve if one option was varied against fixed opponents, and else a matrix."""
        from kuhnbot.cli.display import plots

        ratings = {place.player: place.rating for place in self._places}
        if not ratings:
            warn("No pair has a verdict, so there is nothing to plot.")
            return
        if len(variations) == 1 and self._comparison.opponents:
            key, values = variations[0]
            curve = {value: ratings[i] for i, value in enumerate(values) if i in ratings}
            others = {self._names[i]: rating for i, rating in ratings.items() if i >= len(values)}
            plots.tuning_curve(path, key, curve, others)
        else:
            rows, columns = list(ratings), self._comparison.opponents or list(ratings)
            rates = [[self._rate(a, b) for b in columns] for a in rows]
            row_names = [self._names[index] for index in rows]
            column_names = [self._names[index] for index in columns]
            plots.win_rate_matrix(path, row_names, column_names, rates)
        self._output.explain(f"Plot: {path}")

    def _show_what_was_measured(self) -> None:
        comparison, output, pairings = self._comparison, self._output, self._to_play
        if counts := [pairing.matches for pairing in pairings if pairing.matches]:
            fewest, most = min(counts), max(counts)
            played = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
            unplayed = sum(not pairing.has_a_rate for pairing in pairings)
            which = f"{len(counts):,} pairs" if unplayed else "Each simulated pair"
            output.say(f"{which} played {played} matches, with --seed {self._seed}.")
            if unplayed:
                output.explain(
                    f"{unplayed:,} of {len(pairings):,} pairs were not played. "
                    "Until every pair has met, nobody gets a place."
                )
        if cards := max((reader.cards for reader in comparison.readers.values()), default=0):
            output.explain(f"The agents were dealt a pool of {cards:,} images, each read once.")
        for remark in dict.fromkeys(grade.remark for grade in self.grades if grade.remark):
            names = ", ".join(grade.name for grade in self.grades if grade.remark == remark)
            needs_no_names = names in remark or remark == BETTING_ALONE
            output.explain(remark if needs_no_names else f"{names}: {remark}")
        for grade in self.grades:
            if grade.reader_accuracy is not None and grade.reader_accuracy < _GOOD_READER_ACCURACY:
                output.say_paragraph(
                    f"{grade.name} read {grade.reader_accuracy:.1%} of its cards correctly. "
                    "Misreads can also widen its interval."
                )
        for index, policy in comparison.policies.items():
            if policy.estimated_from:
                output.explain(
                    f"The figures of {self._names[index]} hold for its table, which is an estimate "
                    f"from {policy.estimated_from}. The bot itself may do better or worse."
                )
        if comparison.is_out_of_time:
            output.explain("The time ran out. More --seconds gives narrower intervals.")

    def _rate(self, a: int, b: int) -> float | None:
        pairing = self._pairings.get((a, b)) or self._pairings.get((b, a))
        if pairing is None or not pairing.is_sound:
            return None
        return pairing.win_rate.value if a < b else 1 - pairing.win_rate.value

    def _show_standings(self) -> None:
        output, places, names = self._output, self._places, self._names
        ranked, opponents = [place.player for place in places], self._comparison.opponents
        columns = opponents or ranked
        has_matrix = len(columns) <= _MOST_COLUMNS
        if not has_matrix:
            titles = ["Opponents met", "Matches"]
        elif opponents:
            titles = [f"v {letter}" for letter in ascii_lowercase[: len(columns)]]
        else:
            titles = [f"v {number}" for number in range(1, len(columns) + 1)]

        rows = []
        for index, number, rating, _ in places:
            margin = max(rating.high - rating.value, rating.value - rating.low)
            cells = self._rates_of(index, columns) if has_matrix else self._counts_of(index)
            rating_text = f"{rating.value:.1%} \u00b1{100 * margin:.1f}"
            for name in (names[index], *self._comparison.copies[index]):
                rows.append([f"{number}. {name}", rating_text, *cells])
        for grade in self._without_place:
            verdict = "no place yet" if grade.reason == CUT_SHORT else NO_VERDICT
            rows.append([f"   {grade.name}", verdict, *["-"] * len(titles)])
        output.columns(["Standings", "Mean", *titles], rows)

        if not has_matrix:
            output.say("--plot and --json give the rate of each pair.")
        elif ranked and not opponents:
            output.say("'v 1' is the win rate against the entrant in the first row.")
        elif opponents and not output.as_json:
            # The space cannot break, so that a letter stays on the line of its name.
            letters = zip(ascii_lowercase, columns, strict=False)
            output.explain(", ".join(f"{letter}:\u00a0{names[b]}" for letter, b in letters))
        if len(places) > 1:
            best, second = (names[player] for player in ranked[:2])
            relation = "is ahead of" if places[0].is_ahead else "cannot be told apart from"
            output.say(f"\n{best} {relation} {second}.")
            is_simulated = any(pairing.matches for pairing in self._pairings.values())
            if not places[0].is_ahead and self._have_played_alike(*ranked[:2]):
                output.say("They played alike in every match here, so more matches will not help.")
            elif is_simulated and not places[0].is_ahead and not self._comparison.is_out_of_time:
                output.say("More matches, with a smaller --precision, may tell them apart.")
        if reasons := [grade for grade in self._without_place if grade.reason != CUT_SHORT]:
            output.say("\nWithout a place:")
            for grade in reasons:
                is_named = grade.name in grade.reason
                output.say_paragraph(
                    grade.reason if is_named else f"{grade.name}: {grade.reason}", "  "
                )

    def _have_played_alike(self, one: int, other: int) -> bool:
        """Say whether both got the very same results on the same deals."""
        pairs = [
            (self._pairings[one, opponent], self._pairings[other, opponent])
            for opponent in self._comparison.opponents
        ]
        return bool(pairs) and all(
            a.matches and (a.hands, a.win_rate) == (b.hands, b.win_rate) for a, b in pairs
        )

    def _rates_of(self, index: int, columns: Sequence[int]) -> list[str]:
        digits = 1 if len(columns) <= 4 else 0  # More digits would not fit in 80 columns.
        rates = [self._rate(index, opponent) for opponent in columns]
        return ["-" if rate is None else f"{rate:.{digits}%}" for rate in rates]

    def _counts_of(self, index: int) -> list[str]:
        pairings = [self._pairings[min(index, b), max(index, b)] for b in self._meetings[index]]
        met = sum(pairing.has_a_rate for pairing in pairings)
        matches = sum(pairing.matches for pairing in pairings)
        return [f"{met} of {len(pairings)}", f"{matches:,}" if matches else "-"]

    def _pair_as_json(self, sides: tuple[int, int]) -> dict[str, object]:
        pairing = self._pairings[sides]
        rate, low, high = pairing.win_rate if pairing.has_a_rate else (None, None, None)
        is_betting_alone = self._comparison.failures.keys().isdisjoint(sides)
        return {
            "a": pairing.a,
            "b": pairing.b,
            "win_rate": rate,
            "low": low,
            "high": high,
            "exact": pairing.exact,
            "estimate": pairing.has_an_estimated_table,
            "matches": pairing.matches,
            "verdict": pairing.verdict,
            "betting_only": self._comparison.conditions.betting_only and is_betting_alone,
            "a_faults": pairing.faults[0].as_json(),
            "b_faults": pairing.faults[1].as_json(),
            "a_ranking": self._place_as_json(sides[0]),
            "b_ranking": self._place_as_json(sides[1]),
        }

    def _place_as_json(self, index: int) -> dict[str, object] | None:
        for player, number, rating, is_ahead in self._places:
            if player == index:
                return {
                    "name": self._names[index],
                    "place": number,
                    "rating": rating.value,
                    "provisional": False,
                    "mean": rating.value,
                    "low": rating.low,
                    "high": rating.high,
                    "ahead_of_next": is_ahead,
                }
        return None

    def _standings_as_json(self) -> dict[str, object]:
        best = self._places[0] if self._places else None
        return {
            "ranking": [
                {**(self._place_as_json(index) or {}), "name": name}
                for index, *_ in self._places
                for name in (self._names[index], *self._comparison.copies[index])
            ],
            "best": best and self._names[best.player],
            "ahead": bool(best and best.is_ahead),
            "without_place": [{"name": g.name, "reason": g.reason} for g in self._without_place],
        }


def _win_rate(pairing: Pairing) -> str:
    if pairing.exact:
        basis = "for the table" if pairing.has_an_estimated_table else "exact"
        return f"{pairing.win_rate.value:.1%} ({basis})"
    return with_interval(pairing.win_rate) if pairing.has_a_rate else _NOT_PLAYED


class ArenaProgress:
    """Shows a running score while the arena plays, and early on, how long it would need."""

    def __init__(self, comparison: Comparison, update_bar: Callable[[float, str], None]) -> None:
        self._comparison, self._update_bar = comparison, update_bar
        self._started = self._scored_at = monotonic()
        self._score = ""
        self._has_forecast = False

    def show(self, share: float) -> None:
        if monotonic() - self._scored_at > _SECONDS_BETWEEN_SCORES:
            self._scored_at = monotonic()
            pair = self._comparison.running_pairing()
            if pair and pair.matches:
                rate = with_interval(pair.win_rate)
                played = f"{rate} after {pair.matches:,} matches, {pair.verdict}"
                self._score = f"{played} (A: {pair.a}, B: {pair.b})"
        self._update_bar(share, self._score if share < 1 else "")
        is_due = monotonic() - self._started > SECONDS_UNTIL_FORECAST and not self._has_forecast
        if is_due and share < 1 and (seconds := self._comparison.seconds_for_a_full_answer()):
            self._has_forecast = True
            note(self._forecast(seconds))

    def _forecast(self, seconds: float) -> str:
        comparison, limit = self._comparison, self._comparison.rule.seconds
        text = f"At this pace, a full answer for each pair would take roughly {_duration(seconds)}."
        until_all_met = comparison.seconds_until_all_have_met()
        if limit and until_all_met > limit:
            text += f" Every pair will have met after roughly {_duration(until_all_met)}."
        if limit and seconds > limit and not comparison.rule.waits_for_every_pair:
            text += f" The arena stops within {limit:g} s, with wider intervals."
        elif limit and seconds > limit:
            text += f" The arena stops after {limit:g} s, once every pair has met."
            text += " Its intervals are then wider, and show how precise the grades are."
        return text


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.0f} s"
