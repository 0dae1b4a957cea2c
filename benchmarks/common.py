"""Timing, and running kuhnbot as a user does."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any, NamedTuple

KUHNBOT = [sys.executable, "-m", "kuhnbot"]
SIZES = (1, 10)
"""Each speed is measured at its usual size, and at ten times that."""

# A child inherits its parent's peak memory, so a small interpreter stands between the two.
_PEAK_OF_CHILD = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Options(NamedTuple):
    course_server: str | None
    course_tokens: tuple[str, ...]
    plots: Path
    fonts: Path | None
    reader: str


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median time of `repeats` calls."""
    times = []
    for _ in range(repeats):
        started = perf_counter()
        work()
        times.append(perf_counter() - started)
    return median(times)


def run(command: list[str]) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def kuhnbot_json(arguments: str) -> Any:
    """The last object that a command prints."""
    return json.loads(run([*KUHNBOT, *arguments.split(), "--json"]).splitlines()[-1])


def peak_mib(arguments: str) -> float:
    peak = int(run([sys.executable, "-c", _PEAK_OF_CHILD, *KUHNBOT, *arguments.split()]))
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


@contextmanager
def busy_cores(count: int) -> Iterator[None]:
    spinners = [subprocess.Popen([sys.executable, "-c", "while True: 0"]) for _ in range(count)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()
