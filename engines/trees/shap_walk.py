"""The kernels of exact TreeSHAP.

Let each feature be known with chance t, and let a row that does not know a split's feature take each branch
in proportion to cover. A feature's Shapley value is the integral, over t from 0 to 1, of how fast the
expected leaf value changes with that feature's own chance (Owen's multilinear extension). The integrand is
a polynomial of lower degree than the number of distinct features on a path, so Gauss-Legendre quadrature
gives it exactly.

With z the share of cover that earlier splits on the same feature let through, and r the left child's share of
this split's cover, a row that satisfied those earlier splits goes left with chance

    r + (went_left - r) * t / (z + (1 - z) * t)

and any other row with chance r. Everything carried along is a probability or a mean of leaf values, so depth
costs no precision. All rows visit the same nodes in the same order, which lets the loops over rows use SIMD.
"""

from typing import NamedTuple

import numpy as np

from ..jit import kernel
from .nodes import CATEGORICAL, LEAF, Trees
from .walk import goes_left


class Survey(NamedTuple):
    """What the walk needs to know of the trees, whatever the rows."""

    slot: np.ndarray
    """(nodes,) int32: the place of each split's feature among the features that any tree uses."""
    left_share: np.ndarray
    """(nodes,) float64: the left child's share of the two children's cover."""
    audible: np.ndarray
    """(nodes, width) bool: whether any leaf at or below the node has a value other than zero."""
    depth: np.ndarray
    """(trees,) int64."""
    distinct: np.ndarray
    """(trees,) int64: the features that each tree splits on."""
    expected: np.ndarray
    """(trees, width) float64: the mean leaf value, weighed by cover."""


class Scratch(NamedTuple):
    """One thread's stack, indexed first by the level in the tree. All are float64 but the last four."""

    reach: np.ndarray
    """(levels, points, rows): the chance of reaching the node."""
    below: np.ndarray
    """(2 * levels, points, rows): the expected leaf value under the node (2 * level) or its right sibling."""
    satisfied: np.ndarray
    """(levels, rows): 1 if the row took every branch so far on the parent's feature. Level 0 is all 1."""
    went_left: np.ndarray
    """(levels, rows): 1 or 0."""
    lean: np.ndarray
    """(levels, rows): went_left - r for rows that satisfied the earlier splits on the feature, else 0."""
    passed: np.ndarray
    """(levels,): z for the feature of the parent's split. Level 0 is 1."""
    node: np.ndarray
    """(levels,) int64."""
    visited: np.ndarray
    """(levels,) int64: how many of the node's children have been entered."""
    earlier: np.ndarray
    """(levels,) int64: the level that holds `satisfied` and `passed` for the node's own feature."""
    latest: np.ndarray
    """(slots,) int64: the same for each feature on the current path. All 0 between trees."""


@kernel
def survey_trees(
    trees: Trees, survey: Survey, reach: np.ndarray, level: np.ndarray, last_tree: np.ndarray
) -> None:
    """Fill a zeroed `survey`, given `slot`. `reach` and `level` fit the largest tree; `last_tree` is -1."""
    for tree in range(len(trees.step)):
        root, size = trees.starts[tree], trees.starts[tree + 1] - trees.starts[tree]
        reach[0], level[0] = 1.0, 0
        for place in range(size):
            node = root + place
            if trees.feature[node] == LEAF:
                survey.depth[tree] = max(survey.depth[tree], level[place])
                for part in range(trees.value.shape[1]):
                    survey.expected[tree, part] += reach[place] * trees.value[node, part]
                    survey.audible[node, part] = trees.value[node, part] != 0
                continue
            left = trees.left[node]
            left_cover = np.float64(trees.cover[root + left])
            cover = left_cover + trees.cover[root + left + 1]
            share = left_cover / cover if cover > 0 else 0.5
            survey.left_share[node] = share
            reach[left], reach[left + 1] = reach[place] * share, reach[place] * (1 - share)
            level[left] = level[left + 1] = level[place] + 1
            if last_tree[survey.slot[node]] != tree:
                last_tree[survey.slot[node]] = tree
                survey.distinct[tree] += 1
        for node in range(root + size - 1, root - 1, -1):
            if trees.feature[node] != LEAF:
                left = root + trees.left[node]
                for part in range(trees.value.shape[1]):
                    survey.audible[node, part] = survey.audible[left, part] | survey.audible[left + 1, part]


@kernel(fastmath={"contract"}, _nrt=False)
def add_shares(
    trees: Trees,
    survey: Survey,
    first: int,
    stop: int,
    first_output: int,
    tree_weights: np.ndarray,
    chances: np.ndarray,
    chance_weights: np.ndarray,
    columns: np.ndarray,
    scratch: Scratch,
    shares: np.ndarray,
) -> None:
    """Add the Shapley values of trees `first` up to `stop` to (outputs, slots, rows) `shares`.

    Its outputs run from `first_output`. `columns` is (slots, rows) float64. `chances` and `chance_weights` are a
    quadrature rule on 0 to 1.
    """
    reach, below, satisfied, went_left, lean, passed, stack, visited, earlier, latest = scratch
    rows, points = columns.shape[1], len(chances)
    for tree in range(first, stop):
        root = trees.starts[tree]
        for part in range(trees.value.shape[1]):
            output = trees.output[tree] + part - first_output
            if trees.feature[root] == LEAF or not survey.audible[root, part] or not 0 <= output < len(shares):
                continue
            level = 0
            stack[0], visited[0] = root, 0
            while level >= 0:
                node, side = stack[level], visited[level]
                slot, share = survey.slot[node], survey.left_share[node]
                if side == 0:
                    earlier[level] = latest[slot]
                    latest[slot] = level + 1
                    threshold, flags = trees.threshold[node], np.int64(trees.flags[node])
                    starts, words = trees.set_starts, trees.set_words
                    if flags & CATEGORICAL:
                        for row in range(rows):
                            went_left[level, row] = goes_left(
                                columns[slot, row], threshold, flags, starts, words
                            )
                    else:
                        # This tells the compiler that no set is looked up here, so that it can use SIMD.
                        flags &= ~CATEGORICAL
                        for row in range(rows):
                            went_left[level, row] = goes_left(
                                columns[slot, row], threshold, flags, starts, words
                            )
                    before = earlier[level]
                    for row in range(rows):
                        lean[level, row] = satisfied[before, row] * (went_left[level, row] - share)
                before = earlier[level]
                z = passed[before]

                if side == 2:
                    latest[slot] = before
                    left, right = 2 * level + 2, 2 * level + 3
                    own = 2 * level + visited[level - 1] - 1 if level else 0
                    for point in range(points):
                        scale = 1 / (z + (1 - z) * chances[point])
                        pull = chances[point] * scale
                        slope = tree_weights[tree] * chance_weights[point] * z * scale * scale
                        for row in range(rows):
                            gap = below[left, point, row] - below[right, point, row]
                            shares[output, slot, row] += (
                                slope * lean[level, row] * reach[level, point, row] * gap
                            )
                        for row in range(rows):
                            gap = below[left, point, row] - below[right, point, row]
                            below[own, point, row] = (
                                below[right, point, row] + (share + pull * lean[level, row]) * gap
                            )
                    level -= 1
                    continue

                visited[level] += 1
                child = root + trees.left[node] + side
                if trees.feature[child] == LEAF or not survey.audible[child, part]:
                    value = np.float64(trees.value[child, part]) if survey.audible[child, part] else 0.0
                    for point in range(points):
                        for row in range(rows):
                            below[2 * level + 2 + side, point, row] = value
                    continue
                sign = 1.0 - 2 * side
                child_share = side + sign * share
                for row in range(rows):
                    satisfied[level + 1, row] = satisfied[before, row] * (side + sign * went_left[level, row])
                for point in range(points):
                    pull = sign * chances[point] / (z + (1 - z) * chances[point])
                    for row in range(rows):
                        chance = child_share + pull * lean[level, row]
                        reach[level + 1, point, row] = reach[level, point, row] * chance
                level += 1
                stack[level], visited[level], passed[level] = child, 0, z * child_share
