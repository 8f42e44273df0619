"""The flat arrays that hold any trees that an engine or an import makes."""

from collections.abc import Sequence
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


NODE_FIELDS = ("feature", "threshold", "left", "flags", "value", "cover", "rows", "gain")
"""The fields of `Trees` with one entry per node."""


def no_trees(width: int = 1, value_type: type = np.float64) -> Trees:
    return Trees(
        starts=np.zeros(1, np.int64),
        step=np.zeros(0, np.int32),
        output=np.zeros(0, np.int32),
        weight=np.zeros(0),
        feature=np.zeros(0, np.int32),
        threshold=np.zeros(0),
        left=np.zeros(0, np.int32),
        flags=np.zeros(0, np.uint8),
        value=np.zeros((0, width), value_type),
        cover=np.zeros(0, np.float32),
        rows=np.zeros(0, np.int32),
        gain=np.zeros(0, np.float32),
        set_starts=np.zeros(1, np.int64),
        set_words=np.zeros(0, np.uint32),
    )


def slice_trees(trees: Trees, first: int, stop: int) -> Trees:
    """Trees `first` up to `stop`, as views. Every set is kept, so that the sets' indices still hold."""
    begin, end = trees.starts[first], trees.starts[stop]
    return trees._replace(
        starts=trees.starts[first : stop + 1] - begin,
        step=trees.step[first:stop],
        output=trees.output[first:stop],
        weight=trees.weight[first:stop],
        **{name: getattr(trees, name)[begin:end] for name in NODE_FIELDS},
    )


def join_trees(parts: Sequence[Trees]) -> Trees:
    """The parts' trees end to end, in new arrays. Their steps are kept as they are."""
    parts = [part for part in parts if len(part.step)] or parts
    if not parts:
        return no_trees()
    names = ("step", "output", "weight", "set_words", *NODE_FIELDS)
    joined = Trees(
        starts=_join_offsets([part.starts for part in parts]),
        set_starts=_join_offsets([part.set_starts for part in parts]),
        **{name: np.concatenate([getattr(part, name) for part in parts]) for name in names},
    )
    nodes = sets = 0
    for part in parts:
        if sets:
            joined.threshold[nodes + np.flatnonzero(part.flags & CATEGORICAL)] += sets
        nodes += len(part.feature)
        sets += len(part.set_starts) - 1
    return joined


def _join_offsets(offsets: list[np.ndarray]) -> np.ndarray:
    return np.cumsum(np.concatenate([[0], *(part[1:] - part[:-1] for part in offsets)]), dtype=np.int64)


def set_members(trees: Trees, index: int) -> np.ndarray:
    """The codes in a set, rising."""
    words = trees.set_words[trees.set_starts[index] : trees.set_starts[index + 1]]
    return np.flatnonzero(np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little"))
