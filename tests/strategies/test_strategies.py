import numpy as np
import pytest

from kuhnbot import HandResult, InputError, Spot, make_strategy, solver
from kuhnbot.arena.entrants import with_the_field
from kuhnbot.game import ending_of
from kuhnbot.solver.match import grids_of
from kuhnbot.solver.sequences import grid_of
from kuhnbot.strategies.base import starting_policy
from kuhnbot.strategies.syntax import StrategyName
from tests.helpers import FOUR, THREE, field_policy, write, write_strategy


def policy_of(name, rules=THREE):
    return starting_policy(make_strategy(name, len(rules.deck)), rules)


@pytest.mark.parametrize("rules", [THREE, FOUR])
def test_confidence_starts_from_its_reference_table(rules):
    reference = field_policy("frozen-confidence", rules)
    assert np.allclose(grid_of(policy_of("confidence", rules).table), grid_of(reference.table))


@pytest.mark.parametrize("rules", [THREE, FOUR])
@pytest.mark.parametrize("name", with_the_field(["field"]))
def test_the_field_is_the_reference_files_at_every_bank(name, rules):
    ours, theirs = (grids_of(p, rules) for p in (policy_of(name, rules), field_policy(name, rules)))
    assert np.allclose(ours, theirs)


def test_two_versions_of_a_bot_each_get_their_own_siblings():
    for version in "01":
        write(f"v{version}/numbers_to_play.py", f"BET = {version}")
        bot = write_strategy(f"v{version}/bot.py", "return BET")
        write(bot, f"from numbers_to_play import BET\n{bot.read_text()}")
    assert [policy_of(f"v{v}/bot.py").table[Spot.OPEN]["J"] for v in "010"] == [0, 1, 0]


def test_with_one_chip_confidence_never_folds_and_bets_its_jack():
    expected = [[1, 0.45, 0.9], [1, 0.54, 0.9], [1, 1, 1], [1, 1, 1]]
    assert np.allclose(grid_of(policy_of("confidence").table_at(1)), expected)


@pytest.mark.parametrize(
    ("moves", "cards", "factor", "bound"),
    [
        ("BET CALL", "JA", 1.05, 1.5),
        ("BET FOLD", "JA", 1.05, 1.5),
        ("CHECK BET CALL", "AJ", 0.95, 1.05),
        ("CHECK BET FOLD", "AJ", 0.95, 1.05),
        ("CHECK CHECK", "AJ", 1, 1.2),
    ],
)
def test_decay_moves_with_each_hand_within_bounds_and_resets(moves, cards, factor, bound):
    strategy = make_strategy("confidence", 4)
    hand = HandResult.seen_from(FOUR.start(0), ending_of(moves.split()), tuple(cards))
    strategy.on_hand_end(hand)
    assert strategy.state()["decay"] == pytest.approx({"Q": 1.15 * factor, "K": 1.2 * factor})
    for _ in range(20):
        strategy.on_hand_end(hand)
    assert strategy.state()["decay"]["K"] == bound
    strategy.on_match_start(FOUR)
    assert strategy.state()["decay"] == {"Q": 1.15, "K": 1.2}


def test_confidence_can_be_tuned():
    table = policy_of("confidence:q=0.95, K=3/5").table
    assert table[Spot.OPEN] == {"J": 0.05, "Q": 0.95, "K": 0.6}
    assert table[Spot.AFTER_CHECK]["Q"] == 1


def test_pot_odds_calls_when_it_wins_more_than_a_quarter():
    assert policy_of("pot-odds", FOUR).table[Spot.FACING_BET] == {"J": 0, "Q": 1, "K": 1, "A": 1}


@pytest.mark.parametrize("alpha", ["0", "0.2", "1/3"])
def test_every_alpha_is_an_equilibrium(alpha):
    table = policy_of(f"hand-nash:alpha={alpha}").table
    assert table[Spot.OPEN]["J"] == pytest.approx(eval(alpha))
    assert solver.exploitability(THREE.deck, table) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("adaptve", "Did you mean 'adaptive'"),
        ("adaptive:rsk=0.1", "Did you mean 'risk'"),
        ("adaptive:risk=0.6", "from 0 to 0.5"),
        ("adaptive:risk=nan", "from 0 to 0.5"),
        ("adaptive:risk", "key=value"),
        ("adaptive:prior=missing.json", "missing.json"),
        ("confidence:A=1", "no option 'A'"),
        ("confidence:Q=0.1,q=0.2", "twice"),
        ("hand-nash:alpha=0.4", "from 0 to 1/3"),
        ("random:x=1", "no option 'x'"),
        ("missing.py", "missing.py"),
        ("bot.txt", "must end in"),
        ("human", "only as"),
    ],
)
def test_a_wrong_name_or_option_is_explained(name, words):
    with pytest.raises(InputError, match=words):
        make_strategy(name)


@pytest.mark.parametrize(
    ("text", "spec"),
    [
        (r"C:\bots\a.json", StrategyName(r"C:\bots\a.json", {})),
        (r"C:\bots\a.py:x=1", StrategyName(r"C:\bots\a.py", {"x": "1"})),
        (r"adaptive:prior=C:\a.json", StrategyName("adaptive", {"prior": r"C:\a.json"})),
    ],
)
def test_windows_paths(text, spec):
    assert StrategyName.parse(text) == spec


def test_a_users_file_takes_options_and_imports_its_siblings():
    write("bots/sibling_of_bluffer.py", "TOP = 1.0")
    write(
        "bots/bluffer.py",
        """
        from dataclasses import dataclass
        from kuhnbot import Strategy
        from sibling_of_bluffer import TOP
        @dataclass
        class Bluffer(Strategy):
            bluff: float = 0.3
            def confidence(self, turn):
                return TOP if turn.card == turn.deck.highest else self.bluff
        """,
    )
    assert policy_of("bots/bluffer.py:bluff=0.2").table[Spot.OPEN] == {"J": 0.2, "Q": 0.2, "K": 1}
    with pytest.raises(InputError, match="Did you mean 'bluff'"):
        make_strategy("bots/bluffer.py:bluf=0.2")


def test_a_numpy_truth_value_is_a_probability():
    write_strategy("bot.py", "import numpy; return numpy.bool_(turn.card == 'K')")
    assert policy_of("bot.py").table == field_policy("top-card", THREE).table


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("x = 1", "must define one subclass"),
        ("def broken(:", "SyntaxError"),
        ("\nimport nowhere", "line 2: ModuleNotFoundError"),
        ("import kuhnbot\nclass A(kuhnbot.Strategy): ...", "has no confidence"),
        ("class PokerAgent: ...", "course PokerAgent"),
    ],
)
def test_a_file_that_holds_no_strategy_is_explained(source, words):
    with pytest.raises(InputError, match=rf"bot\.py.*{words}"):
        make_strategy(str(write("bot.py", source)))
