"""Choose the pairs of a comparison that count for its standings."""

from kuhnbot.arena.comparison import Comparison
from kuhnbot.arena.pairing import Pairing
from kuhnbot.support.ranking import Meeting, Place, rank

# In a shorter pair, one rare fault would already be more than the share that is allowed.
_MOVES_TO_JUDGE_FAULTS = 500


def counted_meetings(
    comparison: Comparison, pairings: dict[tuple[int, int], Pairing]
) -> dict[int, dict[int, Meeting | None]]:
    """Collect each entrant's result against each opponent, or None where they did not play.

    A bot with too many faults is left out with all its pairs, so that the others stay comparable.
    """
    left_out = spoilers(comparison, pairings)
    meetings: dict[int, dict[int, Meeting | None]] = {index: {} for index in comparison.entrants}
    for (a, b), pairing in pairings.items():
        if a in left_out or b in left_out:
            continue
        rate = pairing.win_rate.value
        meetings[a][b] = Meeting(rate, pairing.margin) if pairing.has_a_rate else None
        if b in meetings:
            meetings[b][a] = Meeting(1 - rate, pairing.margin) if pairing.has_a_rate else None
    return meetings


def places_in(
    comparison: Comparison, meetings: dict[int, dict[int, Meeting | None]]
) -> list[Place[int]]:
    """Rank the entrants. Until every pair has met, their means cannot be compared."""
    met = {a: {b: m for b, m in row.items() if m} for a, row in meetings.items()}
    return rank(met, comparison.pool_margin) if met == meetings else []


def spoilers(comparison: Comparison, pairings: dict[tuple[int, int], Pairing]) -> set[int]:
    """Find the bots that cannot be judged, or have too many faults in all or in one long pair."""
    found = {index for index, faults in enumerate(comparison.faults) if faults.spoils_the_score}
    found |= comparison.failures.keys()
    for sides, pairing in pairings.items():
        for index, faults in zip(sides, pairing.faults, strict=True):
            if faults.spoils_the_score and faults.moves >= _MOVES_TO_JUDGE_FAULTS:
                found.add(index)
    return found
