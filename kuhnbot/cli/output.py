"""Results go to standard output, for a person or as JSON. All else goes to standard error."""

import json
import os
import sys
import textwrap
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from shutil import get_terminal_size
from typing import Any, TextIO

import click

from kuhnbot.console import dropped_on_failure, forgiving
from kuhnbot.faults import Kind, Tally
from kuhnbot.statistics import Estimate


def as_text(text: str) -> str:
    """Text from a server or a file may hold escape codes, which must not reach a terminal."""
    unsafe = ("Cc", "Cf", "Cs")
    return "".join("?" if c != "\n" and unicodedata.category(c) in unsafe else c for c in text)


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def has_colour(stream: TextIO | None) -> bool:
    return is_terminal(stream) and not os.environ.get("NO_COLOR")


def write(stream: TextIO, text: str) -> None:
    with dropped_on_failure(stream):
        click.echo(text, stream, nl=False, color=True)


def _line(stream: TextIO, text: str, colour: str | None) -> None:
    text = as_text(text)
    write(stream, (click.style(text, fg=colour) if colour and has_colour(stream) else text) + "\n")


def note(text: str, colour: str | None = None) -> None:
    _line(sys.stderr, text, colour)


def warn(text: str) -> None:
    note(f"Warning: {text}", colour="yellow")


def count_of(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def with_interval(estimate: Estimate, digits: int = 1) -> str:
    value, low, high = (f"{number:.{digits}%}" for number in estimate)
    return f"{value} ({low} to {high})"


def report_faults(who: str, faults: Tally) -> None:
    """The counts, and the first fault of each kind with its traceback."""
    if not faults.counts:
        return
    counts = (count_of(faults.counts[kind], kind[:-1].replace("_", " ")) for kind in Kind)
    warn(f"{who}: {', '.join(counts)}. The first:")
    for fault in faults.first.values():
        note(textwrap.indent(fault.traceback.rstrip() or fault.message, "  "))


class Output:
    """Made once by each command. With `--json`, stray prints are sent to standard error."""

    def __init__(self, as_json: bool) -> None:
        self.as_json, self.stream = as_json, sys.stdout
        context = click.get_current_context()
        context.with_resource(redirect_stderr(forgiving(sys.stderr)))
        context.with_resource(redirect_stdout(sys.stderr if as_json else forgiving(sys.stdout)))

    def say(self, text: str = "", colour: str | None = None) -> None:
        """A line of the result for a person."""
        if not self.as_json:
            _line(self.stream, text, colour)

    def explain(self, text: str, indent: str = "") -> None:
        """A paragraph, wrapped to fit. With `--json` it goes to standard error."""
        width = min(get_terminal_size().columns, 100) - 1
        wrapped = textwrap.fill(
            text, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
        )
        _line(sys.stderr if self.as_json else self.stream, wrapped, None)

    def json(self, content: Mapping[str, Any]) -> None:
        if self.as_json:
            write(self.stream, json.dumps(content) + "\n")

    def table(self, header: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1) -> None:
        """The first `left` columns are text, and the others are numbers."""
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
        console = Console(file=self.stream, width=None if is_terminal(self.stream) else 200)
        with console.capture() as captured:
            console.print(table)
        write(self.stream, "".join(f"{line.rstrip()}\n" for line in captured.get().splitlines()))


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[..., None]]:
    """Yields `update(share, status="")`. Off a terminal, each tenth with a status is a line."""
    if not is_terminal(sys.stderr):
        tenths = 0

        def log(share: float, status: str = "") -> None:
            nonlocal tenths
            if status and int(10 * share) > tenths:
                tenths = int(10 * share)
                note(f"{title} {share:4.0%}  {status}")

        yield log
        return

    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn(as_text(title), markup=False),
        progress.BarColumn(bar_width=20),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    console = Console(stderr=True)
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=1)
        yield lambda share, status="": bar.update(task, completed=share, description=status)
