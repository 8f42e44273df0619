"""A table with its roles settled: the rows that can be learned from, and how they become datasets."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import polars as pl

from ...engines.columns.frames import fit_columns
from ...engines.columns.names import listed, quoted
from ...engines.dataset import Dataset
from ...engines.errors import InputError, SettingsError
from ...engines.schema import UNSEEN, Feature, Label, Schema, Task
from ...engines.threads import spread
from .conforming import encoded_features
from .labels import class_indices, classes_of, group_ids, numbers_of
from .roles import FEATURE_ROLES, Role, Roles, assign_roles, task_of
from .settings import TableSettings
from .source import Batch, Source
from .splits import Split, split_rows
from .table import Table, sparse_names
from .values import ColumnKind

_REGRESSION_STRATA = 10
_PART_CELLS, _PARTS_AT_ONCE = 4_000_000, 2
_LABELS: tuple[Role, ...] = ("target", "weight", "group", "base_margin")


@dataclass(frozen=True)
class Rows:
    """Some rows of a file that all have a target."""

    frame: pl.DataFrame
    lines: np.ndarray
    """(rows,) int64: each row's line in its file."""
    dataset: Dataset
    seen: bool = False
    """Whether a run's model was trained on them."""


class TableTask:
    def __init__(self, table: Table, settings: TableSettings, implied: Task | None = None) -> None:
        self.table, self.settings = table, settings
        self.roles: Roles = assign_roles(table, settings)
        target = self.roles.column("target")
        if target is None:
            raise SettingsError(
                {"target": f"choose the column to predict, from {listed(table.frame.columns, 20)}."}
            )
        self.target = target
        for name, problem in table.facts.problems.items():
            if self.roles.by_column[name] != "ignored" or name == self.roles.time:
                raise InputError(problem)
        if table.sparse is None and not self.roles.columns(*FEATURE_ROLES):
            hint = " Set screen_columns=false to keep all." if self.roles.screened else ""
            raise InputError(f"{table.path.name} has no column left to predict {quoted(target)} from.{hint}")
        is_category = target in table.facts.categories
        self.task: Task = task_of(table.frame[target], is_category, settings, implied)
        if self.task == "ranking" and not self.roles.column("group"):
            raise SettingsError({"group": "ranking needs a column that says which query each row is for."})
        self.classes: tuple[Label, ...] = (
            classes_of(table.frame[target]) if self.task == "classification" else ()
        )

    @cached_property
    def labelled(self) -> np.ndarray:
        """The numbers of the rows that have a target."""
        return np.flatnonzero(~np.isnan(self.targets))

    @cached_property
    def targets(self) -> np.ndarray:
        return self.targets_in(self.table.frame, self.classes)

    def over(self, table: Table, split: Split) -> "TableTask":
        """The same roles and classes for other rows of the same file, which are already split."""
        task = copy.copy(self)
        vars(task).pop("targets", None)
        vars(task).pop("labelled", None)
        task.table, task.split = table, split
        return task

    def check_whole(self) -> None:
        """Raise what only all of the table can show."""
        if not len(self.labelled):
            raise InputError(
                f"No row of {self.table.path.name} has a value for the target {quoted(self.target)}."
            )
        if len(self.classes) == 1:
            raise InputError(f"The target {quoted(self.target)} is {quoted(self.classes[0])} in every row.")
        if len(self.classes) > max(20, 0.9 * len(self.labelled)):
            raise InputError(
                f"The target {quoted(self.target)} differs in nearly every row, so it has no classes."
            )

    @cached_property
    def split(self) -> Split:
        settings, rows, frame = self.settings, self.labelled, self.table.frame
        targets, group, times = self.targets[rows], self.roles.column("group"), None
        if self.task != "classification":
            edges = np.quantile(
                targets[:: max(1, len(rows) // 100_000)], np.linspace(0, 1, _REGRESSION_STRATA + 1)[1:-1]
            )
            few = len(rows) < 10 * _REGRESSION_STRATA or group is not None
            targets = np.zeros(len(rows)) if few else np.searchsorted(edges, targets)
        if time := self.roles.time:
            times = numbers_of(frame[time])[rows]
            if np.isnan(times).any():
                place = self.table.place(rows[np.isnan(times).argmax()])
                raise InputError(f"{place}, column {quoted(time)}: a split by time needs a date or a number.")
        split = split_rows(
            targets.astype(np.int16),
            valid_fraction=0 if settings.valid else settings.valid_fraction,
            test_fraction=settings.test_fraction,
            folds=settings.folds,
            groups=None if group is None else group_ids(frame[group])[rows],
            times=times,
            seed=settings.split_seed,
        )
        return Split(
            [(rows[train], rows[valid]) for train, valid in split.folds], rows[split.fitted], rows[split.test]
        )

    def fit_schema(self, rows: np.ndarray) -> Schema:
        """The schema as these rows alone show it, so that a category only in other rows is an unseen one."""
        table, roles = self.table, self.roles
        if table.sparse is not None:
            features = tuple(map(Feature, sparse_names(table, self.settings)))
        else:
            number = pl.Series(dtype=pl.Float64)
            columns = {
                name: number if role == "number" else table.frame[name].gather(rows)
                for name, role in roles.by_column.items()
                if role in FEATURE_ROLES
            }
            features = fit_columns(columns, set(roles.columns("category")))
        margins = tuple(roles.columns("base_margin"))
        reading = msgspec.structs.replace(table.facts.reading, base_margin=margins)
        named = table.sparse is None or bool(self.settings.feature_map)
        return Schema(features, self.task, self.target, self.classes, self.settings.absent, named, reading)

    def rows(self, schema: Schema, chosen: np.ndarray) -> Rows:
        """`chosen` holds row numbers, rising."""
        table = self.table
        sparse = None if table.sparse is None else table.sparse[chosen]
        batch = Batch(_picked(table.frame, chosen), table.lines[chosen], 1, sparse)
        return self.encoded(schema, batch, table.place_of_line)

    def dataset(self, schema: Schema, chosen: np.ndarray) -> Dataset:
        """As `rows` has it, but made a part at a time, so that a large table is not copied twice."""
        size = max(1, _PART_CELLS // self.table.frame.width)
        if len(chosen) <= size or self.table.sparse is not None:
            return self.rows(schema, chosen).dataset
        features = np.empty((len(chosen), len(schema.features)))

        def fill(start: int) -> None:
            part = chosen[start : start + size]
            batch = Batch(_picked(self.table.frame, part), part, 1)
            features[start : start + size] = self._features(schema, batch)

        spread(fill, range(0, len(chosen), size), _PARTS_AT_ONCE)
        labels = _picked(
            pl.DataFrame([self.table.frame[name] for name in self.roles.columns(*_LABELS)]), chosen
        )
        return self._labelled(schema, features, labels, self.table.lines[chosen], self.table.place_of_line)

    def label_kinds(self, source: Source) -> dict[str, ColumnKind]:
        """How to read the columns of another file that are not features."""
        own = (name for role, names in source.roles.items() if role != "target" for name in names)
        kinds: dict[str, ColumnKind] = dict.fromkeys(own, "number")
        for name in self.roles.columns(*_LABELS):
            kinds[name] = "number" if self.table.frame[name].dtype.is_numeric() else "category"
        return kinds

    def encoded(self, schema: Schema, batch: Batch, place: Callable[[int], str]) -> Rows:
        """`place` says where a line is, for a message."""
        features = self._features(schema, batch)
        return Rows(
            batch.frame, batch.lines, self._labelled(schema, features, batch.frame, batch.lines, place)
        )

    def targets_in(self, frame: pl.DataFrame, classes: tuple[Label, ...]) -> np.ndarray:
        target = frame[self.target]
        return class_indices(target, classes) if classes else numbers_of(target)

    def _features(self, schema: Schema, batch: Batch) -> Any:
        if batch.sparse is None and not schema.named and schema.columns[0] not in batch.frame.columns:
            # An imported model to carry on from may know its columns only by position.
            return schema.encode(
                pl.DataFrame([batch.frame[name] for name in self.roles.columns(*FEATURE_ROLES)])
            )
        return encoded_features(schema, batch)

    def _labelled(
        self,
        schema: Schema,
        features: Any,
        frame: pl.DataFrame,
        lines: np.ndarray,
        place: Callable[[int], str],
    ) -> Dataset:
        def refuse(wrong: np.ndarray, column: str, rule: str) -> None:
            if wrong.any():
                raise InputError(f"{place(lines[wrong.argmax()])}, column {quoted(column)}: {rule}.")

        def finite(name: str, least: float, rule: str) -> np.ndarray:
            values = numbers_of(frame[name])
            refuse(~(np.isfinite(values) & (values >= least)), name, rule)
            return values.copy()

        target = self.targets_in(frame, schema.classes)
        refuse(~np.isfinite(target), self.target, "the target must be a finite number")
        if schema.classes:
            refuse(target == UNSEEN, self.target, f"the classes are {listed(schema.classes)}")
        weight, group = self.roles.column("weight"), self.roles.column("group")
        margins = self.roles.columns("base_margin")
        bases = [finite(name, -np.inf, "a base margin must be a number") for name in margins]
        return Dataset(
            features,
            target.copy(),
            finite(weight, 0, "a weight must be a number of at least 0")
            if weight and weight in frame
            else None,
            group_ids(frame[group]) if group and group in frame else None,
            np.column_stack(bases) if bases else None,
        )


def _picked(frame: pl.DataFrame, rows: np.ndarray) -> pl.DataFrame:
    """For rising rows. On a frame that was read in blocks, a filter is several times faster than a gather."""
    if not len(rows):
        return frame.clear()
    wanted = np.zeros(rows[-1] + 1 - rows[0], bool)
    wanted[rows - rows[0]] = True
    return frame[rows[0] : rows[-1] + 1].filter(pl.Series(wanted))
