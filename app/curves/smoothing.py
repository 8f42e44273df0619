"""TensorBoard's smoothing, a debiased exponential moving average, for a series that keeps growing."""

import math

import numpy as np

from .growing import GrowingArray

_FORGOTTEN = 1e-18
"""A weight below which an old point no longer changes a float."""


class Smoother:
    def __init__(self, weight: float) -> None:
        self.weight = weight
        self._smoothed = GrowingArray()
        self._total = 0.0
        self._count = 0

    def update(self, values: np.ndarray) -> np.ndarray:
        """Smooth the series as it is now, which must begin with what it was before. NaN stays, and is skipped."""
        new = values[len(self._smoothed) :].astype(np.float64)
        known = ~np.isnan(new)
        if count := int(known.sum()):
            totals = _decayed_sums(new[known], self.weight, self._total)
            reach = min(count, _memory(self.weight))
            weights = np.ones(count)
            weights[:reach] -= self.weight ** (self._count + np.arange(1.0, reach + 1))
            new[known] = totals * (1 - self.weight) / weights
            self._total, self._count = totals[-1], self._count + count
        self._smoothed.extend(new)
        return self._smoothed.values


def _memory(weight: float) -> int:
    return math.ceil(math.log(_FORGOTTEN) / math.log(weight))


def _decayed_sums(values: np.ndarray, weight: float, before: float) -> np.ndarray:
    """`total = weight * total + value` at each value, without a Python loop.

    Rows as long as the average's memory are summed side by side, and each needs only the end of the last.
    """
    width = min(len(values), _memory(weight))
    rows = np.pad(values, (0, -len(values) % width)).reshape(-1, width)
    decay = weight ** np.arange(width)
    sums = np.cumsum(rows / decay, axis=1)
    sums += weight * np.append(before, sums[:-1, -1] * decay[-1])[:, None]
    return (sums * decay).ravel()[: len(values)]
