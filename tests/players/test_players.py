"""Opening a player: what a file holds, how it is built, and where it may play."""

import shutil
import subprocess
import sys
import venv
from pathlib import Path

import PIL
import pytest

from kuhnbot import InputError, Policy, Rules
from kuhnbot.arena import Conditions, compare
from kuhnbot.learning.environment import KuhnMatchEnv
from kuhnbot.players.opening import open_player
from kuhnbot.players.player import PlayerSettings
from kuhnbot.policy import tabulate
from tests.helpers import FOUR, THREE, TOKEN, log_entries, write, write_agent, write_strategy
from tests.scripted import CLOSE, MATCH, scripted_server

BETS_AGAINST_RANDOM = pytest.approx(0.8072, abs=0.01)
NEVER_BETS = "class Never(kuhnbot.Strategy):\n    def confidence(self, turn): return 0"


def win_rate(a, b, matches=100):
    (pairing,) = compare([str(a), str(b)], Conditions(THREE), matches)
    assert not pairing.faults[0].counts, pairing.faults[0].first
    return pairing.win_rate.value


def test_two_versions_of_a_bot_share_no_modules(kuhnbot, monkeypatch):
    for version in "01":
        write(f"v{version}/numbers_to_play.py", f"BET = {version}")
        write_strategy(f"v{version}/bot.py", "from numbers_to_play import BET; return BET")
    monkeypatch.syspath_prepend("v1")  # As under 'python -m kuhnbot' in that folder.
    assert win_rate("v0/bot.py", "v1/bot.py") == 0
    played = kuhnbot("play --strategy v0/bot.py --bot v1/bot.py --games 3 --json").json
    assert [(match["result"], match["hands"]) for match in played] == [("DEFEAT", 5)] * 3


@pytest.mark.parametrize("imported", ["kuhnbot.agent", "team"])
def test_a_strategy_file_that_imports_an_agent_plays_its_strategy(imported):
    write_agent("team.py", "pass")
    write("bot.py", f"import kuhnbot\nfrom {imported} import PokerAgent\n{NEVER_BETS}")
    assert win_rate("bot.py", "always-bet") == 0


@pytest.mark.slow
@pytest.mark.parametrize("name", ["agent.py", "mine.py"])
def test_each_kind_loads_in_its_own_folder_under_any_name(name):
    write("data.txt", "ours")
    write("team/data.txt", "theirs")
    agent = write_agent(f"team/{name}", '''assert open("data.txt").read() == "theirs"''')
    assert win_rate(agent, "random") == BETS_AGAINST_RANDOM
    write(agent, f"""import kuhnbot\nassert open("data.txt").read() == "ours"\n{NEVER_BETS}""")
    assert win_rate(agent, "always-bet") == 0


@pytest.mark.parametrize("answer", ["1.0000000000000002", "0.1 * 3 / 0.3 + 1e-7", "True"])
def test_a_probability_that_is_out_of_range_by_rounding_is_accepted(answer):
    assert win_rate(write_strategy("bot.py", f"return {answer}"), "random") == BETS_AGAINST_RANDOM


@pytest.mark.slow
@pytest.mark.parametrize(
    ("parameters", "options", "built"),
    [
        ("game_type", "", ["4"]),
        ("cards: int", "", [4]),
        ("game_type, /, loud=False", ":loud=true", ["4", True]),
        ("style=None, deck_size=3", ":STYLE=bold", ["bold", 4]),
        ("path='m', num_cards='3'", ":path=12", ["12", "4"]),
        ("num_cards=None", "", [4]),
        ("num_cards=3", ":num_cards=3", [3]),
        ("name, game_type", ":name=x", ["x", "4"]),
        ("cards=('J',)", "", [("J",)]),
    ],
)
def test_the_constructor_gets_the_options_and_the_deck_size(parameters, options, built):
    saves = "open('built', 'w').write(repr(list(locals().values())[1:]))"
    write_agent("agent.py", f"def __init__(self, {parameters}): {saves}")
    with open_player(f"agent.py{options}", PlayerSettings(FOUR, in_place=True)):
        assert Path("built").read_text() == repr(built)


def test_no_argument_is_guessed_from_its_place(kuhnbot):
    agent = write_agent("agent.py", "def __init__(self, explore, call=0.4): pass")
    assert kuhnbot("arena random", agent).fails_with("PokerAgent needs 'explore'")


def test_a_bare_deck_size_is_a_number_if_text_will_not_do():
    write_agent("agent.py", "def __init__(self, num_cards): assert len('JQKA'[:num_cards]) == 3")
    assert win_rate("agent.py", "random") == BETS_AGAINST_RANDOM


def test_a_function_may_build_the_agent_and_defaults_are_said_once(kuhnbot):
    write_agent("team.py", "pass")
    write("agent.py", "import team\ndef PokerAgent(style=None): return team.PokerAgent()")
    ran = kuhnbot("arena agent.py random always-bet --matches 4")
    assert ran.err.count("built as PokerAgent(style=None), with the default values") == 1
    assert "built as" not in kuhnbot("arena agent.py:style=1 random --matches 4").err


@pytest.mark.parametrize(
    ("body", "options", "words"),
    [
        ("import tensorflow_1", "", "line 4: ModuleNotFoundError.*\n.*own files.*python=PATH"),
        ("raise ValueError('keras ' * 2000)", "", "python=PATH"),
        ("def __init__(self, a, b): pass", "", "needs 'a'"),
        ("pass", ":styl=1", "no option 'styl'"),
        ("os._exit(7)", "", "ended with code 7"),
        ("sys.exit('bye')", "", "SystemExit: bye"),
        ("pass", ":python=nowhere", "python=nowhere is not"),
    ],
)
def test_a_load_failure_is_a_few_lines_with_a_remedy(body, options, words):
    with pytest.raises(InputError, match=words) as raised:
        open_player(f"{write_agent('team/bot.py', body)}{options}", PlayerSettings(THREE))
    assert len(str(raised.value)) < 600


@pytest.mark.slow
@pytest.mark.parametrize("stale", ["__init__", "state"])
def test_stale_stubs_matter_only_to_an_agent_that_imports_them_itself(stale):
    write("client/__init__.py", "")
    write("client/state.py", "class ClientGameState: ...")
    write("client/controller.py", "import game_pb2")
    write("game_pb2.py", "raise TypeError('Descriptors cannot be created directly')")
    write(f"client/{stale}.py", "import game_pb2")
    write_agent("agent.py", "from client.state import ClientGameState; import client.controller")
    assert win_rate("agent.py", "random") == BETS_AGAINST_RANDOM
    write_agent("agent.py", "import game_pb2")
    with pytest.raises(InputError, match="Descriptors"):
        open_player("agent.py", PlayerSettings(THREE))


def test_an_agent_runs_in_a_second_python_that_has_only_pillow(kuhnbot):
    venv.create("their env", symlinks=sys.platform != "win32")
    packages = next(Path("their env").rglob("site-packages"))
    for folder in Path(PIL.__file__).parent.parent.glob("[Pp][Ii][Ll]*"):
        shutil.copytree(folder, packages / folder.name)
    python = Path("their env", "Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    assert subprocess.run([python, "-I", "-c", "import grpc"], capture_output=True).returncode
    body = """
        def on_image(self, image):
            assert "their env" in sys.prefix and image.size == (32, 32)
            assert not {"kuhnbot", "grpc", "numpy"} & set(sys.modules)
    """
    agent = write_agent("team/agent.py", body)
    (match,) = kuhnbot("play --json --agent", Path(f"{agent}:python=their env")).json
    assert match["exceptions"] == 0
    assert win_rate(f"{agent}:python={python}", "random") == BETS_AGAINST_RANDOM


def test_an_agent_sees_only_rounds_with_moves():
    body = """
        def on_new_round_request(self, state):
            assert len(state.get_rounds()) == state.get_last_round_state().get_round_id() - 1
    """
    assert win_rate(write_agent("agent.py", body), "always-bet", 2) == 0.5


def test_an_agent_can_be_the_practice_bot_and_the_environments_opponent(kuhnbot):
    agent = write_agent("agent.py", "def on_image(self, image): open('seen', 'a').write('x')")
    write_strategy("never.py", "return 0")
    assert kuhnbot("play --strategy never.py --json --bot", agent).json[0]["hands"] == 5
    env = KuhnMatchEnv(str(agent))
    (_, info), is_over = env.reset(seed=0), False
    while not is_over:
        _, reward, is_over, _, info = env.step(info["action_mask"].argmax())
    env.close()
    assert (reward, Path("seen").read_text()) == (-1, "x" * 5)  # The environment uses a copy.


@pytest.mark.parametrize(
    ("method", "game", "state"),
    [
        ("on_new_opponent", "random", [3, 3]),
        ("on_new_opponent", "bot", [1, 3]),
        ("_", "random", [0, 1]),
    ],
)
def test_a_strategy_that_asks_to_hear_of_new_opponents_lasts_the_run(kuhnbot, method, game, state):
    source = f"""
        import kuhnbot
        class Counter(kuhnbot.Strategy):
            opponents = matches = 0
            def {method}(self): self.opponents += 1
            def on_match_start(self, rules): self.matches += 1
            def confidence(self, turn): return 1
            def state(self): return {{"seen": [self.opponents, self.matches]}}
    """
    with scripted_server(*[[*MATCH, CLOSE]] * 3) as server:
        flags = f"play --token {TOKEN} --server {server.address} --games 3 --play {game}"
        assert kuhnbot(flags, "--strategy", write("bot.py", source)).code == 0
    assert log_entries("hand")[-1]["strategy_state"] == {"seen": state}


@pytest.mark.slow
def test_the_server_and_the_client_agree_on_the_hand_limit(kuhnbot):
    Policy(THREE.deck, tabulate(THREE.deck, lambda spot, _: not spot.facing_a_bet)).save("b.json")
    ran = kuhnbot("play --strategy b.json --bot b.json --bank 2 --json")
    assert (ran.json[0]["hands"], ran.json[0]["bank"]) == (Rules(THREE.deck, 2).hand_limit, 2)
    assert "--bank" not in ran.err


def test_verbose_logs_the_wire_and_the_pipe_without_the_token(kuhnbot):
    write_strategy("bot.py", "return 1")
    with scripted_server([*MATCH, CLOSE]) as server:
        flags = f"play --token {TOKEN} --server {server.address} --verbose --json"
        ran, renamed = kuhnbot(flags, "--strategy bot.py"), kuhnbot(flags, "--rename x")
    assert ran.json[0]["result"] == "WIN"
    for words in ("sent: action=CALL", "received: event=CardDeal", "to bot.py", "from bot.py"):
        assert words in ran.err
    assert "token=<hidden> name=x" in renamed.err
    assert TOKEN not in ran.err + renamed.err
