"""Show what `analyze` found, as text or as JSON. An agent's reading comes before its betting."""

from dataclasses import asdict
from typing import Any

from kuhnbot.arena.analysis import Analysis
from kuhnbot.arena.estimation import Readings, Tables
from kuhnbot.cli.display.hands_and_tables import SPOT_TITLES, show_table
from kuhnbot.cli.display.output import Output, not_betting_alone, with_interval
from kuhnbot.players.guard import Guard
from kuhnbot.protocol.wire import DEFAULT_NOISE, DEFAULT_ROTATION
from kuhnbot.support.intervals import Estimate

_MOST_CONFUSIONS_SHOWN = 4


class AnalysisView:
    """Shows the analysis of one bot."""

    def __init__(self, name: str, guard: Guard, tables: Tables, analysis: Analysis) -> None:
        self._name = name
        self._guard = guard
        self._tables = tables
        self._analysis = analysis
        self._rules = guard.settings.rules
        self._is_betting_alone = guard.settings.betting_only and guard.player.reads_through_model
        # A reader that kuhnbot stood in for was not measured.
        self._readings = None if self._is_betting_alone else tables.readings
        self.basis = "\n".join(self._basis_lines())
        """Sentences that say what the figures rest on."""

    def show(self, output: Output) -> None:
        rules = self._rules
        worst_case, chips = self._analysis.worst_case, self._analysis.exploitability
        output.say(f"{self._name}, with {len(rules.deck)} cards and a bank of {rules.bank}.\n")
        if self._readings:
            self._show_reading(output, self._readings)
        for line in self.basis.splitlines():
            output.say_paragraph(line)
        output.say()
        show_table(output, rules.deck, self._tables.policy.table_at(rules.bank))
        output.say_paragraph("In the last row, the bot has checked, and then the opponent has bet.")
        has_intervals = self._tables.sample is not None
        wins = with_interval(worst_case) if has_intervals else f"{worst_case.value:.1%}"
        spread = f" ({chips.low:.4f} to {chips.high:.4f})" if has_intervals else ""
        output.say(f"\nWorst-case win rate  {wins} of matches (50% is the most possible)")
        output.say(f"Exploitability       {chips.value:.4f}{spread} chips a hand, at this bank\n")
        if not self._tables.has_many_faults:
            self._show_tips(output)

    def as_json(self) -> dict[str, Any]:
        analysis, readings, policy = self._analysis, self._readings, self._tables.policy
        return {
            "strategy": self._name,
            "cards": len(self._rules.deck),
            "bank": self._rules.bank,
            **_with_bounds("reader_accuracy", readings.accuracy if readings else None),
            "misreads": _misreads_as_json(readings) if readings else None,
            **_with_bounds("worst_case_with_misreads", analysis.with_misreads),
            **_with_bounds("misread_cost", analysis.misread_cost),
            **_with_bounds("exploitability", analysis.exploitability),
            **_with_bounds("worst_case_win_rate", analysis.worst_case),
            "estimate": policy.estimated_from is not None,
            "estimated_from": policy.estimated_from,
            "betting_only": self._is_betting_alone,
            "saw_too_little": analysis.saw_too_little,
            "basis": self.basis,
            "table": policy.table_at(self._rules.bank),
            "leaks": [{"text": str(tip), **asdict(tip)} for tip in analysis.tips],
            **self._guard.faults.as_json(),
        }

    def _basis_lines(self) -> list[str]:
        player, estimated_from = self._guard.player, self._tables.policy.estimated_from
        if self._tables.sample:
            how = " against 'random'" if player.reads_images else ", which vary"
            lines = [f"This is an estimate, with 95% intervals, from {estimated_from}{how}."]
        elif estimated_from:
            lines = [
                f"These figures hold for the table, which is an estimate from {estimated_from}. "
                "The bot itself may do better or worse, and a small tip may come from chance."
            ]
        elif player.policy:
            lines = ["These figures are exact."]
        else:
            memory = "If it has memory," if player.is_timed else "It has memory:"
            lines = [f"{memory} these figures are for the tables it starts from at each bank."]

        if self._is_betting_alone:
            lines.append("This is betting alone: kuhnbot told the agent its true card.")
        elif self._readings:
            lines.append("Its betting is judged by the card that it read.")
        elif player.reads_images:
            lines.append("kuhnbot cannot see what it read, so a misread counts as betting.")
        if self._guard.settings.betting_only and player.reads_images and not self._is_betting_alone:
            lines.append(not_betting_alone(self._name))
        for spot, rank in self._analysis.unseen:
            lines.append(f"'{SPOT_TITLES[spot]}' never came up with {rank}, and is taken as 50%.")
        if self._tables.has_many_faults:
            lines.append("Fix its faults first: kuhnbot made many of these moves in its place.")
        return lines

    def _show_reading(self, output: Output, readings: Readings) -> None:
        output.say_paragraph(
            f"Card reader: {readings.right:,} of {readings.counts.total():,} cards right, "
            f"{with_interval(readings.accuracy)}, at noise {DEFAULT_NOISE:g} and turned up to "
            f"{DEFAULT_ROTATION:g} degrees."
        )
        for dealt, read, count in readings.confusions()[:_MOST_CONFUSIONS_SHOWN]:
            of = readings.dealt(dealt)
            output.say(f"  It reads {dealt} as {read or 'no card'} in {count:,} of {of:,} hands.")
        with_misreads, cost = self._analysis.with_misreads, self._analysis.misread_cost
        if with_misreads and cost:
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
                "What to change, in this order. Each tip starts with what the bot does now. Its "
                "worst case is the one after this change and all the changes above it:"
            )
        for number, tip in enumerate(tips, start=1):
            # A tip about some banks starts with a condition, such as "with its last chip,".
            subject = "The bot," if tip.bank or tip.banks else "The bot"
            text = f"{number:>3}. {subject} {tip} (worst case {tip.reaches:.1%})"
            output.say_paragraph(text, " " * 5)
        if self._analysis.saw_too_little:
            what = "to find its smaller leaks" if tips else "to say what to change"
            output.explain(f"kuhnbot saw too little {what}. {self._how_to_see_more()}")
        elif not tips:
            beyond = ", by more than chance explains" if is_sampled else ""
            output.say(f"No single change to a table would raise its worst case{beyond}.")

    def _how_to_see_more(self) -> str:
        if self._guard.player.reads_images and not self._guard.settings.betting_only:
            return (
                f"The quick way is 'kuhnbot analyze {self._name} --betting-only', which leaves out "
                "its card reader and its sleeps."
            )
        return "Give it more --hands and --seconds."


def _misreads_as_json(readings: Readings) -> list[dict[str, Any]]:
    return [
        {"card": dealt, "read_as": read, "count": count, "of": readings.dealt(dealt)}
        for dealt, read, count in readings.confusions()
    ]


def _with_bounds(key: str, estimate: Estimate | None) -> dict[str, float | None]:
    value, low, high = estimate or (None, None, None)
    return {key: value, f"{key}_low": low, f"{key}_high": high}
