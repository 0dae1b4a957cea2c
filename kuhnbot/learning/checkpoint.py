"""Save and load a run's checkpoint.

It is one NumPy archive, which holds the learner's arrays and, as JSON, everything else.
"""

import json
import warnings
from dataclasses import asdict, dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kuhnbot.learning.learner import Learner, State
from kuhnbot.learning.methods import ITERATIONS, RunSettings
from kuhnbot.solver.match import MAX_BANK
from kuhnbot.support.errors import InputError, quoted
from kuhnbot.support.files import MIB, check_size, read_bytes, replacing
from kuhnbot.support.json_values import JsonValue, parse_json

FORMAT = "kuhnbot-checkpoint"
VERSION = 1

_LARGEST_FILE = 32 * MIB
_LARGEST_NUMBER = 1e100
_MOST_DONE = 10**15
_MOST_SCORES = 10**5


@dataclass
class Checkpoint:
    """All that is needed to resume a run."""

    settings: RunSettings
    iterations: int
    """The run is planned to have this many iterations."""
    done: int
    curve: list[tuple[int, float]]
    """Each point is an iteration and the learner's score after it."""
    rng: Any
    """The state of NumPy's PCG64 random generator."""
    arrays: State

    def save(self, path: Path) -> None:
        run = {
            "format": FORMAT,
            "version": VERSION,
            "settings": asdict(self.settings),
            "iterations": self.iterations,
            "done": self.done,
            "curve": self.curve,
            "rng": self.rng,
        }
        arrays: dict[str, Any] = dict(self.arrays)
        with replacing(path) as draft:
            np.savez(draft, run=json.dumps(run), **arrays)

    @staticmethod
    def load(path: Path) -> "Checkpoint":
        """Read and check a checkpoint. Its arrays' shapes are checked later, by `restore`."""
        arrays = _unpack(path)
        run = parse_json(str(arrays.pop("run", "{}")), path)
        run.check_format(FORMAT, VERSION, "a checkpoint")
        for name, array in arrays.items():
            if not _holds_numbers(array):
                raise _damaged(path, f"{quoted(name)} holds something other than numbers")
        iterations = run["iterations"].whole(1)
        done = run["done"].whole(0, min(iterations, _MOST_DONE))
        points = (point.items(2, fewest=2) for point in run["curve"].items(_MOST_SCORES))
        curve = [(step.whole(1, done), score.number(-1, 2)) for step, score in points]
        if done and not curve:
            raise run["curve"].must_be("the scores so far")
        settings = _parse_settings(run["settings"])
        return Checkpoint(settings, iterations, done, curve, _parse_rng(run["rng"]), arrays)

    def restore(self, learner: Learner, path: Path) -> None:
        """Give the saved arrays to a new learner, if they fit it. `path` is only for the error."""
        for name, fresh in learner.state().items():
            saved = self.arrays.get(name)
            if saved is None or (saved.shape, saved.dtype) != (fresh.shape, fresh.dtype):
                raise _damaged(path, f"'{name}' is missing, or has the wrong shape or type")
        learner.restore(self.arrays)


def _holds_numbers(array: NDArray[Any]) -> bool:
    """Say whether an array holds only integers or floats, with none huge, infinite or NaN."""
    if array.dtype.kind not in ("i", "f"):
        return False
    return bool((abs(array) < np.float64(_LARGEST_NUMBER)).all())


def _unpack(path: Path) -> dict[str, Any]:
    packed = BytesIO(read_bytes(path, _LARGEST_FILE))
    try:
        with warnings.catch_warnings(action="error"), np.load(packed) as archive:
            members = archive.zip.infolist()
            check_size(path, sum(member.file_size for member in members), _LARGEST_FILE)
            return {name: np.asarray(array) for name, array in archive.items()}
    except InputError:
        raise
    except Exception as error:  # NumPy, zipfile and its codecs raise many kinds of error.
        raise _damaged(path, "it does not unpack") from error


def _parse_settings(settings: JsonValue) -> RunSettings:
    opponent = settings.get("opponent")
    return RunSettings(
        settings["method"].one_of(*ITERATIONS),
        settings["cards"].one_of(3, 4),
        settings["bank"].whole(1, MAX_BANK),
        settings["seed"].whole(0),
        None if opponent.value is None else opponent.text(),
    )


def _parse_rng(rng: JsonValue) -> dict[str, Any]:
    return {
        "bit_generator": rng["bit_generator"].one_of("PCG64"),
        "state": {key: rng["state"][key].whole(1, 2**128 - 1) for key in ("state", "inc")},
        "has_uint32": rng["has_uint32"].whole(0, 1),
        "uinteger": rng["uinteger"].whole(0, 2**32 - 1),
    }


def _damaged(path: Path, how: str) -> InputError:
    return InputError(f"{path} is damaged: {how}. Start again without --resume.")
