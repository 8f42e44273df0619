"""The rule that routes a row, and the kernel that follows it through trees as they are stored."""

from typing import Any

import numpy as np

from ..jit import kernel
from .intrinsics import shift
from .nodes import CATEGORICAL, LEAF, MISSING_LEFT, UNSEEN_LEFT, ZERO_IS_MISSING

WALKERS = 256
"""How many pairs of a row and a tree walk abreast."""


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
    """Fill (trees, rows) `leaves`, counted from each root, for the trees that `starts` bounds.

    The walkers take one step each in turn, so that they wait for memory together and no branch depends on
    the data. `scratch` is (4 * WALKERS,) int64.
    """
    feature, threshold, left, flags = shift(feature, 0), shift(threshold, 0), shift(left, 0), shift(flags, 0)
    values, leaves = shift(matrix, 0), shift(leaves, 0)
    rows, width = matrix.shape
    trees, tree, row = len(starts) - 1, 0, 0
    walking = 0
    while walking or tree < trees:
        while walking < WALKERS and tree < trees:
            walker, root = shift(scratch, 4 * walking), shift(starts, tree)[0]
            walker[0], walker[1], walker[2], walker[3] = root, root, row * width, tree * rows + row
            leaves[walker[3]] = 0
            walking += feature[root] != LEAF
            row += 1
            if row == rows:
                tree, row = tree + 1, 0
        kept = 0
        for place in range(walking):
            walker = shift(scratch, 4 * place)
            node, root, offset, slot = walker[0], walker[1], walker[2], walker[3]
            value = np.float64(values[offset + feature[node]])
            child = left[node] + 1 - goes_left(value, threshold[node], flags[node], set_starts, set_words)
            leaves[slot] = child
            walker = shift(scratch, 4 * kept)
            walker[0], walker[1], walker[2], walker[3] = root + child, root, offset, slot
            kept += feature[root + child] != LEAF
        walking = kept


@kernel(_nrt=False)
def add_leaves(
    leaves: np.ndarray, starts: Any, output: Any, weight: Any, value: np.ndarray, margins: np.ndarray
) -> None:
    """Add the values of (trees, rows) `leaves` to (rows, outputs) `margins`, tree by tree."""
    rows, outputs = margins.shape
    width = value.shape[1]
    for tree in range(len(weight)):
        reached, scale = shift(leaves, tree * rows), weight[tree]
        for column in range(width):
            values, sums = shift(value, starts[tree] * width + column), shift(margins, output[tree] + column)
            for row in range(rows):
                sums[row * outputs] += scale * values[reached[row] * width]
