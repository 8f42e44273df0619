"""A table too large for memory. Its held-out rows and a sample are kept, and its training rows are streamed."""

import hashlib
from collections.abc import Collection, Iterator
from dataclasses import replace

import msgspec
import numpy as np
import polars as pl

from ...engines.columns.frames import category_name, fit_columns
from ...engines.dataset import Dataset
from ...engines.schema import Schema, Task
from .conforming import Conforming
from .declared import declared_kinds, named_columns
from .labels import classes_of
from .opening import OpenTable, open_table
from .run_tables import RunTables
from .settings import TableSettings
from .source import Batch
from .splits import Split
from .table import Progress, Table, joined, typed_table, with_width
from .task import TableTask

_SAMPLE_CELLS = 500_000
_HELD_CELLS = 3_000_000
"""The most that the validation rows may take, and likewise the test rows."""
_TRAIN, _VALID, _TEST = range(3)


class StreamedTables(RunTables):
    """Reads the file twice: to sample all of it for the columns' roles, then to find its categories and classes."""

    def __init__(
        self, settings: TableSettings, implied: Task | None, progress: Progress = lambda _: None
    ) -> None:
        self._settings, self._progress = settings, progress
        self._rows = self._cells = self._width = self._training_rows = self._unlabelled = 0
        opened = open_table(settings.data, settings, named_columns(settings))
        sample = typed_table(
            opened,
            settings,
            declared_kinds(opened.names, settings),
            lambda verbatim: self._sample(opened, verbatim),
        )
        if sample.sparse is not None:
            sample = replace(sample, sparse=with_width(sample.sparse, self._width))
        self._sampled = task = TableTask(sample, settings, implied)
        self._schema = task.fit_schema(np.arange(len(sample)))
        most = _HELD_CELLS / self._cells
        self._shares = (
            min(settings.test_fraction, most),
            0 if settings.valid else min(settings.valid_fraction, most),
        )
        super().__init__(self._survey(sample))

    @property
    def training_rows(self) -> int:
        return self._training_rows

    def training_batches(self, schema: Schema) -> Iterator[Dataset]:
        """The same rows in the same order at every call."""
        for batch, parts in self._dealt():
            self._progress((2 + batch.share) / 3)
            rows = batch.without(np.flatnonzero(parts != _TRAIN))
            if len(rows.lines):
                yield self.task.encoded(schema, rows, self.task.table.place_of_line).dataset

    def notes(self) -> list[str]:
        notes = [f"Rows left out for having no target: {self._unlabelled:,}."] if self._unlabelled else []
        if 0 < self._shares[1] < self.settings.valid_fraction:
            notes.append(
                f"Only {self._shares[1]:.1%} of the rows are held out for validation, so that they fit in memory."
            )
        return notes + super().notes()

    def _fit_schema(self, fold: int | None) -> Schema:
        return self._schema

    def _sample(self, opened: OpenTable, verbatim: Collection[str]) -> list[Batch]:
        """Rows from all through the file: each batch gives its share, or its whole if the file is small."""
        random, taken, before = np.random.RandomState(0), [], 0.0
        self._rows = self._cells = 0
        for batch in opened.batches(verbatim):
            self._progress(batch.share / 3)
            rows = len(batch.lines)
            cells = rows * batch.frame.width + (0 if batch.sparse is None else batch.sparse.nnz)
            self._rows, self._cells = self._rows + rows, self._cells + cells
            self._width = 0 if batch.sparse is None else max(self._width, batch.sparse.shape[1])
            wanted = max(20, int(_SAMPLE_CELLS * (batch.share - before) * rows / cells))
            taken.append(_detached(batch.without(random.permutation(rows)[wanted:])))
            before = batch.share
        share = sum(len(batch.lines) for batch in taken) / self._rows
        return [*taken[:-1], replace(taken[-1], share=share)]

    def _dealt(self) -> Iterator[tuple[Batch, np.ndarray]]:
        """Each batch of rows that have a target, with the part that each row belongs to."""
        task, settings = self._sampled, self._settings
        file = Conforming.open(settings.data, self._schema, settings)
        random, group = np.random.RandomState(settings.split_seed), task.roles.column("group")
        test, valid = self._shares
        self._unlabelled = 0
        for batch, _ in file.batches(task.label_kinds(file.opened.source)):
            target = batch.frame[task.target]
            unlabelled = np.flatnonzero(
                (target.fill_nan(None) if target.dtype.is_float() else target).is_null()
            )
            self._unlabelled += len(unlabelled)
            batch = batch.without(unlabelled)
            draws = random.random_sample(len(batch.lines))
            if group:
                draws = _group_draws(batch.frame[group], settings.split_seed)
            yield batch, np.select([draws < test, draws < test + valid], [_TEST, _VALID], _TRAIN)

    def _survey(self, sample: Table) -> TableTask:
        """A task over the held-out rows and a thinned set of training rows, with the whole file's classes."""
        task, kept, kept_parts = self._sampled, [], []
        categories = {name: pl.Series(name) for name in task.roles.columns("category")}
        labels, thinning = [], max(1, self._cells // _SAMPLE_CELLS)
        for batch, parts in self._dealt():
            self._progress((1 + batch.share) / 3)
            training = np.flatnonzero(parts == _TRAIN)
            self._training_rows += len(training)
            for name, known in categories.items():
                found = batch.frame[name].gather(training).unique()
                categories[name] = pl.Series(name, [*known, *found], found.dtype).unique()
            if task.classes:
                labels.append(pl.Series(task.target, classes_of(batch.frame[task.target])))
            dropped = np.delete(training, np.s_[::thinning])
            kept.append(_detached(batch.without(dropped)))
            kept_parts.append(np.delete(parts, dropped))
        whole, parts = joined(kept), np.concatenate(kept_parts)
        fitted = {feature.name: feature for feature in fit_columns(categories, categories)}
        if task.classes:
            found = pl.Series(task.target, [label for part in labels for label in part], strict=False)
            task.classes = classes_of(
                found.str.to_lowercase() == "true"
                if isinstance(task.classes[0], bool) and found.dtype == pl.String
                else found
            )
        features = tuple(fitted.get(feature.name, feature) for feature in self._schema.features)
        self._schema = msgspec.structs.replace(self._schema, features=features, classes=task.classes)
        train, valid, test = (np.flatnonzero(parts == part) for part in (_TRAIN, _VALID, _TEST))
        facts = msgspec.structs.replace(sample.facts, share=len(parts) / self._rows)
        table = Table(sample.path, whole.frame, whole.lines, whole.sparse, facts)
        surveyed = task.over(table, Split([(train, valid)], train, test))
        surveyed.check_whole()
        return surveyed


def _detached(batch: Batch) -> Batch:
    """Picked rows whose text no longer points into the buffers of all the rows that they were picked from."""
    columns = [column + "" if column.dtype == pl.String else column for column in batch.frame.get_columns()]
    return replace(batch, frame=pl.DataFrame(columns))


def _group_draws(group: pl.Series, seed: int) -> np.ndarray:
    """A number from 0 to 1 that depends only on the seed and each row's group."""
    distinct = group.unique()
    hashes = [
        hashlib.blake2b(f"{seed}:{category_name(value)}".encode(), digest_size=6).digest()
        for value in distinct
    ]
    draws = [int.from_bytes(digest) / 2**48 for digest in hashes]
    return group.replace_strict(distinct, draws, return_dtype=pl.Float64).to_numpy()
