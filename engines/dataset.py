"""Rows as the tree engines take them."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Dataset:
    features: Any
    """(rows, features) float32 or float64, or a scipy CSR matrix: what `Schema.encode` returns."""
    target: np.ndarray
    """(rows,) float64. In classification, indices into `Schema.classes`."""
    weight: np.ndarray | None = None
    """(rows,) float64."""
    group: np.ndarray | None = None
    """(rows,) int64 ids of queries or other groups, in any order."""
    base_margin: np.ndarray | None = None
    """(rows, outputs) float64, used in place of the model's own base."""

    def __len__(self) -> int:
        return len(self.target)

    def take(self, rows: np.ndarray) -> "Dataset":
        parts = (self.weight, self.group, self.base_margin)
        return Dataset(self.features[rows], self.target[rows], *(p if p is None else p[rows] for p in parts))
