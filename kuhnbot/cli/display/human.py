"""Let a person play from the keyboard, for `kuhnbot play --strategy human`."""

import os
import re
import signal
import sys
from collections.abc import Callable, Iterator
from queue import Empty, SimpleQueue
from random import Random
from threading import Thread
from time import monotonic

from kuhnbot.agent import Hand
from kuhnbot.cli.display.card_art import draw
from kuhnbot.cli.display.hands_and_tables import describe_moves
from kuhnbot.cli.display.output import Output, is_terminal
from kuhnbot.data_sets.pictures.image_files import from_wire
from kuhnbot.game import HandResult, Move, Spot, decisions
from kuhnbot.players.player import LeaveMatch, Player, PlayerSettings
from kuhnbot.solver.equilibrium import match_equilibrium

_END_KEYS = ("\x04", "\x1a")  # Ctrl-D and Ctrl-Z.
# An arrow sends an escape sequence that ends in a letter, which must not pass for a move.
_KEY = re.compile(r"\x1b(?:\[[0-?]*|O)?.?|.")

if sys.platform == "win32":
    import msvcrt

    def _unbuffer_terminal() -> Callable[[], None]:
        return lambda: None

    def _read_keys() -> str:
        key = msvcrt.getwch()
        if key in "\x00\xe0":  # An arrow or a function key, whose code follows.
            return f"\x1b{msvcrt.getwch()}"
        if key == "\x03":  # During this call, Ctrl-C is a key like any other.
            signal.raise_signal(signal.SIGINT)
        return key

else:
    import termios
    import tty

    def _unbuffer_terminal() -> Callable[[], None]:
        saved = termios.tcgetattr(0)
        tty.setcbreak(0, termios.TCSANOW)
        # After Ctrl-Z and 'fg', the shell has put the terminal back to whole lines.
        earlier = signal.signal(signal.SIGCONT, lambda *_: tty.setcbreak(0, termios.TCSANOW))

        def restore() -> None:
            signal.signal(signal.SIGCONT, earlier)
            termios.tcsetattr(0, termios.TCSADRAIN, saved)

        return restore

    def _read_keys() -> str:
        return os.read(0, 4096).decode("latin-1")


def _keys() -> Iterator[str]:
    while typed := _read_keys():
        for key in _KEY.findall(typed):
            if key in _END_KEYS:
                return
            yield key


def _lines() -> Iterator[str]:
    # Unbuffered, because Python cannot exit while a thread is blocked on a buffered stream.
    with open(0, "rb", buffering=0, closefd=False) as pipe:
        yield from (line.decode("latin-1") for line in pipe)


class Keyboard:
    """Reads single keys from a terminal, or lines from a pipe.

    It reads on its own thread, so that a wait for a key can have a time limit.
    """

    def __init__(self) -> None:
        self._is_interactive = is_interactive = is_terminal(sys.stdin)
        self._has_timed_out = False
        self.close = _unbuffer_terminal() if is_interactive else lambda: None
        self._entries: SimpleQueue[str | None] = SimpleQueue()
        entries = _keys() if is_interactive else _lines()
        self._thread = Thread(target=self._read, args=[entries], daemon=True)

    def next(self, timeout: float | None) -> str | None:
        """Return a key or a word in lower case, or None at the end of the input.

        Raises queue.Empty on a timeout.
        """
        if self._thread.ident is None:  # It starts late, because on Windows it stalls imports.
            self._thread.start()
        if self._has_timed_out and self._is_interactive:
            # These keys came too late, and were meant for the last question.
            while not self._entries.empty():
                if self._entries.get() is None:
                    return None
        self._has_timed_out = False
        try:
            return self._entries.get(timeout=timeout)
        except Empty:
            self._has_timed_out = True
            raise

    def _read(self, entries: Iterator[str]) -> None:
        try:
            for entry in filter(str.strip, entries):
                self._entries.put(entry.strip().lower())
        except OSError:
            pass  # A terminal that has gone is the end of input.
        self._entries.put(None)


class Human(Player):
    """Shows each card, asks for each move, and then says what the equilibrium would do."""

    def __init__(self, output: Output, settings: PlayerSettings) -> None:
        self._output, self._move_limit = output, settings.move_limit
        self._advice = match_equilibrium(settings.rules)
        self._keyboard = Keyboard()

    def start_match(self, game_id: str, rng: Random) -> None:
        self._hands = 0
        if self._move_limit:
            self._output.say(f"The server has a clock: move within {self._move_limit:g} s.")

    def deal(self, hand: Hand) -> None:
        self._hands += 1
        self._belief, deal, situation = hand.belief, hand.deal, hand.deal.situation
        banks = f"You have {situation.bank}, they have {situation.opponent_bank}."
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
                raise TimeoutError(f"You took more than {seconds:g} s to move") from None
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
        likely_rank = self._belief.rank if self._belief.certainty > 0.5 else None
        if rank := hand.card or likely_rank:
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
