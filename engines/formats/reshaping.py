"""Trees rearranged between Sapwood's layout and those of other formats, a whole model at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..schema import MAX_CATEGORIES, Schema
from ..trees.model import TreeModel
from ..trees.nodes import (
    CATEGORICAL,
    LEAF,
    MISSING_LEFT,
    NODE_FIELDS,
    UNSEEN_LEFT,
    ZERO_IS_MISSING,
    Trees,
    no_trees,
    set_members,
)
from .validation import require, within

ZERO_BAND = float(np.float32(1e-35))
"""LightGBM reads any value this close to zero as zero."""

_MAX_SET_WORDS = 2**27


def owners(trees: Trees) -> np.ndarray:
    """(nodes,) the tree that each node belongs to."""
    return np.repeat(np.arange(len(trees.starts) - 1), np.diff(trees.starts))


def left_children(trees: Trees) -> np.ndarray:
    """(nodes,) each split's left child, counted from the first node of all."""
    return trees.starts[owners(trees)] + trees.left


def parents(trees: Trees) -> np.ndarray:
    """(nodes,) each node's parent, counted from the first node of all, or -1 at a root."""
    splits = np.flatnonzero(trees.feature != LEAF)
    left, parent = left_children(trees)[splits], np.full(len(trees.feature), -1)
    parent[left] = parent[left + 1] = splits
    return parent


def _levels(trees: Trees, left: np.ndarray, right: np.ndarray) -> Iterator[np.ndarray]:
    """The nodes at each depth, siblings side by side."""
    level, remaining = trees.starts[:-1], len(trees.feature)
    while len(level):
        remaining -= len(level)
        require(remaining >= 0, "its nodes do not form trees")
        yield level
        splits = level[trees.feature[level] != LEAF]
        level = np.column_stack([left[splits], right[splits]]).ravel()


def renumbered(trees: Trees, right: np.ndarray) -> Trees:
    """Trees whose children may be anywhere, renumbered breadth first. Nodes that no root reaches are dropped."""
    owner, sizes = owners(trees), np.diff(trees.starts)
    lengths = {len(getattr(trees, name)) for name in NODE_FIELDS} | {len(right), len(owner)}
    require(len(lengths) == 1 and (sizes > 0).all(), "a tree's arrays differ in length")
    is_split = trees.feature != LEAF
    for child in (trees.left, right):
        require(((child > 0) & (child < sizes[owner]))[is_split].all(), "a child is outside its tree")
    left, right = trees.starts[owner] + trees.left, trees.starts[owner] + right
    order = np.concatenate(list(_levels(trees, left, right)))
    require(np.bincount(order).max() == 1, "its nodes do not form trees")
    order = order[np.argsort(owner[order], kind="stable")]
    starts = np.searchsorted(owner[order], np.arange(len(sizes) + 1))
    position = np.zeros(len(owner), np.int64)
    position[order] = np.arange(len(order)) - starts[owner[order]]
    trees = trees._replace(left=np.where(is_split, position[np.where(is_split, left, 0)], 0))
    trees = trees._replace(starts=starts, **{name: getattr(trees, name)[order] for name in NODE_FIELDS})
    return Trees(
        *(array.astype(like.dtype, copy=False) for array, like in zip(trees, no_trees(), strict=True))
    )


def imported_trees(trees: Trees, right: np.ndarray) -> Trees:
    """Another library's trees, `renumbered`, each inner node valued at its children's mean by cover."""
    is_leaf = trees.feature == LEAF
    trees = renumbered(trees._replace(flags=np.where(is_leaf, 0, trees.flags)), right)
    left, value, cover = left_children(trees), trees.value, trees.cover.astype(np.float64)
    for level in reversed(list(_levels(trees, left, left + 1))):
        splits = level[trees.feature[level] != LEAF]
        first, second = left[splits], left[splits] + 1
        total = cover[first] + cover[second]
        share = np.divide(cover[first], total, out=np.full(len(splits), 0.5), where=total > 0)[:, np.newaxis]
        value[splits] = share * value[first] + (1 - share) * value[second]
    is_leaf = trees.feature == LEAF
    trees.threshold[is_leaf] = trees.gain[is_leaf] = 0
    return trees


def offsets(sizes: Sequence[int] | np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def pack_sets(sets: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """`set_starts` and `set_words` for sets of category codes."""
    codes = np.concatenate([np.zeros(0, np.int64), *sets])
    starts = offsets([int(members.max(initial=0)) // 32 + 1 for members in sets])
    if not within(codes, MAX_CATEGORIES) or starts[-1] > _MAX_SET_WORDS:
        raise InputError(f"category codes must lie between 0 and {MAX_CATEGORIES:,}.")
    words = np.zeros(starts[-1], np.uint32)
    places = np.repeat(starts[:-1], [len(members) for members in sets]) + codes // 32
    np.bitwise_or.at(words, places, (1 << codes % 32).astype(np.uint32))
    return starts, words


def named_side(trees: Trees, node: int, schema: Schema) -> np.ndarray:
    """The codes that go the other way from unseen categories at a split on a set.

    Runtimes mishandle an empty set, so a code that no category has stands in for one.
    """
    count = len(schema.features[trees.feature[node]].categories or ())
    codes = set_members(trees, int(trees.threshold[node]))
    if trees.flags[node] & UNSEEN_LEFT:
        others = np.ones(count, bool)
        others[codes[codes < count]] = False
        codes = np.flatnonzero(others)
    return codes if len(codes) else np.array([count])


def diverts_zero(trees: Trees) -> np.ndarray:
    """(nodes,) where counting zero as missing sends it the other way from the threshold."""
    missing_left = (trees.flags & MISSING_LEFT) > 0
    agrees = np.where(missing_left, trees.threshold >= ZERO_BAND, trees.threshold < -ZERO_BAND)
    return (trees.flags & (ZERO_IS_MISSING | CATEGORICAL) == ZERO_IS_MISSING) & ~agrees


def summed_scalars(model: TreeModel) -> TreeModel:
    """The same model as a plain sum of trees with one number a leaf: no weights, no averaging, no base.

    The base moves into each output's first tree. A forest of two classes keeps only the second's probability.
    """
    trees, base = model.trees, model.base
    value = trees.value * model.tree_weights[owners(trees), np.newaxis]
    if model.link == "identity" and len(model.schema.classes) == value.shape[1] == 2:
        value, base = value[:, 1:], base[1:]
    width, sizes = value.shape[1], np.diff(trees.starts)
    source, column = np.divmod(np.arange(len(sizes) * width), width)
    starts = offsets(sizes[source])
    nodes = np.arange(starts[-1]) + np.repeat(trees.starts[source] - starts[:-1], sizes[source])
    trees = trees._replace(
        starts=starts,
        step=trees.step[source],
        output=(trees.output[source] + column).astype(np.int32),
        weight=np.ones(len(source)),
        value=value[nodes, np.repeat(column, sizes[source])].reshape(-1, 1),
        **{name: getattr(trees, name)[nodes] for name in NODE_FIELDS if name != "value"},
    )
    for output, first in zip(*np.unique(trees.output, return_index=True), strict=True):
        trees.value[starts[first] : starts[first + 1]] += base[output]
    return replace(model, trees=trees, base=np.zeros(len(base)), average=False, weight_changes=None)
