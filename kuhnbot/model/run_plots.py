"""Draw the two pictures that a run keeps."""

from collections.abc import Callable, Mapping, Sequence
from math import isqrt
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kuhnbot.data_sets.features import denoise, features_of
from kuhnbot.support.figures import saved, whole_numbers_across

_MOST_CHANNELS = 6


def training_curves(path: Path, epochs: Sequence[Mapping[str, float]]) -> None:
    """Plot a network's loss and accuracy after each epoch."""
    numbers = range(1, len(epochs) + 1)
    with saved(path, width=9, height=3.5, ncols=2) as panels:
        for axes, measure in zip(panels, ("loss", "accuracy"), strict=True):
            for label, key in (("training", measure), ("validation", f"val_{measure}")):
                if key in epochs[0]:
                    axes.plot(numbers, [epoch[key] for epoch in epochs], marker=".", label=label)
            axes.set(xlabel="epoch", ylabel=measure)
            whole_numbers_across(axes)
        panels[0].legend()


def denoising_sheet(
    path: Path,
    captioned: Mapping[str, NDArray[np.uint8]],
    own_features: Callable[[Any], NDArray[np.float32]] | None = None,
) -> None:
    """Show each card after each step of the noise removal, or as a user's own features."""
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
