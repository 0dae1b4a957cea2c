"""Show what `analyze` found, as text or as JSON. An agent's reading comes before its betting."""

from dataclasses import asdict
from typing import Any

from kuhnbot.arena.analysis import Analysis
from kuhnbot.arena.card_pool import TeamsReader
from kuhnbot.arena.estimation import Tables
from kuhnbot.arena.watcher import Readings
from kuhnbot.cli.display.hands_and_tables import SPOT_TITLES, show_table, show_tables_by_bank
from kuhnbot.cli.display.output import Output, with_interval
from kuhnbot.players.guard import Guard
from kuhnbot.protocol.wire import DEFAULT_NOISE, DEFAULT_ROTATION
from kuhnbot.solver.leaks import target_policy
from kuhnbot.strategies.names import proved_floor
from kuhnbot.strategies.syntax import StrategyName
from kuhnbot.support.intervals import Estimate

_MOST_CONFUSIONS_SHOWN = 4


class AnalysisView:
    """Shows the analysis of one bot."""

    def __init__(
        self, name: str, guard: Guard, tables: Tables, analysis: Analysis, reader: TeamsReader
    ) -> None:
        self._name, self._reader = name, reader
        self._guard = guard
        self._tables = tables
        self._analysis = analysis
        self._rules = guard.settings.rules
        self._is_betting_alone = guard.settings.betting_only and guard.reads_images
        self._readings = tables.readings
        self._floor = proved_floor(StrategyName.parse(name))
        self.basis = "\n".join(self._basis_lines())
        """Sentences that say what the figures rest on."""

    def show(self, output: Output) -> None:
        rules = self._rules
        output.say(f"{self._name}, with {len(rules.deck)} cards and a bank of {rules.bank}.\n")
        if self._readings:
            self._show_reading(output, self._readings)
        for line in self.basis.splitlines():
            output.say_paragraph(line)
        output.say()
        show_table(output, rules.deck, self._tables.policy.table_at(rules.bank))
        output.say_paragraph("In the last row, the bot has checked, and then the opponent has bet.")
        if self._tables.depends_on_history:
            self._show_what_holds_for_a_changing_bot(output)
        else:
            self._show_worst_case(output)
        is_a_mix = self._tables.sample and self._tables.depends_on_history
        if not (self._tables.has_many_faults or is_a_mix or self._floor is not None):
            self._show_tips(output)

    def _show_worst_case(self, output: Output) -> None:
        worst_case, chips = self._analysis.worst_case, self._analysis.exploitability
        has_intervals = self._tables.sample is not None
        wins = with_interval(worst_case) if has_intervals else f"{worst_case.value:.1%}"
        spread = f" ({chips.low:.4f} to {chips.high:.4f})" if has_intervals else ""
        output.say(f"\nWorst-case win rate  {wins} of matches (50% is the most possible)")
        unit = f"chips a hand, with a bank of {self._rules.bank}"
        output.say(f"Exploitability       {chips.value:.4f}{spread} {unit}\n")

    def _show_what_holds_for_a_changing_bot(self, output: Output) -> None:
        output.say()
        if self._floor is not None:
            output.say_paragraph(
                f"It has a proved floor: on average it wins at least {self._floor:.1%} of its "
                "matches, against any opponent."
            )
        else:
            output.say_paragraph(
                f"A bot that kept to these tables would win {self._analysis.worst_case.value:.1%} "
                "of its matches against the opponent that exploits them best. This bot may do "
                "better or far worse, so its worst case is not known. To test it, run: "
                f"kuhnbot arena {self._name} --against field --against adaptive:risk=0.5"
            )
        output.say()

    def as_json(self) -> dict[str, Any]:
        analysis, readings, policy = self._analysis, self._readings, self._tables.policy
        changes = self._tables.depends_on_history
        figures = {  # Each is about the best counter to one table, which a changing bot has not.
            "worst_case_with_misreads": analysis.with_misreads,
            "misread_cost": analysis.misread_cost,
            "exploitability": analysis.exploitability,
            "worst_case_win_rate": analysis.worst_case,
        }
        return {
            "strategy": self._name,
            "cards": len(self._rules.deck),
            "bank": self._rules.bank,
            **_with_bounds(
                "reader_accuracy", readings.accuracy(self._reader.cards) if readings else None
            ),
            "seconds_per_card": self._reader.seconds_per_card,
            "misreads": _misreads_as_json(readings) if readings else None,
            **{
                name: None if changes else figure
                for key, estimate in figures.items()
                for name, figure in _with_bounds(key, estimate).items()
            },
            "depends_on_history": changes,
            "if_it_kept_its_tables": analysis.worst_case.value,
            "proved_floor": self._floor,
            "estimate": policy.estimated_from is not None or changes,
            "estimated_from": policy.estimated_from,
            "betting_only": self._is_betting_alone,
            "saw_too_little": analysis.saw_too_little,
            "basis": self.basis,
            "table": policy.table_at(self._rules.bank),
            "leaks": [{"text": str(tip), **asdict(tip)} for tip in analysis.tips],
            "target": target_policy(self._rules).as_json(),
            **self._guard.faults.as_json(),
        }

    def _basis_lines(self) -> list[str]:
        guard, estimated_from = self._guard, self._tables.policy.estimated_from
        if self._tables.depends_on_history and self._tables.sample and guard.reads_images:
            lines = [
                "Its play changed while kuhnbot watched, so it depends on its history. This table "
                f"is a mix of its ways of playing, in {estimated_from} against 'random'."
            ]
        elif self._tables.depends_on_history:
            lines = ["Its play changes with its history. This is the table that it starts from."]
        elif self._tables.sample:
            how = " against 'random'" if guard.reads_images else ", which vary"
            lines = [f"This is an estimate, with 95% intervals, from {estimated_from}{how}."]
        elif estimated_from:
            lines = [
                f"These figures hold for the table, which is an estimate from {estimated_from}. "
                "The bot itself may do better or worse, and a small tip may come from chance."
            ]
        elif guard.policy:
            lines = ["These figures are exact."]
        else:
            lines = [
                "It kept to these tables against the six test bots. The figures hold for as long "
                "as it does that."
            ]

        if self._is_betting_alone:
            lines.append("This is betting alone: kuhnbot told the agent its true card.")
        elif self._readings:
            lines.append("Its betting is judged by the card that it read.")
        elif guard.reads_images:
            lines.append("kuhnbot cannot see what it read, so a misread counts as betting.")
        if self._reader.cards:
            lines.append(
                f"It was dealt a pool of {self._reader.cards:,} images, which its reader read at "
                f"{1000 * (self._reader.seconds_per_card or 0):.0f} ms each."
            )
        lines += [self._reader.remark] if self._reader.remark else []
        for spot, rank in self._analysis.unseen:
            lines.append(f"'{SPOT_TITLES[spot]}' never came up with {rank}, and is taken as 50%.")
        if self._tables.has_many_faults:
            lines.append("Fix its faults first: kuhnbot made many of these moves in its place.")
        return lines

    def _show_reading(self, output: Output, readings: Readings) -> None:
        accuracy = with_interval(readings.accuracy(self._reader.cards))
        output.say_paragraph(
            f"Card reader: {readings.right:,} of {readings.counts.total():,} cards right, "
            f"{accuracy}, at noise {DEFAULT_NOISE:g} and turned up to "
            f"{DEFAULT_ROTATION:g} degrees."
        )
        for dealt, read, count in readings.confusions()[:_MOST_CONFUSIONS_SHOWN]:
            of = readings.dealt(dealt)
            output.say(f"  It reads {dealt} as {read or 'no card'} in {count:,} of {of:,} hands.")
        with_misreads, cost = self._analysis.with_misreads, self._analysis.misread_cost
        if with_misreads and cost and not self._tables.depends_on_history:
            points, low, high = (f"{100 * share:.1f}" for share in cost)
            output.say_paragraph(
                f"The misreads cost about {points} points ({low} to {high}): with them, its worst "
                f"case is {with_interval(with_misreads)}."
            )
        output.say()

    def _show_tips(self, output: Output) -> None:
        tips, is_sampled = self._analysis.tips, self._tables.sample is not None
        if tips:
            output.say_paragraph(
                "What to change. Keep this order, because a tip may gain only after those before "
                "it. Each tip says what the bot does now. The figure in brackets is the worst "
                "case of its tables after that tip:"
            )
        for number, tip in enumerate(tips, start=1):
            # A tip about some banks starts with a condition, such as "with its last chip,".
            subject = "The bot," if tip.bank or tip.banks else "The bot"
            text = f"{number:>3}. {subject} {tip} (then {tip.reaches:.1%})"
            output.say_paragraph(text, " " * 5)
        if tips:
            output.say("\nAll tips lead to these percentages, which --target saves:\n")
            show_tables_by_bank(output, target_policy(self._rules), others="others")
        if self._analysis.saw_too_little:
            what = "to find its smaller leaks" if tips else "to say what to change"
            output.explain(f"kuhnbot saw too little {what}. Give it more --hands and --seconds.")
        elif not tips:
            beyond = ", by more than chance explains" if is_sampled else ""
            output.say_paragraph(
                f"No step toward kuhnbot's target would make its tables harder to beat{beyond}."
            )


def _misreads_as_json(readings: Readings) -> list[dict[str, Any]]:
    return [
        {"card": dealt, "read_as": read, "count": count, "of": readings.dealt(dealt)}
        for dealt, read, count in readings.confusions()
    ]


def _with_bounds(key: str, estimate: Estimate | None) -> dict[str, float | None]:
    value, low, high = estimate or (None, None, None)
    return {key: value, f"{key}_low": low, f"{key}_high": high}
