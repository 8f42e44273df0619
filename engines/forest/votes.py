"""The running sum of the trees' predictions for a set of rows, and its metrics."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..dataset import Dataset, concatenated
from ..jit import kernel
from ..metrics import find_metric
from ..schema import Schema
from ..trees.intervals import interval_scores
from ..trees.nodes import Trees
from ..trees.predict import Predictor
from .bagging import draw_rows
from .partial import Partitions
from .settings import ForestSettings

_WATCHED_ROWS, _WATCHED_VALUES = 100_000, 1_000_000
_COPIED_COLUMNS = 300
"""Copying out longer rows would cost more than predicting the unwanted ones."""


class Ballot(NamedTuple):
    """One tree's predictions for some of the rows."""

    rows: np.ndarray
    values: np.ndarray


class Votes:
    def __init__(self, rows: Dataset, schema: Schema, base: np.ndarray) -> None:
        self.rows, self._schema, self._base = rows, schema, base
        self._sums, self._squares = np.zeros((len(rows), len(base))), np.zeros(len(rows))
        self._counts = np.zeros(len(rows))

    def ballot(self, tree: Trees, rows: np.ndarray | None = None) -> Ballot:
        """Changes nothing, so any thread may call it."""
        matrix, predictor = (
            self.rows.features,
            Predictor(tree, tree.weight, np.zeros_like(self._base), self._schema),
        )
        if rows is None:
            return Ballot(np.arange(len(self.rows)), predictor.predict(matrix, 1))
        if not isinstance(matrix, np.ndarray):
            return Ballot(rows, predictor.predict(matrix[rows], 1))
        if matrix.shape[1] > _COPIED_COLUMNS:
            return Ballot(rows, predictor.predict(matrix, 1)[rows])
        return Ballot(rows, predictor.predict(matrix.take(rows, axis=0), 1))

    def add(self, ballot: Ballot) -> None:
        _add(*ballot, self._sums, self._squares, self._counts)

    def outputs(self) -> np.ndarray:
        """(rows, outputs): NaN for a row with no vote yet."""
        with np.errstate(invalid="ignore"):
            return self._sums / self._counts[:, None] + self._base

    def metrics(self) -> Iterator[tuple[str, float]]:
        """Over the rows that have a vote. Nothing if none has."""
        scored = self._scored()
        target, weight = self.rows.target[scored], _part(self.rows.weight, scored)
        if not len(target):
            return
        if len(self._base) > 2:
            # Both metrics need only how each row's own class fared, which spares passes over every class.
            own = self.rows.target.astype(np.intp)
            chances = self._sums[np.arange(len(own)), own][scored] / self._counts[scored]
            for name, outputs in ("error", (self._sums.argmax(axis=1) == own)[scored]), ("logloss", chances):
                yield name, find_metric(name)(np.ones(len(target)), outputs, weight)
            return
        outputs = self._sums[scored, -1] / self._counts[scored] + self._base[0]
        for name in metric_names(self._schema):
            yield name, find_metric(name)(target, outputs, weight)

    def interval_scores(self, trees: Trees) -> np.ndarray | None:
        scored = self._scored()
        counts = self._counts[scored]
        if not len(counts):
            return None
        means = self._sums[scored, 0] / counts
        errors, variances = (
            self.rows.target[scored] - self._base[0] - means,
            self._squares[scored] / counts - means**2,
        )
        return interval_scores(trees, errors, variances, _part(self.rows.weight, scored))

    def _scored(self) -> Any:
        counted = self._counts > 0 if self.rows.weight is None else self._counts * self.rows.weight > 0
        return slice(None) if counted.all() else np.flatnonzero(counted)


class WatchedRows:
    """The training rows that get out-of-bag votes: all of them, or in partial mode some from each partition."""

    def __init__(self, partitions: Partitions, settings: ForestSettings) -> None:
        self._settings, self._sizes = settings, partitions.sizes
        if len(self._sizes) == 1:
            self.rows, self._places = partitions.load(0), [slice(None)]
            self._starts = [0, len(self.rows)]
            return
        first = partitions.load(0, np.arange(min(100, self._sizes[0])))
        most = min(_WATCHED_ROWS, _WATCHED_VALUES * len(first) // max(1, first.features.size))
        self._places = [
            np.sort(np.random.default_rng(partition).permutation(size)[: max(1, most // len(self._sizes))])
            for partition, size in enumerate(self._sizes)
        ]
        self.rows = concatenated([partitions.load(*wanted) for wanted in enumerate(self._places)])
        self._starts = np.cumsum([0, *map(len, self._places)])

    def unseen_by(self, partition: int, seed: int) -> np.ndarray:
        """The rows that a tree did not draw, which include those of every other partition."""
        unseen = np.ones(len(self.rows), bool)
        times = draw_rows(self._settings, self._sizes[partition], seed)[self._places[partition]]
        unseen[self._starts[partition] : self._starts[partition + 1]] = times == 0
        return np.flatnonzero(unseen)


def metric_names(schema: Schema) -> tuple[str, ...]:
    """The headline first."""
    if schema.task != "classification":
        return "rmse", "mae", "r2"
    return ("error", "logloss", "auc") if len(schema.classes) == 2 else ("error", "logloss")


def _part(array: np.ndarray | None, rows: Any) -> np.ndarray | None:
    return None if array is None else array[rows]


@kernel
def _add(rows: Any, values: Any, sums: Any, squares: Any, counts: Any) -> None:
    for place, row in enumerate(rows):
        for output in range(values.shape[1]):
            sums[row, output] += values[place, output]
        squares[row] += values[place, 0] * values[place, 0]
        counts[row] += 1
