"""A contest's results, for a person, as JSON and as a plot."""

from collections.abc import Callable
from pathlib import Path
from time import monotonic

from kuhnbot.arena.contest import Contest
from kuhnbot.arena.entrants import Variation
from kuhnbot.arena.pairing import NO_VERDICT, Pairing
from kuhnbot.arena.standings import standings
from kuhnbot.cli.display.output import Output, report_faults, warn, with_interval

_MOST_PAIRS_LISTED = 6
_SECONDS_BETWEEN_SCORES = 0.5


class ArenaView:
    def __init__(self, output: Output, contest: Contest, seed: int) -> None:
        self._output, self._contest, self._seed, self._names = output, contest, seed, contest.names
        self._score, self._scored_at = "", monotonic()

    def show_progress(self, update: Callable[[float, str], None], share: float) -> None:
        if monotonic() - self._scored_at > _SECONDS_BETWEEN_SCORES:
            self._scored_at, pair = monotonic(), self._contest.running_pairing()
            if pair and pair.matches:
                rate = with_interval(pair.win_rate)
                self._score = f"{rate} after {pair.matches:,}, {pair.verdict}: {pair.a} v {pair.b}"
        update(share, self._score if share < 1 else "")

    def show(self) -> None:
        contest, output = self._contest, self._output
        self._pairings = pairings = contest.pairings()
        self._places = standings(contest, pairings)
        for name, tally in zip(self._names, contest.faults, strict=True):
            report_faults(name, tally)
            if tally.is_beyond_help:
                warn(f"The arena stopped waiting for {name}. Its open pairs get no verdict.")
        for pairing in pairings.values():
            output.json(_as_json(pairing))
        if 0 < len(pairings) <= _MOST_PAIRS_LISTED:
            rows = [[p.a, p.b, _win_rate(p), p.verdict] for p in pairings.values()]
            output.table(["A", "B", "A wins (95% interval)", "Verdict"], rows, left=4)
            output.say()
        if len(pairings) > 1:
            self._show_ranking()
        if contest.opponents and self._places:
            output.json(self._ranking_as_json())
        if counts := sorted({p.matches for p in pairings.values() if not p.exact}):
            played = " to ".join(f"{n:,}" for n in dict.fromkeys([counts[0], counts[-1]]))
            output.say(f"Each simulated pair played {played} matches, with --seed {self._seed}.")
        if contest.is_out_of_time:
            output.explain(
                "It stopped for time. Give more --seconds, or save a slow bot's tables with "
                "'analyze --out' and enter that file, which is scored exactly."
            )

    def plot(self, path: Path, variation: Variation | None) -> None:
        from kuhnbot.cli.display import arena_plots

        ratings = {place.player: place.rating for place in self._places}
        if not ratings:
            warn("No pair has a verdict, so there is nothing to plot.")
            return
        if variation and self._contest.opponents:
            curve = {v: ratings[i] for i, v in enumerate(variation.values) if i in ratings}
            others = {self._names[i]: r for i, r in ratings.items() if i >= len(variation.values)}
            arena_plots.tuning_curve(path, variation.key, curve, others)
        else:
            rows, columns = list(ratings), self._contest.opponents or list(ratings)
            rates = [[self._rate(a, b) for b in columns] for a in rows]
            names = [[self._names[index] for index in side] for side in (rows, columns)]
            arena_plots.cross_table(path, names[0], names[1], rates)
        self._output.explain(f"Plot: {path}")

    def _rate(self, a: int, b: int) -> float | None:
        pairing = self._pairings.get((a, b)) or self._pairings.get((b, a))
        if pairing is None or not pairing.is_sound:
            return None
        return pairing.win_rate.value if a < b else 1 - pairing.win_rate.value

    def _show_ranking(self) -> None:
        output, places, names = self._output, self._places, self._names
        ranked, opponents = [place.player for place in places], self._contest.opponents
        columns = opponents or ranked
        digits = 1 if len(columns) <= 4 else 0  # To fit 80 columns.
        rows = [
            [
                f"{number}. {names[a]}",
                f"{rating.value:.1%} \u00b1{50 * (rating.high - rating.low):.1f}",
                *("-" if (r := self._rate(a, b)) is None else f"{r:.{digits}%}" for b in columns),
            ]
            for number, (a, rating, _) in enumerate(places, start=1)
        ]
        unranked = [names[index] for index in self._contest.entrants if index not in ranked]
        rows += [[f"   {name}", NO_VERDICT, *"-" * len(columns)] for name in unranked]
        titles = [f"v {number}" for number in range(1, len(columns) + 1)]
        if opponents:
            titles = [f"v {chr(ord('a') + n)}" if n < 26 else t for n, t in enumerate(titles)]
        output.table(["Ranking", "Mean", *titles], rows)
        if opponents and not output.as_json:
            key = (f"{t[2:]}:\u00a0{names[b]}" for t, b in zip(titles, columns, strict=True))
            output.explain(", ".join(key))
        if len(places) > 1:
            best, second = (names[player] for player in ranked[:2])
            relation = "is ahead of" if places[0].is_ahead else "cannot be told apart from"
            output.say(f"\n{best} {relation} {second}.")

    def _ranking_as_json(self) -> dict[str, object]:
        ranking = [
            {"name": self._names[player], "ahead_of_next": is_ahead}
            | dict(zip(("mean", "low", "high"), rating, strict=True))
            for player, rating, is_ahead in self._places
        ]
        return {"ranking": ranking, "best": ranking[0]["name"], "ahead": self._places[0].is_ahead}


def _win_rate(pairing: Pairing) -> str:
    if pairing.exact:
        return f"{pairing.win_rate.value:.1%} (exact)"
    return with_interval(pairing.win_rate) if pairing.matches else "not played"


def _as_json(pairing: Pairing) -> dict[str, object]:
    rate, low, high = pairing.win_rate
    return {
        **{"a": pairing.a, "b": pairing.b, "win_rate": rate, "low": low, "high": high},
        **{"exact": pairing.exact, "matches": pairing.matches, "verdict": pairing.verdict},
        **{"a_faults": pairing.faults[0].as_json(), "b_faults": pairing.faults[1].as_json()},
    }
