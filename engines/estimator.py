"""What the scikit-learn estimators share.

An estimator inherits a settings class, which gives it its parameters, and one of the classes here. Its `fit`
calls `_checked_settings` and `_training_rows`, trains, and sets `model_`.
"""

from collections.abc import Collection
from typing import Any, ClassVar, TypeVar

import msgspec
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    _check_sample_weight,
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from .dataset import Dataset
from .errors import InputError
from .schema import Schema, Task, fit_schema
from .settings import build_settings, values_of
from .threads import thread_count
from .trees.importances import split_importances
from .trees.model import TableModel, TreeModel

Settings = TypeVar("Settings")

_LABELS_AT_ONCE = 1 << 18


class TableEstimator(BaseEstimator):
    """Takes arrays, sparse matrices, and pandas or polars frames, whose columns are matched by name."""

    _task: ClassVar[Task]
    n_jobs: int | None
    model_: TableModel

    def predict(self, X: Any) -> np.ndarray:
        outputs = self._outputs(X)
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs

    def apply(self, X: Any) -> np.ndarray:
        """(rows, trees): the leaf that each row reaches."""
        matrix, model = self._matrix(X), self.model_.best()
        if not isinstance(model, TreeModel):
            raise InputError("A linear model has no leaves.")
        return model.leaves(matrix)

    def contributions(self, X: Any) -> np.ndarray:
        """(rows, outputs, features + 1): SHAP values that sum to the margins, with the baseline last."""
        matrix = self._matrix(X)
        return self.model_.best().margin_contributions(matrix, thread_count(self.n_jobs))

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's share of the splits' total gain."""
        check_is_fitted(self, "model_")
        model = self.model_.best()
        if not isinstance(model, TreeModel):
            raise AttributeError("A linear model has coefficients, not importances.")
        gains = split_importances(model)
        return gains / (gains.sum() or 1)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        return tags

    def _checked_settings(self, cls: type[Settings]) -> Settings:
        return build_settings(cls, values_of(self, cls))

    def _training_rows(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        categorical: Collection[str | int] = (),
        schema: Schema | None = None,
    ) -> tuple[Schema, Dataset]:
        """Fit a schema unless given one, set `n_features_in_` and its kin, and encode the rows."""
        X = _checked_rows(X, numeric=not len(categorical))
        validate_data(self, X, y, skip_check_array=True)
        name = getattr(y, "name", None)
        any_type: Any = None
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=any_type, input_name="y"), warn=True)
        labels = y
        if self._task == "classification":
            for part in _parts(y):
                check_classification_targets(part)
            labels = _distinct(y)
        schema = schema or fit_schema(X, labels, self._task, categorical=list(categorical))
        if isinstance(name, str) and name:
            schema = msgspec.structs.replace(schema, target=name)
        if self._task == "classification":
            self.classes_ = np.array(schema.classes, y.dtype)
        return schema, self._dataset(schema, X, y, sample_weight)

    def _dataset(self, schema: Schema, X: Any, y: Any, sample_weight: Any = None) -> Dataset:
        """Encode labelled rows by a schema that is already fitted."""
        matrix = schema.encode(X)
        check_consistent_length(matrix, y)
        if sample_weight is not None:
            sample_weight = _check_sample_weight(
                sample_weight, matrix, dtype=np.float64, ensure_non_negative=True
            )
        y = np.ravel(y)
        if schema.classes and y.dtype.kind in "biuf":
            # Encoding only the distinct labels spares a slow argsort of them all. Boosting reads float32 as it is.
            labels = _distinct(y)
            indices = schema.encode_target(labels).astype(np.float32)
            same = np.array_equal(indices, labels)
            target = y.astype(np.float32, copy=False) if same else indices[labels.searchsorted(y)]
            return Dataset(matrix, target, sample_weight)
        return Dataset(matrix, schema.encode_target(y), sample_weight)

    def _matrix(self, X: Any) -> Any:
        check_is_fitted(self)
        schema = self.model_.schema
        if not _is_frame(X):
            X = _checked_rows(
                X, numeric=all(f.categories is None and f.date is None for f in schema.features)
            )
            if X.shape[1] != len(schema.columns):
                raise InputError(
                    f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                    f"{len(schema.columns)} features as input."
                )
        return schema.encode(X)

    def _margins(self, X: Any) -> np.ndarray:
        matrix = self._matrix(X)
        return self.model_.best().margins(matrix, thread_count(self.n_jobs))

    def _outputs(self, X: Any) -> np.ndarray:
        matrix = self._matrix(X)
        return self.model_.best().predictions(matrix, thread_count(self.n_jobs))


class TableClassifier(ClassifierMixin, TableEstimator):
    _task = "classification"

    def predict(self, X: Any) -> np.ndarray:
        outputs = self._outputs(X)
        return self.classes_[self.model_.decide(outputs)]

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._outputs(X)


class TableRegressor(RegressorMixin, TableEstimator):
    _task = "regression"


def _is_frame(rows: Any) -> bool:
    return hasattr(rows, "columns") and hasattr(rows, "dtypes")


def _checked_rows(rows: Any, numeric: bool) -> Any:
    if _is_frame(rows):
        if 0 in rows.shape:
            raise InputError(f"The table is empty: its shape is {rows.shape}.")
        return rows
    options: dict[str, Any] = {"accept_sparse": "csr", "dtype": [np.float64, np.float32] if numeric else None}
    return check_array(rows, ensure_all_finite=False, **options)


def _parts(labels: np.ndarray) -> list[np.ndarray]:
    """Copies of all the labels at once would stay in the allocator's heap through the fit, and raise its peak."""
    return np.array_split(labels, 1 + len(labels) // _LABELS_AT_ONCE)


def _distinct(labels: np.ndarray) -> np.ndarray:
    return np.unique(np.concatenate([np.unique(part) for part in _parts(labels)]))
