"""Partial forests, as in Mahout: each partition of the rows grows its share of the trees."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

import numpy as np

from ..dataset import Dataset
from ..jit import kernel
from ..schema import Schema
from ..threads import spread
from .builder import GrownTree, TreeBuilder
from .keys import below
from .settings import ForestSettings


class Partitions(Protocol):
    """Training rows that can be had one partition at a time."""

    @property
    def sizes(self) -> Sequence[int]: ...

    def load(self, partition: int) -> Dataset: ...


MapFunction = Callable[..., Iterable[list[GrownTree]]]
"""Used as `map(function, each partition's rows, each partition's seeds)`. The function can be pickled, and the
rows are loaded as they are iterated over."""


def grow_partition(
    rows: Dataset,
    seeds: Sequence[int],
    *,
    schema: Schema,
    settings: ForestSettings,
    base: float = 0.0,
    threads: int = 1,
) -> list[GrownTree]:
    """One tree for each seed, the same wherever it runs."""
    return spread(TreeBuilder(rows, schema, settings, base, threads).grow, seeds, threads)


def deal(first_row: int, rows: int, settings: ForestSettings) -> np.ndarray:
    """(rows,) int32: the partitions of the rows from `first_row` on.

    Each run of N rows gives a random one to each of the N partitions. So their sizes are equal, and a file that
    is sorted by label gives each its share of every label.
    """
    partitions = np.empty(rows, np.int32)
    _deal(first_row, settings.partitions, (settings.random_state or 0) % 2**63, partitions)
    return partitions


@kernel
def _deal(first_row: int, count: int, seed: int, partitions: Any) -> None:
    for place in range(len(partitions)):
        row = first_row + place
        partitions[place] = (row + below(count, seed, row // count)) % count


class MemoryPartitions:
    def __init__(self, rows: Dataset, settings: ForestSettings) -> None:
        self._rows, self._owners, self.sizes = rows, None, [len(rows)]
        if settings.partitions > 1:
            self._owners = deal(0, len(rows), settings)
            self.sizes = np.bincount(self._owners, minlength=settings.partitions).tolist()

    def load(self, partition: int) -> Dataset:
        return (
            self._rows if self._owners is None else self._rows.take(np.flatnonzero(self._owners == partition))
        )


def share_trees(grown: np.ndarray, more: int) -> np.ndarray:
    """How many of `more` trees each partition gets, given how many it has, so that all end up level."""
    low, high = 0, int(grown.max()) + more
    while low < high:
        level = (low + high + 1) // 2
        low, high = (level, high) if np.maximum(level - grown, 0).sum() <= more else (low, level - 1)
    shares = np.maximum(low - grown, 0)
    shares[np.flatnonzero(grown <= low)[: more - shares.sum()]] += 1
    return shares
