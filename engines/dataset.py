"""Rows as the tree engines take them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Dataset:
    features: Any
    """(rows, features) float32 or float64, or a scipy CSR matrix: what `Schema.encode` returns."""
    target: np.ndarray
    """(rows,) float64. In classification, indices into `Schema.classes`, which may be float32."""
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


def concatenated(parts: Sequence[Dataset]) -> Dataset:
    """The rows of several sets, whose groups are kept apart. A set without weights has weights of 1."""
    if isinstance(parts[0].features, np.ndarray):
        features = np.concatenate([part.features for part in parts])
    else:
        from scipy.sparse import vstack

        features = vstack([part.features for part in parts], format="csr")
    weight = group = base_margin = None
    if any(part.weight is not None for part in parts):
        weight = np.concatenate(
            [np.ones(len(part)) if part.weight is None else part.weight for part in parts]
        )
    if len(groups := [part.group for part in parts if part.group is not None]) == len(parts):
        ranks = [np.unique(ids, return_inverse=True)[1] for ids in groups]
        group = np.concatenate([ids * len(parts) + at for at, ids in enumerate(ranks)])
    if len(margins := [part.base_margin for part in parts if part.base_margin is not None]) == len(parts):
        base_margin = np.concatenate(margins)
    return Dataset(features, np.concatenate([part.target for part in parts]), weight, group, base_margin)
