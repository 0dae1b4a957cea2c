"""kuhnbot analyze"""

from dataclasses import asdict

import click

from kuhnbot.cli import options
from kuhnbot.cli.display.output import Output, report_faults
from kuhnbot.cli.display.progress import progress_of_bots
from kuhnbot.game import Deck, Rules
from kuhnbot.players.faults import Tally
from kuhnbot.strategies.base import FixedStrategy, starting_policy
from kuhnbot.strategies.names import strategy_factory
from kuhnbot.strategies.spec import Spec
from kuhnbot.strategies.user_file import is_course_agent

_HANDS_FOR_A_STRATEGY, _HANDS_FOR_AN_AGENT = 100_000, 3_000
_LEAKS_SHOWN = 8


@click.command(epilog=options.STRATEGY_NAMES)
@click.argument("strategy")
@options.cards
@options.bank
@click.option(
    "--hands",
    type=options.Whole(100),
    help="Hands to watch a .py bot for.  "
    f"[default: {_HANDS_FOR_A_STRATEGY}, or {_HANDS_FOR_AN_AGENT} for a course agent]",
)
@options.seed
@options.as_json
def analyze(
    strategy: str, deck: Deck, bank: int, hands: int | None, seed: int | None, as_json: bool
) -> None:
    """Find how badly STRATEGY can be beaten, and why."""
    from kuhnbot.arena import Conditions
    from kuhnbot.arena.observation import observe
    from kuhnbot.cli.display.hands_and_tables import SPOT_TITLES, show_table
    from kuhnbot.solver import exploitability, find_leaks, worst_case_win_rate
    from kuhnbot.solver.match import check_bank

    output, rules, faults = Output(as_json), Rules(deck, bank), Tally()
    check_bank(rules)  # Before any long work.
    if is_estimate := Spec.parse(strategy).is_python_file:
        hands = hands or (
            _HANDS_FOR_AN_AGENT if is_course_agent(strategy) else _HANDS_FOR_A_STRATEGY
        )
        with progress_of_bots("Watching") as update:
            policy, hands, faults, unseen = observe(
                strategy, Conditions(rules), hands, options.seed_or_new(seed), update
            )
        report_faults(strategy, faults)
        basis = f"This is an estimate, from {hands:,} hands against 'random'."
        for spot, rank in unseen:
            basis += f"\n'{SPOT_TITLES[spot]}' never came up with {rank}, and is taken as 50%."
    else:
        instance = strategy_factory(strategy, rules)()
        policy, basis = starting_policy(instance, rules), "These figures are exact."
        if not isinstance(instance, FixedStrategy):
            basis = "It has memory: these figures are for the tables it starts from at each bank."

    table = policy.table_at(bank)
    chips, worst_case = exploitability(deck, table), worst_case_win_rate(rules, policy)
    leaks = find_leaks(rules, policy)
    output.say(f"{strategy}, with {len(deck)} cards and a bank of {bank}.\n{basis}\n")
    show_table(output, deck, table)
    output.say(f"\nWorst-case win rate  {worst_case:.1%} of matches (50% is the most possible)")
    output.say(f"Exploitability       {chips:.4f} chips a hand, for this table\n")
    if leaks and not as_json:
        output.say("Leaks, worst first. Each cost is what mending that one alone would gain:")
        for number, leak in enumerate(leaks[:_LEAKS_SHOWN], start=1):
            output.explain(f"{number:>3}. {leak}", indent=" " * 5)
    else:
        output.say("No single change to a table would raise its worst case.")
    output.json(
        {
            "strategy": strategy,
            "cards": len(deck),
            "bank": bank,
            "exploitability": chips,
            "worst_case_win_rate": worst_case,
            "estimate": is_estimate,
            "basis": basis,
            "table": table,
            "leaks": [{"text": str(leak), **asdict(leak)} for leak in leaks],
            **faults.as_json(),
        }
    )
