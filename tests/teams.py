"""Course teams for the tests: an `agent.py` that reads its card through a `model.py`."""

from kuhnbot import make_strategy
from tests.helpers import write

TEXTBOOK = make_strategy("hand-nash:alpha=1/6").policy

AGENT = """
import json, random, time
from model import identify, load_model

POLICY = json.load(open("policy.json"))
SPOTS = {"": "open", "CHECK": "after_check", "BET": "facing_bet", "CHECKBET": "facing_check_bet"}

class PokerAgent:
    def __init__(self):
        self.model = load_model()

    def on_image(self, image):
        self.card = identify(image, self.model)

    def make_action(self, state, round):
        time.sleep(PAUSE)
        table = POLICY.get("by_bank", {}).get(str(state.get_player_bank()), POLICY["table"])
        chance = table[SPOTS["".join(round.get_moves_history())]][self.card]
        aggressive, passive = sorted(round.get_available_actions())
        return aggressive if random.random() < chance else passive
"""
NEEDS_TENSORFLOW = """
import tensorflow_2_4
LABELS = ["J", "Q", "K"]
def load_model(): return tensorflow_2_4.load("weights.h5")
def identify(image, model): return LABELS[model.predict(image).argmax()]
def train_model(): pass
"""
_READER = """
from functools import cache
from kuhnbot import model as shipped
load_model = cache(lambda: shipped.CardReader("shipped"))
def identify(image, model): return dict(zip("JQK", {!r})).get(shipped.identify(image, model), "K")
"""


def reader_that_answers(ranks):
    """`ranks` are its answers for J, Q and K."""
    return _READER.format(ranks)


def write_team(folder, policy=TEXTBOOK, model=NEEDS_TENSORFLOW, pause=0):
    write(f"{folder}/model.py", model)
    policy.save(f"{folder}/policy.json")
    return write(f"{folder}/agent.py", f"PAUSE = {pause}\n{AGENT}")
