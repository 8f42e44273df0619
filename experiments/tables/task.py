"""A table with its roles settled: the rows that can be learned from, and how they become datasets."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np
import polars as pl

from ...engines.columns.frames import fit_columns
from ...engines.columns.names import listed, quoted
from ...engines.dataset import Dataset
from ...engines.errors import InputError, SettingsError
from ...engines.schema import UNSEEN, Feature, Label, Schema, Task
from .conforming import Conforming, encoded_features
from .labels import class_indices, classes_of, group_ids, numbers_of
from .roles import FEATURE_ROLES, Roles, assign_roles, task_of
from .settings import TableSettings
from .source import Batch, Source
from .splits import Split, split_rows
from .table import Table, joined, sparse_names
from .values import ColumnKind

_REGRESSION_STRATA = 10


@dataclass(frozen=True)
class Rows:
    """Some rows of a file that all have a target."""

    frame: pl.DataFrame
    lines: np.ndarray
    """(rows,) int64: each row's line in its file."""
    dataset: Dataset
    seen: bool = False
    """Whether a run's model was trained on them."""


@dataclass(frozen=True)
class OtherFile:
    batch: Batch
    source: Source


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
            raise InputError(
                f"{table.path.name} has no column left to predict {quoted(target)} from. "
                + (
                    "Set screen_columns=false to keep those that look like ids."
                    if self.roles.screened
                    else ""
                )
            )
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
                f"The target {quoted(self.target)} differs in nearly every row, so it cannot be learned as classes."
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
            _refuse(
                np.isnan(times),
                lambda row: self.table.place(rows[row]),
                time,
                "a split by time needs a date or a number",
            )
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
            columns = {
                name: table.frame[name].gather(rows if role != "number" else rows[:1])
                for name, role in roles.by_column.items()
                if role in FEATURE_ROLES
            }
            numbers = {name: pl.Series(dtype=pl.Float64) for name in roles.columns("number")}
            features = fit_columns(columns | numbers, set(roles.columns("category")))
        reading = msgspec.structs.replace(
            table.facts.reading, base_margin=tuple(roles.columns("base_margin"))
        )
        named = table.sparse is None or bool(self.settings.feature_map)
        return Schema(features, self.task, self.target, self.classes, self.settings.absent, named, reading)

    def rows(self, schema: Schema, chosen: np.ndarray) -> Rows:
        table = self.table
        everything = len(chosen) == len(table)
        sparse = table.sparse if everything or table.sparse is None else table.sparse[chosen]
        frame = table.frame if everything else table.frame[chosen]
        return self.encoded(
            schema, Batch(frame, table.lines[chosen], 1, sparse), lambda row: table.place(chosen[row])
        )

    def read_other(self, schema: Schema, data: str) -> "OtherFile":
        """A validation, test or other file, whose columns are typed as the schema says."""
        file = Conforming.open(data, schema, self.settings)
        whole = self.with_labels(file, joined([batch for batch, _ in file.batches(self.label_kinds(file))]))
        return OtherFile(whole, file.opened.source)

    def classes_with(self, other: "OtherFile") -> tuple[Label, ...]:
        """The table's classes and any more that a few rows of another file have."""
        if not self.classes:
            return ()
        new = other.batch.frame[self.target].filter(self._unknown(other, self.classes))
        if not len(new) or isinstance(self.classes[0], bool):
            return self.classes
        other.source.note(
            f"It has classes that the training table lacks, so none is ever predicted: {listed(classes_of(new))}."
        )
        return tuple(
            sorted(
                (*self.classes, *classes_of(new.cast(pl.String) if isinstance(self.classes[0], str) else new))
            )
        )

    def other_rows(self, schema: Schema, other: "OtherFile") -> Rows:
        """Its rows, less any that cannot be scored."""
        source, left_out = other.source, np.isnan(self.targets_in(other.batch.frame, schema.classes))
        if left_out.any():
            source.note(f"Rows left out for having no target: {left_out.sum():,}.")
        if schema.classes and (unknown := self._unknown(other, schema.classes)).any():
            labels = listed(classes_of(other.batch.frame[self.target].filter(unknown)))
            source.note(f"Rows left out because training has no such class as {labels}: {unknown.sum():,}.")
            left_out |= unknown
        if left_out.all():
            raise InputError(
                f"No row of {source.path.name} has a value for the target {quoted(self.target)}."
            )
        batch = other.batch.without(np.flatnonzero(left_out))
        return self.encoded(schema, batch, lambda row: source.place(batch.lines[row]))

    def _unknown(self, other: "OtherFile", classes: tuple[Label, ...]) -> np.ndarray:
        target = other.batch.frame[self.target]
        unknown = class_indices(target, classes) == UNSEEN
        if 2 * unknown.sum() > target.count():
            labels = listed(target.filter(unknown).unique(maintain_order=True).to_list(), 3)
            raise InputError(
                f"The targets in {other.source.path.name}, such as {labels}, are not those of training: {listed(classes)}."
            )
        return unknown

    def label_kinds(self, file: Conforming) -> dict[str, ColumnKind]:
        """How to read the columns of another file that are not features."""
        frame = self.table.frame
        names = [*self.roles.columns("target", "weight", "group", "base_margin")]
        kinds: dict[str, ColumnKind] = {
            name: "number" if frame[name].dtype.is_numeric() else "category" for name in names
        }
        for role, own in file.opened.source.roles.items():
            kinds |= {
                name: "category" if role == "group" else "number"
                for name in own
                if name not in kinds and role != "target"
            }
        return kinds

    def with_labels(self, file: Conforming, batch: Batch) -> Batch:
        """A batch whose sidecars' columns go by the names that the training table has for those roles."""
        frame, source = batch.frame, file.opened.source
        for role in ("weight", "group", "base_margin"):
            for own, ours in zip(source.roles.get(role, ()), self.roles.columns(role), strict=False):
                frame = frame if ours in frame.columns else frame.rename({own: ours})
        needed = self.roles.columns("target", "base_margin", *(["group"] if self.task == "ranking" else []))
        if absent := [name for name in needed if name not in frame.columns]:
            raise InputError(f"{source.path.name} cannot be scored without {listed(absent)}.")
        return Batch(frame, batch.lines, batch.share, batch.sparse)

    def encoded(self, schema: Schema, batch: Batch, place: Callable[[int], str]) -> Rows:
        frame = batch.frame

        def finite(name: str, least: float, rule: str) -> np.ndarray:
            values = numbers_of(frame[name])
            _refuse(~(np.isfinite(values) & (values >= least)), place, name, rule)
            return values

        target = self.targets_in(frame, schema.classes)
        _refuse(np.isinf(target), place, self.target, "the target must be finite")
        if schema.task == "classification":
            _refuse(target == UNSEEN, place, self.target, f"the classes are {listed(schema.classes)}")
        weight, group = (
            name if name in frame.columns else None
            for name in (self.roles.column("weight"), self.roles.column("group"))
        )
        margins = [
            finite(name, -np.inf, "a base margin must be a number")
            for name in self.roles.columns("base_margin")
        ]
        if batch.sparse is None and not schema.named and schema.columns[0] not in frame.columns:
            features = schema.encode(
                pl.DataFrame([frame[name] for name in self.roles.columns(*FEATURE_ROLES)])
            )
        else:
            features = encoded_features(schema, batch)
        dataset = Dataset(
            features,
            np.require(target, requirements="W"),
            None if weight is None else finite(weight, 0, "a weight must be a number of at least 0").copy(),
            None if group is None else group_ids(frame[group]),
            np.column_stack(margins) if margins else None,
        )
        return Rows(frame, batch.lines, dataset)

    def targets_in(self, frame: pl.DataFrame, classes: tuple[Label, ...]) -> np.ndarray:
        return (
            class_indices(frame[self.target], classes)
            if self.task == "classification"
            else numbers_of(frame[self.target])
        )


def _refuse(wrong: np.ndarray, place: Callable[[int], str], column: str, rule: str) -> None:
    if wrong.any():
        raise InputError(f"{place(int(wrong.argmax()))}, column {quoted(column)}: {rule}.")
