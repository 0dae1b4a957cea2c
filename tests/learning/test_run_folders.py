"""A learning run's folder: one writer, no litter, and a checkpoint that is checked."""

import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest

from kuhnbot import Policy
from kuhnbot.learning.methods import RunSettings
from kuhnbot.learning.run import new_run
from tests.helpers import DATA, start, write

RESUME = "learn outcome-sampling --resume --run-dir run --iterations 5"


def released_checkpoint(method="outcome-sampling", run=(), **arrays):
    """In the folder `run`, with some of it changed. An array that is None is left out."""
    with np.load(DATA / "version-1" / method / "checkpoint.npz") as file:
        saved = dict(file)
    text = run if isinstance(run, str) else json.dumps(json.loads(str(saved["run"])) | dict(run))
    changed = {name: change and change(saved[name]) for name, change in arrays.items()}
    kept = {name: array for name, array in (saved | changed).items() if array is not None}
    Path("run").mkdir(exist_ok=True)
    np.savez("run/checkpoint.npz", **kept | {"run": text})


def test_two_runs_never_share_a_folder(kuhnbot):
    with new_run(RunSettings("cfr"), None, 5) as first:
        assert kuhnbot("learn cfr --run-dir", first.folder).fails_with("Another run is using")
        (second,) = kuhnbot("learn cfr --iterations 5 --json").json
        assert second["run_dir"] != str(first.folder)
        first.train()
        assert kuhnbot("learn cfr --resume --run-dir", first.folder).fails_with("Another run")
    assert kuhnbot("learn cfr --resume --iterations 9 --run-dir", first.folder).code == 0


def test_a_killed_run_leaves_no_lock_and_its_drafts_are_cleared(kuhnbot):
    with start("learn", "cfr", "--run-dir", "run", "--iterations", 10**9) as process:
        try:
            assert process.stderr.readline().startswith("Iterations")
            assert kuhnbot("learn cfr --run-dir run").code == 2
            while not Path("run/policy.json").exists():
                assert process.poll() is None
        finally:
            process.kill()
    write(f"run/.checkpoint.{process.pid}.draft.npz", "half")
    done = json.loads(str(np.load("run/checkpoint.npz")["run"]))["done"]
    assert kuhnbot("learn cfr --resume --run-dir run --iterations", done + 1).code == 0
    assert [name for name in os.listdir("run") if name.startswith(".")] == []


@pytest.mark.parametrize("name", ["curve.csv", "curve.png", "checkpoint.npz"])
def test_a_run_goes_on_while_another_program_has_a_file_open(kuhnbot, held_open, name):
    held_open(name)
    ran = kuhnbot("learn cfr --iterations 20 --json")
    assert Policy.load(ran.json[0]["policy"]).table
    assert ran.err.count("open in another program") == 1


def test_a_policy_that_could_not_be_saved_is_a_failure(kuhnbot, held_open):
    held_open("policy.json")
    assert kuhnbot("learn cfr --iterations 20").fails_with("Error: Cannot write", code=1)
    assert kuhnbot("learn cfr --resume --iterations 20 --out p.json").code == 0


def test_a_refused_run_leaves_no_folder(kuhnbot):
    assert kuhnbot("learn cfr --bank 51").fails_with("up to 50")
    assert kuhnbot("learn ppo --opponent nobody").fails_with("Unknown strategy")
    assert os.listdir() == []


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"run": "[" * 2000 + "]" * 2000}, "nested"),
        ({"run": {"done": "2"}}, "'done' must be a whole number"),
        ({"run": {"iterations": None}}, "'iterations' must be"),
        ({"run": {"curve": [[1, float("nan")]]}}, "curve.0.1 must be"),
        ({"run": {"curve": []}}, "'curve' must be"),
        ({"run": {"rng": {}}}, "rng has no entry"),
        ({"run": {"settings": {"method": "cfr", "cards": 3, "bank": 5, "seed": -1}}}, "seed must"),
        ({"run": {"version": 2}}, "Upgrade"),
        ({"grid": None}, "'grid' is missing"),
        ({"regrets": lambda array: array[0]}, "wrong shape"),
        ({"regrets": lambda array: array.astype(int)}, "wrong shape or type"),
        ({"regrets": lambda array: array.astype(str)}, "other than numbers"),
        ({"regrets": lambda array: array.astype(object)}, "does not unpack"),
        ({"plan_sums": lambda array: array * np.nan}, "other than numbers"),
    ],
)
def test_a_wrong_checkpoint_is_named_and_kept(kuhnbot, change, words):
    released_checkpoint(**change)
    before = Path("run/checkpoint.npz").read_bytes()
    assert kuhnbot(RESUME).fails_with("checkpoint.npz", words)
    assert Path("run/checkpoint.npz").read_bytes() == before


def test_a_checkpoint_that_unpacks_to_too_much_is_refused(kuhnbot):
    released_checkpoint()
    with zipfile.ZipFile("run/checkpoint.npz", "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("more.npy", bytes(33 * 2**20))
    assert kuhnbot(RESUME).fails_with("too large", "32 MiB")
