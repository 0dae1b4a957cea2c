"""A knock-out tournament. A game of two players is the smallest one."""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import zip_longest

from kuhnbot.server.results import Bracket, Duel
from kuhnbot.server.seats import Seat


async def knock_out(
    game_id: str, seats: list[Seat], duel: Callable[[Seat, Seat], Awaitable[tuple[Seat, Duel]]]
) -> tuple[Seat, Bracket]:
    """Play each round's duels at the same time. Byes all fall in the first round."""
    rounds = []
    while len(seats) > 1:
        places = 2 ** ((len(seats) - 1).bit_length() - 1)
        pairs = list(zip_longest(seats[:places], seats[places:]))
        played = await asyncio.gather(*(duel(*pair) for pair in pairs if pair[1]))
        rounds.append([result for _, result in played])
        seats = [winner for winner, _ in played] + [seat for seat, rival in pairs if not rival]
    return seats[0], Bracket(game_id, rounds, seats[0].name)
