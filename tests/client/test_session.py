"""The session keeps its invariants, whatever the server sends."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kuhnbot.agent import Deal
from kuhnbot.client.session import (
    Closed,
    Decide,
    HandEnded,
    MatchEnded,
    MatchStarted,
    Notice,
    Send,
    Session,
)
from tests.helpers import THREE
from tests.scripted import FACING_BET, HAND, MOVES, OPEN, START, WIN, WON_TWO, deal, message

odd_messages = st.builds(
    message,
    st.sampled_from([0, 1, 2, 4, 5, 7, 8, 9, 10, 99]),
    available_actions=st.lists(st.sampled_from(["WAIT", "AVAILABLE_ACTIONS", "RAISE"]), max_size=2),
    turn_order=st.integers(-1, 3),
    card_rank=st.sampled_from(["", "?", "A", "K", "JQ"]),
    card_image=st.binary(max_size=3),
    inf_set=st.text(".?JKBET", max_size=8),
    round_evaluation=st.integers(-3, 3),
    game_result=st.sampled_from(["", "WIN", "ERROR"]),
)
usual_messages = st.sampled_from([START, deal(seat=1), OPEN, WIN, *HAND])


def effects_of(*received):
    session = Session(THREE, "bot")
    return [effect for one in received for effect in session.receive(one)]


@pytest.mark.slow
@settings(max_examples=300)
@given(st.lists(usual_messages | odd_messages, max_size=30))
def test_any_order_of_events_keeps_the_invariants(received):
    session, in_match, dealt, decided = Session(THREE, "bot"), False, False, set()
    for one in [START, *received, message("Close")]:
        effects = session.receive(one)
        assert sum(isinstance(effect, Send | Decide) for effect in effects) <= 1
        for effect in effects:
            match effect:
                case Send(action):
                    assert action not in MOVES
                case MatchStarted() | MatchEnded():
                    assert in_match == isinstance(effect, MatchEnded)
                    in_match, dealt, decided = not in_match, False, set()
                case Deal():
                    assert in_match
                    assert not dealt
                    dealt = True
                case Decide(spot):
                    assert dealt
                    assert spot not in decided
                    decided.add(spot)
                case HandEnded():
                    assert in_match
                    dealt, decided = False, set()
    assert effects[-1] == Closed()
    assert not in_match
    assert session.receive(START) == []


def test_a_late_deal_is_never_looked_at_even_if_its_rank_is_revealed():
    effects = effects_of(START, FACING_BET, deal(seat=1, card_rank="K"))
    assert [e for e in effects if isinstance(e, Deal)] == [Deal(THREE.start(seat=1), None, None)]


def test_a_turn_that_is_offered_twice_gets_one_move():
    effects = effects_of(START, deal(), FACING_BET, FACING_BET)
    assert sum(isinstance(effect, Decide) for effect in effects) == 1
    assert effects[-1] == Send("WAIT")


def test_a_server_with_a_larger_bank_is_pointed_out():
    def notices(hands):
        return [e.text for e in effects_of(START, *[WON_TWO] * hands) if isinstance(e, Notice)]

    assert notices(3) == []
    assert (
        notices(4)
        == notices(6)
        == ["The server's starting bank seems larger than ours. Set --bank."]
    )


LOST_TWO = message("RoundResult", inf_set=".KJ.BET.CALL", round_evaluation=-2)
DEFEAT = message("GameResult", game_result="DEFEAT")


@pytest.mark.parametrize(
    ("received", "is_smaller"),
    [
        ([WON_TWO, WIN], True),
        ([WON_TWO, LOST_TWO, LOST_TWO, LOST_TWO, DEFEAT], True),
        ([WON_TWO, WON_TWO, WON_TWO, WIN], False),
        ([WON_TWO, message("OpponentDisconnected"), WIN], False),
        ([WIN], False),
        ([WON_TWO, deal(), WIN], False),
        ([LOST_TWO, WIN], False),
        ([WON_TWO, WON_TWO, LOST_TWO, WIN], False),
        ([LOST_TWO, WON_TWO, WON_TWO, WIN], False),
    ],
)
def test_a_smaller_bank_is_pointed_out_only_if_it_explains_the_result(received, is_smaller):
    *_, notice, ended = effects_of(START, *received)
    assert ended.server_bank_seems_smaller == ("smaller" in str(notice)) == is_smaller
