"""A forest as a Dask graph: read pieces of the file, deal their rows to partitions, grow trees on each.

Dask redoes whatever a lost worker held, and each task gives the same result wherever it runs.
"""

import operator
from collections import deque
from collections.abc import Callable, Generator
from typing import Any

import numpy as np
from dask.sizeof import sizeof

from ...engines.dataset import Dataset, concatenated
from ...engines.forest.builder import GrownTree
from ...engines.forest.checks import check_values
from ...engines.forest.partial import deal
from ...engines.forest.settings import ForestSettings
from ...engines.forest.trainer import ForestTrainer
from ...engines.schema import Schema
from ...engines.trees.model import TableModel
from ..context import RunContext
from ..tables.streaming import StreamedTables
from .connection import Cluster
from .waiting import result_of, wait_for

_MOST_TREES_A_TASK = 8
"""A task costs a few milliseconds, and its trees arrive together."""
_PIECE_CELLS = 25_000_000
"""About the most that one task reads."""


@sizeof.register(Dataset)
def _dataset_bytes(rows: Dataset) -> int:
    """Dask places and spills data by its size."""
    return sizeof(rows.features) + sizeof(rows.target)


class _Grower:
    """A partition made ready for growing. It travels as its rows."""

    def __init__(self, make_builder: Callable[[Dataset], Any], rows: Dataset) -> None:
        self._made_from = make_builder, rows
        self._builder = make_builder(rows)

    def grow(self, seeds: list[int]) -> list[GrownTree]:
        return [self._builder.grow(seed) for seed in seeds]

    def __reduce__(self) -> tuple:
        return _Grower, self._made_from

    def __sizeof__(self) -> int:
        return 2 * sizeof(self._made_from[1])


def _read_and_deal(piece: Any, schema: Schema, settings: ForestSettings) -> list[Dataset]:
    rows = piece.read()
    check_values(schema, rows)
    owners = deal(piece.first_row, len(rows), settings)
    ends = np.cumsum(np.bincount(owners, minlength=settings.partitions))
    return [rows.take(own) for own in np.split(np.argsort(owners, kind="stable"), ends[:-1])]


class _Partitions:
    def __init__(
        self,
        cluster: Cluster,
        context: RunContext,
        pieces: list[Any],
        schema: Schema,
        settings: ForestSettings,
    ) -> None:
        self._client, self._attend = cluster.client, context.attend
        submit = self._client.submit
        dealt = [submit(_read_and_deal, piece, schema, settings, pure=False) for piece in pieces]
        workers = list(cluster.workers())
        # Sharing a partition means sending and ranking it again, so only those left over from an even deal are shared.
        owners = workers * (settings.partitions // max(1, len(workers)))
        self._homes: list[dict[str, Any]] = [
            {"workers": owner, "allow_other_workers": True} for owner in owners
        ]
        self._homes += [{}] * (settings.partitions - len(owners))
        self._rows = [
            submit(concatenated, [submit(operator.getitem, hands, partition) for hands in dealt], **home)
            for partition, home in enumerate(self._homes)
        ]
        self.sizes = [result_of(size, self._attend) for size in self._client.map(len, self._rows)]

    def load(self, partition: int, rows: np.ndarray | None = None) -> Dataset:
        whole = self._rows[partition]
        return result_of(
            whole if rows is None else self._client.submit(Dataset.take, whole, rows), self._attend
        )

    def grow(
        self, make_builder: Callable[[Dataset], Any], plan: dict[int, list[int]]
    ) -> Generator[GrownTree, None, None]:
        trees: deque[Any] = deque()
        for partition, seeds in plan.items():
            place = {"priority": -partition, "pure": False} | self._homes[partition]
            grower = self._client.submit(_Grower, make_builder, self._rows[partition], **place)
            size = min(_MOST_TREES_A_TASK, 1 + len(seeds) // 8)
            batches = [seeds[first : first + size] for first in range(0, len(seeds), size)]
            trees.extend(self._client.map(_Grower.grow, [grower] * len(batches), batches, **place))
            del grower
        # Dask cancels a task once nothing refers to it, so closing this iterator frees the workers.
        while trees:
            wait_for(trees[0], self._attend)
            yield from trees.popleft().result()


def forest_trainer(
    cluster: Cluster,
    context: RunContext,
    settings: ForestSettings,
    tables: StreamedTables,
    schema: Schema,
    evals: dict[str, Dataset],
    start: TableModel | None,
) -> ForestTrainer:
    threads = sum(worker["nthreads"] for worker in cluster.workers().values())
    count = max(
        threads,
        tables.training_rows * len(schema.features) // _PIECE_CELLS
        if tables.task.table.sparse is None
        else 0,
    )
    partitions = _Partitions(cluster, context, tables.pieces(schema, count), schema, settings)
    return ForestTrainer(
        settings, schema, partitions, evals, threads=1, start=start, map_function=partitions.grow
    )
