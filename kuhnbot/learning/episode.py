"""Play one match against any player, stopping whenever the learner has to move."""

import logging
from random import Random

from kuhnbot.game import SEATS, SPOT_AFTER, Match, Move, Moves, Rules, Situation, Spot
from kuhnbot.players.dealer import Conditions, Dealer
from kuhnbot.players.faults import Fault
from kuhnbot.players.guard import Guard
from kuhnbot.players.opening import open_player
from kuhnbot.players.player import PlayerSettings

_log = logging.getLogger(__name__)


def open_opponent(name: str, rules: Rules) -> Guard:
    """Open the player that a learner plays against.

    Its first fault of each kind gives a warning, because the learner then trains against safe moves
    and not against that player's own.
    """

    def warn(fault: Fault) -> None:
        if guard.faults.counts[fault.kind] == 1:
            message = f"{name}: {fault.message}. A safe move is played for it whenever it fails."
            _log.warning("%s\n%s", message, fault.traceback)

    guard = open_player(name, PlayerSettings(rules))
    guard.on_fault = warn
    return guard


class Episode:
    """One match. Until it is over, the learner holds `card` and moves at `spot`."""

    spot: Spot

    def __init__(self, opponent: Guard, rng: Random, seat: int | None = None) -> None:
        rules = opponent.settings.rules
        self._deals, self._opponent, self._rng = rules.deck.deals, opponent, rng
        self._dealer = Dealer(opponent, Conditions(rules), "episode", rng)
        self.match = Match(rules, rng.choice(SEATS) if seat is None else seat)
        self._deal()
        self._run_to_our_turn()

    @property
    def situation(self) -> Situation:
        return self.match.situation_of[0]

    @property
    def card(self) -> str:
        return self._cards[self.situation.seat]

    @property
    def reward(self) -> float:
        """1 once the match is won, -1 once it is lost, and otherwise 0."""
        return 2 * self.match.score - 1

    def play(self, move: Move) -> None:
        """Make the learner's move, and go on until its next turn or the end of the match."""
        self._moves += (move,)
        self._run_to_our_turn()

    def _deal(self) -> None:
        self._cards = self._rng.choice(self._deals)
        self._moves: Moves = ()
        if not self.match.is_over:
            theirs = self.match.situation_of[1]
            self._dealer.deal(theirs, self._cards[theirs.seat])

    def _run_to_our_turn(self) -> None:
        while not self.match.is_over:
            if (spot := SPOT_AFTER.get(self._moves)) is None:
                self._opponent.end_hand(self.match.settle(self._moves, self._cards)[1])
                self._deal()
            elif spot.seat == self.situation.seat:
                self.spot = spot
                return
            else:
                self._moves += (self._opponent.move(spot),)
        self._opponent.end_match(self.match.result(1))
