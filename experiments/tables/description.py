"""What was understood of a table, for the form and for `sapwood describe`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from ...engines.columns.frames import category_name
from ...engines.errors import InputError, SettingsError
from ...engines.schema import Task
from ...engines.settings import settings_of
from ...engines.threads import spread
from .findings import Finding, table_findings, task_findings
from .labels import numbers_of
from .roles import Role, assign_roles
from .settings import TableSettings
from .table import Table, sparse_names
from .task import TableTask

_BARS = 16
_PREVIEW_ROWS = 100
_SPARSE_COLUMNS = 200
_SUMMARY_CELLS = 5_000_000
_THREADED_ROWS = 50_000


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    role: Role
    reason: str
    """Why it was left out, unless by the user."""
    missing: float
    """The share of rows."""
    bars: list[int]
    """Counts in equal ranges of a number or a date, or of the commonest categories."""
    values: str
    """Its range, or its commonest values."""
    can_change: bool = True


@dataclass(frozen=True)
class Description:
    file: str
    format: str
    sheets: list[str]
    rows: int
    is_whole: bool
    """False if only the first rows were read."""
    column_count: int
    columns: list[ColumnSummary]
    """All of them, but only the first of a libsvm file's features."""
    preview: list[list[str]]
    """The first rows of each column, as text."""
    target: str | None
    task: Task | None
    classes: list[str]
    findings: list[Finding]
    problems: list[str]
    """What would stop a run."""

    @property
    def summary(self) -> str:
        rows = f"{self.rows:,} rows" if self.is_whole else f"the first {self.rows:,} rows"
        parts = [rows, f"{self.column_count:,} columns", self.format]
        if self.task:
            parts.append(f"{self.task}, {len(self.classes):,} classes" if self.classes else self.task)
        return " · ".join(parts)


def describe(table: Table, settings: TableSettings, implied: Task | None = None) -> Description:
    """Describe as much as can be, with whatever is wrong listed under `problems`."""
    problems: list[str] = []
    while True:
        try:
            roles = assign_roles(table, settings)
            break
        except SettingsError as error:
            problems.append(str(error))
            settings = without_keys(settings, error)
    problems += [text for name, text in table.facts.problems.items() if roles.by_column[name] != "ignored"]
    findings, task = table_findings(table, roles), None
    if roles.column("target") and not problems:
        try:
            task = TableTask(table, settings, implied)
            findings += task_findings(task)
            if table.facts.share == 1:
                task.check_whole()
        except InputError as error:
            problems.append(str(error))
    columns = table.frame.get_columns()
    count = max(1000, _SUMMARY_CELLS // len(columns))
    as_categories = {task.target} if task and task.classes else set()

    def summary(column: pl.Series) -> ColumnSummary:
        role, reason = roles.by_column[column.name], roles.screened.get(column.name, "")
        return _summary(column, role, reason, count, role == "category" or column.name in as_categories)

    summaries = spread(summary, columns, pl.thread_pool_size() if len(table) > _THREADED_ROWS else 1)
    width = len(columns)
    if table.sparse is not None:
        names = sparse_names(table, settings)
        features = _first_features(table, names, settings)
        summaries += [
            replace(_summary(column, "number", "", count, False), can_change=False) for column in features
        ]
        columns, width = columns + features, width + len(names)
    return Description(
        file=table.path.name,
        format=table.facts.format,
        sheets=table.facts.sheets,
        rows=len(table),
        is_whole=table.facts.share == 1,
        column_count=width,
        columns=summaries,
        preview=[
            list(map(_cell, column.head(_PREVIEW_ROWS if width < 2000 else 5).to_list()))
            for column in columns
        ],
        target=roles.column("target"),
        task=task.task if task else None,
        classes=list(map(category_name, task.classes)) if task else [],
        findings=sorted(findings, key=lambda finding: not finding.warning),
        problems=problems,
    )


def without_keys(settings: TableSettings, error: SettingsError) -> TableSettings:
    """The settings with the wrong ones back at their defaults. Raises the error if that would change nothing."""
    definitions = settings_of(TableSettings)
    defaults = {
        key: definitions[key].default
        for key in error.problems
        if getattr(settings, key) != definitions[key].default
    }
    if not defaults:
        raise error
    return replace(settings, **defaults)


def _first_features(table: Table, names: list[str], settings: TableSettings) -> list[pl.Series]:
    entries = table.sparse[: _SUMMARY_CELLS // _SPARSE_COLUMNS, :_SPARSE_COLUMNS].tocoo()
    dense = np.full(entries.shape, np.nan if settings.absent == "missing" else 0.0, order="F")
    dense[entries.row, entries.col] = entries.data
    return [pl.Series(name, column, nan_to_null=True) for name, column in zip(names, dense.T, strict=False)]


def _summary(column: pl.Series, role: Role, reason: str, count: int, is_category: bool) -> ColumnSummary:
    present, bars, values = column.count(), [], ""
    if is_category or column.dtype in (pl.String, pl.Boolean):
        cells = (column.fill_nan(None) if column.dtype.is_float() else column).drop_nulls()
        counts = cells.alias("value").value_counts().sort("count", "value", descending=[True, False])
        present, bars = len(cells), counts["count"].head(_BARS).to_list()
        commonest = ", ".join(map(_cell, counts["value"].head(5).to_list())) + ", …" * (len(counts) > 5)
        values = f"{len(counts):,} value{'s' * (len(counts) > 1)}: {commonest}" if present else ""
    elif column.dtype.is_numeric() or column.dtype.is_temporal():
        numbers = numbers_of(column)
        if present := len(numbers) - int(np.isnan(numbers).sum()):
            bars = _histogram(numbers[:: 1 + len(numbers) // count])
            values = f"{_cell(column.min())} to {_cell(column.max())}"
    return ColumnSummary(column.name, role, reason, (len(column) - present) / len(column), bars, values)


def _histogram(numbers: np.ndarray) -> list[int]:
    """A few whole numbers get a bar each."""
    halves = numbers[np.isfinite(numbers)] / 2  # Their range cannot overflow.
    if not len(halves):
        return []
    low, span = halves.min(), np.ptp(halves)
    bars = int(2 * span) + 1 if span < _BARS / 2 and not np.any(halves % 0.5) else _BARS
    places = np.minimum((halves - low) / (span or 1) * bars, bars - 1)
    return np.bincount(places.astype(int), minlength=bars).tolist()


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return "" if value != value else f"{value:.10g}"
    text = "" if value is None else category_name(value)
    return text[:200] if isinstance(value, str) else text[:200].removesuffix(" 00:00:00")
