"""How much each feature matters to a model."""

from collections.abc import Callable, Iterator
from typing import Any, Literal

import numpy as np

from ..dataset import Dataset
from ..metric_names import higher_is_better
from ..metrics import find_metric
from .model import TableModel, TreeModel
from .nodes import LEAF


def split_importances(model: TreeModel, kind: Literal["gain", "cover", "splits"] = "gain") -> np.ndarray:
    """(features,) totals over each feature's splits. A forest's gain is its fall in impurity."""
    trees = model.trees
    splits = np.flatnonzero(trees.feature != LEAF)
    amounts = None if kind == "splits" else getattr(trees, kind)[splits]
    return np.bincount(trees.feature[splits], amounts, len(model.schema.features)).astype(np.float64)


def permutation_metric(model: TableModel) -> str:
    """The default. A forest's probabilities can be exactly 0, which makes its logloss erratic."""
    if model.schema.task == "classification":
        return "error" if model.kind == "forest" else "logloss"
    return "ndcg@10" if model.schema.task == "ranking" else "rmse"


def permutation_importances(
    model: TableModel,
    rows: Dataset,
    metric: str | None = None,
    *,
    repeats: int = 5,
    seed: int = 0,
    threads: int | None = None,
    progress: Callable[[float], object] | None = None,
) -> np.ndarray:
    """(features, repeats): how much worse the metric gets with one feature shuffled among the rows.

    Use rows that the model did not train on. `progress` is given the share done, and may raise to cancel.
    """
    metric = metric or permutation_metric(model)
    measure, sign = find_metric(metric, rows.group), -1 if higher_is_better(metric) else 1

    def loss(matrix: Any) -> float:
        margins = model.margins(matrix, threads)
        if rows.base_margin is not None:
            margins += rows.base_margin - model.base
        return sign * measure(rows.target, model.outputs(margins), rows.weight)

    importances = np.zeros((len(model.schema.features), repeats))
    is_tree = isinstance(model, TreeModel)
    used = np.flatnonzero(split_importances(model, "splits")) if is_tree else np.arange(len(importances))
    unshuffled, random = loss(rows.features), np.random.default_rng(seed)
    for repeat in range(repeats):
        for place, matrix in enumerate(_each_shuffled(rows.features, used, random.permutation(len(rows)))):
            importances[used[place], repeat] = loss(matrix) - unshuffled
            if progress:
                progress((repeat + (place + 1) / len(used)) / repeats)
    return importances


def _each_shuffled(matrix: Any, features: np.ndarray, order: np.ndarray) -> Iterator[Any]:
    """One copy of the matrix, with each feature in turn put in this order."""
    if isinstance(matrix, np.ndarray):
        shuffled = matrix.copy()
        for feature in features:
            shuffled[:, feature] = matrix[order, feature]
            yield shuffled
            shuffled[:, feature] = matrix[:, feature]
        return
    columns, new_rows = matrix.tocsc(copy=True), np.argsort(order)
    for feature in features:
        entry_rows = columns.indices[columns.indptr[feature] : columns.indptr[feature + 1]]
        original = entry_rows.copy()
        entry_rows[:] = new_rows[original]
        yield columns.tocsr()
        entry_rows[:] = original
