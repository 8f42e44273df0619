"""Arrays, sparse matrices and frames as encoded matrices. Plain numbers never wait for polars to load."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ..errors import InputError
from ..schema import Feature, Schema, numbered_features
from .names import require_names


def fit_features(rows: Any, categorical: Collection[str | int]) -> tuple[tuple[Feature, ...], bool]:
    """The features of these rows, and whether their columns have names."""
    if _is_sparse(rows):
        if categorical:
            raise InputError("A sparse matrix cannot have category columns. Pass an array or a data frame.")
        return numbered_features(rows.shape[1]), False
    rows = rows if _is_frame(rows) else _as_array(rows)
    named = _is_frame(rows) and all(isinstance(name, str) for name in rows.columns)
    features = tuple(map(Feature, rows.columns)) if named else numbered_features(rows.shape[1])
    names = [feature.name for feature in features]
    if len(set(names)) < len(names):
        raise InputError(f"Two columns are both named {max(names, key=names.count)!r}.")
    if unknown := [key for key in categorical if key not in names and key not in range(len(names))]:
        raise InputError(f"There is no column {unknown[0]!r} to treat as a category.")
    numeric = _is_numeric(rows)
    if numeric and not categorical:
        return features, named
    from .frames import fit_columns

    forced, fitted = {key if isinstance(key, str) else names[key] for key in categorical}, []
    for at, name in enumerate(names):
        plain = numeric and name not in forced
        fitted += [features[at]] if plain else fit_columns({name: _column(rows, at)}, forced)
    return tuple(fitted), named


def encode(schema: Schema, rows: Any) -> Any:
    if _is_sparse(rows):
        return _encode_sparse(schema, rows)
    if isinstance(rows, Mapping):
        values = list(rows.values())
        positions = require_names(schema.columns, list(map(str, rows)))
        rows = np.array([values[at] for at in positions], dtype=object).T
    if not _is_frame(rows):
        rows = _as_array(rows)
    if _is_frame(rows) and schema.named and all(isinstance(name, str) for name in rows.columns):
        positions = require_names(schema.columns, list(rows.columns))
    else:
        _check_width(len(schema.columns), rows.shape[1])
        positions = list(range(rows.shape[1]))
    if schema.takes_numbers_as_given and _is_numeric(rows):
        return _encode_numbers(schema, rows, positions)
    from .frames import encode_columns

    columns = {name: _column(rows, at) for name, at in zip(schema.columns, positions, strict=True)}
    return encode_columns(schema, columns, len(rows))


def _encode_numbers(schema: Schema, rows: Any, positions: list[int]) -> np.ndarray:
    matrix = rows
    if hasattr(rows, "iloc"):
        matrix = rows.iloc[:, positions].to_numpy()
    elif _is_frame(rows):
        matrix = rows[:, positions].to_numpy(order="c")
    dtype = np.float32 if matrix.dtype == np.float32 else np.float64
    if not len(schema.categorical):
        return matrix.astype(dtype, copy=False)
    from .frames import as_series, category_codes

    matrix = matrix.astype(dtype, order="C")
    for at in schema.categorical.tolist():
        feature = schema.features[at]
        column = as_series(feature.name, _column(rows, positions[at]))
        matrix[:, at] = category_codes(column, feature.categories or (), schema.reading).to_numpy()
    return matrix


def _encode_sparse(schema: Schema, rows: Any) -> Any:
    _check_width(len(schema.features), rows.shape[1])
    matrix = rows.tocsr()
    if matrix.dtype not in (np.float32, np.float64):
        matrix = matrix.astype(np.float64)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def _check_width(expected: int, width: int) -> None:
    if width != expected:
        raise InputError(f"These rows have {width:,} columns, but the model was trained on {expected:,}.")


def _is_sparse(rows: Any) -> bool:
    return hasattr(rows, "tocsr") and not _is_frame(rows)


def _is_frame(rows: Any) -> bool:
    return hasattr(rows, "columns") and hasattr(rows, "dtypes")


def _is_numeric(rows: Any) -> bool:
    if not _is_frame(rows):
        return rows.dtype.kind in "biuf"
    if hasattr(rows, "iloc"):
        return all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in rows.dtypes)
    return all(dtype.is_float() or dtype.is_integer() for dtype in rows.dtypes)


def _as_array(rows: Any) -> np.ndarray:
    array = np.asarray(rows)
    if array.dtype.kind in "US" and not isinstance(rows, np.ndarray):
        # numpy would turn a mixed list's numbers and None into text.
        array = np.array(rows, dtype=object)
    if array.ndim == 1:
        array = array[np.newaxis]
    if array.ndim != 2 or array.dtype.kind == "c":
        raise InputError(
            f"Expected a table of real numbers or text, not {array.dtype} of shape {array.shape}."
        )
    return array


def _column(rows: Any, position: int) -> Any:
    return (rows.iloc if hasattr(rows, "iloc") else rows)[:, position]
