"""A table too large for memory. Its held-out rows and a sample are kept, and its training rows are streamed."""

import hashlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import msgspec
import numpy as np
import polars as pl

from ...engines.columns.frames import category_name, fit_columns
from ...engines.dataset import Dataset, concatenated
from ...engines.errors import InputError
from ...engines.schema import Schema, Task
from .conforming import Conforming
from .declared import declared_kinds, named_columns
from .labels import classes_of
from .opening import OpenTable, open_table
from .run_tables import RunTables
from .settings import TableSettings
from .source import Batch, Mark, Span
from .splits import Split
from .table import Progress, Table, joined, typed_table, with_width
from .task import TableTask

_SAMPLING, _SPLITTING = 0x5A9_0001, 0x5A9_0002
"""Mixed into seeds. A plain seed's draws may be the very numbers from which a generated table's column was made."""
_SAMPLE_CELLS = 1_000_000
_LEAST_SAMPLE_ROWS = 200
_HELD_CELLS = 3_000_000
"""The most that the validation rows may take, and likewise the test rows."""
_MOST_STARTS = 50_000
_TRAIN, _VALID, _TEST = range(3)


@dataclass(frozen=True)
class Piece:
    """Some consecutive training rows, which any machine that sees the file can read by itself."""

    first_row: int
    """Counted among the training rows."""
    rows: int
    task: TableTask
    """The roles, over no rows."""
    schemas: tuple[Schema, Schema]
    """That which types the file's columns, and that which encodes them."""
    span: Span
    held_out: np.ndarray
    """The lines within the span that are for validation or testing."""

    def batches(self) -> Iterator[Dataset]:
        file = Conforming.open(self.task.settings.data, self.schemas[0], self.task.settings)
        file.opened.span = self.span
        for batch in _labelled(file, self.task):
            rows = batch.without(np.flatnonzero(np.isin(batch.lines, self.held_out)))
            if len(rows.lines):
                yield self.task.encoded(self.schemas[1], rows, file.opened.source.place).dataset

    def read(self) -> Dataset:
        parts = list(self.batches())
        if sum(map(len, parts)) != self.rows:
            raise InputError(f"{self.task.settings.data} has changed, or is another file on this machine.")
        return concatenated(parts)


class StreamedTables(RunTables):
    """Reads the file twice: to sample it for the columns' roles, then to find its categories and classes."""

    def __init__(
        self, settings: TableSettings, implied: Task | None, progress: Progress = lambda _: None
    ) -> None:
        self._settings, self._progress = settings, progress
        self._rows = self._cells = self._width = self._training_rows = self._labelled_rows = 0
        self._starts: list[tuple[int, int]] = []
        """The number and the line of some evenly spaced training rows."""
        self._marks, self._last_line = [Mark()], 0
        opened = open_table(settings.data, settings, named_columns(settings))
        kinds = declared_kinds(opened.names, settings)
        sample = typed_table(opened, settings, kinds, lambda verbatim: self._sample(opened, verbatim))
        if sample.sparse is not None:
            sample = replace(sample, sparse=with_width(sample.sparse, self._width))
        self._sampled = task = TableTask(sample, settings, implied)
        self._schema = task.fit_schema(np.arange(len(sample)))
        most = _HELD_CELLS / self._cells
        self._test_share = min(settings.test_fraction, most)
        self._valid_share = 0 if settings.valid else min(settings.valid_fraction, most)
        super().__init__(self._survey(sample))

    @property
    def training_rows(self) -> int:
        return self._training_rows

    def training_batches(self, schema: Schema) -> Iterator[Dataset]:
        """The same rows in the same order at every call."""
        done = 0
        for rows in self.pieces(schema, 1)[0].batches():
            done += len(rows)
            self._progress((2 + done / self._training_rows) / 3)
            yield rows

    def pieces(self, schema: Schema, count: int) -> list[Piece]:
        """The training rows in order, in `count` parts of near-equal size if there are that many rows."""
        table, split = self.task.table, self.task.split
        held_out = table.lines[np.sort(np.concatenate([split.folds[0][1], split.test]))]
        none = np.arange(0)
        empty = replace(table, frame=table.frame.clear(), lines=none, sparse=None)
        task = self.task.over(empty, Split([], none, none))
        starts = [self._starts[at] for at in np.unique(np.arange(count) * len(self._starts) // count)]
        pieces = []
        for (row, line), (end, next_line) in pairwise([*starts, (self._training_rows, self._last_line + 1)]):
            span = Span(line, next_line - 1, max(mark for mark in self._marks if mark.line <= line))
            inside = held_out[slice(*np.searchsorted(held_out, [line, next_line]))]
            pieces.append(Piece(row, end - row, task, (self._schema, schema), span, inside))
        return pieces

    def notes(self) -> list[str]:
        notes = super().notes()
        if unlabelled := self._rows - self._labelled_rows:
            notes.append(f"Rows left out for having no target: {unlabelled:,}.")
        if 0 < self._valid_share < self.settings.valid_fraction:
            notes.append(f"To fit in memory, only {self._valid_share:.1%} of the rows are for validation.")
        return notes

    def _fit_schema(self, fold: int | None) -> Schema:
        return self._schema

    def _sample(self, opened: OpenTable, verbatim: Collection[str]) -> list[Batch]:
        """Rows drawn evenly from all through the file, or all of them if it is small."""
        random, chance = np.random.RandomState([0, _SAMPLING]), 1.0
        taken: list[Batch] = []
        self._rows = self._cells = 0

        def thinned(batch: Batch, share: float) -> Batch:
            return _detached(batch.without(np.flatnonzero(random.random_sample(len(batch.lines)) >= share)))

        for batch in opened.batches(verbatim):
            self._progress(batch.share / 3)
            self._rows, self._cells = self._rows + len(batch.lines), self._cells + batch.cells
            self._width = 0 if batch.sparse is None else max(self._width, batch.sparse.shape[1])
            taken.append(thinned(batch, chance))
            while self._cells * chance > _SAMPLE_CELLS and self._rows * chance > _LEAST_SAMPLE_ROWS:
                taken, chance = [thinned(part, 0.5) for part in taken], chance / 2
        return [*taken[:-1], replace(taken[-1], share=chance)]

    def _dealt(self) -> Iterator[tuple[Batch, np.ndarray]]:
        """Each batch of rows that have a target, with the part that each row belongs to."""
        task, settings = self._sampled, self._settings
        file = Conforming.open(settings.data, self._schema, settings)
        random, group = np.random.RandomState([settings.split_seed, _SPLITTING]), task.roles.column("group")
        for batch in _labelled(file, task):
            if task.table.facts.share == 1:
                # A small table is split as it is without streaming, so that such runs can be compared.
                lines, split = task.table.lines, task.split
                held = [np.isin(batch.lines, lines[rows]) for rows in (split.test, split.folds[0][1])]
            else:
                draws = random.random_sample(len(batch.lines))
                draws = _group_draws(batch.frame[group], settings.split_seed) if group else draws
                held = [draws < self._test_share, draws < self._test_share + self._valid_share]
            yield batch, np.select(held, [_TEST, _VALID], _TRAIN)
        self._marks = file.opened.source.marks()

    def _survey(self, sample: Table) -> TableTask:
        """A task over the held-out rows and a thinned set of training rows, with the whole file's classes."""
        task, kept, kept_parts = self._sampled, [], []
        categories = {name: pl.Series(name) for name in task.roles.columns("category")}
        labels, thinning = [], max(1, self._cells // _SAMPLE_CELLS)
        for batch, parts in self._dealt():
            self._progress((1 + batch.share) / 3)
            training = np.flatnonzero(parts == _TRAIN)
            spacing = max(1, self._rows // _MOST_STARTS)
            for at in range(-self._training_rows % spacing, len(training), spacing):
                self._starts.append((self._training_rows + at, int(batch.lines[training[at]])))
            self._training_rows += len(training)
            self._labelled_rows += len(parts)
            self._last_line = int(batch.lines.max(initial=self._last_line))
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


def _labelled(file: Conforming, task: TableTask) -> Iterator[Batch]:
    for batch, _ in file.batches(task.label_kinds(file.opened.source)):
        target = batch.frame[task.target]
        target = target.fill_nan(None) if target.dtype.is_float() else target
        yield batch.without(np.flatnonzero(target.is_null()))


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
