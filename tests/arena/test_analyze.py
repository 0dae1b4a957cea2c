from itertools import count
from pathlib import Path

import numpy as np
import pytest

from kuhnbot import Policy, make_strategy, solver
from kuhnbot.arena.analysis import analyze
from kuhnbot.arena.estimation import Tables
from kuhnbot.arena.sample import FOLDS, Sample
from kuhnbot.game import SPOTS
from kuhnbot.policy import tabulate
from kuhnbot.solver.leaks import target_policy
from kuhnbot.solver.match import grids_of, policy_of
from tests.helpers import THREE, field_policy, write, write_agent, write_strategy
from tests.teams import write_team

LAST_CHIP_RULE = Policy(
    THREE.deck,
    tabulate(THREE.deck, lambda spot, rank: 1 if rank == "K" else 0.3),
    {1: field_policy("always-bet", THREE).table},
)
WORST_CASE = solver.worst_case_win_rate(THREE, LAST_CHIP_RULE)


@pytest.mark.slow
def test_a_strategy_file_is_asked_for_its_tables_and_they_can_be_saved(kuhnbot):
    write_strategy("bot.py", "return 1 if turn.card == 'K' or turn.bank == 1 else 0.3")
    (figures,) = kuhnbot("analyze bot.py --out tables.json --json").json
    assert not figures["estimate"]
    assert figures["worst_case_win_rate"] == pytest.approx(WORST_CASE)
    assert np.allclose(*(grids_of(p, THREE) for p in (Policy.load("tables.json"), LAST_CHIP_RULE)))


@pytest.mark.slow
def test_a_strategy_file_that_draws_its_own_moves_is_estimated(kuhnbot):
    draws = "import random; return turn.card == 'K' or turn.bank == 1 or random.random() < 0.3"
    (figures,) = kuhnbot("analyze --seed 1 --json", write_strategy("bot.py", draws)).json
    assert figures["estimate"]
    assert figures["worst_case_win_rate_low"] < WORST_CASE < figures["worst_case_win_rate_high"]
    assert figures["worst_case_win_rate"] == pytest.approx(WORST_CASE, abs=0.02)


def test_an_agent_is_watched_and_the_spots_that_it_never_met_are_named(kuhnbot):
    ran = kuhnbot("analyze --json --hands 400 --seed 1", write_agent("agent.py", "pass"))
    assert ran.json[0]["exploitability"] == pytest.approx(1 / 3)
    assert "'Check, bet: call' never came up with K" in ran.json[0]["basis"]
    assert "more --hands" in ran.err


@pytest.mark.slow
def test_watching_stops_by_the_clock(kuhnbot):
    write_agent("agent.py", "def on_image(self, image): time.sleep(0.01)")
    assert kuhnbot("analyze agent.py --hands 1000000 --seconds 3 --json").json[0]["estimate"]


@pytest.mark.slow
def test_a_bot_that_faults_gets_no_tips(kuhnbot):
    (figures,) = kuhnbot("analyze --json", write_strategy("bot.py", "1 / 0")).json
    assert (figures["leaks"], "faults first" in figures["basis"]) == ([], True)


def take_tips(grids, tips):
    for tip in tips:
        banks = [bank - 1 for bank in tip["banks"] or THREE.banks]
        grids[banks, SPOTS.index(tip["spot"]), "JQK".index(tip["rank"])] = tip["better"]
        reached = solver.worst_case_win_rate(THREE, policy_of(grids, THREE))
        assert tip["reaches"] == pytest.approx(reached)


@pytest.mark.parametrize("seed", range(3))
def test_tips_reach_what_they_promise_and_all_lead_to_the_target(kuhnbot, seed):
    grids = np.array([np.random.default_rng(seed).random((4, 3))] * len(THREE.banks))
    for _ in range(2):
        policy_of(grids, THREE).save("bot.json")
        (figures,) = kuhnbot("analyze bot.json --target target.json --json").json
        target, before = grids_of(Policy.load("target.json"), THREE), grids.copy()
        take_tips(grids, figures["leaks"])
        assert np.allclose(grids[grids != before], target[grids != before], atol=1e-6)
    assert solver.worst_case_win_rate(THREE, policy_of(grids, THREE)) > 0.48


def test_opening_with_every_queen_is_mentioned_and_the_target_is_shown(kuhnbot):
    write_strategy("bot.py", "return turn.card == 'K' or (turn.card, turn.spot) == ('Q', 'open')")
    shown = " ".join(kuhnbot("analyze bot.py").out.split())
    assert "bets Q in the first seat 100% of the time" in shown
    assert "All tips lead to" in shown


def test_a_policy_that_is_better_than_the_target_gets_no_tips(kuhnbot):
    assert kuhnbot("analyze match-nash --json").json[0]["leaks"] == []


CAREFUL = """
    import random, kuhnbot
    class Careful(kuhnbot.Strategy):
        has_lost = False
        def confidence(self, turn): return turn.card == "K" or (0 if self.has_lost else {})
        def on_hand_end(self, hand): self.has_lost |= hand.chips < 0
"""


@pytest.mark.slow
@pytest.mark.parametrize("answer", ["0.4", "random.random() < 0.4"])
def test_a_strategy_that_changes_with_its_history_gets_no_worst_case(kuhnbot, answer):
    write("bot.py", CAREFUL.format(answer))
    (figures,) = kuhnbot("analyze bot.py --hands 3000 --seed 1 --json").json
    assert (figures["worst_case_win_rate"], figures["depends_on_history"]) == (None, True)
    assert "Worst-case" not in kuhnbot("analyze bot.py --hands 3000 --seed 1").out


def test_adaptive_shows_its_proved_floor(kuhnbot):
    (figures,) = kuhnbot("analyze adaptive:risk=0.1 --json").json
    assert (figures["worst_case_win_rate"], figures["proved_floor"]) == (None, 0.4)


def test_an_agent_that_learns_is_said_to_change_and_keeps_its_files(kuhnbot):
    body = """
        import model
        def __init__(self): self.matches = int(open("matches").read())
        def on_image(self, image): self.card = self.model.identify(image, None)
        def make_action(self, state, round):
            is_bold = self.card == "K" or (self.card == "Q" and self.matches > 40)
            return sorted(round.get_available_actions())[not is_bold]
        def on_game_end(self, state, result): open("matches", "w").write(str(self.matches + 1))
    """
    write_agent(write_team("team"), body)
    write("team/matches", "0")
    shown = kuhnbot("analyze team/agent.py --betting-only --hands 3000 --seed 1").out
    assert "Its play changed while kuhnbot watched" in shown
    assert ("Worst-case" in shown, Path("team/matches").read_text()) == (False, "0")


@pytest.mark.slow
def test_noise_in_an_equilibriums_moves_is_not_taken_for_leaks():
    truth, rng = field_policy("textbook", THREE), np.random.default_rng(0)
    grids, found = grids_of(truth, THREE), []
    for _ in range(12):
        seen = np.full((FOLDS, *grids.shape), 3)
        sample = Sample(np.stack([rng.binomial(seen, grids), seen], axis=1).astype(float), 3000)
        found.append(analyze(THREE, Tables(policy_of(sample.pooled(), THREE), sample)))
    exact = solver.worst_case_win_rate(THREE, truth)
    assert np.mean([one.worst_case.value for one in found]) == pytest.approx(exact, abs=0.006)
    assert sum(one.worst_case.low < exact < one.worst_case.high for one in found) >= 11
    assert sum(one.exploitability.low == 0 for one in found) >= 11
    target = grids_of(target_policy(THREE), THREE)
    for tip in (tip for one in found for tip in one.tips):
        assert np.abs(grids - target)[tip.entries(THREE)].min() > 0.01


def sampled(policy, moves_in_a_fold, rng):
    grids = grids_of(policy, THREE).clip(0, 1)
    seen = rng.poisson(moves_in_a_fold, (FOLDS, *grids.shape))
    sample = Sample(np.stack([rng.binomial(seen, grids), seen], axis=1).astype(float), 0)
    return Tables(policy_of(sample.pooled(), THREE), sample)


@pytest.mark.slow
@pytest.mark.parametrize("moves_in_a_fold", [0.3, 3, 30])
def test_the_interval_holds_for_a_table_that_depends_on_the_bank(moves_in_a_fold):
    truth, rng = make_strategy("match-nash").policy, np.random.default_rng(0)
    found = [analyze(THREE, sampled(truth, moves_in_a_fold, rng), False) for _ in range(15)]
    assert sum(one.worst_case.high == 0.5 for one in found) >= 14
    assert np.mean([one.worst_case.low for one in found]) > 0.5 - 0.2 / moves_in_a_fold**0.5


@pytest.mark.slow
@pytest.mark.parametrize("name", ["textbook", "frozen-confidence"])
def test_a_tip_quotes_the_moves_seen_at_its_banks_and_the_tips_raise_the_worst_case(name):
    tables = sampled(field_policy(name, THREE), 20, np.random.default_rng(0))
    found = analyze(THREE, tables)
    assert any(tip.bank for tip in found.tips)
    for tip in found.tips:
        bets, moves = tables.sample.totals()[tip.entries(THREE)].sum(axis=1)
        assert tip.probability == pytest.approx(bets / moves)
    assert found.tips[-1].reaches > found.worst_case.value + 0.01


@pytest.mark.slow
@pytest.mark.parametrize("name", ["textbook", "match-nash"])
def test_no_tip_lowers_the_worst_case_of_a_table_that_drifts_with_the_bank(name):
    rng = np.random.default_rng(5)
    drift = np.linspace(-1, 1, len(THREE.banks)).reshape(-1, 1, 1) * rng.normal(0, 0.05, (4, 3))
    policy = make_strategy(name).policy if name == "match-nash" else field_policy(name, THREE)
    grids = (grids_of(policy, THREE) + drift).clip(0, 1)
    reached = [solver.worst_case_win_rate(THREE, policy_of(grids, THREE))]
    for tip in analyze(THREE, sampled(policy_of(grids, THREE), 100, rng)).tips:
        grids = tip.mend(THREE, grids)
        reached.append(solver.worst_case_win_rate(THREE, policy_of(grids, THREE)))
    assert np.diff(reached).min() > -0.0005


def test_a_tip_does_not_make_a_habit_of_one_move():
    """With this seed, the bot met one spot only once at one bank, and chose badly there."""
    tables = sampled(make_strategy("hand-nash:alpha=1/6").policy, 0.4, np.random.default_rng(31))
    assert analyze(THREE, tables).tips == []


def test_a_later_tip_describes_the_bot_and_not_an_earlier_tip(kuhnbot):
    (figures,) = kuhnbot("analyze frozen-confidence --json").json
    entries = [(tip["spot"], tip["rank"]) for tip in figures["leaks"]]
    assert len(set(entries)) < len(entries)
    for tip in figures["leaks"]:
        assert tip["probability"] == pytest.approx(figures["table"][tip["spot"]][tip["rank"]])


def test_after_few_hands_it_says_that_it_saw_too_little_and_what_to_run(kuhnbot):
    shown = " ".join(kuhnbot("analyze --hands 120", write_agent("agent.py", "pass")).out.split())
    assert "saw too little" in shown
    assert "Give it more --hands" in shown
    assert "No step toward" not in shown


@pytest.mark.slow
def test_betting_only_watches_until_the_worst_case_is_known_within_a_point(kuhnbot):
    team = write_team("team", field_policy("top-card", THREE))
    (figures,) = kuhnbot("analyze --betting-only --seed 1 --json", team).json
    assert figures["worst_case_win_rate_high"] - figures["worst_case_win_rate_low"] <= 0.02
    assert not figures["saw_too_little"]


RELEASED_MARK = "The tables of a.py. This is an estimate, with 95% intervals, from 1,234 hands."


@pytest.mark.slow
@pytest.mark.parametrize("saved_by", ["analyze", "an older kuhnbot"])
def test_a_saved_estimate_stays_marked_as_one(kuhnbot, saved_by):
    if saved_by == "analyze":
        kuhnbot(
            "analyze --betting-only --hands 200 --bank 2 --seed 1 --out first.json",
            write_team("team"),
        )
    else:
        field_policy("random", THREE).save("first.json", about=RELEASED_MARK)
    Policy.load("first.json").save("saved.json")
    (figures,) = kuhnbot("analyze saved.json --bank 2 --json").json
    assert figures["estimate"]
    for command in ("analyze saved.json", "arena saved.json match-nash"):
        shown = " ".join(kuhnbot(command, "--bank 2").out.split())
        assert f"which is an estimate from {figures['estimated_from']}" in shown
        assert "exact" not in shown
    (pair,) = kuhnbot("arena saved.json match-nash --bank 2 --json").json
    assert pair["verdict"] == "B's table is better"


def test_one_round_of_random_answers_is_not_taken_for_the_tables(kuhnbot, monkeypatch):
    write_strategy("dice.py", "import random; return random.random() < 0.5")
    # The time is over in the second round. One round has 108 questions.
    ticks = count()
    monkeypatch.setattr("kuhnbot.arena.estimation.monotonic", lambda: next(ticks))
    (figures,) = kuhnbot("analyze dice.py --seconds 150 --json").json
    assert figures["estimate"]
