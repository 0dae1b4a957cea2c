"""kuhnbot analyze"""

from dataclasses import asdict
from pathlib import Path

import click

from kuhnbot.cli import options
from kuhnbot.cli.display.output import Output, report_faults, with_interval
from kuhnbot.cli.display.progress import progress_bar
from kuhnbot.game import Deck, Rules
from kuhnbot.players.opening import open_player
from kuhnbot.players.player import Seating

_AS_A_POLICY = "An arena scores a policy file exactly, and at once: the quick way for a slow bot."


@click.command(epilog=options.STRATEGY_NAMES)
@click.argument("strategy")
@options.cards
@options.bank
@click.option(
    "--hands", type=options.Whole(100), default=20_000, help="Hands to watch a course agent for."
)
@click.option("--seconds", type=options.SECONDS, default=120, help="Stop watching after this long.")
@options.policy_file("--out", "Save its tables as a policy file.")
@options.force
@options.seed
@options.as_json
def analyze(
    *,
    strategy: str,
    deck: Deck,
    bank: int,
    hands: int,
    seconds: float,
    out: Path | None,
    seed: int | None,
    as_json: bool,
) -> None:
    """Find how badly STRATEGY can be beaten, and what to change."""
    from kuhnbot.arena import analysis
    from kuhnbot.arena.tables import tables_of
    from kuhnbot.cli.display.hands_and_tables import SPOT_TITLES, show_table

    output, rules = Output(as_json), Rules(deck, bank)
    with open_player(strategy, Seating(rules)) as guard, progress_bar("Measuring") as update:
        tables = tables_of(guard, options.seed_or_new(seed), hands, seconds, update)
    report_faults(strategy, guard.faults)
    worst_case, chips, tips, unseen = analysis.analyze(rules, tables)

    basis = "These figures are exact."
    if sample := tables.sample:
        source = "hands against 'random'" if guard.player.reads_images else "answers, which vary"
        basis = f"This is an estimate, with 95% intervals, from {sample.hands:,} {source}."
    elif not guard.player.policy:
        memory = "If it has memory," if guard.player.is_timed else "It has memory:"
        basis = f"{memory} these figures are for the tables it starts from at each bank."
    for spot, rank in unseen:
        basis += f"\n'{SPOT_TITLES[spot]}' never came up with {rank}, and is taken as 50%."
    if guard.faults.spoils_the_score:
        tips = []
        basis += "\nMend its faults first: these figures are largely those of the safe move."

    table = tables.policy.table_at(bank)
    output.say(f"{strategy}, with {len(deck)} cards and a bank of {bank}.\n{basis}\n")
    show_table(output, deck, table)
    wins = with_interval(worst_case) if sample else f"{worst_case.value:.1%}"
    spread = f" ({chips.low:.4f} to {chips.high:.4f})" if sample else ""
    output.say(f"\nWorst-case win rate  {wins} of matches (50% is the most possible)")
    output.say(f"Exploitability       {chips.value:.4f}{spread} chips a hand, for this table\n")
    if tips and not as_json:
        output.say("What to change, in this order. Each tip counts on those before it:")
        for number, tip in enumerate(tips, start=1):
            output.explain(f"{number:>3}. {tip} (worst case {tip.reaches:.1%})", indent=" " * 5)
    elif not guard.faults.spoils_the_score:
        beyond = ", by more than chance explains" if sample else ""
        output.say(f"No single change to a table would raise its worst case{beyond}.")
    if out:
        tables.policy.save(out, about=f"The tables of {strategy}. {basis}")
        output.explain(f"Saved in {out}. {_AS_A_POLICY}")
    elif guard.player.reads_images:
        output.explain(f"--out FILE.json saves these tables. {_AS_A_POLICY}")
    output.json(
        {
            "strategy": strategy,
            "cards": len(deck),
            "bank": bank,
            **dict(zip(_with_bounds("exploitability"), chips, strict=True)),
            **dict(zip(_with_bounds("worst_case_win_rate"), worst_case, strict=True)),
            "estimate": sample is not None,
            "basis": basis,
            "table": table,
            "leaks": [{"text": str(tip), **asdict(tip)} for tip in tips],
            **guard.faults.as_json(),
        }
    )


def _with_bounds(key: str) -> tuple[str, str, str]:
    return key, f"{key}_low", f"{key}_high"
