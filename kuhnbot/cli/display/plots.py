"""Draw every picture that kuhnbot saves. No window or display is needed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import isfinite, isqrt
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import NDArray

from kuhnbot.strategies.syntax import parse_number
from kuhnbot.support.files import replacing
from kuhnbot.support.intervals import Estimate

_MOST_CHANNELS = 6
_MOST_CELLS_WITH_NUMBERS, _MOST_INCHES = 15, 11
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


def _whole_numbers_across(axes: Any) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))  # Even for one point.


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
            _whole_numbers_across(axes)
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
        _whole_numbers_across(axes)
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def training_curves(path: Path, epochs: Sequence[Mapping[str, float]]) -> None:
    """Plot a network's loss and accuracy after each epoch."""
    numbers = range(1, len(epochs) + 1)
    with saved(path, width=9, height=3.5, ncols=2) as panels:
        for axes, measure in zip(panels, ("loss", "accuracy"), strict=True):
            for label, key in (("training", measure), ("validation", f"val_{measure}")):
                if key in epochs[0]:
                    axes.plot(numbers, [epoch[key] for epoch in epochs], marker=".", label=label)
            axes.set(xlabel="epoch", ylabel=measure)
            _whole_numbers_across(axes)
        panels[0].legend()


def denoising_sheet(
    path: Path,
    captioned: Mapping[str, NDArray[np.uint8]],
    own_features: Callable[[Any], NDArray[np.float32]] | None = None,
) -> None:
    """Show each card after each step of the noise removal, or as a user's own features."""
    # The other plots do not need this slow import.
    from kuhnbot.data_sets.features import denoise, features_of

    cards = np.array(list(captioned.values()))
    steps = {"card": cards / 255}
    if own_features:
        steps |= _channels_of(features_of(cards, own_features))
    else:
        blurred, ink, density, mask = map(np.array, zip(*map(denoise, cards), strict=True))
        steps |= {
            "1. blur": blurred / 255,
            "2. threshold": ~ink,
            "3. mean": 1 - density,
            "4. hysteresis": ~mask,
        }
    width, height = 1.1 * len(cards) + 1, 1.1 * len(steps) + 0.3
    with saved(path, width, height, nrows=len(steps), ncols=len(cards)) as grid:
        for row, (step, pictures) in zip(grid, steps.items(), strict=True):
            row[0].set_ylabel(step)
            for axes, picture in zip(row, pictures, strict=True):
                axes.imshow(picture, cmap="gray", vmin=0, vmax=1)
                axes.set(xticks=[], yticks=[])
                axes.spines[:].set(visible=True, color="0.7")
        for axes, caption in zip(grid[0], captioned, strict=True):
            axes.set_title(caption, fontsize=9)


def _channels_of(features: NDArray[np.float32]) -> dict[str, Any]:
    """Turn the first channels of any features into pictures, with greys from 0 to 1."""
    if features.ndim == 2:  # A flat list of numbers is folded into rows, to be seen.
        count = features.shape[1]
        rows = max(rows for rows in range(1, isqrt(count) + 1) if count % rows == 0)
        features = features.reshape(len(features), rows, -1)
    channels = np.moveaxis(features.reshape(*features.shape[:3], -1), -1, 0)[:_MOST_CHANNELS]
    return {
        f"channel {number}": (channel - channel.min()) / (np.ptp(channel) or 1)
        for number, channel in enumerate(channels, start=1)
    }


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
