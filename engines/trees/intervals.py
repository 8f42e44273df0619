"""Prediction intervals for regression forests.

A row's interval is as wide as its trees disagree, and is calibrated on out-of-bag errors: a score is an error
divided by that spread, and the bounds are the scores' quantiles.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from .nodes import Trees

if TYPE_CHECKING:
    from .model import TreeModel

_MOST_SCORES = 2_001
_VALUES_AT_ONCE = 1 << 22


def interval_scores(trees: Trees, errors: np.ndarray, variances: np.ndarray, weight: Any) -> np.ndarray:
    """Evenly spaced quantiles of the scores of rows that the trees did not see."""
    scores, shares = errors / _spread(trees, variances), np.linspace(0, 1, min(len(errors), _MOST_SCORES))
    if weight is not None:
        return np.quantile(scores, shares, method="inverted_cdf", weights=weight)
    return np.sort(scores)[np.rint(shares * (len(scores) - 1)).astype(np.intp)]


def prediction_intervals(model: "TreeModel", matrix: Any, coverage: float, threads: int | None) -> np.ndarray:
    scores, trees = model.interval_scores, model.trees
    if scores is None or not len(scores) or not model.steps:
        raise InputError("Intervals need a regression forest that was trained with oob_score on.")
    if not 0 < coverage < 1:
        raise InputError(f"coverage must be above 0 and below 1, not {coverage}.")
    tail = max(0, int((1 - coverage) / 2 * (len(scores) + 1)) - 1)
    bounds, size = np.empty((matrix.shape[0], 2)), max(1, _VALUES_AT_ONCE // len(trees.step))
    for start in range(0, len(bounds), size):
        leaves = model.leaves(matrix[start : start + size], threads)
        values = trees.value[trees.starts[:-1] + leaves, 0].astype(np.float64)
        offsets = np.outer(_spread(trees, values.var(axis=1)), scores[[tail, -1 - tail]])
        bounds[start : start + size] = model.base[0] + values.mean(axis=1, keepdims=True) + offsets
    return bounds


def _spread(trees: Trees, variances: np.ndarray) -> np.ndarray:
    """Trees that all agree can still be wrong, so the spread has a floor, on the scale of the target."""
    explained = trees.gain[: trees.starts[1]].sum(dtype=np.float64) / trees.cover[0]
    return np.sqrt(np.maximum(variances, 0)) + (0.02 * np.sqrt(explained) or 1.0)
