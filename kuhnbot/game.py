"""The rules of a hand and of a match. Everything else in kuhnbot takes them from here."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, lru_cache
from itertools import permutations
from random import Random
from typing import NamedTuple, TypeAlias

from kuhnbot.support.errors import InputError

RANKS = ("J", "Q", "K", "A")
STARTING_BANK = 5
SEATS = (0, 1)

Cards: TypeAlias = tuple[str, str]
"""The two ranks dealt, in seat order."""


@dataclass(frozen=True)
class Deck:
    """The ranks in play, lowest first."""

    ranks: tuple[str, ...]

    @staticmethod
    def of(cards: int | str) -> Deck:
        """Return the deck with 3 or 4 cards."""
        if str(cards) not in _DECKS:
            raise InputError(f"A deck has 3 or 4 cards, not {cards!r}.")
        return _DECKS[str(cards)]

    def __len__(self) -> int:
        return len(self.ranks)

    def __iter__(self) -> Iterator[str]:
        return iter(self.ranks)

    @property
    def lowest(self) -> str:
        return self.ranks[0]

    @property
    def highest(self) -> str:
        return self.ranks[-1]

    @cached_property
    def deals(self) -> tuple[Cards, ...]:
        """Every possible deal. All are equally likely."""
        return tuple(permutations(self.ranks, 2))


_DECKS = {"3": Deck(RANKS[:3]), "4": Deck(RANKS)}
FULL_DECK = Deck.of(4)


class Move(StrEnum):
    CHECK = "CHECK"
    BET = "BET"
    FOLD = "FOLD"
    CALL = "CALL"


Moves: TypeAlias = tuple[Move, ...]


class Result(StrEnum):
    """How a match ended for one player."""

    WIN = "WIN"
    DEFEAT = "DEFEAT"
    UNFINISHED = "UNFINISHED"


class Spot(StrEnum):
    """A decision point, with the moves that lead to it, whose turn it is and the two choices."""

    history: Moves
    seat: int
    facing_a_bet: bool
    passive: Move
    """The move that risks no chip: a check or a fold."""
    aggressive: Move
    """The move that risks a chip: a bet or a call."""

    def __new__(cls, name: str, history: Moves = ()) -> Spot:
        spot = str.__new__(cls, name)
        spot._value_ = name
        spot.history = history
        spot.seat = len(history) % 2
        spot.facing_a_bet = Move.BET in history
        spot.passive = Move.FOLD if spot.facing_a_bet else Move.CHECK
        spot.aggressive = Move.CALL if spot.facing_a_bet else Move.BET
        return spot

    OPEN = "open", ()
    AFTER_CHECK = "after_check", (Move.CHECK,)
    FACING_BET = "facing_bet", (Move.BET,)
    FACING_CHECK_BET = "facing_check_bet", (Move.CHECK, Move.BET)

    @property
    def moves(self) -> tuple[Move, Move]:
        return self.passive, self.aggressive

    def draw(self, confidence: float, rng: Random) -> Move:
        """Bet or call with probability `confidence`; otherwise check or fold."""
        return self.aggressive if rng.random() < confidence else self.passive


SPOTS = tuple(Spot)
SPOT_AFTER: Mapping[Moves, Spot] = {spot.history: spot for spot in SPOTS}
"""The spot that follows each sequence of moves. A sequence that ends the hand has none."""

ENDINGS: tuple[Moves, ...] = tuple(
    moves
    for spot in SPOTS
    for move in spot.moves
    if (moves := (*spot.history, move)) not in SPOT_AFTER
)
"""The five ways in which a hand can end."""


def decisions(moves: Moves) -> Iterator[tuple[Spot, Move]]:
    """Yield each move of a hand with the spot at which it was made."""
    return ((SPOT_AFTER[moves[:index]], move) for index, move in enumerate(moves))


def spot_offering(offered: Collection[str], moves_so_far: int) -> Spot | None:
    """Return the spot at which these moves are on offer, or None if there is none.

    Two spots offer the same moves, and the number of moves so far tells them apart.
    """
    spots = [spot for spot in SPOTS if all(move in offered for move in spot.moves)]
    return min(spots, key=lambda spot: abs(len(spot.history) - moves_so_far), default=None)


def ending_of(words: Sequence[str]) -> Moves | None:
    """Return the moves of a finished hand, or None if these words do not finish a hand."""
    return next((ending for ending in ENDINGS if ending == tuple(words)), None)


def is_showdown(ending: Moves) -> bool:
    """Say whether the cards are shown, which happens unless a player folds."""
    return ending[-1] is not Move.FOLD


def chips_won(ending: Moves, cards: Cards, seat: int = 0) -> int:
    """Return what the player in `seat` wins. The ante and the bet are one chip each."""
    if is_showdown(ending):
        stake = 2 if ending[-1] is Move.CALL else 1
        return stake if RANKS.index(cards[seat]) > RANKS.index(cards[1 - seat]) else -stake
    return -1 if SPOT_AFTER[ending[:-1]].seat == seat else 1


class Situation(NamedTuple):
    """Both banks and the seat, as one player has them before a hand. Seat 0 moves first."""

    bank: int
    opponent_bank: int
    seat: int

    @property
    def is_over(self) -> bool:
        return self.bank <= 0 or self.opponent_bank <= 0

    @property
    def shown_banks(self) -> tuple[int, int]:
        """Both banks for a person. The protocol lets a last bet take a bank below zero."""
        total = self.bank + self.opponent_bank
        own = min(max(self.bank, 0), total)
        return own, total - own

    @property
    def is_won(self) -> bool:
        return self.opponent_bank <= 0

    def after(self, chips: int) -> Situation:
        """Return the situation for the next hand, after winning this many chips.

        The seats alternate. A bank does not limit a bet, so it may go below zero.
        """
        return Situation(self.bank + chips, self.opponent_bank - chips, 1 - self.seat)

    def for_opponent(self) -> Situation:
        return Situation(self.opponent_bank, self.bank, 1 - self.seat)


@dataclass(frozen=True)
class Rules:
    """What can differ between matches: the deck, and the bank that each player starts with."""

    deck: Deck
    bank: int = STARTING_BANK

    def __post_init__(self) -> None:
        if self.bank < 1:
            raise InputError(f"The starting bank must be at least 1, not {self.bank}.")

    @property
    def banks(self) -> range:
        """The banks that a player can have before a hand."""
        return range(1, 2 * self.bank)

    @property
    def hand_limit(self) -> int:
        """A match is a draw after this many hands, because two bots could play for ever."""
        return 200 * self.bank**2

    def situation(self, bank: int, seat: int) -> Situation:
        """Return the situation of a player who has this bank and this seat."""
        return Situation(bank, 2 * self.bank - bank, seat)

    def start(self, seat: int) -> Situation:
        """Return the situation before the first hand."""
        return self.situation(self.bank, seat)


class HandResult(NamedTuple):
    """A finished hand, as one player saw it."""

    standing: Situation
    """The situation before the hand. Users' strategies know it by this name."""
    moves: Moves
    card: str | None
    """Our card, or None if it was neither read nor shown."""
    opponent_card: str | None
    """The opponent's card, or None if the hand ended with a fold."""
    chips: int
    """What we won, which is negative for a loss."""

    @staticmethod
    def seen_from(situation: Situation, moves: Moves, cards: Cards) -> HandResult:
        """Build the result that the player with this situation sees."""
        seat = situation.seat
        shown = cards[1 - seat] if is_showdown(moves) else None
        return HandResult(situation, moves, cards[seat], shown, chips_won(moves, cards, seat))


class Match:
    """The banks, the seats and the hand limit of one match. Its two players are sides 0 and 1."""

    def __init__(self, rules: Rules, seat: int = 0) -> None:
        """Start a match. `seat` is the seat of side 0 in the first hand."""
        start = rules.start(seat)
        self.situation_of = start, start.for_opponent()
        """The situation of each side before the current hand."""
        self.hands = 0
        self._hand_limit = rules.hand_limit
        self.is_over = False

    @property
    def score(self) -> float:
        """Side 0's final score: 1 for a win, 0 for a defeat, and 0.5 for a draw."""
        ours = self.situation_of[0]
        return float(ours.is_won) if ours.is_over else 0.5

    def result(self, side: int) -> Result:
        situation = self.situation_of[side]
        if not situation.is_over:
            return Result.UNFINISHED
        return Result.WIN if situation.is_won else Result.DEFEAT

    def side_at(self, seat: int) -> int:
        """Return the side that has this seat in the current hand."""
        return int(seat != self.situation_of[0].seat)

    def pay(self, chips: int) -> None:
        """End a hand in which side 0 won this many chips."""
        self.situation_of, is_decided = _after(self.situation_of[0], chips)
        self.hands += 1
        self.is_over = is_decided or self.hands >= self._hand_limit

    def settle(self, moves: Moves, cards: Cards) -> tuple[HandResult, HandResult]:
        """End a hand, and return it as each side saw it."""
        hands = _seen_by_both(self.situation_of[0], moves, cards)
        self.pay(hands[0].chips)
        return hands


# These two are cached, because the arena calls them for every hand and few hands differ.
@lru_cache(4096)
def _after(situation: Situation, chips: int) -> tuple[tuple[Situation, Situation], bool]:
    after = situation.after(chips)
    return (after, after.for_opponent()), after.is_over


@lru_cache(4096)
def _seen_by_both(ours: Situation, moves: Moves, cards: Cards) -> tuple[HandResult, HandResult]:
    theirs = ours.for_opponent()
    return HandResult.seen_from(ours, moves, cards), HandResult.seen_from(theirs, moves, cards)


class Reading(NamedTuple):
    """What a player believes about its own card: a probability for each rank in the deck."""

    probabilities: Mapping[str, float]
    network_rank: str | None = None
    """If the reader has the second opinion, this is what its network alone read."""

    @staticmethod
    def certain(rank: str) -> Reading:
        """Return the belief of a player who knows its card."""
        return Reading({rank: 1.0})

    @staticmethod
    def unknown(deck: Deck) -> Reading:
        """Return the belief that all ranks are equally likely."""
        return Reading(dict.fromkeys(deck, 1 / len(deck)))

    @property
    def rank(self) -> str:
        """The likeliest rank."""
        return max(self.probabilities, key=self.probabilities.__getitem__)

    @property
    def certainty(self) -> float:
        return self.probabilities[self.rank]

    @property
    def sure_rank(self) -> str | None:
        """The likeliest rank if it is almost certain, and otherwise None."""
        return self.rank if self.certainty > 0.99 else None
