"""A table for a model that was imported without one."""

from dataclasses import replace

import numpy as np
import polars as pl

from ...engines.columns.names import listed, match_names, quoted
from ...engines.dataset import Dataset
from ...engines.errors import InputError
from ...engines.schema import UNSEEN, Schema
from .conforming import Conforming, encoded_features
from .declared import find_column
from .labels import class_indices, classes_of, group_ids, numbers_of
from .opening import open_table
from .settings import ReadSettings
from .table import joined
from .task import Rows


def spare_columns(file: Conforming) -> list[str]:
    """The file's own columns that are neither the model's nor a group."""
    used, source = set(file.features.values()), file.opened.source
    own = enumerate(file.names[: len(source.names)])
    return [name for at, name in own if at not in used and name not in source.roles.get("group", ())]


def attached_rows(schema: Schema, data: str, target: str | None) -> Rows:
    """The rows that have a target. If no column is the target, all rows, with NaN for it."""
    opened = open_table(data, ReadSettings(), schema.columns[:1000], schema.reading)
    target = find_column("target", target, opened.names) if target else None
    file = Conforming.open(data, schema, ReadSettings(), [target] if target else ())
    names, roles = file.names, file.opened.source.roles
    if target:
        target = names[opened.names.index(target)]
    else:
        spare = spare_columns(file)
        named = [names[at] for at in match_names([schema.target], names).values()]
        target = next(iter(named or roles.get("target") or (spare if len(spare) == 1 else ())), None)
    group = next(iter(roles.get("group", ())), None)
    kinds = {
        name: "category" if schema.classes or name == group else "number" for name in (target, group) if name
    }
    batch = joined([batch for batch, _ in file.batches(kinds)])  # pyright: ignore[reportArgumentType]
    targets = np.full(len(batch.lines), np.nan)
    if target:
        targets = (
            _class_targets(batch.frame[target], schema) if schema.classes else numbers_of(batch.frame[target])
        )
        unlabelled = np.flatnonzero(np.isnan(targets))
        if len(unlabelled) < len(targets):
            batch, targets = batch.without(unlabelled), np.delete(targets, unlabelled)
    dataset = Dataset(encoded_features(schema, batch), targets)
    return Rows(
        batch.frame, batch.lines, replace(dataset, group=group_ids(batch.frame[group])) if group else dataset
    )


def _class_targets(column: pl.Series, schema: Schema) -> np.ndarray:
    indices = class_indices(column, schema.classes)
    if not (indices == UNSEEN).any():
        return indices
    numbers = column.cast(pl.Float64, strict=False)
    found = classes_of(numbers if numbers.count() == column.count() else column)
    # Other libraries keep only class numbers, which scikit-learn gives to the labels in sorted order.
    if schema.classes == tuple(range(len(found))):
        return class_indices(column, found)
    raise InputError(
        f"Column {quoted(column.name)} holds {listed(found)}, but the model's classes are {listed(schema.classes)}."
    )
