"""Results go to standard output, for a person or as JSON. All else goes to standard error."""

import io
import json
import os
import sys
import textwrap
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from functools import partial
from shutil import get_terminal_size
from typing import Any, TextIO

import click

from kuhnbot.players.faults import FaultCounts, FaultKind
from kuhnbot.support.intervals import Estimate
from kuhnbot.support.plurals import count_of
from kuhnbot.support.streams import dropped_on_failure

BOT_FAULTS = {
    FaultKind.EXCEPTION: "exception",
    FaultKind.ILLEGAL: "illegal move",
    FaultKind.LATE: "late move",
}
READER_FAULTS = {FaultKind.EXCEPTION: "exception", FaultKind.ILLEGAL: "invalid answer"}


def as_text(text: str) -> str:
    """Replace control characters, so that text from a server or a file cannot steer a terminal."""
    unsafe = ("Cc", "Cf", "Cs")  # Control, format and surrogate characters.
    return "".join("?" if c != "\n" and unicodedata.category(c) in unsafe else c for c in text)


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def has_colour(stream: TextIO | None) -> bool:
    return is_terminal(stream) and not os.environ.get("NO_COLOR")


def write(stream: TextIO, text: str, is_optional: bool = True) -> None:
    """Write text. If it `is_optional`, a stream that fails does not stop the command."""
    with dropped_on_failure(stream, is_optional):
        click.echo(text, stream, nl=False, color=True)


def _line(stream: TextIO, text: str, colour: str | None) -> str:
    text = as_text(text)
    return (click.style(text, fg=colour) if colour and has_colour(stream) else text) + "\n"


def note(text: str, colour: str | None = None) -> None:
    """Print a line on standard error."""
    write(sys.stderr, _line(sys.stderr, text, colour))


def warn(text: str) -> None:
    note(f"Warning: {text}", colour="yellow")


def report_error(error: object) -> None:
    note(f"Error: {error}", colour="red")


def with_interval(estimate: Estimate, digits: int = 1) -> str:
    """Write a share with its interval, as in "52.0% (50.1% to 53.9%)"."""
    value, low, high = (f"{number:.{digits}%}" for number in estimate)
    return f"{value} ({low} to {high})"


def report_faults(who: str, faults: FaultCounts, nouns: dict[FaultKind, str] = BOT_FAULTS) -> None:
    """Print a bot's fault counts, and the first fault of each kind with its traceback."""
    if not faults.counts:
        return
    counts = (count_of(faults.counts[kind], noun) for kind, noun in nouns.items())
    warn(f"{who}: {', '.join(counts)}. The first:")
    for fault in faults.first.values():
        note(textwrap.indent(fault.traceback.rstrip() or fault.message, "  "))


def _wrapped(text: str, indent: str) -> str:
    width = min(get_terminal_size().columns, 100) - 1
    return textwrap.fill(
        text, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


class Output:
    """The standard output of one command. With `--json`, stray prints go to standard error.

    Set `is_optional` if the command must go on even when its output cannot be written.
    """

    def __init__(self, as_json: bool, is_optional: bool = False) -> None:
        self.as_json, self.stream = as_json, sys.stdout
        self.write = partial(write, self.stream, is_optional=is_optional)
        if as_json:
            click.get_current_context().with_resource(redirect_stdout(sys.stderr))

    def say(self, text: str = "", colour: str | None = None) -> None:
        """Print a line for a person. With `--json`, print nothing."""
        if not self.as_json:
            self.write(_line(self.stream, text, colour))

    def say_paragraph(self, text: str, indent: str = "") -> None:
        """Print like `say`, but wrap the text to fit the screen."""
        self.say(_wrapped(text, indent))

    def explain(self, text: str, indent: str = "") -> None:
        """Print a wrapped paragraph. With `--json`, it goes to standard error."""
        if self.as_json:
            note(_wrapped(text, indent))
        else:
            self.say_paragraph(text, indent)

    def json(self, content: Mapping[str, Any]) -> None:
        """Print one line of JSON, but only with `--json`."""
        if self.as_json:
            self.write(json.dumps(content) + "\n")

    @property
    def width(self) -> int:
        return get_terminal_size().columns if is_terminal(self.stream) else 200

    def columns(self, header: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1) -> None:
        """Print rows in columns. The first `left` columns are aligned left, and the rest right."""
        if self.as_json:
            return
        from rich import box
        from rich.console import Console
        from rich.table import Table
        from rich.text import Text

        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for index, title in enumerate(header):
            justify: Any = "left" if index < left else "right"
            table.add_column(Text(as_text(title)), justify=justify, overflow="fold")
        for row in rows:
            table.add_row(*(Text(as_text(cell)) for cell in row))
        # Rich chooses its line characters by a file's encoding. It must not write to the stream.
        stand_in = io.TextIOWrapper(io.BytesIO(), self.stream.encoding)
        console = Console(file=stand_in, width=self.width, force_terminal=has_colour(self.stream))
        with console.capture() as captured:
            console.print(table)
        self.write("".join(f"{line.rstrip()}\n" for line in captured.get().splitlines()))
