"""What the kernels that grow a tree pass each other."""

from typing import Any, NamedTuple

import numpy as np

from ..jit import kernel
from ..trees.binning import aligned_zeros
from ..trees.lanes import WIDTH

GINI, ENTROPY, SQUARED_ERROR = range(3)

SLOTS = 256
"""The most bins in a node's histogram."""
ROUGH_ROWS, BATCH = 10_000, 12
"""A node of up to this many rows reads `Ranks.by_row`, this many features at a time."""
PAIRED_ROWS = 32
"""A node of up to this many rows tries each row's key as the cut."""
UNLISTED = -1
"""In place of a number of entries in `Scratch.listed`, when every row of the node has its own key."""
BEYOND = 2**31 - 1
"""Above every code."""

inlined = kernel(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False)
"""For a part of a kernel's inner loop: it costs no call and counts no references."""


class Rules(NamedTuple):
    """The settings, in the kernels' terms."""

    criterion: int
    features_per_split: int
    max_depth: int
    min_leaf: int
    min_split: int
    min_weight: float
    min_gain: float
    min_variance_proportion: float
    extra_trees: bool
    complemented: bool


class Sample(NamedTuple):
    """A run of a tree's rows, as pointers. A classifier's are in order of class."""

    rows: Any
    """int32."""
    weights: Any
    """float32."""
    targets: Any
    """float32."""


class Node(NamedTuple):
    """The node being split.

    A split is scored from its channels, each a run of `Scratch.terms` summed left of the cut. A classifier
    has one for the weights of each class present. A regressor has the weights, and the weights times the
    targets, centred and scaled. One more, of ones, counts rows.
    """

    size: int
    channels: int
    """Not counting the last."""
    weight: float
    score: float
    """Of the node left whole. A split's score exceeds it by the split's gain."""
    impurity: float
    """The most that a split could gain. 0 if the node is pure."""
    unit: float
    """What a gain is multiplied by to undo the targets' scaling."""


class Scratch(NamedTuple):
    """One thread's working memory. `room` is the number of rows, padded."""

    room: int
    rows: np.ndarray
    """(2, room) int32: a split moves its rows from one half to the other."""
    weights: np.ndarray
    """(2, room) float32."""
    targets: np.ndarray
    """(2, room) float32."""
    keys: np.ndarray
    """int32: `room` for the best feature's so far, `room` to spare, and then the next features'."""
    terms: np.ndarray
    """(3, room) float32: weights, weighted targets, ones."""
    spans: np.ndarray
    """(channels + 1, 3) int64: each channel's first row, its end, and the offset of its terms."""
    totals: np.ndarray
    """(channels + 1,) float32."""
    sums: np.ndarray
    """(channels + 1, SLOTS) float32: each channel's sum left of each cut."""
    by_category: np.ndarray
    """(most categories + 1, 2) float32, kept zero between uses."""
    by_row: np.ndarray
    """(room,) int32: if the matrix is sparse, the place in the node of each row that is in it."""
    listed: np.ndarray
    """(2, room) int32: the places of a sparse column's entries in the node; their codes, then the others' code."""
    features: np.ndarray
    """(features,) int32, shuffled as they are drawn."""
    pending: np.ndarray
    """(64, 4) int64: the node, first row, size and depth of those yet to be split."""


class Grown(NamedTuple):
    """The nodes of one tree as in `Trees`, but with codes in place of thresholds, and room to spare."""

    feature: np.ndarray
    below: np.ndarray
    """int32: the highest code that went left, or a set's index."""
    above: np.ndarray
    """int32: the lowest code that went right, or BEYOND if only missing values did."""
    left: np.ndarray
    flags: np.ndarray
    value: np.ndarray
    cover: np.ndarray
    rows: np.ndarray
    gain: np.ndarray
    set_starts: np.ndarray
    set_words: np.ndarray


def make_scratch(rows: int, outputs: int, categories: np.ndarray) -> Scratch:
    room, channels = (rows // WIDTH + 3) * WIDTH, max(outputs, 2) + 1
    scratch = Scratch(
        room=room,
        rows=aligned_zeros((2 * room,), np.int32),
        weights=aligned_zeros((2 * room,), np.float32),
        targets=aligned_zeros((2 * room,), np.float32),
        keys=aligned_zeros((2 * room + max(room, BATCH * min(room, ROUGH_ROWS + 2 * WIDTH)),), np.int32),
        terms=aligned_zeros((3 * room,), np.float32),
        spans=np.zeros(3 * channels, np.int64),
        totals=np.zeros(channels, np.float32),
        sums=aligned_zeros((channels * SLOTS,), np.float32),
        by_category=np.zeros(2 * (categories.max() + 1), np.float32),
        by_row=np.zeros(room, np.int32),
        listed=aligned_zeros((2 * room,), np.int32),
        features=np.zeros(len(categories), np.int32),
        pending=np.zeros(64 * 4, np.int64),
    )
    scratch.terms[2 * room :] = 1
    return scratch


def make_grown(nodes: int, outputs: int, words: int) -> Grown:
    feature, below, above, left, rows = np.empty((5, nodes), np.int32)
    cover, gain = np.empty((2, nodes), np.float32)
    flags, value = np.empty(nodes, np.uint8), np.empty((nodes, outputs), np.float32)
    sets = np.zeros(nodes, np.int64), np.empty(words, np.uint32)
    return Grown(feature, below, above, left, flags, value, cover, rows, gain, *sets)
