"""kuhnbot tells an agent's reading from its betting, at `model.identify`."""

import json
import sys
from pathlib import Path

import pytest

from tests.helpers import log_entries, write, write_agent
from tests.teams import NEEDS_TENSORFLOW, reader_that_answers, write_team

AGAINST_ALWAYS_CALL = 0.704
HEAVY = "import tensorflow_2_4"
BETS_ONLY_ITS_KING = """
def make_action(self, state, round):
    return sorted(round.get_available_actions())[self.read(round) != "K"]
"""


@pytest.mark.slow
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


@pytest.mark.slow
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


def write_king_player(answer, is_king, loads=True):
    """A team that plays only its K. Its identify returns `answer`, an expression in `rank`."""
    model = reader_that_answers("JQK").replace("def identify", "def read") if loads else HEAVY
    write(
        "team/model.py",
        f"{model}\ndef identify(image, model): rank = read(image, model); return {answer}",
    )
    body = f"""
        import model
        def on_image(self, image): self.card = self.model.identify(image, self.model.load_model())
        def make_action(self, state, round):
            card = self.card
            return sorted(round.get_available_actions())[not ({is_king})]
    """
    return write_agent("team/agent.py", body)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "is_king", "loads"),
    [
        ("[rank]", "card == ['K']", False),
        ("(rank, 0.9)", "card[0] == 'K' and card[1] > 0.5", False),
        ("rank.lower()", "card == 'k'", False),
        ("'AJKQ'.index(rank)", "card == 2", False),
        ("{'Q': 0, 'K': 1}.get(rank, 7)", "card == 1", True),
        ("{'rank': rank}", "card['rank'] == 'K'", True),
    ],
)
def test_the_stand_in_answers_in_the_form_of_the_teams_identify(kuhnbot, answer, is_king, loads):
    team = write_king_player(answer, is_king, loads)
    (pair,) = kuhnbot("arena --betting-only --matches 100 --json", team, "random").json
    assert pair["win_rate"] == pytest.approx(0.554, abs=0.01)
    assert not any(pair["a_faults"].values())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "is_king"),
    [("rank.argmax()", "card == 1"), ("{'rank': rank}", "card == {'rank': 'K'}")],
)
def test_an_agent_whose_answers_cannot_be_learned_gets_no_verdict(kuhnbot, answer, is_king):
    ran = kuhnbot(
        "arena --betting-only --json", write_king_player(answer, is_king, False), "random"
    )
    assert ran.fails_with("cannot tell it its card", "without --betting-only")
    assert (json.loads(ran.out)["verdict"], json.loads(ran.out)["win_rate"]) == ("no verdict", None)


@pytest.mark.slow
@pytest.mark.parametrize("is_king", ["True", "print(card) or True", "card in ('J', 'Q', 'K')"])
def test_an_agent_that_plays_all_cards_alike_is_ranked(kuhnbot, is_king):
    team = write_king_player("rank", is_king, loads=False)
    (pair,) = kuhnbot("arena --betting-only --matches 100 --json", team, "random").json
    assert pair["win_rate"] == pytest.approx(0.807, abs=0.02)


def test_the_reader_of_an_agent_that_knows_ranks_as_text_is_not_loaded(kuhnbot):
    team = write_king_player("rank", "card in ('J', 'Q', 'K')")
    loaded = Path("loaded.txt").resolve()
    write("team/model.py", f"open({str(loaded)!r}, 'w').close()\n{reader_that_answers('JQK')}")
    assert kuhnbot("arena --betting-only --matches 2", team, "random").code == 0
    assert not loaded.exists()
    assert kuhnbot("arena --matches 2", team, "random").code == 0
    assert loaded.exists()


@pytest.mark.slow
@pytest.mark.parametrize("also", ["pass", "import model; model.identify(image, None)"])
def test_an_agent_with_a_reader_elsewhere_gets_no_verdict(kuhnbot, also):
    write("model.py", NEEDS_TENSORFLOW)
    own_reader = f"def on_image(self, image): self.ink = image.histogram()[0]; {also}"
    write_agent(
        "agent.py", f"{own_reader}{BETS_ONLY_ITS_KING}def read(self, round): return self.ink"
    )
    ran = kuhnbot("arena agent.py random top-card --betting-only --out grades.csv")
    assert ran.fails_with("Run it without --betting-only")
    assert Path("grades.csv").read_text().splitlines()[-1].startswith("agent.py,,,")
    assert kuhnbot("analyze agent.py --betting-only").fails_with("gets no verdict")


def test_an_agent_that_reads_and_then_hangs_is_said_to_hang(kuhnbot, monkeypatch):
    monkeypatch.setattr("kuhnbot.players.process_player.SECONDS_UNTIL_STUCK", 1)
    team = write_king_player("rank", "__import__('threading').Event().wait()", loads=False)
    ran = kuhnbot("arena --betting-only", team, "random")
    assert ran.fails_with("hung")
    assert "identify" not in ran.err + ran.out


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


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize("batch", ["['Q']", "('Q',)", "__import__('numpy').array(['Q'])"])
def test_a_reader_may_answer_with_a_batch_of_one_rank(kuhnbot, batch):
    model = f"def load_model(): pass\ndef identify(image, model): return {batch}\n"
    team = write_team("team", model=model)
    write(team, Path(team).read_text().replace("self.model)", "self.model)[0]"))
    cards = [line[6:14].strip() for line in kuhnbot("play --seed 1 --agent", team).out.splitlines()]
    assert cards.count("Q") == len(log_entries("hand")) > 0
    (score,) = kuhnbot("evaluate --count 4 --json --model team/model.py").json
    assert score["confusion"]["Q"]["Q"] == 1


@pytest.mark.parametrize("flags", ["", "--betting-only"])
def test_a_subclass_of_kuhnbots_own_agent_gets_a_place(kuhnbot, flags):
    source = """
        from kuhnbot import agent
        class PokerAgent(agent.PokerAgent):
            def __init__(self, game_type): super().__init__(game_type, "top-card")
    """
    (pair,) = kuhnbot("arena --matches 40 --json", write("agent.py", source), "random", flags).json
    (exact,) = kuhnbot("arena top-card random --json").json
    assert pair["win_rate"] == pytest.approx(exact["win_rate"], abs=0.05)
