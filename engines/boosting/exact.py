"""Exact splits: every distinct value has its own bin, and a threshold lies midway between a node's own values."""

import numpy as np

from ..trees.intrinsics import shift
from .growth import Growth, Node
from .structs import routine


@routine
def place_threshold(growth: Growth, node: Node, last_left: int, first_right: int) -> None:
    """As in XGBoost, a value that rounds to the midpoint in single precision goes right."""
    start = growth.table.bin_starts[node.feature]
    values = shift(growth.least, start)
    middle = np.float32(values[last_left] / 2 + values[first_right] / 2)
    threshold = np.float64(middle) / 2 + np.float64(np.nextafter(middle, np.float32(-np.inf))) / 2
    if np.float32(threshold) == middle:
        threshold = np.nextafter(threshold, -np.inf)
    if values[last_left] <= threshold < values[first_right]:
        node.high, node.threshold = last_left, threshold
        while values[node.high + 1] <= threshold:
            node.high += 1
