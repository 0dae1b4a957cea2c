"""Draw the plots that the commands save."""

from collections.abc import Mapping, Sequence
from math import isfinite
from pathlib import Path

import numpy as np
from matplotlib.ticker import MaxNLocator, PercentFormatter

from kuhnbot.strategies.syntax import parse_number
from kuhnbot.support.figures import saved, whole_numbers_across
from kuhnbot.support.intervals import Estimate

_MOST_CELLS_WITH_NUMBERS, _MOST_INCHES = 15, 11


def curves(
    path: Path,
    series: Mapping[str, tuple[Sequence[float], Sequence[float]]],
    x_label: str,
    y_label: str,
    logarithmic: bool = False,
) -> None:
    """Plot one line for each named series of x and y values."""
    with saved(path) as axes:
        for name, (x, y) in series.items():
            axes.plot(x, y, label=name, marker="." if len(x) < 30 else "")
        axes.set(xlabel=x_label, ylabel=y_label)
        if logarithmic:
            axes.set(xscale="log", yscale="log")
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_formatter("{x:g}")
                axis.set_minor_formatter("")
        else:
            whole_numbers_across(axes)
        axes.legend()


def bank_history(path: Path, title: str, banks: Mapping[int, int], goal: int, won: bool) -> None:
    """Plot the bank after each hand, between the two banks that end a match."""
    with saved(path) as axes:
        axes.plot(list(banks), list(banks.values()), marker="." if len(banks) < 60 else "")
        for bank, label, colour in ((goal, "all the chips", "C2"), (0, "no chips", "C3")):
            axes.axhline(bank, color=colour, linestyle=":", label=label)
        marker, colour = ("^", "C2") if won else ("v", "C3")
        axes.plot(*max(banks.items()), marker, color=colour, markersize=10)
        axes.set(title=title, xlabel="hand", ylabel="your bank")
        whole_numbers_across(axes)
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def accuracy_against_noise(
    path: Path, curves: Mapping[str, Mapping[float, Estimate]], deck_size: int = 4
) -> None:
    with saved(path) as axes:
        for name, curve in curves.items():
            accuracy, low, high = zip(*curve.values(), strict=True)
            axes.plot(list(curve), accuracy, marker="o", label=name)
            axes.fill_between(list(curve), low, high, alpha=0.25)
        axes.axhline(1 / deck_size, color="grey", linestyle=":", label="guessing")
        axes.set(xlabel="share of pixels replaced by noise", ylabel="cards read correctly")
        axes.set(xlim=(0, 1), ylim=(0, 1.03), title="Accuracy, with 95% intervals")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(loc="lower left")


def win_rate_matrix(
    path: Path, rows: Sequence[str], columns: Sequence[str], rates: Sequence[Sequence[float | None]]
) -> None:
    """Show how often each row beats each column. A rate of None leaves its cell empty."""
    shown = np.array(rates, float)
    has_numbers = max(shown.shape) <= _MOST_CELLS_WITH_NUMBERS
    # A large class gets small cells, and colours in the place of numbers.
    inches = 0.6 if has_numbers else min(0.25, _MOST_INCHES / max(shown.shape))
    font_size = min(10, 65 * inches)
    with saved(path, 4 + inches * len(columns), 3.5 + inches * len(rows)) as axes:
        cells = axes.imshow(shown, cmap="RdBu", vmin=0, vmax=1, interpolation="nearest")
        angle, anchor = (30, "right") if has_numbers else (90, "center")
        axes.set_xticks(range(len(columns)), columns, rotation=angle, size=font_size, ha=anchor)
        axes.set_yticks(range(len(rows)), rows, size=font_size)
        axes.set_title("Matches that the row wins")
        axes.grid(visible=False)
        if not has_numbers:
            axes.figure.colorbar(cells, format=PercentFormatter(1), shrink=0.5)
            return
        for (row, column), rate in np.ndenumerate(shown):
            if not np.isnan(rate):
                colour = "white" if abs(rate - 0.5) > 0.3 else "black"
                axes.text(column, row, f"{rate:.1%}", ha="center", va="center", color=colour)


def tuning_curve(
    path: Path, option: str, curve: Mapping[str, Estimate], others: Mapping[str, Estimate]
) -> None:
    """Plot the win rate for each value of an option. Each of `others` is a horizontal line.

    If the values are not all numbers, they are placed side by side in the order given.
    """
    points: list[tuple[float | str, Estimate]] = list(curve.items())
    if all(isfinite(parse_number(text)) for text in curve):
        points = sorted((parse_number(text), rate) for text, rate in curve.items())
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
