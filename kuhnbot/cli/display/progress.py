"""Progress on standard error: a bar on a terminal, and otherwise a few lines."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Timer

from kuhnbot.cli.display.output import as_text, is_terminal, note, warn

_SECONDS_UNTIL_SLOW = 20


@contextmanager
def progress_of_bots(title: str) -> Iterator[Callable[[float], None]]:
    """A progress bar for bots that run at their own pace. It warns when nothing seems to happen."""
    slow = "A bot is slow or stuck. 'kuhnbot play' counts each one's late moves. Ctrl-C stops."
    timer = Timer(_SECONDS_UNTIL_SLOW, warn, [f"No progress in {_SECONDS_UNTIL_SLOW} s. {slow}"])
    with progress_bar(title) as update:

        def advance(share: float) -> None:
            timer.cancel()
            update(share)

        timer.start()
        try:
            yield advance
        finally:
            timer.cancel()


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
