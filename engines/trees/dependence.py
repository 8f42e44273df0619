"""Partial dependence and individual conditional expectation (ICE)."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..schema import Feature
from .dense_columns import dense_columns
from .model import TableModel


def value_grid(feature: Feature, values: np.ndarray, points: int = 50) -> np.ndarray:
    """Values to try: a category's commonest codes, or a number's own values or else its range less outliers."""
    known = values[np.isfinite(values)]
    if feature.categories is not None:
        codes, counts = np.unique(known[known >= 0], return_counts=True)
        return codes[np.argsort(-counts, kind="stable")[:points]]
    distinct = np.unique(known)
    if len(distinct) <= points:
        return distinct
    # Quantiles resolve where the rows crowd, and even steps the thin tails.
    quantiles = np.quantile(known, np.linspace(0.005, 0.995, points // 2))
    return np.union1d(quantiles, np.linspace(quantiles[0], quantiles[-1], points // 2))


def conditional_expectations(
    model: TableModel,
    matrix: Any,
    feature: int,
    grid: np.ndarray,
    progress: Callable[[float], object] | None = None,
) -> np.ndarray:
    """(grid, rows, outputs): each encoded row's outputs, after the link, with one feature set to each value.

    Their mean over the rows is the partial dependence.
    """
    rows = dense_columns(model.schema, matrix, slice(None)).T.copy()
    curves = np.empty((len(grid), len(rows), len(model.base)))
    for point, value in enumerate(grid):
        if progress:
            progress(point / len(grid))
        rows[:, feature] = value
        curves[point] = model.outputs(model.margins(rows))
    return curves
