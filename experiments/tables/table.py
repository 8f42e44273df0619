"""A whole table in memory, with its values typed."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from ...engines.columns.conventions import Conventions
from ...engines.errors import InputError
from ...engines.schema import Reading
from .libsvm import feature_entries
from .limits import check_memory
from .opening import OpenTable
from .settings import ReadSettings
from .source import Batch, distinct_names
from .values import ColumnKind, Interpreter

Progress = Callable[[float], object]
"""Told the share of a file that has been read. It may raise to cancel."""


class Facts(msgspec.Struct, frozen=True):
    """What reading a table found out, apart from its rows."""

    format: str
    row_word: str
    reading: Reading
    roles: dict[str, list[str]]
    categories: set[str]
    sheets: list[str]
    notes: list[str]
    problems: dict[str, str]
    remarks: dict[str, str]
    share: float
    """The share of the file that its rows come from."""


@dataclass(frozen=True)
class Table:
    path: Path
    frame: pl.DataFrame
    """Its names are users' own, so reach a column as `frame[name]`: an expression takes some for patterns."""
    lines: np.ndarray
    sparse: Any
    """A libsvm file's features as a CSR matrix, else None."""
    facts: Facts

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: int) -> str:
        return self.place_of_line(self.lines[row])

    def place_of_line(self, line: int) -> str:
        return f"{self.path.name}, {self.facts.row_word} {line:,}"


def sparse_names(table: Table, settings: ReadSettings) -> list[str]:
    width = table.sparse.shape[1]
    if not settings.feature_map:
        return [f"f{index}" for index in range(width)]
    return distinct_names([name for name, _ in feature_entries(Path(settings.feature_map), width)])


def read_rows(
    opened: OpenTable,
    settings: ReadSettings,
    kinds: Mapping[str, ColumnKind],
    *,
    most_cells: int | None = None,
    progress: Progress | None = None,
) -> Table:
    """Read all of a table, or with `most_cells` only its first batches."""
    return typed_table(
        opened, settings, kinds, lambda verbatim: _first(opened, verbatim, most_cells, progress)
    )


def typed_table(
    opened: OpenTable,
    settings: ReadSettings,
    kinds: Mapping[str, ColumnKind],
    read: Callable[[Collection[str]], Iterable[Batch]],
) -> Table:
    """The table made of the batches that `read` gives, told which columns to leave as text."""
    source = opened.source
    kinds = {**dict.fromkeys(source.categories, "category"), **kinds}
    batches = list(read([name for name, kind in kinds.items() if kind != "number"]))
    if not batches:
        raise InputError(f"{source.path.name} has a header but no rows.")
    first_types = batches[0].frame.dtypes
    if any(batch.frame.dtypes != first_types for batch in batches[1:]):
        # Text turned up late in a column of numbers, and only all its cells as written can say what it is.
        batches.clear()
        batches = list(read(source.names))
    whole = joined(batches)
    interpreter = Interpreter(
        conventions_for(opened, settings, Reading()), lambda row: source.place(whole.lines[row])
    )
    frame = interpreter.typed(whole.frame, kinds)
    reading = Reading(
        columns=() if source.is_sparse else tuple(source.names),
        header=source.header,
        separator=settings.separator,
        quote=settings.quote,
        encoding=source.encoding,
        first_index=settings.first_index,
        conventions=tuple(interpreter.conventions.settled.items()),
        units=tuple(interpreter.units.items()),
        lenient=tuple(
            name for name, kind in kinds.items() if kind != "category" and name in interpreter.remarks
        ),
        missing=settings.missing_values,
    )
    facts = Facts(
        source.format,
        source.row_word,
        reading,
        source.roles,
        source.categories,
        source.sheets,
        source.notes,
        interpreter.problems,
        interpreter.remarks,
        whole.share,
    )
    return Table(source.path, frame, whole.lines, whole.sparse, facts)


def conventions_for(opened: OpenTable, settings: ReadSettings, trained: Reading) -> Conventions:
    if settings.missing_values is not None:
        trained = msgspec.structs.replace(trained, missing=settings.missing_values)
    source = opened.source
    return Conventions(
        trained, (settings.decimal, settings.date_order), source.doubt_points, set(source.shown)
    )


def joined(batches: Sequence[Batch]) -> Batch:
    frame = pl.concat([batch.frame for batch in batches], how="vertical_relaxed")
    sparse = None
    if batches[0].sparse is not None:
        from scipy.sparse import vstack

        width = max(batch.sparse.shape[1] for batch in batches)
        sparse = vstack([with_width(batch.sparse, width) for batch in batches], format="csr")
    return Batch(frame, np.concatenate([batch.lines for batch in batches]), batches[-1].share, sparse)


def with_width(matrix: Any, width: int) -> Any:
    """A CSR matrix with columns added or dropped on the right."""
    if matrix.shape[1] > width:
        return matrix[:, :width]
    return type(matrix)((matrix.data, matrix.indices, matrix.indptr), (matrix.shape[0], width))


def _first(
    opened: OpenTable, verbatim: Collection[str], most_cells: int | None, progress: Progress | None
) -> Iterable[Batch]:
    cells = 0
    for batch in opened.batches(verbatim):
        cells += batch.cells
        if most_cells is None:
            # The table and its encoded copy take eight bytes a cell each.
            check_memory(opened.source.path, 16 * cells / max(batch.share, 1e-9) if cells > 1e6 else 0)
        if progress:
            progress(batch.share)
        yield batch
        if most_cells is not None and cells >= most_cells:
            return
