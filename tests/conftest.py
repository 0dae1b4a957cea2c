import json
import os
from dataclasses import dataclass
from importlib import import_module

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import settings

from kuhnbot.cli.main import main
from kuhnbot.model.reader import CardReader
from kuhnbot.support.extras import load_tensorflow
from tests.helpers import DATA, started_processes

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


def pytest_configure():
    # Each core already runs a test process, and NumPy's own threads would only compete with them.
    # The test processes start after this, and so they inherit the setting.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_addoption(parser):
    parser.addoption("--soak", type=int, default=60, help="matches with random faults")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("KUHNBOT_TOKEN", raising=False)
    monkeypatch.delenv("KUHNBOT_GLOBAL_SERVER", raising=False)


@pytest.fixture(autouse=True)
def no_process_outlives_its_test():
    """A test that fails half way would leave a server or an arena running for ever."""
    # A process that runs already belongs to a fixture that several tests share, so it must stay.
    started_before = len(started_processes)
    yield
    while len(started_processes) > started_before:
        process = started_processes.pop()
        process.kill()
        process.wait()


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]

    def fails_with(self, *words, code=2):
        assert self.code == code, self.err
        assert all(word in self.err for word in words), self.err
        return "Traceback" not in self.err


@pytest.fixture
def kuhnbot():
    """Runs a command in this process. Text is split at spaces, and other values stay whole."""

    def run(*parts):
        words = [w for part in parts for w in (part.split() if isinstance(part, str) else [part])]
        result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
        return Ran(result.exit_code, result.stdout, result.stderr)

    return run


@pytest.fixture(scope="session")
def reader():
    return CardReader("shipped")


@pytest.fixture(scope="session")
def keras():
    """Loads TensorFlow as kuhnbot does, and only in a test process that needs it."""
    load_tensorflow()
    return import_module("keras")


@pytest.fixture(scope="session")
def course_cards():
    """Images from the course servers' own generators, at noise from 0 to 0.7."""
    with np.load(DATA / "course_cards.npz") as file:
        return dict(file)


@pytest.fixture
def held_open(monkeypatch):
    """Makes a file refuse to be replaced, as on Windows while another program has it open."""
    refusals, replace = {}, os.replace

    def refusing(draft, target):
        if refusals.get(name := os.path.basename(target)):
            refusals[name] -= 1
            raise PermissionError(13, "Access is denied")
        replace(draft, target)

    monkeypatch.setattr(os, "replace", refusing)
    monkeypatch.setattr("kuhnbot.support.files._PAUSES", (0, 0, 0))
    return lambda name, tries=-1: refusals.update({name: tries})
