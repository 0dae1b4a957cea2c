"""Files that released versions wrote still open whole. Never regenerate them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from kuhnbot import data_sets, model
from tests.helpers import DATA, with_tensorflow
from tests.served import hosting


@pytest.fixture(autouse=True, params=sorted(DATA.glob("version-*")), ids=lambda path: path.name)
def recorded(request, empty_folder):
    """Puts that version's files in the working folder, and gives the figures that it reported."""
    shutil.copytree(request.param, ".", dirs_exist_ok=True)
    return json.loads(Path("recorded.json").read_text())


def test_a_log(kuhnbot, recorded):
    ran = kuhnbot("review log.jsonl --json")
    assert ran.err == ""
    assert {key: ran.json[0][key] for key in recorded["log"]} == recorded["log"]


def test_a_policy_file(kuhnbot, recorded):
    (pair,) = kuhnbot("arena policy.json random --cards 4 --json").json
    assert pair["win_rate"] == pytest.approx(recorded["policy_win_rate"])


@pytest.mark.slow
@pytest.mark.parametrize("load", [model.CardReader, with_tensorflow(model.load_model)])
def test_a_trained_model_and_a_data_set(recorded, load):
    features, labels, _, _ = data_sets.load_data_set("cards")
    certainties = np.asarray(load("reader")(features))[labels == 1]
    assert sorted(certainties) == pytest.approx(recorded["certainties"], abs=1e-3)


def test_a_data_set_is_still_known_as_generated():
    assert list(Path("cards").iterdir())
    data_sets.generate_data_set(0, "cards")
    assert not list(Path("cards").iterdir())


def test_a_tokens_file(recorded):
    with hosting(0, tokens="players.json") as server:
        assert {team.token: team.name for team in server.accounts.teams} == recorded["players"]


@pytest.mark.parametrize("method", ["outcome-sampling", with_tensorflow("self-play")])
def test_a_checkpoint(kuhnbot, recorded, method):
    resumed = kuhnbot(f"learn {method} --resume --run-dir {method} --iterations 5 --json").json[-1]
    assert resumed["exploitability"] == pytest.approx(recorded[method], abs=1e-6)
