"""Weights for whole classes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .errors import InputError
from .schema import Schema


def class_weights(choice: str | Mapping[Any, float] | None, schema: Schema, totals: np.ndarray) -> np.ndarray:
    """(classes,) float64 for a `class_weight` setting, given each class's total training weight."""
    weights = np.ones(len(schema.classes))
    if not choice:
        return weights
    if schema.task != "classification":
        raise InputError("class_weight needs a classification target. Use a weight column instead.")
    if isinstance(choice, str):
        return np.divide(totals.sum() / np.count_nonzero(totals), totals, out=weights, where=totals > 0)
    # Keys from a form or a file are text, whatever the labels' type.
    indices = {key: index for index, label in enumerate(schema.classes) for key in (label, str(label))}
    for label, weight in choice.items():
        if label not in indices:
            known = ", ".join(map(repr, schema.classes[:20]))
            raise InputError(f"class_weight names {label!r}, which is not one of the classes: {known}.")
        weights[indices[label]] = weight
    return weights
