"""The arrays that a neural learner stores, so that a checkpoint is checked without TensorFlow."""

from kuhnbot.game import SEATS, Spot
from kuhnbot.learning.encoding import ACTIONS, observation
from kuhnbot.learning.methods import PPO, RunSettings
from kuhnbot.solver.sequences import SEQUENCES

HIDDEN_UNITS = 64
RESERVOIR_ROWS = 200_000


def neural_shapes(settings: RunSettings) -> dict[str, tuple[int, ...]]:
    """Nothing for a tabular method."""
    method, rules = settings.method, settings.rules
    if method not in ("deep-cfr", "self-play", PPO):
        return {}
    inputs = len(observation(rules, "J", Spot.OPEN, rules.bank if method == PPO else None))
    outputs, hidden = 2 if method == "deep-cfr" else len(ACTIONS) + 1, HIDDEN_UNITS
    layers = (inputs, hidden), (hidden, hidden), (hidden, outputs)
    weights = [shape for layer in layers for shape in (layer, layer[1:])]
    # Adam adds its step count, its learning rate, and two averages for each weight.
    variables = [*weights, (), (), *(shape for shape in weights for _ in range(2))]
    shapes: dict[str, tuple[int, ...]] = {
        f"network_{network}_{index}": shape
        for network in range(1 if method == PPO else len(SEATS))
        for index, shape in enumerate(variables)
    }
    if method != PPO:
        shapes["plan_sums"] = len(SEATS), len(rules.deck), SEQUENCES
    if method == "deep-cfr":
        for seat in SEATS:
            shapes |= {f"memory_{seat}": (RESERVOIR_ROWS, 2 + SEQUENCES), f"added_{seat}": ()}
    return shapes
