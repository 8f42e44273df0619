"""Translating trees into the conditions and program that `masks` runs."""

from typing import Any

import numpy as np

from ..jit import kernel
from .binning import aligned_zeros
from .chains import SparseRows
from .lanes import WIDTH
from .masks import BLOCK, GROUP, LEVELS, Conditions, Program, add_by_masks
from .nodes import CATEGORICAL, LEAF, MISSING_LEFT, UNSEEN_LEFT, ZERO_IS_MISSING, Trees
from .precision import floor32

_MOST_MEAN_NODES = 2_500
_MOST_NODES = 1_000_000
_FEATURES_PER_TREE = 4
_SPREAD_VALUES = 1 << 18


def suits_masks(trees: Trees) -> bool:
    """Whether masks beat walking: they cost per leaf, per feature used and per member of a set."""
    nodes, count = len(trees.feature), len(trees.step)
    return (
        nodes <= min(_MOST_MEAN_NODES * count, _MOST_NODES)
        and np.diff(trees.starts).max() < 2**16
        and not (trees.flags & ZERO_IS_MISSING).any()
        and len(np.unique(trees.feature)) <= _FEATURES_PER_TREE * count
        and np.bitwise_count(trees.set_words).sum() <= _MOST_MEAN_NODES * count
    )


class MaskPlan:
    def __init__(self, trees: Trees, weights: np.ndarray) -> None:
        splits = np.flatnonzero(trees.feature != LEAF)
        self._conditions, self._edges, masks = _plan_conditions(trees, splits)
        self._program = _plan_program(trees, weights, splits, masks)
        with np.errstate(over="ignore"):
            self._edges32 = aligned_zeros(self._edges.shape, np.float32)
            self._edges32[:] = -floor32(-self._edges)

    def add(self, matrix: np.ndarray, margins: np.ndarray) -> None:
        self._add(matrix, self._conditions, margins)

    def add_sparse(self, piece: SparseRows, absent: float, margins: np.ndarray) -> None:
        """Spreads only the columns that the trees split on, with one more to take all the other entries."""
        used = self._conditions.features
        conditions = self._conditions._replace(features=np.arange(len(used)))
        places = np.full(piece.width, len(used), np.int32)
        places[used] = conditions.features
        size = BLOCK * max(1, _SPREAD_VALUES // (BLOCK * (len(used) + 1)))
        dense = np.empty((size, len(used) + 1), piece.entries.dtype)
        for start in range(0, len(margins), size):
            bounds = piece.bounds[start : start + size + 1]
            _spread(bounds, piece.columns, piece.entries, places, absent, dense)
            self._add(dense[: len(bounds) - 1], conditions, margins[start : start + size])

    def _add(self, matrix: np.ndarray, conditions: Conditions, margins: np.ndarray) -> None:
        program = self._program
        masks = aligned_zeros(
            ((conditions.mask_starts[-1] + len(conditions.term_starts)) * WIDTH,), np.uint32
        )
        before = aligned_zeros(((np.diff(program.step_starts).max() + 18) * WIDTH,), np.uint32)
        places, codes = np.empty(BLOCK, np.int32), aligned_zeros((GROUP * BLOCK,), np.uint16)
        edges = self._edges32 if matrix.dtype == np.float32 else self._edges
        add_by_masks(matrix, conditions, edges, program, masks, before, places, codes, margins)


def _plan_conditions(trees: Trees, splits: np.ndarray) -> tuple[Conditions, np.ndarray, np.ndarray]:
    """The conditions, their search tables, and (splits, 2) masks: each one's own, and of its missing rows."""
    on_set = trees.flags[splits] & CATEGORICAL != 0
    numeric, categorical = splits[~on_set], splits[on_set]
    owners, borders = _set_borders(trees, categorical)
    # A condition is that a value lies below an edge. No value reaches the edge of an infinite threshold.
    thresholds = trees.threshold[numeric]
    with np.errstate(over="ignore"):
        edges = np.where(thresholds == np.inf, np.nan, np.nextafter(thresholds, np.inf))
    edges = np.concatenate([edges, borders])
    features = np.unique(trees.feature[splits]).astype(np.int64)
    slots = np.searchsorted(features, trees.feature[np.concatenate([numeric, categorical[owners]])])
    by_slot = np.split(np.argsort(slots), np.cumsum(np.bincount(slots, minlength=len(features))))

    mask_of, mask_starts = np.empty(len(edges), np.int64), [1]
    level_starts, tables, filled = np.full((len(features), LEVELS), -1), [np.zeros(0)], 0
    for slot, members in enumerate(by_slot[:-1]):
        distinct, places = np.unique(edges[members], return_inverse=True)
        mask_of[members] = mask_starts[-1] + 1 + places
        mask_starts.append(mask_starts[-1] + len(distinct) + 2)
        for depth, table in enumerate(_search_levels(np.concatenate([[-np.inf], distinct]))):
            level_starts[slot, depth], filled = filled, filled + len(table)
            tables.append(table)

    masks = np.empty((len(splits), 2), np.int64)
    masks[~on_set, 0], masks[on_set, 0] = (
        mask_of[: len(numeric)],
        mask_starts[-1] + np.arange(len(categorical)),
    )
    missing = np.array(mask_starts)[np.searchsorted(features, trees.feature[splits])]
    masks[:, 1] = np.where(trees.flags[splits] & MISSING_LEFT, missing, 0)
    term_starts = np.searchsorted(owners, np.arange(len(categorical) + 1))
    terms = (mask_of[len(numeric) :] * WIDTH).astype(np.int32)
    conditions = Conditions(features, np.array(mask_starts), level_starts, term_starts, terms)
    return conditions, np.concatenate(tables, out=aligned_zeros((filled,), np.float64)), masks


def _set_borders(trees: Trees, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each code that goes the other way from the code below it, and which of the nodes it belongs to."""
    sets = trees.threshold[nodes].astype(np.int64)
    lengths = np.diff(trees.set_starts)[sets] + 1
    owners = np.repeat(np.arange(len(nodes)), lengths)
    places = np.arange(len(owners)) - (np.cumsum(lengths) - lengths)[owners]
    words, stored = np.zeros(len(owners), np.uint32), places < lengths[owners] - 1
    words[stored] = trees.set_words[(trees.set_starts[sets][owners] + places)[stored]]
    carried = np.where(places == 0, trees.flags[nodes][owners] & UNSEEN_LEFT != 0, np.roll(words, 1) >> 31)
    flips = words ^ (words << 1 | carried)
    changing = np.flatnonzero(flips)
    bits = np.flatnonzero(np.unpackbits(flips[changing].astype("<u4").view(np.uint8), bitorder="little"))
    word = changing[bits >> 5]
    return owners[word], 32.0 * places[word] + (bits & 31)


def _search_levels(edges: np.ndarray) -> list[np.ndarray]:
    """Tables for a 16-way search: each holds every 16th edge of the next, and is padded with NaN."""
    table = np.full((len(edges) // 16 + 1) * 16, np.nan)
    table[: len(edges)] = edges
    return [table] if len(table) == 16 else [*_search_levels(edges[15::16]), table]


def _plan_program(trees: Trees, weights: np.ndarray, splits: np.ndarray, masks: np.ndarray) -> Program:
    first_leaf, leaf_count = np.zeros((2, len(trees.feature)), np.int64)
    _number_leaves(trees.starts, trees.feature, trees.left, first_leaf, leaf_count)
    tree_of = np.repeat(np.arange(len(weights)), np.diff(trees.starts))
    leaf_totals = leaf_count[trees.starts[:-1]]

    outputs, sizes = np.unique(trees.output, return_counts=True)
    groups = -(-sizes // GROUP)
    padding = np.cumsum(groups * GROUP - sizes) - (groups * GROUP - sizes)
    seat = np.empty(len(weights), np.int64)
    seat[np.argsort(trees.output, kind="stable")] = np.arange(len(weights)) + np.repeat(padding, sizes)
    split_counts = np.zeros(groups.sum() * GROUP, np.int64)
    split_counts[seat] = leaf_totals - 1
    planes = np.frexp(split_counts)[1].astype(np.int64)
    value_starts = np.cumsum(1 << planes) - (1 << planes)

    low, right = first_leaf[splits], trees.starts[tree_of[splits]] + trees.left[splits] + 1
    steps = np.column_stack([low, first_leaf[right], low + leaf_count[splits], masks]) * WIDTH
    reachable = np.flatnonzero(leaf_count[splits])
    steps = steps[reachable[np.argsort(seat[tree_of[splits[reachable]]], kind="stable")]].astype(np.int32)
    leaves = np.flatnonzero(leaf_count == 1)
    owners = tree_of[leaves]
    numbers = first_leaf[leaves] ^ (leaf_totals[owners] - 1)
    values = np.zeros((trees.value.shape[1], (1 << planes).sum()))
    values[:, value_starts[seat[owners]] + (numbers ^ numbers >> 1)] = trees.value[leaves].T * weights[owners]
    step_starts = np.concatenate([[0], np.cumsum(split_counts)])
    return Program(
        step_starts, steps, planes, value_starts, values, np.repeat(outputs.astype(np.int64), groups)
    )


@kernel(_nrt=False)
def _spread(bounds: Any, columns: Any, entries: Any, places: Any, absent: float, dense: Any) -> None:
    for row in range(len(bounds) - 1):
        for column in range(dense.shape[1]):
            dense[row, column] = absent
        for entry in range(bounds[row], bounds[row + 1]):
            dense[row, places[columns[entry]]] = entries[entry]


@kernel
def _number_leaves(starts: Any, feature: Any, left: Any, first_leaf: Any, leaf_count: Any) -> None:
    """For each node, its leftmost leaf's number and how many leaves it has: none if no row can reach it."""
    for tree in range(len(starts) - 1):
        root, stop = starts[tree], starts[tree + 1]
        leaf_count[root] = 1
        for node in range(root, stop):
            if leaf_count[node] and feature[node] != LEAF:
                leaf_count[root + left[node]] = leaf_count[root + left[node] + 1] = 1
        for node in range(stop - 1, root - 1, -1):
            if leaf_count[node] and feature[node] != LEAF:
                leaf_count[node] = leaf_count[root + left[node]] + leaf_count[root + left[node] + 1]
        for node in range(root, stop):
            if leaf_count[node] > 1:
                child = root + left[node]
                first_leaf[child], first_leaf[child + 1] = (
                    first_leaf[node],
                    first_leaf[node] + leaf_count[child],
                )
