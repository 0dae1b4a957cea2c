"""The client's side of a Play stream, with no I/O: a message goes in, and effects come out.

An *effect* is something for the caller to do or to know, such as `Send` or `HandEnded`.

Invariants: a message gets at most one answer; a decision is asked for only inside a match, after a
deal, and once; and every match that starts also ends, once.
"""

from dataclasses import dataclass
from typing import TypeAlias

from kuhnbot.agent import Deal
from kuhnbot.game import HandResult, Match, Result, Rules, Situation, Spot, ending_of, spot_offering
from kuhnbot.protocol import game_pb2 as messages
from kuhnbot.protocol.wire import Word, is_card_image, parse_ending, split_moves


@dataclass(frozen=True)
class Send:
    """The caller must send this action to the server."""

    action: str


@dataclass(frozen=True)
class Decide:
    """The caller must choose one of the spot's moves, and send it to the server."""

    spot: Spot


@dataclass(frozen=True)
class MatchStarted:
    game_id: str


@dataclass(frozen=True)
class HandEnded:
    hand: HandResult
    """The hand's moves are empty if those that the server gave were not a legal hand."""


@dataclass(frozen=True)
class MatchEnded:
    result: Result
    bank: int
    error: str | None = None
    """If an error from the server ended the match, this is its text."""
    server_bank_seems_smaller: bool = False
    """True if the match ended just where a smaller bank would have ended it."""


@dataclass(frozen=True)
class Pause:
    """The caller may take its time now, because a league starts no clock until we confirm."""


@dataclass(frozen=True)
class Notice:
    """Something went wrong, and the match goes on."""

    text: str
    is_about_the_bank: bool = False


@dataclass(frozen=True)
class Closed:
    """The stream has ended, and later messages are ignored."""

    error: str | None = None
    reason: str = ""
    """kuhnbot's own server says here why a contest has ended."""


Effect: TypeAlias = (
    Send | Decide | MatchStarted | Deal | HandEnded | MatchEnded | Pause | Notice | Closed
)

_NOTICES = {
    messages.InvalidAction: "The server refused our move, or it came too late.",
    messages.OpponentInvalidAction: "The opponent made an illegal move.",
    messages.OpponentDisconnected: "The opponent has left.",
}


class Session:
    """A session follows one Play stream, which carries one match or a whole contest."""

    def __init__(self, rules: Rules, game_id: str) -> None:
        self._rules, self._game_id = rules, game_id
        self._match: Match | None = None  # It is None between matches.
        self._has_started = False
        self._closed = False
        self._checks_bank = False
        self._leads: list[int] = []
        """How many chips we had won, after each hand of this match."""
        self._next_hand()

    def receive(self, message: messages.PlayGameResponse) -> list[Effect]:
        """Return the effects of one message, in the order in which to carry them out."""
        if self._closed:
            return []
        offered = message.available_actions
        # If only one action is offered, we send it back. That suits the course servers of both 2022
        # and 2024, and events that we do not know.
        echo: list[Effect] = [Send(offered[0])] if len(offered) == 1 else []
        match message.event, self._match:
            case messages.UpdateCoordinatorId, _:
                self._game_id = message.coordinator_id
            case messages.GameStart, _:
                # A knock-out starts its next match even if the last one got no result.
                abandoned = self._end_match(Result.UNFINISHED)
                # ROUND is sent first, because if it is late we never see our card.
                return [Send(Word.ROUND), *abandoned, self._start_match()]
            case messages.CardDeal, Match() as match if self._deal is None:
                return self._take_card(message, match.situation_of[0], echo or [Send(Word.WAIT)])
            case messages.NextAction, Match() if message.error:
                # kuhnbot's own server has called the match off, and waits for our answer.
                return [Notice(message.error), *self._end_match(Result.UNFINISHED), Pause(), *echo]
            case messages.NextAction, Match() if not echo:
                return self._take_turn(message)
            case messages.CardDeal | messages.NextAction, _:
                return echo or [Send(Word.WAIT)]
            case messages.RoundResult, Match() as match:
                return [Send(Word.ROUND), *self._end_hand(message, match)]
            case messages.RoundResult, None:
                return [Send(Word.WAIT)]
            case messages.GameResult, _ if message.coordinator_id:
                # Only a league puts its id in a result.
                confirm = Send(Word.CONFIRM_END_GAME)
                return [*self._take_result(message.game_result), Pause(), confirm]
            case messages.GameResult, _:
                return [Send(Word.CONFIRM_END_GAME), *self._take_result(message.game_result)]
            case messages.Close, _:
                return self.close(reason=message.error)
            case messages.Error, _:
                return self.close(message.error or "an error with no text")
            case event, _ if event in _NOTICES:
                self._checks_bank = False  # A forfeit ends a match at any bank.
                return [Send(Word.WAIT), Notice(_NOTICES[event])]
        return echo

    def close(self, error: str | None = None, reason: str = "") -> list[Effect]:
        self._closed = True
        return [*self._end_match(Result.UNFINISHED, error), Closed(error, reason)]

    def _start_match(self) -> MatchStarted:
        self._has_started, self._match = True, Match(self._rules)
        self._checks_bank, self._leads = True, []
        return MatchStarted(self._game_id)

    def _take_result(self, text: str) -> list[Effect]:
        # An opponent who leaves at once can decide a match that had no GameStart.
        started = [] if self._has_started else [self._start_match()]
        if text not in (Result.WIN, Result.DEFEAT):
            return [*started, *self._end_match(Result.UNFINISHED, f"the result '{text}'")]
        doubt = self._doubt_bank(self._fits_a_smaller_bank(Result(text)), "smaller")
        ended = self._end_match(Result(text), server_bank_seems_smaller=bool(doubt))
        return [*started, *doubt, *ended]

    def _fits_a_smaller_bank(self, result: Result) -> bool:
        """Say whether a smaller bank would have ended the match just here, with this result.

        Any other result that comes while both players have chips is a forfeit.
        """
        if not self._match or self._match.is_over or self._deal or not self._leads:
            return False
        *earlier, lead = self._leads
        winners_lead = lead if result is Result.WIN else -lead
        return winners_lead > max(map(abs, earlier), default=0)

    def _next_hand(self) -> None:
        self._deal: Deal | None = None
        self._held: Spot | None = None
        self._decided: set[Spot] = set()

    def _take_card(
        self, message: messages.PlayGameResponse, situation: Situation, answer: list[Effect]
    ) -> list[Effect]:
        if self._held:
            # This deal follows the opponent's move, so it shows their card, which is their secret.
            self._deal = Deal(situation._replace(seat=self._held.seat))
            late = Notice("The deal came after the opponent's move, so our card is unknown.")
            return [self._deal, late, *self._decide(self._held)]
        size = len(message.card_image)
        image = message.card_image if is_card_image(message.card_image) else None
        rank = self._rank_or_none(message.card_rank)
        self._deal = Deal(situation._replace(seat=int(message.turn_order == 2)), image, rank)
        if image or rank:
            return [*answer, self._deal]
        return [
            *answer,
            self._deal,
            Notice(f"The card's image has {size} bytes, so it is unknown."),
        ]

    def _take_turn(self, message: messages.PlayGameResponse) -> list[Effect]:
        offered = message.available_actions
        spot = spot_offering(offered, len(split_moves(message.inf_set)))
        if spot is None:
            unknown = Notice(f"The server offered moves that we do not know: {list(offered)}.")
            return [Send(offered[0] if offered else Word.WAIT), unknown]
        if self._deal is None:
            # The deal is still queued. Moving now would leave us one message behind for good.
            self._held = spot
            return [Send(Word.WAIT)]
        return self._decide(spot)

    def _decide(self, spot: Spot) -> list[Effect]:
        # The 2022 server can offer one turn twice, and a second move would be an illegal one.
        if spot in self._decided:
            return [Send(Word.WAIT)]
        self._decided.add(spot)
        return [Decide(spot)]

    def _end_hand(self, message: messages.PlayGameResponse, match: Match) -> list[Effect]:
        deal = self._deal or Deal(match.situation_of[0])
        cards, words = parse_ending(message.inf_set)
        seat, chips = deal.situation.seat, message.round_evaluation
        card = self._rank_or_none(cards[seat]) or deal.rank
        opponent_card = self._rank_or_none(cards[1 - seat])
        hand = HandResult(deal.situation, ending_of(words) or (), card, opponent_card, chips)
        # The server picks the seats.
        match.situation_of = deal.situation, deal.situation.for_opponent()
        match.pay(chips)
        self._leads.append(match.situation_of[0].bank - self._rules.bank)
        self._next_hand()
        return [*self._doubt_bank(deal.situation.is_over, "larger"), HandEnded(hand)]

    def _doubt_bank(self, is_wrong: bool, size: str) -> list[Effect]:
        """Warn, at most once in a match, that the server's starting bank seems to differ."""
        if not (is_wrong and self._checks_bank):
            return []
        self._checks_bank = False
        text = f"The server's starting bank seems {size} than ours. Set --bank."
        return [Notice(text, is_about_the_bank=True)]

    def _end_match(
        self, result: Result, error: str | None = None, server_bank_seems_smaller: bool = False
    ) -> list[Effect]:
        match, self._match = self._match, None
        self._next_hand()
        if match is None:
            return []
        return [MatchEnded(result, match.situation_of[0].bank, error, server_bank_seems_smaller)]

    def _rank_or_none(self, text: str) -> str | None:
        return text if text in self._rules.deck.ranks else None
