"""Exact Shapley values of a tree model's margins, as path-dependent TreeSHAP defines them."""

import functools
from itertools import pairwise
from typing import Any

import numpy as np

from ..errors import InputError
from ..threads import spread, thread_count
from .dense_columns import dense_columns
from .model import TreeModel
from .nodes import LEAF
from .shap_walk import Scratch, Survey, add_shares, survey_trees

BLOCK_ROWS = 128
"""Rows that walk a tree together: enough to fill the SIMD loops, few enough to stay in the cache."""
_SCRATCH_BYTES = 64 << 20
"""The most that a thread's stack and partial sums take. Very deep or wide models get smaller blocks."""


class TreeExplainer:
    """Surveys a model's trees once, for any number of batches of rows."""

    def __init__(self, model: TreeModel) -> None:
        self._schema = model.schema
        self._trees = trees = model.trees
        splits = trees.feature != LEAF
        self.features = np.flatnonzero(np.bincount(trees.feature[splits]))
        """The features that any tree splits on. The others' contributions are zero."""
        slots = np.zeros(len(model.schema.features), np.int32)
        slots[self.features] = np.arange(len(self.features))
        count, width = len(trees.step), trees.value.shape[1]
        self._survey = survey = Survey(
            slot=slots[trees.feature],
            left_share=np.zeros(len(splits)),
            audible=np.zeros(trees.value.shape, bool),
            depth=np.zeros(count, np.int64),
            distinct=np.zeros(count, np.int64),
            expected=np.zeros((count, width)),
        )
        largest = int(np.diff(trees.starts).max(initial=0))
        survey_trees(trees, survey, np.empty(largest), np.empty(largest, np.int64), np.full(len(slots), -1))
        if splits.any() and not trees.cover.any():
            raise InputError(
                "This model does not record how many rows reached its nodes, which contributions need."
            )

        self._weights = np.array(model.tree_weights, np.float64)
        self.baseline = np.array(model.base, np.float64)
        """(outputs,) the mean margin of the training rows."""
        outputs = trees.output[:, None] + np.arange(width)
        np.add.at(self.baseline, outputs, self._weights[:, None] * survey.expected)

        # n points integrate degree 2n - 1 exactly, and a path with d features gives degree d - 1.
        points = np.maximum((np.minimum(survey.depth, survey.distinct) + 1) // 2, 1)
        edges = [0, *(np.flatnonzero(np.diff(points)) + 1).tolist(), count] if count else []
        self._runs = [(first, stop, int(points[first])) for first, stop in pairwise(edges)]
        self._levels, self._points = int(survey.depth.max(initial=0)) + 1, int(points.max(initial=1))

    def contributions(
        self, matrix: Any, threads: int | None = None, outputs: slice = slice(None)
    ) -> np.ndarray:
        """(rows, outputs, features + 1), baseline last, for a run of the outputs."""
        baseline = self.baseline[outputs]
        result = np.zeros((matrix.shape[0], len(baseline), len(self._schema.features) + 1))
        result[:, :, -1] = baseline
        self._fill(result, self.features, matrix, threads, outputs.indices(len(self.baseline))[0])
        return result

    def used_contributions(self, matrix: Any, threads: int | None = None) -> np.ndarray:
        """(rows, outputs, len(self.features)): all that is not zero, for tables with very many columns."""
        result = np.zeros((matrix.shape[0], len(self.baseline), len(self.features)))
        self._fill(result, slice(None), matrix, threads, 0)
        return result

    def _fill(self, result: np.ndarray, places: Any, matrix: Any, threads: int | None, output: int) -> None:
        """`output` is the first that `result` has."""
        width = result.shape[1]
        row_bytes = 8 * (3 * self._levels * (self._points + 1) + (width + 1) * len(self.features))
        block = max(1, min(BLOCK_ROWS, _SCRATCH_BYTES // row_bytes, len(result)))
        starts = range(0, len(result), block)
        threads = max(1, min(thread_count(threads), len(starts)))

        def work(thread: int) -> None:
            scratch = self._scratch(block)
            for start in starts[thread::threads]:
                shares = self._block_shares(matrix[start : start + block], output, width, scratch)
                result[start : start + block, :, places] = shares.transpose(2, 0, 1)

        spread(work, range(threads), threads)

    def _block_shares(self, block: Any, output: int, width: int, scratch: Scratch) -> np.ndarray:
        columns = dense_columns(self._schema, block, self.features)
        shares = np.zeros((width, *columns.shape))
        trees, survey, weights = self._trees, self._survey, self._weights
        for first, stop, points in self._runs:
            rule = _quadrature(points)
            add_shares(trees, survey, first, stop, output, weights, *rule, columns, scratch, shares)
        return shares

    def _scratch(self, rows: int) -> Scratch:
        levels, points = self._levels, self._points
        scratch = Scratch(
            reach=np.empty((levels, points, rows)),
            below=np.empty((2 * levels, points, rows)),
            satisfied=np.empty((levels, rows)),
            went_left=np.empty((levels, rows)),
            lean=np.empty((levels, rows)),
            passed=np.empty(levels),
            node=np.empty(levels, np.int64),
            visited=np.empty(levels, np.int64),
            earlier=np.empty(levels, np.int64),
            latest=np.zeros(len(self.features), np.int64),
        )
        scratch.reach[0] = scratch.satisfied[0] = scratch.passed[0] = 1
        return scratch


@functools.cache
def _quadrature(points: int) -> tuple[np.ndarray, np.ndarray]:
    """Gauss-Legendre points and weights on 0 to 1."""
    places, weights = np.polynomial.legendre.leggauss(points)
    return (places + 1) / 2, weights / 2
