"""Some columns of an encoded matrix as plain numbers, whether it is dense or sparse."""

from typing import Any

import numpy as np

from ..schema import Schema


def dense_columns(schema: Schema, matrix: Any, features: Any) -> np.ndarray:
    """(len(features), rows) float64, with what a sparse matrix leaves out filled in as the schema says."""
    if isinstance(matrix, np.ndarray):
        return np.ascontiguousarray(matrix.T[features], np.float64)
    entries = matrix[:, features].tocoo()
    columns = np.full(entries.shape[::-1], 0.0 if schema.absent == "zero" else np.nan)
    columns[entries.col, entries.row] = entries.data
    return columns
