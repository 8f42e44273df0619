"""Partial mode for a table of any size: its rows are dealt to partitions on disk, and read back one at a time."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from ..engines.dataset import Dataset, concatenated
from ..engines.forest.checks import check_values
from ..engines.forest.partial import deal
from ..engines.forest.settings import ForestSettings
from ..engines.forest.trainer import ForestTrainer
from ..engines.schema import Schema
from ..engines.trees.model import TableModel


class _Stored(NamedTuple):
    """An array in the file."""

    offset: int
    dtype: np.dtype
    row_shape: tuple[int, ...]


class _Batch(NamedTuple):
    """One batch's arrays, with its rows sorted by partition."""

    bounds: np.ndarray
    """(partitions + 1,): where each partition's rows start."""
    arrays: dict[str, _Stored]


class DiskPartitions:
    def __init__(
        self, file: IO[bytes], batches: Iterable[Dataset], schema: Schema, settings: ForestSettings
    ) -> None:
        self._file, self._width, self._batches = file, len(schema.features), []
        sizes = np.zeros(settings.partitions, np.int64)
        for rows in batches:
            check_values(schema, rows)
            owners = deal(int(sizes.sum()), len(rows), settings)
            counts = np.bincount(owners, minlength=settings.partitions)
            arrays = _arrays_of(rows.take(np.argsort(owners, kind="stable")))
            stored = {name: self._write(array) for name, array in arrays.items()}
            self._batches.append(_Batch(np.cumsum([0, *counts], dtype=np.int32), stored))
            sizes += counts
        self.sizes: list[int] = sizes.tolist()

    def load(self, partition: int, rows: np.ndarray | None = None) -> Dataset:
        own = slice(partition, partition + 2)
        whole = concatenated([self._rows(batch, *batch.bounds[own].tolist()) for batch in self._batches])
        return whole if rows is None else whole.take(rows)

    def _rows(self, batch: _Batch, start: int, stop: int) -> Dataset:
        arrays = batch.arrays
        if "features" in arrays:
            features: Any = self._read(arrays["features"], start, stop)
        else:
            from scipy.sparse import csr_matrix

            starts = self._read(arrays["indptr"], start, stop + 1)
            entries = (
                self._read(arrays[name], int(starts[0]), int(starts[-1])) for name in ("data", "indices")
            )
            features = csr_matrix((*entries, starts - starts[0]), (stop - start, self._width))
        weight = self._read(arrays["weight"], start, stop) if "weight" in arrays else None
        return Dataset(features, self._read(arrays["target"], start, stop), weight)

    def _write(self, array: np.ndarray) -> _Stored:
        stored = _Stored(self._file.tell(), array.dtype, array.shape[1:])
        self._file.write(array.tobytes())
        return stored

    def _read(self, stored: _Stored, start: int, stop: int) -> np.ndarray:
        # Not a memory map, whose pages would count as this process's memory.
        row_bytes = stored.dtype.itemsize * int(np.prod(stored.row_shape))
        self._file.seek(stored.offset + start * row_bytes)
        content = self._file.read((stop - start) * row_bytes)
        return np.frombuffer(content, stored.dtype).reshape(stop - start, *stored.row_shape)


def _arrays_of(rows: Dataset) -> dict[str, np.ndarray]:
    arrays = {"target": rows.target} | ({} if rows.weight is None else {"weight": rows.weight})
    if isinstance(rows.features, np.ndarray):
        return arrays | {"features": rows.features}
    return arrays | {name: getattr(rows.features, name) for name in ("data", "indices", "indptr")}


@contextmanager
def partitioned_trainer(
    settings: ForestSettings,
    schema: Schema,
    batches: Callable[[], Iterable[Dataset]],
    evals: dict[str, Dataset],
    *,
    folder: Path,
    threads: int,
    start: TableModel | None = None,
) -> Iterator[ForestTrainer]:
    """The rows are kept in a file in `folder` that has no name, so that even a killed run leaves nothing behind."""
    with tempfile.TemporaryFile(dir=folder) as file:
        partitions = DiskPartitions(file, batches(), schema, settings)
        trainer = ForestTrainer(settings, schema, partitions, evals, threads=threads, start=start)
        with closing(trainer):
            yield trainer
