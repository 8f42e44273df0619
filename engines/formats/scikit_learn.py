"""Fitted scikit-learn trees, forests and boosters as Sapwood models."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn import dummy, ensemble, tree

from ..errors import InputError
from ..schema import Schema
from ..trees.model import Link, TreeModel
from ..trees.nodes import CATEGORICAL, LEAF, MISSING_LEFT, UNSEEN_LEFT, Trees, no_trees
from ..trees.precision import floor32, upper_edge
from .foreign_schema import foreign_schema
from .reshaping import imported_trees, offsets

_TREES = (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor)
_FORESTS = (
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
)
_BOOSTERS = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
_HISTOGRAM_BOOSTERS = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)
_LOSSES: dict[str, tuple[str, Link]] = {
    "squared_error": ("squared", "identity"),
    "absolute_error": ("absolute", "identity"),
    "huber": ("huber", "identity"),
    "quantile": ("quantile", "identity"),
    "poisson": ("poisson", "exp"),
    "gamma": ("gamma", "exp"),
    "log_loss": ("logistic", "sigmoid"),
    "exponential": ("exponential", "sigmoid"),
}


def convert_scikit_learn(estimator: Any) -> TreeModel:
    name = type(estimator).__name__
    if not isinstance(estimator, _TREES + _FORESTS + _BOOSTERS + _HISTOGRAM_BOOSTERS):
        raise InputError(
            f"Sapwood cannot import a {name}. It takes XGBoost and LightGBM models, and scikit-learn's "
            "decision trees, random forests, extra trees and gradient boosting."
        )
    if not hasattr(estimator, "n_features_in_"):
        raise InputError(f"This {name} is not fitted yet.")
    if isinstance(getattr(estimator, "classes_", None), list):
        raise InputError(f"This {name} has several targets, and a Sapwood classifier has one.")
    if isinstance(estimator, _HISTOGRAM_BOOSTERS):
        return _histogram_booster(estimator)
    return _booster(estimator) if isinstance(estimator, _BOOSTERS) else _forest(estimator)


def _schema(estimator: Any, categories: Mapping[int, Sequence[Any]]) -> Schema:
    names = list(getattr(estimator, "feature_names_in_", ()))
    classes = estimator.classes_.tolist() if hasattr(estimator, "classes_") else ()
    task = "classification" if classes else "regression"
    return foreign_schema(estimator.n_features_in_, names, categories, task, classes)


def _forest(estimator: Any) -> TreeModel:
    trees = _classic_trees(getattr(estimator, "estimators_", [estimator]), per_step=1, scale=1)
    return TreeModel(
        schema=_schema(estimator, {}),
        kind="forest",
        objective=estimator.criterion.removesuffix("_error"),
        base=np.zeros(trees.value.shape[1]),
        trees=trees,
        average=True,
    )


def _booster(estimator: Any) -> TreeModel:
    if estimator.init_ != "zero" and not isinstance(
        estimator.init_, dummy.DummyClassifier | dummy.DummyRegressor
    ):
        raise InputError("This booster starts from another model's predictions (init), which is not a tree.")
    # The exponential loss's probability is the sigmoid of twice the sum.
    scale = 2 if estimator.loss == "exponential" else 1
    base = scale * estimator._raw_predict_init(np.zeros((1, estimator.n_features_in_), np.float32))[0]
    trees = _classic_trees(estimator.estimators_.ravel(), len(base), scale * estimator.learning_rate)
    return _boosted(estimator, _schema(estimator, {}), base, trees, getattr(estimator, "alpha", None))


def _boosted(estimator: Any, schema: Schema, base: np.ndarray, trees: Trees, quantile: Any) -> TreeModel:
    if estimator.loss not in _LOSSES:
        raise InputError(f"Sapwood has no link function for the loss {estimator.loss!r}.")
    objective, link = ("softmax", "softmax") if len(base) > 1 else _LOSSES[estimator.loss]
    return TreeModel(
        schema=schema,
        kind="boosting",
        objective=objective,
        objective_options={"quantile": quantile} if objective == "quantile" else {},
        base=base.astype(np.float64),
        link=link,
        trees=trees,
    )


def _laid_out(sizes: list[int], per_step: int) -> Trees:
    step, output = np.divmod(np.arange(len(sizes)), per_step)
    return no_trees()._replace(
        starts=offsets(sizes), step=step + 1, output=output, weight=np.ones(len(sizes))
    )


def _classic_trees(members: Sequence[Any], per_step: int, scale: float) -> Trees:
    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(member.tree_, name) for member in members])

    sizes = [member.tree_.node_count for member in members]
    trees, left, right = _laid_out(sizes, per_step), joined("children_left"), joined("children_right")
    cover, root = joined("weighted_n_node_samples"), np.repeat(trees.starts[:-1], sizes)
    impurity = cover * joined("impurity")
    trees = trees._replace(
        feature=np.where(left < 0, LEAF, joined("feature")),
        # These trees round a value to float32 before they compare it.
        threshold=upper_edge(floor32(joined("threshold"))),
        left=left,
        flags=joined("missing_go_to_left") * MISSING_LEFT,
        value=scale * joined("value").reshape(len(left), -1),
        cover=cover,
        rows=joined("n_node_samples"),
        gain=impurity - impurity[root + left] - impurity[root + right],
    )
    return imported_trees(trees, right)


def _histogram_booster(estimator: Any) -> TreeModel:
    members = [member for step in estimator._predictors for member in step]
    nodes = np.concatenate([member.nodes for member in members])
    sizes = [len(member.nodes) for member in members]
    columns, categories = np.arange(estimator.n_features_in_), {}
    if estimator.is_categorical_ is not None:
        # These boosters move the category columns to the front, and treat an unseen category as missing.
        columns = np.argsort(~estimator.is_categorical_, kind="stable")
        encoder = estimator._preprocessor.named_transformers_["encoder"]
        for column, values in zip(columns.tolist(), encoder.categories_, strict=False):
            categories[column] = [value for value in values.tolist() if value == value and value is not None]
    bitsets = np.concatenate([member.raw_left_cat_bitsets for member in members])
    first_set = np.repeat(offsets([len(member.raw_left_cat_bitsets) for member in members])[:-1], sizes)
    on_set, missing_left = nodes["is_categorical"] > 0, nodes["missing_go_to_left"] > 0
    base = estimator._baseline_prediction.ravel()
    trees = _laid_out(sizes, len(base))._replace(
        feature=np.where(nodes["is_leaf"], LEAF, columns[nodes["feature_idx"]]),
        threshold=np.where(on_set, first_set + nodes["bitset_idx"], nodes["num_threshold"]),
        left=nodes["left"],
        flags=missing_left * MISSING_LEFT | on_set * CATEGORICAL | (on_set & missing_left) * UNSEEN_LEFT,
        value=nodes["value"][:, np.newaxis],
        cover=nodes["count"],
        rows=nodes["count"],
        gain=nodes["gain"],
        set_starts=np.arange(len(bitsets) + 1) * bitsets.shape[1],
        set_words=bitsets.ravel(),
    )
    trees = imported_trees(trees, nodes["right"])
    return _boosted(
        estimator, _schema(estimator, categories), base, trees, getattr(estimator, "quantile", None)
    )
