"""A team's skill: its win rate in a league, with the luck of the deal taken out.

The arena's method is used. From two teams' tables, each deal gets a value. The luck of a deal is
its value minus the mean value of all deals. The tables are fitted to the two teams' matches against
the *other* teams. So the luck averages zero even with wrong tables, and the skill has no bias.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from kuhnbot.game import Move, Rules, decisions
from kuhnbot.protocol.wire import split_moves
from kuhnbot.solver.luck import MirroredPair, count_moves, luck_of_deals, node_of_deal
from kuhnbot.solver.match import MAX_BANK
from kuhnbot.solver.sequences import ROW, Array
from kuhnbot.support.intervals import Estimate, around, mean_of
from kuhnbot.support.strengths import Pairs, fit_strengths

_Pair = tuple[int, int]


class PlayedLeague(NamedTuple):
    """All that the skills of a league are computed from."""

    rules: Rules
    matches: Sequence[tuple[int, int, int, str]]
    """Each has the winner, the loser, the number of hands, and the hands that were kept.

    The hands are separated by commas. Each is the opener, its bank, the cards and the moves, as in
    "7 5 KJ BET.CALL".
    """


class _Match(NamedTuple):
    """A match as the team with the lower id saw it."""

    is_won: bool
    deals: list[int]
    """The deals, numbered as the nodes in `solver/luck.py`."""
    moves: list[tuple[int, bool]]
    """Each move is its node, and whether it was a bet or a call."""


def skills_of(league: PlayedLeague) -> dict[int, Estimate]:
    """The skill of each team that has a match, with its 95% interval."""
    scores = _scores_without_luck(league)
    if not scores:
        return {}
    teams = list(dict.fromkeys(team for pair in scores for team in pair))
    number = {team: index for index, team in enumerate(teams)}
    first, second = np.array([(number[a], number[b]) for a, b in scores]).T
    matches = np.array([len(of_pair) for of_pair in scores.values()], float)
    pairs = Pairs(len(teams), first, second, matches, np.array([*map(sum, scores.values())]))

    surprises: dict[int, list[float]] = defaultdict(list)
    for (a, b), chance in zip(scores, pairs.chances(fit_strengths(pairs)).tolist(), strict=True):
        surprises[a] += [score - chance for score in scores[a, b]]
        surprises[b] += [chance - score for score in scores[a, b]]
    rates, match_counts = pairs.mean_shares(), pairs.effective_matches()
    skills = {}
    for team, own in surprises.items():
        index = number[team]
        margin = mean_of(own)[1] * (len(own) / match_counts[index]) ** 0.5
        skills[team] = around(float(rates[index]), margin)
    return skills


def _scores_without_luck(league: PlayedLeague) -> dict[_Pair, list[float]]:
    """For each pair, the lower id's score in each match: 1 or 0, minus the luck of its deals."""
    rules = league.rules
    by_pair: dict[_Pair, list[_Match]] = defaultdict(list)
    for winner, loser, length, hands in league.matches:
        a, b = sorted((winner, loser))
        by_pair[a, b].append(_parse_match(rules, a, winner == a, length, hands))
    if rules.bank > MAX_BANK:
        return {pair: [float(match.is_won) for match in by_pair[pair]] for pair in by_pair}

    moves_by_team: dict[int, Any] = defaultdict(float)
    for (a, b), matches in by_pair.items():
        counts = _count_moves(rules, matches)
        moves_by_team[a] += counts[:, 0]
        moves_by_team[b] += counts[:, 1]
    scores = {}
    for (a, b), matches in by_pair.items():
        in_all_matches = np.stack([moves_by_team[a], moves_by_team[b]], axis=1)
        luck = luck_of_deals(rules, in_all_matches - _count_moves(rules, matches))
        scores[a, b] = [match.is_won - float(luck[match.deals].sum()) for match in matches]
    return scores


def _count_moves(rules: Rules, matches: Sequence[_Match]) -> Array:
    moves = [move for match in matches for move in match.moves]
    nodes, taken = np.array(moves, int).reshape(-1, 2).T
    return count_moves(rules, [MirroredPair(0, 0, nodes, taken.astype(float), taken.astype(float))])


def _parse_match(rules: Rules, team: int, is_won: bool, length: int, hands: str) -> _Match:
    """A match whose hands were not all kept counts by its result alone."""
    match, kept = _Match(is_won, [], []), hands.split(",") if hands else []
    if len(kept) >= length:
        for hand in kept:
            opener, rest = hand.split(" ", 1)
            deal, moves = _parse_hand(rules, int(opener) == team, rest)
            match.deals.append(deal)
            match.moves.extend(moves)
    return match


@cache
def _parse_hand(rules: Rules, is_opener: bool, text: str) -> tuple[int, list[tuple[int, bool]]]:
    openers_bank, cards, moves = text.split(" ")
    situation = rules.situation(int(openers_bank), seat=0)
    if situation.is_over:
        raise ValueError(f"a hand was stored with a bank of {openers_bank}")
    deal = node_of_deal(
        rules, situation if is_opener else situation.for_opponent(), (cards[0], cards[1])
    )
    made = decisions(tuple(map(Move, split_moves(moves))))
    return deal, [(deal + ROW[spot], move is spot.aggressive) for spot, move in made]


def serve(requests: Any, replies: Any) -> None:
    """The main function of the process that computes skills. It answers one request."""
    try:
        replies.send(skills_of(requests.recv()))
    except (ValueError, LookupError) as error:  # People edit their databases.
        replies.send(f"its stored hands make no sense ({error})")
