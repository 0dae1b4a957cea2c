"""A bot's file behaves as it does when Python runs it, or the message names the real cause."""

import os
import pickle
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.helpers import start, write, write_agent, write_strategy

SAVES_SLOWLY = "file = open('learned', 'w'); time.sleep({}); file.write('all'); file.close()"
NOTEBOOK = {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
PICKLED = """
    import pickle, kuhnbot
    class Table:
        bet = 1.0
    class Trained(kuhnbot.Strategy):
        def __init__(self): self.table = pickle.load(open("table.pkl", "rb"))
        def confidence(self, turn): return self.table.bet
    if __name__ == "__main__":
        with open("table.pkl", "wb") as file: pickle.dump(Table(), file)
"""


def write_saver(kind, seconds):
    save = SAVES_SLOWLY.format(seconds)
    if kind == "agent":
        return write_agent("bot.py", f"def on_game_end(self, state, result): {save}")
    bot = write_strategy("bot.py", "return 1")
    return write(bot, f"{bot.read_text()}import atexit\n@atexit.register\ndef save(): {save}")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["agent", "strategy"])
@pytest.mark.parametrize("command", ["play --strategy", "arena random --matches 2 --in-place"])
def test_a_bot_gets_time_to_save_its_work(kuhnbot, kind, command):
    ran = kuhnbot(command, write_saver(kind, 1.7))
    assert (ran.code, Path("learned").read_text()) == (0, "all")
    assert "killed" not in ran.err


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["agent", "strategy"])
def test_killing_a_bot_that_does_not_end_is_reported(kuhnbot, monkeypatch, kind):
    monkeypatch.setattr("kuhnbot.players.process_player.SECONDS_UNTIL_STUCK", 2)
    ran = kuhnbot("play --move-limit 1 --strategy", write_saver(kind, 600))
    assert ran.code == 0
    assert "bot.py had not ended after 2 s, and was killed" in ran.err


@pytest.mark.parametrize("name", ["bot.py", "random.py"])
def test_a_strategy_may_use_a_pool_of_processes(kuhnbot, name):
    source = """
        import multiprocessing, kuhnbot
        def worth(number): return number / 4
        class Pooled(kuhnbot.Strategy):
            def __init__(self):
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    self.bet = sum(pool.map(worth, [1, 3]))
            def confidence(self, turn): return self.bet
    """
    (match,) = kuhnbot("play --json --strategy", write(f"bots/{name}", source)).json
    assert match["exceptions"] == match["late_moves"] == 0


def test_a_pickle_from_the_script_loads(kuhnbot):
    subprocess.run([sys.executable, write("bot.py", PICKLED)], check=True)
    assert kuhnbot("play --json --strategy bot.py").json[0]["exceptions"] == 0
    Path("table.pkl").write_bytes(pickle.GLOBAL + b"__main__\nOther\n" + pickle.STOP)
    assert kuhnbot("play --strategy bot.py").fails_with("Other", "a file of its own")


@pytest.mark.slow
def test_plots_work_in_a_command_that_a_notebook_started():
    draws = "import matplotlib.pyplot as plt; plt.plot([1, 2]); plt.show()"
    write_agent("agent.py", f"def on_game_end(self, state, result): {draws}")
    command = "arena agent.py random --matches 2 --plot p.png"
    process = start(*command.split(), env={**os.environ, **NOTEBOOK})
    assert "Traceback" not in process.communicate(timeout=120)[1]
    assert (process.returncode, Path("p.png").exists()) == (0, True)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("from .settings import BLUFF", "Leave out the dot"),
        ("import tensorflow_1", "install that package there"),
        ("from os import nothing", "cannot import name 'nothing'"),
        (
            "raise OSError('libx.so: cannot open shared object file: No such file')",
            "native library",
        ),
        ("raise ImportError('advice ' * 200 + 'The cause is here')", "advice ... advice"),
    ],
)
def test_a_load_failure_in_a_named_python_gives_its_real_cause(kuhnbot, source, cause):
    name = Path(f"{write('package/bot.py', source)}:python={sys.executable}")
    ran = kuhnbot("play --strategy", name)
    assert ran.fails_with(cause)
    assert "python=PATH" not in ran.err
    assert "weights" not in ran.err
    assert 'bot.py", line 1, in <module>' in kuhnbot("play --verbose --strategy", name).err


def test_an_inherited_python_path_is_named_if_it_is_the_cause(kuhnbot, monkeypatch):
    folder = write("other/tables.py", "raise ImportError('made for another Python')").parent
    monkeypatch.setenv("PYTHONPATH", str(folder.resolve()))
    name = Path(f"{write_agent('agent.py', 'import tables')}:python={sys.executable}")
    assert kuhnbot("play --agent", name).fails_with("Unset PYTHONPATH")


def test_a_conda_environment_is_activated(kuhnbot):
    venv.create("their env", symlinks=sys.platform != "win32")
    write("their env/conda-meta/state", '{"env_vars": {"FROM_STATE": "1"}}')
    scripts = Path("their env/etc/conda/activate.d")
    write(scripts / "cuda.sh", 'echo hello; export LIBRARIES="$CONDA_PREFIX"')
    write(scripts / "cuda.bat", "echo hello\nset LIBRARIES=%CONDA_PREFIX%")
    write(
        "bot.py", "import os; raise ValueError(os.environ['FROM_STATE'] + os.environ['LIBRARIES'])"
    )
    ran = kuhnbot("play --strategy", Path("bot.py:python=their env"))
    assert ran.fails_with(f"ValueError: 1{Path('their env').absolute()}")


@pytest.mark.parametrize(
    "constructor", ["(self, game_type, rl_agent): pass", "(self, rl_agent): rl_agent.load()"]
)
def test_a_constructor_that_needs_an_object_is_pointed_to_a_wrapper(kuhnbot, constructor):
    ran = kuhnbot("play --agent", write_agent("agent.py", f"def __init__{constructor}"))
    assert ran.fails_with("rl_agent", "wrapper function")
    assert "rl_agent=VALUE" not in ran.err
