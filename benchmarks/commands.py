"""Time each command as a user runs it, on a small input and on a large one."""

from functools import partial
from pathlib import Path
from shutil import make_archive

import numpy as np
from PIL import Image

from benchmarks.common import KUHNBOT, Options, run, seconds
from kuhnbot.data_sets import generate_data_set, generate_noisy_image
from tests.hand_ins.course import write_hand_in

BLUFFER = """
import random
from model import identify, load_model
class PokerAgent(Usual):
    def on_image(self, image): self.card = identify(image, load_model())
    def make_action(self, state, round):
        is_bold = random.random() < {{"J": {bluff}, "Q": 0.4, "K": 1}}[self.card]
        return sorted(round.get_available_actions())[not is_bold]
"""
MODEL = "def load_model(): pass\ndef identify(image, model): return 'Q'"
MANY_VALUES = ",".join(str(step / 10) for step in range(10))

COMMANDS = [
    ("play", "play --games 300 --noise 0.9"),
    ("play --strategy adaptive", "play --strategy adaptive --bank 50 --cards 4"),
    ("review few-logs", "review many-logs"),
    ("identify few-cards", "identify many-cards"),
    ("identify small-screen.png", "identify large-screen.png"),
    ("evaluate few-cards", "evaluate many-cards"),
    ("evaluate --count 100", "evaluate --count 40000"),
    ("solve", "solve --cards 4 --bank 50"),
    ("analyze pot-odds", "analyze pot-odds --cards 4 --bank 50"),
    (
        "analyze class/1/agent.py --betting-only",
        "analyze class/1/agent.py --betting-only --bank 30",
    ),
    ("learn cfr-plus", "learn cfr --cards 4 --iterations 100000"),
    (
        "arena hand-nash pot-odds",
        f"arena confidence --vary J={MANY_VALUES} --vary Q={MANY_VALUES} --against field",
    ),
    (
        "arena class/1/agent.py class/2/agent.py --betting-only --matches 2",
        "arena class.zip --betting-only --matches 2",
    ),
]


def times(options: Options) -> None:
    _write_inputs()
    for pair in COMMANDS:
        for command in pair:
            taken = seconds(partial(run, [*KUHNBOT, *command.split()]))
            print(f"{taken:6.1f} s  {command}", flush=True)


def _write_inputs() -> None:
    rng = np.random.default_rng(1)
    generate_data_set(4, "few-cards", rng=rng)
    generate_data_set(10_000, "many-cards", rng=rng)
    for name, (width, height) in {"small": (800, 600), "large": (3840, 2160)}.items():
        screen = Image.linear_gradient("L").resize((width, height))
        card = generate_noisy_image("K", 0.3, rng=rng)
        screen.paste(card.resize((height // 6,) * 2, Image.Resampling.NEAREST), (width // 3, 99))
        screen.save(f"{name}-screen.png")

    run([*KUHNBOT, "play", "--games", "100", "--log-dir", "few-logs"])
    log = next(Path("few-logs").iterdir()).read_text()
    Path("many-logs").mkdir()
    for copy in range(100):  # A match in a plain copy would count only once.
        Path(f"many-logs/{copy}.jsonl").write_text(log.replace('"confidence"', f'"{copy}"', 1))

    for team in range(60):
        folder = write_hand_in(f"class/{team}", BLUFFER.format(bluff=team / 100))
        (folder / "model.py").write_text(MODEL)
    make_archive("class", "zip", "class")
