"""Limiting a tree's leaves."""

import heapq

import numpy as np

from ..trees.nodes import CATEGORICAL, LEAF, NODE_FIELDS, Trees


def keep_best_splits(tree: Trees, max_leaves: int) -> tuple[Trees, int]:
    """The tree that growing the best split first would have made, and its depth."""
    kept, left, deepest = [0], {}, 0
    frontier = [(0.0, 0, 0)]
    while frontier and len(left) + 1 < max_leaves:
        _, place, depth = heapq.heappop(frontier)
        left[place], deepest = len(kept), max(deepest, depth + 1)
        first_child = int(tree.left[kept[place]])
        for child in (first_child, first_child + 1):
            if tree.feature[child] != LEAF:
                heapq.heappush(frontier, (-_promise(tree, child), len(kept), depth + 1))
            kept.append(child)

    fields = {name: getattr(tree, name)[kept] for name in NODE_FIELDS}
    is_leaf = np.ones(len(kept), bool)
    is_leaf[list(left)] = False
    for name, value in {"feature": LEAF, "threshold": 0, "left": 0, "flags": 0, "gain": 0}.items():
        fields[name][is_leaf] = value
    fields["left"][list(left)] = list(left.values())
    on_sets = np.flatnonzero(fields["flags"] & CATEGORICAL)
    starts = tree.set_starts
    sets = [
        tree.set_words[starts[index] : starts[index + 1]]
        for index in fields["threshold"][on_sets].astype(int)
    ]
    fields["threshold"][on_sets] = np.arange(len(sets))
    return tree._replace(
        starts=np.array([0, len(kept)], np.int64),
        set_starts=np.cumsum([0, *map(len, sets)], dtype=np.int64),
        set_words=np.concatenate([tree.set_words[:0], *sets]),
        **fields,
    ), deepest


def _promise(tree: Trees, node: int) -> float:
    """A split's gain. One that only sets absent categories aside is worth the split below it."""
    child = tree.left[node]
    return float(tree.gain[node if tree.rows[child + 1] else child])
