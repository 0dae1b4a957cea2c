"""The `kuhnbot solve` command."""

from pathlib import Path

import click

from kuhnbot.cli import options
from kuhnbot.cli.display.output import Output
from kuhnbot.game import STARTING_BANK, Deck, Rules


@click.command()
@click.option(
    "--objective",
    type=click.Choice(["match", "hand"]),
    default="match",
    help="Win the most matches, or the most chips in a hand.",
)
@options.cards
@options.bank
@options.policy_file(
    "--out", "The policy file.  [default: models/OBJECTIVE-nash-CARDS[-bank-N].json]"
)
@options.force
@options.as_json
def solve(objective: str, deck: Deck, bank: int, out: Path | None, as_json: bool) -> None:
    """Compute the equilibrium, and save it as a policy file.

    An equilibrium is a strategy that no opponent can beat on average.

    \b
    Example:
      kuhnbot solve --cards 4 --out policy.json
    """
    from kuhnbot.cli.display.hands_and_tables import show_table, show_tables_by_bank
    from kuhnbot.solver import (
        exploitability,
        hand_equilibrium,
        match_equilibrium,
        worst_case_win_rate,
    )
    from kuhnbot.support.files import MODEL_DIR

    output, rules = Output(as_json), Rules(deck, bank)
    # Each bank has its own equilibrium of the match, so each gets its own file.
    of_bank = f"-bank-{bank}" if objective == "match" and bank != STARTING_BANK else ""
    out = out or options.policy_output(MODEL_DIR / f"{objective}-nash-{len(deck)}{of_bank}.json")
    policy = match_equilibrium(rules) if objective == "match" else hand_equilibrium(deck)
    worst_case = worst_case_win_rate(rules, policy)
    chips = exploitability(deck, policy.table)
    policy.save(out, about=f"The equilibrium of the {objective}, from 'kuhnbot solve'.")

    output.say(f"The equilibrium of the {objective} with {len(deck)} cards.")
    if policy.by_bank:
        output.say("How often to bet or call, in percent, by your own bank:\n")
        show_tables_by_bank(output, policy)
    else:
        output.say()
        show_table(output, deck, policy.table)
    output.say(f"\nWorst-case win rate from banks of {bank}: {worst_case:.2%}.")
    output.say(f"Saved in {out}")
    figures = {"worst_case_win_rate": worst_case, "exploitability": chips}
    output.json({"objective": objective, "file": str(out), **figures, **policy.as_json()})
