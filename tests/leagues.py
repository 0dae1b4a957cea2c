"""Simulated leagues whose teams' true win rates are known, for the tests and the benchmarks."""

from itertools import combinations
from statistics import fmean

import numpy as np

from kuhnbot import Policy, make_strategy, solver
from kuhnbot.game import SPOT_AFTER, Match
from kuhnbot.protocol.wire import join_moves
from kuhnbot.server.contests.skill import PlayedLeague
from kuhnbot.solver.sequences import grid_of, table_of
from tests.helpers import THREE


class Team:
    """Its table lies between the textbook's and a random one. It may have one odd habit."""

    def __init__(self, rng, habit=None):
        textbook, share = grid_of(make_strategy("textbook").policy.table), rng.random()
        noise = np.random.default_rng(rng.getrandbits(32)).random(textbook.shape)
        self._table = table_of((1 - share) * textbook + share * noise, THREE.deck)
        self._learned = make_strategy("top-card").policy.table
        self._misreads = 0.2 if habit == "misreads" else 0
        self.forfeits = 0.2 if habit == "forfeits" else 0
        self._learns = habit == "learns"

    def table(self, share_of_the_league):
        """A learning team changes its whole table half-way through the league."""
        return self._learned if self._learns and share_of_the_league >= 0.5 else self._table

    def move(self, table, spot, rank, rng):
        read = rng.choice(list(THREE.deck)) if rng.random() < self._misreads else rank
        return spot.draw(table[spot][read], rng)

    def true_policy(self, table):
        grid = grid_of(table)
        blurred = (1 - self._misreads) * grid + self._misreads * grid.mean(axis=1, keepdims=True)
        return Policy(THREE.deck, table_of(blurred, THREE.deck))


def true_win_rates(teams):
    """Each team's exact mean win rate over the others, in both halves of the league."""

    def in_one_half(a, b, share):
        policies = (team.true_policy(team.table(share)) for team in (a, b))
        # If both would forfeit, a toss decides who does so first.
        only_b, both = b.forfeits * (1 - a.forfeits), a.forfeits * b.forfeits
        neither = (1 - a.forfeits) * (1 - b.forfeits)
        return only_b + both / 2 + neither * solver.win_rate(THREE, *policies)

    rates = {id: [] for id in range(len(teams))}
    for (a_id, a), (b_id, b) in combinations(enumerate(teams), 2):
        rate = fmean(in_one_half(a, b, share) for share in (0, 0.5))
        rates[a_id].append(rate)
        rates[b_id].append(1 - rate)
    return {id: fmean(own) for id, own in rates.items()}


def play_league(teams, matches_per_pair, rng):
    matches = [
        _play_match(teams, pair[::-1] if number % 2 else pair, number / matches_per_pair, rng)
        for number in range(matches_per_pair)
        for pair in combinations(range(len(teams)), 2)
    ]
    return PlayedLeague(THREE, matches)


def _play_match(teams, ids, share_of_the_league, rng):
    sides, match, hands = [teams[id] for id in ids], Match(THREE), []
    tables = [team.table(share_of_the_league) for team in sides]
    leaving = [side for side in (0, 1) if rng.random() < sides[side].forfeits]
    while not match.is_over:
        cards, moves, opener = rng.choice(THREE.deck.deals), (), match.side_at(0)
        stored = f"{ids[opener]} {match.situation_of[opener].bank} {''.join(cards)}"
        if leaving and match.hands == 2:  # No match can be over sooner.
            loser = rng.choice(leaving)
            return ids[1 - loser], ids[loser], match.hands, ",".join([*hands, f"{stored} "])
        while spot := SPOT_AFTER.get(moves):
            side = match.side_at(spot.seat)
            moves += (sides[side].move(tables[side], spot, cards[spot.seat], rng),)
        hands.append(f"{stored} {join_moves(moves)}")
        match.settle(moves, cards)
    winner = int(rng.random() >= match.score)
    return ids[winner], ids[1 - winner], match.hands, ",".join(hands)
