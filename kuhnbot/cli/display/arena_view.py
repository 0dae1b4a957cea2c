"""A contest's results, for a person, as JSON and as a plot."""

from collections.abc import Sequence
from pathlib import Path

from kuhnbot.arena.contest import Contest
from kuhnbot.arena.entrants import Variation
from kuhnbot.arena.pairing import NO_VERDICT, Pairing
from kuhnbot.arena.standings import measured_means, standings
from kuhnbot.cli.display.output import (
    QUICK_WAY,
    Output,
    not_betting_alone,
    report_faults,
    warn,
    with_interval,
)

_MOST_PAIRS_LISTED = 6
_MOST_COLUMNS = 10
_NOT_PLAYED = "not played"


class ArenaView:
    def __init__(self, output: Output, contest: Contest, seed: int) -> None:
        self._output, self._contest, self._seed, self._names = output, contest, seed, contest.names
        self._pairings = contest.pairings()
        self._places = standings(contest, self._pairings)
        self._measured_means = measured_means(contest, self._pairings)
        self._is_provisional = not all(pair.has_a_rate for pair in self._pairings.values())
        self._not_betting_alone = (
            contest.agents_outside_model() if contest.conditions.betting_only else []
        )

    def show(self) -> None:
        contest, output, pairings = self._contest, self._output, self._pairings
        for name, tally in zip(self._names, contest.faults, strict=True):
            report_faults(name, tally)
            if tally.is_beyond_help:
                warn(f"The arena stopped waiting for {name}. Its open pairs get no verdict.")
        for sides in pairings:
            output.json(self._pair_as_json(sides))
        if 0 < len(pairings) <= _MOST_PAIRS_LISTED:
            rows = [[p.a, p.b, _win_rate(p), p.verdict] for p in pairings.values()]
            output.table(["A", "B", "A wins (95% interval)", "Verdict"], rows, left=4)
            output.say()
        if len(pairings) > 1:
            self._show_ranking()
        if contest.opponents and self._places:
            output.json(self._ranking_as_json())
        self._show_what_was_measured()

    def plot(self, path: Path, variations: Sequence[Variation]) -> None:
        from kuhnbot.cli.display import arena_plots

        ratings = {place.player: place.rating for place in self._places}
        if not ratings:
            warn("No pair has a verdict, so there is nothing to plot.")
            return
        if len(variations) == 1 and self._contest.opponents:
            key, values = variations[0]
            curve = {value: ratings[i] for i, value in enumerate(values) if i in ratings}
            others = {self._names[i]: rating for i, rating in ratings.items() if i >= len(values)}
            arena_plots.tuning_curve(path, key, curve, others)
        else:
            rows, columns = list(ratings), self._contest.opponents or list(ratings)
            rates = [[self._rate(a, b) for b in columns] for a in rows]
            names = [[self._names[index] for index in side] for side in (rows, columns)]
            arena_plots.cross_table(path, names[0], names[1], rates)
        self._output.explain(f"Plot: {path}")

    def _show_what_was_measured(self) -> None:
        contest, output, pairings = self._contest, self._output, self._pairings.values()
        if counts := [pairing.matches for pairing in pairings if pairing.matches]:
            played = " to ".join(f"{n:,}" for n in dict.fromkeys([min(counts), max(counts)]))
            unplayed = sum(not pairing.has_a_rate for pairing in pairings)
            which = f"{len(counts):,} pairs" if unplayed else "Each simulated pair"
            output.say(f"{which} played {played} matches, with --seed {self._seed}.")
            if unplayed:
                output.explain(
                    f"{unplayed:,} of {len(pairings):,} pairs were not played. They have no rate, "
                    "and are in no mean. A rating predicts them from the entrants' other results."
                )
        if contest.conditions.betting_only and len(self._not_betting_alone) < len(contest.agents):
            output.say("This is betting alone: model.identify gave each agent its true card.")
        for index in self._not_betting_alone:
            output.explain(not_betting_alone(self._names[index]))
        for index, policy in contest.policies.items():
            if policy.estimated_from:
                output.explain(
                    f"The figures of {self._names[index]} hold for its table, which is an estimate "
                    f"from {policy.estimated_from}. The bot itself may do better or worse."
                )
        if contest.is_out_of_time:
            has_slow_agent = contest.agents and not contest.conditions.betting_only
            advice = f" {QUICK_WAY}" if has_slow_agent else ""
            output.explain(f"It stopped for time. More --seconds gives narrower intervals.{advice}")

    def _rate(self, a: int, b: int) -> float | None:
        pairing = self._pairings.get((a, b)) or self._pairings.get((b, a))
        if pairing is None or not pairing.is_sound:
            return None
        return pairing.win_rate.value if a < b else 1 - pairing.win_rate.value

    def _pairings_of(self, index: int) -> list[Pairing]:
        return [pairing for sides, pairing in self._pairings.items() if index in sides]

    def _show_ranking(self) -> None:
        output, places, names = self._output, self._places, self._names
        ranked, opponents = [place.player for place in places], self._contest.opponents
        columns = opponents or ranked
        has_cross_table = len(columns) <= _MOST_COLUMNS
        if not has_cross_table:
            titles = ["Opponents met", "Matches"]
        elif opponents:
            titles = [f"v {chr(ord('a') + number)}" for number in range(len(columns))]
        else:
            titles = [f"v {number}" for number in range(1, len(columns) + 1)]

        rows = []
        for number, (index, rating, _) in enumerate(places, start=1):
            margin = max(rating.high - rating.value, rating.value - rating.low)
            cells = self._rates_of(index, columns) if has_cross_table else self._counts_of(index)
            rows.append(
                [
                    f"{number}. {names[index]}",
                    f"{rating.value:.1%} \u00b1{100 * margin:.1f}",
                    *cells,
                ]
            )
        for index in self._contest.entrants:
            if index not in ranked:
                why = NO_VERDICT if self._contest.faults[index].counts else _NOT_PLAYED
                if any(pairing.has_a_rate for pairing in self._pairings_of(index)):
                    why = NO_VERDICT
                rows.append([f"   {names[index]}", why, *["-"] * len(titles)])
        header = ["Provisional ranking", "Rating"] if self._is_provisional else ["Ranking", "Mean"]
        output.table([*header, *titles], rows)

        if not has_cross_table:
            output.say("--plot and --json give the rate of each pair.")
        elif opponents and not output.as_json:
            key = (f"{t[2:]}:\u00a0{names[b]}" for t, b in zip(titles, columns, strict=True))
            output.explain(", ".join(key))
        if len(places) > 1:
            best, second = (names[player] for player in ranked[:2])
            relation = "is ahead of" if places[0].is_ahead else "cannot be told apart from"
            output.say(f"\n{best} {relation} {second}.")

    def _rates_of(self, index: int, columns: Sequence[int]) -> list[str]:
        digits = 1 if len(columns) <= 4 else 0  # More digits would not fit in 80 columns.
        rates = [self._rate(index, opponent) for opponent in columns]
        return ["-" if rate is None else f"{rate:.{digits}%}" for rate in rates]

    def _counts_of(self, index: int) -> list[str]:
        pairings = self._pairings_of(index)
        met = sum(pairing.has_a_rate for pairing in pairings)
        matches = sum(pairing.matches for pairing in pairings)
        return [f"{met} of {len(pairings)}", f"{matches:,}" if matches else "-"]

    def _pair_as_json(self, sides: tuple[int, int]) -> dict[str, object]:
        pairing = self._pairings[sides]
        rate, low, high = pairing.win_rate if pairing.has_a_rate else (None, None, None)
        is_betting_alone = not set(sides) & set(self._not_betting_alone)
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
            "betting_only": self._contest.conditions.betting_only and is_betting_alone,
            "a_faults": pairing.faults[0].as_json(),
            "b_faults": pairing.faults[1].as_json(),
            "a_ranking": self._place_as_json(sides[0]),
            "b_ranking": self._place_as_json(sides[1]),
        }

    def _place_as_json(self, index: int) -> dict[str, object] | None:
        for number, (player, rating, is_ahead) in enumerate(self._places, start=1):
            if player == index:
                return {
                    "name": self._names[index],
                    "place": number,
                    "rating": rating.value,
                    "provisional": self._is_provisional,
                    "mean": self._measured_means[index],
                    "low": rating.low,
                    "high": rating.high,
                    "ahead_of_next": is_ahead,
                }
        return None

    def _ranking_as_json(self) -> dict[str, object]:
        best = self._places[0]
        return {
            "ranking": [self._place_as_json(place.player) for place in self._places],
            "best": self._names[best.player],
            "ahead": best.is_ahead,
        }


def _win_rate(pairing: Pairing) -> str:
    if pairing.exact:
        basis = "for the table" if pairing.has_an_estimated_table else "exact"
        return f"{pairing.win_rate.value:.1%} ({basis})"
    return with_interval(pairing.win_rate) if pairing.has_a_rate else _NOT_PLAYED
