"""The columns that are not features, as numbers: target, weight, group and base margin."""

import numpy as np
import polars as pl

from ...engines.columns.frames import category_codes, category_name
from ...engines.schema import UNSEEN, Label, Reading, check_class_count

_FEW_CLASSES = 16


def numbers_of(column: pl.Series) -> np.ndarray:
    """(rows,) float64, NaN where missing. Dates count microseconds."""
    if column.dtype == pl.Float64:
        return column.to_numpy()
    return (
        (column.to_physical() if column.dtype.is_temporal() else column)
        .cast(pl.Float64, strict=False)
        .to_numpy()
    )


def classes_of(target: pl.Series) -> tuple[Label, ...]:
    distinct = target.unique().drop_nulls()
    check_class_count(target.name, len(distinct))
    if distinct.dtype.is_numeric() and not distinct.dtype.is_integer():
        distinct = distinct.cast(pl.Float64).drop_nans()
        if ((distinct % 1 == 0) & (distinct.abs() < 2**53)).all():
            distinct = distinct.cast(pl.Int64)
    return tuple(sorted(distinct.to_list()))


def class_indices(target: pl.Series, classes: tuple[Label, ...]) -> np.ndarray:
    """(rows,) float64: NaN where the target is missing, and -1 where it is none of the classes."""
    known = np.array(classes)
    if not target.dtype.is_float() or known.dtype.kind not in "if" or (np.diff(known) <= 0).any():
        return category_codes(target, tuple(map(category_name, classes)), Reading(missing=())).to_numpy()
    values = numbers_of(target)
    # A search of shuffled rows mispredicts every branch, so a few classes are compared one by one.
    few = len(known) <= _FEW_CLASSES
    places = sum((values > label).view(np.uint8) for label in known) if few else known.searchsorted(values)
    indices = np.asarray(places, np.float64)
    strays = np.flatnonzero(known.take(places, mode="clip") != values)
    indices[strays] = np.where(np.isnan(values[strays]), np.nan, UNSEEN)
    return indices


def group_ids(group: pl.Series) -> np.ndarray:
    """(rows,) int64. Whole numbers stay as they are, and a row with no group is a group of its own."""
    values = numbers_of(group) if group.dtype.is_numeric() else None
    if values is not None and np.all((values % 1 == 0) & (np.abs(values) < 2**53)):
        return values.astype(np.int64)
    ids = (group.fill_nan(None) if group.dtype.is_float() else group).rank("dense").cast(pl.Int64)
    return np.where(ids.is_null().to_numpy(), -1 - np.arange(len(ids)), ids.fill_null(0).to_numpy())
