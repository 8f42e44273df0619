"""Values as ranks, from which every node makes bins of its own.

Boosting's bins are fixed before training, which suits shallow trees. A fully grown tree splits one feature
again and again, so here each distinct value keeps a code: 0 for missing, then 1 up in rising order. A
category's code is its own plus 1.
"""

from typing import Any, NamedTuple

import numpy as np

from ..schema import Schema
from ..threads import spread
from ..trees.binning import aligned_zeros

_VALUES_PER_THREAD, _CACHED_VALUES = 50_000, 1 << 16


class Ranks(NamedTuple):
    """All arrays are flat."""

    by_column: np.ndarray
    """int32: (features, rows), or for a sparse matrix its stored entries, column by column."""
    by_row: np.ndarray
    """uint16: (rows, row_length) rough codes, so that a small node's rows stay in the cache. Empty if sparse."""
    row_length: int
    roughness: np.ndarray
    """(features,) int32: a rough code is the code divided by 2 to this power, rounded up. 0 where they fit."""
    column_starts: np.ndarray
    """(features + 1,) int64, into `by_column`."""
    entry_rows: np.ndarray
    """int32: each stored entry's row, rising within a column. Empty if dense."""
    absent: np.ndarray
    """(features,) int32: the code of an entry that is left out. Empty if dense."""
    categories: np.ndarray
    """(features,) int32: how many categories each has, and 0 for a number."""


class Values(NamedTuple):
    """What the codes of numbers stand for: code c of feature f is `distinct[starts[f] + c - 1]`."""

    starts: np.ndarray
    distinct: np.ndarray


def rank_values(matrix: Any, schema: Schema, threads: int) -> tuple[Ranks, Values]:
    categories = np.array([len(feature.categories or ()) for feature in schema.features], np.int32)
    if isinstance(matrix, np.ndarray):
        return _rank_dense(matrix, categories, max(1, min(threads, matrix.size // _VALUES_PER_THREAD)))
    return _rank_sparse(matrix, categories, schema.absent == "zero")


def _category_codes(values: np.ndarray, counts: Any) -> np.ndarray:
    return np.where((values >= 0) & (values < counts), values + 1, 0)


def _rank_dense(matrix: np.ndarray, categories: np.ndarray, threads: int) -> tuple[Ranks, Values]:
    rows, features = matrix.shape
    by_column = np.zeros((features, rows), np.int32)
    distinct = np.empty((features, rows), matrix.dtype)

    def rank(feature: int) -> None:
        column = matrix[:, feature].copy()
        if categories[feature]:
            by_column[feature] = _category_codes(column, categories[feature])
            return
        # A NaN would put numpy's sort on its slow path.
        present = np.flatnonzero(column == column) if np.isnan(column).any() else None
        order = np.argsort(column) if present is None else present[np.argsort(column[present])]
        ordered, is_new = column[order], np.ones(len(order), bool)
        np.not_equal(ordered[1:], ordered[:-1], out=is_new[1:])
        by_column[feature][order] = np.cumsum(is_new, dtype=np.int32)
        ordered = ordered[is_new]
        distinct[feature, : len(ordered)] = ordered

    spread(rank, range(features), threads)
    roughness = np.frexp((np.maximum(by_column.max(axis=1), 1) - 1) // 65_535)[1].astype(np.int32)
    row_length = 1 << (features - 1).bit_length() if features <= 32 else features
    by_row = aligned_zeros((rows, row_length), np.uint16)

    def transpose(start: int) -> None:
        rough = -(-by_column[:, start : start + size] >> roughness[:, None])
        by_row[start : start + size, :features] = rough.T

    size = max(32, _CACHED_VALUES // features)
    spread(transpose, range(0, rows, size), threads)
    starts, nothing = np.arange(features + 1, dtype=np.int64) * rows, np.zeros(0, np.int32)
    ranks = Ranks(
        by_column.ravel(), by_row.ravel(), row_length, roughness, starts, nothing, nothing, categories
    )
    return ranks, Values(starts, distinct.ravel())


def _rank_sparse(matrix: Any, categories: np.ndarray, absent_is_zero: bool) -> tuple[Ranks, Values]:
    columns = matrix.tocsc(copy=True)
    columns.sum_duplicates()
    numbers = np.arange(len(categories))
    # One more entry for each column stands for those that it leaves out.
    owners = np.concatenate([np.repeat(numbers, np.diff(columns.indptr)), numbers])
    values = np.concatenate([columns.data, np.full(len(numbers), 0 if absent_is_zero else np.nan)])
    distinct, overall = np.unique(values, return_inverse=True)
    pairs, places = np.unique(owners * len(distinct) + overall, return_inverse=True)
    starts = np.searchsorted(pairs, numbers * len(distinct))
    codes = np.where(np.isnan(values), 0, places - starts[owners] + 1)
    if categories.any():
        codes = np.where(categories[owners], _category_codes(values, categories[owners]), codes)
    stored, absent = np.split(codes.astype(np.int32), [columns.nnz])
    entries = columns.indptr.astype(np.int64), columns.indices.astype(np.int32)
    ranks = Ranks(stored, np.zeros(0, np.uint16), 0, np.zeros(0, np.int32), *entries, absent, categories)
    return ranks, Values(starts, distinct[pairs % len(distinct)])
