"""kuhnbot tells an agent's reading from its betting, at `model.identify`."""

import sys
from pathlib import Path

import pytest

from tests.helpers import log_entries, write, write_agent
from tests.teams import NEEDS_TENSORFLOW, reader_that_answers, write_team

AGAINST_ALWAYS_CALL = 0.704
BETS_ONLY_ITS_KING = """
def make_action(self, state, round):
    return sorted(round.get_available_actions())[self.read(round) != "K"]
"""


@pytest.mark.parametrize("python", ["", f":python={sys.executable}"])
def test_a_team_with_no_weights_is_judged_by_its_betting_and_does_not_sleep(kuhnbot, python):
    team = Path(f"{write_team('team', pause=3600)}{python}")
    assert kuhnbot("arena", team, "always-call").fails_with("tensorflow_2_4", "--betting-only")
    (pair,) = kuhnbot(
        "arena", team, "always-call --betting-only --matches 400 --seed 1 --json"
    ).json
    assert pair["low"] < AGAINST_ALWAYS_CALL < pair["high"] < pair["low"] + 0.05
    assert pair["betting_only"]
    assert not any(pair["a_faults"].values())


@pytest.mark.parametrize(
    "read",
    [
        "import model; return model.identify(round.get_card_image(), model.load_model().eval())",
        "from model import identify as f, train_model; return f(image=None, model=None)",
        "import model; return model.LABELS[model.LABELS.index(model.identify(0, 0))]",
        "from source.model import identify; return identify(round.get_card_image(), None)",
    ],
)
def test_the_stand_in_serves_each_way_of_calling_identify(kuhnbot, read):
    write("team/model.py", NEEDS_TENSORFLOW)
    write("team/source/model.py", NEEDS_TENSORFLOW)
    body = f"{BETS_ONLY_ITS_KING}def read(self, round): assert round.get_card() == '?'; {read}"
    agent = write_agent("team/agent.py", body)
    (pair,) = kuhnbot("arena --betting-only --matches 100 --json", agent, "random").json
    assert pair["win_rate"] == pytest.approx(0.554, abs=0.01)
    assert pair["betting_only"]


def test_calling_more_of_the_model_than_identify_is_a_fault_that_names_the_cause(kuhnbot):
    write("model.py", NEEDS_TENSORFLOW)
    write_agent("agent.py", "def __init__(self): import model; model.train_model()")
    assert kuhnbot("analyze agent.py --betting-only").fails_with("calls model.train_model")


def test_an_agent_with_a_reader_elsewhere_is_not_passed_off_as_betting_alone(kuhnbot):
    own_reader = "def on_image(self, image): open('seen', 'a').write(f'{hash(image.tobytes())} ')"
    write_agent("agent.py", own_reader)
    ran = kuhnbot("arena agent.py random --betting-only --matches 4 --json")
    assert not ran.json[0]["betting_only"]
    assert "does not read its card through model.identify" in ran.err
    assert len(set(Path("seen").read_text().split())) > 6
    assert (
        "This is betting alone"
        not in kuhnbot("arena agent.py random --betting-only --matches 4").out
    )
    (figures,) = kuhnbot("analyze agent.py --betting-only --hands 100 --json").json
    assert (figures["betting_only"], "not betting alone" in figures["basis"]) == (False, True)


def test_betting_only_takes_no_noise(kuhnbot):
    assert kuhnbot("arena random top-card --betting-only --noise 0.5").fails_with("--noise")


def test_play_shows_and_logs_what_identify_answered_and_review_scores_it(kuhnbot):
    team = write_team("team", model=reader_that_answers("JKQ"))
    ran = kuhnbot("play --seed 1 --games 2 --bot always-call --agent", team)
    assert "unread" not in ran.out
    shown = [
        (hand["card"], hand["reading"]["rank"]) for hand in log_entries("hand") if hand["card"]
    ]
    assert set(shown) == {("J", "J"), ("Q", "K"), ("K", "Q")}
    (review,) = kuhnbot("review --json").json
    assert review["reader_accuracy"] == pytest.approx(shown.count(("J", "J")) / len(shown))


def test_analyze_reports_swapped_labels_first_and_judges_betting_by_the_card_read(kuhnbot):
    team = write_team("team", model=reader_that_answers("JKQ"))
    (figures,) = kuhnbot("analyze --hands 1000 --seed 1 --json", team).json
    assert figures["reader_accuracy"] == pytest.approx(1 / 3, abs=0.05)
    assert {(m["card"], m["read_as"], m["count"] / m["of"]) for m in figures["misreads"]} == {
        ("Q", "K", 1),
        ("K", "Q", 1),
    }
    assert figures["table"]["facing_bet"]["K"] == 1
    assert figures["worst_case_win_rate_low"] < 0.4607 < figures["worst_case_win_rate_high"]
    assert figures["misread_cost_low"] > 0.1
    assert not any("folds K" in tip["text"] for tip in figures["leaks"])
    shown = kuhnbot("analyze --hands 100 --seed 1", team).out
    assert shown.index("reads Q as K") < shown.index("Worst-case")


def test_a_reader_that_was_stood_in_for_gets_no_accuracy(kuhnbot):
    (figures,) = kuhnbot("analyze --betting-only --hands 100 --json", write_team("team")).json
    assert (figures["reader_accuracy"], figures["betting_only"]) == (None, True)


@pytest.mark.parametrize("batch", ["['Q']", "('Q',)", "__import__('numpy').array(['Q'])"])
def test_a_reader_may_answer_with_a_batch_of_one_rank(kuhnbot, batch):
    model = f"def load_model(): pass\ndef identify(image, model): return {batch}\n"
    team = write_team("team", model=model)
    write(team, Path(team).read_text().replace("self.model)", "self.model)[0]"))
    cards = [line[6:14].strip() for line in kuhnbot("play --seed 1 --agent", team).out.splitlines()]
    assert cards.count("Q") == len(log_entries("hand")) > 0
    (score,) = kuhnbot("evaluate --count 4 --json --model team/model.py").json
    assert score["confusion"]["Q"]["Q"] == 1
