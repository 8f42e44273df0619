"""Schemas of other libraries' models, and Sapwood's own schema carried inside their files."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, TypeVar

import msgspec
import numpy as np

from ..errors import InputError
from ..schema import MAX_CATEGORIES, Feature, Schema, Task
from ..trees.model import TableModel
from ..trees.nodes import CATEGORICAL, Trees, set_members
from .validation import require

Model = TypeVar("Model", bound=TableModel)


class _Note(msgspec.Struct):
    schema: Schema
    threshold: float | None


def schema_note(model: TableModel) -> str:
    """What XGBoost's and LightGBM's formats have no place for: exact names, labels and the decision threshold."""
    return msgspec.json.encode(_Note(model.schema, model.threshold)).decode()


def with_note(model: Model, text: str | None) -> Model:
    if text is None:
        return model
    note = msgspec.json.decode(text, type=_Note)
    require(len(note.schema.features) == len(model.schema.features), "its two lists of features differ")
    return replace(model, schema=note.schema, threshold=note.threshold)


def foreign_schema(
    count: int,
    names: Sequence[str],
    categories: Mapping[int, Sequence[Any]],
    task: Task,
    classes: Sequence[Any] = (),
    absent: Literal["zero", "missing"] = "zero",
) -> Schema:
    """`names` is empty if the library saw none. `categories` gives the value of each code, by feature."""
    require(len(names) in (0, count) and all(type(name) is str for name in names), "its names are malformed")
    require(all(0 <= index < count for index in categories), "a split is on a feature that does not exist")
    features = tuple(
        Feature(name, _category_names(name, categories[index]) if index in categories else None)
        for index, name in enumerate(names or (f"f{index}" for index in range(count)))
    )
    return Schema(features, task, classes=tuple(classes), absent=absent, named=bool(names))


def _category_names(column: str, values: Sequence[Any]) -> tuple[str, ...]:
    if len(values) > MAX_CATEGORIES:
        raise InputError(f"column {column!r} has more than {MAX_CATEGORIES:,} categories.")
    if isinstance(values, range):
        return tuple(map(str, values))
    from ..columns.frames import category_name

    names = tuple(map(category_name, values))
    if len(set(names)) < len(names):
        raise InputError(
            f"column {column!r} has categories that differ only in surrounding spaces or in type."
        )
    return names


def codes_in_use(trees: Trees) -> dict[int, range]:
    """For each feature that is split on sets, codes up to the largest that any of its sets holds."""
    counts: dict[int, int] = {}
    for node in np.flatnonzero(trees.flags & CATEGORICAL):
        feature, members = int(trees.feature[node]), set_members(trees, int(trees.threshold[node]))
        counts[feature] = max(counts.get(feature, 0), int(members.max(initial=0)) + 1)
    return {feature: range(count) for feature, count in counts.items()}


def category_values(names: Sequence[str]) -> list[Any]:
    """Categories in the type that pandas would read them as: whole numbers, or else text."""
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in names):
        return list(map(int, names))
    return list(names)
