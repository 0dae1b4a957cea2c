"""One match against a strategy, advanced by one of the learner's moves at a time."""

from random import Random

from kuhnbot.game import SEATS, SPOT_AFTER, HandResult, Move, Moves, Rules, Spot
from kuhnbot.players.player import Deal, StrategyPlayer
from kuhnbot.strategies.base import Strategy


class Episode:
    """Until it `is_over`, the learner holds `card` and must move at `spot`."""

    spot: Spot

    def __init__(
        self, rules: Rules, opponent: Strategy, rng: Random, seat: int | None = None
    ) -> None:
        self._rules, self._rng = rules, rng
        self._opponent = StrategyPlayer(opponent, rules, rng)
        self._opponent.start_match("")
        self.standing = rules.start(rng.choice(SEATS) if seat is None else seat)
        self.hands = 0
        self._deal()
        self._run_to_our_turn()

    @property
    def card(self) -> str:
        return self._cards[self.standing.seat]

    @property
    def is_over(self) -> bool:
        return self.standing.is_over or self.hands >= self._rules.hand_limit

    @property
    def reward(self) -> float:
        """1 once the match is won, -1 once it is lost, and otherwise 0."""
        return self.standing.is_over * (1.0 if self.standing.is_won else -1.0)

    def play(self, move: Move) -> None:
        self._moves += (move,)
        self._run_to_our_turn()

    def _deal(self) -> None:
        self._cards = self._rng.choice(self._rules.deck.deals)
        self._moves: Moves = ()
        theirs = self.standing.for_opponent()
        self._opponent.deal(Deal(theirs, rank=self._cards[theirs.seat]))

    def _run_to_our_turn(self) -> None:
        while not self.is_over:
            if (spot := SPOT_AFTER.get(self._moves)) is None:
                theirs = HandResult.seen_from(
                    self.standing.for_opponent(), self._moves, self._cards
                )
                self._opponent.end_hand(theirs)
                self.standing, self.hands = self.standing.after(-theirs.chips), self.hands + 1
                self._deal()
            elif spot.seat == self.standing.seat:
                self.spot = spot
                return
            else:
                self._moves += (self._opponent.move(spot),)
