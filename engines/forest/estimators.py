"""Random forests as scikit-learn estimators."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..errors import InputError
from ..estimator import TableClassifier, TableEstimator, TableRegressor
from ..threads import thread_count
from ..trees.importances import permutation_importances
from ..trees.intervals import prediction_intervals
from .settings import ForestSettings
from .trainer import ForestTrainer
from .votes import Votes

_THREADED_VALUES = 10_000
"""With fewer, growing a tree takes less time than handing it between threads."""


@dataclass(kw_only=True, eq=False, repr=False)
class _Forest(ForestSettings, TableEstimator):
    oob_score: bool = False
    """Off, as in scikit-learn."""
    warm_start: bool = False
    """Have `fit` keep the trees that there are, and add to them up to `n_estimators`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, categorical: Collection[str | int] = ()) -> Self:
        """`categorical` gives, by name or position, columns of numbers that stand for categories."""
        settings = self._checked_settings(ForestSettings)
        start = getattr(self, "model_", None) if self.warm_start else None
        if start and start.steps > settings.n_estimators:
            raise InputError(
                f"With warm_start, n_estimators must be at least the {start.steps} trees there are."
            )
        schema, rows = self._training_rows(X, y, sample_weight, categorical)
        threads = thread_count(settings.n_jobs) if rows.features.size > _THREADED_VALUES else 1
        trainer = ForestTrainer(settings, schema, rows, {}, threads=threads, start=start)
        if settings.oob_score and "oob" not in trainer.votes:
            raise InputError(
                "oob_score needs rows that trees leave out: turn bootstrap on, or lower subsample."
            )
        while trainer.progress < 1:
            trainer.grow()
        self.model_ = trainer.model()
        for name in ("oob_score_", "oob_prediction_", "oob_decision_function_"):
            vars(self).pop(name, None)
        if settings.oob_score:
            self._keep_out_of_bag(trainer.votes["oob"])
        return self

    def permutation_importances(
        self, X: Any, y: Any, sample_weight: Any = None, *, metric: str | None = None, repeats: int = 5
    ) -> np.ndarray:
        """(features, repeats): how much worse the metric gets on these rows with one feature shuffled."""
        rows = self._dataset(self._fitted().schema, X, y, sample_weight)
        return permutation_importances(self.model_, rows, metric, repeats=repeats, threads=self.n_jobs)

    def _fitted(self) -> Any:
        check_is_fitted(self)
        return self.model_

    def _keep_out_of_bag(self, votes: Votes) -> None:
        scores, classify = dict(votes.metrics()), self._task == "classification"
        self.oob_score_ = 1 - scores.get("error", np.nan) if classify else scores.get("r2", np.nan)
        # In partial mode the votes are for a sample of the rows.
        if self.partitions == 1 and classify:
            self.oob_decision_function_ = votes.outputs()
        elif self.partitions == 1:
            self.oob_prediction_ = votes.outputs()[:, 0]


class ForestClassifier(_Forest, TableClassifier):
    """A random forest, or with `extra_trees` extremely randomised trees. Its parameters are `ForestSettings`."""


class ForestRegressor(_Forest, TableRegressor):
    """A random forest, or with `extra_trees` extremely randomised trees. Its parameters are `ForestSettings`."""

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """(rows, 2): bounds that hold about this share of new rows' targets. Needs `oob_score=True`."""
        return prediction_intervals(self._fitted(), self._matrix(X), coverage, self.n_jobs)
