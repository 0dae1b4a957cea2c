"""From a contest's pairings to its ranking."""

from kuhnbot.arena.contest import Contest
from kuhnbot.arena.pairing import Pairing
from kuhnbot.support.ranking import Meeting, Place, rank


def standings(contest: Contest, pairings: dict[tuple[int, int], Pairing]) -> list[Place[int]]:
    """Whoever spoilt a pair is left out with all its pairs, so the others' means are comparable."""
    spoilers = {index for index, tally in enumerate(contest.faults) if tally.is_beyond_help} | {
        index
        for sides, pairing in pairings.items()
        for index, tally in zip(sides, pairing.faults, strict=True)
        if tally.spoils_the_score
    }
    meetings: dict[int, dict[int, Meeting]] = {index: {} for index in contest.entrants}
    for (a, b), pairing in pairings.items():
        if not spoilers & {a, b}:
            meetings[a][b] = Meeting(pairing.win_rate.value, pairing.margin)
            if b in meetings:
                meetings[b][a] = Meeting(1 - pairing.win_rate.value, pairing.margin)
    return rank(meetings)
