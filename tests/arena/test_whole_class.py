"""The arena with many entrants states only what it measured, and runs one copy of each."""

import math
import os
import sys
from collections import Counter
from functools import partial
from itertools import combinations, count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from PIL import Image

from kuhnbot import Policy, solver
from kuhnbot.arena import Conditions, compare
from kuhnbot.arena.comparison import Comparison
from kuhnbot.arena.schedule import StoppingRule
from kuhnbot.arena.standings import counted_meetings, places_in
from kuhnbot.cli.display import plots
from kuhnbot.players.child_process import ChildProcess
from kuhnbot.solver.sequences import table_of
from tests.helpers import FIELD, THREE, field_policy, start, write, write_agent, write_strategy
from tests.teams import write_team

GIB = 2**30


def write_class(size):
    rng = np.random.default_rng(0)
    policies = {}
    for number in range(size):
        policy = Policy(THREE.deck, table_of(rng.random((4, 3)), THREE.deck))
        policy.save(name := f"team{number:02}.json")
        policies[name] = policy
    return policies


@pytest.fixture
def stop_after(monkeypatch):
    """Makes the time run out after this many batches."""

    def stop(batches):
        turns = count()
        monkeypatch.setattr(StoppingRule, "should_stop_early", lambda *_: next(turns) >= batches)

    return stop


def test_a_pair_that_was_not_played_has_no_rate_and_its_entrants_no_place(kuhnbot, stop_after):
    write_class(6)
    stop_after(2)
    ran = kuhnbot("arena team*.json --simulate --workers 1 --seed 1 --json")
    played = [pair for pair in ran.json if pair["matches"]]
    unplayed = [pair for pair in ran.json if not pair["matches"]]
    assert (len(played), len(unplayed)) == (2, 13)
    assert {(pair["win_rate"], pair["low"], pair["high"]) for pair in unplayed} == {(None,) * 3}
    assert not any(pair[f"{side}_ranking"] for pair in ran.json for side in "ab")
    assert "13 of 15 pairs were not played" in ran.err
    stop_after(2)
    assert kuhnbot("arena team*.json --simulate --workers 1").out.count("no place yet") == 6
    stop_after(0)
    assert math.isnan(compare(["confidence", "random"], Conditions(THREE))[0].win_rate.value)


@pytest.mark.slow
@pytest.mark.parametrize("against", [(), FIELD])
@pytest.mark.parametrize("batches", [20, 110, 250])
def test_wherever_it_stops_all_have_played_equally_and_the_intervals_hold(
    stop_after, batches, against
):
    policies = write_class(15)
    names, rule = list(policies), StoppingRule(matches=1000)
    stop_after(batches)
    options = {"against": against, "simulate": True, "workers": 1}
    with Comparison(names, Conditions(THREE), rule, 1, **options) as comparison:
        comparison.run()
        pairings = comparison.pairings()
    met = Counter(side for sides, pair in pairings.items() if pair.matches for side in sides)
    assert np.ptp([met[index] for index in comparison.entrants]) <= (1 if against else 2)
    places = places_in(comparison, counted_meetings(comparison, pairings))
    held = []
    for index, _, rating, _ in places:
        ours = policies[names[index]]
        rivals = [field_policy(name, THREE) for name in against]
        rivals = rivals or [policy for policy in policies.values() if policy is not ours]
        truth = np.mean([solver.win_rate(THREE, ours, rival) for rival in rivals])
        held.append(rating.low <= truth <= rating.high)
    assert len(held) == (15 if batches >= len(pairings) else 0)
    assert held.count(False) <= 2


@pytest.mark.slow
def test_a_class_is_named_by_a_pattern_with_options_and_fits_the_screen(kuhnbot):
    for number in range(11):
        write_team(f"teams/{number:02}", pause=number)
    lines = kuhnbot("arena teams/*/agent.py --betting-only --matches 2").out.splitlines()
    assert sum("10 of 10" in line for line in lines) == 11
    assert max(map(len, lines)) <= 80
    for name in "ab":
        write_agent(f"{name}/agent.py", f"def __init__(self, style=0): assert style == 1, {name!r}")
    (pair,) = kuhnbot("arena ?/agent.py:style=1 --matches 2 --json").json
    assert Path(pair["b"]) == Path("b/agent.py:style=1")
    assert kuhnbot("arena nobody/*/agent.py").fails_with("No file matches")


@pytest.mark.slow
def test_a_bot_runs_as_one_copy_so_its_own_files_stay_right(kuhnbot, monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda process: range(2), raising=False)
    body = """
        open("copies", "a").write("x")
        def __init__(self): self.matches = int(open("count").read())
        def on_game_end(self, state, result): open("count", "w").write(str(self.matches + 1))
    """
    write_agent("agent.py", body)
    Path("count").write_text("0")
    pairs = kuhnbot(
        "arena agent.py random confidence --matches 300 --bank 3 --in-place --json"
    ).json
    assert (Path("count").read_text(), Path("copies").read_text()) == ("600", "x")
    assert not any(pairs[0]["a_faults"].values())


def test_it_warns_and_then_stops_before_the_entrants_fill_the_memory(kuhnbot, monkeypatch):
    free = iter([2.5 * GIB, 1.5 * GIB, 0.5 * GIB])
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=next(free)))
    monkeypatch.setattr("kuhnbot.players.child_process.ChildProcess.memory", lambda self: GIB)
    for number in range(5):
        write_agent(f"{number}.py", "open('loaded', 'a').write('x')")
    ran = kuhnbot("arena ?.py --in-place")
    assert ran.fails_with("the rest need 4.0 GiB", "do not fit", "--betting-only", code=1)
    assert Path("loaded").read_text() == "xxx"


@pytest.mark.slow
def test_it_says_early_how_long_a_full_answer_will_take(kuhnbot, monkeypatch):
    monkeypatch.setattr("kuhnbot.cli.display.arena_view.SECONDS_UNTIL_FORECAST", 0)
    write_agent("agent.py", "pass")
    ran = kuhnbot("arena agent.py random --precision 0.0001 --seconds 2")
    forecast = next(line for line in ran.err.splitlines() if "a full answer" in line)
    assert "stops within 2 s" in forecast


def test_entrants_that_tie_exactly_share_a_place(kuhnbot):
    ran = kuhnbot("arena textbook hand-nash:alpha=0 random --against top-card --json")
    assert sorted(row["place"] for row in ran.json[-1]["ranking"]) in ([1, 1, 3], [1, 2, 2])


def test_vary_tries_every_combination(kuhnbot):
    ran = kuhnbot(
        "arena confidence --vary Q=0.3,0.6 --vary J=0,0.1 --matches 2 --json --plot p.png"
    )
    names = [f"confidence:Q={q},J={j}" for q in ("0.3", "0.6") for j in ("0", "0.1")]
    assert [(pair["a"], pair["b"]) for pair in ran.json] == list(combinations(names, 2))
    assert kuhnbot("arena confidence --vary Q=0,1 --vary q=0.5").fails_with("twice")


def test_fixed_strategies_beyond_the_solvers_bank_are_simulated(kuhnbot):
    (pair,) = kuhnbot("arena always-bet top-card --bank 51 --matches 2 --json").json
    assert (pair["exact"], pair["matches"]) == (False, 2)


def test_one_rare_fault_in_a_short_pair_does_not_cost_a_place(kuhnbot):
    write_strategy("bot.py", "time.n = getattr(time, 'n', 0) + 1; return 1 / (time.n != 1)")
    pairs = kuhnbot("arena bot.py --against field --matches 2 --seed 1 --json").json
    assert pairs[0]["verdict"] == "no verdict"
    assert pairs[-1]["best"] == "bot.py"


def test_libraries_that_bots_share_are_not_counted_for_each():
    child = ChildProcess("import numpy, scipy.linalg; serve = lambda a, b: (b.send(1), a.recv())")
    child.receive(60)
    counted, resident = child.memory(), psutil.Process(child._process.pid).memory_info().rss
    child.end(0)
    assert 0 < counted <= resident
    assert counted < 0.8 * resident or sys.platform != "linux"


@pytest.mark.parametrize("refusal", [psutil.AccessDenied(), OSError("Invalid parameter")])
def test_all_memory_counts_if_the_system_does_not_say_what_is_shared(monkeypatch, refusal):
    def refuse(process):
        raise refusal

    monkeypatch.setattr("psutil.Process.memory_info", lambda process: SimpleNamespace(rss=GIB))
    monkeypatch.setattr("psutil.Process.memory_full_info", refuse)
    monkeypatch.setattr("psutil.Process.children", lambda process, recursive: [])
    child = ChildProcess("serve = lambda requests, replies: requests.recv()")
    counted = child.memory()
    child.end(0)
    assert counted == GIB


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sets a POSIX limit")
def test_an_agent_needs_only_three_open_files_and_its_copy_is_still_removed():
    import resource

    for number in range(20):
        write_agent(f"teams/{number}/agent.py", f"number = {number}")
        for file in range(50):
            write(f"teams/{number}/data/cards/{file}.txt", "")
    Path("temporary").mkdir()
    environment = os.environ | {"TMPDIR": os.path.abspath("temporary")}
    limit = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (20, 76))
    command = ["arena", "teams", "--against", "random", "--matches", 2]
    process = start(*command, preexec_fn=limit, env=environment)
    out, err = process.communicate()
    assert (process.returncode, out.count("\n1. ")) == (0, 20), err + out
    assert os.listdir("temporary") == []


@pytest.mark.slow
def test_the_plot_of_a_large_class_stays_small():
    names = [f"team {number}" for number in range(100)]
    plots.win_rate_matrix(Path("p.png"), names, names, np.full((100, 100), 0.4).tolist())
    assert max(Image.open("p.png").size) < 2000


def test_two_bots_that_play_alike_are_said_to(kuhnbot):
    shown = kuhnbot("arena adaptive adaptive:floor=run --against top-card --matches 10").out
    assert "played alike" in shown
    assert "More matches, with" not in shown
