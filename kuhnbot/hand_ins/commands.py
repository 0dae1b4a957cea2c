"""Run a program with a time limit, keep all that it prints, and leave none of its processes."""

import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Self

import psutil

from kuhnbot.support.errors import InputError, MachineError, reason, shortened, stop_if_disk_is_full
from kuhnbot.support.files import KIB, MIB
from kuhnbot.support.processes import options_to_share, tie_to_kuhnbot

_SECONDS_BETWEEN_LOOKS = 0.05
_MOST_OUTPUT, _OUTPUT_READ = 100 * MIB, 256 * KIB
_LAST_LINES, _LONGEST_LINE = 6, 300
# A clean machine has none of these. The last one is a secret.
_OUR_VARIABLES = ("PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV", "PYTEST_ADDOPTS", "KUHNBOT_TOKEN")


def clean_variables() -> dict[str, str]:
    """Return our environment variables, without those that would lend a team our own packages."""
    variables = {name: text for name, text in os.environ.items() if name not in _OUR_VARIABLES}
    return variables | {"PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8", "NO_COLOR": "1"}


class Command:
    """A program that runs while the `with` block does. Its output is added to the file `log`."""

    def __init__(
        self, words: Sequence[object], folder: Path, variables: Mapping[str, str], log: Path
    ) -> None:
        command, self._log = list(map(str, words)), log
        try:
            log.parent.mkdir(parents=True, exist_ok=True)
            with log.open("ab", buffering=0) as file:
                file.write(f"$ {' '.join(command)}\n".encode(errors="replace"))
                self._start = file.tell()
                self._process = subprocess.Popen(
                    command,
                    cwd=folder,
                    env=variables,
                    stdin=subprocess.DEVNULL,
                    stdout=file,
                    stderr=file,
                    **options_to_share([]),
                )
        except OSError as error:
            raise MachineError(f"Cannot start {command[0]}: {reason(error)}.") from error
        self._end_family = tie_to_kuhnbot(self._process)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(psutil.Error):  # A child may have left the family, but not yet its parent.
            is_running = self.code is None
            for child in psutil.Process(self._process.pid).children(True) if is_running else ():
                child.kill()
        self._end_family()
        self._process.kill()
        self._process.wait()

    @property
    def code(self) -> int | None:
        """Its exit code, or None while it runs."""
        return self._process.poll()

    def wait(self, seconds: float, until: Callable[[], object] = bool) -> int | None:
        """Wait until it ends, or `until()` is true, or the time is over. Return its `code`."""
        deadline = monotonic() + seconds
        while self.code is None and monotonic() < deadline and not until():
            if self._log.stat().st_size - self._start > _MOST_OUTPUT:
                # A program that prints without end would fill the disk.
                raise InputError(
                    f"It printed more than {_MOST_OUTPUT // MIB} MiB, and was stopped."
                )
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_SECONDS_BETWEEN_LOOKS)
        return self.code

    def output(self) -> str:
        """Return the end of what it has printed. Raise MachineError if it met a full disk."""
        with self._log.open("rb") as file:
            file.seek(max(self._start, self._log.stat().st_size - _OUTPUT_READ))
            text = file.read().decode(errors="replace").replace("\r\n", "\n")
        stop_if_disk_is_full(text)
        return text


def last_lines(output: str, count: int = _LAST_LINES) -> str:
    """Return the lines that most likely name the cause. In a traceback, those are the last."""
    lines = [line.rstrip() for line in output.splitlines() if line.strip(" ^~")]
    return "\n".join(shortened(line, _LONGEST_LINE) for line in lines[-count:])
