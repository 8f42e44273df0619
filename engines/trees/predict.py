"""The one predictor."""

from typing import Any

import numpy as np

from ..schema import Schema
from .nodes import LEAF, Trees
from .walk import find_leaves, goes_left


class Predictor:
    def __init__(self, trees: Trees, weights: np.ndarray, base: np.ndarray, schema: Schema) -> None:
        self.trees, self.weights, self.base, self.schema = trees, weights, base, schema

    def _dense(self, matrix: Any) -> np.ndarray:
        if isinstance(matrix, np.ndarray):
            return np.ascontiguousarray(matrix, np.float64)
        dense = np.full(matrix.shape, 0.0 if self.schema.absent == "zero" else np.nan)
        dense[np.repeat(np.arange(len(dense)), np.diff(matrix.indptr)), matrix.indices] = matrix.data
        return dense

    def leaves(self, matrix: Any) -> np.ndarray:
        leaves = np.empty((matrix.shape[0], len(self.weights)), np.int32)
        for start in range(0, len(leaves), 1024):
            find_leaves(self.trees, self._dense(matrix[start : start + 1024]), leaves[start : start + 1024])
        return leaves

    def margins(self, matrix: Any, threads: int | None = None) -> np.ndarray:
        trees, leaves = self.trees, self.leaves(matrix)
        margins = np.tile(self.base, (len(leaves), 1))
        for tree, first in enumerate(trees.output):
            values = trees.value[trees.starts[tree] + leaves[:, tree]]
            margins[:, first : first + values.shape[1]] += self.weights[tree] * values
        return margins

    def path(self, row: Any, tree: int) -> list[int]:
        trees, values = self.trees, self._dense(row).ravel()
        root, path = trees.starts[tree], [0]
        while trees.feature[node := root + path[-1]] != LEAF:
            split = trees.threshold[node], trees.flags[node], trees.set_starts, trees.set_words
            path.append(int(trees.left[node]) + (not goes_left(values[trees.feature[node]], *split)))
        return path
