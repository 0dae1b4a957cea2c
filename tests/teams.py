"""Course teams for the tests: an `agent.py` that reads its card through a `model.py`."""

from kuhnbot import Policy, make_strategy
from kuhnbot.policy import tabulate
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


_POOR_READER = """
import random, time, zlib
from kuhnbot import model as shipped

def load_model():
    return shipped.CardReader("shipped", second_opinion=False)

def identify(image, model):
    time.sleep({seconds})
    luck = random.Random(zlib.crc32(image.tobytes()) + {salt})
    return luck.choice("JQK") if luck.random() < {guesses} else shipped.identify(image, model)
"""


def poor_reader(guesses, seconds=0, salt=0):
    """For this share of all images it answers any rank, and always the same one."""
    return _POOR_READER.format(guesses=guesses, seconds=seconds, salt=salt)


def with_guesses(policy, guesses):
    """The policy that an opponent meets. A guess lasts for the hand, so the plans are mixed."""

    def confidence(spot, rank):
        weights = {read: guesses / 3 + (1 - guesses) * (read == rank) for read in "JQK"}
        if len(spot.history) == 2:
            weights = {read: w * (1 - policy.table["open"][read]) for read, w in weights.items()}
        total = sum(weights.values())
        return sum(w * policy.table[spot][read] for read, w in weights.items()) / (total or 1)

    return Policy(policy.deck, tabulate(policy.deck, confidence))


def reader_that_answers(ranks):
    """`ranks` are its answers for J, Q and K."""
    return _READER.format(ranks)


def write_team(folder, policy=TEXTBOOK, model=NEEDS_TENSORFLOW, pause=0):
    write(f"{folder}/model.py", model)
    policy.save(f"{folder}/policy.json")
    return write(f"{folder}/agent.py", f"PAUSE = {pause}\n{AGENT}")
