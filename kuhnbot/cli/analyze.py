"""The `kuhnbot analyze` command."""

from math import inf
from pathlib import Path

import click

from kuhnbot.cli import options
from kuhnbot.cli.display.output import Output, report_faults
from kuhnbot.cli.display.progress import progress_bar
from kuhnbot.game import Deck, Rules
from kuhnbot.players.opening import open_player
from kuhnbot.players.player import PlayerSettings

_HANDS = 20_000
_PRECISION = 0.01


@click.command(epilog=options.STRATEGY_NAMES)
@click.argument("strategy")
@options.betting_only
@options.in_place
@options.cards
@options.bank
@click.option(
    "--hands",
    type=options.Whole(100),
    help="Hands to watch a course agent for.  [default: until its worst case is known within "
    f"1 point, or {_HANDS} if it is played for real]",
)
@click.option("--seconds", type=options.SECONDS, default=120, help="Stop watching after this long.")
@options.policy_file("--out", "Save its tables as a policy file.")
@options.policy_file("--target", "Save the tables that the tips lead to, as a policy file.")
@options.force
@options.seed
@options.as_json
def analyze(
    *,
    strategy: str,
    deck: Deck,
    bank: int,
    betting_only: bool,
    in_place: bool,
    hands: int | None,
    seconds: float,
    out: Path | None,
    target: Path | None,
    seed: int | None,
    as_json: bool,
) -> None:
    """Find how badly STRATEGY can be beaten, and what to change.

    \b
    Examples:
      kuhnbot analyze confidence:Q=0.4
      kuhnbot analyze team/agent.py --betting-only
    """
    from kuhnbot.arena import analysis
    from kuhnbot.arena.card_check import tell_true_cards
    from kuhnbot.arena.card_pool import TeamsReader, read_pool
    from kuhnbot.arena.estimation import tables_of
    from kuhnbot.cli.display.analysis_view import AnalysisView
    from kuhnbot.players.dealer import Conditions
    from kuhnbot.solver.leaks import target_policy

    output, rules = Output(as_json), Rules(deck, bank)
    settings = PlayerSettings(rules, betting_only=betting_only, in_place=in_place)
    with open_player(strategy, settings) as guard, progress_bar("Measuring") as update:
        tell_true_cards(guard, strategy)
        seed = options.seed_or_new(seed)
        readers = read_pool(
            {0: guard},
            Conditions(rules, betting_only=betting_only),
            seed,
            hands or inf,
            seconds,
            update,
        )
        reader = readers.get(0, TeamsReader())
        precision = _PRECISION if hands is None and not reader.why_played_for_real else None
        tables = tables_of(guard, seed, hands or _HANDS, seconds, update, precision)
    report_faults(strategy, guard.faults)
    found = analysis.analyze(rules, tables).with_luck_of_pool(reader.margin, tables)

    view = AnalysisView(strategy, guard, tables, found, reader)
    view.show(output)
    if out:
        tables.policy.save(out, about=f"The tables of {strategy}. {view.basis}")
        output.explain(f"Saved in {out}.")
    if target:
        target_policy(rules).save(target, about="The tables that the tips of 'analyze' lead to.")
        output.explain(f"The target is saved in {target}.")
    output.json(view.as_json())
