"""What can be said against a forest's settings and rows before any tree is grown."""

import numpy as np

from ..class_weights import class_weights
from ..dataset import Dataset
from ..errors import InputError
from ..schema import Schema, Task
from .settings import ForestSettings

LARGEST_VALUE = 1e30
"""Of a target or a weight. Nodes hold float32."""


def implied_task(settings: ForestSettings) -> Task | None:
    if settings.criterion == "auto":
        return "classification" if settings.class_weight else None
    return "regression" if settings.criterion == "squared_error" else "classification"


def check_task(settings: ForestSettings, schema: Schema, train: Dataset) -> None:
    if schema.task == "ranking":
        raise InputError("A forest cannot rank. Use boosting, or choose regression or classification.")
    if settings.criterion != "auto" and implied_task(settings) != schema.task:
        raise InputError(f"The criterion {settings.criterion} is not for {schema.task}. Use auto.")
    if not len(train) or not schema.features:
        raise InputError("A forest needs at least one row and one feature to train on.")
    check_values(schema, train)
    weight = row_weights(settings, schema, train)
    if not 1 / LARGEST_VALUE <= weight.max() <= LARGEST_VALUE:
        raise InputError(f"The greatest weight must be above zero and at most {LARGEST_VALUE:g}.")


def check_values(schema: Schema, rows: Dataset) -> None:
    """The checks that hold for any part of the rows."""
    if rows.base_margin is not None:
        raise InputError("A forest cannot start from base margins. Use boosting, or leave them out.")
    if not np.abs(rows.target).max(initial=0) <= LARGEST_VALUE:
        raise InputError(f"The target {schema.target!r} must be finite and within ±{LARGEST_VALUE:g}.")
    if rows.weight is not None and not rows.weight.min(initial=0) >= 0:
        raise InputError("Weights must not be negative or missing.")


def row_weights(settings: ForestSettings, schema: Schema, rows: Dataset) -> np.ndarray:
    """(rows,) float64, with the class weights multiplied in."""
    weight = np.ones(len(rows)) if rows.weight is None else rows.weight
    if not settings.class_weight:
        return weight
    labels = rows.target.astype(np.intp) if schema.classes else np.zeros(len(rows), np.intp)
    totals = np.bincount(labels, weight, len(schema.classes))
    return weight * class_weights(settings.class_weight, schema, totals)[labels]
