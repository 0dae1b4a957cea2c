import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from textwrap import dedent, indent
from uuid import uuid4

import numpy as np
import pytest

from kuhnbot.data_sets.drawing import draw_card
from kuhnbot.game import Deck, Rules
from kuhnbot.policy import Policy
from kuhnbot.strategies.names import built_in_factory
from kuhnbot.strategies.syntax import StrategyName

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
KUHNBOT = [sys.executable, "-m", "kuhnbot"]
TOKEN = "7c9e6679-7425-40de-944b-e07fc1f90ae7"
GAME_ID = "16fd2706-8baf-433b-82eb-8c7fada847da"
THREE, FOUR = Rules(Deck.of(3)), Rules(Deck.of(4))
FIELD = ("random", "always-bet", "always-call", "top-card", "frozen-confidence", "textbook")


def with_tensorflow(*values):
    return pytest.param(*values, marks=pytest.mark.tensorflow)


def field_path(name, rules):
    return DATA / "opponents" / f"{name}-{len(rules.deck)}.json"


def field_policy(name, rules):
    return Policy.load(field_path(name, rules))


def strategy_factory(name, rules):
    return built_in_factory(StrategyName.parse(name), rules)


def card(rank, noise=0.15):
    return draw_card(rank, noise, 15, np.random.default_rng(0))


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(dedent(text), encoding="utf-8")
    return path


def write_strategy(name, body):
    header = "import time\nfrom kuhnbot import Strategy\nclass Bot(Strategy):\n"
    return write(name, f"{header}    def confidence(self, turn):\n        {body}\n")


def write_agent(name, body):
    """A course agent that bets and calls, unless `body` overrides that."""
    header = "import os, random, sys, time\nclass PokerAgent:\n"
    usual = "    def make_action(self, state, round): return min(round.get_available_actions())\n"
    return write(name, header + usual + indent(dedent(body), "    "))


def log_entries(kind=None):
    lines = [line for log in sorted(Path("logs").glob("*.jsonl")) for line in log.open()]
    return [entry for entry in map(json.loads, lines) if kind in (None, entry.get("type"))]


# Windows raises Ctrl-C on a new thread. This does the same, and needs no console.
_WITH_CTRL_C_BY_FILE = """
import os, runpy, signal, threading, time
def watch():
    while not os.path.exists(f"ctrl-c-{os.environ['TEST_PROCESS']}"): time.sleep(0.05)
    signal.raise_signal(signal.SIGINT)
threading.Thread(target=watch, daemon=True).start()
runpy.run_module("kuhnbot", run_name="__main__")
"""


# A job in the background ignores SIGINT, one under nohup ignores SIGHUP, and children inherit that.
_OFTEN_IGNORED = [getattr(signal, name) for name in ("SIGINT", "SIGHUP") if hasattr(signal, name)]
started_processes = []


def start(*arguments, env=os.environ, **options):
    """kuhnbot in a process of its own, which hears signals even if the tests ignore them."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", _WITH_CTRL_C_BY_FILE] if sys.platform == "win32" else KUHNBOT
    env = {**env, "TEST_PROCESS": uuid4().hex}
    handlers = {each: signal.signal(each, signal.default_int_handler) for each in _OFTEN_IGNORED}
    try:
        process = subprocess.Popen([*command, *map(str, arguments)], env=env, **pipes | options)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    started_processes.append(process)
    process.ctrl_c = Path(f"ctrl-c-{env['TEST_PROCESS']}")
    return process


def interrupt(process):
    process.ctrl_c.touch() if sys.platform == "win32" else process.send_signal(signal.SIGINT)


def modules_after(code):
    """The packages that a new interpreter has imported after running `code`."""
    script = f"{code}\nimport sys; print('\\nMODULES', *sys.modules)"
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    return {name.partition(".")[0] for name in ran.stdout.partition("MODULES")[2].split()}
