"""The flat arrays that hold any trees that an engine or an import makes."""

from typing import NamedTuple

import numpy as np

LEAF = -1
"""`feature` at a leaf."""

MISSING_LEFT = 1
"""NaN goes left."""
CATEGORICAL = 2
"""The split is on a set: `threshold` is the set's index, members go left and other known codes right."""
UNSEEN_LEFT = 4
"""At a categorical split, negative codes (categories that training did not see) go left."""
ZERO_IS_MISSING = 8
"""Values within 1e-35 of zero go where NaN goes, as in some LightGBM models."""


class Trees(NamedTuple):
    """Trees laid end to end. Node 0 of a tree is its root, and children come after their parent."""

    starts: np.ndarray
    """(trees + 1,) int64: tree t holds nodes starts[t] to starts[t + 1]."""
    step: np.ndarray
    """(trees,) int32, never falling: the training step, from 1, that made each tree."""
    output: np.ndarray
    """(trees,) int32: a tree adds its leaf's values to outputs output[t] to output[t] + width."""
    weight: np.ndarray
    """(trees,) float64: what each tree's values are multiplied by."""

    feature: np.ndarray
    """(nodes,) int32, or LEAF."""
    threshold: np.ndarray
    """(nodes,) float64: a row goes left when its value is <= this."""
    left: np.ndarray
    """(nodes,) int32: the left child, counted from the tree's root. The right child is the next node."""
    flags: np.ndarray
    """(nodes,) uint8."""
    value: np.ndarray
    """(nodes, width) float32 or float64: what the node predicts, inner nodes included."""
    cover: np.ndarray
    """(nodes,) float32: the hessian sum in boosting, the weight sum in a forest."""
    rows: np.ndarray
    """(nodes,) int32: training rows that reached the node; 0 where an imported model does not say."""
    gain: np.ndarray
    """(nodes,) float32: the split's fall in loss or impurity; 0 at a leaf."""

    set_starts: np.ndarray
    """(sets + 1,) int64: set s holds words set_starts[s] to set_starts[s + 1]."""
    set_words: np.ndarray
    """(words,) uint32: code c is a member when bit c % 32 of the set's word c // 32 is set."""
