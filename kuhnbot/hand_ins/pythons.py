"""Find the Python that a bot names with `python=`, and the environment variables that it needs."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from kuhnbot.support.errors import InputError, reason

OWN_PYTHON = "own"
"""This value of `python=` asks for an environment with the packages that the bot itself lists."""

_PLACES_IN_AN_ENVIRONMENT = ("bin/python", "Scripts/python.exe", "python.exe", "python")
_SECONDS_TO_ACTIVATE = 60

_PRINT_VARIABLES = 'python -I -c "import json, os; print(); print(json.dumps(dict(os.environ)))"'
_ACTIVATION_SCRIPTS = Path("etc", "conda", "activate.d")


def take_python(options: dict[str, str]) -> str | None:
    """Remove `python=` from the options, and return its value."""
    keys = [key for key in options if key.lower() == "python"]
    return options.pop(keys[0]) if keys else None


def python_named(text: str) -> Path:
    """Return the interpreter for its path, its name on PATH, or a venv or conda folder."""
    path = Path(os.path.expanduser(text.strip("\"'")))
    if found := interpreter_in(path) if path.is_dir() else shutil.which(str(path)):
        # A venv's interpreter is a link, and following it would leave the venv.
        return Path(found).absolute()
    raise InputError(
        f"python={text} is not '{OWN_PYTHON}', a Python interpreter, or a venv or conda folder."
    )


def interpreter_in(folder: Path) -> Path | None:
    found = (shutil.which(str(folder.absolute() / place)) for place in _PLACES_IN_AN_ENVIRONMENT)
    return next((Path(path) for path in found if path), None)


def activated(python: Path, variables: dict[str, str]) -> dict[str, str]:
    """Return the variables as they would be after activating this Python's environment."""
    # Conda on Windows finds its native libraries in Library/bin.
    folders = python.parent, python.parent / "Library" / "bin", variables.get("PATH", "")
    variables = {**variables, "PATH": os.pathsep.join(map(str, folders))}
    prefix = python.parent.parent if python.parent.name in ("bin", "Scripts") else python.parent
    if not (prefix / "conda-meta").is_dir() and not (prefix / _ACTIVATION_SCRIPTS).is_dir():
        return variables
    variables["CONDA_PREFIX"] = str(prefix)
    try:
        state_file = prefix / "conda-meta" / "state"  # 'conda env config vars set' writes this.
        if state_file.is_file():
            variables |= json.loads(state_file.read_bytes()).get("env_vars", {})
        if (prefix / _ACTIVATION_SCRIPTS).is_dir():
            return _after_activation_scripts(prefix / _ACTIVATION_SCRIPTS, variables)
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        raise InputError(f"Cannot activate the environment {prefix}: {reason(error)}") from error
    return variables


def _after_activation_scripts(folder: Path, variables: dict[str, str]) -> dict[str, str]:
    """Run conda's scripts in a shell, and ask what they set."""
    if sys.platform == "win32":
        pattern, run_script, shell = "*.bat", 'call "%{}%" & ', None
    else:
        pattern, run_script, shell = "*.sh", '. "${}"; ', shutil.which("bash")
    # Each path is passed in a variable, so that the shell cannot take any of it for a command.
    paths = sorted(folder.glob(pattern))
    scripts = {f"KUHNBOT_SCRIPT_{number}": str(path) for number, path in enumerate(paths)}
    printed = subprocess.run(
        "".join(run_script.format(variable) for variable in scripts) + _PRINT_VARIABLES,
        shell=True,
        executable=shell,
        env=variables | scripts,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=_SECONDS_TO_ACTIVATE,
    )
    if printed.returncode or not printed.stdout.strip():
        raise ValueError(f"a script in {_ACTIVATION_SCRIPTS} ended with code {printed.returncode}.")
    return dict(json.loads(printed.stdout.splitlines()[-1]))
