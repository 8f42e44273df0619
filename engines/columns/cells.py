"""Numbers, dates, truth values and gaps written as text. Each parser gives null where it cannot read a cell."""

from collections.abc import Sequence

import polars as pl

MISSING_WORDS = (
    "",
    "NA",
    "N/A",
    "n/a",
    "#N/A",
    "<NA>",
    "?",
    "null",
    "NULL",
    "Null",
    "nan",
    "NaN",
    "NAN",
    "\\N",
)
"""What stands for a missing value in any column."""


def tidy(text: pl.Series, missing: Sequence[str] | None = None) -> pl.Series:
    text = text.str.strip_chars()
    return text.set(text.is_in(["", *(MISSING_WORDS if missing is None else missing)]), None)
