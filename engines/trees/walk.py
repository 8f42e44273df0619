"""The rule that routes a row, and kernels that follow it through trees as they are stored."""

import numpy as np

from ..jit import kernel
from .nodes import CATEGORICAL, LEAF, MISSING_LEFT, UNSEEN_LEFT, ZERO_IS_MISSING, Trees


@kernel
def goes_left(
    value: float, threshold: float, flags: int, set_starts: np.ndarray, set_words: np.ndarray
) -> bool:
    """Whether a row with this value takes the left branch of a split with this threshold and flags."""
    if value != value or (flags & ZERO_IS_MISSING and abs(value) <= 1e-35):
        return flags & MISSING_LEFT != 0
    if not flags & CATEGORICAL:
        return value <= threshold
    if value < 0:
        return flags & UNSEEN_LEFT != 0
    first = set_starts[int(threshold)]
    if value >= 32 * (set_starts[int(threshold) + 1] - first):
        return False
    code = int(value)
    return set_words[first + (code >> 5)] >> (code & 31) & 1 != 0


@kernel
def find_leaves(trees: Trees, matrix: np.ndarray, leaves: np.ndarray) -> None:
    """Fill (rows, trees) `leaves` for a dense matrix."""
    for tree in range(len(trees.step)):
        root = trees.starts[tree]
        for row in range(len(matrix)):
            node = root
            while trees.feature[node] != LEAF:
                value = np.float64(matrix[row, trees.feature[node]])
                left = goes_left(
                    value, trees.threshold[node], trees.flags[node], trees.set_starts, trees.set_words
                )
                node = root + trees.left[node] + (not left)
            leaves[row, tree] = node - root
