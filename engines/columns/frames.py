"""Columns that are not all plain numbers: categories, dates, and numbers written as text."""

import unicodedata
from collections.abc import Collection, Mapping
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import polars as pl

from ..errors import InputError
from ..schema import MAX_CATEGORIES, UNSEEN, DatePart, Feature, Reading, Schema
from .cells import without_codes
from .conventions import Conventions

_MICROSECONDS_A_DAY = 86_400e6
_TEXT = (pl.String, pl.Categorical, pl.Enum)


def fit_columns(columns: Mapping[str, Any], categorical: Collection[str] = ()) -> tuple[Feature, ...]:
    """Each column's features, by its type: text is a category, and a date is split into parts."""
    features: list[Feature] = []
    for name, column in columns.items():
        series = as_series(name, column)
        is_category = name in categorical or str(getattr(column, "dtype", "")) == "category"
        if is_category or series.dtype in _TEXT:
            features.append(Feature(name, _categories(name, series)))
        elif series.dtype in (pl.Date, pl.Datetime):
            features += [Feature(f"{name} ({part})", date=name, part=part) for part in _useful_parts(series)]
        else:
            features.append(Feature(name))
    return tuple(features)


def encode_columns(schema: Schema, columns: Mapping[str, Any], rows: int) -> np.ndarray:
    series = {name: as_series(name, column) for name, column in columns.items()}
    conventions = Conventions(schema.reading)
    for name in {feature.date for feature in schema.features if feature.date is not None}:
        series[name] = _dates(name, series[name], conventions)
    encoded = []
    for feature in schema.features:
        column = series[feature.column]
        if feature.categories is not None:
            encoded.append(category_codes(column, feature.categories, schema.reading))
        elif feature.part is not None:
            encoded.append(_date_part(column, feature.part))
        else:
            encoded.append(without_codes(_numbers(feature.name, column, conventions), schema.reading.missing))
    if not encoded:
        return np.empty((rows, 0))
    frame = pl.DataFrame({str(at): column.cast(pl.Float64) for at, column in enumerate(encoded)})
    return frame.to_numpy(order="c", writable=True)


def as_series(name: str, column: Any) -> pl.Series:
    """A polars, pandas or numpy column as a polars one, without needing pyarrow."""
    if isinstance(column, pl.Series):
        if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
            raise InputError(f"Column {name!r} holds {column.dtype} values, which trees cannot split on.")
        # polars would take a name such as ^a$ for a pattern, even in a series' own methods.
        return column.alias("")
    if hasattr(column, "iloc"):
        if getattr(column.dtype, "tz", None) is not None:
            column = column.dt.tz_localize(None)
        if not isinstance(column.dtype, np.dtype) or column.dtype.kind == "O":
            return _from_distinct(name, column)
        column = column.to_numpy()
    if column.dtype.kind in "Mm":
        return pl.Series(column.astype(f"{column.dtype.kind}8[us]"))
    if column.dtype.kind != "O":
        return pl.Series(column.astype(str) if column.dtype.kind == "S" else column)
    values = [value.item() if isinstance(value, np.generic) else value for value in column]
    values = [None if isinstance(value, float) and value != value else value for value in values]
    if any(isinstance(value, str) for value in values):
        return pl.Series([None if value is None else category_name(value) for value in values])
    return as_series(name, pl.Series(values, strict=False))


def _from_distinct(name: str, column: Any) -> pl.Series:
    """A pandas column of Python objects, each distinct one of which is looked at once."""
    try:
        codes, distinct = column.factorize()
    except TypeError:
        raise InputError(f"Column {name!r} holds lists or the like, which trees cannot split on.") from None
    return as_series(name, np.append(np.asarray(distinct.astype(object)), np.array([None]))).gather(codes)


def category_name(value: Any) -> str:
    """A value as a category, so that 1, 1.0 and "1" are the same one."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    text = str(value).strip().strip("\0").replace("\r\n", "\n")
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")


def _distinct(series: pl.Series) -> pl.Series:
    distinct = series.unique().drop_nulls()
    return distinct.drop_nans() if series.dtype.is_float() else distinct


def _categories(name: str, series: pl.Series) -> tuple[str, ...]:
    distinct = _distinct(series)
    if len(distinct) > MAX_CATEGORIES:
        raise InputError(
            f"Column {name!r} has {len(distinct):,} categories, and the limit is {MAX_CATEGORIES:,}. "
            "Leave it out."
        )
    return tuple(dict.fromkeys(map(category_name, sorted(distinct.to_list()))))


def category_codes(series: pl.Series, categories: tuple[str, ...], reading: Reading) -> pl.Series:
    """Each value's code. The matching runs once per distinct value, so it can afford to be careful."""
    if series.dtype in (pl.Categorical, pl.Enum, pl.Boolean, pl.Null):
        series = series.cast(pl.String)
    distinct = _distinct(series)
    if distinct.is_empty():
        return pl.repeat(None, len(series), dtype=pl.Float64, eager=True)
    known = _known_codes(categories, reading.missing_words)
    codes = pl.Series(list(map(known.__getitem__, distinct.to_list())), dtype=pl.Float64)
    return series.replace_strict(distinct, codes, default=None, return_dtype=pl.Float64)


class _Codes(dict[Any, float | None]):
    """Each value's code, and None for the words that stand for a gap."""

    def __init__(self, categories: tuple[str, ...], missing_words: tuple[str, ...]) -> None:
        super().__init__(dict.fromkeys(("", *missing_words)))
        self.update({name: float(code) for code, name in enumerate(categories)})
        self._categories = categories

    def __missing__(self, value: Any) -> float | None:
        name = category_name(value)
        if name not in self:
            # Another reader may have turned "007" into 7, or "TRUE" into True.
            return self._meanings.get(_meaning(name), UNSEEN)
        if type(value) in (int, float):
            self[value] = self[name]
        return self[name]

    @cached_property
    def _meanings(self) -> dict[str | float, float]:
        return {_meaning(name): float(code) for code, name in reversed(list(enumerate(self._categories)))}


_known_codes = lru_cache(maxsize=64)(_Codes)
"""Listing thousands of categories would otherwise take longer than predicting a batch."""


def _meaning(name: str) -> str | float:
    word = name.lower()
    try:
        return float({"true": 1, "false": 0}.get(word, name)) if len(name) < 16 else name
    except ValueError:
        return word if word in ("yes", "no") else name


def _numbers(name: str, series: pl.Series, conventions: Conventions) -> pl.Series:
    if series.dtype in _TEXT:
        return conventions.as_trained(name, series, "number")
    if series.dtype == pl.Duration:
        return series.dt.total_microseconds() / 1e6
    if series.dtype == pl.Time:
        return series.to_physical() / 1e9
    if series.dtype.is_temporal():
        raise InputError(f"Column {name!r} held numbers in training, but here it holds dates.")
    return series


def _dates(name: str, series: pl.Series, conventions: Conventions) -> pl.Series:
    if series.dtype in _TEXT:
        return conventions.as_trained(name, series, "date")
    if series.dtype == pl.Datetime:
        series = series.dt.replace_time_zone(None)
    elif series.dtype != pl.Date:
        if len(_distinct(series)):
            raise InputError(f"Column {name!r} held dates in training, but here it holds numbers.")
        series = pl.repeat(None, len(series), eager=True)
    return series.cast(pl.Datetime("us"))


def _date_part(dates: pl.Series, part: DatePart) -> pl.Series:
    return dates.to_physical() / _MICROSECONDS_A_DAY if part == "days" else getattr(dates.dt, part)()


def _useful_parts(series: pl.Series) -> list[DatePart]:
    dates = _dates(series.name, series, Conventions()).drop_nulls()
    parts: list[DatePart] = ["year", "month", "day", "weekday", "hour"]
    return ["days", *(part for part in parts if _date_part(dates, part).n_unique() > 1)]
