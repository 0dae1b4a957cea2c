"""A person at the table: `kuhnbot play --strategy human`."""

from queue import Empty
from random import Random
from time import monotonic

from kuhnbot.cards.render import from_wire
from kuhnbot.cli.display.card_art import draw
from kuhnbot.cli.display.hands_and_tables import describe_moves
from kuhnbot.cli.display.keys import Keyboard
from kuhnbot.cli.display.output import Output
from kuhnbot.game import HandResult, Move, Reading, Spot, decisions
from kuhnbot.players.player import Deal, LeaveMatch, Player, PlayerSettings
from kuhnbot.solver.equilibrium import match_equilibrium


class Human(Player):
    def __init__(self, output: Output, settings: PlayerSettings) -> None:
        self._output, self._move_limit = output, settings.move_limit
        self._advice = match_equilibrium(settings.rules)
        self._keyboard = Keyboard()

    def start_match(self, game_id: str, rng: Random) -> None:
        self._hands = 0
        if self._move_limit:
            self._output.say(f"The server has a clock: move within {self._move_limit:g} s.")

    def deal(self, deal: Deal, belief: Reading) -> None:
        self._hands += 1
        self._belief, standing = belief, deal.standing
        banks = f"You have {standing.bank}, they have {standing.opponent_bank}."
        self._output.say(f"\nHand {self._hands}. {banks}", colour="cyan")
        if deal.image:
            draw(self._output, from_wire(deal.image))
        else:
            self._output.say(f"Your card is {deal.rank or 'unknown'}.")

    def move(self, spot: Spot, seconds: float | None) -> Move:
        so_far = describe_moves(spot.history, spot.seat).capitalize() or "You open"
        keys = ", ".join(f"[{move[0].lower()}]{move[1:].lower()}" for move in spot.moves)
        deadline = seconds and monotonic() + seconds
        while True:
            self._output.write(f"{so_far}. {keys} or [q]uit? ")
            try:
                entry = self._keyboard.next(deadline and max(0, deadline - monotonic()))
            except Empty:
                self._output.say("too late, so a safe move is played")
                raise TimeoutError from None
            if entry in (None, "q", "quit"):
                self._output.say("quit")
                raise LeaveMatch
            for move in spot.moves:
                if entry in (move.lower(), move[0].lower()):
                    self._output.say(move.lower())
                    return move
            self._output.say("that is not one of the keys")

    def end_hand(self, hand: HandResult) -> None:
        story = describe_moves(hand.moves, hand.standing.seat).capitalize()
        shown = (
            f" Your {hand.card} against their {hand.opponent_card}." if hand.opponent_card else ""
        )
        outcome = f"You {'win' if hand.chips > 0 else 'lose'} {abs(hand.chips)}."
        self._output.say(f"{story}.{shown} {outcome}", "green" if hand.chips > 0 else "red")
        if rank := hand.card or (self._belief.rank if self._belief.certainty > 0.5 else None):
            advice = [
                self._advise(spot, rank, hand.standing.bank)
                for spot, _ in decisions(hand.moves)
                if spot.seat == hand.standing.seat
            ]
            self._output.explain(f"With {rank}, match-nash would {'; then '.join(advice)}.")

    def close(self) -> None:
        self._keyboard.close()

    def _advise(self, spot: Spot, rank: str, bank: int) -> str:
        confidence = self._advice.table_at(bank)[spot][rank]
        shares = zip(spot.moves, (1 - confidence, confidence), strict=True)
        return " or ".join(
            f"{move.lower()} ({share:.0%})" for move, share in shares if share >= 0.005
        )
