"""Show what `review` found: the summary, the misread cards, a replay and its plot."""

from pathlib import Path
from typing import Any

from kuhnbot.cli.display.card_art import draw
from kuhnbot.cli.display.hands_and_tables import HAND_HEADER, SPOT_TITLES, describe_hand
from kuhnbot.cli.display.output import Output, as_text, with_interval
from kuhnbot.client.log_reader import LoggedMatch
from kuhnbot.client.review import Mean, Misread, Review, Venue, WinCounts, pooled
from kuhnbot.data_sets.pictures.image_files import from_wire
from kuhnbot.game import SPOTS
from kuhnbot.support.errors import shortened
from kuhnbot.support.plurals import count_of

_FEWEST_DECISIONS = 10


def show_misread(output: Output, misread: Misread) -> None:
    output.say(f"{misread.name}:")
    draw(output, from_wire(misread.image))


def show_replay(output: Output, match: LoggedMatch, draws_cards: bool) -> None:
    """Show a match hand by hand, in the same lines that `play` printed."""
    output.say(
        f"{match.header.strategy} on {match.header.server}, from {match.path}\n\n{HAND_HEADER}"
    )
    for record in match.hands:
        if draws_cards and record.image:
            draw(output, from_wire(record.image))
        output.say(describe_hand(record))
        for error in record.errors:
            output.say(f"      {shortened(error, 500)}", colour="yellow")
    result, cause = "WIN" if match.won else "DEFEAT", _unusual_ending(match)
    output.say(f"{result}, {cause}" if cause else result)


def _unusual_ending(match: LoggedMatch) -> str:
    """Say what decided the match, or return an empty text if the chips did."""
    if match.is_forfeit:
        return "by forfeit"
    return "by lot" if match.is_by_lot else ""


def plot_banks(path: Path, match: LoggedMatch, number: int) -> None:
    """Save a plot of our bank after each hand of a match."""
    from kuhnbot.cli.display import plots

    header = match.header
    result = "won" if match.won else "lost"
    cause = _unusual_ending(match)
    ending = f"{result} {cause}" if cause else result
    who = as_text(f"{shortened(header.strategy, 45)} on {shortened(header.server, 25)}")
    who = " ".join(who.split())  # A name in a log may hold line breaks.
    title = f"Match {number}: {ending} after {count_of(match.length, 'hand')}\n{who}"
    banks = {0: header.rules.bank} | {
        record.number: header.rules.situation(record.bank, seat=0).shown_banks[0]
        for record in match.hands
    }
    plots.bank_history(path, title, banks, 2 * header.rules.bank, match.won)


def show_summary(output: Output, review: Review) -> None:
    matches = count_of(review.matches, "finished match", "finished matches")
    output.say(f"{matches}, {count_of(review.hands, 'hand')}.")
    if not review.records:
        return
    output.say()
    _show_records(output, review)
    output.say()
    for reader, reads in review.reads.items():
        output.say(f"Card reader: {_cards_right(reads)}, by {reader}.")
        if reader in review.network_reads:
            output.say(f"Without the second opinion: {_cards_right(review.network_reads[reader])}.")
    for server, noise in review.noise.items():
        level = min(1, noise.total / noise.count)
        output.say(f"Noise on {server}: about {level:.2f}, from {count_of(noise.count, 'image')}.")
    for venue in filter(review.sightings.get, review.sightings):
        (table, seen), deck = review.opponent(venue), venue.deck
        output.say(
            f"\nOpponents on {venue.name}, with {len(deck)} cards "
            "(in brackets, the decisions seen):"
        )
        rows = [
            [SPOT_TITLES[spot], *(_cell(table[spot][rank], seen[spot][rank]) for rank in deck)]
            for spot in SPOTS
        ]
        output.columns(["Spot", *deck], rows)
        if any(cell.startswith("-") for row in rows for cell in row):
            output.say(f"A dash means fewer than {_FEWEST_DECISIONS} decisions, too few to tell.")


def _cards_right(reads: Mean) -> str:
    return f"{reads.total:.0f} of {reads.count} shown cards right, {with_interval(reads.rate)}"


def _sorted_records(review: Review) -> list[tuple[tuple[Venue, str], WinCounts]]:
    keys = sorted(review.records, key=lambda key: (key[0].name, key[1], len(key[0].deck)))
    return [(key, review.records[key]) for key in keys]


def _show_records(output: Output, review: Review) -> None:
    records = _sorted_records(review)
    header = ["Server", "Strategy", "Cards", "Won", "Win rate (95% interval)"]
    rows = []
    for (venue, strategy), record in records:
        played = record.played_out
        rate = with_interval(played.rate) if played.count else "-"
        rows.append([venue.name, strategy, str(len(venue.deck)), _won(played), rate])
    if any(record.forfeits.count for _, record in records):
        header.append("Won by forfeit")
        header[3] = "Won by play"
        for row, (_, record) in zip(rows, records, strict=True):
            row.append(_won(record.forfeits))
    output.columns(header, rows, left=2)


def _won(wins: Mean) -> str:
    return f"{wins.total:.0f} of {wins.count}"


def _cell(probability: float, decisions: float) -> str:
    share = f"{probability:.0%}" if round(decisions) >= _FEWEST_DECISIONS else "-"
    return f"{share} ({decisions:.0f})"


def summary_as_json(review: Review) -> dict[str, Any]:
    reads, network_reads, noise = (
        pooled(means.values()) for means in (review.reads, review.network_reads, review.noise)
    )
    records = [
        {**_venue_as_json(venue), "strategy": strategy, **_record_as_json(record)}
        for (venue, strategy), record in _sorted_records(review)
    ]
    counts = ("matches", "wins", "wins_by_forfeit", "defeats_by_forfeit")
    tables = {venue: review.opponent(venue) for venue, seen in review.sightings.items() if seen}
    opponents = {len(venue.deck): tables[venue] for venue in review.rivals()}
    return {
        **{key: sum(record[key] for record in records) for key in counts},
        "hands": review.hands,
        "records": records,
        "cards_shown": reads.count,
        "misreads": reads.count - int(reads.total),
        "reader_accuracy": reads.rate.value if reads.count else None,
        "network_accuracy": network_reads.rate.value if network_reads.count else None,
        "accuracy_by_reader": {name: mean.rate.value for name, mean in review.reads.items()},
        "noise": noise.total / noise.count if noise.count else None,
        "noise_by_server": {name: n.total / n.count for name, n in review.noise.items()},
        "opponents": {cards: table for cards, (table, _) in opponents.items()},
        "opponent_decisions": {cards: seen for cards, (_, seen) in opponents.items()},
        "opponents_by_server": [
            {**_venue_as_json(venue), "table": table, "decisions": seen}
            for venue, (table, seen) in tables.items()
        ],
    }


def _venue_as_json(venue: Venue) -> dict[str, Any]:
    return {"server": venue.server, "servers_bot": venue.is_servers_bot, "cards": len(venue.deck)}


def _record_as_json(record: WinCounts) -> dict[str, Any]:
    def figures(wins: Mean) -> dict[str, Any]:
        rate = dict(zip(("win_rate", "low", "high"), wins.rate, strict=True))
        return {"matches": wins.count, "wins": int(wins.total), **rate}

    return {
        **figures(record.overall),
        "wins_by_forfeit": int(record.forfeits.total),
        "defeats_by_forfeit": record.forfeits.count - int(record.forfeits.total),
        "played_out": figures(record.played_out) if record.played_out.count else None,
    }
