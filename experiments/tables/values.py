"""Working out what a table's text columns hold: numbers, dates, truth values or categories."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import polars as pl

from ...engines.columns.cells import Readings, first_true, tidy, without_codes, without_gaps
from ...engines.columns.conventions import CellError, Conventions, Kind
from ...engines.columns.names import quoted
from .delimited import CODE

ColumnKind = Literal["number", "date", "category"]

_PARSED: tuple[Kind, ...] = ("number", "date")
_SAMPLE_CELLS = 600
_FEW_VALUES = 12
"""A column with no more distinct numbers than this and some text, such as 0, 1, 2, 3+, is a category."""


def sampled(column: pl.Series, count: int) -> pl.Series:
    return column.gather_every(max(1, len(column) // count))


def clean_text(text: pl.Series, missing: tuple[str, ...] | None, *, find_truths: bool = False) -> pl.Series:
    """Cells as `category_name` spells them, with null for a missing value."""

    def cleaned(cells: pl.Series) -> pl.Series:
        if cells.str.contains(r"[^\x01-\x0c\x0e-\x7f]").any():
            cells = cells.str.strip_chars("\0").str.normalize("NFC")
            cells = cells.str.replace_many({"\xa0": " ", "\r\n": "\n"})
        return tidy(cells, missing)

    sample = sampled(text, _SAMPLE_CELLS)
    if sample.n_unique() > max(20, len(sample) / 2):
        return cleaned(text)
    distinct = text.unique().drop_nulls()
    changed = cleaned(distinct)
    words = changed.str.to_lowercase()
    if find_truths and words.count() and words.is_in(["true", "false"]).all():
        if not words.has_nulls():
            return text.is_in(distinct.filter(words == "true").to_list())
        changed = words == "true"
    elif changed.equals(distinct):
        return text
    return text.replace_strict(distinct, changed, default=None, return_dtype=changed.dtype)


@dataclass
class Interpreter:
    """Types whole columns, and collects what the user should hear of it."""

    conventions: Conventions
    place: Callable[[int], str]
    """Where a row is, in words."""
    problems: dict[str, str] = field(default_factory=dict)
    """By column, why it cannot be used until the user settles something."""
    remarks: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)

    def typed(self, frame: pl.DataFrame, kinds: Mapping[str, ColumnKind]) -> pl.DataFrame:
        """`kinds` holds those that the user or the file's own header decided."""
        columns = {column.name: column for column in frame.get_columns()}
        found: dict[str, tuple[Kind, Readings]] = {}
        for name, column in columns.items():
            if column.dtype == pl.String and (kind := kinds.get(name) or self._guess(column)) != "category":
                readings = self.conventions.readings(column, kind)
                if name in kinds or self._mostly_fits(name, kind, readings):
                    found[name] = kind, readings
                    self.conventions.shown |= readings.shown
        missing = self.conventions.trained.missing
        texts = [
            column for name, column in columns.items() if column.dtype == pl.String and name not in found
        ]
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            cleaned = pool.map(lambda text: clean_text(text, missing, find_truths=True), texts)
            columns |= {text.name: column for text, column in zip(texts, cleaned, strict=True)}
        for text in texts:
            if missing is None and columns[text.name].null_count() > text.null_count() and _has_code_na(text):
                self.remarks[text.name] = (
                    f"In column {quoted(text.name)}, NA counts as missing. If it is a code like the others, "
                    "set missing_values to the words that do mean missing, or to []."
                )
        for name, column in columns.items():
            if name in found:
                columns[name] = self._values(name, *found[name], lenient=name in kinds)
            elif kinds.get(name) == "date" and column.dtype not in (pl.Date, pl.Datetime):
                self.problems[name] = f"Column {quoted(name)} holds numbers, which cannot be read as dates."
            if columns[name].dtype.is_numeric():
                columns[name] = without_codes(columns[name], missing)
        return pl.DataFrame(columns)

    def _guess(self, column: pl.Series) -> ColumnKind:
        missing = self.conventions.trained.missing
        sample = without_gaps(tidy(sampled(column, _SAMPLE_CELLS), missing)).drop_nulls()
        if len(sample) < 20 and len(column) > _SAMPLE_CELLS:
            sample = (
                without_gaps(tidy(column.unique(maintain_order=True), missing))
                .drop_nulls()
                .head(_SAMPLE_CELLS)
            )
        if 2 * sample.str.contains(r"\d|^[+-]?[Ii]nf").sum() <= len(sample):
            return "category"
        if sample.str.contains(CODE).any() and not sample.str.contains(r"[.,]").any():
            return "category"
        for kind in _PARSED:
            if 2 * self.conventions.readings(sample, kind).either.count() > len(sample):
                return kind
        return "category"

    def _mostly_fits(self, name: str, kind: Kind, readings: Readings) -> bool:
        """Whether any other text in the column is a slip, rather than a sign that it holds categories."""
        values = readings.either
        unread = readings.unread(values)
        if not (strays := int(unread.sum())):
            return True
        varied = kind == "date" or values.n_unique() > _FEW_VALUES + 1 or (values % 1 != 0).any()
        if varied and strays <= max(1, values.count() // 10):
            return True
        row = first_true(unread)
        self.remarks[name] = (
            f"Column {quoted(name)} mixes {kind}s with text, such as {quoted(readings.text[row])} "
            f"({self.place(row)}), so it is read as text. List it under {kind}s to count that text as missing."
        )
        return False

    def _values(self, name: str, kind: Kind, readings: Readings, lenient: bool) -> pl.Series:
        try:
            values = self.conventions.values(name, readings, kind)
        except CellError as error:
            self.problems[name] = error.at(self.place(error.row))
            return readings.either
        if readings.unit:
            self.units[name] = readings.unit
            self.remarks[name] = f"Column {quoted(name)} is read as numbers, without its {readings.unit!r}."
        if len(strays := np.flatnonzero(readings.unread(values).to_numpy())):
            row = int(strays[0])
            others = f", nor are {len(strays) - 1:,} more" if len(strays) > 1 else ""
            said = CellError(name, row, readings.text[row], f"is not a {kind}{others}.").at(self.place(row))
            if not lenient:
                self.problems[name] = (
                    f"{said} Correct it, or list the column under {kind}s to count such text as missing, "
                    "or under categories or ignore."
                )
            elif values.count():
                self.remarks[name] = f"{said} Such text counts as missing."
            else:
                self.problems[name] = f"{said} The column holds no {kind}s at all."
        return values


def _has_code_na(text: pl.Series) -> bool:
    """Whether NA stands among two-letter codes, where it may be Namibia or North America."""
    return bool(sampled(text, _SAMPLE_CELLS).str.contains("^[A-Z]{2}$").all() and (text == "NA").any())
