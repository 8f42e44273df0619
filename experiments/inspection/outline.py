"""One tree of a model, with what it takes to draw it and move about in it."""

from collections.abc import Iterator

import numpy as np

from ...engines.trees.model import TreeModel
from ...engines.trees.nodes import LEAF, Trees, slice_trees


def levels(trees: Trees, is_open: np.ndarray | None = None) -> Iterator[np.ndarray]:
    """The nodes at each depth, each yes-child just before its sibling. Only open splits show children."""
    descends = np.not_equal(trees.feature, LEAF) if is_open is None else is_open
    level = roots = trees.starts[:-1]
    while len(level):
        yield level
        opened = descends[level]
        roots = roots[opened].repeat(2)
        level = roots + trees.left[level[opened]].repeat(2)
        level[1::2] += 1


class TreeOutline:
    """Nodes are counted from the tree's root. A split's first child is its yes side."""

    def __init__(self, model: TreeModel, index: int) -> None:
        self.model, self.index = model, index
        self.tree = tree = slice_trees(model.trees, index, index + 1)
        self.is_split = tree.feature != LEAF
        self.parent = np.full(len(self), -1)
        self.depth = np.zeros(len(self), np.int64)
        self.descendants = np.zeros(len(self), np.int64)
        self._levels = list(levels(tree))
        for depth in range(len(self._levels) - 1, 0, -1):
            level, above = self._levels[depth], self._levels[depth - 1]
            splits = above[self.is_split[above]]
            self.parent[level], self.depth[level] = splits.repeat(2), depth
            self.descendants[splits] = 2 + self.descendants[level[::2]] + self.descendants[level[1::2]]

        self.counts_rows = bool(tree.rows[0])
        """False for imported models that record only cover."""
        self.carried = tree.rows if self.counts_rows else tree.cover
        """(nodes,) the training rows that reached each node, or failing that its cover."""
        self.holds_class_mix = (
            model.schema.task == "classification"
            and model.link == "identity"
            and (tree.value.shape[1] == len(model.schema.classes))
        )

    def __len__(self) -> int:
        return len(self.is_split)

    @property
    def height(self) -> int:
        return len(self._levels) - 1

    def is_tree(self, model: TreeModel, index: int) -> bool:
        """Whether another reading of the model has this same tree there. A refit or a resume may not."""
        if index != self.index or index >= len(model.trees.step):
            return False
        return np.array_equal(
            self.tree.value, model.trees.value[slice(*model.trees.starts[index : index + 2])]
        )

    def values(self, nodes: np.ndarray | int | slice) -> np.ndarray:
        """(..., width) what a forest's tree predicts at these nodes, or what a boosted tree adds."""
        values = self.tree.weight[0] * self.tree.value[nodes]
        if self.model.average:
            first = self.tree.output[0]
            return values + self.model.base[first : first + self.tree.value.shape[1]]
        return values

    def share(self, node: int) -> float:
        """The part of the root's rows that reach a node."""
        return float(self.carried[node] / self.carried[0]) if self.carried[0] else 0.0

    def children(self, node: int) -> tuple[int, int]:
        yes = int(self.tree.left[node])
        return yes, yes + 1

    def path(self, node: int) -> list[int]:
        """From the root down to `node`."""
        path = [node]
        while path[-1]:
            path.append(int(self.parent[path[-1]]))
        return path[::-1]

    def subtree(self, node: int) -> np.ndarray:
        """(nodes,) bool: `node` and all below it."""
        within = np.zeros(len(self), bool)
        within[node] = True
        for level in self._levels[self.depth[node] + 1 :]:
            within[level] = within[self.parent[level]]
        return within

    def splits_on(self, feature: int) -> np.ndarray:
        """The nodes that split on a feature, the greatest gain first."""
        nodes = np.flatnonzero(self.tree.feature == feature)
        return nodes[np.argsort(-self.tree.gain[nodes], kind="stable")]
