"""A tidy layout: each split midway between its children, and subtrees as close as their outlines allow."""

import numpy as np

from .outline import TreeOutline, levels

_CONTOUR_LEVELS = 16
"""A subtree's contour treats everything this far below its root as one block, which bounds the work."""


class TreeLayout:
    """Places for the nodes that show. Neighbours at one depth are at least 1 apart, and the least place is 0."""

    def __init__(self, outline: TreeOutline, is_open: np.ndarray) -> None:
        self.is_open = is_open = is_open & outline.is_split
        self.levels = list(levels(outline.tree, is_open))
        """The nodes that show at each depth, by rising place."""
        opened = [is_open[level] for level in self.levels]
        places = [np.zeros(1)]
        for is_parent, half_gaps in zip(
            opened, _half_gaps(opened, [outline.is_split[level] for level in self.levels]), strict=False
        ):
            middles = places[-1][is_parent]
            places.append(np.column_stack([middles - half_gaps, middles + half_gaps]).ravel())
        least = min(level[0] for level in places)
        self.level_places = [level - least for level in places]
        self.breadth = float(max(level[-1] for level in self.level_places))
        self.place = np.full(len(outline), np.nan)
        """(nodes,) NaN where a node is folded away."""
        self.place[np.concatenate(self.levels)] = np.concatenate(self.level_places)

    def shows(self, node: int) -> bool:
        return not np.isnan(self.place[node])

    def between(self, depth: int, low: float, high: float) -> np.ndarray:
        """The nodes of one depth from `low` to `high`, and one more each side, whose edges may cross that span."""
        first, stop = np.searchsorted(self.level_places[depth], (low, high))
        return self.levels[depth][max(0, first - 1) : stop + 1]

    def nearest(self, depth: int, place: float) -> int:
        near = self.between(depth, place, place)
        return int(near[np.abs(self.place[near] - place).argmin()])

    def neighbour(self, node: int, depth: int, offset: int) -> int:
        """The node `offset` further along the same depth, stopping at the ends."""
        position = np.searchsorted(self.level_places[depth], self.place[node]) + offset
        return int(self.levels[depth][np.clip(position, 0, len(self.levels[depth]) - 1)])


def _half_gaps(opened: list[np.ndarray], splits: list[np.ndarray]) -> list[np.ndarray]:
    """Half the distance between each open split's children, by depth: Reingold and Tilford, a level at once.

    `low` and `high` are (levels below, nodes): how far each subtree reaches to either side of its root.
    """
    half_gaps = []
    low = high = np.zeros((1, len(opened[-1])))
    for is_parent, is_split in zip(opened[-2::-1], splits[-2::-1], strict=True):
        half = ((high[:, ::2] - low[:, 1::2]).max(axis=0) + 1) / 2
        half_gaps.append(half)
        low = _contour(np.minimum(low[:, ::2] - half, low[:, 1::2] + half), is_parent, np.minimum, np.inf)
        high = _contour(np.maximum(high[:, ::2] - half, high[:, 1::2] + half), is_parent, np.maximum, -np.inf)
        # A folded split keeps the place beyond it clear, for its handle.
        low[1, is_split & ~is_parent] = high[1, is_split & ~is_parent] = 0
    return half_gaps[::-1]


def _contour(below: np.ndarray, is_parent: np.ndarray, outermost: np.ufunc, nothing: float) -> np.ndarray:
    if len(below) == _CONTOUR_LEVELS:
        outermost(below[-2], below[-1], out=below[-2])
        below = below[:-1]
    contour = np.full((len(below) + 1, len(is_parent)), nothing)
    contour[0] = 0
    contour[1:, is_parent] = below
    return contour
