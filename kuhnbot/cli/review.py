"""kuhnbot review"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kuhnbot.cli import options
from kuhnbot.cli.display.output import Output, count_of, warn, with_interval
from kuhnbot.game import SPOTS, Deck
from kuhnbot.policy import Policy
from kuhnbot.support.errors import InputError
from kuhnbot.support.files import LOG_DIR

if TYPE_CHECKING:
    from kuhnbot.records.match_log import LoggedMatch
    from kuhnbot.records.review import Review

_MISREADS_DRAWN = 3


@click.command()
@click.argument("paths", nargs=-1, type=Path, metavar="[LOG_OR_FOLDER]...")
@click.option("--cards", type=options.DECK_SIZE, help="Only matches with this deck.")
@click.option(
    "--match",
    "--replay",
    "replay",
    type=int,
    metavar="N",
    help="Replay the Nth match, hand by hand. -1 is the last.",
)
@click.option("--show", is_flag=True, help="Draw every misread card, or every card of a replay.")
@click.option("--misreads", type=options.FOLDER, help="Save each misread card in this folder.")
@options.policy_file("--export", "Save what the opponents did as a policy file.")
@options.plot("the bank in the replayed match, or else the last")
@options.as_json
def review(
    *,
    paths: tuple[Path, ...],
    cards: str | None,
    replay: int | None,
    show: bool,
    misreads: Path | None,
    export: Path | None,
    plot: Path | None,
    as_json: bool,
) -> None:
    """See what your logs say about you and your opponents.

    It reads logs/ unless you name other logs or folders.
    """
    from kuhnbot.records.review import Review, logged_matches

    if not paths and not LOG_DIR.exists():
        raise InputError(f"There is no {LOG_DIR}/ here. Play a match first, or name a log.")
    output, summary, chosen, drawn = Output(as_json), Review(), None, 0
    for match in logged_matches(paths or [LOG_DIR], warn):
        if cards and match.run.rules.deck != Deck.of(cards):
            continue
        summary.add(match)
        if replay in (None, -1, summary.wins.count):
            chosen = match
        for record in match.hands:
            if record.is_misread and record.image and record.reading:
                place = f"match {summary.wins.count} hand {record.number}"
                name = f"{record.hand.card} read as {record.reading.rank} in {place}"
                drawn += 1
                is_drawn = replay is None and (show or drawn <= _MISREADS_DRAWN)
                _keep_misread(output, record.image, name, is_drawn, misreads)
    if chosen is None and (replay is not None or plot):
        there = count_of(summary.wins.count, "finished match", "finished matches")
        raise InputError(
            f"There is no match {-1 if replay is None else replay}: the logs hold {there}."
        )

    content = _as_json(summary)
    if replay is not None and chosen:
        content["replay"] = _replay(output, chosen, show)
    else:
        _show(output, summary)
        if drawn > _MISREADS_DRAWN and not (show or misreads):
            output.say("\n--show draws every misread card, and --misreads FOLDER saves them.")
    if export:
        _export(summary, export)
        output.explain(f"The opponents' table: {export}")
    if plot and chosen:
        from kuhnbot.cli.display import plots

        banks = [chosen.run.rules.bank, *(record.bank for record in chosen.hands)]
        plots.curves(plot, {chosen.run.strategy: (range(len(banks)), banks)}, "hand", "bank")
        output.explain(f"Plot: {plot}")
    output.json(content)


def _keep_misread(
    output: Output, image: bytes, name: str, is_drawn: bool, folder: Path | None
) -> None:
    from PIL import Image

    from kuhnbot.cards.render import from_wire
    from kuhnbot.cli.display.card_art import draw
    from kuhnbot.data_sets import save_without_generate

    if is_drawn:
        output.say(f"{name}:")
        draw(output, from_wire(image))
    if folder:
        save_without_generate(Image.fromarray(from_wire(image)), name.replace(" ", "_"), folder)


def _replay(output: Output, match: LoggedMatch, draws_cards: bool) -> list[dict[str, Any]]:
    from kuhnbot.cards.render import from_wire
    from kuhnbot.cli.display.card_art import draw
    from kuhnbot.cli.display.hands_and_tables import HAND_HEADER, describe_hand

    output.say(f"{match.run.strategy} on {match.run.server}, from {match.path}\n\n{HAND_HEADER}")
    for record in match.hands:
        if draws_cards and record.image:
            draw(output, from_wire(record.image))
        output.say(describe_hand(record))
        for error in record.errors:
            output.say(f"      {error}", colour="yellow")
    output.say("WIN" if match.won else "DEFEAT")
    return [record.as_json() for record in match.hands]


def _show(output: Output, summary: Review) -> None:
    from kuhnbot.cli.display.hands_and_tables import SPOT_TITLES

    matches = count_of(summary.wins.count, "finished match", "finished matches")
    output.say(f"{matches}, {count_of(summary.hands, 'hand')}.")
    if not summary.records:
        return
    output.say()
    rows = [
        [strategy, str(cards), f"{wins.total:.0f} of {wins.count}", with_interval(wins.rate)]
        for (strategy, cards), wins in sorted(summary.records.items())
    ]
    output.table(["Strategy", "Cards", "Won", "Win rate (95% interval)"], rows)
    output.say()
    if (reads := summary.reads).count:
        right = f"{reads.total:.0f} of {reads.count} shown cards right"
        output.say(f"Card reader: {right}, {with_interval(reads.rate)}.")
    for server, noise in summary.noise.items():
        level = min(1, noise.total / noise.count)
        output.say(f"Noise on {server}: about {level:.2f}, from {count_of(noise.count, 'image')}.")
    for deck in summary.sightings:
        table, seen = summary.opponent(deck)
        output.say(f"\nOpponents with {len(deck)} cards (and the decisions behind each figure):")
        rows = [
            [SPOT_TITLES[spot], *(_cell(table[spot][rank], seen[spot][rank]) for rank in deck)]
            for spot in SPOTS
        ]
        output.table(["Spot", *deck], rows)


def _cell(probability: float, seen: float) -> str:
    return f"{probability:.0%} ({seen:.0f})" if seen > 0.75 else "-"


def _as_json(summary: Review) -> dict[str, Any]:
    reads, images = summary.reads, sum(noise.count for noise in summary.noise.values())
    return {
        "matches": summary.wins.count,
        "wins": int(summary.wins.total),
        "hands": summary.hands,
        "records": [
            {"strategy": strategy, "cards": cards, "matches": wins.count, "wins": int(wins.total)}
            | dict(zip(("win_rate", "low", "high"), wins.rate, strict=True))
            for (strategy, cards), wins in sorted(summary.records.items())
        ],
        "cards_shown": reads.count,
        "misreads": reads.count - int(reads.total),
        "reader_accuracy": reads.rate.value if reads.count else None,
        "noise": sum(noise.total for noise in summary.noise.values()) / images if images else None,
        "noise_by_server": {name: n.total / n.count for name, n in summary.noise.items()},
        "opponents": {len(deck): summary.opponent(deck)[0] for deck in summary.sightings},
    }


def _export(summary: Review, path: Path) -> None:
    if not summary.sightings:
        raise InputError("The logs hold no finished match, so there is nothing to export.")
    if len(summary.sightings) > 1:
        raise InputError("The logs hold both decks. Choose one to export with --cards.")
    (deck,) = summary.sightings
    about = f"Estimated by 'kuhnbot review' from {summary.hands} hands."
    Policy(deck, summary.opponent(deck)[0]).save(path, about)
