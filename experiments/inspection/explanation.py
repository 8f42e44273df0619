"""Everything that the Explain tab has worked out for one model and one set of rows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...engines.dataset import Dataset
from ...engines.trees.dense_columns import dense_columns
from ...engines.trees.dependence import conditional_expectations
from ...engines.trees.importances import permutation_importances, split_importances
from ...engines.trees.model import TableModel, TreeModel
from .attribution import Attribution, attribute, sample_rows
from .feature_axis import FeatureAxis

Progress = Callable[[float], object]

_SHUFFLED_ROWS, _REPEATS = 5000, 3
_DEPENDENCE_ROWS, _DEPENDENCE_NUMBERS = 500, 5_000_000


class Dependence(NamedTuple):
    feature: int
    axis: FeatureAxis
    curves: np.ndarray
    """(axis.grid, rows, outputs) after the link."""


@dataclass(eq=False)
class Explanation:
    """Each `find_` method does its work once. Their `progress` may raise to cancel."""

    model: TableModel
    rows: Dataset | None
    sample_size: int
    by_splits: dict[str, np.ndarray] = field(init=False)
    """Total gain, cover and splits, for a model that has trees."""
    attribution: Attribution | None = None
    """It grows batch by batch."""
    permutation: np.ndarray | None = None
    """(features, repeats)."""
    dependence: Dependence | None = None
    _attributed: bool = False

    def __post_init__(self) -> None:
        self.by_splits = {}
        if isinstance(self.model, TreeModel):
            self.by_splits = {
                kind: split_importances(self.model, kind) for kind in ("gain", "cover", "splits")
            }

    def find_attribution(self, progress: Progress) -> None:
        if self.rows is not None and not self._attributed:
            for done, attribution in attribute(self.model, self.rows.features, self.sample_size):
                self.attribution, self._attributed = attribution, done == 1
                progress(done)

    def find_permutation(self, progress: Progress) -> None:
        rows = self.rows
        if rows is None or self.permutation is not None or np.isnan(rows.target).any():
            return
        chosen = sample_rows(len(rows), max(self.sample_size, _SHUFFLED_ROWS))
        if self.model.schema.task == "ranking":
            if rows.group is None:
                return
            # A query is scored whole or not at all.
            queries = np.unique(rows.group)
            queries = queries[sample_rows(len(queries), max(1, len(queries) * len(chosen) // len(rows)))]
            chosen = np.flatnonzero(np.isin(rows.group, queries))
        self.permutation = permutation_importances(
            self.model, rows.take(chosen), repeats=_REPEATS, progress=progress
        )

    def find_dependence(self, feature: int, progress: Progress) -> None:
        if self.rows is None or (self.dependence and self.dependence.feature == feature):
            return
        schema = self.model.schema
        sample = self.rows.features[sample_rows(len(self.rows), self.sample_size)]
        axis = FeatureAxis(schema.features[feature], dense_columns(schema, sample, [feature])[0])
        count = max(
            1,
            min(
                _DEPENDENCE_ROWS, _DEPENDENCE_NUMBERS // max(len(schema.features), 50 * len(self.model.base))
            ),
        )
        curves = conditional_expectations(self.model, sample[:count], feature, axis.grid, progress)
        self.dependence = Dependence(feature, axis, curves)
