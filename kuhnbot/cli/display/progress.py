"""Show progress on standard error: a bar on a terminal, and otherwise a few lines."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from kuhnbot.cli.display.output import as_text, is_terminal, note

_SECONDS_BETWEEN_LINES = 3


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[..., None]]:
    """Yield a function `update(share, status="")`, where the share runs from 0 to 1.

    If standard error is no terminal, the status is printed as a line now and then.
    """
    if not is_terminal(sys.stderr):
        started = logged_at = monotonic()

        def log(share: float, status: str = "") -> None:
            nonlocal logged_at
            gap = max(_SECONDS_BETWEEN_LINES, (logged_at - started) / 5)
            if status and (share >= 1 or monotonic() - logged_at > gap):
                logged_at = monotonic()
                note(f"{title} {share:4.0%}  {status}")

        yield log
        return

    from rich import progress
    from rich.console import Console
    from rich.table import Column

    rest_of_the_line = Column(ratio=1, no_wrap=True)
    columns = (
        progress.TextColumn(as_text(title), markup=False),
        progress.BarColumn(bar_width=12),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.description}", markup=False, table_column=rest_of_the_line),
    )
    console = Console(stderr=True)
    with progress.Progress(
        *columns, console=console, transient=True, expand=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("", total=1)
        yield lambda share, status="": bar.update(
            task, completed=share, description=as_text(status)
        )


@contextmanager
def waiting_for(title: str) -> Iterator[None]:
    """Show that work of unknown length goes on: with a running clock, or else with one line."""
    if not is_terminal(sys.stderr):
        note(f"{title} ...")
        yield
        return

    from rich import progress
    from rich.console import Console

    text = progress.TextColumn(as_text(title), markup=False)
    columns = progress.SpinnerColumn("line"), text, progress.TimeElapsedColumn()
    console = Console(stderr=True)
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        bar.add_task("", total=None)
        yield
