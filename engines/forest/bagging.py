"""Which rows each tree learns from."""

from typing import Any

import numpy as np

from ..jit import kernel
from ..trees.intrinsics import shift
from .keys import below
from .settings import ForestSettings


def draw_rows(settings: ForestSettings, rows: int, seed: int) -> np.ndarray:
    """(rows,) uint8: how often the tree with this seed draws each row."""
    times = np.zeros(rows, np.uint8)
    _draw(max(1, round(settings.subsample * rows)), settings.bootstrap, ~seed, times)
    return times


@kernel
def _draw(wanted: int, replace: bool, seed: int, times: Any) -> None:
    rows, times = len(times), shift(times, 0)
    if replace:
        for draw in range(wanted):
            times[below(rows, seed, draw)] += 1
    else:
        for row in range(rows):
            times[row] = below(rows - row, seed, row) < wanted
            wanted -= times[row]


@kernel
def fill_bag(times: Any, order: Any, weight: Any, target: Any, rows: Any, weights: Any, targets: Any) -> int:
    """Copy out the rows in `order` that were drawn, whose weights and targets are given in that order."""
    size, times = 0, shift(times, 0)
    rows, weights, targets = shift(rows, 0), shift(weights, 0), shift(targets, 0)
    for place in range(len(order)):
        drawn = times[order[place]]
        rows[size], weights[size], targets[size] = order[place], weight[place] * drawn, target[place]
        size += drawn > 0
    return size
