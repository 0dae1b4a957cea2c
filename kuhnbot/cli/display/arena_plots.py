"""The arena's pictures."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.ticker import PercentFormatter

from kuhnbot.cli.display.plots import saved
from kuhnbot.strategies.syntax import parse_number
from kuhnbot.support.intervals import Estimate


def cross_table(
    path: Path, rows: Sequence[str], columns: Sequence[str], rates: Sequence[Sequence[float | None]]
) -> None:
    shown = np.array(rates, float)
    with saved(path, 4 + 0.6 * len(columns), 3.5 + 0.6 * len(rows)) as axes:
        axes.imshow(shown, cmap="RdBu", vmin=0, vmax=1)
        axes.set_xticks(range(len(columns)), columns, rotation=30, ha="right")
        axes.set_yticks(range(len(rows)), rows)
        axes.set_title("Matches that the row wins")
        axes.grid(visible=False)
        for (row, column), rate in np.ndenumerate(shown):
            if not np.isnan(rate):
                colour = "white" if abs(rate - 0.5) > 0.3 else "black"
                axes.text(column, row, f"{rate:.1%}", ha="center", va="center", color=colour)


def tuning_curve(
    path: Path, option: str, curve: Mapping[str, Estimate], others: Mapping[str, Estimate]
) -> None:
    """Values that are not all numbers stand side by side. Each of `others` is a level line."""
    points: list[tuple[float | str, Estimate]]
    points = sorted((parse_number(text), rate) for text, rate in curve.items())
    if not all(abs(parse_number(text)) < 1e100 for text in curve):
        points = list(curve.items())
    value, low, high = np.array([rate for _, rate in points]).reshape(-1, 3).T
    with saved(path) as axes:
        spread = [value - low, high - value]
        axes.errorbar([x for x, _ in points], value, spread, marker="o", markersize=4, capsize=4)
        for number, (name, rate) in enumerate(others.items(), start=1):
            axes.axhline(rate.value, color=f"C{number}", linestyle="--", label=name)
        axes.set(xlabel=option, ylabel="matches won", title="Mean win rate, with 95% intervals")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        if others:
            axes.legend()
