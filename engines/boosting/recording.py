"""Keeping finished trees in the model's own layout, so that a model is only a view of them."""

import numpy as np

from ..trees.intrinsics import shift
from ..trees.nodes import CATEGORICAL, LEAF, MISSING_LEFT, NODE_FIELDS, UNSEEN_LEFT, Trees
from .growth import Growth, Record, best_value
from .structs import routine

_EVERY_BIN = 1 << 32


@routine
def record_tree(growth: Growth) -> None:
    """List the kept nodes level by level, write them to the record, and make leaves lead to themselves."""
    record, listed = growth.record, growth.listed
    listed[0] = 0
    place, count = 0, 1
    while place < count:
        node, at = growth.nodes[listed[place]], record.nodes + place
        node.index = place
        hessian = max(node.hessian + growth.penalty, growth.least_hessian * 1e-9)
        value = best_value(node.gradient, hessian, growth.l1_penalty, node.least_value, node.most_value)
        # Single precision, so that other tools' formats hold the same model.
        record.value[at], record.cover[at] = np.float32(value * growth.learning_rate), node.hessian
        record.feature[at], record.threshold[at], record.left[at] = LEAF, 0, 0
        record.flags[at] = record.gain[at] = 0
        if node.kept:
            record.feature[at], record.left[at], record.gain[at] = node.feature, count, min(node.gain, 3e38)
            listed[count], listed[count + 1] = node.left, node.left + 1
            count += 2
            if node.set_mask:
                words, start = shift(growth.sets, node.set_start), record.set_starts[record.sets]
                length = (growth.bins[node.feature] + 30) // 32
                for word in range(length):
                    record.set_words[start + word] = words[word] >> 1 | words[word + 1] << 31
                record.flags[at] = CATEGORICAL | (MISSING_LEFT | UNSEEN_LEFT) * (words[0] & 1)
                record.threshold[at] = record.sets
                record.sets += 1
                record.set_starts[record.sets] = start + length
            else:
                record.flags[at] = MISSING_LEFT * (node.low == 0)
                record.threshold[at] = node.threshold
        else:
            node.feature, node.low, node.high, node.left = 0, 0, _EVERY_BIN, listed[place]
            node.set_start = node.set_mask = 0
        place += 1
    growth.listed_count = count
    record.nodes += count


class TreeLog:
    """Growing arrays of trees. What has been written never changes, except the trees' weights."""

    def __init__(self, trees: Trees) -> None:
        self.record = Record()
        self.load(trees)

    def load(self, trees: Trees) -> None:
        self.starts, self.steps, self.outputs, self.weights = (part.tolist() for part in trees[:4])
        arrays = {name: getattr(trees, name).copy() for name in (*NODE_FIELDS, "set_starts", "set_words")}
        arrays["value"] = trees.value.astype(np.float64)
        self.record.update(nodes=len(trees.feature), sets=len(trees.set_starts) - 1, **arrays)

    def make_room(self, nodes: int, set_width: int) -> None:
        """For one more tree of up to this many nodes."""
        record = self.record
        if record.nodes + nodes > len(record.feature):
            for name in NODE_FIELDS:
                self._enlarge(name, record.nodes, nodes)
        if set_width:
            self._enlarge("set_starts", record.sets + 1, nodes // 2)
            self._enlarge("set_words", record.set_starts[record.sets], nodes // 2 * set_width)

    def close_tree(self, step: int, output: int, weight: float) -> None:
        self.starts.append(self.record.nodes)
        self.steps.append(step)
        self.outputs.append(output)
        self.weights.append(weight)

    def newest(self, name: str) -> np.ndarray:
        """One of the node arrays of the tree that is recorded but not yet closed."""
        return getattr(self.record, name)[self.starts[-1] : self.record.nodes]

    def trees(self) -> Trees:
        record = self.record
        return Trees(
            starts=np.array(self.starts, np.int64),
            step=np.array(self.steps, np.int32),
            output=np.array(self.outputs, np.int32),
            weight=np.array(self.weights, np.float64),
            set_starts=record.set_starts[: record.sets + 1],
            set_words=record.set_words[: record.set_starts[record.sets]],
            **{name: getattr(record, name)[: self.starts[-1]] for name in NODE_FIELDS},
        )

    def _enlarge(self, name: str, used: int, wanted: int) -> None:
        array = getattr(self.record, name)
        if used + wanted > len(array):
            larger = np.empty((2 * (used + wanted), *array.shape[1:]), array.dtype)
            larger[:used] = array[:used]
            setattr(self.record, name, larger)
