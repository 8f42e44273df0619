"""A forest that grows in place, so that looking at it never copies it."""

import numpy as np

from ..trees.nodes import CATEGORICAL, Trees, join_trees, no_trees

_RESERVE_BYTES = 1 << 27
_WAITING_NODES = 1 << 14
"""Small trees are stored several at a time, since storing one alone takes as long as growing it."""


class TreeStore:
    def __init__(self, outputs: int) -> None:
        self._arrays = no_trees(outputs, np.float32)._asdict() | {"bags": np.zeros((0, 3), np.int64)}
        self._used = {name: len(array) for name, array in self._arrays.items()}
        self._waiting: list[tuple[Trees, tuple[int, int, int]]] = []
        self._waiting_nodes = self._planned = 0

    def __len__(self) -> int:
        return self._used["step"] + len(self._waiting)

    @property
    def trees(self) -> Trees:
        """Views, which later trees leave as they are."""
        self._store_waiting()
        return Trees(*(self._arrays[name][: self._used[name]] for name in Trees._fields))

    @property
    def bags(self) -> np.ndarray:
        self._store_waiting()
        return self._arrays["bags"][: len(self)]

    def add(self, tree: Trees, bag: tuple[int, int, int], planned: int) -> None:
        """As `extend`, for one tree."""
        self._waiting.append((tree, bag))
        self._waiting_nodes, self._planned = self._waiting_nodes + len(tree.feature), planned
        if self._waiting_nodes > _WAITING_NODES:
            self._store_waiting()

    def _store_waiting(self) -> None:
        if self._waiting:
            trees, bags = [tree for tree, _ in self._waiting], [bag for _, bag in self._waiting]
            self._waiting, self._waiting_nodes = [], 0
            self.extend(join_trees(trees) if len(trees) > 1 else trees[0], np.array(bags), self._planned)

    def extend(self, trees: Trees, bags: np.ndarray, planned: int) -> None:
        """Add trees as the next steps, reserving room for `planned` in all."""
        self._store_waiting()
        used, count = self._used, len(self) + len(trees.step)
        nodes, sets = used["feature"], used["set_starts"] - 1
        on_sets = np.flatnonzero(trees.flags & CATEGORICAL) if len(trees.set_starts) > 1 else np.zeros(0, int)
        # Trees cut from a larger forest still carry its later sets.
        set_starts = trees.set_starts[: int(trees.threshold[on_sets].max(initial=-1)) + 2]
        parts = trees._asdict() | {
            "bags": bags,
            "step": np.arange(len(self) + 1, count + 1),
            "starts": trees.starts[1:] + nodes,
            "set_starts": set_starts[1:] + used["set_words"],
            "set_words": trees.set_words[: set_starts[-1]],
        }
        for name, part in parts.items():
            array, start, stop = self._arrays[name], used[name], used[name] + len(part)
            if stop > len(array):
                # Pages that are never written take no memory.
                most = 4 * stop + _RESERVE_BYTES // (array.itemsize * int(np.prod(array.shape[1:])))
                room = min(int(1.1 * stop * max(1, planned / count)), most)
                larger = self._arrays[name] = np.empty((room, *array.shape[1:]), array.dtype)
                larger[:start], array = array[:start], larger
            array[start:stop], used[name] = part, stop
        self._arrays["threshold"][nodes + on_sets] += sets
