"""Text cells: gaps, spaces, and values that two conventions read differently."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from ..schema import MISSING_WORDS

GAPS_AMONG_VALUES = (
    *("na", "n/a", "n.a.", "none", "nil", "nat", "missing", "unknown", "-", "--", "–", "—", "."),
    *("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
)
"""What also stands for a missing value, in any case, among numbers or dates."""


def tidy(text: pl.Series, missing: Sequence[str] | None = None) -> pl.Series:
    """Cells without the spaces round them, and null for each missing value."""
    text = text.str.strip_chars()
    return _without(text, text.is_in(["", *(MISSING_WORDS if missing is None else missing)]))


def without_gaps(text: pl.Series) -> pl.Series:
    """Tidy cells of a number or date column, with null for the dashes and the like that mark its gaps."""
    return _without(text, text.str.to_lowercase().is_in(GAPS_AMONG_VALUES))


def without_codes(numbers: pl.Series, missing: Sequence[str] | None) -> pl.Series:
    """Numbers with null for those, such as -999, that the user says stand for a missing value."""
    if not missing:
        return numbers
    codes = pl.Series(missing, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls()
    return _without(numbers, numbers.cast(pl.Float64).is_in(codes.to_list())) if len(codes) else numbers


def _without(cells: pl.Series, unwanted: pl.Series) -> pl.Series:
    return cells.set(unwanted.fill_null(False), None) if unwanted.any() else cells


def first_true(mask: pl.Series) -> int:
    return mask.arg_true()[0]


@dataclass(frozen=True)
class Readings:
    """A text column as each of two conventions reads it, null where a convention cannot."""

    text: pl.Series
    by_convention: dict[str, pl.Series]
    unit: str = ""
    """What was written beside the numbers, such as $ or kg."""

    @functools.cached_property
    def either(self) -> pl.Series:
        first, second = self.by_convention.values()
        return first.fill_null(second)

    @functools.cached_property
    def shown(self) -> set[str]:
        """The conventions that alone can read some cell."""
        readable = self.either.count()
        (first, one), (second, other) = self.by_convention.items()
        return {name for name, rival in ((first, other), (second, one)) if rival.count() < readable}

    @functools.cached_property
    def disputed(self) -> pl.Series:
        """True where both conventions read a cell, and differently."""
        first, second = self.by_convention.values()
        return (first != second).fill_null(False)

    def unread(self, values: pl.Series) -> pl.Series:
        return values.is_null() & self.text.is_not_null()
