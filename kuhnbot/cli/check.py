"""`kuhnbot check` says whether a hand-in will run on a clean machine."""

from __future__ import annotations

from contextlib import ExitStack, nullcontext
from datetime import datetime
from pathlib import Path
from tempfile import mkdtemp
from textwrap import indent
from typing import TYPE_CHECKING

import click

from kuhnbot.cli import FAILED, options
from kuhnbot.cli.display.output import Output
from kuhnbot.cli.display.progress import waiting_for
from kuhnbot.support.errors import MachineError, reason
from kuhnbot.support.extras import require

if TYPE_CHECKING:
    from kuhnbot.hand_ins.check import Step

_COLUMNS = ("name", "passed", "files", "install", "set-up", "tests", "play", "python", "reason")
_COLOURS = {"passed": "green", "failed": "red", "not run": "yellow"}


@click.command()
@click.argument("path", type=click.Path(exists=True, path_type=Path), metavar="FOLDER_OR_ZIP")
@options.sheet("hand-in")
@options.force
@options.as_json
def check(path: Path, out: Path | None, as_json: bool) -> None:
    """Check that a hand-in runs on a clean machine, or that each one in a download does.

    In a copy, it installs the team's packages, runs its init.py and its tests, and lets its own
    main.py play on a server.

    \b
    Examples:
      kuhnbot check team
      kuhnbot check hand-ins.zip --out checked.xlsx
    """
    require("uv", "check")
    from kuhnbot.hand_ins.check import STEPS, Check, Status
    from kuhnbot.hand_ins.downloads import hand_ins_in
    from kuhnbot.server.trials import trial_server
    from kuhnbot.support.spreadsheets import save_sheet

    options.check_sheet(out, _COLUMNS)
    output, rows = Output(as_json), []
    with trial_server() as play, ExitStack() as unpacked:
        hand_ins = hand_ins_in(path, unpacked, expects_one=out is None)
        for hand_in in hand_ins:
            output.say(hand_in.name)
            steps = []
            with ExitStack() as copies:
                checking = Check(hand_in, play, _new_log_folder(), copies)
                for name in STEPS:
                    with nullcontext() if checking.is_stopped else waiting_for(f"Checking {name}"):
                        steps.append(checking.run(name))
                    _show(output, steps[-1])
            not_passed = [step for step in steps if step.status is not Status.PASSED]
            result = {"name": hand_in.name, "passed": not not_passed, "python": checking.python}
            output.json(result | {"steps": [step.as_json() for step in steps]})
            output.say()
            result |= {step.name: str(step.status) for step in steps}
            causes = [step for step in steps if step.needs_attention]
            result["reason"] = "\n".join(f"{step.name}: {step.message}" for step in causes)
            rows.append(result)
    passed = sum(bool(row["passed"]) for row in rows)
    output.say(f"Hand-ins that pass every step: {passed} of {len(rows)}.")
    if out:
        save_sheet(out, [_COLUMNS, *([row[column] for column in _COLUMNS] for row in rows)])
        output.explain(f"Saved a row for each hand-in in {out}.")
    if passed < len(rows):
        click.get_current_context().exit(FAILED)


def _new_log_folder() -> Path:
    """The logs lie in the cache, because the working folder may be the hand-in itself."""
    from kuhnbot.hand_ins.environments import cache_folder

    folder = cache_folder() / "checks"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return Path(mkdtemp(prefix=f"{datetime.now():%Y%m%d-%H%M%S}-", dir=folder))
    except OSError as error:
        raise MachineError(f"Cannot write in {folder}: {reason(error)}.") from error


def _show(output: Output, step: Step) -> None:
    first, _, rest = step.message.partition("\n")
    if step.log and step.status != "passed":
        rest = f"{rest}\nThe whole output: {step.log}".strip("\n")
    output.say(f"  {step.name:8} {step.status:8} {first}".rstrip(), _COLOURS[step.status])
    if rest:
        output.say(indent(rest, " " * 6))
