"""Each method learns, and a resumed run ends as an unbroken one does."""

import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from kuhnbot import Policy, solver
from kuhnbot.arena.estimation import tables_of
from kuhnbot.learning.methods import RunSettings
from kuhnbot.learning.run import LearningRun
from kuhnbot.learning.sampling import external_scores, outcome_scores
from kuhnbot.solver.hand import chip_scores
from tests.helpers import FOUR, THREE, field_policy, start, with_tensorflow, write
from tests.learning.test_run_folders import released_checkpoint


def trained(method, iterations, folder="run", **settings):
    run = LearningRun(Path(folder), RunSettings(method, **settings), iterations)
    run.train()
    return run


@pytest.mark.parametrize(("iterations", "open_spiel"), [(100, 0.0082260), (1000, 0.00093762)])
def test_cfr_matches_open_spiel(iterations, open_spiel):
    assert trained("cfr", iterations).curve[-1][1] == pytest.approx(open_spiel, rel=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "iterations", "bound"),
    [
        ("cfr", 300, 0.01),
        ("cfr-plus", 500, 1e-5),
        ("external-sampling", 500, 0.02),
        ("outcome-sampling", 500, 0.03),
        ("fictitious-play", 500, 0.03),
        with_tensorflow("deep-cfr", 30, 0.06),
        with_tensorflow("self-play", 80, 0.1),
    ],
)
def test_a_short_run_nears_the_equilibrium(method, iterations, bound):
    trained(method, iterations, cards=4)
    untrained = solver.exploitability(FOUR.deck, field_policy("random", FOUR).table)
    assert (
        solver.exploitability(FOUR.deck, Policy.load("run/policy.json").table) < bound < untrained
    )


@pytest.mark.slow
@pytest.mark.tensorflow
def test_a_short_ppo_run_beats_random():
    trained("ppo", 12, opponent="random")
    assert (
        solver.win_rate(THREE, Policy.load("run/policy.json"), field_policy("random", THREE)) > 0.75
    )


@pytest.mark.parametrize("sampler", [external_scores, outcome_scores])
@pytest.mark.parametrize("seat", [0, 1])
def test_sampled_scores_are_unbiased(sampler, seat):
    rng = np.random.default_rng(0)
    grid = rng.random((4, 4))
    estimate = sampler(FOUR.deck, seat, grid, 300_000, rng)
    assert estimate == pytest.approx(chip_scores(FOUR.deck, seat, grid), abs=0.01)


@pytest.mark.tensorflow
def test_a_reservoir_keeps_old_and_new_rows_alike(keras):
    from kuhnbot.learning.deep_cfr import Reservoir

    reservoir, rng = Reservoir(2000, 1), np.random.default_rng(0)
    for batch in np.arange(30_000.0).reshape(20, -1, 1):
        reservoir.add(batch, rng)
    assert np.histogram(reservoir.rows, 3)[0] == pytest.approx([667] * 3, abs=70)


@pytest.mark.slow
@pytest.mark.parametrize(
    "method", ["outcome-sampling", *map(with_tensorflow, ["deep-cfr", "self-play", "ppo"])]
)
def test_a_resumed_run_ends_where_an_unbroken_one_does(method):
    whole = trained(method, 2, "whole", seed=3)
    trained(method, 1, "broken", seed=3)
    resumed = LearningRun.resume(Path("broken"), 2)
    resumed.train()
    assert resumed.curve == pytest.approx(np.array(whole.curve), abs=1e-6)


def test_an_interrupted_run_goes_on_to_its_planned_end(monkeypatch):
    def interrupt(share, score):
        if share > 0.3:
            raise KeyboardInterrupt

    monkeypatch.setattr("kuhnbot.learning.run._SECONDS_BETWEEN_CHECKPOINTS", -1)
    with pytest.raises(KeyboardInterrupt):
        LearningRun(Path("run"), RunSettings("cfr"), 20).train(interrupt)
    resumed = LearningRun.resume(Path("run"))
    assert (resumed.done, resumed.iterations) == (6, 20)
    resumed.train()
    assert resumed.curve == trained("cfr", 20, "whole").curve


@pytest.mark.slow
def test_learn_keeps_a_folder_and_resumes_it(kuhnbot):
    first = kuhnbot("learn cfr --iterations 50 --cards 4 --out mine.json --json").json[-1]
    kept = {path.name for path in Path(first["run_dir"]).iterdir()}
    assert kept == {"settings.json", "curve.csv", "curve.png", "checkpoint.npz", "policy.json"}
    analyzed = kuhnbot("analyze mine.json --cards 4 --json").json[0]
    assert analyzed["exploitability"] == pytest.approx(first["exploitability"])
    longer = kuhnbot("learn cfr --resume --iterations 200 --json").json[-1]
    assert (longer["run_dir"], longer["iterations"]) == (first["run_dir"], 200)
    assert longer["exploitability"] < first["exploitability"]
    assert kuhnbot("learn cfr --resume --bank 3").fails_with("bank 5")
    assert kuhnbot("learn cfr --run-dir", Path(first["run_dir"])).fails_with("already holds")
    write(Path(first["run_dir"], "checkpoint.npz"), "junk")
    assert kuhnbot("learn cfr --resume").fails_with("checkpoint.npz is damaged")
    write("mine/settings.json", "my own")
    assert kuhnbot("learn cfr --run-dir mine").fails_with("would replace")
    assert kuhnbot("learn ppo --resume").fails_with("no such run")
    assert kuhnbot("learn cfrplus").fails_with("Did you mean 'cfr-plus'")


@pytest.mark.slow
@pytest.mark.tensorflow
def test_tensorflow_does_not_chatter_on_the_terminal():
    with start("learn", "self-play", "--iterations", "1") as process:
        _, errors = process.communicate()
    assert [line.split()[0] for line in errors.splitlines()] == ["Iterations", "self-play"]


@pytest.mark.tensorflow
@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"network_0_0": lambda weights: weights[1:]}, "wrong shape"),
        ({"network_0_9": None}, "'network_0_9' is missing"),
        ({"network_0_0": lambda weights: weights + np.inf}, "other than numbers"),
    ],
)
def test_a_checkpoint_with_a_wrong_network_is_refused(kuhnbot, change, words):
    released_checkpoint("self-play", **change)
    assert kuhnbot("learn self-play --resume --run-dir run").fails_with("is damaged", words)


OPPONENTS = {
    "strategy": """
        import kuhnbot
        class Bot(kuhnbot.Strategy):
            def confidence(self, turn): return 1.0
    """,
    "agent": """
        class PokerAgent:
            def make_action(self, state, round): return min(round.get_available_actions())
    """,
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", OPPONENTS)
@pytest.mark.tensorflow
def test_ppo_meets_a_bot_in_a_file_resumes_and_leaves_no_process(kuhnbot, monkeypatch, kind):
    started, begin = [], subprocess.Popen.__init__

    def note_and_begin(process, *arguments, **options):
        begin(process, *arguments, **options)
        started.append(process)

    monkeypatch.setattr(subprocess.Popen, "__init__", note_and_begin)
    monkeypatch.setattr("kuhnbot.learning.policy_gradient._DECISIONS_PER_ITERATION", 100)
    monkeypatch.setattr("kuhnbot.learning.policy_gradient.tables_of", partial(tables_of, hands=50))
    bot = write(f"{kind}.py", OPPONENTS[kind])
    assert kuhnbot("learn ppo --iterations 1 --opponent", bot).code == 0
    (resumed,) = kuhnbot("learn ppo --resume --iterations 2 --json").json
    assert (resumed["opponent"], resumed["iterations"]) == (str(bot), 2)
    assert len(started) >= 2
    assert [process for process in started if process.poll() is None] == []
