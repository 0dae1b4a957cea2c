"""Options that several commands share, so that they are spelt and checked alike."""

import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from secrets import randbelow
from textwrap import fill
from typing import Any

import click

from kuhnbot.game import STARTING_BANK, Deck
from kuhnbot.policy import is_policy_file
from kuhnbot.protocol.wire import DEFAULT_NOISE, DEFAULT_ROTATION
from kuhnbot.strategies.names import BUILT_IN
from kuhnbot.support.files import check_output
from kuhnbot.support.spreadsheets import has_columns

# Matplotlib's own PNG, SVG and PDF files start with one of these. A document that merely includes
# a plot does not, so it is never replaced by mistake.
_PLOT_MARK = re.compile(rb"Matplotlib v|^%PDF-[\d.]+\n%\xac\xdc \xab\xba")


class Number(click.FloatRange):
    """A range of decimal numbers, which also refuses 'nan' and 'inf'."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


class Whole(click.IntRange):
    """A range of whole numbers."""

    name = "integer"


DECK_SIZE = click.Choice(["3", "4"])
NOISE = Number(0, 1)
DEGREES = Number(0, 180)
SECONDS = Number(0, 10**6, min_open=True)
FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

STRATEGY_NAMES = (
    "\b\nA strategy is NAME, NAME:key=value,key=value, FILE.json, or FILE.py for your\n"
    "own Strategy or a course agent. The names:\n"
    + fill(
        ", ".join(BUILT_IN), 76, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False
    )
)

cards = click.option(
    "--cards",
    "deck",
    type=DECK_SIZE,
    default="3",
    callback=lambda context, option, value: Deck.of(value),
    help="The deck: J Q K, or J Q K A.",
)
servers_noise = click.option(
    "--noise",
    type=NOISE,
    default=DEFAULT_NOISE,
    help="The share of each card's pixels that are noise.",
)
servers_rotation = click.option(
    "--rotation",
    type=DEGREES,
    default=DEFAULT_ROTATION,
    help="Turn each card by up to this many degrees.",
)
bank = click.option(
    "--bank", type=Whole(1, 1000), default=STARTING_BANK, help="Each player's starting chips."
)
seed = click.option("--seed", type=Whole(0), help="The same seed gives the same result.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, one object a line.")
model = click.option(
    "--model",
    metavar="RUN|FILE|shipped",
    help="The card reader.  [default: yours in models/, else the shipped one]",
)
betting_only = click.option(
    "--betting-only",
    is_flag=True,
    help="Tell a course agent its true card, so that its reader is neither needed nor judged.",
)
in_place = click.option(
    "--in-place",
    is_flag=True,
    help="Run a team's code in its real folder, where it may change files, and not in a copy.",
)
force = click.option(
    "--force",
    is_flag=True,
    is_eager=True,  # It is read first, because the checks of output files need it.
    expose_value=False,
    callback=lambda context, option, is_on: context.meta.update(force=is_on),
    help="Let an output replace a file of another kind.",
)


def plot(what: str) -> Callable[[Any], Any]:
    """Make the `--plot` option. Its file is checked before the command does any work."""

    def check(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
        if path and path.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise click.BadParameter(f"'{path}' must end in .png, .svg or .pdf.")
        return path and checked_output(path, "a plot", _is_plot)

    return click.option("--plot", type=FILE, callback=check, help=f"Save a plot of {what}.")


def policy_file(name: str, help: str) -> Callable[[Any], Any]:
    """Make an option that names a policy file to write."""

    def check(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
        if path and path.suffix.lower() != ".json":
            raise click.BadParameter(f"'{path}' must end in .json, to be usable as a strategy.")
        return path and policy_output(path)

    return click.option(name, type=FILE, callback=check, help=help)


def sheet(row: str) -> Callable[[Any], Any]:
    help = f"Save a row for each {row} in this .xlsx or .csv file."
    return click.option("--out", type=FILE, help=help)


def check_sheet(path: Path | None, columns: Sequence[str]) -> None:
    """Check, before the work, that `--out` may be written as a sheet with these columns."""
    if path and path.suffix.lower() not in (".csv", ".xlsx"):
        raise click.UsageError(f"--out must end in .csv or .xlsx, but is '{path}'.")
    if path:
        kind = f"a sheet from 'kuhnbot {click.get_current_context().info_name}'"
        checked_output(path, kind, lambda path: has_columns(path, columns))


def policy_output(path: Path) -> Path:
    """Check that a policy file may be written at this path, and return the path."""
    return checked_output(path, "a kuhnbot policy file", is_policy_file)


def checked_output(path: Path, kind: str, is_of_kind: Callable[[Path], bool]) -> Path:
    """Return the path, unless writing there would fail or destroy a file of another kind."""
    is_forced = click.get_current_context().meta.get("force")
    check_output(path, kind, lambda path: is_forced or is_of_kind(path))
    return path


def _is_plot(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_PLOT_MARK.search(file.read(1024)))


def seed_or_new(seed: int | None) -> int:
    return randbelow(10**9) if seed is None else seed


def was_given(name: str) -> bool:
    """Say whether the user typed this option, as opposed to leaving it at its default."""
    source = click.get_current_context().get_parameter_source(name)
    return source is click.core.ParameterSource.COMMANDLINE


def flag(name: str) -> str:
    """Write an option's name as the user types it."""
    return f"--{name.replace('_', '-')}"
