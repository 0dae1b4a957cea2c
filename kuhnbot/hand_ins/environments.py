"""Build the Python environment that a hand-in asks for, and keep it for the next time."""

import logging
import os
import re
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from platformdirs import user_cache_path

from kuhnbot.hand_ins.bundles import entries_in_folder, throw_away_copy
from kuhnbot.hand_ins.commands import Command, clean_variables, last_lines
from kuhnbot.hand_ins.package_lists import PackageLists, package_lists_for
from kuhnbot.hand_ins.pythons import interpreter_in
from kuhnbot.support.errors import InputError, MachineError, reason
from kuhnbot.support.extras import require
from kuhnbot.support.files import read_text, write_text

_log = logging.getLogger(__name__)

SECONDS_TO_INSTALL = 1800
_OUR_PYTHON = f"3.{sys.version_info.minor}"
_PYTHONS = list(dict.fromkeys([_OUR_PYTHON, *(f"3.{minor}" for minor in range(14, 7, -1))]))
_CONDA_TOOLS = ("mamba", "micromamba", "conda")
_WHEN_FINISHED = "kuhnbot-python.txt"
# These are the words of uv, pip and conda for a failure that is not the team's.
_NO_NETWORK = re.compile(
    "Failed to fetch|error sending request|could not be queried|network was disabled|timed out|"
    "Could not resolve host|CondaHTTPError|CondaSSLError|Download error|NewConnectionError|"
    "UnavailableInvalidChannel|Subdir .* not loaded"
)
_ONLY_ANOTHER_PYTHON = re.compile(r"no\s+(usable\s+)?wheels|Python\s*[<>=]|Python\s+version")


class Environment(NamedTuple):
    """A finished environment."""

    python: Path
    version: str
    lists: PackageLists


def cache_folder() -> Path:
    return Path(os.environ.get("KUHNBOT_CACHE") or user_cache_path("kuhnbot", False)).absolute()


def environment_for(bot_folder: Path, hand_in: Path, log: Path | None = None) -> Environment:
    """Return the hand-in's environment, and first build it if nobody has asked for the same before.

    It raises InputError if the hand-in's files are at fault, and otherwise MachineError.
    """
    lists = package_lists_for(bot_folder, hand_in)
    folder = cache_folder() / "environments" / lists.fingerprint
    with ExitStack() as stack:
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder.with_suffix(".lock")))
        except OSError as error:
            raise MachineError(f"Cannot write in {folder.parent}: {reason(error)}.") from error
        if not ((folder / _WHEN_FINISHED).exists() and interpreter_in(folder)):
            shutil.rmtree(folder, ignore_errors=True)
            if log is None:
                _log.info("Installing the packages in %s. This is done only once.", lists.names)
            # A package of the team's own writes files where it is built.
            copy = throw_away_copy(entries_in_folder(hand_in), "hand-in", stack)
            lists_in_copy = package_lists_for(copy / bot_folder.relative_to(hand_in), copy)
            _Builder(lists_in_copy, folder, log or folder.with_suffix(".log")).build()
    python = interpreter_in(folder)
    assert python, "A finished environment has its Python."
    return Environment(python, read_text(folder / _WHEN_FINISHED).strip(), lists)


class _Builder:
    def __init__(self, lists: PackageLists, folder: Path, log: Path) -> None:
        require("uv", "check")
        from uv import find_uv_bin

        self._lists, self._folder, self._log, self._uv = lists, folder, log, find_uv_bin()
        self._variables = clean_variables()
        self._variables |= {"CONDA_ALWAYS_YES": "true", "MAMBA_ALWAYS_YES": "true"}
        # uv finds only the one Python that pyenv has made active.
        pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
        search_path = [self._variables.get("PATH", ""), *map(str, pyenv.glob("versions/*/bin"))]
        self._variables["PATH"] = os.pathsep.join(search_path)

    def build(self) -> None:
        lists = self._lists
        if lists.conda:
            self._create_with_conda(lists.conda)
        elif lists.requirements:
            self._create_with_uv(lists.requirements)
        if (python := interpreter_in(self._folder)) is None:
            raise InputError(f"{lists.names} installs no Python. Add one, such as python=3.9.")
        if lists.requirements:
            # As pip does, it compiles the packages now, and not while a server's clock runs.
            install = self._uv, "pip", "install", "--compile-bytecode", "--no-editable"
            self._must_run(*install, "--python", python, "-r", lists.requirements.name)
        version = self._must_run(python, "-V").split()[-1]
        write_text(self._folder / _WHEN_FINISHED, version)

    def _create_with_conda(self, file: Path) -> None:
        if (tool := next(filter(None, map(shutil.which, _CONDA_TOOLS)), None)) is None:
            raise MachineError(
                f"{file.name} needs conda, mamba or micromamba, and none is on the PATH. "
                "Install Miniforge, which has the first two."
            )
        write_text(file, read_text(file))  # PowerShell saves it as UTF-16, which mamba cannot read.
        self._must_run(tool, "env", "create", "--prefix", self._folder, "--file", file.name)

    def _create_with_uv(self, file: Path) -> None:
        """Take the first Python that suits the requirements, and that is here or can be fetched."""
        failures: dict[str, str] = {}
        missing = []
        versions = [self._lists.python] if self._lists.python else _PYTHONS
        # A package with no wheel for a Python seldom compiles for it, so that is tried last.
        for rule in (["--only-binary", ":all:"], []):
            for version in versions:
                resolve = self._uv, "pip", "compile", "--quiet", "--python-version", version
                is_resolved, output = self._run(*resolve, *rule, file.name)
                if not is_resolved:
                    failures[version] = output
                elif self._run(self._uv, "venv", "--python", version, self._folder)[0]:
                    return
                else:
                    missing.append(version)
            if missing:
                raise MachineError(
                    f"It needs Python {missing[0]}, which is not here and cannot be downloaded."
                )
            for version, output in failures.items():
                if not _ONLY_ANOTHER_PYTHON.search(output):  # No other Python or rule would help.
                    raise self._blame(output, f"{file.name} cannot be installed (Python {version})")
        raise self._blame(failures[versions[0]], f"{file.name} suits no Python that was tried")

    def _must_run(self, *words: object) -> str:
        has_worked, output = self._run(*words)
        if not has_worked:
            raise self._blame(output, f"{self._lists.names} cannot be installed")
        return output

    def _run(self, *words: object) -> tuple[bool, str]:
        with Command(words, self._lists.folder, self._variables, self._log) as command:
            code = command.wait(SECONDS_TO_INSTALL)
        output = command.output()
        if code is None:  # A slow network is the likeliest cause.
            raise MachineError(f"Installing was not finished after {SECONDS_TO_INSTALL} s.")
        if code and "venv" not in words and _NO_NETWORK.search(output):
            raise MachineError(f"The packages cannot be downloaded:\n{last_lines(output, 3)}")
        return code == 0, output

    def _blame(self, output: str, what: str) -> InputError:
        if not output.strip():  # An installer that says nothing has not started.
            raise MachineError("The program that installs packages does not run on this computer.")
        # conda says first which packages conflict, and then gives pages of reasons.
        if conflict := re.search(r"The following packages? .*(\n.*){1,6}", output):
            output = conflict[0]
        elif "No solution found" in output:  # uv gives pages of reasons, and then what follows.
            steps = re.split("(?:And b|B)ecause ", " ".join(output.split()))[1:]
            output = "".join(f"Because {step}\n" for step in steps[-2:])
            output += "Check the spelling of these packages, and list them without versions."
        return InputError(f"{what}:\n{last_lines(output, 10)}")
