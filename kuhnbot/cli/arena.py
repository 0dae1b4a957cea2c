"""kuhnbot arena"""

from __future__ import annotations

import os
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kuhnbot.cli import options
from kuhnbot.cli.display.output import Output, report_faults, with_interval
from kuhnbot.cli.display.progress import progress_of_bots
from kuhnbot.game import Deck, Rules
from kuhnbot.players.faults import Tally

if TYPE_CHECKING:
    from kuhnbot.arena import Pairing

_MOST_WORKERS = 61  # Windows cannot wait on more processes than this.


@click.command(epilog=options.STRATEGY_NAMES)
@click.argument("entrants", nargs=-1, metavar="A B [C]...")
@click.option("--matches", type=options.Whole(2), default=2000, help="For each simulated pair.")
@options.cards
@options.bank
@click.option("--noise", type=options.NOISE, help="Deal images with this noise, for the CNN.")
@click.option("--rotation", type=options.DEGREES, help="Deal images turned by up to this angle.")
@options.model
@click.option("--simulate", is_flag=True, help="Simulate even the pairs that have an exact figure.")
@click.option(
    "--workers", type=options.Whole(1, _MOST_WORKERS), help="Processes.  [default: one per core]"
)
@options.plot("the cross table")
@options.seed
@options.as_json
def arena(
    *,
    entrants: tuple[str, ...],
    matches: int,
    deck: Deck,
    bank: int,
    noise: float | None,
    rotation: float | None,
    model: str | None,
    simulate: bool,
    workers: int | None,
    plot: Path | None,
    seed: int | None,
    as_json: bool,
) -> None:
    """Play every pair of strategies, and rank them.

    An entrant may also be a course team's agent.py.
    """
    from kuhnbot.arena import Conditions, compare

    if len(entrants) < 2:
        raise click.UsageError("Name at least two strategies, as in 'arena adaptive random'.")
    output, seed = Output(as_json), options.seed_or_new(seed)
    conditions = Conditions(Rules(deck, bank), noise, rotation, model)
    if model and not conditions.uses_images:
        raise click.UsageError("--model applies only with --noise or --rotation.")
    with progress_of_bots("Playing") as update:
        pairings = compare(
            entrants,
            conditions,
            matches,
            seed,
            workers=workers or _cores(),
            simulate=simulate,
            on_progress=update,
        )

    rates = [[0.5] * len(entrants) for _ in entrants]
    faults = [Tally() for _ in entrants]
    for (a, b), pairing in zip(combinations(range(len(entrants)), 2), pairings, strict=True):
        rates[a][b], rates[b][a] = pairing.win_rate.value, 1 - pairing.win_rate.value
        faults[a].merge(pairing.faults[0])
        faults[b].merge(pairing.faults[1])
        output.json(_as_json(pairing))
    _show_pairings(output, pairings)
    _show_ranking(output, entrants, rates)
    if simulated := max(pairing.matches for pairing in pairings):
        output.say(f"\nEach simulated pair played {simulated:,} matches, with --seed {seed}.")
    for name, tally in zip(entrants, faults, strict=True):
        report_faults(name, tally)
    if plot:
        from kuhnbot.cli.display import plots

        plots.cross_table(plot, entrants, rates)
        output.explain(f"Plot: {plot}")


def _cores() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, _MOST_WORKERS)


def _as_json(pairing: Pairing) -> dict[str, object]:
    rate, low, high = pairing.win_rate
    return {
        **{"a": pairing.a, "b": pairing.b, "win_rate": rate, "low": low, "high": high},
        **{"exact": pairing.exact, "matches": pairing.matches, "verdict": pairing.verdict},
        **{"a_faults": pairing.faults[0].as_json(), "b_faults": pairing.faults[1].as_json()},
    }


def _show_pairings(output: Output, pairings: list[Pairing]) -> None:
    rows = [
        [
            *(pairing.a, pairing.b),
            f"{pairing.win_rate.value:.1%} (exact)"
            if pairing.exact
            else with_interval(pairing.win_rate),
            pairing.verdict,
        ]
        for pairing in pairings
    ]
    output.table(["A", "B", "A wins (95% interval)", "Verdict"], rows, left=4)


def _show_ranking(output: Output, names: tuple[str, ...], rates: list[list[float]]) -> None:
    means = [(sum(row) - 0.5) / (len(names) - 1) for row in rates]
    order = sorted(range(len(names)), key=lambda index: -means[index])
    digits = 1 if len(names) <= 6 else 0  # To fit 80 columns.
    rows = [
        [
            f"{place}. {names[a]}",
            f"{means[a]:.1%}",
            *("-" if a == b else f"{rates[a][b]:.{digits}%}" for b in order),
        ]
        for place, a in enumerate(order, start=1)
    ]
    output.say()
    output.table(["Ranking", "Mean", *(f"v {place + 1}" for place in range(len(names)))], rows)
