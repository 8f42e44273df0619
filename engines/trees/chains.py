"""Walking sparse rows. At most splits a row has no entry, and all such rows take the same branch.

The nodes that those branches link, down to a leaf, are laid side by side as a chain. A row scans along one for the
first feature that it has, with no step waiting on the one before.
"""

from typing import Any, NamedTuple

import numpy as np

from ..jit import kernel
from .intrinsics import shift
from .nodes import LEAF
from .walk import goes_left


class SparseRows(NamedTuple):
    """Some consecutive rows of a CSR matrix, as views."""

    bounds: np.ndarray
    """(rows + 1,) int64, into the next two."""
    columns: np.ndarray
    entries: np.ndarray
    width: int


class Chains:
    """Safe to share between threads."""

    def __init__(self, starts: np.ndarray, splits: tuple[np.ndarray, ...], absent: float) -> None:
        """`splits` are the trees' feature, threshold, left, flags, set_starts and set_words."""
        self._trees = starts, *splits
        self._places, self._nodes, self._tested = np.full((3, starts[-1]), -1, np.int32)
        _lay_out(*self._trees, absent, self._places, self._nodes, self._tested)

    def leaves(self, piece: SparseRows) -> np.ndarray:
        """(trees, rows) int32."""
        leaves = np.empty((len(self._trees[0]) - 1, len(piece.bounds) - 1), np.int32)
        row = np.zeros(piece.width + 1, np.uint8), np.empty(piece.width)
        _walk_chains(*piece[:3], *self._trees, self._places, self._nodes, self._tested, *row, leaves)
        return leaves


@kernel(_nrt=False)
def _lay_out(
    starts: Any,
    feature: Any,
    threshold: Any,
    left: Any,
    flags: Any,
    set_starts: Any,
    set_words: Any,
    absent: float,
    places: Any,
    nodes: Any,
    tested: Any,
) -> None:
    """Fill in each node's place, and each place's node and feature. Places and nodes count from their tree's root."""
    for tree in range(len(starts) - 1):
        root = used = starts[tree]
        for first in range(root, starts[tree + 1]):
            node = first
            while places[node] < 0:
                places[node], nodes[used], tested[used] = used - root, node - root, feature[node]
                used += 1
                if feature[node] != LEAF:
                    is_left = goes_left(absent, threshold[node], flags[node], set_starts, set_words)
                    node = root + left[node] + 1 - is_left


@kernel(_nrt=False)
def _walk_chains(
    bounds: Any,
    columns: Any,
    entries: Any,
    starts: Any,
    feature: Any,
    threshold: Any,
    left: Any,
    flags: Any,
    set_starts: Any,
    set_words: Any,
    places: Any,
    nodes: Any,
    tested: Any,
    present: Any,
    values: Any,
    leaves: Any,
) -> None:
    # Every row has the feature LEAF, which ends the scan of a chain.
    present[0], has, chain = 1, shift(present, -LEAF), shift(tested, 0)
    for row in range(len(bounds) - 1):
        for entry in range(bounds[row], bounds[row + 1]):
            has[columns[entry]], values[columns[entry]] = 1, entries[entry]
        for tree in range(len(starts) - 1):
            root = place = starts[tree]
            while True:
                while not has[chain[place]]:
                    place += 1
                node = root + nodes[place]
                if feature[node] == LEAF:
                    break
                is_left = goes_left(
                    values[feature[node]], threshold[node], flags[node], set_starts, set_words
                )
                place = root + places[root + left[node] + 1 - is_left]
            leaves[tree, row] = nodes[place]
        for entry in range(bounds[row], bounds[row + 1]):
            has[columns[entry]] = 0
