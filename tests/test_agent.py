from random import Random

import numpy as np
import pytest
from PIL import Image

from kuhnbot import InputError, Strategy
from kuhnbot.agent import ClientGameRoundState, ClientGameState, Hand, PokerAgent
from tests.helpers import card


def facing_a_bet():
    state = ClientGameState("game", "secret", 5)
    state.start_new_round()
    round = state.get_last_round_state()
    round.set_turn_order(2)
    round.add_move_history("BET")
    round.set_available_actions(["FOLD", "CALL"])
    return state, round


def call_rate(agent):
    return np.mean([agent.make_action(*facing_a_bet()) == "CALL" for _ in range(2000)])


@pytest.mark.parametrize(("rank", "move"), [("J", "FOLD"), ("K", "FOLD"), ("A", "CALL")])
def test_it_plays_the_card_in_the_image(reader, rank, move):
    agent = PokerAgent("4", "top-card", reader=reader)
    agent.on_image(Image.fromarray(card(rank)))
    assert agent.make_action(*facing_a_bet()) == move


def test_it_reads_among_the_ranks_in_the_deck_and_weighs_the_answers():
    agent = PokerAgent("3", "top-card", reader=lambda _: [[0.1, 0.0, 0.3, 0.6]], rng=Random(0))
    agent.on_image(Image.fromarray(card("A")))
    assert agent.reading.probabilities == pytest.approx({"J": 0.25, "Q": 0, "K": 0.75})
    assert call_rate(agent) == pytest.approx(0.75, abs=0.03)


def test_the_last_hands_card_is_forgotten(reader):
    agent = PokerAgent("3", "top-card", reader=reader, rng=Random(0))
    agent.on_image(Image.fromarray(card("K")))
    agent.on_new_round_request(facing_a_bet()[0])
    assert call_rate(agent) == pytest.approx(1 / 3, abs=0.03)


@pytest.mark.parametrize(
    ("last", "cards", "chips", "seen"),
    [("CALL", "JQ", 2, ("Q", "J")), ("FOLD", "??", -1, ("K", None))],
)
def test_the_strategy_hears_the_shown_cards_or_else_the_read_one(reader, last, cards, chips, seen):
    hands, strategy = [], Strategy()
    strategy.on_hand_end = hands.append
    agent = PokerAgent("3", strategy, reader=reader)
    state, round = facing_a_bet()
    agent.on_image(Image.fromarray(card("K")))
    round.add_move_history(last)
    round.set_cards(cards)
    round.set_outcome(chips)
    state.update_bank(chips)
    agent.on_round_end(state, round)
    assert hands == [((5, 5, 1), ("BET", last), *seen, chips)]


def test_the_states_have_the_courses_methods():
    state, round = facing_a_bet()
    state.start_new_round()
    assert [r.get_round_id() for r in state.get_rounds()] == [1]
    assert state.get_last_round_state().get_round_id() == 2
    assert (state.get_coordinator_id(), state.get_player_token()) == ("game", "secret")
    assert "secret" not in repr(state)
    assert not round.is_ended()
    assert ClientGameRoundState("game", 1).get_moves_history() == []


def test_a_wrong_deck_is_refused():
    with pytest.raises(InputError, match="3 or 4"):
        PokerAgent("5")


@pytest.mark.parametrize("command", ["play --seed 1", "arena confidence top-card --matches 2", ""])
def test_play_the_arena_and_the_courses_client_run_one_class(kuhnbot, reader, monkeypatch, command):
    called = set()
    for method in (Hand.read, Hand.confidence, Hand.end):

        def traced(*arguments, method=method):
            called.add(method.__name__)
            return method(*arguments)

        monkeypatch.setattr(Hand, method.__name__, traced)
    if command:
        assert kuhnbot(command, "--noise 0.1").code == 0
    else:
        agent, (state, round) = PokerAgent("3", reader=reader), facing_a_bet()
        agent.on_game_start()
        agent.on_image(Image.fromarray(card("K")))
        round.add_move_history(agent.make_action(state, round))
        agent.on_round_end(state, round)
    assert called == {"read", "confidence", "end"}


def test_it_counts_its_own_bank_because_the_courses_client_never_resets_it(reader):
    banks, strategy = [], Strategy()
    strategy.confidence = lambda turn: banks.append(turn.bank) or 1
    agent, (state, round) = PokerAgent("3", strategy, reader=reader), facing_a_bet()
    round.set_card("K")
    round.set_outcome(2)
    for _ in range(2):
        agent.on_game_start()
        for _ in range(2):
            agent.make_action(state, round)
            state.update_bank(2)
            agent.on_round_end(state, round)
    assert banks == [5, 7, 5, 7]
