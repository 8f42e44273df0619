"""Whether settings suit a table, found out before anything is trained."""

from typing import Any

import numpy as np

from ..class_weights import class_weights
from ..dataset import Dataset
from ..errors import InputError, SettingsError
from ..metrics import CLASS_METRICS, RANK_METRICS, split_metric_name
from ..schema import Schema, Task
from .settings import BoostingSettings, is_code

RANKING = ("lambdarank", "pairwise")
_NUMERIC = ("squared", "absolute", "huber", "quantile", "poisson", "gamma", "tweedie")
_LARGEST = 1e30
"""Gradients are single precision, and need room for weights."""
_MOST_RELEVANCE = 31


def implied_task(settings: BoostingSettings) -> Task | None:
    """The task that the objective settles, if it does. Logistic loss also fits shares between 0 and 1."""
    if settings.objective in _NUMERIC:
        return "regression"
    return (
        "ranking"
        if settings.objective in RANKING
        else "classification"
        if settings.objective == "softmax"
        else None
    )


def objective_name(settings: BoostingSettings, schema: Schema) -> str:
    """The built-in objective in use or, beside a user's own, the one that the task would have had."""
    if settings.objective != "auto" and not is_code(settings.objective):
        return settings.objective
    if schema.task == "classification":
        return "softmax" if len(schema.classes) > 2 else "logistic"
    return "lambdarank" if schema.task == "ranking" else "squared"


def output_count(settings: BoostingSettings, schema: Schema) -> int:
    return len(schema.classes) if objective_name(settings, schema) == "softmax" else 1


def check_task(settings: BoostingSettings, schema: Schema, train: Dataset) -> None:
    objective = objective_name(settings, schema)
    if not len(train) or not schema.features:
        raise InputError("There are no rows or no columns to train on.")
    _check_objective(objective, schema)
    check_rows(settings, schema, train, "training")
    if train.weight is not None and not train.weight.any():
        raise InputError("Every training row has a weight of zero.")
    class_weights(settings.class_weight, schema, np.ones(len(schema.classes)))
    if settings.scale_pos_weight != 1 and len(schema.classes) != 2:
        raise SettingsError({"scale_pos_weight": "needs a target with two classes. Use class_weight."})
    _check_base_score(settings.base_score, objective)
    _check_metrics(settings, schema, objective)
    if monotone_directions(settings, schema).any() and objective in ("absolute", "quantile"):
        raise SettingsError(
            {"monotone_constraints": f"cannot be kept with the {objective} objective. Try huber."}
        )
    interaction_groups(settings, schema)


def check_rows(settings: BoostingSettings, schema: Schema, rows: Dataset, name: str) -> None:
    """Check the targets, weights, groups and base margins of the training rows or of an evaluation set."""
    objective, target = objective_name(settings, schema), rows.target
    least, most = target.min(initial=np.inf), target.max(initial=-np.inf)
    domains = {
        "poisson": (least >= 0, "at least 0"),
        "tweedie": (least >= 0, "at least 0"),
        "gamma": (least > 0, "above 0"),
        "logistic": (least >= 0 and most <= 1, "from 0 to 1"),
        "lambdarank": (least >= 0 and most <= _MOST_RELEVANCE, f"from 0 to {_MOST_RELEVANCE}"),
    }
    if not least >= -_LARGEST or not most <= _LARGEST:
        raise InputError(
            f"The target {schema.target!r} has {name} values that are NaN, infinite or beyond 1e30."
        )
    inside, domain = domains.get(objective, (True, ""))
    if not inside:
        raise InputError(
            f"The {objective} objective needs a target that is {domain}, but {schema.target!r} runs from "
            f"{least:g} to {most:g} in the {name} rows. Choose another objective."
        )
    if rows.weight is not None:
        check_weights(rows.weight, len(rows))
    if objective in RANKING and rows.group is None:
        raise InputError(f"Ranking needs a group column that names the query of each {name} row.")
    if rows.base_margin is not None:
        shape = (len(rows), output_count(settings, schema))
        if rows.base_margin.shape != shape or not np.isfinite(rows.base_margin).all():
            raise InputError(f"The base margin must be {shape[1]} finite number(s) for each {name} row.")
    if settings.booster == "linear":
        values = rows.features if isinstance(rows.features, np.ndarray) else rows.features.data
        if np.isinf(values).any():
            raise InputError(f"The linear booster cannot use the infinite values in the {name} rows.")


def check_weights(weight: np.ndarray, rows: int) -> None:
    if weight.shape != (rows,) or not (weight.min(initial=0) >= 0 and weight.max(initial=0) <= _LARGEST):
        raise InputError(f"Weights must be {rows:,} numbers from 0 to 1e30, one for each row.")


def monotone_directions(settings: BoostingSettings, schema: Schema) -> np.ndarray:
    """(features,) int64: 1, 0 or -1."""
    given, directions = settings.monotone_constraints or {}, np.zeros(len(schema.features), np.int64)
    if not isinstance(given, dict) and len(given) != len(directions):
        problem = f"lists {len(given)} columns, but there are {len(directions)}. Name them: age=1, price=-1."
        raise SettingsError({"monotone_constraints": problem})
    for column, direction in given.items() if isinstance(given, dict) else enumerate(given):
        index = _feature_index(column, schema, "monotone_constraints")
        if direction and schema.features[index].categories is not None:
            raise SettingsError(
                {"monotone_constraints": f"{schema.names[index]!r} is a category, with no order."}
            )
        directions[index] = direction
    return directions


def interaction_groups(settings: BoostingSettings, schema: Schema) -> np.ndarray:
    """(groups, features) uint8: 1 for members."""
    groups = np.zeros((len(settings.interaction_constraints), len(schema.features)), np.uint8)
    for members, columns in zip(groups, settings.interaction_constraints, strict=True):
        members[[_feature_index(column, schema, "interaction_constraints") for column in columns]] = 1
    return groups


def _feature_index(column: Any, schema: Schema, key: str) -> int:
    if column in schema.names:
        return schema.names.index(column)
    if column in range(len(schema.features)):
        return column
    raise SettingsError({key: f"{column!r} is not one of the model's columns."})


def _check_objective(objective: str, schema: Schema) -> None:
    classes = len(schema.classes)
    if schema.task == "classification" and classes < 2:
        raise InputError(
            f"The target {schema.target!r} has only one class, so there is nothing to tell apart."
        )
    suitable = {
        "classification": ("softmax", "logistic") if classes == 2 else ("softmax",),
        "regression": (*_NUMERIC, "logistic"),
        "ranking": (*RANKING, *_NUMERIC, "logistic"),
    }[schema.task]
    if objective not in suitable:
        task = f"{classes} classes" if classes else schema.task
        raise SettingsError(
            {"objective": f"{objective} does not suit {task}. Choose {' or '.join(suitable)}."}
        )


def _check_base_score(score: float | None, objective: str) -> None:
    if score is not None and objective == "logistic" and not 0 < score < 1:
        raise SettingsError({"base_score": "is a probability here, so it must be between 0 and 1."})
    if score is not None and objective in ("poisson", "gamma", "tweedie") and score <= 0:
        raise SettingsError({"base_score": f"must be above 0 with the {objective} objective."})


def _check_metrics(settings: BoostingSettings, schema: Schema, objective: str) -> None:
    for metric in settings.metrics:
        if is_code(metric):
            continue
        stem = split_metric_name(metric)[0]
        if stem in CLASS_METRICS:
            suitable = objective in ("logistic", "softmax") or (stem == "auc" and objective in RANKING)
        else:
            suitable = objective != "softmax" and (stem not in RANK_METRICS or len(schema.classes) <= 2)
        if not suitable:
            raise SettingsError(
                {"metrics": f"{metric} cannot score the {objective} objective's predictions."}
            )
