"""Partial forests, as in Mahout: each partition of the rows grows its share of the trees."""

from collections.abc import Callable, Generator, Sequence
from typing import Any, Protocol

import numpy as np

from ..dataset import Dataset
from ..jit import kernel
from .builder import GrownTree, TreeBuilder
from .keys import below
from .settings import ForestSettings


class Partitions(Protocol):
    """Training rows that can be had one partition at a time."""

    @property
    def sizes(self) -> Sequence[int]: ...

    def load(self, partition: int, rows: np.ndarray | None = None) -> Dataset:
        """All of a partition, or these of its rows."""
        ...


MapFunction = Callable[
    [Callable[[Dataset], TreeBuilder], dict[int, list[int]]], Generator[GrownTree, None, None]
]
"""Grows partitions elsewhere. Given `make_builder`, which can be pickled, and each partition's seeds, it yields
`make_builder(the partition's rows).grow(seed)` for each in order. That is the same tree wherever it is grown."""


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

    def load(self, partition: int, rows: np.ndarray | None = None) -> Dataset:
        whole = (
            self._rows if self._owners is None else self._rows.take(np.flatnonzero(self._owners == partition))
        )
        return whole if rows is None else whole.take(rows)


def share_trees(grown: np.ndarray, more: int) -> np.ndarray:
    """How many of `more` trees each partition gets, given how many it has, so that all end up level."""
    low, high = 0, int(grown.max()) + more
    while low < high:
        level = (low + high + 1) // 2
        low, high = (level, high) if np.maximum(level - grown, 0).sum() <= more else (low, level - 1)
    shares = np.maximum(low - grown, 0)
    shares[np.flatnonzero(grown <= low)[: more - shares.sum()]] += 1
    return shares
