import pytest

from kuhnbot import Deck, HandResult, InputError, Rules, Spot
from kuhnbot.game import ENDINGS, Match, Situation, chips_won, ending_of, spot_offering


@pytest.mark.parametrize(
    ("moves", "with_king", "with_jack"),
    [
        ("CHECK CHECK", 1, -1),
        ("BET CALL", 2, -2),
        ("CHECK BET CALL", 2, -2),
        ("BET FOLD", 1, 1),
        ("CHECK BET FOLD", -1, -1),
    ],
)
def test_what_the_first_seat_wins(moves, with_king, with_jack):
    ending = ending_of(moves.split())
    assert chips_won(ending, ("K", "Q")) == with_king == -chips_won(ending, ("K", "Q"), seat=1)
    assert chips_won(ending, ("J", "A")) == with_jack


def test_a_hand_ends_in_five_ways_and_no_other():
    assert len(ENDINGS) == 5
    assert ending_of(["CHECK", "BET"]) is None


def test_a_bank_does_not_cap_a_bet():
    after = Situation(bank=9, opponent_bank=1, seat=0).after(2)
    assert after == (11, -1, 1)
    assert after.is_over
    assert after.is_won


def test_a_match_alternates_the_seats_and_is_drawn_at_the_hand_limit():
    match = Match(rules := Rules(Deck.of(3), bank=2), seat=1)
    while not match.is_over:
        assert match.side_at(0) == (match.hands + 1) % 2
        ours, theirs = match.settle(ending_of(["BET", "FOLD"]), ("J", "K"))
        assert ours.chips == -theirs.chips
    assert (match.hands, match.score, match.result(0)) == (rules.hand_limit, 0.5, "UNFINISHED")


def test_a_fold_hides_the_opponents_card():
    hand = HandResult.seen_from(Situation(5, 5, 1), ending_of(["BET", "FOLD"]), ("K", "J"))
    assert (hand.card, hand.opponent_card, hand.chips) == ("J", None, -1)


@pytest.mark.parametrize(
    ("offered", "so_far", "spot"),
    [
        (["BET", "CHECK"], 0, Spot.OPEN),
        (["BET", "CHECK", "RAISE"], 1, Spot.AFTER_CHECK),
        (["FOLD", "CALL"], 0, Spot.FACING_BET),
        (["CALL", "FOLD"], 2, Spot.FACING_CHECK_BET),
        (["WAIT"], 0, None),
    ],
)
def test_the_spot_follows_from_the_offer(offered, so_far, spot):
    assert spot_offering(offered, so_far) is spot


def test_impossible_rules_are_refused():
    with pytest.raises(InputError, match="3 or 4"):
        Deck.of(5)
    with pytest.raises(InputError, match="at least 1"):
        Rules(Deck.of(3), bank=0)
