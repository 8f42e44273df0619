"""Boosting as scikit-learn estimators. Their parameters are `BoostingSettings`."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from ..dataset import Dataset
from ..errors import InputError
from ..estimator import TableClassifier, TableEstimator, TableRegressor
from ..loop import train
from ..metrics import find_metric
from ..schema import Schema
from ..threads import thread_count
from ..trees.model import TableModel
from .callbacks import RecordResults
from .settings import BoostingSettings
from .trainer import BoostingTrainer

_EVAL_PARTS = ("X", "y", "sample_weight", "group", "base_margin")


class _Boosting(BoostingSettings, TableEstimator):
    """After `fit`: `model_`, `n_iter_`, `best_iteration_` (from 1, or None) and `evals_result_[split][metric]`.

    Not every set is scored every round: `evals_steps_[split][metric]` holds the round of each value.
    """

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        group: Any = None,
        base_margin: Any = None,
        categorical: Collection[str | int] = (),
        eval_set: Sequence[Any] | Mapping[str, Any] | None = None,
        init_model: "TableModel | _Boosting | None" = None,
    ) -> Self:
        """Train on all of these rows.

        `group` holds each row's query or group id. `categorical` names columns of numbers that stand for
        categories. `eval_set` is a list or a dict of sets, each `(X, y)` or a dict of this method's first five
        arguments. Early stopping watches the one named valid, which in a list is the last. `init_model` is given
        `n_estimators` more rounds.
        """
        settings = self._checked_settings(BoostingSettings)
        start = init_model.model_ if isinstance(init_model, _Boosting) else init_model
        schema, rows = self._training_rows(X, y, sample_weight, categorical, start.schema if start else None)
        evals = {name: self._evaluation_rows(schema, parts) for name, parts in _by_name(eval_set).items()}
        if self._task == "ranking" and group is None and settings.objective == "auto":
            warnings.warn(
                "Without group there are no queries, so each row's relevance is fitted directly.",
                stacklevel=2,
            )
            settings.objective = "squared"
        settings.n_estimators += start.steps if start else 0
        # With nothing to read them, training metrics would only cost time.
        settings.eval_train &= bool(evals or settings.callbacks or settings.metrics)
        rows, threads = _with_extras(rows, group, base_margin), thread_count(settings.n_jobs)
        trainer = BoostingTrainer(settings, schema, rows, evals, threads=threads, start=start)
        recorder = RecordResults()
        stop = train(trainer, [*trainer.callbacks(), recorder])
        if stop and stop.best_step:
            trainer.best_step = stop.best_step
        self.model_ = trainer.model()
        self.n_iter_, self.best_iteration_ = trainer.step, trainer.best_step
        self.evals_result_, self.evals_steps_ = recorder.history, recorder.steps
        return self

    def predict_margin(self, X: Any, base_margin: Any = None) -> np.ndarray:
        """Raw scores: (rows,), or (rows, classes) with softmax. A base margin replaces the model's own base."""
        margins = self._margins(X)
        if base_margin is not None:
            margins += np.reshape(base_margin, margins.shape) - self.model_.base
        return margins[:, 0] if margins.shape[1] == 1 else margins

    def _evaluation_rows(self, schema: Schema, parts: Any) -> Dataset:
        given = dict(parts) if isinstance(parts, Mapping) else dict(zip(_EVAL_PARTS, parts, strict=False))
        if not {"X", "y"} <= set(given) <= set(_EVAL_PARTS):
            raise InputError(f"An evaluation set is (X, y), or a dict with some of {', '.join(_EVAL_PARTS)}.")
        rows = self._dataset(schema, given["X"], given["y"], given.get("sample_weight"))
        return _with_extras(rows, given.get("group"), given.get("base_margin"))


class BoostingClassifier(_Boosting, TableClassifier):
    """Gradient boosting for two or more classes."""

    def decision_function(self, X: Any) -> np.ndarray:
        margins = self.predict_margin(X)
        return margins[:, 1] - margins[:, 0] if margins.shape[1:] == (2,) else margins


class BoostingRegressor(_Boosting, TableRegressor):
    """Gradient boosting for a number."""


class BoostingRanker(_Boosting):
    """Gradient boosting that orders the rows of each query. `fit` takes their ids as `group`."""

    _task = "ranking"

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, group: Any = None) -> float:
        """NDCG@10. Without `group`, all rows are one query."""
        scores = self.predict(X)
        group = np.zeros(len(scores)) if group is None else group
        rows = _with_extras(self._dataset(self.model_.schema, X, y, sample_weight), group, None)
        return find_metric("ndcg@10", rows.group)(rows.target, scores, rows.weight)


def _by_name(sets: Sequence[Any] | Mapping[str, Any] | None) -> Mapping[str, Any]:
    if isinstance(sets, Mapping):
        return {"valid": sets} if "X" in sets else sets
    listed = (
        [sets] if isinstance(sets, tuple) and not isinstance(sets[0], tuple | Mapping) else list(sets or ())
    )
    return {
        "valid" if index == len(listed) else f"valid{index}": parts for index, parts in enumerate(listed, 1)
    }


def _with_extras(rows: Dataset, group: Any, base_margin: Any) -> Dataset:
    if group is not None:
        if np.shape(group) != (len(rows),):
            raise InputError(
                "group must hold one id for each row. From query sizes, use np.repeat(range(len(sizes)), sizes)."
            )
        rows = replace(rows, group=np.unique(np.asarray(group), return_inverse=True)[1])
    if base_margin is not None:
        margins = np.asarray(base_margin, np.float64)
        rows = replace(rows, base_margin=margins[:, None] if margins.ndim == 1 else margins)
    return rows
