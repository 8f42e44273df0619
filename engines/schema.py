"""What a model knows of its table, so that prediction reads new rows exactly as training read the first."""

import functools
from collections.abc import Collection, Sequence
from typing import Any, Literal

import msgspec
import numpy as np

from .errors import InputError

UNSEEN = -1.0
"""The code of a category that training did not see. A missing value is NaN."""

MISSING_WORDS = ("NA", "N/A", "n/a", "#N/A", "<NA>", "?", "null", "NULL", "Null", "nan", "NaN", "NAN", "\\N")
"""What stands for a missing value in any column. "None" is not here: it is often a real category."""

MAX_CLASSES = 1_000
MAX_CATEGORIES = 1_000_000

Task = Literal["regression", "classification", "ranking"]
Label = str | int | float | bool
DatePart = Literal["days", "year", "month", "day", "weekday", "hour"]

_FLOAT64, _FLOAT32 = np.dtype(np.float64), np.dtype(np.float32)


class Feature(msgspec.Struct, frozen=True, omit_defaults=True):
    """One column of the encoded matrix."""

    name: str
    categories: tuple[str, ...] | None = None
    """For a category, the name of each code from 0 up. None for a number."""
    date: str | None = None
    """The date column that this is a part of."""
    part: DatePart | None = None
    """Days since 1970 with their fraction, or a calendar field. Monday is weekday 1."""

    @property
    def column(self) -> str:
        """The name of the table's column that it is made from."""
        return self.name if self.date is None else self.date


class Reading(msgspec.Struct, frozen=True, omit_defaults=True):
    """How the training file wrote its values. It settles what a later file leaves open."""

    columns: tuple[str, ...] = ()
    """All its columns in order, which name those of a file without a header."""
    header: bool = True
    separator: str | None = None
    quote: Literal["double", "single", "none"] = "double"
    encoding: str | None = None
    first_index: int = 0
    conventions: tuple[tuple[str, str], ...] = ()
    """By column, the decimal mark or date order that its text was read with."""
    units: tuple[tuple[str, str], ...] = ()
    """By column, what was written beside its numbers."""
    lenient: tuple[str, ...] = ()
    """Number and date columns in which, by the user's choice, any other text counts as missing."""
    missing: tuple[str, ...] | None = None
    """The user's own list of words for a missing value."""
    base_margin: tuple[str, ...] = ()
    """Columns of raw scores that boosting started from."""

    @property
    def missing_words(self) -> tuple[str, ...]:
        return MISSING_WORDS if self.missing is None else self.missing


class Schema(msgspec.Struct, frozen=True, omit_defaults=True, dict=True):
    features: tuple[Feature, ...]
    task: Task = "regression"
    target: str = "target"
    classes: tuple[Label, ...] = ()
    """In classification, the user's label for each class index."""
    absent: Literal["zero", "missing"] = "zero"
    """What an entry that a sparse matrix leaves out means."""
    named: bool = True
    """False if training saw no column names, so that a frame's columns are taken by position."""
    reading: Reading = Reading()

    @functools.cached_property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @functools.cached_property
    def columns(self) -> list[str]:
        """The table's columns that the features are made from: a date counts once."""
        return list(dict.fromkeys(feature.column for feature in self.features))

    @functools.cached_property
    def labels(self) -> np.ndarray:
        """`classes` as an array, so that `labels[indices]` gives the user's labels."""
        return np.array(self.classes, dtype=object if any(type(c) is str for c in self.classes) else None)

    @functools.cached_property
    def categorical(self) -> np.ndarray:
        """int64: the positions of the features that are categories."""
        return np.flatnonzero([feature.categories is not None for feature in self.features])

    @functools.cached_property
    def takes_numbers_as_given(self) -> bool:
        """Whether a number is used as it comes, wherever it does not stand for a category."""
        return not self.reading.missing and all(feature.date is None for feature in self.features)

    @functools.cached_property
    def _plain_width(self) -> int:
        return len(self.features) if self.takes_numbers_as_given and not len(self.categorical) else -1

    def encode(self, rows: Any) -> Any:
        """Turn a data frame (matched by name), array or sparse matrix into the matrix that trees read.

        The result is a (rows, features) float32 or float64 array, or a CSR matrix if `rows` is sparse.
        A float array of plain numbers comes back as it is, whatever its memory order. A flat sequence, or a
        dict of single values, is one row.
        """
        if type(rows) is np.ndarray and rows.ndim == 2 and rows.shape[1] == self._plain_width:
            dtype = rows.dtype
            if dtype is _FLOAT64 or dtype is _FLOAT32:
                return rows
        from .columns.encoding import encode

        return encode(self, rows)

    def encode_target(self, target: Any) -> np.ndarray:
        """(rows,) float64: numbers, or indices into `classes`."""
        values = np.asarray(target).ravel()
        if self.task != "classification":
            try:
                return values.astype(np.float64, copy=False)
            except (TypeError, ValueError) as error:
                raise InputError(f"The target {self.target!r} must hold numbers: {error}") from None
        found, inverse = _distinct_labels(values)
        indices = {label: index for index, label in enumerate(self.classes)}
        if unknown := [label for label in found if label not in indices]:
            raise InputError(f"The target holds {unknown[0]!r}, which is not a class seen in training.")
        return np.array([indices[label] for label in found], dtype=np.float64)[inverse]


def fit_schema(
    rows: Any,
    target: Any,
    task: Task,
    *,
    categorical: Collection[str | int] = (),
    absent: Literal["zero", "missing"] = "zero",
) -> Schema:
    """The schema of an array, sparse matrix or data frame, with each column's role taken from its type.

    `categorical` gives, by name or position, columns of numbers that stand for categories.
    """
    from .columns.encoding import fit_features

    features, named = fit_features(rows, categorical)
    name = getattr(target, "name", None)
    name = name if isinstance(name, str) and name else "target"
    classes = _distinct_labels(np.asarray(target).ravel())[0] if task == "classification" else []
    check_class_count(name, len(classes))
    return Schema(features, task, name, tuple(classes), absent, named)


def check_class_count(target: str, count: int) -> None:
    if count > MAX_CLASSES:
        raise InputError(
            f"The target {target!r} has {count:,} different values, and the limit is {MAX_CLASSES:,} "
            "classes. Choose another target, or treat it as a number."
        )


def numbered_features(count: int) -> tuple[Feature, ...]:
    return tuple(Feature(f"f{index}") for index in range(count))


def _distinct_labels(values: np.ndarray) -> tuple[Sequence[Label], np.ndarray]:
    try:
        found, inverse = np.unique(values, return_inverse=True)
    except TypeError:
        raise InputError("The target mixes text with numbers or missing values.") from None
    labels = [label.item() if isinstance(label, np.generic) else label for label in found.tolist()]
    if any(label is None or label != label for label in labels):
        raise InputError("The target contains NaN or None. Leave those rows out.")
    return labels, inverse
