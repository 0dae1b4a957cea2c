"""A guard stands between a player and its match, so that no fault of a bot can stop play."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from random import Random
from typing import TYPE_CHECKING, Any, Self

from kuhnbot.agent import Deal, Hand
from kuhnbot.bot_process.failures import fault_of
from kuhnbot.game import HandResult, Move, Reading, Result, Spot
from kuhnbot.players.faults import Fault, FaultCounts, FaultKind, OnFault
from kuhnbot.players.player import Player, PlayerSettings

if TYPE_CHECKING:
    from kuhnbot.model.reader import CardReader


class Guard:
    """Reads the player's card, counts its faults and moves safely if it fails.

    Whatever the player does, every call returns, and `move` gives a legal move.
    Only one thread at a time may use a guard.
    """

    confidence: float | None = None
    """The probability from which the last move was drawn, if the player stated one."""

    def __init__(self, player: Player, settings: PlayerSettings) -> None:
        self._player, self.settings = player, settings
        self.reads_images, self.policy = player.reads_images, player.policy
        self.faults = FaultCounts()
        self.readings: Counter[bool | None] = Counter()
        """How often a simulated agent read its card right, read it wrongly, or named no rank."""
        self.pool: dict[str, list[bytes]] = {}
        """If it has images for each rank here, a simulation deals it only those."""
        self.on_fault: OnFault = lambda fault: None
        self._deck, self._move_limit = settings.rules.deck, settings.move_limit
        self._reader: CardReader | None = None
        self._hand = Hand(self._deck, Deal(settings.rules.start(seat=0)))
        player.on_fault = self._count

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Let the player save its work, and end it. This may be called from any thread."""
        self._player.close()

    def load_reader(self) -> CardReader:
        """Return kuhnbot's card reader, which is loaded on the first call.

        If the player has its own reader, this one is used only to choose a safe move.
        """
        if self._reader is None:
            from kuhnbot.model.reader import CardReader

            model = "shipped" if self.reads_images else self.settings.model
            self._reader = CardReader(model)
        return self._reader

    @property
    def reading(self) -> Reading | None:
        """The rank that the player read in this hand's image, with its probabilities."""
        return self._player.reading if self.reads_images else self._hand.reading

    @property
    def state(self) -> Mapping[str, Any]:
        """What is worth logging about the last hand."""
        return self._player.state

    def memory(self) -> int:
        return self._player.memory()

    def ask(self, call: str, *arguments: object) -> Any:
        """Call a method of a course agent's `LoadedAgent`. Return None after a fault."""
        return self._player.ask(call, arguments, is_a_setting=False)

    def set_up(self, call: str, *arguments: object) -> Any:
        """Like `ask`, but if the call works, it is made again whenever the agent is restarted."""
        return self._player.ask(call, arguments, is_a_setting=True)

    def get_ready(self, matches: int) -> None:
        """Do the slow work for this many matches now, while no clock is running."""
        self.catch_up()  # A bot that is stuck in the last match is stopped here.
        self._player.prepare(matches)
        self.catch_up()

    def catch_up(self, seconds: float | None = None) -> None:
        """Let the player work on all that it was told, and wait this long for it to finish."""
        self._player.catch_up(seconds)

    def send_ahead(self) -> None:
        """Let the player start on what it was told, without waiting for it."""
        self._player.send_ahead()

    def start_getting_ready(self) -> None:
        """Let the player prepare its next match, without waiting for that."""
        self._player.prepare(1)

    def tell_error(self, error: str, seconds: float) -> None:
        self._player.error(error)
        self.catch_up(seconds)

    def start_match(self, game_id: str, rng: Random) -> None:
        self._rng = rng
        try:
            self._player.start_match(game_id, rng)
        except Exception as error:
            self._count_error(error)

    def deal(self, deal: Deal) -> None:
        """Begin a hand. If the player has no reader of its own, read its card for it."""
        self._hand = Hand(self._deck, deal)
        if deal.image and not self.reads_images:
            self._read(deal.image)
        self._player.deal(self._hand)

    def move(self, spot: Spot) -> Move:
        """Ask the player for its move. After a fault, return the safe move."""
        self.faults.moves += 1
        answer = None
        try:
            answer = self._player.move(spot, self._move_limit)
        except TimeoutError as error:
            self._count(Fault(FaultKind.LATE, str(error)))
        except Exception as error:
            self._count_error(error)
        if isinstance(answer, float):
            self.confidence = answer
            return spot.draw(answer, self._rng)
        self.confidence = None
        return answer or self._safe_move(spot)

    def end_hand(self, hand: HandResult) -> None:
        try:
            self._player.end_hand(hand)
        except Exception as error:
            self._count_error(error)

    def end_match(self, result: Result) -> None:
        """Tell the player who won. It is told nothing about an unfinished match."""
        if result is not Result.UNFINISHED:
            self._player.end_match(result)

    def _safe_move(self, spot: Spot) -> Move:
        """Risk no chips, except to call with the highest card, or when a fold loses the match."""
        if not spot.facing_a_bet:
            return spot.passive
        deal = self._hand.deal
        if self.reads_images and deal.image and not deal.rank:
            self._read(deal.image)
        reading = self._hand.reading
        rank = deal.rank or (reading and reading.rank)
        calls = rank == self._deck.highest or deal.situation.bank == 1
        return spot.aggressive if calls else spot.passive

    def _read(self, image: bytes) -> None:
        try:
            self._hand.read(image, self.load_reader())
        except Exception as error:
            self._count_error(error)

    def _count_error(self, error: Exception) -> None:
        kind, message, traceback = fault_of(error)
        self._count(Fault(FaultKind(kind), message, traceback))

    def _count(self, fault: Fault) -> None:
        self.faults.add(fault)
        self.on_fault(fault)
