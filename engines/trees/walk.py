"""The rule that routes a row, and the kernel that follows it through trees as they are stored."""

from typing import Any

import numpy as np

from ..jit import kernel
from .intrinsics import prefetch, shift
from .links import fill_outputs
from .nodes import CATEGORICAL, LEAF, MISSING_LEFT, UNSEEN_LEFT, ZERO_IS_MISSING

WALKERS = 256
"""How many pairs of a row and a tree walk abreast."""
_CACHED_NODES = 1 << 16
_LEAVES_AHEAD = 24
"""How early the values of a leaf with many outputs are fetched."""


@kernel(forceinline=True, _nrt=False)
def goes_left(
    value: float, threshold: float, flags: int, set_starts: np.ndarray, set_words: np.ndarray
) -> bool:
    """Whether a row with this value takes the left branch of a split with this threshold and flags."""
    if not flags & (CATEGORICAL | ZERO_IS_MISSING):
        return (value <= threshold) | ((value != value) & (flags & MISSING_LEFT != 0))
    if value != value or (flags & ZERO_IS_MISSING and abs(value) <= 1e-35):
        return flags & MISSING_LEFT != 0
    if not flags & CATEGORICAL:
        return value <= threshold
    if value < 0:
        return flags & UNSEEN_LEFT != 0
    bounds = shift(set_starts, int(threshold))
    code = int(min(value, 2.0**40))
    word = bounds[0] + (code >> 5)
    return word < bounds[1] and shift(set_words, word)[0] >> (code & 31) & 1 != 0


@kernel(_nrt=False)
def walk(
    matrix: np.ndarray,
    starts: np.ndarray,
    feature: Any,
    threshold: Any,
    left: Any,
    flags: Any,
    set_starts: np.ndarray,
    set_words: np.ndarray,
    scratch: Any,
    leaves: Any,
) -> None:
    """Move (trees, rows) nodes, counted from each root, down to `leaves` of the trees that `starts` bounds.

    The walkers take one step each in turn, so that no branch depends on the data, and each loop fetches
    what the other will read. `scratch` is (4 * WALKERS,) int64.
    """
    feature, threshold, left, flags = shift(feature, 0), shift(threshold, 0), shift(left, 0), shift(flags, 0)
    values, leaves = shift(matrix, 0), shift(leaves, 0)
    rows, width = matrix.shape
    trees, tree, row = len(starts) - 1, 0, 0
    walking, is_large = 0, starts[trees] - starts[0] > _CACHED_NODES
    while walking or tree < trees:
        while walking < WALKERS and tree < trees:
            walker, root = shift(scratch, 4 * walking), shift(starts, tree)[0]
            node = root + leaves[tree * rows + row]
            walker[0], walker[1], walker[2], walker[3] = node, root, row * width, tree * rows + row
            walking, row = walking + 1, row + 1
            if row == rows:
                tree, row = tree + 1, 0
        kept = 0
        for place in range(walking):
            walker = shift(scratch, 4 * place)
            node, root, offset, slot = walker[0], walker[1], walker[2], walker[3]
            leaves[slot] = node - root
            walker = shift(scratch, 4 * kept)
            walker[0], walker[1], walker[2], walker[3] = node, root, offset, slot
            prefetch(values, offset + feature[node])
            kept += feature[node] != LEAF
        walking = kept
        for place in range(walking):
            walker = shift(scratch, 4 * place)
            node, root, offset = walker[0], walker[1], walker[2]
            value = np.float64(values[offset + feature[node]])
            child = left[node] + 1 - goes_left(value, threshold[node], flags[node], set_starts, set_words)
            walker[0] = node = root + child
            if is_large:
                prefetch(feature, node)
                prefetch(threshold, node)
                prefetch(left, node)
                prefetch(flags, node)


@kernel(_nrt=False)
def add_leaves(
    leaves: np.ndarray, starts: Any, output: Any, weight: Any, value: np.ndarray, margins: np.ndarray
) -> None:
    """Add the values of (trees, rows) `leaves` to (rows, outputs) `margins`, in the trees' order."""
    rows, outputs = margins.shape
    width = value.shape[1]
    if width <= 2:
        for tree in range(len(weight)):
            reached, scale = shift(leaves, tree * rows), weight[tree]
            values, sums = shift(value, starts[tree] * width), shift(margins, output[tree])
            for column in range(width):
                for row in range(rows):
                    sums[row * outputs + column] += scale * values[reached[row] * width + column]
        return
    ahead = 1 + _LEAVES_AHEAD // max(1, len(weight))
    for row in range(rows):
        for tree in range(len(weight)):
            reached, scale = shift(leaves, tree * rows), weight[tree]
            values, sums = shift(value, starts[tree] * width), shift(margins, row * outputs + output[tree])
            coming, leaf = reached[min(row + ahead, rows - 1)] * width, shift(values, reached[row] * width)
            for column in range(0, width + 15, 16):
                prefetch(values, coming + column)
            for column in range(width):
                sums[column] += scale * leaf[column]


@kernel
def predict_few(
    matrix: np.ndarray,
    starts: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    left: np.ndarray,
    flags: np.ndarray,
    set_starts: np.ndarray,
    set_words: np.ndarray,
    output: np.ndarray,
    weight: np.ndarray,
    value: np.ndarray,
    base: np.ndarray,
    link: int,
    outputs: np.ndarray,
) -> None:
    """All of a prediction in one call. The arrays come singly, since numba is slow to take in a tuple."""
    leaves, margins = np.zeros((len(weight), len(matrix)), np.int32), np.empty((len(matrix), len(base)))
    for row in range(len(matrix)):
        for column in range(len(base)):
            margins[row, column] = base[column]
    walk(
        matrix,
        starts,
        feature,
        threshold,
        left,
        flags,
        set_starts,
        set_words,
        np.empty(4 * WALKERS, np.int64),
        leaves,
    )
    add_leaves(leaves, starts, output, weight, value, margins)
    fill_outputs(link, margins, outputs)
