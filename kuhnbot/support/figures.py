"""Give all of kuhnbot's plots one style. No window or display is needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from kuhnbot.support.files import replacing

_STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "legend.frameon": False,
    "text.parse_math": False,  # A file name may hold a dollar sign.
}


@contextmanager
def saved(path: Path, width: float = 7, height: float = 4, **layout: Any) -> Iterator[Any]:
    """Yield the axes of a new figure, and save the figure when the block ends."""
    with rc_context(_STYLE):
        figure = Figure(figsize=(width, height), layout="constrained")
        yield figure.subplots(**layout)
        with replacing(path) as draft:
            figure.savefig(draft, dpi=110, bbox_inches="tight")


def whole_numbers_across(axes: Any) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))  # Even for one point.
